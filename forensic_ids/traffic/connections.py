"""The view `connections`: the flows that stand alone, and those that `assembly` has joined."""

import pyarrow as pa

from forensic_ids.database import parquet_files, sql_list
from forensic_ids.flows.table import CORE, DETAILS
from forensic_ids.traffic.community_id import with_community_id
from forensic_ids.traffic.sight import one_sided
from forensic_ids.traffic.store import RECORD_BITS, Store

_COUNTS = ("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes")
_OF_A_FLOW = [
    *map(CORE.field, ("record", "start", "clock", "duration", "src_ip", "src_port", "dst_ip")),
    *map(CORE.field, ("dst_port", "protocol", *_COUNTS, "outcome")),
    *map(DETAILS.field, ("fwd_flags", "bwd_flags", "icmp_type", "icmp_code", "service")),
]

JOINED = pa.schema(
    [
        *(("evidence", pa.string()), *_OF_A_FLOW, ("byte_basis", pa.string())),
        ("flows", pa.int64()),  # those that it rests on: the first, and all that are counted
        ("repeats", pa.int64()),  # the others
    ]
)
"""Each connection of several flows. It is known by the exhibit and record of its first flow."""

PIECES = pa.schema(
    [
        *(("evidence", pa.string()), ("record", pa.int64())),
        *(("first_evidence", pa.string()), ("first_record", pa.int64())),
        ("counted", pa.bool_()),  # false where other flows hold the same traffic
    ]
)
"""Each flow of those connections."""

LISTED = pa.schema(
    [
        *(("connection", pa.string()), ("evidence", pa.string()), CORE.field("record")),
        CORE.field("start").with_name("time"),
        *map(CORE.field, ("src_ip", "src_port", "dst_ip", "dst_port", "protocol", "duration")),
        *map(CORE.field, ("outcome", *_COUNTS)),
        *map(JOINED.field, ("byte_basis", "flows", "repeats")),
        *(("one_sided", pa.bool_()), ("community_id", pa.string())),
        *((name, pa.string()) for name in ("service", "name", "claimed_name")),
    ]
)


def as_connections(store: Store, flows: str) -> str:
    """A query that takes each of these flows for a whole connection."""
    bases = sql_list(it.summary.byte_basis or "" for it in store.exhibits)
    return f"""
        SELECT id, exhibit, {", ".join(field.name for field in _OF_A_FLOW)},
            nullif(({bases}::VARCHAR[])[exhibit + 1], '') AS byte_basis,
            1::BIGINT AS flows, 0::BIGINT AS repeats
        FROM {flows}"""


def add_whole_connections(store: Store) -> None:
    """Make the view `whole` from `joined` and `pieces`. It still takes every sensor at its word."""
    alone = as_connections(store, "flows ANTI JOIN pieces USING (id)")
    store.run(f"CREATE VIEW whole AS {alone} UNION ALL BY NAME FROM joined")


def add_connections(store: Store) -> None:
    """Make the views `pieces(id, connection, counted)` and `connections`.

    `unnamed` is the latter without the names that content gives, and is quicker to read.
    """
    names = sql_list(it.evidence for it in store.exhibits)
    unseen = (
        f"if(one_sided AND {name[:3]}_packets = 0, NULL, whole.{name}) AS {name}"
        for name in _COUNTS
    )
    store.run(f"""
        CREATE TABLE named AS
        SELECT unnest({names}::VARCHAR[]) AS evidence,
            unnest(range({len(store.exhibits)}))::INTEGER AS exhibit;

        CREATE VIEW joined AS
        SELECT (exhibit::BIGINT << {RECORD_BITS}) + record AS id, * EXCLUDE (evidence)
        FROM {parquet_files(it.joined for it in store.assemblies)} JOIN named USING (evidence);

        CREATE VIEW pieces AS
        SELECT (own.exhibit::BIGINT << {RECORD_BITS}) + record AS id, counted,
            (first.exhibit::BIGINT << {RECORD_BITS}) + first_record AS connection,
            first_evidence || ':' || first_record AS name
        FROM {parquet_files(it.pieces for it in store.assemblies)} JOIN named own USING (evidence)
        LEFT JOIN named first ON first.evidence = first_evidence""")
    add_whole_connections(store)
    store.run(f"""
        CREATE VIEW unnamed AS
        SELECT ({names}::VARCHAR[])[exhibit + 1] AS evidence,
            evidence || ':' || record AS connection, start AS time,
            * REPLACE ({", ".join(unseen)}, if(one_sided, 'partial', outcome) AS outcome)
        FROM (SELECT *, {one_sided(store.sights)} AS one_sided FROM whole) whole;
        CREATE VIEW connections AS
        SELECT *, NULL::VARCHAR AS name, NULL::VARCHAR AS claimed_name FROM unnamed""")


def listing(condition: str) -> str:
    """A query for these connections as a user gets them, in the order of their first flows."""
    chosen = with_community_id(f"(FROM connections WHERE {condition})")
    return f"SELECT {', '.join(LISTED.names)} FROM ({chosen}) ORDER BY id"
