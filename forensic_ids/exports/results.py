"""What an export tells its caller."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Exported:
    """`left_out` gives the reason for each class whose synthetic rows stayed in the case."""

    path: Path
    sha256: str
    rows: int
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FindingExport:
    """`count` says how many of `unit` the file holds, and `notes` what it does not."""

    path: Path
    sha256: str
    count: int
    unit: str
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FileExport:
    """A carried file, which begins in packet `record`. `path` may differ from the one asked for."""

    path: Path
    sha256: str
    size: int
    type: str | None
    evidence: str
    record: int
    notes: list[str] = field(default_factory=list)
