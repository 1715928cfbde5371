"""Where the traffic meets listed indicators. Every join is on equal values, or on sorted ones."""

from collections.abc import Iterable
from pathlib import Path

from forensic_ids.database import parquet_files
from forensic_ids.traffic.store import ADDRESS_TYPES, RECORD_BITS, Store

_IS_ADDRESS = (
    r"regexp_full_match({}, '(\d{{1,3}}\.){{3}}\d{{1,3}}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*')"
)
_ENDS = "said, id, t, src, dst"
_PATH = "regexp_replace(uri, '^(?i:https?)://[^/?]*/?', '/')"
_TARGET = "if(method = 'CONNECT', 'http://' || uri, uri)"
_URL_HOST = rf"lower(regexp_extract({_TARGET}, '^(?i:https?)://(\[[^\]]*|[^/?: ]*)', 1))"
_DECODED = "coalesce(try(url_decode({0})), {0})"  # a list may write a path with or without escapes

# A proxy is asked for a whole URL, or to connect to a host.
REQUESTS_AND_NAMES = f"""
CREATE VIEW request AS
SELECT {_ENDS}, dport, status, method, {_PATH} AS path,
    rtrim(trim(coalesce(host, nullif({_URL_HOST}, ''), dst_ip), '[]'), '.') AS site,
    coalesce((method = 'CONNECT' OR uri ILIKE 'http://%' AND dport <> 80) AND site <> dst_ip,
        false) AS proxied
FROM http_seen;

CREATE VIEW server_names AS
SELECT (exhibit::BIGINT << {RECORD_BITS}) + record AS id, name, claimed_name
FROM names JOIN named USING (evidence)"""

# `way` says how a record shows a name or an address.
# A connection bears the name that was looked up, unless it claims another that shares the address.
_SHOWN = f"""
CREATE VIEW naming AS
SELECT 'look-up' AS way, query AS shown, {_ENDS} FROM dns_seen
UNION ALL SELECT 'answer', lower(rtrim(unnest(answers), '.')), {_ENDS} FROM dns_seen
    WHERE {ADDRESS_TYPES} OR type IN ('CNAME', 'MX', 'NS', 'SRV', 'PTR', 'HTTPS')
UNION ALL SELECT if(proxied, 'proxy', 'request'), site, {_ENDS} FROM request
UNION ALL SELECT if(id IN (SELECT id FROM request WHERE proxied), 'proxy', 'handshake'),
    rtrim(server_name, '.'), {_ENDS} FROM tls_seen
UNION ALL SELECT 'mail', lower(regexp_extract(unnest(list_concat([sender, header_from],
    recipients, header_to)), '@([\\w.-]*\\w)[^@]*$', 1)), {_ENDS} FROM mail_seen
UNION ALL SELECT 'tunnel', unnest([tunnel_src, tunnel_dst]), NULL, id, t, src, dst FROM examined
JOIN (SELECT coalesce(connection, id) AS id, tunnel_src, tunnel_dst
    FROM flows LEFT JOIN pieces USING (id) WHERE tunnel_src NOTNULL) USING (id)
UNION ALL SELECT 'named', name, NULL, id, t, src, dst FROM examined JOIN (
    FROM server_names WHERE name NOTNULL AND name IS DISTINCT FROM claimed_name) USING (id)
ANTI JOIN (SELECT query AS claimed_name, host AS dst
    FROM (SELECT query, unnest(answers) AS ip FROM dns) JOIN host USING (ip)
) USING (claimed_name, dst);

CREATE TABLE shown AS
SELECT shown, {_IS_ADDRESS.format("shown")} AS is_address
FROM (SELECT shown FROM naming WHERE len(shown) BETWEEN 1 AND 253 UNION SELECT ip FROM host)"""

# The addresses in a network are a run of the sorted addresses, so two searches find them all.
_MET = """
CREATE TABLE sorted AS
SELECT *, row_number() OVER (ORDER BY len(digits), digits, shown) AS place, len(digits) AS width
FROM (SELECT shown, hex_of_address(regexp_replace(shown, '^::ffff:(\\d+\\.)', '\\1')) AS digits
    FROM shown WHERE is_address AND EXISTS (FROM listed WHERE type = 'network'));

CREATE TABLE met AS
WITH runs AS (
    SELECT type, value, unnest(range(a.first, z.last + 1)) AS place
    FROM (SELECT DISTINCT type, value, low, high, len(low) AS width FROM listed WHERE low NOTNULL) n
    ASOF JOIN (SELECT width, digits, min(place) AS first FROM sorted GROUP BY ALL) a
        ON a.width = n.width AND low <= a.digits
    ASOF JOIN (SELECT width, digits, max(place) AS last FROM sorted GROUP BY ALL) z
        ON z.width = n.width AND high >= z.digits
), parents AS (
    SELECT shown, unnest([array_to_string(labels[n:], '.') FOR n IN range(1, len(labels))]) AS value
    FROM (SELECT shown, string_split(shown, '.') AS labels FROM shown
        WHERE NOT is_address AND EXISTS (FROM listed WHERE type = 'domain'))
)
SELECT type, value, shown FROM runs JOIN sorted USING (place)
UNION SELECT type, value, shown FROM listed JOIN (FROM shown WHERE is_address)
    ON value = regexp_replace(shown, '^::ffff:(\\d+\\.)', '\\1') WHERE type = 'address'
UNION SELECT type, value, shown FROM parents JOIN (FROM listed WHERE type = 'domain') USING (value)
"""

# A request to an address, or a record with no connection, is among the connections already.
_HITS = f"""
CREATE VIEW contact AS FROM examined UNION ALL FROM loose;
CREATE TABLE met_host AS SELECT type, value, shown, host FROM host JOIN met ON shown = ip;
CREATE TABLE url AS
SELECT DISTINCT type, value, site, port, {_DECODED.format("path")} AS path
FROM listed SEMI JOIN shown ON shown = site WHERE type = 'url';

CREATE TABLE hit AS
SELECT type, value, 'to' AS way, shown, NULL::BIGINT AS said, id, t, src, dst
FROM contact JOIN met_host ON host = dst
UNION ALL SELECT type, value, 'from', shown, NULL, id, t, src, dst
FROM contact JOIN met_host ON host = src
UNION ALL SELECT type, value, way, shown, {_ENDS} FROM naming JOIN met USING (shown)
WHERE type = 'domain' OR way IN ('answer', 'proxy', 'tunnel')
UNION ALL SELECT DISTINCT type, value, if(proxied, 'proxy', 'request'), value, {_ENDS} FROM (
    SELECT * REPLACE ({_DECODED.format("path")} AS path) FROM (
        SELECT * EXCLUDE (path), unnest([path, split_part(path, '?', 1)]) AS path FROM request
        SEMI JOIN url USING (site))
) JOIN url USING (site, path)
WHERE value NOT LIKE 'ftp:%' AND (port IN ('', dport::VARCHAR) OR proxied)
UNION ALL SELECT type, value, 'site', site, {_ENDS}
FROM (SELECT *, coalesce(server_name, dst_ip) AS site FROM tls_seen)
JOIN (FROM url WHERE value LIKE 'https:%' QUALIFY value = min(value) OVER (PARTITION BY site))
    USING (site)
WHERE repute(site) <> 'well known'
UNION ALL SELECT DISTINCT d.type, value, way, value, {_ENDS} FROM (
    SELECT 'file' AS way, unnest(['md5', 'sha1', 'sha256']) AS type,
        lower(unnest([md5, sha1, sha256])) AS value, {_ENDS} FROM files_seen
    UNION ALL SELECT 'fingerprint', unnest(['ja3', 'ja4']), lower(unnest([ja3, ja4])), {_ENDS}
    FROM tls_seen
) d JOIN (FROM listed WHERE type NOT IN ('address', 'network', 'domain', 'url')) l USING (value)
WHERE l.type = d.type OR l.type = 'md5 or ja3' AND d.type IN ('md5', 'ja3')"""


def listed_rows(tables: Iterable[Path]) -> str:
    """The lists' indicators as one SQL table, with the position of each one's `list`."""
    return f"SELECT file_index AS list, file_row_number AS entry, * FROM {parquet_files(tables)}"


def same_indicator(listed: str, hit: str) -> str:
    """SQL for whether a hit is one of a listed indicator, whose type may be open."""
    return f"{listed}.value = {hit}.value AND contains({listed}.type, {hit}.type)"


def find_hits(store: Store, tables: Iterable[Path]) -> None:
    """Make the table `hit`: each connection or record that meets an indicator, and in what way."""
    store.run(f"CREATE VIEW listed AS {listed_rows(tables)}")
    store.run(f"{REQUESTS_AND_NAMES}; {_SHOWN}; {_MET}; {_HITS}")
