"""The store as a user's SQL sees it: a schema of its own, with no internal view or column."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from forensic_ids.database import no_rows
from forensic_ids.flows.table import CORE, DETAILS
from forensic_ids.traffic.community_id import with_community_id
from forensic_ids.traffic.connections import LISTED
from forensic_ids.traffic.content_views import HOSTS, LINKED, SIGHTINGS
from forensic_ids.traffic.domains import add_registered_domain
from forensic_ids.traffic.read_only import lock
from forensic_ids.traffic.store import Store

_INTERNAL = ("clock", "place")
_FIRST = ("time", "src_ip", "src_port", "dst_ip", "dst_port")
_LAST = ("evidence", "record", "connection")


def _shown(*fields: pa.Field) -> pa.Schema:
    """When and between whom, then what, and last where the evidence has it."""
    order = {name: n - len(_FIRST) for n, name in enumerate(_FIRST)}
    order |= {name: n + 1 for n, name in enumerate(_LAST)}
    kept = (it for it in fields if it.name not in _INTERNAL)
    return pa.schema(sorted(kept, key=lambda it: order.get(it.name, 0)))


OF_FLOWS = {
    "connections": _shown(*LISTED, pa.field("time_as_written", pa.string())),
    "flows": _shown(*map(LISTED.field, ("time", "evidence", "connection")), *CORE, *DETAILS),
}
OF_CONTENT = {
    name: _shown(*schema)
    for name, schema in {**LINKED, "hosts": HOSTS, "sightings": SIGHTINGS}.items()
}


def show_only(store: Store, names: Collection[str], tables: Mapping[str, pa.Table]) -> None:
    """Make these views, of the store or else of `tables`. After this, nothing can be changed."""
    add_registered_domain(store.db)
    store.run("CREATE SCHEMA questioned")
    for name in names:
        if name in tables:
            store.db.register(f"given_{name}", tables[name])
            rows = f"FROM given_{name}"
        else:
            schema = (OF_FLOWS | OF_CONTENT)[name]
            columns = ", ".join(f'"{it}"' for it in schema.names)
            rows = f"SELECT {columns} FROM ({_rows(store, name) or no_rows(schema)})"
        store.run(f"CREATE VIEW questioned.{name} AS {rows}")
    store.run("""
        USE questioned; SET TimeZone = 'UTC'; SET Calendar = 'gregorian';
        SET preserve_insertion_order = true; SET disabled_optimizers = ''""")
    lock(store.db)


def _rows(store: Store, name: str) -> str | None:
    if name in OF_CONTENT:
        return f"FROM main.{name}" if store.has_content else None
    return _flows(store) if name == "flows" else _connections(store)


def _flows(store: Store) -> str:
    if not store.assemblies:
        return "SELECT *, start AS time, NULL::VARCHAR AS connection FROM main.flows"
    return """
        SELECT f.*, start AS time, coalesce(p.name, evidence || ':' || record) AS connection
        FROM main.flows f LEFT JOIN pieces p USING (id)"""


def _connections(store: Store) -> str | None:
    if not store.assemblies:
        return None
    rows = "SELECT *, NULL::VARCHAR AS time_as_written FROM main.connections"
    if any(it.summary.times == "as-written" for it in store.exhibits):
        rows = """
            FROM main.connections LEFT JOIN (
                SELECT id, start_as_written AS time_as_written FROM main.flows WHERE start IS NULL
            ) USING (id)"""
    return with_community_id(f"({rows})")
