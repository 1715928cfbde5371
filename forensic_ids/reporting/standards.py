"""Which ledger entries bear on each topic of the standards. It maps; it certifies nothing.

Work that has been superseded or withdrawn stays in the ledger, but supports no topic.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from forensic_ids.casework.analysis import Analysis, steps_behind
from forensic_ids.casework.basis import standing_rules
from forensic_ids.casework.report_inputs import ExaminerText
from forensic_ids.casework.study import still_holds, study_entries
from forensic_ids.custody.history import CustodyEvent
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.wording import ranges

COLLECTION, EXAMINATION = "Collection (3.1)", "Examination (3.2)"
ANALYSIS, REPORTING = "Analysis (3.3)", "Reporting (3.4)"
_EXAMINING = (
    *(Action.SET, Action.PASSWORD, "open-archive", "read", "read-members", "dissect"),
    *(Action.LABEL, Action.WITHDRAW_LABEL, "apply-labels", "plan", "prepare"),
)
_COLLECTING = ("case-", "key-", "evidence-", Action.NOTE, Action.CORRECT)
_REPLACEABLE = (
    *(Action.ANALYSIS, Action.VALIDATION, Action.LABEL, Action.WITHDRAW_LABEL),
    *(Action.REVIEW, Action.REPORT_INPUTS),
)
_ISO_27037, _ISO_27041 = "ISO/IEC 27037:2012", "ISO/IEC 27041:2015"
_ISO_27042, _NIST = "ISO/IEC 27042:2015", "NIST SP 800-86"


@dataclass(frozen=True)
class Requirement:
    """`entries` is empty where nothing was recorded."""

    standard: str
    topic: str
    support: str
    entries: str


def phase_of(action: str) -> str:
    if action in _EXAMINING:
        return EXAMINATION
    if action.startswith(_COLLECTING):
        return COLLECTION
    return REPORTING if action.startswith((Action.REPORT, Action.EXPORT)) else ANALYSIS


def _standing(analysis: Analysis, text_entry: int) -> list[Entry]:
    """The case's custody, and the work behind the current analysis, study and report."""
    workspace, closing = analysis.workspace, [analysis.entry]
    closing += [it for it in study_entries(workspace)[-1:] if still_holds(workspace, it)]
    entries = workspace.entries()
    steps = [step for it in closing for step in steps_behind(entries, it)]
    current = {it.seq for it in (*closing, *steps, *standing_rules(workspace).values())}
    current |= {it.seq for it in analysis.reviews if it.state == "current"} | {text_entry}

    def stands(entry: Entry) -> bool:
        if entry.is_step or entry.action in _REPLACEABLE:
            return entry.seq in current
        return phase_of(entry.action) != REPORTING or entry.seq > analysis.entry.seq

    return list(filter(stands, entries))


def standards_matrix(
    analysis: Analysis, custody: Sequence[CustodyEvent], text: ExaminerText, text_entry: int
) -> list[Requirement]:
    entries = _standing(analysis, text_entry)

    def where(test: Callable[[Entry], object]) -> list[int]:
        return [entry.seq for entry in entries if test(entry)]

    def of(*actions: str) -> list[int]:
        return where(lambda entry: entry.action in actions)

    def stating(detail: str) -> list[int]:
        return [it.seq for it in custody if any(key.startswith(detail) for key in it.details)]

    def written(*fields: str) -> list[int]:
        return [text_entry] if any(field.strip() for field in fields) else []

    everything, steps = where(bool), where(lambda entry: entry.is_step)
    held = [event.seq for event in custody if event.exhibits]
    repeatable = "Steps recorded with their inputs, parameters and versions"
    rows = [
        (
            _ISO_27037,
            "5.3.2 Auditability",
            "Signed entries, each linked to the one before",
            everything,
        ),
        (_ISO_27037, "5.3.3 Repeatability", repeatable, steps),
        (
            _ISO_27037,
            "5.3.4 Reproducibility",
            "A replay in another environment. Replays write nothing, so the reader must run one",
            [],
        ),
        (
            _ISO_27037,
            "5.3.5 Justifiability",
            "Reasons given for labels and reviews",
            of(Action.LABEL, Action.REVIEW),
        ),
        (_ISO_27037, "6.1 Chain of custody", "Custody events since receipt", held),
        (
            _ISO_27037,
            "6.6 Documentation",
            "Case opening, notes and corrections",
            of(Action.INIT, Action.NOTE, Action.CORRECT),
        ),
        (_ISO_27037, "Identification", "Each exhibit's number, size and hashes", of(Action.ADD)),
        (
            _ISO_27037,
            "Collection",
            "The examiner's statement of who collected it, when, where or how",
            stating("acquisition:"),
        ),
        (
            _ISO_27037,
            "Acquisition",
            "A comparison with a hash taken at acquisition",
            stating("acquisition hashes"),
        ),
        (
            _ISO_27037,
            "Preservation",
            "A read-only copy, read back against its hash",
            where(lambda it: it.action == Action.ADD and not it.parameters["in_place"]),
        ),
        (
            _ISO_27041,
            "Requirements",
            "The examiner's statement of purpose or scope",
            written(text.purpose, text.scope),
        ),
        (
            _ISO_27041,
            "Verification",
            "Tests of the synthetic rows against the real ones",
            of("audit-synthetic"),
        ),
        (
            _ISO_27041,
            "Validation",
            "A model's error rates on held-out rows; a validation study",
            of("evaluate", Action.VALIDATION),
        ),
        (
            _ISO_27041,
            "Fitness for purpose",
            "A check that questioned flows lie within the model's scope",
            of("score"),
        ),
        (_ISO_27042, "5.2 Continuity", "Every step names its inputs and outputs by hash", steps),
        (_ISO_27042, "5.3 Repeatability and reproducibility", repeatable, steps),
        (
            _ISO_27042,
            "5.5 Uncertainty",
            "A model's error rates, with intervals. Those of the rules were measured elsewhere",
            of("evaluate"),
        ),
        (_ISO_27042, "6.3 Use of tools", "Software versions", everything),
        (_ISO_27042, "6.4 Record keeping", "Time and examiner of every action", everything),
        (
            _ISO_27042,
            "Interpretation",
            "The examiner's own findings, reviews and opinion",
            of(Action.FINDING, Action.REVIEW) + written(text.opinion),
        ),
        (
            _ISO_27042,
            "Reporting",
            "The inputs of this report, and any earlier report of the same analysis",
            [text_entry, *of(Action.REPORT)],
        ),
        (
            _ISO_27042,
            "Competence",
            "The examiner's statement of qualifications",
            written(text.qualifications),
        ),
    ]
    phases = {
        COLLECTION: "Receipt and custody. The capture itself took place before fids",
        EXAMINATION: "Reading the exhibits; labelling and preparing flows",
        ANALYSIS: "Rules, models, findings and reviews",
        REPORTING: "Reports and exports",
    }
    for phase, support in phases.items():
        rows.append(
            (_NIST, phase, support, [it.seq for it in entries if phase_of(it.action) == phase])
        )
    return [Requirement(*row[:3], ranges(row[3], 6)) for row in rows]
