"""Opening the traffic store, and loading its table `flow`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from forensic_ids.database import database, parquet_files, sql_list
from forensic_ids.flows import records
from forensic_ids.flows.protocols import ANY_ICMP, TCP
from forensic_ids.flows.records import RecordKind
from forensic_ids.traffic.store import RECORD_BITS, SECOND, ExhibitTables, Store

_HEADER_BYTES = {"payload": 6, "frame": 78}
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
SELECT id, exhibit, t,
    CASE WHEN duration BETWEEN 0 AND 1e9 THEN (duration * {SECOND})::BIGINT END AS lasted,
    coalesce(src, -1) AS src, coalesce(dst, -1) AS dst,
    coalesce(src_port, -1) AS sport,
    CASE WHEN protocol IN {ANY_ICMP} THEN -1 ELSE coalesce(dst_port, -1) END AS dport,
    coalesce(protocol, -1)::SMALLINT AS protocol,
    fwd_packets, bwd_packets, fwd_bytes, bwd_bytes,
    try_cast(outcome AS outcome) AS outcome, to_group, bare, failed,
    CASE WHEN protocol IN {ANY_ICMP} THEN coalesce(fwd_packets, 1) <= 10
        WHEN protocol = {TCP} THEN (failed AND (bare OR bwd_packets > 0 OR fwd_bytes IS NULL))
            OR (bare AND coalesce(fwd_packets, 0) / 2 + coalesce(bwd_packets, 0) / 2 <= 4)
        ELSE failed AND coalesce(fwd_packets, 1) <= 10
            AND coalesce(fwd_bytes, 0) / greatest(fwd_packets, 1) <= 400 END AS probe,
    coalesce(
        (src_port BETWEEN 1 AND 1023 AND dst_port >= 1024
            OR src_port IN (1900, 3389, 3702, 5353, 5355, 8080, 8443) AND dst_port >= 32768)
        AND (protocol <> {TCP} OR coalesce(outcome, 'partial') = 'partial'), false) AS reply
FROM plain
"""


@contextmanager
def open_store(exhibits: Sequence[ExhibitTables], scratch: Path) -> Iterator[Store]:
    """Only the views. They hold no feature, and read no row until they are queried."""
    with database(
        scratch,
        (path for exhibit in exhibits for path in exhibit.tables.values()),
        preserve_insertion_order=False,
        # The planner misjudges these tables. Joins run as written: the smaller side goes right.
        disabled_optimizers="join_order,build_side_probe_side",
    ) as db:
        store = Store(db, exhibits)
        for kind in records.RECORD_KINDS:
            add_view(store, kind)
        yield store


def add_view(store: Store, kind: RecordKind) -> None:
    """Beside `evidence`, a view has the exhibit's position in `exhibit`, and the record's `id`."""
    held = {n: it for n, it in enumerate(store.exhibits) if kind.name in it.tables}
    rows = parquet_files(it.tables[kind.name] for it in held.values())
    if not held:
        store.db.register(rows := f"no_{kind.name}", kind.schema.empty_table())
    place = "file_index::BIGINT + 1" if held else "1"
    store.run(f"""
        CREATE VIEW {kind.name} AS
        SELECT ({sql_list(it.evidence for it in held.values())}::VARCHAR[])[{place}] AS evidence,
            ({list(held)}::INTEGER[])[{place}] AS exhibit,
            (exhibit::BIGINT << {RECORD_BITS}) + record AS id,
            {", ".join(f'"{name}"' for name in kind.schema.names)}
        FROM {rows}""")


def load_flows(store: Store, only: str | None = None) -> None:
    """Make the tables `flow`, `host` and `exhibit`, for exhibits that share a clock.

    `only` names a table with the `id` of each flow to take. Labels are never loaded.
    """
    summaries = [it.summary for it in store.exhibits]
    bases = [it.byte_basis for it in summaries]
    store.put(
        "exhibit",
        exhibit=range(len(summaries)),
        basis=map(bases.index, bases),
        tick=(round((it.time_resolution or 0) * SECOND) for it in summaries),
        headers=(_HEADER_BYTES.get(basis or "", 60) for basis in bases),
    )
    t = {"utc": "epoch_us(start)", "as-written": "epoch_us(clock)", "none": "0::BIGINT"}
    store.run(f"""
        CREATE VIEW arriving AS SELECT *, {t[store.times]} AS t
        FROM flows {f"SEMI JOIN {only} USING (id)" if only else ""};
        CREATE TYPE outcome AS ENUM ('answered', 'rejected', 'unanswered', 'partial');
        CREATE TABLE host AS
        SELECT ip, (row_number() OVER (ORDER BY ip))::INTEGER AS host,
            regexp_full_match(ip, '{_PRIVATE}') AS private,
            regexp_full_match(ip, '{_GROUP}') AS is_group
        FROM (SELECT DISTINCT unnest([src_ip, dst_ip]) AS ip FROM arriving)
        WHERE ip IS NOT NULL""")
    store.run(_LOAD)
