"""Data that leaves by FTP, by HTTP or in a lopsided stream, and the signs of each."""

from dataclasses import replace

from forensic_ids.detectors.clients import (
    AFTER_ADDRESS_LOOKUP,
    BY_ADDRESS,
    FALSE_HOST,
    HABIT,
    LITTLE_KNOWN,
    NO_AGENT,
    OFFERS_NOTHING,
    OUTWARD,
    POSING,
    THROWAWAY,
    UNTIED_HOST,
    URL,
    speaks_of_secrets,
)
from forensic_ids.detectors.signs import Sign
from forensic_ids.detectors.sql import matches
from forensic_ids.detectors.transfers.by_mail import MAIL, UNREAD_MAIL
from forensic_ids.detectors.transfers.way_out import (
    AFTER_LOOKUP,
    ALTERNATIVE,
    LEAST_MESSAGE,
    MAIL_PORTS,
    OF_CONNECTIONS,
    OWN_NAME,
    PAYLOAD,
    SECRETS,
    UNENCRYPTED,
    WayOut,
    told,
)
from forensic_ids.findings.records import Technique
from forensic_ids.flows.protocols import TCP
from forensic_ids.traffic.store import SECOND

_USUAL_PORTS = (20, 21, 22, 80, 443, 554, 853, 1194, 1935, 3478, 5222, 5223, 5228, 8080, 8443, 8883)
_MANY_PEERS = 5
_LEAST_BODY, _LEAST_STREAM = 10_000, 20_000  # bytes
_HOUR, _HABIT = 3_600 * SECOND, 4

_OBSCURE = Sign(1, "a little-known server", LITTLE_KNOWN, weak=True)
_DROP_SITE = Sign(2, "a paste site, file drop, chat bot or webhook", "name_use(site) = 'drop site'")
_OBSCURE_OR_UNNAMED = Sign(
    1, "a server with a little-known name or none", "standing IN ('obscure', 'unnamed')", weak=True
)
_HOURS = f"count(DISTINCT t // {_HOUR}) OVER (PARTITION BY src, coalesce(site, dport::VARCHAR))"
_RECURS = Sign(
    -2,
    f"similar transfers in {_HABIT} or more different hours, as with routine use",
    f"hours >= {_HABIT}",
)
_STORES = "command IN ('STOR', 'STOU', 'APPE') AND coalesce(reply, 0) < 400"

_FTP = WayOut(
    "file",
    "uploaded {count} to {target} by FTP",
    (f"ftp WHERE {_STORES}",),
    f"""WITH stored AS (FROM in_context(ftp_seen) WHERE {_STORES} AND {OUTWARD})
    SELECT *, {told(label="path", account='"user"', is_confirmed="reply BETWEEN 200 AND 299")}
    FROM with_client(stored)""",
    (
        Sign(5, "a file stored on an outside FTP server", "true"),
        *(_OBSCURE, THROWAWAY, OWN_NAME, SECRETS, AFTER_LOOKUP),
    ),
    ("A user who publishes a web site, or sends files for work.", "A camera or a backup job."),
    UNENCRYPTED,
    attempt="began to upload {count} to {target} by FTP",
    labels="Files",
)

_PACKED = "^application/(zip|x-(rar|7z-compressed|tar|sqlite3)|vnd.ms-cab-compressed)"
_DOCUMENT = "pdf|msword|ms-excel|officedocument"
_HTTP = WayOut(
    "HTTP request",
    "uploaded {amount} to {target} in {count}",
    (
        f"http WHERE request_bytes >= if(method = 'PUT', {LEAST_MESSAGE}, {_LEAST_BODY})",
        f"""files WHERE direction = 'upload' AND protocol = 'http' AND (name NOTNULL
            OR seen_bytes >= {_LEAST_BODY} OR {matches("type", f"{_PACKED}|{_DOCUMENT}")})""",
    ),
    f"""WITH enclosed AS (
        SELECT f.id, h.t, string_agg(DISTINCT name, ', ' ORDER BY name) AS label,
            bool_or({matches("type", _PACKED)}) AS is_packed,
            bool_or(prefix(type, 'image/')) AS is_picture,
            bool_or({matches("type", _DOCUMENT)}) AS is_document, sum(seen_bytes) AS enclosed_bytes
        FROM (FROM files_seen WHERE direction = 'upload' AND protocol = 'http') f
        ASOF JOIN (SELECT DISTINCT id, t FROM http_seen WHERE method IN ('POST', 'PUT')) h
            ON f.id = h.id AND f.t >= h.t
        GROUP BY f.id, h.t
    ), posted AS (
        SELECT *, coalesce(request_bytes, enclosed_bytes) AS sent,
            label NOTNULL OR method = 'PUT' AS is_file, agent_kind(user_agent) AS agent
        FROM http_seen LEFT JOIN enclosed USING (id, t)
        WHERE method IN ('POST', 'PUT') AND (sent >= {_LEAST_BODY} OR is_packed OR is_document
            OR is_file AND sent >= {LEAST_MESSAGE} OR {speaks_of_secrets("label")})
    ), posted_out AS (FROM past_proxy(posted) WHERE {OUTWARD} AND standing <> 'well known')
    SELECT *, {told(sent="sent", label="label", url=URL, is_proxied="is_proxied")},
        {_HOURS} AS hours
    FROM with_client(posted_out) WHERE {LITTLE_KNOWN} OR {UNTIED_HOST.test}""",
    (
        Sign(2, "a file or a large body sent to a little-known server", "true", weak=True),
        Sign(1, "no referrer", "referrer IS NULL", weak=True),
        _OBSCURE_OR_UNNAMED,
        Sign(1, "a bare address as the host", BY_ADDRESS, weak=True),
        Sign(2, "an archive or a database", "is_packed"),
        Sign(
            1,
            "a document, or another file that is not a picture",
            "is_document OR is_file AND (is_picture OR is_packed) IS NOT true",
            weak=True,
        ),
        Sign(1, "100 kB or more", "sent >= 100000", weak=True),
        Sign(
            2,
            "no user agent on record, a malformed one, or that of a tool",
            # Cameras post their pictures with no user agent.
            f"""{NO_AGENT} AND (on_windows OR is_picture IS NOT true)
                OR agent IN ('tool', 'script host', 'malformed', 'meaningless')""",
        ),
        Sign(
            1,
            "a browser's user agent on an upload that no page led to",
            "agent IN ('browser', 'old browser') AND referrer IS NULL",
        ),
        Sign(
            -2,
            "a phone, an app or an updater as the client",
            "on_phone OR agent IN ('app', 'updater')",
        ),
        replace(POSING, points=1),
        *(FALSE_HOST, UNTIED_HOST, THROWAWAY, _DROP_SITE, OWN_NAME, SECRETS),
        *(AFTER_ADDRESS_LOOKUP, _RECURS),
    ),
    ("A file that a user sent through a web page.", "A crash report, telemetry or a speed test."),
    Technique("T1041", "Exfiltration Over C2 Channel"),
    labels="Files",
)

# Less will do if it is sent at once, and nothing but acknowledgements comes back.
_LOPSIDED = f"""(fwd_bytes / 4 >= bwd_bytes AND ({PAYLOAD} >= {_LEAST_STREAM}
    OR {PAYLOAD} >= {2 * LEAST_MESSAGE} AND lasted < {60 * SECOND} AND bwd_packets > 0
        AND bwd_bytes <= if(basis = 'payload', 0, 70 * bwd_packets::DOUBLE)))"""
_STREAM = WayOut(
    "connection",
    "sent {amount} to {target} in {count}",
    (f"placed WHERE {_LOPSIDED}", "tls WHERE ja3 NOTNULL AND alpn_offered[1] IS NULL"),
    f"""WITH hello AS (
        SELECT id, bool_or(name_use(server_name) = 'drop site') AS to_drop_site,
            bool_and({OFFERS_NOTHING}) AS offers_nothing
        FROM tls_seen JOIN source_kind USING (exhibit) GROUP BY id
    ), streams AS (
        SELECT * REPLACE (basis::VARCHAR AS basis), {_LOPSIDED} AS is_lopsided
        FROM unexplained LEFT JOIN hello USING (id) ANTI JOIN http_tied USING (id)
        WHERE protocol = {TCP} AND NOT (reply OR bare OR one_sided) AND failed IS NOT true
            AND outcome IS DISTINCT FROM 'partial' AND dport NOT IN {MAIL_PORTS}
            AND (is_lopsided OR to_drop_site AND offers_nothing AND {PAYLOAD} >= {LEAST_MESSAGE})
    ), streams_out AS (
        FROM in_context(streams) WHERE {OUTWARD} AND {LITTLE_KNOWN}
    ), known_for AS (
        SELECT src, registered_domain(name) AS domain, max(last) - min(first) AS span FROM (
            SELECT src, dst, min(t) AS first, max(t) AS last FROM placed
            WHERE src IN (SELECT src FROM streams_out) GROUP BY ALL
        ) JOIN known_address USING (dst) GROUP BY ALL
    )
    SELECT *, {OF_CONNECTIONS}, dport NOT IN {(-1, *_USUAL_PORTS)} AS on_odd_port,
        {_HOURS} AS hours,
        count(DISTINCT dst) FILTER (on_odd_port) OVER (PARTITION BY src) AS peers
    FROM with_client(streams_out) LEFT JOIN known_for USING (src, domain)""",
    (
        Sign(2, "at least four times as much sent as received", "is_lopsided", weak=True),
        _OBSCURE_OR_UNNAMED,
        Sign(1, "no look-up that gave the address", "NOT looked_up", weak=True),
        Sign(2, "a port of no common service", "on_odd_port"),
        Sign(1, "no protocol that fids knows", "captured AND shown_service IS NULL", weak=True),
        Sign(1, "TLS that offers no application protocol", "offers_nothing", weak=True),
        Sign(
            2,
            "the port of HTTP or HTTPS, but neither protocol",
            """captured AND shown_service IS NULL AND dport IN (80, 443) AND standing = 'obscure'
                AND exhibit IN (SELECT exhibit FROM tls_tied UNION SELECT exhibit FROM http_tied)
            """,
        ),
        Sign(
            2,
            "1 MB or more from a client that is not a browser or phone, or 100 kB on Windows",
            """pair_sent >= if(on_windows, 1e5, 1e6) AND offers_nothing AND on_phone IS NOT true
                AND (standing = 'obscure' OR NOT looked_up)""",
        ),
        replace(THROWAWAY, points=2, weak=False),
        replace(_DROP_SITE, points=3),
        replace(AFTER_ADDRESS_LOOKUP, test="after_lookup AND offers_nothing IS NOT false"),
        _RECURS,
        Sign(
            -2, "six hours or more of contact with the domain", f"{HABIT.test} AND hours < {_HABIT}"
        ),
        Sign(
            -3, "one of many peers, as in file sharing", f"on_odd_port AND peers >= {_MANY_PEERS}"
        ),
    ),
    (
        "A backup, cloud storage, or a camera that sends clips to its maker.",
        "A call, a game, a speed test or a VPN.",
    ),
    ALTERNATIVE,
    on_records=False,
)

WAYS_OUT = (_FTP, MAIL, UNREAD_MAIL, _HTTP, _STREAM)
