"""From hits to findings: one for each host and indicator."""

from collections.abc import Mapping
from pathlib import Path

from forensic_ids.detectors.indicators.event import Meeting, event_of, with_listings
from forensic_ids.detectors.indicators.matching import find_hits, same_indicator
from forensic_ids.findings.describe import describe_events
from forensic_ids.findings.document import Drafts
from forensic_ids.findings.indicators import UNLISTED
from forensic_ids.findings.records import MOST_DETAILED, STRENGTHS
from forensic_ids.grouping import grouped
from forensic_ids.traffic.context import add_name_functions
from forensic_ids.traffic.records_seen import load_with_records
from forensic_ids.traffic.store import Store
from forensic_ids.wording import counted

# A finding rests only on the closest way in which its host met the indicator, or a resolver would
# stand among the peers of a contact. Knocks from outside are one finding for each indicator, and so
# is the traffic of a listed inside address, bar that from other inside hosts.
_MEETINGS = """
CREATE TABLE weighed AS
WITH placed AS (
    SELECT h.*, c.failed IS true AS failed, c.failed IS false AND NOT c.bare AS exchanged,
        c.failed IS false AS answered, c.parts > 0 AS is_connection,
        s.inside IS true AS from_inside, d.inside IS true AS to_inside,
        from_inside AND way = 'from' OR to_inside AND NOT from_inside AND way = 'to' AS is_own,
        way = 'from' AND NOT is_own AND (c.failed OR c.probe) IS true AS is_knock,
        CASE WHEN is_own THEN -2 WHEN way = 'from' THEN h.dst
            WHEN to_inside AND NOT from_inside THEN h.dst
            ELSE h.src END AS host,
        CASE WHEN is_knock THEN 3 WHEN way IN ('look-up', 'answer') THEN 2
            WHEN way = 'proxy' THEN 1 ELSE 0 END AS distance
    FROM hit h JOIN (SELECT id, failed, bare, probe, parts FROM contact SEMI JOIN hit USING (id)) c
        USING (id)
    LEFT JOIN host s ON s.host = h.src LEFT JOIN host d ON d.host = h.dst
)
SELECT * REPLACE (if(is_knock AND closest > 0, -3, host) AS host),
    distance = closest OR is_knock AS is_member
FROM (SELECT *, min(distance) OVER (PARTITION BY type, value, host) AS closest FROM placed);

CREATE TABLE meeting AS
SELECT row_number() OVER (ORDER BY type, value, host) AS event, * FROM (
    SELECT type, value, host, list_sort(list(DISTINCT way) FILTER (is_member)) AS ways,
        count(DISTINCT id) FILTER (is_member) AS connections,
        count(DISTINCT id) FILTER (is_member AND NOT is_connection) AS loose,
        count(DISTINCT said) FILTER (is_member) AS records,
        count(DISTINCT id) FILTER (is_member AND failed) AS failed,
        count(DISTINCT id) FILTER (is_member AND answered) AS answered,
        count(DISTINCT id) FILTER (is_member AND exchanged) AS exchanged,
        count(DISTINCT said) FILTER (NOT is_member AND distance = 2) AS lookups,
        min_by([said, t], (t, said)) FILTER (NOT is_member AND distance = 2) AS first_lookup,
        count(DISTINCT said) FILTER (NOT is_member AND distance = 1) AS through_proxy,
        list_sort(list(DISTINCT shown) FILTER (is_member)) AS shown,
        bool_and(to_inside AND NOT from_inside) FILTER (is_member) IS true AS comes_in
    FROM weighed GROUP BY type, value, host)"""
_RESOLVERS = "SELECT DISTINCT dst FROM dns_seen WHERE protocol = 'dns' AND rcode NOTNULL"


def by_indicators(
    store: Store, members: Path, tables: Mapping[str, Path], sources: Mapping[str, str], most: int
) -> Drafts:
    """`tables` and `sources` are those of the lists, by their ids. This leaves the table `hit`."""
    load_with_records(store)
    add_name_functions(store)
    find_hits(store, tables.values())
    store.run(_MEETINGS)
    ids = list(tables)
    listings = grouped(
        (event, (ids[position], sources[ids[position]], description, type))
        for event, position, description, type in store.rows(f"""
            SELECT event, list, description, l.type
            FROM listed l JOIN meeting m ON {same_indicator("l", "m")} ORDER BY ALL""")
    )
    rows = store.rows(f"""
        SELECT m.* EXCLUDE (host) REPLACE (shown[:{MOST_DETAILED}] AS shown), len(shown), ip,
            m.host = -2, m.host = -3, m.host IN ({_RESOLVERS})
        FROM meeting m LEFT JOIN host h ON h.host = m.host ORDER BY event""")
    meetings = {it.number: it for it in map(Meeting._make, rows)}
    events = [event_of(store, it) for it in meetings.values()]
    events.sort(
        key=lambda it: (
            it.background,
            STRENGTHS.index(it.strength or "low"),
            -it.measurements[0].value,
        )
    )
    store.run("""
        CREATE VIEW found AS
        FROM (FROM weighed WHERE is_member) JOIN (SELECT event, type, value, host FROM meeting)
            USING (type, value, host);
        CREATE TABLE member AS SELECT DISTINCT event, id, exchanged::BIGINT AS weight FROM found;
        CREATE TABLE member_record AS
        SELECT DISTINCT event, said, t FROM found WHERE said NOTNULL
            AND event NOT IN (SELECT event FROM found WHERE said IS NULL)""")
    notes = [
        f"{UNLISTED}: {counted(len(events) - most, 'further finding')}, none stronger than "
        f"{it.strength}, are not listed. Raise `most_of_a_kind` in case.toml to list them."
        for it in events[most : most + 1]
    ]
    described = zip(describe_events(store, events[:most], members), events, strict=False)
    findings = [with_listings(it, meetings[n.number], listings[n.number]) for it, n in described]
    return Drafts(findings, notes, unlisted=len(events[most:]))
