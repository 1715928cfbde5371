"""The few records of content that a report shows, read without opening any exhibit's flows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.artifacts.content import linked_tables
from forensic_ids.casework.artifacts.findings import MEMBERS
from forensic_ids.database import database, parquet_files, sql_list
from forensic_ids.traffic.content_views import LINKED, TABLES, linked_rows
from forensic_ids.traffic.records import FlowRef
from forensic_ids.traffic.store import Store

Row = dict[str, Any]
PLACE = "evidence || ':' || record"
_OF_A_CONNECTION, _OF_A_PLACE = 2, 3  # of each kind


@contextmanager
def open_content(analysis: Analysis) -> Iterator[Store]:
    """A store with the view `members`, and one such as `all_dns` for each linked table."""
    tables, members = linked_tables(analysis.files), analysis.files.path(MEMBERS)
    with (
        analysis.workspace.scratch() as scratch,
        database(scratch, [members, *tables.values()]) as db,
    ):
        db.execute(f"CREATE VIEW members AS FROM {parquet_files([members])}")
        for name in TABLES:
            db.execute(f"CREATE VIEW all_{name} AS FROM {linked_rows(name, tables)}")
        yield Store(db, [])


def place_of(evidence: str, record: int) -> str:
    return f"{evidence}:{record}"


def texts(values: Iterable[str]) -> str:
    """A subquery for these values."""
    return f"(SELECT unnest({sql_list(values)}::VARCHAR[]))"


def content_at(store: Store, places: Iterable[str], connections: Iterable[str]) -> list[Row]:
    """The records that begin at these places, and the first of these connections, with `kind`."""
    store.run(f"""
        CREATE OR REPLACE TABLE places AS FROM {texts(places)} AS _(place);
        CREATE OR REPLACE TABLE opened AS FROM {texts(connections)} AS _(connection)""")
    found: list[Row] = []
    for kind, schema in LINKED.items():
        columns = ", ".join(f'"{it}"' for it in schema.names)
        order = f"time, {columns}"
        rows = store.db.sql(f"""
            SELECT {columns} FROM (
                FROM all_{kind} WHERE {PLACE} IN (FROM places) OR connection IN (FROM opened)
                QUALIFY {PLACE} IN (FROM places)
                    OR row_number() OVER (PARTITION BY connection ORDER BY {order})
                        <= {_OF_A_CONNECTION})
            QUALIFY row_number() OVER (PARTITION BY evidence, record ORDER BY {order})
                <= {_OF_A_PLACE}
            ORDER BY {order}""")
        found += ({"kind": kind} | it for it in pa.table(rows).cast(schema).to_pylist())
    return found


def names_of(store: Store, connections: Iterable[str]) -> dict[FlowRef, tuple[str, bool]]:
    """The name that was looked up for each connection, or else, marked True, the one claimed."""
    rows = store.rows(f"""
        SELECT evidence, record, coalesce(name, claimed_name), name IS NULL FROM all_names
        WHERE coalesce(name, claimed_name) IS NOT NULL AND {PLACE} IN {texts(connections)}""")
    return {FlowRef(evidence, record): (name, claim) for evidence, record, name, claim in rows}
