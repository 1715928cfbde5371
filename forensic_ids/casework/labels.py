"""The examiner's labelling rules in the ledger."""

from dataclasses import dataclass
from datetime import datetime

from forensic_ids.casework.basis import standing_rules
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import UsageError, stated_reason
from forensic_ids.identifying import FreeText
from forensic_ids.ledger.entries import Action
from forensic_ids.model.label_rules import LabelRule, Origin
from forensic_ids.model.label_rules import LabelSummary as LabelSummary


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


def withdraw_rule(recorder: Recorder, number: str, reason: str) -> RecordedRule:
    entry = standing_rules(recorder.workspace).get(number.upper())
    if entry is None:
        raise UsageError(f"No rule {number} is in force. `fids label --list` shows them all.")
    recorder.record(
        Action.WITHDRAW_LABEL,
        parameters={"rule": number.upper()},
        inputs=entry.inputs,
        private={"reason": stated_reason(reason, "--reason")},
    )
    return next(rule for rule in rules(recorder.workspace) if rule.seq == entry.seq)
