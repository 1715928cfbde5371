"""The examiner's reviews. Each is bound to a finding's content, not only to its number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from forensic_ids.custody.workspace import Workspace
from forensic_ids.detectors.catalogue import STAGES
from forensic_ids.findings.records import Decision, Finding, Verdict
from forensic_ids.identifying import FreeText, GuessableHash
from forensic_ids.ledger.entries import Action, Entry

State = Literal["current", "superseded", "changed", "gone"]


@dataclass(frozen=True)
class Review:
    """Only a `current` review says anything about the finding as it now stands.

    The others are `superseded` by a later one, of a finding that has `changed` since, or of one
    that is `gone` from the analysis. `kind` and `title` are the corrections that it made.
    """

    finding: str
    digest: GuessableHash
    decision: Decision
    note: FreeText
    examiner: str
    time: datetime
    seq: int
    state: State
    kind: str | None = None
    title: FreeText | None = None


@dataclass(frozen=True)
class ReviewWords:
    """The private part of a review's entry. An empty title withdraws an earlier one."""

    note: str
    title: str | None = None


def reviews(workspace: Workspace, findings: Sequence[Finding]) -> list[Review]:
    """Every review of each finding, oldest first."""
    digests = {finding.id: finding.digest for finding in findings}
    entries = [entry for entry in workspace.entries() if entry.action == Action.REVIEW]
    latest = {number: entry.seq for entry in entries for number in reviewed_in(entry)}
    found = []
    for entry in entries:
        words = workspace.private(entry, ReviewWords)
        for number, digest in reviewed_in(entry).items():
            state: State = "current" if digests.get(number) == digest else "changed"
            state = state if number in digests else "gone"
            found.append(
                Review(
                    number,
                    digest,
                    entry.parameters["decision"],
                    words.note,
                    entry.examiner,
                    entry.time,
                    entry.seq,
                    state if latest[number] == entry.seq else "superseded",
                    entry.parameters.get("kind"),
                    words.title,
                )
            )
    return found


def reviewed_in(entry: Entry) -> dict[str, str]:
    """The digest of each finding that a review's entry names. Release 0.1.0 named only one."""
    stated = entry.parameters
    return stated.get("findings") or {stated["finding"]: stated["digest"]}


def with_reviews(findings: Sequence[Finding], made: Sequence[Review]) -> Iterator[Finding]:
    """Those that have a review. A correction holds until a later review changes it."""
    by_id, changed = {it.id: it for it in findings}, dict[str, Finding]()
    for review in (it for it in made if it.finding in by_id):
        found = by_id[review.finding]
        verdict = Verdict(review.decision, review.note, review.examiner, review.time, review.seq)
        if review.digest == found.digest:
            corrected = _corrected(changed.get(found.id, found), found, review)
            changed[found.id] = replace(corrected, verdict=verdict, lapsed=None)
        else:
            changed[found.id] = replace(found, verdict=None, lapsed=verdict)
    yield from changed.values()


def _corrected(finding: Finding, found: Finding, review: Review) -> Finding:
    if review.title is not None:
        finding = replace(finding, title=review.title or found.title)
    if review.kind == found.kind:
        return replace(found, title=finding.title)
    if review.kind:
        stage = STAGES.get(review.kind)
        return replace(finding, kind=review.kind, found_as=found.kind, stage=stage, technique=None)
    return finding
