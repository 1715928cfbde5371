"""What an archive was found to hold: the reader writes it, and custody and the report read it."""

from dataclasses import dataclass

LISTING = "members.json"


@dataclass(frozen=True)
class Member:
    """`number` counts the archive's entries from 1, leaving out folders. `name` is never a path."""

    number: int
    name: str
    size: int
    sha256: str | None = None  # None where there is no content, or it could not be unpacked
    passed_over: str | None = None  # why it is not read, as a sentence
    locked: bool = False  # no password that was given opens it
    cut: bool = False  # the archive ends within it; size and hash are those of what there is


@dataclass(frozen=True)
class Listing:
    """`problem` is a sentence that says how the archive is damaged, or why it has no members."""

    format: str
    members: list[Member]
    problem: str | None = None
