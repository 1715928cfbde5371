"""Recording a review."""

from collections.abc import Iterable
from typing import get_args

from forensic_ids.casework.analysis import current_analysis
from forensic_ids.casework.artifacts.findings import FINDINGS
from forensic_ids.casework.reviews import Review, ReviewWords, reviews
from forensic_ids.custody.recorder import Recorder
from forensic_ids.errors import UsageError, stated_reason
from forensic_ids.findings.records import Decision
from forensic_ids.ledger.entries import Action


def record_review(
    recorder: Recorder,
    ids: Iterable[str],
    decision: Decision,
    note: str,
    kind: str | None,
    title: str | None,
) -> list[Review]:
    """One entry holds the review of all of them."""
    if decision not in get_args(Decision):
        raise UsageError("A decision is 'confirmed' or 'dismissed'.")
    analysis, note = current_analysis(recorder.workspace), stated_reason(note, "--note")
    findings = [analysis.finding(it) for it in ids]
    entry = recorder.record(
        Action.REVIEW,
        parameters={"findings": {it.id: it.digest for it in findings}, "decision": decision}
        | ({"kind": kind} if kind else {}),
        inputs=analysis.files.cite(FINDINGS),
        private=ReviewWords(note, title),
    )
    return [it for it in reviews(recorder.workspace, findings) if it.seq == entry.seq]
