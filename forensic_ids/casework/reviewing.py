"""Recording a review of one finding or of many."""

import re
from collections.abc import Iterable, Iterator
from typing import get_args

from forensic_ids.casework.analysis import Analysis, current_analysis
from forensic_ids.casework.artifacts.findings import FINDINGS
from forensic_ids.casework.reviews import Review, ReviewWords, reviews
from forensic_ids.casework.selection import FindingFilter, chosen_findings, one_of
from forensic_ids.custody.recorder import Recorder
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.errors import UsageError, stated_reason
from forensic_ids.findings.records import ANOMALY, EXAMINER, INDICATOR, MODEL, Decision, Finding
from forensic_ids.ledger.entries import Action

MOST_TITLE_CHARACTERS = 300
_BY_ORIGIN = (MODEL, ANOMALY, INDICATOR, "alert")
_RANGE = re.compile(r"F(\d{1,9})(?:-|–|\.\.)F?(\d{1,9})", re.IGNORECASE)


def title_of(text: str) -> str:
    """On one line, since it stands in tables and on the report's first page."""
    title = " ".join(text.split())
    if len(title) > MOST_TITLE_CHARACTERS:
        raise UsageError(
            f"A title has at most {MOST_TITLE_CHARACTERS} characters. Put the rest in --note."
        )
    return title


def record_review(
    recorder: Recorder,
    ids: Iterable[str],
    wanted: FindingFilter,
    decision: Decision,
    words: ReviewWords,
    kind: str | None,
) -> list[Review]:
    """One entry holds the review of all that are named, or else of all, that meet the filter."""
    if decision not in get_args(Decision):
        raise UsageError("A decision is 'confirmed' or 'dismissed'.")
    analysis = current_analysis(recorder.workspace)
    words = ReviewWords(stated_reason(words.note, "--note"), words.title and title_of(words.title))
    findings = _to_review(analysis, ids, wanted)
    if decision == "confirmed" and kind is None and words.title is None and len(findings) > 1:
        # A note on many must not replace the reasons that the examiner gave for an own finding.
        others = [it for it in findings if not (it.origin == EXAMINER and it.is_confirmed)]
        findings = others or findings
    digests = {it.id: it.digest for it in findings}
    parameters: dict[str, object] = {"findings": digests, "decision": decision}
    if kind is not None:
        parameters["kind"] = _corrected_kind(kind, findings)
    entry = recorder.record(
        Action.REVIEW, parameters=parameters, inputs=analysis.files.cite(FINDINGS), private=words
    )
    return [it for it in reviews(recorder.workspace, findings) if it.seq == entry.seq]


def _corrected_kind(given: str, findings: list[Finding]) -> str:
    kind = one_of(given, KIND_NAMES, "kind")
    if kind in _BY_ORIGIN and any(it.origin != kind for it in findings):
        raise UsageError(
            f"The kind {kind} says how a finding was made, so no other finding can be given it. "
            "If no kind fits, give the kind examiner, and a title."
        )
    return kind


def _to_review(analysis: Analysis, ids: Iterable[str], wanted: FindingFilter) -> list[Finding]:
    texts = [it for each in ids for it in each.replace(",", " ").split()]
    if not texts and wanted.is_empty:
        raise UsageError("Name findings or incidents, or choose findings with a filter.")
    named = {it.id for text in texts for it in _named(analysis, text)}
    findings = [it for it in chosen_findings(analysis, wanted) if it.id in named or not texts]
    if not findings:
        raise UsageError(
            "No finding is left to review. `fids findings` takes the same filters."
            + " --kind is a filter: to correct a kind, use --set-kind." * bool(wanted.kind)
        )
    return findings


def _named(analysis: Analysis, text: str) -> Iterator[Finding]:
    """A finding, a range of them such as F003-F010, or those of an incident."""
    if ends := _RANGE.fullmatch(text):
        first, last = sorted(int(analysis.finding(f"F{it}").id[1:]) for it in ends.groups())
        yield from (it for it in analysis.document.findings if first <= int(it.id[1:]) <= last)
    elif text.upper().startswith("I"):
        yield from map(analysis.finding, analysis.incident(text).findings)
    else:
        yield analysis.finding(text)
