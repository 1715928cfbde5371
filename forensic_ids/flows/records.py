"""The kinds of record that a reader can give. Each is one Parquet table."""

from dataclasses import dataclass
from types import NoneType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import pyarrow as pa

from forensic_ids.flows import content
from forensic_ids.flows.table import CORE, DETAILS
from forensic_ids.identifying import Holds

_TIME = pa.timestamp("us", "UTC")

COMMON_COLUMNS = pa.schema(
    [
        ("record", pa.int64()),  # the line, or the packet in which it begins
        ("time", _TIME),
        # The client, and then the server.
        *map(CORE.field, ("src_ip", "src_port", "dst_ip", "dst_port")),
        ("transport", pa.int16()),  # the IP protocol number
        DETAILS.field("uid"),
    ]
)
"""The columns that every kind of content begins with."""


@dataclass(frozen=True)
class RecordKind:
    """`name` is that of its file and of its view in the traffic store.

    Every schema has `record`, the line or the first packet in the exhibit, and a time in UTC.
    """

    name: str
    schema: pa.Schema
    time_column: str = "time"
    optional: tuple[pa.Field, ...] = ()  # columns that a reader writes only if it has them

    @property
    def file(self) -> str:
        return f"{self.name}.parquet"

    def file_of(self, share: int) -> str:
        """The file of one of the processes that share the reading, counted from 0."""
        return f"{self.name}-{share + 1}.parquet" if share else self.file

    def holding(self, what: Holds) -> list[str]:
        """The columns that are declared to hold this."""
        return [it.name for it in self.schema if it.metadata == {b"holds": what.name.encode()}]


def _field(name: str, hint: Any) -> pa.Field:
    if NoneType in get_args(hint):
        hint = get_args(hint)[0]
    if get_origin(hint) is list:
        item = _field(name, get_args(hint)[0])
        return item.with_type(pa.list_(item.type))
    if hint == content.Moment:
        return pa.field(name, _TIME)
    plain, mark = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
    kind = {str: pa.string(), int: pa.int64(), bool: pa.bool_()}[plain]
    return pa.field(name, kind, metadata={"holds": mark.name} if isinstance(mark, Holds) else None)


def _kind(name: str, row: type[content.Row]) -> RecordKind:
    hints = get_type_hints(row, include_extras=True)
    return RecordKind(
        name, pa.schema([*COMMON_COLUMNS, *(_field(it, hints[it]) for it in row.__struct_fields__)])
    )


FLOWS = RecordKind("flows", CORE, "start", tuple(DETAILS))
_ROWS: dict[str, type[content.Row]] = {
    "dns": content.Dns,
    "http": content.Http,
    "tls": content.Tls,
    "certificates": content.Certificate,
    "ssh": content.Ssh,
    "files": content.File,
    "logins": content.Login,
    "smb": content.Smb,
    "ftp": content.Ftp,
    "mail": content.Mail,
    "alerts": content.Alert,
    "dhcp": content.Dhcp,
    "arp": content.Arp,
    "frames": content.Frame,
    "own_names": content.OwnName,
    "services": content.Service,
}
CONTENT_KINDS = {row: _kind(name, row) for name, row in _ROWS.items()}
RECORD_KINDS = (FLOWS, *CONTENT_KINDS.values())
EVIDENCE = pa.field("evidence", pa.string())  # goes first in a table of several exhibits
