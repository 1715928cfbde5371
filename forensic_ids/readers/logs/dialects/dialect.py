"""How a format's columns are described."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.summary import ByteBasis, Cut
from forensic_ids.readers.arrays import Categories
from forensic_ids.readers.logs.cells import portless
from forensic_ids.readers.logs.source import fold

Kind = Literal[
    "number", "category", "text", "address", "port", "protocol", "time", "label", "unread"
]
Values: TypeAlias = Floats | Categories | pa.Array


@dataclass(frozen=True)
class Role:
    """What a column holds, and where it goes: to a core column, to a feature, both or neither."""

    kind: Kind
    core: str | None = None
    feature: str | None = None
    scale: float = 1.0
    reason: str = ""  # why it is no feature
    tidy: Callable[[str], str | None] | None = None  # for a category


def number(key: str, scale: float = 1.0) -> Role:
    return Role("number", feature=key, scale=scale)


def category(key: str, tidy: Callable[[str], str | None] | None = None) -> Role:
    return Role("category", feature=key, tidy=tidy)


def unread(reason: str) -> Role:
    return Role("unread", reason=reason)


def helper(kind: Kind, reason: str) -> Role:
    """A column that is read only to work something else out."""
    return Role(kind, reason=reason)


def service_name(written: str) -> str:
    """That no service was recognised is a finding of the sensor, and so a category."""
    return written.lower() or "-"


def state_name(written: str) -> str | None:
    return written.upper() if written not in ("", "-") else None


SECONDS, MILLISECONDS = 1e6, 1e3
START = Role("time", "start", reason="a time")
END = Role("time", "end", reason="a time")
SRC_IP = Role("address", "src_ip", reason="an address")
DST_IP = Role("address", "dst_ip", reason="an address")
SRC_PORT = Role("port", "src_port", reason="a source port")
DST_PORT = Role("port", "dst_port", "dst_port")
PROTOCOL = Role("protocol", "protocol", "protocol")
PROTOCOL_NAME = Role("protocol", "protocol", "protocol_name")
LABEL = Role("label", reason="a second label column")
IDENTIFIER = unread("an identifier")
ROW_NUMBER = unread("a row number")
ADDRESS = unread("an address")
TIME = unread("a time")
ORIGIN = unread("it says where the record was made")
SECOND_LABEL = unread(LABEL.reason)
UNUSED = unread("a further field of the log, which fids does not interpret")


class Cells(Protocol):
    """Some records' cells by canonical column name, unscaled. An absent column is all missing."""

    def __contains__(self, name: str) -> bool: ...

    def number(self, name: str) -> Floats: ...

    def category(self, name: str) -> Categories: ...

    def core(self, name: str) -> Floats:
        """The numbers that a core column takes from the file."""

    def is_ipv6(self) -> Flags: ...


def destination_port(cells: Cells) -> Floats:
    """Missing where the protocol has no ports: for ICMP, tools put a type or a code there."""
    return np.where(portless(cells.core("protocol")), np.nan, cells.core("dst_port"))


@dataclass(frozen=True)
class Dialect:
    key: str
    description: str
    columns: Mapping[str, Role]  # by canonical name
    signatures: tuple[tuple[str, ...], ...] = ()  # a header must hold all the names of one
    # For a format that comes without a header: the column names, if these cells are a record of it.
    headerless: Callable[[list[str]], tuple[str, ...] | None] | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)  # folded spelling -> canonical name
    others: Role | None = None  # for unlisted columns; None has each judged by name and values
    optional_fields: tuple[str, ...] = ()  # that the first objects of a JSON log may lack
    byte_basis: ByteBasis | None = None
    cut: Cut = "unknown"
    details: tuple[str, ...] = ()  # the columns of `flows.table.DETAILS` that `derive` gives
    notes: tuple[str, ...] = ()
    epoch_times: bool = False
    twelve_hour_clock: bool = False
    time_resolution: float | None = None  # where it is coarser than the digits suggest
    # "replies" pairs one-way records. For that, `derive` also gives `_blocked` (1 for what a
    # firewall stopped), and `_scope`, within which the two directions are sought.
    joining: Literal["replies", "alerts"] | None = None
    # Columns of the flow table that are worked out, not copied; and the features among them.
    derive: Callable[[Cells], Mapping[str, Values]] | None = None
    derived_features: tuple[str, ...] = ()
    # Rows that are no flows, by reason.
    exclude: Callable[[Cells], Mapping[str, Flags]] | None = None
    # Where one header has several meanings: clues in the values, and the dialect that they select.
    observe: Callable[[Cells], set[str]] | None = None
    refine: Callable[[list[str], frozenset[str]], "Dialect"] | None = None

    def canonical(self, name: str) -> str:
        folded = fold(name)
        return self.aliases.get(folded, folded)

    def fits(self, names: list[str]) -> bool:
        held = {self.canonical(name) for name in names}
        return any(held.issuperset(signature) for signature in self.signatures)


def spellings(table: str) -> dict[str, str]:
    """From lines of `canonical name: spelling, spelling`."""
    rows = (line.partition(":") for line in table.strip().splitlines())
    return {
        fold(text): name for name, _, others in rows for text in [name, *others.split(",")] if text
    }
