"""The plan of `label`, and the step that applies the rules.

A rule is bound to the exhibits in which it marks something when it is made. Evidence that comes
later is never labelled by it, so the model can be put to that evidence.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, LABELS, MARKS, SUMMARY
from forensic_ids.casework.basis import Basis, HeldExhibit, basis_of
from forensic_ids.casework.labels import RecordedRule, rules
from forensic_ids.casework.settings import Settings, load_settings
from forensic_ids.custody.artifacts import Artifacts, Opaque, one_each
from forensic_ids.custody.exhibits import select
from forensic_ids.custody.private import PRIVATE, read_private
from forensic_ids.custody.runner import Request, Runner, Steps
from forensic_ids.custody.software import present_software
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.errors import UsageError
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.grouping import grouped
from forensic_ids.ledger.entries import Action, RecordedFile
from forensic_ids.model.label_rules import LabelRule, LabelSummary
from forensic_ids.model.labelling import alerted_connections, count_marks, write_labels
from forensic_ids.model.roles import Stated, roles_of
from forensic_ids.pipeline.archives import open_archives
from forensic_ids.pipeline.reading import read_exhibits

_STATED_RULE = one_each("stated", PRIVATE, Opaque)
_NO_CLOCK = {
    "utc": "its times are not in UTC. Give --from and --until as the exhibit writes its times, "
    "or state its zone with `fids evidence set --timezone`",
    "as-written": "its times are in UTC, and yours name no zone. To give them in UTC, end yours "
    "with Z",
}


@dataclass(frozen=True)
class Marked:
    """A new rule, what all rules now give in each of its exhibits, and the exhibits passed over."""

    rule: RecordedRule
    labels: dict[str, LabelSummary]
    passed_over: dict[str, str]


@dataclass(frozen=True)
class Binding:
    """A rule as it is recorded, with what it was found to mark."""

    rule: LabelRule
    parameters: dict[str, Any]
    inputs: dict[str, RecordedFile]
    passed_over: dict[str, str]
    files: Artifacts


@dataclass(frozen=True)
class Circumstances:
    """What else a rule's salted artifact holds, so that replay can bind the rule again."""

    evidence: list[str]
    settings: Settings


def _apply(job: Job[Parameters]) -> None:
    given = {it: read_private(path, LabelRule) for it, path in job.paths(_STATED_RULE).items()}
    times = job.read(SUMMARY).times
    for number, rule in given.items():
        if rule.times not in (None, times):
            raise UsageError(
                f"The times of rule {number} no longer fit the clock of an exhibit that it marks. "
                f"Use `fids label --withdraw {number} --reason TEXT`, and state the rule again."
            )
    job.write(LABELS, write_labels(job.path(FLOW_TABLE), list(given.values()), job.output(MARKS)))


APPLY = Step("apply-labels", Parameters, _apply, ("numba", "numpy", "pyarrow"))
STEPS = (APPLY,)


def apply_labels(steps: Steps, files: Artifacts, basis: Basis, exhibits: Iterable[str]) -> None:
    """Add the marks of each exhibit to which a rule is bound."""
    rules_of = grouped((exhibit, rule) for rule in basis.labels for exhibit in rule.exhibits)
    requests = {}
    for exhibit in (it for it in exhibits if it in rules_of):
        inputs = files.cite_plainly(exhibit, FLOW_TABLE, SUMMARY)
        inputs |= {_STATED_RULE.of(it.id).name: it.file for it in rules_of[exhibit]}
        requests[exhibit] = Request(APPLY, Parameters(), inputs, f"Labelling {exhibit}")
    for exhibit, made in zip(requests, steps.run_all(requests.values()), strict=True):
        files.add(made, (MARKS, LABELS), exhibit)


def stated_roles(exhibits: Iterable[HeldExhibit]) -> list[Stated]:
    return [Stated(it.id, it.batch, it.statements.role) for it in exhibits]


def add_rule(runner: Runner, rule: LabelRule, evidence: Sequence[str]) -> Marked:
    workspace = runner.workspace
    open_archives(runner)
    basis = basis_of(workspace, load_settings(workspace.root))
    binding = bind_rule(runner, basis, rule, evidence)
    runner.recorder.record(
        Action.LABEL,
        parameters={"rule": f"L{len(rules(workspace)) + 1:03}", **binding.parameters},
        inputs=binding.inputs,
        private=vars(binding.rule) | vars(Circumstances(list(evidence), basis.settings)),
        software=present_software(("numpy",)),
    )
    basis = basis_of(workspace, basis.settings)
    apply_labels(runner, binding.files, basis, binding.parameters["matched"])
    return Marked(rules(workspace)[-1], binding.files.read_each(LABELS), binding.passed_over)


def bind_rule(steps: Steps, basis: Basis, rule: LabelRule, evidence: Sequence[str]) -> Binding:
    held = basis.exhibits
    chosen = select(held, tuple(evidence)) if evidence else held
    sensors = select(held, (rule.alerts_from,)) if rule.alerts_from else []
    needed = {it.id for it in (*chosen, *sensors)}
    files = read_exhibits(steps, basis, [it for it in held if it.id in needed])
    if rule.forest_seed is not None:
        rule = replace(rule, forest_seed=basis.settings.analysis.seed)
    if rule.alerts_from:
        rule = _with_alerts(rule, rule.alerts_from.upper(), sensors, files)

    summaries = {it.id: files.read(SUMMARY.of(it.id)) for it in chosen}
    roles = roles_of(stated_roles(chosen), summaries)
    standing = {it.id: read_private(steps.path(it.file), LabelRule) for it in basis.labels}
    rules_of = grouped((id, standing[it.id]) for it in basis.labels for id in it.exhibits)
    matched, rest, passed_over = {}, {}, {}
    for id, summary in summaries.items():
        if reason := _obstacle(rule, summary, roles[id].role == "reference" and not evidence):
            passed_over[id] = reason
            continue
        singled_out, others = count_marks(files.path(FLOW_TABLE.of(id)), rule, rules_of.get(id, []))
        # A whole exhibit is called benign only if the examiner has named it, or marked it before.
        may_rest = rule.rest_benign and (evidence or (not rule.label and id in rules_of))
        if singled_out or (may_rest and others):
            matched[id], rest[id] = singled_out + others, others
        else:
            passed_over[id] = _why_unmarked(rule, others)
    if not matched or (rule.conditions and matched == rest):
        reasons = [f"{name}: {why}." for name, why in list(passed_over.items())[:10]]
        raise UsageError(" ".join(["The rule marks no flow, so it was not recorded.", *reasons]))
    cited = {*matched, *(it.id for it in sensors)}
    inputs = {f"exhibit/{it.id}": it.file for it in held if it.id in cited}
    parameters = {"origin": rule.origin, "matched": matched, "rest": rest}
    return Binding(rule, parameters, inputs, passed_over, files)


def _with_alerts(
    rule: LabelRule, source: str, sensors: Iterable[HeldExhibit], files: Artifacts
) -> LabelRule:
    tables = (files.path(FLOW_TABLE.of(it.id)) for it in sensors)
    alerted = [it for table in tables for it in alerted_connections(table, rule.signature or "")]
    if not alerted:
        raise UsageError(
            f"{source} holds no alert that matches and has a time. Nothing was marked."
        )
    return replace(rule, alerts_from=source, alerted=alerted)


def _obstacle(rule: LabelRule, summary: ReadSummary, is_unnamed_reference: bool) -> str | None:
    if not summary.flows:
        return "it gave no flows"
    if is_unnamed_reference:
        return "it is a reference, and --evidence did not name it"
    if rule.times not in (None, summary.times):
        return "it has no times" if summary.times == "none" else _NO_CLOCK[rule.times]
    return None


def _why_unmarked(rule: LabelRule, unmarked: int) -> str:
    if rule.conditions:
        return "no flow meets the conditions"
    if rule.forest_seed is not None:
        return "the Isolation Forest finds no unusual flow among those that no rule marks"
    if unmarked:
        return "it has no marks, and --evidence did not name it"
    return "every flow is marked already"
