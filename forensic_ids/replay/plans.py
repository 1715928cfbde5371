"""Whether an analysis, a study, a labelling rule or a finding is put together as fids does it.

True steps can still make a false result: a model scored on its own training rows, or one
exhibit's flows cited for another. So the plan is followed again from the recorded basis, and
each step that it asks for must be on the record. No step is run here.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from forensic_ids.casework.analysis import last_analysis, steps_behind
from forensic_ids.casework.artifacts.findings import CHOSEN
from forensic_ids.casework.basis import basis_of, recorded_basis
from forensic_ids.casework.own_findings import choice_of
from forensic_ids.casework.study import closing_of
from forensic_ids.custody.runner import Outputs, Request, WorkIndex, results_of
from forensic_ids.custody.software import REQUIREMENTS, SOURCE
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import to_plain
from forensic_ids.errors import IntegrityError
from forensic_ids.ledger.entries import Entry, RecordedFile
from forensic_ids.model.label_rules import LabelRule
from forensic_ids.pipeline.analysis import last_numbering, plan_analysis
from forensic_ids.pipeline.labels import Circumstances, bind_rule
from forensic_ids.pipeline.own_findings import choosing, exhibits_in
from forensic_ids.pipeline.study import plan_study


class _RecordedSteps:
    """Answers a plan from the entries before the one that is being checked."""

    def __init__(self, workspace: Workspace, checked: Entry) -> None:
        self.workspace = workspace.before(checked.seq)
        self._software = checked.versions.get(REQUIREMENTS), checked.versions.get(SOURCE)
        self._cited = {step.seq for step in steps_behind(self.workspace.entries(), checked)}
        self._index = WorkIndex(self.workspace)

    def path(self, file: RecordedFile) -> Path:
        return self.workspace.checked_path(file)

    def run_all(self, requests: Iterable[Request]) -> list[Outputs]:
        return [self.run(request) for request in requests]

    def run(self, request: Request) -> Outputs:
        found = [entry for each in self._anywhere(request) for entry in self._index.find(each)]
        if not found:
            raise IntegrityError(f"no entry has the step that its plan calls for ({request.title})")
        return results_of(max(found, key=self._likelihood))

    def _likelihood(self, step: Entry) -> tuple[bool, bool, int]:
        """A step is on the record once for each environment in which it was run."""
        software = step.versions.get(REQUIREMENTS), step.versions.get(SOURCE)
        return step.seq in self._cited, software == self._software, step.seq

    def _anywhere(self, request: Request) -> list[Request]:
        """The plan names this machine's device; the examiner's may have been another."""
        if not hasattr(request.parameters, "device"):
            return [request]
        devices = {str(entry.parameters.get("device")) for entry in self.workspace.entries()}
        return [
            replace(request, parameters=msgspec.structs.replace(request.parameters, device=device))
            for device in sorted(devices)
        ]


def check_analysis(workspace: Workspace, entry: Entry) -> None:
    steps, basis = _RecordedSteps(workspace, entry), recorded_basis(workspace, entry)
    _compare(entry, *plan_analysis(steps, basis, last_numbering(steps.workspace)))


def check_study(workspace: Workspace, entry: Entry) -> None:
    steps, basis = _RecordedSteps(workspace, entry), recorded_basis(workspace, entry)
    closing, inputs = plan_study(steps, basis, closing_of(entry).model)
    _compare(entry, to_plain(closing), inputs)


def check_label(workspace: Workspace, entry: Entry) -> None:
    steps, rule = _RecordedSteps(workspace, entry), workspace.private(entry, LabelRule)
    given = workspace.private(entry, Circumstances)
    basis = basis_of(steps.workspace, given.settings)
    binding = bind_rule(steps, basis, replace(rule, alerted=[]), given.evidence)
    _compare(entry, binding.parameters, binding.inputs)
    if binding.rule != rule:
        raise IntegrityError("the rule does not hold what the evidence gives for it")


def check_finding(workspace: Workspace, entry: Entry) -> None:
    steps = _RecordedSteps(workspace, entry)
    analysis = last_analysis(steps.workspace)
    if not analysis:
        raise IntegrityError("no analysis comes before it")
    chosen = steps.run(choosing(analysis, choice_of(workspace, entry)))[CHOSEN.file]
    _compare(entry, {"chosen_in": exhibits_in(steps.path(chosen))}, {CHOSEN.name: chosen})


def _compare(entry: Entry, parameters: Mapping[str, Any], inputs: Outputs) -> None:
    for name, value in parameters.items():
        if entry.parameters.get(name) != value:
            raise IntegrityError(f"its parameter `{name}` is not what its plan leads to")
    for name in {**inputs, **entry.inputs}:
        if inputs.get(name) != entry.inputs.get(name):
            raise IntegrityError(f"what it cites as {name} is not what its plan leads to")
