"""The indicators that an examiner's own finding gives, judged connection by connection.

Such a finding can mix look-ups, calls to the outside and attacks from it, so no one rule for the
whole finding can tell the attacker's end from the victim's.
"""

from forensic_ids.database import add_text_function, sql_list
from forensic_ids.detectors.indicators.matching import REQUESTS_AND_NAMES
from forensic_ids.detectors.programs import PROGRAM_TYPES
from forensic_ids.findings.indicators import RELAY_PORTS
from forensic_ids.findings.records import MOST_LISTED
from forensic_ids.flows.indicators import TYPE_NAMES, Indicator, indicator
from forensic_ids.traffic.context import add_name_functions
from forensic_ids.traffic.store import ADDRESS_TYPES, Store
from forensic_ids.traffic.well_known import dynamic_name

_MOST_TRIED = 5  # more nameless peers than this, which were only tried, are taken for targets
_MOST_CLAIMING = 2  # servers for which a client may claim one name without looking it up
_MOST_SUBDOMAINS = 10  # above this, as in a tunnel, their domain stands for them
_LOGIN_PORTS = (21, 22, 23, 445, 1433, 2323, 3306, 3389, 5900)
_ASKED_OF_OWN_DOMAIN = r"^(wpad|isatap|_ldap|_kerberos)\.|(^|\.)_msdcs\."

# `goes_out` is false for a resolver or a proxy, which only passes the traffic on.
_LEGS = f"""
CREATE TABLE leg AS
SELECT id, dport, s.ip AS client, d.ip AS server, name, nullif(claimed_name, d.ip) AS claimed,
    s.inside IS true AS from_inside, s.inside IS false AND d.inside IS true AS comes_in,
    from_inside AND d.inside IS false AND NOT to_group AND dport NOT IN {tuple(RELAY_PORTS)}
        AND id NOT IN (SELECT id FROM request WHERE proxied) AS goes_out,
    coalesce(name, claimed) IS NULL
        AND (failed IS true OR probe IS true OR dport IN {_LOGIN_PORTS}) AS only_tried
FROM (FROM examined UNION ALL FROM loose) SEMI JOIN member USING (id)
LEFT JOIN host s ON s.host = src LEFT JOIN host d ON d.host = dst
LEFT JOIN server_names USING (id);

CREATE TABLE answer AS
SELECT DISTINCT query AS name, unnest(answers) AS ip FROM dns WHERE {ADDRESS_TYPES};

CREATE TABLE borrowed AS
SELECT claimed_name FROM (SELECT DISTINCT dst AS host, name, claimed_name
    FROM examined JOIN server_names USING (id) ANTI JOIN (FROM request WHERE proxied) USING (id)
    WHERE claimed_name IN (SELECT claimed FROM leg WHERE goes_out)) JOIN host USING (host)
GROUP BY claimed_name HAVING NOT bool_or((claimed_name, ip) IN (SELECT (name, ip) FROM answer))
    AND (count(DISTINCT ip) > {_MOST_CLAIMING} OR bool_or(name NOTNULL)
        OR claimed_name IN (SELECT name FROM answer));

CREATE TABLE peer AS
SELECT *, coalesce(name, if(claimed IN (FROM borrowed), NULL, claimed)) AS site
FROM leg WHERE goes_out AND NOT (only_tried
    AND (SELECT count(DISTINCT server) FROM leg WHERE goes_out AND only_tried) > {_MOST_TRIED});

CREATE TABLE own_domain AS
SELECT DISTINCT registered_domain(lower(name)) AS domain FROM (
    SELECT query AS name FROM dns WHERE regexp_matches(query, '{_ASKED_OF_OWN_DOMAIN}')
    UNION SELECT domain FROM logins WHERE protocol = 'kerberos' UNION SELECT domain FROM dhcp)"""

_GIVEN = f"""
WITH asked AS (
    SELECT r.* FROM request r SEMI JOIN (FROM told WHERE kind = 'http') USING (said)
    JOIN leg USING (id) WHERE from_inside AND (proxied OR id IN (SELECT id FROM peer))
), sited AS (
    SELECT 'domain' AS type, query AS value, query AS site, id
    FROM dns_seen SEMI JOIN (FROM told WHERE kind = 'dns') USING (said)
    SEMI JOIN (FROM leg WHERE NOT comes_in) USING (id) WHERE query NOT LIKE '%.arpa'
    UNION ALL SELECT 'domain', site, site, id FROM peer
    UNION ALL SELECT if(regexp_matches(site, ':|^[\\d.]+$'), 'address', 'domain'), site, site, id
    FROM asked WHERE proxied
    UNION ALL SELECT 'url', concat('http://', if(contains(site, ':'), '[' || site || ']', site),
        if(proxied OR dport IN (80, -1), '', ':' || dport), regexp_extract(path, '^[^?#;]*')),
        site, id
    FROM asked WHERE path LIKE '/%'
), foreign_site AS (
    FROM sited WHERE repute(site) <> 'well known' AND site NOT IN (FROM borrowed)
        AND site NOT IN (SELECT name FROM answer JOIN host USING (ip) WHERE inside AND name NOTNULL)
        AND NOT EXISTS (FROM own_domain WHERE domain = registered_domain(site))
), hostile_end AS (
    SELECT client AS ip, id FROM leg WHERE comes_in
    UNION ALL SELECT server, id FROM peer
    WHERE site IS NULL OR id IN (SELECT id FROM foreign_site)
        AND (repute(site) = 'obscure' OR dynamic_name(site) NOTNULL)
), file AS (
    SELECT *, comes_in AND direction = 'upload' OR from_inside AND direction = 'download'
            AND (goes_out OR id IN (SELECT id FROM asked)) AS is_brought_in
    FROM files_seen SEMI JOIN (FROM told WHERE kind = 'files') USING (said) JOIN leg USING (id)
    WHERE NOT (comes_in AND direction = 'download' OR goes_out AND direction = 'upload')
), fingerprint AS (
    SELECT unnest(['ja3', 'ja4']) AS type, unnest([ja3, ja4]) AS value, id, server_name,
        id IN (SELECT id FROM hostile_end UNION SELECT id FROM foreign_site) AS is_hostile
    FROM tls_seen
), each AS (
    SELECT type, CASE WHEN type = 'domain' AND count(DISTINCT site) OVER (
            PARTITION BY public_domain(site)) > {_MOST_SUBDOMAINS}
        AND repute(public_domain(site)) <> 'well known' THEN public_domain(site)
        ELSE value END AS value, id
    FROM foreign_site
    UNION ALL SELECT 'address', ip, id FROM hostile_end
    UNION ALL SELECT
        CASE WHEN sha256 NOTNULL THEN 'sha256' WHEN sha1 NOTNULL THEN 'sha1' ELSE 'md5' END,
        coalesce(sha256, sha1, md5), id
    FROM file WHERE size IS DISTINCT FROM 0 AND (type IN {sql_list(PROGRAM_TYPES)} OR holds NOTNULL
        OR is_brought_in AND said IN (SELECT id FROM chosen WHERE kind = 'files'))
    UNION ALL SELECT type, value, id FROM (FROM fingerprint WHERE is_hostile) ANTI JOIN (
        FROM fingerprint WHERE NOT is_hostile AND repute(server_name) = 'well known') USING (value)
)
SELECT type, value, count(*) OVER (PARTITION BY type) FROM each WHERE value <> ''
GROUP BY type, value
QUALIFY row_number() OVER (PARTITION BY type ORDER BY min(id), value) <= {MOST_LISTED}
ORDER BY list_position({sql_list(TYPE_NAMES)}, type), min(id), value"""


def indicators_given(store: Store) -> tuple[list[Indicator], int]:
    """The first of each type, and how many more there are.

    The store holds the tables `chosen`, `member` and `told` of `detectors.chosen`.
    """
    add_name_functions(store)
    add_text_function(store.db, "dynamic_name", dynamic_name)
    store.run(f"{REQUESTS_AND_NAMES}; {_LEGS}")
    rows = store.rows(_GIVEN)
    totals = {type: total for type, _, total in rows}
    return [indicator(type, value) for type, value, _ in rows], sum(totals.values()) - len(rows)
