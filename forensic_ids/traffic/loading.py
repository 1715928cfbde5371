"""Opening the traffic store, and loading its table `examined`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from forensic_ids.database import database, no_rows, parquet_files, sql_list
from forensic_ids.flows.protocols import ANY_ICMP, ICMP_ERRORS, TCP, UDP
from forensic_ids.flows.records import FLOWS, RecordKind
from forensic_ids.traffic.addresses import add_in_network
from forensic_ids.traffic.community_id import FUNCTIONS
from forensic_ids.traffic.connections import add_connections, as_connections
from forensic_ids.traffic.content_views import add_content
from forensic_ids.traffic.settings import NOTHING_STATED, NetworkSettings
from forensic_ids.traffic.store import RECORD_BITS, SECOND, Assembled, ExhibitTables, Store

_SMALL_FILE = 5_000  # flows
_PRIVATE = (
    r"(::ffff:)?(10|127|192\.168|169\.254|172\.(1[6-9]|2\d|3[01])"
    r"|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\..*|(f[cd]..|fe[89ab].):.*|::1"
)
_GROUP = r"(22[4-9]|23\d|255)\..*|ff..:.*|0\.0\.0\.0|::"
_ERROR = " OR ".join(f"protocol = {it} AND icmp_type IN {ICMP_ERRORS[it]}" for it in ANY_ICMP)
_TYPES = f"""
CREATE TYPE outcome AS ENUM ('answered', 'rejected', 'unanswered', 'partial');
CREATE TYPE basis AS ENUM ('', 'frame', 'ip', 'payload');
CREATE MACRO microseconds(seconds) AS
    CASE WHEN seconds BETWEEN 0 AND 1e9 THEN (seconds * {SECOND})::BIGINT END
"""
# `bare`: no more bytes than headers and padding take. `failed`: refused, or no reply on record.
# `probe`: asked little, and exchanged nothing. `reply`: likely a server's half of a
# connection, or an ICMP error.
_LOAD = f"""
CREATE TABLE examined AS
WITH plain AS (
    SELECT a.*, s.host AS src, d.host AS dst,
        coalesce(d.is_group OR d.private AND dst_ip LIKE '%.255' AND protocol <> {TCP}, false)
            AS to_group,
        CASE WHEN byte_basis = 'payload' THEN 6
            ELSE if(byte_basis = 'frame', 78, 60) + if(contains(src_ip, ':'), 20, 0) END AS header,
        coalesce({_ERROR}, false) AS is_error,
        coalesce(fwd_packets, fwd_bytes) IS NOT NULL
            AND coalesce(fwd_bytes, 0) / greatest(fwd_packets, 1) <= header
            AND coalesce(bwd_bytes, 0) / greatest(bwd_packets, 1) <= header
            AND (fwd_bytes IS NOT NULL OR fwd_packets <= 3) AS bare,
        CASE WHEN outcome IN ('rejected', 'unanswered') THEN true
            WHEN outcome = 'answered' THEN false
            WHEN outcome IS NULL AND protocol = {TCP} AND bare AND fwd_packets <= 3
                AND coalesce(bwd_packets, fwd_packets) = fwd_packets THEN true
            ELSE coalesce(bwd_packets, bwd_bytes) = 0 END AS failed
    FROM arriving a
    LEFT JOIN host s ON s.ip = src_ip LEFT JOIN host d ON d.ip = dst_ip
)
SELECT id, exhibit, t, microseconds(duration) AS lasted, flows::INTEGER AS parts,
    repeats::INTEGER AS repeats, one_sided, coalesce(byte_basis, '')::basis AS basis,
    coalesce(src, -1) AS src, coalesce(dst, -1) AS dst,
    coalesce(src_port, -1) AS sport,
    CASE WHEN protocol IN {ANY_ICMP} THEN -1 ELSE coalesce(dst_port, -1) END AS dport,
    coalesce(protocol, -1)::SMALLINT AS protocol,
    fwd_packets, bwd_packets, fwd_bytes, bwd_bytes,
    try_cast(outcome AS outcome) AS outcome, to_group, bare, failed,
    CASE WHEN protocol IN {ANY_ICMP} THEN coalesce(fwd_packets, 1) <= 10 AND NOT is_error
        WHEN protocol = {TCP} THEN (failed AND (bare OR bwd_packets > 0 OR fwd_bytes IS NULL))
            OR (bare AND coalesce(fwd_packets, 0) / 2 + coalesce(bwd_packets, 0) / 2 <= 4)
        ELSE failed AND coalesce(fwd_packets, 1) <= 10
            AND coalesce(fwd_bytes, 0) / greatest(fwd_packets, 1) <= 400 END AS probe,
    is_error OR coalesce(
        (src_port BETWEEN 1 AND 1023 AND dst_port >= 1024
            OR protocol = {UDP} AND (src_port, dst_port) IN ((67, 68), (547, 546))
            OR src_port IN (1900, 3389, 3702, 5353, 5355, 8080, 8443) AND dst_port >= 32768)
        AND (protocol <> {TCP} OR coalesce(outcome, 'partial') = 'partial'), false) AS reply
FROM plain;
CREATE TABLE loose AS FROM examined LIMIT 0
"""


@contextmanager
def open_store(
    exhibits: Sequence[ExhibitTables],
    scratch: Path,
    assemblies: Sequence[Assembled] = (),
    linked: Mapping[str, Path] | None = None,
    others: Iterable[Path] = (),
    network: NetworkSettings = NOTHING_STATED,
) -> Iterator[Store]:
    """Only the views. They hold no feature.

    There are views of content only if `linked` is given. `others` are further files to allow.
    """
    tables = [path for exhibit in exhibits for path in exhibit.tables.values()]
    tables += [*(linked or {}).values(), *others]
    with database(
        scratch,
        tables + [path for it in assemblies for path in (it.joined, it.pieces)],
        preserve_insertion_order=False,
        # The planner misjudges these tables. Joins run as written: the smaller side goes right.
        disabled_optimizers="join_order,build_side_probe_side",
    ) as db:
        has_content = bool(assemblies) and linked is not None
        filled = tuple(linked or ()) if has_content else ()
        store = Store(db, exhibits, assemblies, has_content, network, filled)
        store.run(f"{_TYPES}; {FUNCTIONS}")
        add_in_network(db)
        add_view(store, FLOWS)
        if assemblies:
            add_connections(store)
        if store.has_content:
            add_content(store, linked or {})
        yield store


def add_view(store: Store, kind: RecordKind) -> None:
    """Beside `evidence`, a view has the exhibit's position in `exhibit`, and the record's `id`."""
    held = {n: it for n, it in enumerate(store.exhibits) if kind.name in it.tables}
    rows = f"SELECT 1 AS place, * FROM ({no_rows([*kind.schema, *kind.optional])})"
    if held:
        files = parquet_files(it.tables[kind.name] for it in held.values())
        rows = f"SELECT file_index::BIGINT + 1 AS place, * FROM {files} UNION ALL BY NAME {rows}"
    # Opening many small files for each query takes longer than keeping their rows.
    is_small = sum(it.summary.flows for it in held.values()) < _SMALL_FILE * len(held)
    store.run(f"""
        CREATE {"TABLE" if is_small and len(held) > 1 else "VIEW"} {kind.name} AS
        SELECT ({sql_list(it.evidence for it in held.values())}::VARCHAR[])[place] AS evidence,
            ({list(held)}::INTEGER[])[place] AS exhibit,
            (exhibit::BIGINT << {RECORD_BITS}) + record AS id,
            {", ".join(f'"{field.name}"' for field in (*kind.schema, *kind.optional))}
        FROM ({rows})""")


def number_hosts(store: Store, rows: str, more: str = "") -> None:
    """Make the table `host`, in which the addresses of these rows are numbered in their order."""
    store.run(f"""
        CREATE OR REPLACE TABLE host AS
        SELECT ip, (row_number() OVER (ORDER BY ip))::INTEGER AS host,
            regexp_full_match(ip, '{_PRIVATE}') AS private,
            regexp_full_match(ip, '{_GROUP}') AS is_group{more}
        FROM (SELECT DISTINCT unnest([src_ip, dst_ip]) AS ip FROM {rows})
        WHERE ip IS NOT NULL""")


def add_ticks(store: Store) -> None:
    ticks = [round((it.summary.time_resolution or 0) * SECOND) for it in store.exhibits]
    store.put("exhibit", exhibit=range(len(ticks)), tick=ticks)


def load(store: Store, rows: str = "unnamed") -> None:
    """Make the tables `examined`, `host` and `exhibit`, for exhibits that share a clock.

    Labels are never loaded.
    """
    add_ticks(store)
    t = "0::BIGINT" if store.times == "none" else "epoch_us(clock)"
    store.run(f"CREATE OR REPLACE VIEW arriving AS SELECT *, {t} AS t FROM {rows}")
    # Unless networks are stated, a private address is inside, even if it never spoke.
    stated = " OR ".join(f"in_network(ip, '{it}')" for it in store.network.networks)
    inferred = "private OR ip IN (SELECT ip FROM hosts)" if store.has_content else "private"
    inside = f"coalesce({stated or inferred}, false) AND NOT is_group AS inside"
    number_hosts(store, "arriving", f", {inside}")
    store.run(_LOAD)


def load_flows(store: Store, only: str) -> None:
    """Load, in place of connections, the flows whose `id` is in the table `only`."""
    chosen = as_connections(store, f"flows SEMI JOIN {only} USING (id)")
    load(store, f"(SELECT *, false AS one_sided FROM ({chosen}))")
