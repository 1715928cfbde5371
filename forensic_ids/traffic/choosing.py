"""The flows and records that an examiner chooses for a finding, by a query or by their numbers.

The result names each by its exhibit and record. A flow stands for its whole connection.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.database import write_rows
from forensic_ids.errors import UsageError
from forensic_ids.flows.records import FLOWS
from forensic_ids.traffic.content_views import LINKED
from forensic_ids.traffic.query_records import with_records
from forensic_ids.traffic.store import RECORD_BITS, Store
from forensic_ids.traffic.user_views import show_only

Ranges = Sequence[tuple[int, int]]

CHOSEN = pa.schema([("evidence", pa.string()), ("record", pa.int64()), ("kind", pa.string())])
_WHAT_TO_SELECT = (
    "It is not clear which records lie behind the rows of this query. Select the columns evidence "
    "and record, or the column connection. SELECT * from a view gives them."
)


def by_query(store: Store, sql: str, views: Sequence[str], path: Path) -> None:
    """One thread runs the query, so that a LIMIT takes the same rows when it is replayed."""
    store.run("SET threads = 1")
    show_only(store, views, {})
    columns = {it.lower() for it in store.db.sql(sql).columns}
    place, kinds = "evidence::VARCHAR, record::BIGINT", [it for it in views if it in LINKED]
    if not columns >= {"evidence", "record"}:
        if "connection" in columns:
            parts = "string_split(connection::VARCHAR, ':')"
            place, kinds = f"{parts}[1], try_cast({parts}[2] AS BIGINT)", []
        elif wider := with_records(store.db, sql):
            sql = wider
        else:
            raise UsageError(_WHAT_TO_SELECT)
    kinds = kinds if store.has_content else []
    each = (
        f"""SELECT evidence, record, '{it}' AS kind
            FROM main.{it} SEMI JOIN picked USING (evidence, record)"""
        for it in (*kinds, FLOWS.name)
    )
    rows = f"""
        WITH picked(evidence, record) AS MATERIALIZED (SELECT DISTINCT {place} FROM ({sql}\n))
        SELECT DISTINCT * FROM picked
        LEFT JOIN ({" UNION ALL ".join(each)}) USING (evidence, record)
        QUALIFY kind IS DISTINCT FROM '{FLOWS.name}'
            OR bool_and(kind = '{FLOWS.name}') OVER (PARTITION BY evidence, record)"""
    if not write_rows(store.db, path, CHOSEN, rows, "ALL"):
        raise UsageError(
            "The query gives no rows, so no finding was made. Try it with `fids query` first."
        )
    if pq.read_table(path, columns=["kind"])[0].null_count:
        raise UsageError(
            "Some rows of the query name no connection and no record, so no finding was made. "
            "Select from a view of traffic, such as connections or dns, with its evidence and "
            "record as they are."
        )


def by_number(
    store: Store, places: Mapping[str, Ranges], in_captures: Mapping[str, Iterable[int]], path: Path
) -> None:
    """`in_captures` has, for each capture among the `places`, the flows that hold those packets.

    The lines of a log are flows or other records. A packet in no flow may be an ARP message.
    """
    position = {it.evidence: n << RECORD_BITS for n, it in enumerate(store.exhibits)}
    spans = [(position[name] + a, position[name] + b) for name in places for a, b in places[name]]
    store.put("span", first=(it[0] for it in spans), last=(it[1] for it in spans))
    store.put("held", id=(position[name] + it for name, own in in_captures.items() for it in own))
    store.put("capture", exhibit=(position[name] >> RECORD_BITS for name in in_captures))
    base = f"(exhibit::BIGINT << {RECORD_BITS})"
    of_flows = f"SELECT evidence, record, '{FLOWS.name}' AS kind FROM flows"
    each = [
        f"{of_flows} SEMI JOIN held USING (id)",
        *(
            f"""{of_flows} ANTI JOIN capture USING (exhibit)
                JOIN span ON {base} + {line} BETWEEN first AND last"""
            for line in ("record", "last_record")
        ),
        *(
            f"""SELECT evidence, record, '{kind}' FROM {kind} JOIN named USING (evidence)
                JOIN span ON {base} + record BETWEEN first AND last
                WHERE connection IS NULL OR exhibit NOT IN (FROM capture)"""
            for kind in LINKED
            if store.has_content
        ),
    ]
    if not write_rows(store.db, path, CHOSEN, " UNION ".join(each), "ALL"):
        raise UsageError(
            "No connection and no record lies there, so no finding was made. "
            "`fids explain E001:42` says what one packet or line is."
        )
