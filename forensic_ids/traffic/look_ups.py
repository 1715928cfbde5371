"""Single flows, connections and records of the traffic store, by their exhibit and record."""

from typing import Any

from forensic_ids.database import objects
from forensic_ids.flows.table import CORE, SHOWN_DETAILS
from forensic_ids.traffic.connections import listing
from forensic_ids.traffic.content_views import LINKED
from forensic_ids.traffic.store import RECORD_BITS, Store

Row = dict[str, Any]

_MOST = 1000  # flows or records of one connection


def flow_at(store: Store, evidence: str, record: int, column: str = "record") -> Row | None:
    """The flow that has this number in the column, with the details that the source gave."""
    columns = ", ".join(f'"{it}"' for it in (*CORE.names, *SHOWN_DETAILS))
    rows = f"SELECT {columns} FROM flows WHERE {column} = {record} AND evidence = '{evidence}'"
    return next(iter(objects(store.db, rows)), None)


def connection_of(store: Store, evidence: str, record: int) -> Row | None:
    """That of a flow, with whether the flow is `counted`, and the `records` of all its flows."""
    if not store.assemblies:
        return None
    position = [it.evidence for it in store.exhibits].index(evidence)
    id = (position << RECORD_BITS) + record
    piece = store.rows(f"SELECT connection, counted FROM pieces WHERE id = {id}")
    first, counted = piece[0] if piece else (id, True)
    only = f"record = {store.reference(first).record} AND id = {first}"
    [connection] = objects(store.db, listing(only))
    named = store.rows(
        f"SELECT id FROM pieces WHERE connection = {first} ORDER BY id LIMIT {_MOST}"
    )
    flows = (store.reference(it) for (it,) in named or [(id,)])
    records = [f"{it.evidence}:{it.record}" for it in flows]
    return connection | {"counted": counted, "records": records}


def content_at(store: Store, evidence: str, record: int) -> list[Row]:
    """The look-ups, requests or other records that begin at this packet or line."""
    return _content(store, f"record = {record} AND evidence = '{evidence}'")[0]


def content_in(store: Store, connection: str) -> tuple[list[Row], int]:
    """The first records of a connection, in order of time, and how many it has."""
    return _content(store, f"connection = '{connection}'")


def _content(store: Store, condition: str) -> tuple[list[Row], int]:
    found, total = [], 0
    for kind in (it for it in LINKED if it in store.linked):
        rows = objects(
            store.db,
            f"""SELECT '{kind}' AS kind, *, count(*) OVER () AS total FROM {kind} found
                WHERE {condition} ORDER BY time, record, found LIMIT {_MOST}""",
        )
        total += max((it.pop("total") for it in rows), default=0)
        found += rows
    found.sort(key=lambda it: (it["time"] is None, it["time"] or 0, it["record"]))
    return found[:_MOST], total
