"""What the examiner states about an exhibit, and the account that a reader gives of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec

from forensic_ids.grouping import grouped
from forensic_ids.identifying import ClassName, ColumnName, FeatureKey, FreeText

ByteBasis = Literal["payload", "ip", "frame"]
Times = Literal["utc", "as-written", "none"]
Span = tuple[int, int]  # the first and the last time, in microseconds of UTC
Cut = Literal["connection", "interval", "unknown"]
"""What one record covers: a connection from its start, or what passed in some stretch of time."""

_BASES = {"payload": "payload only", "ip": "with IP headers", "frame": "whole frames"}


class ReadOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What cannot be known from a file, as the examiner stated it."""

    label_column: str | None = None
    benign_labels: tuple[str, ...] = ()
    label_map: dict[str, str] = {}  # label as written -> class; "" means unlabelled
    columns: dict[str, str] = {}  # the file's column -> a core column, a feature key or "ignore"
    dialect: str | None = None
    timezone: str | None = None  # an IANA name, or an offset such as -03:00
    date_order: Literal["day-first", "month-first", "year-first"] | None = None
    year: int | None = None  # of the first record, where the times give none
    time_unit: str | None = None  # of times that are written as numbers
    hours: str | None = None  # "24", or the twelve hours that a 12-hour clock covers: "08-20"
    clock_offset: float = 0.0  # seconds by which the exhibit's clock was ahead of true time
    sampling_rate: int = 1  # one packet or flow in this many was kept; counts are never scaled
    expected_features: tuple[str, ...] = ()  # keys by which a table of no known format is usable
    content: bool = False  # whether what the traffic says may be read, beside its headers


@dataclass(frozen=True)
class Skipped:
    reason: str
    count: int
    first_record: int


@dataclass(frozen=True)
class Unparsed:
    """Content of a capture that could not be read, and where that first happened."""

    reason: str
    count: int
    evidence: str
    first_record: int


@dataclass(frozen=True)
class SourceFeature:
    """The table's value is the file's times `scale`. `column` is the file's own name, trimmed."""

    key: FeatureKey
    column: ColumnName
    scale: float = 1.0
    categorical: bool = False


@dataclass(frozen=True)
class LeftOut:
    """A column that is not used as a feature, and why."""

    column: ColumnName
    reason: str


@dataclass(frozen=True)
class LabelCount:
    as_written: ClassName
    name: ClassName | None  # the class, or None where the text means unlabelled
    flows: int


@dataclass(frozen=True)
class ReadSummary:
    """Records read = records used + records skipped. With nothing used, `declined` says why."""

    format: str | None = None  # a stable key, such as pcap or zeek-conn
    description: str = ""  # the format in the examiner's words
    declined: FreeText | None = None
    record_unit: Literal["line", "row", "packet"] = "line"
    records_read: int = 0
    records_used: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    flows: int = 0
    content: dict[str, int] = field(default_factory=dict)  # its other records, by their kind
    byte_basis: ByteBasis | None = None
    cut: Cut = "unknown"
    has_addresses: bool = False
    times: Times = "none"
    time_questions: list[str] = field(default_factory=list)  # what the examiner has yet to state
    time_resolution: float | None = None  # seconds
    spans: dict[str, Span] = field(default_factory=dict)  # by the kind of record
    features: list[SourceFeature] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    # By what the flows lack, such as "byte counts": the unread columns that may hold it.
    not_understood: dict[str, list[ColumnName]] = field(default_factory=dict)
    is_table: bool = False  # CSV, Parquet or a workbook, and not a log as a sensor writes one
    label_column: ColumnName | None = None
    labels: list[LabelCount] = field(default_factory=list)
    non_finite_cells: int = 0  # infinite or not-a-number feature values, made null
    notes: list[FreeText] = field(default_factory=list)  # whole sentences, fit for the report

    @property
    def records_skipped(self) -> int:
        return sum(skip.count for skip in self.skipped)


def basis_in_brackets(basis: str | None) -> str:
    """Words to follow a count of bytes, such as " (payload only)". Empty if that is not known."""
    return f" ({_BASES[basis]})" if basis else ""


def summed_by_reason(unparsed: Iterable[Unparsed], exhibits: Sequence[str]) -> list[Unparsed]:
    """One total for each reason, with its earliest place. The most frequent comes first."""
    places = {evidence: place for place, evidence in enumerate(exhibits)}
    totals = [
        replace(
            min(alike, key=lambda it: (places[it.evidence], it.first_record)),
            count=sum(it.count for it in alike),
        )
        for alike in grouped((it.reason, it) for it in unparsed).values()
    ]
    return sorted(totals, key=lambda it: (-it.count, it.reason))
