"""The HTTP requests that are worth weighing, with what the host's other traffic says of each."""

from forensic_ids.detectors.clients import (
    BY_ADDRESS,
    HEADERS_LACKING,
    SPAN,
    URL,
    USUAL_HTTP_PORTS,
)
from forensic_ids.detectors.programs import PROGRAM_TYPES
from forensic_ids.detectors.sql import PLACED, matches

UNRELATED = 3  # domains
HAS_ORIGIN = "contains(lower(coalesce(header_names, '')), 'origin')"
SHOWN_BY = "in_context(http_seen)", "standing <> 'well known'"
_LARGE = 30_000  # bytes
_EVERYWHERE = (
    r"^/?$|favicon|robots\.txt|announce|scrape|wpad"
    r"|^/(index\.html?|feed/?|rss.*|apple-touch.*|crossdomain\.xml|browserconfig\.xml)$"
)
# Checks of certificates, and of whether the Internet can be reached
_ROUTINE = (
    r"ocsp|pkix|\.(crl|crt|cer|p7c)$|^/+M[EF][A-Za-z0-9%+/]{60}"
    r"|/gen(erate)?_?204|/(ncsi|connecttest|success)\.txt|/hotspot-detect"
)
_WINDOWS = r"nullif(regexp_extract(user_agent, 'Windows NT (\d+\.\d)', 1), '')"
_NETWORK = r"regexp_replace(if(is_proxied, host, dst_ip), '\.\d+\.\d+$', '')"
_TEXT_OR_PICTURE = "^(text/(html|css)|image/(png|jpe?g|gif))"
_READ = """said, id, exhibit, t, time, src, dst, dst_ip, dport, method, host, uri, user_agent,
    status, version, request_type, response_content, response_bytes, header_names"""
_PAGE_LOAD = f"""referrer NOTNULL AND method = 'GET' AND agent = 'browser' AND NOT by_address
    AND dport IN {USUAL_HTTP_PORTS} AND coalesce({HEADERS_LACKING}, 0) = 0"""
_REFERRING_HOST = "lower(regexp_extract(referrer, '^(?:http://)?([^/:]*)', 1))"

# A referrer is easily made up. On a POST it counts only if its site was visited, or could have
# been unseen: inside TLS, or by a true browser before the evidence begins.
# Refused requests are probing, if anything, unless they left the network.
# A request that fetched a program is told as a download.
REQUESTS = f"""
WITH plug_ins AS (
    SELECT src, dst, min(t) AS plug_in_t FROM files_seen
    WHERE {matches("type", "shockwave-flash|java-a|silverlight")} GROUP BY ALL
), bodies AS (
    SELECT id, bool_or(opaque AND NOT back) AS sent_opaque,
        bool_or(opaque AND back AND {matches("claimed_type", _TEXT_OR_PICTURE)}) AS mistyped,
        bool_or(opaque AND back AND seen_bytes >= {_LARGE}) AS got_opaque,
        bool_or(back AND {matches("type", "json|xml")}) AS got_structured,
        bool_or(back AND {matches("type", "^(image|audio|video)/|html")}) AS got_media,
        bool_or(back AND (type IN {tuple(PROGRAM_TYPES)} OR holds NOTNULL)) AS got_program
    FROM (
        SELECT *, direction = 'download' AS back,
            type IS NULL AND seen_bytes >= 32 AND complete IS NOT false AS opaque
        FROM files_seen WHERE protocol = 'http'
    ) GROUP BY id
), asked AS MATERIALIZED (
    SELECT * EXCLUDE (referrer), referrer IS NULL OR method = 'POST' AND visited IS NULL
        AND NOT prefix(referrer, 'https:') AND NOT {HAS_ORIGIN}
        AND (by_address OR referring <> host OR {HEADERS_LACKING} > 0) IS true AS unprompted
    FROM (
        SELECT {_READ}, referrer, agent_kind(user_agent) AS agent, {BY_ADDRESS} AS by_address,
            {_REFERRING_HOST} AS referring
        FROM http_seen WHERE method <> 'CONNECT' AND {PLACED}
    ) LEFT JOIN (
        SELECT DISTINCT src, host AS referring, true AS visited FROM http_seen WHERE method = 'GET'
    ) USING (src, referring) LEFT JOIN plug_ins USING (src, dst)
    WHERE ({_PAGE_LOAD}) IS NOT true OR plug_in_t NOTNULL
), kept AS (
    SELECT *, standing <> 'inside' AS is_outside,
        regexp_extract(uri, '^(?:\\w+://[^/]*)?([^?]*)', 1) AS path,
        if({matches("path", _EVERYWHERE)}, NULL, path) AS route,
        method IN ('POST', 'PUT') AND unprompted AS posts, {_WINDOWS} AS windows, {URL} AS url,
        {SPAN}
    FROM past_proxy(asked) LEFT JOIN bodies USING (id)
    WHERE (way = 'outbound' OR way = 'elsewhere' AND coalesce(status, 0) < 400
            OR way = 'internal' AND status < 300 AND unprompted)
        AND standing <> 'well known' AND NOT {matches("concat(request_type, uri)", _ROUTINE)}
        AND name_use(host) IS DISTINCT FROM 'address lookup'
        AND (method = 'GET' AND (got_program OR response_content IN {tuple(PROGRAM_TYPES)}))
            IS NOT true
), request AS MATERIALIZED (
    SELECT * REPLACE (is_untied AND is_outside AND NOT (is_proxied OR by_address) AS is_untied)
    FROM with_client(kept) WHERE NOT operated OR false_claim OR is_untied
), spread AS (
    SELECT src, method, route, count(DISTINCT domain) AS domains,
        count(DISTINCT coalesce(if(is_untied, NULL, domain), {_NETWORK})) AS sites
    FROM request WHERE unprompted AND is_outside GROUP BY ALL HAVING sites >= {UNRELATED}
), usual AS (
    SELECT src, arg_max(windows, (used, windows)) AS usual_windows FROM (
        SELECT src, {_WINDOWS} AS windows, sum(requests) AS used
        FROM (SELECT src, user_agent, count(*) AS requests FROM http_seen GROUP BY ALL)
        WHERE windows NOTNULL GROUP BY ALL
    ) GROUP BY src
)
FROM request LEFT JOIN spread USING (src, method, route) LEFT JOIN usual USING (src)"""
