"""Background: attempts from outside, with no sign that any got in."""

from dataclasses import replace

from forensic_ids.detectors.sql import INSIDE_HOSTS
from forensic_ids.findings.document import Attempts
from forensic_ids.findings.events import Event
from forensic_ids.findings.records import PortCount
from forensic_ids.traffic.store import Store

_MOST_TARGETS = 1000
_LEADING_PORTS = 5


def set_apart(store: Store, events: list[Event]) -> list[Event]:
    """The events, with those of the background marked.

    A flood needs no answer to do harm, so it is never background.
    """
    if not store.rows("FROM host WHERE inside LIMIT 1"):
        return events
    store.put("candidate", event=(it.number for it in events if it.stage != "disruption"))
    from_outside = dict(
        store.rows(f"""
            SELECT event, bool_and(coalesce(failed, false))
            FROM (FROM examined UNION ALL FROM loose)
            JOIN (FROM member SEMI JOIN candidate USING (event)) USING (id) GROUP BY event
            HAVING NOT bool_or(src IN {INSIDE_HOSTS})
                AND bool_or(dst IN {INSIDE_HOSTS})""")
    )
    return [
        replace(it, background=it.attempts_only or from_outside[it.number])
        if it.number in from_outside
        else it
        for it in events
    ]


def attempts_by_target(store: Store, events: list[Event]) -> list[Attempts]:
    """The background's sum for each inside target. The events are those that `set_apart` gave."""
    store.put("foreground", event=(it.number for it in events if not it.background))
    store.run("""
        CREATE TABLE attempted AS
        SELECT id, dst, src, dport, t, failed, reply FROM examined
        SEMI JOIN (FROM host WHERE inside) ON host = dst
        ANTI JOIN (FROM host WHERE inside OR is_group) ON host = src
        WHERE src >= 0;
        CREATE OR REPLACE TABLE attempted AS
        WITH held AS (FROM member SEMI JOIN attempted USING (id))
        FROM attempted ANTI JOIN (FROM held SEMI JOIN foreground USING (event)) USING (id)
        WHERE failed AND NOT reply OR id IN (SELECT id FROM held)""")
    return [
        Attempts(
            ip,
            count,
            sources,
            [PortCount(*it) for it in ports or ()],
            *(store.moment(t) if store.times == "utc" else None for t in (first, last)),
        )
        for ip, count, sources, ports, first, last in store.rows(f"""
            WITH totals AS (
                SELECT dst, count(*) AS n, count(DISTINCT src) AS sources, min(t) AS first,
                    max(t) AS last
                FROM attempted GROUP BY dst ORDER BY n DESC, dst LIMIT {_MOST_TARGETS}
            ), ports AS (
                SELECT dst, min_by([dport, n], (-n, dport), {_LEADING_PORTS}) AS ports
                FROM (SELECT dst, dport, count(*) AS n FROM attempted SEMI JOIN totals USING (dst)
                    WHERE dport >= 0 GROUP BY ALL)
                GROUP BY dst
            )
            SELECT ip, n, sources, ports, first, last
            FROM totals LEFT JOIN ports USING (dst) JOIN host ON host = dst ORDER BY n DESC, dst""")
    ]
