"""Indicators: their types, what a list of them gave, and what of it was seen."""

from dataclasses import dataclass
from typing import Literal

from forensic_ids.identifying import Digest, FreeText, GuessableHash, HostName, Url
from forensic_ids.wording import counted, listed

IndicatorType = Literal[
    "address", "network", "domain", "url", "md5", "sha1", "sha256", "ja3", "ja4", "md5 or ja3"
]
TYPE_NAMES: dict[IndicatorType, str] = {
    "address": "IP address",
    "network": "network",
    "domain": "domain",
    "url": "URL",
    "md5": "MD5 hash",
    "sha1": "SHA-1 hash",
    "sha256": "SHA-256 hash",
    "ja3": "JA3 fingerprint",
    "ja4": "JA4 fingerprint",
    "md5 or ja3": "MD5 hash or JA3 fingerprint",
}


@dataclass(frozen=True)
class Indicator:
    """One of the fields holds the value, so that a pseudonymised report knows what it is."""

    type: IndicatorType
    address: str | None = None  # or a network
    name: HostName | None = None
    url: Url | None = None
    digest: Digest | None = None

    @property
    def value(self) -> str:
        return self.address or self.name or self.url or self.digest or ""

    @property
    def type_name(self) -> str:
        return TYPE_NAMES[self.type]


def indicator(type: IndicatorType, value: str) -> Indicator:
    holders = {"address": "address", "network": "address", "domain": "name", "url": "url"}
    return Indicator(type, **{holders.get(type, "digest"): value})


@dataclass(frozen=True)
class Skipped:
    """Entries of a list that are not sought. `first` is the line or object of the first."""

    reason: str
    count: int
    first: int


@dataclass(frozen=True)
class ListReading:
    """What a list gave. `read` counts its entries, and is `used` plus those that were skipped."""

    format: str
    unit: str  # what `Skipped.first` counts
    read: int
    used: int
    types: dict[IndicatorType, int]
    skipped: list[Skipped]
    notes: list[str]

    @property
    def reasons(self) -> list[str]:
        return [
            f"Skipped {counted(it.count, 'entry')} ({'first at ' * (it.count > 1)}{self.unit} "
            f"{it.first}): {it.reason}."
            for it in self.skipped
        ]

    @property
    def sentences(self) -> list[str]:
        counts = f"{counted(self.read, 'entry')}, of which {self.used:,} could be used"
        return [f"Read as {self.format}, it has {counts}.", *self.notes, *self.reasons]


@dataclass(frozen=True)
class Coverage:
    """For each type, how many records of some exhibits could show it, and how many could not."""

    exhibits: list[str]
    able: dict[str, int]
    unable: dict[str, int]


@dataclass(frozen=True)
class TypeResult:
    """`listed` is the sum of `seen`, `not_seen` and `not_sought`.

    `limit` says why some could not be sought, or what part of the evidence could not show them.
    """

    type: IndicatorType
    listed: int
    seen: int
    not_seen: int
    not_sought: int
    limit: str | None
    first_not_seen: list[Indicator]

    @property
    def type_name(self) -> str:
        return TYPE_NAMES[self.type]


@dataclass(frozen=True)
class ListResult:
    """What one list gave, and what of it the questioned evidence shows."""

    id: str
    source: FreeText
    sha256: GuessableHash
    reading: ListReading
    types: list[TypeResult]
    seen: int
    not_seen: int
    not_sought: int

    @property
    def outcome(self) -> str:
        """In a whole sentence."""
        parts = [f"{self.seen:,} seen", f"{self.not_seen:,} sought and not seen"]
        parts += [f"{self.not_sought:,} that could not be sought"] * bool(self.not_sought)
        return f"{self.id} has {counted(self.reading.used, 'indicator')}: {listed(parts)}."
