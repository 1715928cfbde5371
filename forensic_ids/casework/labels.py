"""The examiner's labelling rules in the ledger."""

from dataclasses import dataclass
from datetime import datetime

from forensic_ids.casework.basis import standing_rules, withdrawal_reasons
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import UsageError, stated_reason
from forensic_ids.identifying import FreeText
from forensic_ids.ledger.entries import Action
from forensic_ids.model.label_rules import LabelRule, Origin
from forensic_ids.model.label_rules import LabelSummary as LabelSummary
from forensic_ids.wording import counted, id_ranges, listed

_EXHIBITS_ONE_BY_ONE = 8


@dataclass(frozen=True)
class RecordedRule:
    """`matched` counts the flows that the rule marked in each exhibit, when it was made.

    `rest` counts those of them that it marked benign because no rule singled them out. It is None
    for an entry of release 0.2.0 or earlier that left these flows out of `matched`.
    """

    id: str
    seq: int
    time: datetime
    examiner: str
    origin: Origin
    description: FreeText
    reason: FreeText
    matched: dict[str, int]
    withdrawn: FreeText | None  # the reason
    rest: dict[str, int] | None = None

    @property
    def matched_in_each(self) -> str:
        counts = (
            f"{id}: {'not counted' if self.rest is None else n}" for id, n in self.matched.items()
        )
        return "; ".join(counts)

    @property
    def extent(self) -> str:
        """What the rule marked when it was made. Later rules may have overridden some of it."""
        if self.rest is None:
            return f"It applies to {id_ranges(self.matched)}. Its flows were not counted."
        total, rest = sum(self.matched.values()), sum(self.rest.values())
        where = id_ranges(self.matched)
        if 1 < len(self.matched) <= _EXHIBITS_ONE_BY_ONE:
            where = listed(f"{id} ({counted(flows)})" for id, flows in self.matched.items())
        split = f": {counted(total - rest)} that it singled out, and {counted(rest)} more as benign"
        return f"It marked {counted(total, 'flow')} in {where}{split * (0 < rest < total)}."


def rules(workspace: Workspace) -> list[RecordedRule]:
    withdrawn = withdrawal_reasons(workspace, Action.WITHDRAW_LABEL, "rule")
    found = []
    for entry in workspace.entries():
        if entry.action == Action.LABEL:
            number, rule = entry.parameters["rule"], workspace.private(entry, LabelRule)
            had_no_rest = not rule.rest_benign and rule.forest_seed is None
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
                    entry.parameters.get("rest", {} if had_no_rest else None),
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
