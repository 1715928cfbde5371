"""A client's calls, put into series in each way that a beacon could show, and their rhythms."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from forensic_ids.detectors.contact.peers import odd_port
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.sql import PLACED, UNEXPLAINED, among, is_address
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.traffic.store import ADDRESS_TYPES, SECOND, Store

if TYPE_CHECKING:
    from forensic_ids.detectors.contact.rhythm import Rhythm

DNS = 53
_CALLS_AT_ONCE = 2_000_000
_UPLOAD_BYTES = 100_000  # a connection that sends more is left to the rules on uploads
LONGEST_LIST = 20  # of servers or names that a client tries in turn
_LEAST_TRIES, _LEAST_TURNS = 3, 10  # of each; the second where only their sizes join them
_SIZE_STEPS = 5  # sizes are alike if so many times their logarithm rounds to the same number

# What a client asks for by itself under its search domain is left out.
_DEAD_NAMES = f"""
INSERT INTO call BY NAME
WITH dead AS (
    SELECT src, query, count(*) AS tries FROM dns_seen
    WHERE protocol = 'dns' AND {ADDRESS_TYPES}
        AND NOT regexp_matches(query, '^(wpad|isatap|_)|\\.arpa$')
    GROUP BY ALL HAVING tries >= {_LEAST_TRIES} AND NOT bool_or(coalesce(len(answers), 0) > 0)
        AND count_if(rcode IN ('NXDOMAIN', 'SERVFAIL')) > tries / 2
), living AS (
    SELECT DISTINCT public_domain(query) AS domain
    FROM (SELECT DISTINCT query FROM dns_seen WHERE len(answers) > 0)
), obscure AS (
    SELECT src, query FROM dead
    WHERE public_domain(query) IS NOT NULL AND repute(query) <> 'well known'
        AND public_domain(query) NOT IN (FROM living WHERE domain IS NOT NULL)
    QUALIFY count(*) OVER (PARTITION BY src) <= {LONGEST_LIST}
)
SELECT 'look-up' AS unit, id, said, t, src, dst, dport, {UDP} AS protocol, query AS name,
    true AS relayed, true AS failed, false AS known, false AS anonymous
FROM dns_seen SEMI JOIN obscure USING (src, query)
{UNEXPLAINED}
WHERE protocol = 'dns' AND {ADDRESS_TYPES} AND {PLACED}"""


def gather(scene: Scene, least: float, seconds: float) -> bool:
    """Make the tables `series` and `call`, in which a call stands once for each of its series.

    A call's `unit` is connection, request, handshake or look-up. An `anonymous` one is TLS with
    no name at all, and a self-signed certificate or an odd port. Says if there is any series.
    """
    store = scene.store
    _calls(scene, least)
    store.run(f"""
        CREATE OR REPLACE TABLE call_list AS
        FROM (
            SELECT src, dst, dport, protocol, count(*) AS tries,
                bool_and(failed IS true) AND protocol = {TCP} AS dead,
                if(dead, -1, dport) AS port,
                CASE WHEN dead OR {odd_port(scene.everyday)} THEN 0
                    WHEN tries >= {_LEAST_TURNS} AND protocol = {TCP} AND median(sent) > 0
                        AND mad(sent) <= median(sent) / 20
                    THEN 1 + round({_SIZE_STEPS} * ln(greatest(median(sent), 1))) END::UBIGINT
                    AS target
            FROM call WHERE unit = 'connection' AND NOT known GROUP BY src, dst, dport, protocol
            HAVING tries >= {_LEAST_TRIES} AND target NOTNULL
            QUALIFY tries >= max(tries) OVER (PARTITION BY src, protocol, port, target) / 3
        ) QUALIFY count(*) OVER (PARTITION BY src, protocol, port, target)
            BETWEEN 2 AND {LONGEST_LIST};

        CREATE OR REPLACE VIEW call_keyed AS
        SELECT *, 0 AS reading, dport AS port, dst::UBIGINT AS target FROM call WHERE NOT relayed
        UNION ALL SELECT *, 1, dport, hash(name) FROM call WHERE name IS NOT NULL OR relayed
        UNION ALL SELECT *, 2, dport, hash(registered_domain(name)) FROM call
            WHERE NOT known AND registered_domain(name) IS NOT NULL
        UNION ALL SELECT *, 4, -1, 0 FROM call WHERE anonymous
        UNION ALL SELECT *, 3, dport, 0 FROM call WHERE unit = 'look-up'
        UNION ALL SELECT call.*, 3, port, target FROM call
            JOIN call_list USING (src, dst, dport, protocol) WHERE unit = 'connection'""")
    keys = "src, unit, reading, protocol, port, target"
    store.run(f"""
        CREATE OR REPLACE TABLE series AS
        SELECT *, row_number() OVER (ORDER BY {keys}) AS event,
            sum(calls) OVER (ORDER BY {keys}) // {_CALLS_AT_ONCE} AS part
        FROM (
            SELECT {keys}, count(*) AS calls, count(*) FILTER (failed) AS failures,
                min(t) AS first, max(t) AS last, coalesce(max(tick), 0) AS tick,
                bit_xor(hash(coalesce(said, id))) AS members
            FROM call_keyed LEFT JOIN exhibit USING (exhibit) GROUP BY {keys}
            HAVING calls >= {least} AND last - first >= {seconds * SECOND}
            QUALIFY row_number() OVER (PARTITION BY src, unit, members ORDER BY {keys}) = 1
        );
        CREATE OR REPLACE TABLE call AS
        SELECT event, part, c.* EXCLUDE (reading, port, target), t - first AS since
        FROM call_keyed c JOIN series USING ({keys});
        DROP VIEW call_keyed; DROP TABLE call_list""")
    return bool(store.rows("FROM series LIMIT 1"))


def _calls(scene: Scene, least: float) -> None:
    """Empty connections to an inside server are health checks or a browser's spares."""
    store, everyday = scene.store, scene.everyday
    name = f"CASE WHEN NOT {is_address('name')} THEN name END"
    store.run(f"""
        CREATE OR REPLACE TABLE call_given AS
        WITH proxied AS (
            SELECT id, min(host) AS name FROM http_seen
            WHERE method = 'CONNECT' OR uri ILIKE 'http://%' GROUP BY id
        )
        SELECT 'connection' AS unit, id, NULL::BIGINT AS said, exhibit, t, src, dst, sport, dport,
            protocol, lasted, failed, outcome = 'rejected' AS refused,
            outcome IS NOT DISTINCT FROM 'answered' AS opened,
            fwd_bytes AS sent, bwd_bytes AS received, name, p.id IS NOT NULL AS proxied
        FROM unexplained SEMI JOIN (
            SELECT src, protocol FROM placed GROUP BY ALL HAVING count(*) >= {least}
        ) USING (src, protocol) JOIN host ON host = dst LEFT JOIN proxied p USING (id)
        WHERE NOT reply AND coalesce(fwd_bytes, 0) <= {_UPLOAD_BYTES}
            AND NOT (protocol = {UDP} AND ({among("dport", everyday.housekeeping_udp_ports)}
                    AND (inside OR dport <> {DNS})
                OR {among("dport", everyday.one_way_udp_ports)}))
            AND NOT (inside AND protocol = {TCP} AND bare AND NOT {odd_port(everyday)}
                AND outcome IS NOT DISTINCT FROM 'answered')
            AND NOT (inside AND dport < 0 AND protocol NOT IN ({TCP}, {UDP}, -1))""")
    if store.has_content:
        store.run(f"""
            INSERT INTO call_given BY NAME FROM (
                SELECT 'request' AS unit, id, said, exhibit, t, src, dst, dport, {TCP} AS protocol,
                    request_bytes AS sent, response_bytes AS received, host AS name,
                    coalesce(method = 'CONNECT' OR uri ILIKE 'http://%', false) AS proxied
                FROM http_seen
                UNION ALL SELECT 'handshake', id, said, exhibit, t, src, dst, dport,
                    coalesce(transport, {TCP}), NULL, NULL, server_name, false
                FROM tls_seen WHERE is_loose
            ) {UNEXPLAINED}
            WHERE {PLACED}""")
    store.run(f"""
        CREATE OR REPLACE TABLE call AS
        SELECT * EXCLUDE (name), {name} AS name FROM (
            SELECT unit, id, said, exhibit, t, src, dst, sport, dport, protocol, lasted, failed,
                refused, opened, sent, received,
                way = 'internal' AND (proxied OR coalesce(claimed_name IS NOT NULL
                    AND dport IN (3128, 8080) AND looked_up IS NULL, false)) AS relayed,
                CASE WHEN way <> 'inbound' THEN coalesce(name, site) END AS name,
                standing NOT IN ('obscure', 'unnamed') AS known,
                standing = 'unnamed' AND way <> 'inbound' AND protocol = {TCP} AND id IN (
                    SELECT id FROM tls_seen WHERE server_name IS NULL
                        AND (subject = issuer OR {odd_port(everyday)})) AS anonymous
            FROM in_context(call_given));
        DROP TABLE call_given""")
    if store.has_content:
        store.run(_DEAD_NAMES)


def steady(
    store: Store, windows: Sequence[tuple[float, float]], least: float
) -> Iterator[tuple[int, "Rhythm"]]:
    """The series that have a rhythm, each in the first of (jitter, least share) that shows one."""
    import numpy as np

    from forensic_ids.detectors.contact.rhythm import rhythms, steady_series

    for (part,) in store.rows("SELECT DISTINCT part FROM series ORDER BY part"):
        # A keep-alive or a repeated SYN can outlast a connection's timeout, and a table may be cut
        # at any steady interval. What only goes on from the same port is no call.
        calls = store.db.sql(f"""
            SELECT event, since FROM call WHERE part = {part}
            WINDOW same AS (PARTITION BY event, dst, sport ORDER BY since, lasted, opened)
            QUALIFY NOT coalesce(
                lag(lasted) OVER same >= (since - lag(since) OVER same) / 2 AND sport >= 0
                OR protocol = {TCP} AND sport > 0 AND NOT opened
                    AND since - lag(since) OVER same < {3600 * SECOND}, false)
            ORDER BY event, since""").fetchnumpy()
        numbers, series = np.unique(calls["event"], return_inverse=True)
        seconds = np.asarray(calls["since"]) / SECOND
        ticks = store.rows(f"SELECT tick FROM series WHERE part = {part} ORDER BY event")
        jitters, taken = [jitter for jitter, _ in windows], set()
        found = rhythms(series, seconds, jitters, np.array(ticks)[:, 0] / SECOND, least)
        for (jitter, share), each in zip(windows, found, strict=True):
            for n, rhythm in steady_series(series, seconds, each, jitter, share):
                if n not in taken:
                    taken.add(n)
                    yield int(numbers[n]), rhythm
