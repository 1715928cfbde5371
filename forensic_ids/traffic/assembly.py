"""Assembling the flows of exhibits that share a clock into connections.

Most flows are a whole connection, and nothing is written for those. Only flows that share their two
ends with another are sorted and matched.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from forensic_ids.database import batches_of, write_rows
from forensic_ids.flows.protocols import ANY_ICMP, SYN, TCP, UDP
from forensic_ids.flows.rows import Flags, Integers
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.flows.table import FURTHER, LAST, SO_FAR
from forensic_ids.traffic.connections import JOINED, PIECES, add_whole_connections
from forensic_ids.traffic.gateways import with_translations_undone
from forensic_ids.traffic.loading import number_hosts
from forensic_ids.traffic.records import Assembly, Overlap
from forensic_ids.traffic.sight import sight
from forensic_ids.traffic.store import RECORD, RECORD_BITS, SECOND, Store
from forensic_ids.traffic.summing import PORT_BITS, sum_up

_FLOWS_AT_ONCE = 1_000_000
_BATCH = 1 << 14
_STAGES = ("", SO_FAR, FURTHER, LAST)  # in the order of `matching.Stage`

# A view that was counted outweighs one that was estimated from a sample.
_WEIGHT = """CASE WHEN {0}_packets > 0 OR {0}_bytes > 0 THEN
        coalesce({0}_packets, ceil({0}_bytes / 1500)) * if(estimated, 1e-9, 1)::DOUBLE
    WHEN {1} AND coalesce(fwd_packets, fwd_bytes, 0) = 0 AND coalesce(bwd_packets, bwd_bytes, 0) = 0
        THEN 0 ELSE -1 END"""
# `up` says that the source is the lower end. `message` keeps kinds of ICMP message apart.
_CANDIDATES = f"""
CREATE {{form}} candidate AS
WITH ends AS (
    SELECT f.*, s.host::BIGINT << {PORT_BITS} | coalesce(src_port, -1) + 1 AS near,
        d.host::BIGINT << {PORT_BITS} | coalesce(dst_port, -1) + 1 AS far, near <= far AS up
    FROM sharing f JOIN host s ON s.ip = src_ip JOIN host d ON d.ip = dst_ip
)
SELECT key % {{parts}} AS part, id, exhibit, least(near, far) AS low, greatest(near, far) AS high,
    up, coalesce(protocol, -1) AS protocol,
    coalesce(icmp_request(protocol, icmp_type),
        (icmp_type::INTEGER + 1) * 1024 + coalesce(icmp_code, 0) * 2 + up::INTEGER, -1) AS message,
    epoch_us(clock) AS t, start IS NOT NULL AS in_utc, microseconds(duration) AS lasted,
    fwd_packets, bwd_packets, fwd_bytes, bwd_bytes, fwd_flags, bwd_flags, icmp_type, icmp_code,
    try_cast(outcome AS outcome) AS outcome, (hash(sensor) >> 16)::BIGINT AS sensor,
    coalesce(stage, '')::ENUM{_STAGES} AS stage,
    estimated IS NOT DISTINCT FROM 1 AS estimated, service
FROM ends
"""
_IN_PART = f"""
CREATE OR REPLACE VIEW in_part AS
SELECT c.*, enum_code(stage) AS progress,
    t + coalesce(lasted, 0) AS until, sensor << 8 | basis << 2 | cut AS source,
    protocol = {TCP} AS tcp,
    protocol IN {ANY_ICMP} OR protocol NOT IN (-1, {TCP}, {UDP})
        OR least(low % {1 << PORT_BITS}, high % {1 << PORT_BITS}) > 0 AS has_ports,
    tcp AND coalesce(fwd_flags & {SYN} > 0, whole = 1 AND outcome IS DISTINCT FROM 'partial')
        AS opens,
    tcp AND coalesce(fwd_flags & {SYN} = 0, outcome = 'partial', false) AS midway,
    {_WEIGHT.format("fwd", "true")} AS fwd_weight, {_WEIGHT.format("bwd", "false")} AS bwd_weight,
    tick, basis
FROM candidate c JOIN kind USING (exhibit) WHERE part = {{part}}
"""
_ENDS = ("low", "high", "protocol", "message")
_PAIRS = {"packets": ("weight", -1), "bytes": ("bytes", 0), "flags": ("flags", -1)}
_BY_END = ", ".join(
    f"coalesce(if({way}, fwd_{column}, bwd_{column}), {absent}) AS {end}_{name}"
    for name, (column, absent) in _PAIRS.items()
    for end, way in (("low", "up"), ("high", "NOT up"))
)
# Only what matching reads is sorted. The few flows that it joins are then looked up again.
_IN_ORDER = f"""
SELECT id, {", ".join(_ENDS)}, t, until, source, exhibit, progress, opens, midway, tcp, has_ports,
    {_BY_END}
FROM in_part
ORDER BY {", ".join(_ENDS)}, t, progress = {_STAGES.index(FURTHER)}, until, id
"""


def assemble(store: Store, skew_seconds: float, joined: Path, pieces: Path) -> Assembly:
    store.db.register("no_joined", JOINED.empty_table())
    store.run("""
        CREATE TABLE joined AS
        SELECT 0::BIGINT AS id, 0 AS exhibit, * EXCLUDE (evidence) FROM no_joined;
        CREATE TABLE pieces (
            id BIGINT, connection BIGINT, counted BOOL, packets HUGEINT, bytes HUGEINT)""")
    if count := _find_candidates(store):
        _match_all(store, count, round(skew_seconds * SECOND))
    named = f"SELECT {store.evidence_of('id')} AS evidence, * FROM joined"
    write_rows(store.db, joined, JOINED, named, "id")
    write_rows(
        store.db,
        pieces,
        PIECES,
        f"""SELECT id, {store.evidence_of("id")} AS evidence, {RECORD} AS record, counted,
            {store.evidence_of("connection")} AS first_evidence,
            connection % {1 << RECORD_BITS} AS first_record FROM pieces""",
        "id",
    )
    add_whole_connections(store)
    [(several, of_flows)] = store.rows(
        "SELECT count(*), coalesce(sum(flows + repeats), 0) FROM joined"
    )
    flows = sum(it.summary.flows for it in store.exhibits)
    evidence, connections = [it.evidence for it in store.exhibits], flows - of_flows + several
    return Assembly(evidence, flows, connections, several, _overlaps(store), sight(store))


def _find_candidates(store: Store) -> int:
    """Make the view `sharing`, of the flows whose ends another has too, and count them."""
    if store.times == "none":
        return 0
    # The reader of a capture has already told its connections apart.
    captures = [n for n, it in enumerate(store.exhibits) if _is_capture(it.summary)]
    if len(captures) == len(store.with_flows) == 1:
        return 0
    store.run(f"""
        CREATE VIEW keyed AS
        SELECT *, hash(src_ip, src_port) AS one, hash(dst_ip, dst_port) AS other,
            hash(least(one, other), greatest(one, other), protocol) AS key
        FROM {with_translations_undone(store)}
        WHERE clock IS NOT NULL AND src_ip IS NOT NULL AND dst_ip IS NOT NULL;
        CREATE TABLE shared AS
        SELECT key, count(*) AS flows FROM keyed GROUP BY key HAVING flows > 1;
        CREATE VIEW sharing AS FROM keyed SEMI JOIN shared USING (key)""")
    return int(store.rows("SELECT coalesce(sum(flows), 0) FROM shared")[0][0])


def _is_capture(summary: ReadSummary) -> bool:
    return summary.record_unit == "packet"


def _match_all(store: Store, count: int, skew: int) -> None:
    from forensic_ids.traffic import matching

    summaries, parts = [it.summary for it in store.exhibits], -(-count // _FLOWS_AT_ONCE)
    bases = sorted({it.byte_basis or "" for it in summaries})
    exhibits = np.zeros(len(summaries), matching.EXHIBIT)
    for row, it in zip(exhibits, summaries, strict=True):
        row["cut"] = matching.Cut["CAPTURE" if _is_capture(it) else it.cut.upper()]
        row["basis"] = bases.index(it.byte_basis or "")
        row["tick"] = round((it.time_resolution or 0) * SECOND)
    for n, *span in store.rows("""
        SELECT exhibit, epoch_us(min(clock)), epoch_us(max(clock)),
            max(epoch_us(clock) + coalesce(microseconds(duration), 0))
        FROM flows WHERE clock IS NOT NULL GROUP BY exhibit"""):
        exhibits[n]["first"], exhibits[n]["last"], exhibits[n]["end"] = span
    known = {name: exhibits[name].tolist() for name in ("cut", "basis", "tick")}
    store.put(
        "kind",
        exhibit=range(len(exhibits)),
        whole=(it.cut == "connection" for it in summaries),
        **known,
    )
    number_hosts(store, "sharing")
    form = "TABLE" if parts > 1 else "VIEW"
    store.run(_CANDIDATES.format(form=form, parts=parts))
    if parts > 1:
        store.run("DROP TABLE shared")  # to free its memory
    for part in range(parts):
        store.run(_IN_PART.format(part=part))
        links = []
        for rows in _whole_runs(batches_of(store.db, _IN_ORDER)):
            pieces = _as_records(rows, matching.PIECE)
            matching.match(pieces, exhibits, skew)
            links.append(_links(rows["id"].to_numpy(), pieces))
        if any(links):
            store.db.register("link", pa.Table.from_batches(links))
            sum_up(store, bases, skew)
    store.run(f"DROP {form} candidate")


def _new_ends(rows: pa.RecordBatch) -> Flags:
    """Whether each row after the first has other ends than the one before it."""
    keys = (rows[name].to_numpy() for name in _ENDS)
    changes: Flags = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return changes


def _whole_runs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same rows, cut only where the ends change. Small batches reuse each other's memory."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        for rows in (batch[at : at + _BATCH] for at in range(0, len(batch), _BATCH)):
            if len(starts := np.flatnonzero(_new_ends(rows)) + 1):
                yield pa.concat_batches([*waiting, rows[: starts[-1]]])
                waiting, rows = [], rows[starts[-1] :]
            waiting.append(rows)
    if waiting:
        yield pa.concat_batches(waiting)


def _as_records(rows: pa.RecordBatch, kind: np.dtype[np.void]) -> np.ndarray:
    pieces = np.zeros(len(rows), kind)
    pieces["ends"][1:] = _new_ends(rows).cumsum()
    for name in set(kind.names or ()) & set(rows.schema.names):
        pieces[name] = rows[name]
    for name in _PAIRS:
        pieces[name][:, 0], pieces[name][:, 1] = rows[f"low_{name}"], rows[f"high_{name}"]
    return pieces


def _links(ids: Integers, pieces: np.ndarray) -> pa.RecordBatch:
    """The results of matching, for the pieces of connections that have several."""
    first = pieces["connection"]
    several = np.flatnonzero(np.bincount(first)[first] > 1)
    low, high = (pieces["counted"][several, way] > 0 for way in range(2))
    names = ["id", "connection", "low_counted", "high_counted"]
    return pa.record_batch([ids[several], ids[first[several]], low, high], names)


def _overlaps(store: Store) -> list[Overlap]:
    return [
        Overlap(store.exhibits[exhibit].evidence, store.exhibits[other].evidence, *counts)
        for exhibit, other, *counts in store.rows(f"""
            WITH counting AS (
                SELECT connection, min(id) AS kept FROM pieces
                SEMI JOIN (FROM pieces WHERE NOT counted) USING (connection)
                WHERE counted GROUP BY connection)
            SELECT id >> {RECORD_BITS}, kept >> {RECORD_BITS}, count(*), sum(packets), sum(bytes)
            FROM pieces JOIN counting USING (connection) WHERE NOT counted
            GROUP BY 1, 2 ORDER BY 1, 2""")
    ]
