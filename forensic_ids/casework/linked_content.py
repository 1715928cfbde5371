"""Records of content and hosts, read without opening any exhibit's flows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.artifacts.content import HOSTS, SIGHTINGS, linked_tables
from forensic_ids.casework.artifacts.findings import MEMBERS
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.database import database, parquet_files, sql_list
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.traffic.content_records import Host, Machine
from forensic_ids.traffic.content_views import TABLES, hosts_from, linked_rows
from forensic_ids.traffic.records import FlowRef
from forensic_ids.traffic.store import Store

PLACE = "evidence || ':' || record"
_MOST_NAMES, _MOST_USERS = 3, 5


def content_sources(readings: Iterable[ReadSummary]) -> set[str]:
    """Whether these exhibits can give content from "captures", from "logs", both or neither."""
    return {
        "captures" if it.record_unit == "packet" else "logs"
        for it in readings
        if it.content or (it.record_unit == "packet" and it.flows)
    }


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


def names_of(store: Store, connections: Iterable[str]) -> dict[FlowRef, tuple[str, bool]]:
    """The name that was looked up for each connection, or else, marked True, the one claimed."""
    rows = store.rows(f"""
        SELECT evidence, record, coalesce(name, claimed_name), name IS NULL FROM all_names
        WHERE coalesce(name, claimed_name) IS NOT NULL AND {PLACE} IN {texts(connections)}""")
    return {FlowRef(evidence, record): (name, claim) for evidence, record, name, claim in rows}


def hosts_at(files: Artifacts, addresses: list[str]) -> dict[str, Host]:
    if not addresses:
        return {}
    chosen = pc.field("ip").isin(addresses)
    hosts, sightings = (
        pq.read_table(files.path(it), filters=chosen) if it in files else pa.table({})
        for it in (HOSTS, SIGHTINGS)
    )
    return {it.ip: it for it in hosts_from(hosts, sightings)}


def cut_short(it: Machine) -> Machine:
    return replace(it, names=it.names[:_MOST_NAMES], users=it.users[:_MOST_USERS])
