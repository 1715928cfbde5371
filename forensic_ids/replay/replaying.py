"""Running every recorded step again, with no key, and with nothing written in the case.

Each step gets its recorded inputs, checked by hash. Since every such input is evidence, a
statement or another step's output, the whole analysis follows from the evidence if every step
gives what was recorded.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from forensic_ids.audit.environments import environments
from forensic_ids.audit.provenance import unfounded
from forensic_ids.audit.results import Check, Match, Replayed, StepReplay, judged
from forensic_ids.custody.copying import read_source
from forensic_ids.custody.history import like_runs
from forensic_ids.custody.runner import execute, parameters_of, results_of
from forensic_ids.custody.software import Software, installed, own_versions, present_software
from forensic_ids.custody.steps import Step
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import FidsError, NotPossibleError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.pipeline import registry
from forensic_ids.progress import Progress, Watcher, in_turn
from forensic_ids.replay import plans, reports
from forensic_ids.replay.comparison import compare
from forensic_ids.replay.differences import Differences, named
from forensic_ids.reporting.issuing import report_software
from forensic_ids.wording import counted

_PLANS: Mapping[str, Callable[[Workspace, Entry], None]] = {
    Action.ANALYSIS: plans.check_analysis,
    Action.VALIDATION: plans.check_study,
    Action.LABEL: plans.check_label,
    Action.FINDING: plans.check_finding,
}


def replay(workspace: Workspace, watcher: Watcher) -> Replayed:
    run, entries = _Replay(workspace, watcher), workspace.entries()
    for entry, fault in unfounded(workspace.chain()):
        run.differences.found(entry, Software(own_versions()), fault)
    for entry in entries:
        if entry.is_step:
            run.step(entry, registry.STEPS.get(entry.action))
        elif entry.action in (Action.ADD, Action.RECEIPT):
            run.receipt(entry)
        elif entry.action in _PLANS:
            run.plan(entry)
        elif entry.action == Action.REPORT:
            run.report(entry)
    found = run.differences
    issued = sum(entry.action == Action.REPORT for entry in entries)
    if not (run.steps or issued or found.problems or found.unchecked):
        return Replayed(Check(None, "The case has no analysis to replay."))
    matches = [match for step in run.steps for match in step.outputs.values()]
    summary = (
        f"{counted(len(run.steps), 'step')} replayed. Outputs with identical bytes: "
        f"{matches.count('identical')}; with the same content: {matches.count('same content')}."
    )
    if issued:
        summary += f" {counted(issued, 'report')} written again from them, with identical bytes."
    needed = [it for it in environments(entries) if found.in_other_software & set(it.entries)]
    return Replayed(judged(summary, found.problems, found.unchecked), run.steps, needed)


class _Replay:
    def __init__(self, workspace: Workspace, watcher: Watcher) -> None:
        self.workspace = workspace
        self.progress: dict[int, Progress] = {}
        for run in like_runs(workspace.entries()):
            titles = [f"Replaying entry {it.seq}: {it.action}" for it in run]
            self.progress |= zip((it.seq for it in run), in_turn(watcher, titles), strict=True)
        self.differences = Differences(workspace.entries())
        self.steps: list[StepReplay] = []

    @contextmanager
    def _checking(self, entry: Entry, present: Software) -> Iterator[list[str]]:
        """Note why the block could not check the entry, or how the entry failed it."""
        reasons: list[str] = []
        self.progress[entry.seq](0)
        try:
            yield reasons
        except (NotPossibleError, ImportError, MemoryError, OSError) as error:
            reasons.append(str(error).removesuffix(".") or type(error).__name__)
            self.differences.impossible(entry, reasons[0])
        except Exception as error:  # all of it went through once, if the entry is true
            reasons.append(str(error).removesuffix("."))
            self.differences.found(entry, present, f"does not follow from the record: {reasons[0]}")
        finally:
            self.progress[entry.seq](1)

    def step(self, entry: Entry, step: Step[Any] | None) -> None:
        libraries = [name for name in entry.versions if step and name in step.libraries]
        present = present_software(libraries)
        outputs: dict[str, Match] = {}
        with self._checking(entry, present) as reasons:
            if step is None:
                self.differences.in_other_software.add(entry.seq)
                raise NotPossibleError("this release of fids has no such step")
            if absent := [name for name in libraries if not installed(name)]:
                raise NotPossibleError(f"{absent[0]} is not installed")
            outputs = self._run(entry, step)
        if different := [name for name, match in outputs.items() if match == "different"]:
            self.differences.found(entry, present, f"gives a different {', '.join(different)}")
        versions = dict(entry.versions), present.versions
        reason = next(iter(reasons), None)
        self.steps.append(StepReplay(entry.seq, entry.action, outputs, *versions, reason))

    def _run(self, entry: Entry, step: Step[Any]) -> dict[str, Match]:
        inputs, held = self._paths(entry.inputs), self._paths(entry.outputs)
        recorded = {name: held[name] for name in results_of(entry)}
        with tempfile.TemporaryDirectory(prefix="fids-") as scratch:
            attempt = execute(step, parameters_of(self.workspace, entry), inputs, Path(scratch))
            made = {path.name: path for path in attempt.outputs}
            return {
                name: compare(recorded[name], made[name])
                if name in recorded and name in made
                else "different"
                for name in recorded | made
            }

    def _paths(self, files: Mapping[str, RecordedFile]) -> dict[str, Path]:
        """The inventory has passed, so a file that is not there is withheld or disposed of."""
        paths = {}
        for name, file in files.items():
            try:
                paths[name] = self.workspace.checked_path(file)
            except FidsError as error:
                what = file.path.split("/")[1] if file.path.startswith("evidence/") else file.path
                raise NotPossibleError(f"{what} is not here") from error
        return paths

    def receipt(self, entry: Entry) -> None:
        """Reports print these for other tools' records, and verification rests on SHA-256 alone."""
        try:
            reading = read_source(self._paths({**entry.inputs, **entry.outputs})["exhibit"], None)
        except (NotPossibleError, KeyError):
            return  # each step that needs the file says that it is not here
        true: dict[str, object] = {"size": reading.size, **reading.hashes}
        wrong = [name for name, value in true.items() if entry.parameters.get(name, value) != value]
        matched = entry.parameters.get("acquisition_hashes", {})
        if not isinstance(matched, dict) or any(true.get(k) != v for k, v in matched.items()):
            wrong.append("acquisition hash")
        self.differences.problems += [
            f"{named(entry)} gives its exhibit a wrong {name}." for name in wrong
        ]

    def plan(self, entry: Entry) -> None:
        with self._checking(entry, present_software(("numpy",))):
            self._paths(entry.outputs)
            self._require_statements(entry)
            _PLANS[entry.action](self.workspace, entry)

    def report(self, entry: Entry) -> None:
        present = report_software()
        with self._checking(entry, present):
            self._paths(entry.outputs)
            self._require_statements(entry)
            for difference, software in reports.check_report(self.workspace, entry):
                self.differences.found(entry, software, difference)

    def _require_statements(self, entry: Entry) -> None:
        """Plans and reports read the artifacts before them, so these must not be withheld."""
        self._paths({k: v for k, v in entry.inputs.items() if not v.path.startswith("evidence/")})
