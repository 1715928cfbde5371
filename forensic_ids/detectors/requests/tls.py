"""The signs that a TLS handshake is not a browser's or an updater's."""

from dataclasses import replace

from forensic_ids.detectors.clients import (
    AFTER_ADDRESS_LOOKUP,
    HABIT,
    LITTLE_KNOWN,
    OFFERS_HTTP_2,
    OFFERS_NOTHING,
    OUTWARD,
    SPAN,
    THROWAWAY,
)
from forensic_ids.detectors.signs import Sign
from forensic_ids.detectors.sql import PLACED, matches

_SEVERAL = 3  # servers
_USUAL_PORTS = (
    *(-1, 21, 25, 110, 143, 443, 465, 563, 587, 636, 853, 989, 990, 993, 995, 1194, 1433, 3389),
    *(3478, 5061, 5222, 5223, 5228, 5349, 5671, 6667, 6697, 8443, 8883),
)
# What the tools that make certificates fill in, and names left empty.
_PLACEHOLDER = (
    r"Internet Widgits|Some-?State|Default (City|Company)|My ?Company|SomeOrg|Acme Co|C=XX"
    r"|CN=(localhost|example\.|\*(,|$))|^(\w+=,?)*$"
)

_WEIGHED = f"{OUTWARD} AND ({LITTLE_KNOWN} OR standing = 'claims well known' AND subject = issuer)"
SHOWN_BY = "in_context(tls_seen)", _WEIGHED
HANDSHAKES = f"""
WITH handshake AS (
    SELECT *, registered_domain(server_name) AS asked_domain, subject = issuer AS self_signed,
        regexp_extract(subject, '(?:^|,)CN=(?:\\*\\.)?([^,]*)', 1) AS common_name,
        {OFFERS_NOTHING} AS offers_nothing,
        asked_domain IS NULL AND (ja3 NOTNULL OR NOT captured) AS nameless, {SPAN}
    FROM in_context(tls_seen) JOIN source_kind USING (exhibit)
    WHERE {_WEIGHED} AND protocol = 'tls' AND {PLACED}
        AND name_use(server_name) IS DISTINCT FROM 'address lookup'
), judged_handshake AS (SELECT * EXCLUDE (captured, typed) FROM handshake), alike AS (
    SELECT src, count(DISTINCT dst) FILTER (nameless AND self_signed) AS self_signed_servers,
        count(DISTINCT asked_domain) FILTER (offers_nothing AND name_use(site) = 'throwaway')
            AS throwaway_domains
    FROM handshake GROUP BY src
)
FROM with_client(judged_handshake) JOIN alike USING (src)"""

_THROWAWAY_AND_PLAIN = f"offers_nothing AND {THROWAWAY.test}"
# A maker's own server mostly has a certificate for all names of its domain.
_UNASKED = f"""self_signed AND nameless AND registered_domain(common_name) NOTNULL
    AND repute(common_name) <> 'well known' AND NOT contains(subject, 'CN=*.')
    AND (dport IN (443, 8443) OR dport NOT IN {_USUAL_PORTS})"""

SIGNS = (
    Sign(1, "no server name on record", "nameless", weak=True),
    Sign(1, "a little-known server", LITTLE_KNOWN, weak=True),
    Sign(1, "no look-up that gave the address", "NOT looked_up", weak=True),
    THROWAWAY,
    Sign(1, "a port that is not usual for TLS", f"dport NOT IN {_USUAL_PORTS}", weak=True),
    Sign(1, "no application protocol offered", "offers_nothing", weak=True),
    Sign(2, "a certificate that names itself as its issuer", "self_signed", weak=True),
    Sign(
        3,
        "empty or placeholder names in the certificate",
        f"{matches('subject', _PLACEHOLDER)} AND common_name IS DISTINCT FROM server_name",
    ),
    Sign(1, "a certificate for a little-known domain that the client did not ask for", _UNASKED),
    Sign(1, "a client that seems to be a Windows computer", f"on_windows AND {_UNASKED}"),
    Sign(
        1,
        "a self-issued certificate that became valid in the 30 days before",
        "self_signed AND epoch(time) - epoch(not_before) BETWEEN 0 AND 30 * 86400",
        weak=True,
    ),
    Sign(
        2,
        "a certificate that is valid for thousands of years",
        "nameless AND not_after >= '9000-01-01'",
    ),
    Sign(
        3,
        "a well-known name that neither a look-up nor the certificate's issuer bears out",
        "self_signed AND standing = 'claims well known' AND NOT coalesce(looked_up, true)",
    ),
    Sign(
        -2,
        "a certificate for a well-known domain",
        "repute(common_name) = 'well known' AND NOT self_signed",
    ),
    Sign(
        2,
        f"self-issued certificates from {_SEVERAL} or more servers that the client did not name",
        f"nameless AND self_signed AND self_signed_servers >= {_SEVERAL}",
    ),
    Sign(
        3,
        f"handshakes that offer no application protocol, with {_SEVERAL} or more domains of a kind "
        "that is often abused",
        f"{_THROWAWAY_AND_PLAIN} AND throwaway_domains >= {_SEVERAL}",
    ),
    Sign(
        2,
        "a name of a kind that is often abused, on an unusual port",
        f"{THROWAWAY.test} AND dport NOT IN {_USUAL_PORTS}",
    ),
    replace(AFTER_ADDRESS_LOOKUP, test=f"after_lookup AND NOT {OFFERS_HTTP_2}"),
    HABIT,
)
