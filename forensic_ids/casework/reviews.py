"""The examiner's reviews. Each is bound to a finding's content, not only to its number."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from forensic_ids.casework.analysis import current_analysis
from forensic_ids.casework.artifacts.findings import FINDINGS
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import UsageError, stated_reason
from forensic_ids.findings.records import Finding
from forensic_ids.identifying import FreeText, GuessableHash
from forensic_ids.ledger.entries import Action

Decision = Literal["confirmed", "dismissed"]
State = Literal["current", "superseded", "changed", "gone"]


@dataclass(frozen=True)
class Review:
    """Only a `current` review says anything about the finding as it now stands.

    The others are `superseded` by a later one, of a finding that has `changed` since, or of one
    that is `gone` from the analysis.
    """

    finding: str
    digest: GuessableHash
    decision: Decision
    note: FreeText
    examiner: str
    time: datetime
    seq: int
    state: State


def record_review(recorder: Recorder, id: str, decision: Decision, note: str) -> Review:
    if decision not in get_args(Decision):
        raise UsageError("A decision is 'confirmed' or 'dismissed'.")
    analysis, note = current_analysis(recorder.workspace), stated_reason(note, "--note")
    finding = analysis.finding(id)
    recorder.record(
        Action.REVIEW,
        parameters={"finding": finding.id, "digest": finding.digest, "decision": decision},
        inputs=analysis.files.cite(FINDINGS),
        private={"note": note},
    )
    return reviews(recorder.workspace, [finding])[-1]


def reviews(workspace: Workspace, findings: Sequence[Finding]) -> list[Review]:
    """Every review, oldest first."""
    digests = {finding.id: finding.digest for finding in findings}
    entries = [entry for entry in workspace.entries() if entry.action == Action.REVIEW]
    latest = {entry.parameters["finding"]: entry.seq for entry in entries}
    found = []
    for entry in entries:
        number, digest = entry.parameters["finding"], entry.parameters["digest"]
        state: State = "current" if digests.get(number) == digest else "changed"
        state = state if number in digests else "gone"
        found.append(
            Review(
                number,
                digest,
                entry.parameters["decision"],
                workspace.private(entry, dict)["note"],
                entry.examiner,
                entry.time,
                entry.seq,
                state if latest[number] == entry.seq else "superseded",
            )
        )
    return found


def latest_reviews(workspace: Workspace, findings: Sequence[Finding]) -> dict[str, Review]:
    """The last review of each finding that has one, which may have `changed` since."""
    kept = ("current", "changed")
    return {it.finding: it for it in reviews(workspace, findings) if it.state in kept}
