"""What the rules on content share: what a client says it is, and signs of where it went."""

from forensic_ids.detectors.signs import Sign
from forensic_ids.detectors.sql import distinct_values, is_address, matches
from forensic_ids.detectors.user_agents import agent_kind
from forensic_ids.findings.events import Parties, details
from forensic_ids.findings.indicators import LOOKED_UP, ONLY_CLAIMED
from forensic_ids.findings.records import Detail
from forensic_ids.traffic.store import SECOND, Store

OUTWARD = "way IN ('outbound', 'elsewhere')"
LITTLE_KNOWN = "standing IN ('shared hosting', 'obscure', 'unnamed')"
USUAL_HTTP_PORTS = "(-1, 80, 3128, 8080)"
_SOON = 300 * SECOND
_COMMON_NAMES = (
    "(admin(istrator)?|android|anonymous|client|computer|default|desktop|guest|iphone|laptop"
    "|linux|localhost|macbook|mobile|office|router|server|ubuntu|debian|windows|workgroup|www.*)"
)
_OF_WINDOWS, _OF_PHONES = "windows|microsoft|win32", "android|dalvik|okhttp|iphone|ipad"
_ASKED_BY_WINDOWS = r"^(wpad|isatap)\b|\._msdcs\.|(msftncsi|msftconnecttest|windows\w*)\.com$"
_PRIVATE = r"^(10|127|192\.168|172\.(1[6-9]|2\d|3[01]))\."

BY_ADDRESS = f"(host NOTNULL AND {is_address('host')})"
URL = "if(prefix(uri, '/'), 'http://' || coalesce(host, dst_ip) || uri, uri)"
OFFERS_NOTHING = "captured AND ja3 NOTNULL AND coalesce(len(alpn_offered), 0) = 0"
OFFERS_HTTP_2 = "list_contains(list_append(alpn_offered, coalesce(alpn, '')), 'h2')"
SPAN = "max(t) OVER (PARTITION BY src, dst) - min(t) OVER (PARTITION BY src, dst) AS span"
HABIT = Sign(-2, "contact with this server over six hours or more", f"span >= {6 * 3600 * SECOND}")
THROWAWAY = Sign(
    1,
    "a name under dynamic DNS, a tunnel service or a top-level domain that is often abused",
    "name_use(site) = 'throwaway' AND standing IN ('shared hosting', 'obscure')",
    weak=True,
)
AFTER_ADDRESS_LOOKUP = Sign(
    2,
    "a request or look-up, in the five minutes before, for a service that tells a host its public "
    "address",
    "after_lookup",
)
FALSE_HOST = Sign(
    3, "a well-known name for an address that was looked up under a little-known one", "false_claim"
)
# A capture can cut a request's head short, and then has no `header_names`.
NO_AGENT = "(user_agent IS NULL AND method NOTNULL AND (header_names NOTNULL OR NOT captured))"
_LACKS = "(NOT contains(lower(header_names) || ',', 'accept{},'))::INTEGER"
HEADERS_LACKING = " + ".join(map(_LACKS.format, ("", "-language", "-encoding")))
POSING = Sign(
    3,
    "a browser's user agent but not a browser's headers",
    f"agent IN ('browser', 'old browser') AND {HEADERS_LACKING} >= 2",
)
# Apps and updaters keep addresses for long, or have their own ways to find them.
UNTIED_HOST = Sign(
    3,
    "a well-known name for an address that none of the host's look-ups gave",
    """standing = 'claims well known' AND is_untied AND looked_up IS NOT true
        AND on_phone IS NOT true AND coalesce(agent NOT IN ('app', 'updater', 'product'), true)""",
)
DOMAINS = "[{}, {}]".format(
    distinct_values("if(is_tied, domain, registered_domain(looked_up_name))"),
    distinct_values("if(is_tied, NULL, domain)"),
)
"""An aggregate, for `domain_details`."""

_STOLEN_WORDS = (
    r"passw(or)?ds?|\bpw_|cookies|key ?log|keystroke|screen ?(shot|capture)|clipboard|wallets?\b"
    r"|autofill|credentials|stealer|logger\b|recover(ed|ies)|system ?info|victim"
)

_SHARED = f"""
CREATE TABLE source_kind AS SELECT * FROM (VALUES {{sources}}) AS it (exhibit, captured, typed);

CREATE TABLE address_lookup AS
WITH called AS MATERIALIZED (
    FROM (
        SELECT src, t, host AS name, referrer NOTNULL AS by_page FROM http_seen
        UNION ALL SELECT src, t, server_name, {OFFERS_HTTP_2} FROM tls_seen
    ) WHERE name_use(name) = 'address lookup'
)
SELECT src, t FROM called WHERE NOT by_page
UNION SELECT src, t FROM (SELECT src, t, query AS name FROM dns_seen)
ANTI JOIN called USING (src, name) WHERE name_use(name) = 'address lookup';

CREATE TABLE client AS
WITH self_named AS (
    SELECT host AS src, list(DISTINCT name) AS own_names FROM (
        SELECT ip, lower(split_part(unnest(list_concat(names, users)), '.', 1)) AS name FROM hosts
    ) JOIN host USING (ip)
    WHERE length(name) >= 6 AND NOT regexp_full_match(name, '{_COMMON_NAMES}') GROUP BY host
), agents AS (
    SELECT src, bool_or({matches("user_agent", _OF_WINDOWS)}) AS has_windows_agent,
        bool_or({matches("user_agent", _OF_PHONES)}) AS has_phone_agent
    FROM (SELECT DISTINCT src, user_agent FROM http_seen) GROUP BY src
), asking AS (
    SELECT src, min(t) FILTER (protocol = 'dns' AND len(answers) > 0) AS first_answer_t,
        bool_or(regexp_matches(query, '{_ASKED_BY_WINDOWS}')) AS asks_as_windows
    FROM dns_seen GROUP BY src
)
SELECT src, own_names, first_answer_t,
    coalesce(has_windows_agent OR asks_as_windows, false) AS on_windows,
    has_phone_agent AND NOT on_windows AS on_phone
FROM self_named FULL JOIN agents USING (src) FULL JOIN asking USING (src);

CREATE MACRO names_itself(text, names) AS
    len(list_filter(names, lambda it: contains(lower(text), it))) > 0;

CREATE MACRO with_client(given) AS TABLE
SELECT c.*, captured, typed, own_names, on_windows, on_phone,
    coalesce(c.t - l.t <= {_SOON}, false) AS after_lookup,
    registered_domain(site) AS domain, a.query NOTNULL AS is_tied,
    coalesce(domain NOTNULL AND NOT is_tied AND first_answer_t <= c.t, false) AS is_untied
FROM query_table(given) c JOIN source_kind USING (exhibit) LEFT JOIN client USING (src)
LEFT JOIN answer a ON a.query = site AND a.dst = c.dst
ASOF LEFT JOIN address_lookup l ON c.src = l.src AND c.t >= l.t;

CREATE MACRO past_proxy(given) AS TABLE
SELECT * REPLACE (
    CASE WHEN NOT is_proxied THEN standing WHEN {BY_ADDRESS} THEN 'unnamed'
        ELSE repute(host)::standing END AS standing,
    if(is_proxied, 'outbound', way) AS way, if(is_proxied, host, site) AS site,
    if(is_proxied, NULL, looked_up_name) AS looked_up_name)
FROM (
    SELECT *, coalesce(way = 'internal' AND prefix(uri, 'http://') AND dport <> 80
        AND host <> dst_ip AND if({BY_ADDRESS}, NOT regexp_matches(host, '{_PRIVATE}'),
            public_domain(host) NOTNULL), false) AS is_proxied
    FROM in_context(given)
);

CREATE VIEW files_requested AS
SELECT f.*, h.* EXCLUDE (id, t), agent_kind(user_agent) AS agent,
    coalesce(f.source, {URL}) AS url
FROM files_seen f ASOF LEFT JOIN (
    SELECT DISTINCT ON (id, t) id, t, method, status, host, uri, user_agent, referrer, header_names
    FROM http_seen ORDER BY id, t, said
) h ON f.id = h.id AND f.t >= h.t"""


def holds(store: Store, view: str, condition: str = "true") -> bool:
    return store.has_content and bool(store.rows(f"SELECT 1 FROM {view} WHERE {condition} LIMIT 1"))


def add_clients(store: Store) -> None:
    """Make, once, `with_client(name)` for any rows from `in_context`. It adds:

    captured       the exhibit is a capture
    typed          the exhibit tells files by their content, so one with no type was not recognised
    own_names      those of the source and its users, for `names_itself(text, own_names)`
    on_windows, on_phone   by the source's user agents and look-ups
    after_lookup   the source had just contacted a service that tells it its public address
    domain         the registered domain of `site`
    is_tied        an answer gives the destination's address for `site`
    is_untied      none does, though the source had been seen to get answers

    `past_proxy(name)` is `in_context` for requests. If one `is_proxied`, the host that it names
    stands for the destination. In the view `files_requested`, a file has the last request before it
    on its connection. There are also the functions `agent_kind` and `name_use`.
    """
    from forensic_ids.database import add_text_function
    from forensic_ids.traffic.well_known import name_use

    if store.rows("FROM duckdb_tables() WHERE table_name = 'source_kind'"):
        return
    add_text_function(store.db, "agent_kind", agent_kind)
    add_text_function(store.db, "name_use", name_use)
    sources = (
        str((n, it.summary.record_unit == "packet", "suricata" not in (it.summary.format or "")))
        for n, it in enumerate(store.exhibits)
    )
    store.run(_SHARED.replace("{sources}", ", ".join(sources)))


def speaks_of_secrets(column: str) -> str:
    return matches(column, _STOLEN_WORDS)


def best_first(column: str) -> str:
    """An aggregate: the column's values, from the row with the most points on."""
    return f"list({column} ORDER BY points DESC, t, said, id)"


def domain_details(domains: list[list[str] | None]) -> list[Detail]:
    looked_up, claimed = domains
    return details(
        (LOOKED_UP, "names", looked_up),
        (ONLY_CLAIMED, "names", claimed),
    )


def far_end(who: Parties, proxied: bool) -> str:
    return f"the Internet through the proxy {who.target}" if proxied else who.target
