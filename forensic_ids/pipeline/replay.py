"""Running every recorded step again, with no key, and with nothing written in the case.

Each step gets its recorded inputs, checked by hash. Since every such input is evidence, a
statement or another step's output, the whole analysis follows from the evidence if every step
gives what was recorded.
"""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from forensic_ids.audit.provenance import unfounded
from forensic_ids.audit.results import Check, Match, StepReplay, counted, judged
from forensic_ids.audit.signatures import open_signed
from forensic_ids.audit.trust import against_checkpoint
from forensic_ids.custody.copying import read_source
from forensic_ids.custody.runner import execute
from forensic_ids.custody.steps import Step
from forensic_ids.custody.versions import present_versions
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import FidsError, IntegrityError, NotPossibleError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.pipeline.comparison import compare
from forensic_ids.pipeline.retracing import retrace
from forensic_ids.progress import Watcher

ReportCheck = Callable[[Workspace, Entry], list[str]]


class _Replay:
    def __init__(self, workspace: Workspace, watcher: Watcher) -> None:
        self.workspace = workspace
        self.watcher = watcher
        self.problems = list(unfounded(workspace.chain()))
        self.unchecked: list[str] = []
        self.steps: list[StepReplay] = []

    def step(self, entry: Entry, step: Step[Any] | None) -> None:
        present = present_versions(step.libraries if step else ())
        outputs: dict[str, Match] = {}
        reason = None
        try:
            if step is None or step.version != entry.step_version:
                raise NotPossibleError(
                    f"this release has no version {entry.step_version} of that step"
                )
            if absent := [n for n in step.libraries if n in entry.versions and n not in present]:
                raise NotPossibleError(f"{absent[0]} is not installed")
            outputs = self._run(entry, step)
        except (NotPossibleError, ImportError, MemoryError, OSError) as error:
            reason = str(error).removesuffix(".") or type(error).__name__
            self.unchecked.append(f"{_named(entry)} cannot be replayed here: {reason}.")
        except Exception as error:  # it succeeded once, if the entry is true
            reason = f"it fails: {str(error).removesuffix('.')}"
            self._differs(entry, present, f"{_named(entry)} cannot have run as recorded; {reason}")
        for name in (name for name, match in outputs.items() if match == "different"):
            self._differs(entry, present, f"{_named(entry)} gives a different {name}")
        recorded = dict(entry.versions)
        self.steps.append(StepReplay(entry.seq, entry.action, outputs, recorded, present, reason))

    def _run(self, entry: Entry, step: Step[Any]) -> dict[str, Match]:
        inputs, recorded = self._paths(entry.inputs), self._paths(entry.outputs)
        title = f"Replaying entry {entry.seq}: {entry.action}"
        self.watcher(title, 0)
        try:
            with tempfile.TemporaryDirectory(prefix="fids-") as scratch:
                attempt = execute(step, entry.parameters, inputs, Path(scratch))
                made = {path.name: path for path in attempt.outputs}
                return {
                    name: compare(recorded[name], made[name])
                    if name in recorded and name in made
                    else "different"
                    for name in recorded | made
                }
        finally:
            self.watcher(title, 1)

    def _paths(self, named: Mapping[str, RecordedFile]) -> dict[str, Path]:
        """The inventory has passed, so a file that is not there is withheld or disposed of."""
        paths = {}
        for name, file in named.items():
            try:
                paths[name] = self.workspace.checked_path(file)
            except FidsError as error:
                raise NotPossibleError(f"{file.path} is not here") from error
        return paths

    def _differs(self, entry: Entry, present: Mapping[str, str], text: str) -> None:
        causes = [
            f"{name} was {entry.versions[name]} and is {version}"
            for name, version in present.items()
            if entry.versions.get(name, version) != version
        ]
        if _on_gpu(entry.parameters):
            causes.append("it ran on a GPU")
        if causes:
            self.unchecked.append(f"{text}, which proves nothing, since {', '.join(causes)}.")
        else:
            self.problems.append(f"{text}, on the same versions.")

    def receipt(self, entry: Entry) -> None:
        """Reports print these for other tools' records, and verification rests on SHA-256 alone."""
        try:
            reading = read_source(self._paths(entry.outputs)["exhibit"], None)
        except (NotPossibleError, KeyError):
            return  # each step that needs the file says that it is not here
        for name, value in {"size": reading.size, **reading.hashes}.items():
            if entry.parameters.get(name, value) != value:
                self.problems.append(f"{_named(entry)} gives its exhibit a wrong {name}.")

    def analysis(self, entry: Entry) -> None:
        unreplayed = {step.seq for step in self.steps if step.not_replayed}
        producers = self.workspace.chain().producers
        if any(producers[file].seq in unreplayed for file in entry.inputs.values()):
            return  # that is reported already, and the plan would stop at the same step
        try:
            retrace(self.workspace, entry)
        except NotPossibleError as error:
            self.unchecked.append(f"{_named(entry)} cannot be followed here: {error}")
        except Exception as error:  # the plan went through once, if the entry is true
            present = {"fids": present_versions().get("fids", "unknown")}
            self._differs(entry, present, f"{_named(entry)} is not as fids makes one: {error}")

    def report(self, entry: Entry, check_report: ReportCheck) -> None:
        try:
            self._paths(entry.inputs)
            for path in self._paths(entry.outputs).values():
                if path.suffix in (".html", ".pdf"):
                    self._check_signature(entry, path)
            self.problems += check_report(self.workspace, entry)
        except NotPossibleError as error:
            reason = str(error).removesuffix(".")
            self.unchecked.append(f"{_named(entry)} cannot be checked here: {reason}.")
        except Exception as error:  # a true report entry has all that its check looks for
            self.problems.append(f"{_named(entry)} is not as fids makes one: {error}")

    def _check_signature(self, entry: Entry, path: Path) -> None:
        report = open_signed(path)
        if not report.signature_checked or report.signer.fingerprint != entry.key_id:
            raise IntegrityError(f"{path.name} is not signed by the entry's key.")
        if problem := against_checkpoint(self.workspace.chain(), report):
            raise IntegrityError(problem)


def replay(
    workspace: Workspace,
    steps: Mapping[str, Step[Any]],
    check_report: ReportCheck,
    watcher: Watcher,
) -> tuple[Check, list[StepReplay]]:
    run = _Replay(workspace, watcher)
    reports = 0
    for entry in workspace.entries():
        if entry.step_version is not None:
            run.step(entry, steps.get(entry.action))
        elif entry.action == Action.ADD:
            run.receipt(entry)
        elif entry.action == Action.ANALYSIS:
            run.analysis(entry)
        elif entry.action == Action.REPORT:
            run.report(entry, check_report)
            reports += 1
    if not (run.steps or reports or run.problems):
        return Check(None, "The case has no analysis to replay."), []
    matches = [match for step in run.steps for match in step.outputs.values()]
    summary = (
        f"{counted(len(run.steps), 'step')} replayed. Outputs with identical bytes: "
        f"{matches.count('identical')}; with the same content: {matches.count('same content')}."
    )
    if reports:
        summary += f" The figures of {counted(reports, 'report')} follow from them."
    return judged(summary, run.problems, run.unchecked), run.steps


def _named(entry: Entry) -> str:
    return f"Entry {entry.seq} ({entry.action})"


def _on_gpu(parameters: Mapping[str, Any]) -> bool:
    return str(parameters.get("device")).startswith(("cuda", "gpu", "mps")) or any(
        _on_gpu(value) for value in parameters.values() if isinstance(value, dict)
    )
