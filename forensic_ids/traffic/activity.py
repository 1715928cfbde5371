"""All that one host did, summed up by kind and in order of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow as pa

from forensic_ids.traffic.store import Store

MOST_ROWS = 10_000  # of one kind


@dataclass(frozen=True)
class Tenure:
    """An address, from and until when a machine held it. None sets no bound."""

    ip: str
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class Section:
    """Each row has its `count`, its `first` and `last` time, and the `record` of the first.

    `total` counts the rows that there are, of which `rows` may hold only the earliest.
    """

    kind: str
    title: str
    total: int
    rows: list[dict[str, Any]]


@dataclass(frozen=True)
class _Summing:
    title: str
    view: str
    alike: str
    sums: str = ""
    ends: tuple[str, ...] = ("src_ip", "dst_ip")


_BYTES = ", ".join(f"try_cast(sum({it}) AS BIGINT) AS {it}" for it in ("fwd_bytes", "bwd_bytes"))
_ANSWERED = "count(*) FILTER (outcome = 'answered') AS answered"
_SECTIONS = {
    "opened": _Summing(
        "Connections that it opened",
        "connections",
        "dst_ip, name, claimed_name, protocol, dst_port, service, byte_basis",
        f"{_ANSWERED}, {_BYTES}",
        ("src_ip",),
    ),
    "received": _Summing(
        "Connections made to it",
        "connections",
        "src_ip, protocol, dst_port, service, byte_basis",
        f"{_ANSWERED}, {_BYTES}",
        ("dst_ip",),
    ),
    "dns": _Summing(
        "Names that it looked up",
        "(FROM dns WHERE asked OR protocol = 'dns')",
        "protocol, query, type, rcode",
        "list_sort(list_distinct(flatten(list(answers)))) AS answers",
        ("src_ip",),
    ),
    "http": _Summing(
        "HTTP requests", "http", "src_ip, dst_ip, method, host, uri, status, user_agent"
    ),
    "tls": _Summing("TLS handshakes", "tls", "src_ip, dst_ip, protocol, server_name, version, ja4"),
    "files": _Summing(
        "Files", "files", "src_ip, dst_ip, protocol, direction, name, type, size, complete, sha256"
    ),
    "logins": _Summing("Logins", "logins", "src_ip, dst_ip, protocol, user, domain, success"),
    "ssh": _Summing("SSH sessions", "ssh", "src_ip, dst_ip, client, server"),
    "smb": _Summing(
        "Windows shares and remote calls",
        "smb",
        "src_ip, dst_ip, action, share, path, interface, operation, status",
    ),
    "ftp": _Summing("FTP commands", "ftp", "src_ip, dst_ip, user, command, path, reply"),
    "mail": _Summing("Mail", "mail", "src_ip, dst_ip, sender, recipients, subject, attachments"),
    "alerts": _Summing("Alerts of a sensor", "alerts", "src_ip, dst_ip, sensor, signature"),
}


def activity(store: Store, tenures: Sequence[Tenure]) -> list[Section]:
    """The kinds that have any rows."""
    times = pa.timestamp("us", "UTC")
    schema = pa.schema({"ip": pa.string(), "since": times, "until": times})
    store.db.register("tenure", pa.Table.from_pylist([vars(it) for it in tenures], schema))
    sections = (_section(store, kind, it) for kind, it in _SECTIONS.items())
    return [it for it in sections if it.total]


def _section(store: Store, kind: str, summing: _Summing) -> Section:
    held = " OR ".join(
        f"""{end} IN (SELECT ip FROM tenure) AND EXISTS (FROM tenure WHERE ip = {end}
            AND coalesce(time >= since, true) AND coalesce(time < until, true))"""
        for end in summing.ends
    )
    alike = ", ".join(f'"{name}"' for name in summing.alike.split(", "))
    rows = pa.table(
        store.db.sql(f"""
            SELECT *, count(*) OVER () AS total FROM (
                SELECT min(time) AS first, max(time) AS last, count(*) AS count, {alike},
                    arg_min(evidence || ':' || record, (time, evidence, record)) AS record,
                    {summing.sums}
                FROM {summing.view} WHERE {held} GROUP BY {alike})
            ORDER BY first, length(record), record LIMIT {MOST_ROWS}""")
    )
    total = rows["total"][0].as_py() if len(rows) else 0
    for name in ("first", "last"):
        place = rows.schema.get_field_index(name)
        rows = rows.set_column(place, name, rows[name].cast(pa.timestamp("us", "UTC")))
    return Section(kind, summing.title, total, rows.drop_columns("total").to_pylist())
