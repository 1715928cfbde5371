"""The tables that linking writes, and the views of them in the traffic store."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa

from forensic_ids.database import no_rows, objects, parquet_files, sql_list
from forensic_ids.flows import content
from forensic_ids.flows.records import COMMON_COLUMNS, CONTENT_KINDS, EVIDENCE
from forensic_ids.grouping import grouped
from forensic_ids.traffic.content_records import Host, Machine, Name, Shown, User
from forensic_ids.traffic.store import RECORD_BITS, Store

_TIME, _TEXTS = COMMON_COLUMNS.field("time").type, pa.list_(pa.string())
# These are worked into `tls`, `hosts` and `connections`.
_FOLDED = (content.Certificate, content.Frame, content.Service)

LINKED = {
    kind.name: pa.schema([EVIDENCE, *kind.schema, ("connection", pa.string())])
    for row, kind in CONTENT_KINDS.items()
    if row not in _FOLDED
}
"""Each record once, with its connection."""

NAMES = pa.schema(
    [
        *(EVIDENCE, COMMON_COLUMNS.field("record")),
        ("name", pa.string()),  # that its client had looked up for the server's address
        ("claimed_name", pa.string()),  # in its first Host header or TLS server name
        ("service", pa.string()),
    ]
)
"""Each connection that has any of these."""

HOSTS = pa.schema(
    [
        *(("ip", pa.string()), ("macs", _TEXTS), ("names", _TEXTS), ("users", _TEXTS)),
        *(("first", _TIME), ("last", _TIME), ("opened", pa.int64()), ("received", pa.int64())),
        ("inside_because", pa.string()),
        ("place", pa.int64()),  # in the order of the addresses
    ]
)

SIGHTINGS = pa.schema(
    [
        ("ip", pa.string()),
        ("mac", pa.string()),  # of the machine that held the address then
        ("maker", pa.string()),
        ("what", pa.string()),  # mac, name or user
        *(("value", pa.string()), ("domain", pa.string()), ("how", pa.string())),
        *(EVIDENCE, COMMON_COLUMNS.field("record"), ("first", _TIME), ("last", _TIME)),
        *(("count", pa.int64()), ("place", pa.int64())),
    ]
)
"""Each way in which the evidence shows a MAC, a name or a user of an inside host, best first."""

TABLES = {**LINKED, "names": NAMES, "hosts": HOSTS, "sightings": SIGHTINGS}

MOST_HOSTS = 100_000  # in one listing; a flood from forged addresses can show millions
_MOST_TELLING = f"""
    SELECT ip FROM hosts ORDER BY len(names) + len(users) = 0, opened + received DESC, place
    LIMIT {MOST_HOSTS}"""


def linked_rows(name: str, tables: Mapping[str, Path]) -> str:
    """SQL for one of `TABLES`. That of an earlier release can lack a column."""
    rows = f"({no_rows(TABLES[name])})"
    if name in tables:
        return f"(FROM {rows} UNION ALL BY NAME FROM {parquet_files([tables[name]])})"
    return rows


def add_content(store: Store, tables: Mapping[str, Path]) -> None:
    """A kind with no table is an empty view. Records are those of the store's exhibits."""
    for name in TABLES:
        own = "SEMI JOIN named USING (evidence)" if name in LINKED else ""
        store.run(f"CREATE VIEW {name} AS FROM {linked_rows(name, tables)} {own}")
    store.run(f"""
        CREATE OR REPLACE VIEW connections AS
        SELECT c.* REPLACE (coalesce(n.service, c.service) AS service), name, claimed_name
        FROM unnamed c LEFT JOIN (
            SELECT (exhibit::BIGINT << {RECORD_BITS}) + record AS id, name, claimed_name, service
            FROM names JOIN named USING (evidence)) n USING (id)""")


def hosts_in(store: Store, addresses: Iterable[str] | None = None) -> list[Host]:
    """The inside hosts with these addresses, or else up to `MOST_HOSTS`, in order of address."""
    wanted = (
        _MOST_TELLING
        if addresses is None
        else f"SELECT unnest({sql_list(addresses)}::VARCHAR[]) AS ip"
    )
    chosen = f"SEMI JOIN ({wanted}) USING (ip)"

    hosts = objects(store.db, f"FROM hosts {chosen} ORDER BY place")
    return _hosts(hosts, objects(store.db, f"FROM sightings {chosen} ORDER BY place"))


def hosts_from(hosts: pa.Table, sightings: pa.Table) -> list[Host]:
    return _hosts(hosts.to_pylist(), sightings.to_pylist())


def _hosts(hosts: list[dict[str, Any]], sightings: list[dict[str, Any]]) -> list[Host]:
    seen = grouped((it["ip"], it) for it in sightings)
    return [
        Host(
            **{name: value for name, value in it.items() if name != "place"},
            machines=list(_machines(seen.get(it["ip"], []))),
        )
        for it in hosts
    ]


def _machines(sightings: list[dict[str, Any]]) -> Iterator[Machine]:
    for mac, own in grouped((it["mac"], it) for it in sightings).items():
        machine = Machine(mac, own[0]["maker"], [], [], [])
        for (what, _), ways in grouped(
            ((it["what"], it["value"].lower()), it) for it in own
        ).items():
            shown = [Shown(*(it[field.name] for field in fields(Shown))) for it in ways]
            if what == "mac":
                machine.shown.extend(shown)
            elif what == "name":
                machine.names.append(Name(ways[0]["value"], shown))
            else:
                machine.users.append(User(ways[0]["value"], ways[0]["domain"], shown))
        yield machine
