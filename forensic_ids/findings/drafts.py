"""The findings of one step, before they are ordered and numbered with all the others."""

from dataclasses import dataclass, field

from forensic_ids.findings.records import Finding, Unexamined
from forensic_ids.traffic.records import Overlap, Traffic


@dataclass(frozen=True)
class Drafts:
    """One step's findings. Its members.parquet names each by its position, as `id` does.

    `marks` holds, for each exhibit, the least hashes of its TCP connections.
    """

    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
    unexamined: list[Unexamined] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)
    traffic: list[Traffic] = field(default_factory=list)
    marks: dict[str, list[int]] = field(default_factory=dict)
    unlisted: int = 0
