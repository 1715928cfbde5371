"""The counts from which the account of a log is made."""

from collections import Counter
from dataclasses import dataclass, field

from forensic_ids.flows.rows import Integers
from forensic_ids.readers.logs.labels import Written


@dataclass(frozen=True)
class Occurrences:
    count: int
    first_record: int
    example: str = ""

    def __add__(self, other: "Occurrences") -> "Occurrences":
        first = min(self, other, key=lambda found: found.first_record)
        return Occurrences(self.count + other.count, first.first_record, first.example)


@dataclass
class Tally:
    """What was seen in some records."""

    used: int = 0
    non_finite: int = 0
    clues: frozenset[str] = frozenset()
    filled: set[str] = field(default_factory=set)  # the columns in which something was read
    labels: Counter[Written] = field(default_factory=Counter)
    skipped: dict[str, Occurrences] = field(default_factory=dict)  # by reason
    unreadable: dict[str, Occurrences] = field(default_factory=dict)  # by column
    remarks: dict[str, Occurrences] = field(default_factory=dict)  # by sentence

    def add(self, other: "Tally") -> None:
        self.used += other.used
        self.non_finite += other.non_finite
        self.clues |= other.clues
        self.filled |= other.filled
        self.labels.update(other.labels)
        for name in ("skipped", "unreadable", "remarks"):
            for key, found in getattr(other, name).items():
                _add(getattr(self, name), key, found)


def _add(counts: dict[str, Occurrences], key: str, found: Occurrences) -> None:
    counts[key] = counts[key] + found if key in counts else found


def count_in(
    counts: dict[str, Occurrences], key: str, records: Integers, example: str = ""
) -> None:
    if len(records):
        _add(counts, key, Occurrences(len(records), int(records[0]), example))
