"""Adding and withdrawing labelling rules.

A rule is bound to the exhibits in which it marks something when it is made. Evidence that comes
later is never labelled by it, so the model can be put to that evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from forensic_ids.custody.exhibits import Exhibit, exhibits, select
from forensic_ids.custody.runner import Runner
from forensic_ids.custody.workspace import Workspace
from forensic_ids.detection.label_rules import LabelRule, LabelSummary
from forensic_ids.detection.labelling import alerted_connections, matching, outliers
from forensic_ids.documents import read_json
from forensic_ids.errors import UsageError
from forensic_ids.flows.table import BENIGN, ReadSummary
from forensic_ids.pipeline.labels import (
    LABEL,
    WITHDRAW,
    RecordedRule,
    apply_labels,
    rules,
    standing,
)
from forensic_ids.pipeline.reading import read_exhibits
from forensic_ids.pipeline.settings import load_settings

_NO_CLOCK = {
    "utc": "its times are not in UTC. Give times as it writes them, or state its zone",
    "as-written": "its times are not as written. If they are in UTC, end yours with Z",
}


@dataclass(frozen=True)
class Marked:
    """A new rule, what all rules now give in each of its exhibits, and the exhibits passed over."""

    rule: RecordedRule
    labels: dict[str, LabelSummary]
    passed_over: dict[str, str]


def add_rule(runner: Runner, rule: LabelRule, evidence: Sequence[str]) -> Marked:
    workspace = runner.recorder.workspace
    held = [exhibit for exhibit in exhibits(workspace) if not exhibit.disposed]
    chosen = select(held, tuple(evidence)) if evidence else held
    sensors = select(held, (rule.alerts_from,)) if rule.alerts_from else []
    settings = load_settings(workspace.root)
    files = read_exhibits(runner, [it for it in held if it in (*chosen, *sensors)], settings)
    if rule.forest_seed is not None:
        rule = replace(rule, forest_seed=settings.analysis.seed)
    for sensor in sensors:
        source = workspace.checked_path(files[f"flows/{sensor.id}"])
        alerted = alerted_connections(source, rule.signature or "")
        if not alerted:
            raise UsageError(f"{sensor.id} holds no such alert with a time. Nothing was labelled.")
        rule = replace(rule, alerts_from=sensor.id, alerted=alerted)

    marked = {it for entry in standing(workspace).values() for it in entry.parameters["matched"]}
    matched, passed_over = {}, {}
    for exhibit in chosen:
        summary = read_json(workspace.checked_path(files[f"summary/{exhibit.id}"]), ReadSummary)
        if reason := _obstacle(rule, exhibit, summary, named=bool(evidence)):
            passed_over[exhibit.id] = reason
            continue
        flows, count = workspace.checked_path(files[f"flows/{exhibit.id}"]), 0
        if rule.forest_seed is not None:
            unusual = outliers(flows, rule.forest_seed)
            count = 0 if unusual is None else int(unusual.sum())
        elif rule.label:
            count = int(matching(flows, rule).sum())
        if count or (rule.rest_benign and (evidence or (not rule.label and exhibit.id in marked))):
            matched[exhibit.id] = count
        else:
            passed_over[exhibit.id] = (
                "no flow matches"
                if rule.label
                else "it has no marks, and --evidence did not name it"
            )
    if not matched or (rule.label and not any(matched.values())):
        reasons = [f"{name}: {why}." for name, why in list(passed_over.items())[:10]]
        raise UsageError(" ".join(["The rule marks no flow, so it was not recorded.", *reasons]))

    number = f"L{len(rules(workspace)) + 1:03}"
    runner.recorder.record(
        LABEL,
        parameters={"rule": number, "origin": rule.origin, "matched": matched},
        inputs={f"exhibit/{it.id}": it.file for it in held if it.id in matched or it in sensors},
        private=rule,
    )
    labels = {}
    for name in matched:
        made = apply_labels(
            runner, workspace, name, files[f"flows/{name}"], files[f"summary/{name}"]
        )
        assert made
        labels[name] = read_json(workspace.checked_path(made["labels.json"]), LabelSummary)
    return Marked(rules(workspace)[-1], labels, passed_over)


def _obstacle(rule: LabelRule, exhibit: Exhibit, summary: ReadSummary, named: bool) -> str | None:
    if not summary.flows:
        return "it gave no flows"
    teaches = any(label.flows and label.name not in (None, BENIGN) for label in summary.labels)
    role = exhibit.statements.role or ("reference" if teaches else None)
    if role == "reference" and not named:
        return "it is a reference, and --evidence did not name it"
    if rule.times not in (None, summary.times):
        return "it has no times" if summary.times == "none" else _NO_CLOCK[rule.times]
    return None


def withdraw_rule(workspace: Workspace, number: str, reason: str) -> RecordedRule:
    with workspace.recording() as recorder:
        entry = standing(workspace).get(number.upper())
        if entry is None:
            raise UsageError(f"No rule {number} is in force. `fids label --list` shows them all.")
        recorder.record(
            WITHDRAW,
            parameters={"rule": number.upper()},
            inputs=entry.inputs,
            private={"reason": reason},
        )
    return next(rule for rule in rules(workspace) if rule.seq == entry.seq)
