"""How a format's columns are described."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.summary import ByteBasis, Cut
from forensic_ids.readers.arrays import Categories, as_text, strings
from forensic_ids.readers.logs.cells import portless
from forensic_ids.readers.logs.source import fold

Kind = Literal[
    "number", "size", "category", "text", "address", "port", "protocol", "time", "label", "unread"
]
Values: TypeAlias = Floats | Categories | pa.Array


@dataclass(frozen=True)
class Role:
    """What a column holds, and where it goes: to a core column, to a feature, both or neither."""

    kind: Kind
    core: str | None = None
    feature: str | None = None
    scale: float = 1.0
    reason: str = ""  # why it is not a feature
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


def byte_count(kind: Kind, side: str, basis: ByteBasis | None) -> Role:
    """It is a feature only where it is known which headers it includes."""
    feature = f"{side}_{basis}_bytes" if basis else None
    return Role(kind, f"{side}_bytes", feature, reason="it is not known which headers it includes")


def service_name(written: str) -> str:
    """That no service was recognised is a finding of the sensor, and so a category."""
    return written.lower() or "-"


def services(written: str) -> str | None:
    """By the names that all sources share. Zeek puts a minus before one that it ruled out."""
    names = (re.sub("^krb.*", "kerberos", it.strip('[]" ')) for it in written.lower().split(","))
    known = (it for it in names if it[:1].isalnum() and it not in ("failed", "unknown"))
    return ",".join(dict.fromkeys(_SERVICES.get(it, it) for it in known)) or None


def state_name(written: str) -> str | None:
    return written.upper() if written not in ("", "-") else None


_SERVICES = {"ssl": "tls", "dcerpc": "dce_rpc"}
SECONDS, MILLISECONDS = 1e6, 1e3
START = Role("time", "start", reason="a time")
END = Role("time", "end", reason="a time")
# These stand in for a start, where a record has none.
DATE = Role("time", "date", reason="a time")
TIME_OF_DAY = Role("time", "time_of_day", reason="a time")
ZONE = Role("time", "zone", reason="a time")
LOGGED = Role("time", "logged", reason="a time")

SRC_IP = Role("address", "src_ip", reason="an address")
DST_IP = Role("address", "dst_ip", reason="an address")
SRC_PORT = Role("port", "src_port", reason="a source port")
DST_PORT = Role("port", "dst_port", "dst_port")
PROTOCOL = Role("protocol", "protocol", "protocol")
PROTOCOL_NAME = Role("protocol", "protocol", "protocol_name")
ALERTS = Role("category", "alerts", reason="a sensor's own verdict")
LABEL = Role("label", reason="a second label column")
IDENTIFIER = unread("an identifier")
ROW_NUMBER = unread("a row number")
ADDRESS = unread("an address")
TIME = unread("a time")
ORIGIN = unread("it says where the record was made")
SECOND_LABEL = unread(LABEL.reason)
UNUSED = unread("a further field of the log, which fids does not interpret")
SENSOR = helper("category", ORIGIN.reason)
EVENT_KIND = helper("category", "it names the kind of event")
FIREWALL_ACTION = helper("category", "it is the firewall's decision")
TCP_FLAGS = helper("category", "it holds the TCP flags")
ICMP_FIELD = helper("number", "it names the kind of ICMP message")
ABOUT_THE_LOG = "it describes the log and not the traffic"

SIZES_WITH_UNITS = "sizes with units"
"""A clue: a column of the kind `size` holds text such as 1.5MB."""


class Cells(Protocol):
    """Some records' cells by canonical column name, unscaled. An absent column is all missing."""

    def __contains__(self, name: str) -> bool: ...

    def number(self, name: str) -> Floats: ...

    def category(self, name: str) -> Categories: ...

    def text(self, name: str) -> pa.Array:
        """Null where the cell is empty, or holds a sign for a missing value."""

    def has_ends(self) -> Flags: ...

    def core(self, name: str) -> Floats:
        """The numbers that a core column takes from the file."""

    def is_ipv6(self) -> Flags: ...


def destination_port(cells: Cells) -> Floats:
    """Missing where the protocol has no ports: for ICMP, tools put a type or a code there."""
    return np.where(portless(cells.core("protocol")), np.nan, cells.core("dst_port"))


def together(*parts: pa.Array) -> pa.Array:
    """One name from those of the parts that are given."""
    space, nothing = strings([" ", ""])
    name = pc.binary_join_element_wise(*(as_text(part).fill_null(nothing) for part in parts), space)
    return Categories.of(name).renamed(lambda it: " ".join(it.split())).to_arrow()


@dataclass(frozen=True)
class LineFormat:
    """For a log whose records are lines with no header, perhaps among lines of other kinds."""

    marker: str  # a pattern that is found in its records, and in no other line
    fields: Callable[[pa.Array], dict[str, pa.Array]]  # the columns of such lines


@dataclass(frozen=True)
class Ties:
    """The details that tie a flow to what the traffic says. They are read only where that is."""

    details: tuple[str, ...]
    derive: Callable[[Cells], Mapping[str, Values]]
    columns: Mapping[str, Role] = field(default_factory=dict)  # that only `derive` reads


@dataclass(frozen=True)
class Dialect:
    key: str
    description: str
    columns: Mapping[str, Role]  # by canonical name
    signatures: tuple[tuple[str, ...], ...] = ()  # a header must hold all the names of one
    # For a format that comes without a header: the column names, if these cells are a record of it.
    headerless: Callable[[list[str]], tuple[str, ...] | None] | None = None
    lines: LineFormat | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)  # folded spelling -> canonical name
    others: Role | None = None  # for unlisted columns; None has each judged by name and values
    optional_fields: tuple[str, ...] = ()  # that the first objects of a JSON log may lack
    dotted_keys: bool = False  # in JSON, a dot in such a name does not mean an object within
    byte_basis: ByteBasis | None = None
    cut: Cut = "unknown"
    details: tuple[str, ...] = ()  # the columns of `flows.table.DETAILS` that `derive` gives
    ties: Ties | None = None
    notes: tuple[str, ...] = ()
    decimal_mark: str | None = None  # where the file does not show it
    epoch_times: bool = False
    twelve_hour_clock: bool = False
    time_resolution: float | None = None  # where it is coarser than the digits suggest
    # The seconds from a flow's start to the time that its record gives.
    time_lag: Callable[[Cells], Floats] | None = None
    # "replies" pairs one-way records. For that, `derive` also gives `_blocked` (1 for what a
    # firewall stopped), and `_scope`, within which the two directions are sought.
    joining: Literal["replies", "alerts"] | None = None
    # Columns of the flow table that are worked out, not copied; and the features among them.
    derive: Callable[[Cells], Mapping[str, Values]] | None = None
    derived_features: tuple[str, ...] = ()
    # Rows that are not flows, by reason.
    exclude: Callable[[Cells], Mapping[str, Flags]] | None = None
    # Rows of which the account should say something, by sentence.
    remarks: Callable[[Cells], Mapping[str, Flags]] | None = None
    # Where one header has several meanings: clues in the values, and the dialect that they select.
    observe: Callable[[Cells], set[str]] | None = None
    refine: Callable[[list[str], frozenset[str]], "Dialect"] | None = None

    def canonical(self, name: str) -> str:
        folded = fold(name)
        return self.aliases.get(folded, folded)

    def fits(self, names: Sequence[str]) -> bool:
        """A name of a signature that has punctuation must have just that."""
        folded = list(map(fold, names))
        held = {*map(str.lower, names), *map(self.aliases.get, folded, folded)}
        return any(held.issuperset(signature) for signature in self.signatures)


def spellings(table: str) -> dict[str, str]:
    """From lines of `canonical name: spelling, spelling`."""
    rows = (line.partition(":") for line in table.strip().splitlines())
    return {
        fold(text): name for name, _, others in rows for text in [name, *others.split(",")] if text
    }
