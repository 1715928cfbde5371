"""Flow tables that share a clock, as one table in DuckDB that spills to disk.

`flow` has one row for each flow. Times are whole microseconds and hosts are numbers, so sums are
exact and every order is total: results do not depend on the number of threads. A missing host,
port or protocol is -1. Labels are never loaded.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.detection.findings.model import FlowRef, Overlap, Times
from forensic_ids.flows.table import CORE, ReadSummary

SECOND = 1_000_000
TCP, UDP = 6, 17
ICMP = (1, 58)
END_FLOWS = "min_by(id, (t, id)) FILTER (t IS NOT NULL), max_by(id, (t, id)) FILTER (t IS NOT NULL)"
BATCH = 1 << 17
RECORD_BITS = 40

_COUNTS = ["fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes"]
_ADDRESSES = ["src_ip", "dst_ip"]
_COLUMNS = ["record", "duration", *_ADDRESSES, "src_port", "dst_port", "protocol", "outcome"]

_PRIVATE = (
    r"(::ffff:)?(10|127|192\.168|169\.254|172\.(1[6-9]|2\d|3[01])"
    r"|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\..*|(f[cd]..|fe[89ab].):.*|::1"
)
_GROUP = r"(22[4-9]|23\d|255)\..*|ff..:.*|0\.0\.0\.0|::"

# `bare`: no more bytes than headers and padding take. `failed`: refused, or no reply on record.
# `probe`: asked little, and exchanged nothing. `reply`: likely a server's half of a flow.
_LOAD = f"""
CREATE TABLE flow AS
WITH plain AS (
    SELECT a.*, s.host AS src, d.host AS dst,
        coalesce(d.is_group OR d.private AND dst_ip LIKE '%.255' AND protocol <> {TCP}, false)
            AS to_group,
        e.headers + CASE WHEN e.headers > 6 AND contains(src_ip, ':') THEN 20 ELSE 0 END AS header,
        coalesce(fwd_packets, fwd_bytes) IS NOT NULL
            AND coalesce(fwd_bytes, 0) / greatest(fwd_packets, 1) <= header
            AND coalesce(bwd_bytes, 0) / greatest(bwd_packets, 1) <= header
            AND (fwd_bytes IS NOT NULL OR fwd_packets <= 3) AS bare,
        CASE WHEN outcome IN ('rejected', 'unanswered') THEN true
            WHEN outcome = 'answered' THEN false
            WHEN outcome IS NULL AND protocol = {TCP} AND bare AND fwd_packets <= 3
                AND coalesce(bwd_packets, fwd_packets) = fwd_packets THEN true
            ELSE coalesce(bwd_packets, bwd_bytes) = 0 END AS failed
    FROM arriving a JOIN exhibit e USING (exhibit)
    LEFT JOIN host s ON s.ip = src_ip LEFT JOIN host d ON d.ip = dst_ip
)
SELECT (exhibit::BIGINT << {RECORD_BITS}) + record AS id, exhibit, t,
    CASE WHEN duration BETWEEN 0 AND 1e9 THEN (duration * {SECOND})::BIGINT END AS lasted,
    coalesce(src, -1) AS src, coalesce(dst, -1) AS dst,
    coalesce(src_port, -1) AS sport,
    CASE WHEN protocol IN {ICMP} THEN -1 ELSE coalesce(dst_port, -1) END AS dport,
    coalesce(protocol, -1)::SMALLINT AS protocol,
    fwd_packets, bwd_packets, fwd_bytes, bwd_bytes,
    try_cast(outcome AS outcome) AS outcome, to_group, bare, failed,
    CASE WHEN protocol IN {ICMP} THEN coalesce(fwd_packets, 1) <= 10
        WHEN protocol = {TCP} THEN (failed AND (bare OR bwd_packets > 0 OR fwd_bytes IS NULL))
            OR (bare AND coalesce(fwd_packets, 0) / 2 + coalesce(bwd_packets, 0) / 2 <= 4)
        ELSE failed AND coalesce(fwd_packets, 1) <= 10
            AND coalesce(fwd_bytes, 0) / greatest(fwd_packets, 1) <= 400 END AS probe,
    coalesce(
        (src_port BETWEEN 1 AND 1023 AND dst_port >= 1024
            OR src_port IN (1900, 3389, 3702, 5353, 5355, 8080, 8443) AND dst_port >= 32768)
        AND (protocol <> {TCP} OR coalesce(outcome, 'partial') = 'partial'), false) AS reply,
    score, attack_type
FROM plain
"""

# A run of equal flows that goes on past the end of one file is no repeat of that file.
_REPEATS = """
CREATE TABLE repeated AS
WITH twice AS (
    SELECT id, exhibit, t, min(exhibit) OVER near AS other, count(*) OVER near AS alike
    FROM flow SEMI JOIN (
        SELECT hash(src, dst, sport, dport) AS key FROM flow
        WHERE src >= 0 AND exhibit IN (SELECT a FROM concurrent UNION SELECT b FROM concurrent)
        GROUP BY key HAVING min(exhibit) < max(exhibit)
    ) ON key = hash(src, dst, sport, dport)
    WHERE t IS NOT NULL
    WINDOW near AS (PARTITION BY src, dst, sport, dport, protocol ORDER BY t
        RANGE BETWEEN {near} PRECEDING AND {near} FOLLOWING)
)
SELECT id, exhibit, other FROM twice JOIN concurrent ON a = other AND b = exhibit
WHERE t BETWEEN first AND last OR alike = 2
"""


@dataclass(frozen=True)
class FlowFile:
    evidence: str
    path: Path
    summary: ReadSummary


Selection = Callable[[FlowFile], pa.Table]
"""The flows to load from a file: `position` from 0, rising, with `score` and `attack_type`."""


@dataclass(frozen=True)
class Store:
    db: duckdb.DuckDBPyConnection
    files: Sequence[FlowFile]

    @property
    def times(self) -> Times:
        return self.files[0].summary.times

    @property
    def resolution(self) -> float:
        """Seconds between the times that the coarsest clock can tell apart."""
        return max(file.summary.time_resolution or 0.0 for file in self.files)

    def run(self, sql: str) -> None:
        self.db.execute(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.db.execute(sql).fetchall()

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        """Equal batches: the engine's own vary from run to run, and would show in a file."""
        reader = pa.RecordBatchReader.from_stream(self.db.sql(sql))
        held = reader.schema.empty_table()
        for batch in reader:
            held = pa.concat_tables([held, pa.table(batch)])
            while len(held) >= BATCH:
                yield from held[:BATCH].combine_chunks().to_batches()
                held = held[BATCH:]
        yield from filter(len, held.combine_chunks().to_batches())

    def put(self, name: str, **columns: Any) -> None:
        """Make a table of whole numbers."""
        arrays = {key: np.asarray(values, np.int64) for key, values in columns.items()}
        self.db.register("given", pa.table(arrays))
        self.run(f"CREATE OR REPLACE TABLE {name} AS FROM given")
        self.db.unregister("given")

    def moment(self, t: int | None) -> datetime | None:
        if t is None or self.times == "none":
            return None
        epoch = datetime(1970, 1, 1, tzinfo=UTC if self.times == "utc" else None)
        try:
            return epoch + timedelta(microseconds=t)
        except OverflowError:
            return None

    def written(self, flow_ids: Iterable[int | None]) -> dict[int | None, str]:
        """The source's own text for these flows' times, unless they are in UTC."""
        if self.times != "as-written":
            return {}
        [file] = self.files  # such an exhibit is examined alone, so an id is a record
        wanted = [("record", "in", pa.array(set(flow_ids), pa.int64()))]
        table = pq.read_table(file.path, columns=["record", "start_as_written"], filters=wanted)
        return dict(zip(*table.to_pydict().values(), strict=True))

    def reference(self, flow_id: int) -> FlowRef:
        exhibit, record = divmod(flow_id, 1 << RECORD_BITS)
        return FlowRef(self.files[exhibit].evidence, record)


@contextmanager
def database(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """An engine that reaches neither the network nor any file but its own spill."""
    settings: dict[str, Any] = {
        "memory_limit": "1600MB",
        "threads": min(os.cpu_count() or 1, 4),  # each needs its share of that memory
        "temp_directory": str(scratch / "spill"),
        "preserve_insertion_order": False,
        # The planner misjudges these tables. Joins run as written: the smaller side goes right.
        "disabled_optimizers": "join_order,build_side_probe_side",
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    with duckdb.connect(config=settings) as db:
        db.execute("SET enable_progress_bar = false; SET enable_external_access = false")
        yield db


@contextmanager
def open_store(
    files: Sequence[FlowFile], scratch: Path, selection: Selection | None = None
) -> Iterator[Store]:
    with database(scratch) as db:
        store = Store(db, files)
        bases = [file.summary.byte_basis for file in files]
        store.put(
            "exhibit",
            exhibit=range(len(files)),
            basis=[bases.index(basis) for basis in bases],
            tick=[round((file.summary.time_resolution or 0) * SECOND) for file in files],
            headers=[{"payload": 6, "frame": 78}.get(basis or "", 60) for basis in bases],
        )
        db.register("arriving", _stream(files, _ADDRESSES, selection))
        store.run(f"""
            CREATE TYPE outcome AS ENUM ('answered', 'rejected', 'unanswered', 'partial');
            CREATE TABLE host AS
            SELECT ip, (row_number() OVER (ORDER BY ip))::INTEGER AS host,
                regexp_full_match(ip, '{_PRIVATE}') AS private,
                regexp_full_match(ip, '{_GROUP}') AS is_group
            FROM (SELECT DISTINCT unnest([src_ip, dst_ip]) AS ip FROM arriving)
            WHERE ip IS NOT NULL""")
        db.register("arriving", _stream(files, [*_COLUMNS, *_COUNTS], selection))
        store.run(_LOAD)
        db.unregister("arriving")
        yield store


def _stream(
    files: Sequence[FlowFile], columns: list[str], selection: Selection | None
) -> pa.RecordBatchReader:
    clock = "start" if files[0].summary.times == "utc" else "clock"
    scored = pa.schema([("score", pa.float64()), ("attack_type", pa.string())])
    schema = pa.schema(
        [*map(CORE.field, columns), ("t", pa.int64()), ("exhibit", pa.int32()), *scored]
    )

    def read(number: int, file: FlowFile) -> Iterator[pa.RecordBatch]:
        chosen = selection(file) if selection else None
        positions = np.empty(0) if chosen is None else chosen["position"].to_numpy()
        offset = 0
        with pq.ParquetFile(file.path) as table:
            for batch in table.iter_batches(BATCH, columns=[*columns, clock]):
                low, high = np.searchsorted(positions, [offset, offset + len(batch)])
                start, offset = offset, offset + len(batch)
                if chosen is None:
                    added = [pa.nulls(len(batch), field.type) for field in scored]
                else:
                    batch = batch.take(positions[low:high] - start)
                    part = chosen.slice(low, high - low).select(scored.names).cast(scored)
                    added = [column.combine_chunks() for column in part.columns]
                t = batch[clock].cast(pa.int64())
                if file.summary.times == "none":
                    t = pa.array(np.zeros(len(batch), np.int64))
                exhibit = pa.array(np.full(len(batch), number, np.int32))
                yield pa.record_batch([*batch.select(columns), t, exhibit, *added], schema=schema)

    return pa.RecordBatchReader.from_batches(
        schema, (batch for number, file in enumerate(files) for batch in read(number, file))
    )


def drop_repeats(store: Store, seconds: float) -> list[Overlap]:
    """Keep a flow that several exhibits hold only in the first of them."""
    if len(store.files) == 1:
        return []
    store.run("""
        CREATE TABLE concurrent AS
        WITH span AS (SELECT exhibit, min(t) AS first, max(t) AS last FROM flow GROUP BY exhibit)
        SELECT x.exhibit AS a, y.exhibit AS b, x.first, x.last
        FROM span x JOIN span y ON x.exhibit < y.exhibit
            AND (x.first < y.last AND y.first < x.last OR x.first = y.first)""")
    store.run(_REPEATS.format(near=round(max(seconds, store.resolution) * SECOND)))
    store.run("DELETE FROM flow WHERE id IN (SELECT id FROM repeated)")
    return [
        Overlap(store.files[exhibit].evidence, store.files[other].evidence, count)
        for exhibit, other, count in store.rows(
            "SELECT exhibit, other, count(*) FROM repeated GROUP BY ALL ORDER BY ALL"
        )
    ]


def connection_marks(store: Store) -> dict[str, list[int]]:
    """A sketch of each exhibit's TCP connections. It shows shared traffic on any clock."""
    return {
        store.files[exhibit].evidence: marks
        for exhibit, marks in store.rows(f"""
            SELECT exhibit, min(mark, 48) FROM (
                SELECT DISTINCT exhibit, hash(s.ip, d.ip, sport, dport) >> 11 AS mark
                FROM flow JOIN host s ON s.host = src JOIN host d ON d.host = dst
                WHERE protocol = {TCP} AND sport > 0
            ) GROUP BY exhibit ORDER BY exhibit""")
    }
