"""The examiner's labelling rules in the ledger, and the step that applies them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import msgspec

from forensic_ids.custody.private import read_private
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Step
from forensic_ids.custody.workspace import Workspace
from forensic_ids.detection.label_rules import LabelRule, Origin
from forensic_ids.detection.label_rules import LabelSummary as LabelSummary
from forensic_ids.documents import read_json, write_json
from forensic_ids.errors import UsageError
from forensic_ids.identifying import FreeText
from forensic_ids.ledger.entries import Action, RecordedFile
from forensic_ids.pipeline.basis import Basis


@dataclass(frozen=True)
class RecordedRule:
    """`matched` counts, in each exhibit that the rule is bound to, the flows that it picked."""

    id: str
    seq: int
    time: datetime
    examiner: str
    origin: Origin
    description: FreeText
    reason: FreeText
    matched: dict[str, int]
    withdrawn: FreeText | None  # the reason


class NoParameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


def _apply(job: Job[NoParameters]) -> None:
    from forensic_ids.detection.labelling import write_labels
    from forensic_ids.flows.table import ReadSummary

    given = {it: read_private(path, LabelRule) for it, path in job.inputs_under("stated").items()}
    times = read_json(job.inputs["summary"], ReadSummary).times
    for number, rule in given.items():
        if rule.times not in (None, times):
            raise UsageError(
                f"The times of rule {number} no longer fit the clock of an exhibit that it marks. "
                f"Use `fids label --withdraw {number} --reason TEXT`, and state the rule again."
            )
    summary = write_labels(job.inputs["flows"], list(given.values()), job.out / "labels.parquet")
    write_json(job.out / "labels.json", summary)


APPLY = Step("apply-labels", NoParameters, _apply, ("numba", "numpy", "pyarrow"))
STEPS = (APPLY,)


def rules(workspace: Workspace) -> list[RecordedRule]:
    entries = workspace.entries()
    withdrawn = {
        entry.parameters["rule"]: workspace.private(entry, dict)["reason"]
        for entry in entries
        if entry.action == Action.WITHDRAW_LABEL
    }
    found = []
    for entry in entries:
        if entry.action == Action.LABEL:
            number, rule = entry.parameters["rule"], workspace.private(entry, LabelRule)
            found.append(
                RecordedRule(
                    number,
                    entry.seq,
                    entry.time,
                    entry.examiner,
                    rule.origin,
                    rule.description,
                    rule.reason,
                    entry.parameters["matched"],
                    withdrawn.get(number),
                )
            )
    return found


def apply_labels(
    steps: Steps, basis: Basis, exhibit_id: str, flows: RecordedFile, summary: RecordedFile
) -> Mapping[str, RecordedFile] | None:
    """labels.parquet and labels.json, or None if no rule is bound to the exhibit."""
    bound = {f"stated/{rule.id}": rule.file for rule in basis.labels if exhibit_id in rule.exhibits}
    if not bound:
        return None
    inputs = {"flows": flows, "summary": summary, **bound}
    return steps.run(Request(APPLY, NoParameters(), inputs, f"Labelling {exhibit_id}"))
