"""Whether an analysis is put together as `analyze` would have done it.

True steps can still make a false result: a model scored on its own training rows, or one
exhibit's flows cited for another. So the plan is followed again under the recorded settings, and
each step that it asks for must be on the record. No step is run here.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import msgspec

from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.runner import Outputs, Request, Runner, WorkIndex
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import to_plain
from forensic_ids.errors import IntegrityError
from forensic_ids.ledger.entries import Entry
from forensic_ids.pipeline.analysis import analyze
from forensic_ids.pipeline.settings import Settings


class _Retracer:
    """Stands in for the runner and its recorder, and answers from the record alone."""

    def __init__(self, workspace: Workspace, closing: Entry) -> None:
        self.workspace = workspace.before(closing.seq)
        self.recorder = cast(Recorder, self)
        self.closing = closing
        self.cited = set(closing.inputs.values())
        self.index = WorkIndex(self.workspace.entries())

    def run(self, request: Request) -> Outputs:
        found = [entry for each in self._anywhere(request) for entry in self.index.find(each)]
        if not found:
            raise IntegrityError(f"no entry has the step that its plan calls for: {request.title}")
        cited = [entry for entry in found if not self.cited.isdisjoint(entry.outputs.values())]
        return (cited or found)[-1].outputs

    def _anywhere(self, request: Request) -> list[Request]:
        """The plan names this machine's device; the examiner's may have been another."""
        if not hasattr(request.parameters, "device"):
            return [request]
        devices = {str(entry.parameters.get("device")) for entry in self.workspace.entries()}
        return [
            replace(request, parameters=msgspec.structs.replace(request.parameters, device=device))
            for device in sorted(devices)
        ]

    def run_all(self, requests: Iterable[Request]) -> list[Outputs]:
        return [self.run(request) for request in requests]

    def record(self, action: str, *, parameters: Any, inputs: Outputs, **_: Any) -> Entry:
        _compare(self.closing, to_plain(parameters), inputs)
        return self.closing


def retrace(workspace: Workspace, closing: Entry) -> None:
    """Raise unless the entry that closes an analysis cites what the plan leads to."""
    retracer = _Retracer(workspace, closing)
    reached = analyze(cast(Runner, retracer), workspace.private(closing, Settings)).entry
    _compare(closing, reached.parameters, reached.inputs)


def _compare(closing: Entry, parameters: Any, inputs: Outputs) -> None:
    if parameters != closing.parameters:
        raise IntegrityError("its parameters are not those that its plan leads to")
    for name in {**inputs, **closing.inputs}:
        if inputs.get(name) != closing.inputs.get(name):
            raise IntegrityError(f"what it cites as {name} is not what its plan leads to")
