"""How a file's times are read. Times are counted in microseconds since 1970."""

from dataclasses import dataclass

SECOND = 1e6
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND

Anchors = tuple[tuple[int, int], ...]
"""Records, each with its day or hour counted on through all the years or days of the file."""


@dataclass(frozen=True)
class Convention:
    date_order: str = "day-first"
    first_hour: int | None = None  # of the twelve that a clock with no AM or PM covers
    unit: str = "epoch"  # of numbers
    year: int = 1970  # of the first record, for dates that give none
    days: Anchors = ()  # for dates that give no year
    hours: Anchors | None = None  # for times that give no date; None if these are not read
    settled: bool = False  # whether all the above are known, and not merely workable
    zone: str | None = None
    offset: float = 0.0


def clues_of(kind: str, clues: frozenset[str]) -> list[str]:
    """What follows the colon in each clue of this kind."""
    return sorted(clue.partition(":")[2] for clue in clues if clue.startswith(f"{kind}:"))
