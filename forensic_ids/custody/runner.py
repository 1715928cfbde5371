"""Running steps on the record: here, or on an executor whose workers share the case folder."""

import secrets
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec

from forensic_ids.custody import files
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.recorder import Output, Recorder
from forensic_ids.custody.software import (
    SOURCE,
    Software,
    library_versions,
    present_software,
    source_digest,
)
from forensic_ids.custody.steps import Job, Step
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import to_plain
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Entry, RecordedFile
from forensic_ids.parallel import SMALL, WORTHWHILE, side_by_side
from forensic_ids.progress import Progress, Watcher, in_turn, no_progress, no_watcher

Outputs = Mapping[str, RecordedFile]


@dataclass(frozen=True)
class Request:
    step: Step[Any]
    parameters: Any
    inputs: Mapping[str, RecordedFile]
    title: str


class Steps(Protocol):
    """All that a plan may do. An analysis runs the steps, and replay finds them on the record."""

    def run(self, request: Request) -> Outputs: ...

    def run_all(self, requests: Iterable[Request]) -> list[Outputs]: ...

    def path(self, file: RecordedFile) -> Path: ...


@dataclass(frozen=True)
class Attempt:
    outputs: list[Path]
    software: Software


def execute(
    step: Step[Any],
    parameters: Mapping[str, Any],
    inputs: Mapping[str, Path],
    folder: Path,
    progress: Progress = no_progress,
) -> Attempt:
    """Run a step from its parameters as recorded, so that a run and its replay cannot differ.

    This is all that a worker does. Each attempt has a folder of its own, so one that was killed
    cannot mix its files with those of the next.
    """
    outputs = _compute(step, parameters, inputs, folder, progress)
    return Attempt(outputs, present_software(step.libraries))


def _compute(
    step: Step[Any],
    parameters: Mapping[str, Any],
    inputs: Mapping[str, Path],
    folder: Path,
    progress: Progress = no_progress,
) -> list[Path]:
    if not folder.is_dir():
        raise NotPossibleError(
            f"A worker cannot see {folder}. Every worker needs the case folder at the same path."
        )
    out = folder / secrets.token_hex(8)
    scratch = out.with_suffix(".scratch")
    out.mkdir()
    scratch.mkdir()
    step.run(
        Job(
            msgspec.convert(parameters, step.parameters, str_keys=True),
            inputs,
            out,
            scratch,
            progress,
        )
    )
    files.remove(scratch)
    return sorted(path for path in out.iterdir() if path.is_file())


def results_of(entry: Entry) -> Outputs:
    return {name: file for name, file in entry.outputs.items() if name != PRIVATE}


def parameters_of(workspace: Workspace, entry: Entry) -> dict[str, Any]:
    """A step's parameters, with those that were kept out of the ledger."""
    kept_out = workspace.private(entry, dict) if PRIVATE in entry.outputs else {}
    return {**kept_out, **entry.parameters}


def _work_key(name: str, inputs: Outputs) -> tuple[object, ...]:
    return name, *((role, file.sha256) for role, file in inputs.items())


def _deciding(step: Step[Any]) -> dict[str, str]:
    """The versions that must be the same for two runs of a step to stand for each other."""
    return {SOURCE: source_digest(), **library_versions(step.libraries)}


def _short_of(progress: Progress) -> Progress:
    """A step is done only once it is recorded."""
    return lambda share: progress(min(share, 0.999))


class WorkIndex:
    """The recorded steps, by what they were asked to do."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._by_key: dict[tuple[object, ...], list[Entry]] = {}
        for entry in workspace.entries():
            if entry.is_step:
                self.add(entry)

    def add(self, entry: Entry) -> None:
        self._by_key.setdefault(_work_key(entry.action, entry.inputs), []).append(entry)

    def find(self, request: Request) -> list[Entry]:
        alike = self._by_key.get(_work_key(request.step.name, request.inputs), [])
        wanted = to_plain(request.parameters) if alike else None
        return [entry for entry in alike if parameters_of(self._workspace, entry) == wanted]


class Runner:
    def __init__(
        self, recorder: Recorder, watcher: Watcher = no_watcher, executor: Executor | None = None
    ) -> None:
        self.recorder = recorder
        self.workspace = recorder.workspace
        self.watcher = watcher
        self.executor = executor
        self._done = WorkIndex(self.workspace)

    def path(self, file: RecordedFile) -> Path:
        return self.workspace.checked_path(file)

    def run(self, request: Request) -> Outputs:
        """Run one step in this process, unless it is on the record already."""
        return self._run([request], None)[0]

    def run_all(self, requests: Iterable[Request]) -> list[Outputs]:
        """Run steps that do not depend on each other. They are recorded in the order given."""
        return self._run(list(requests), self.executor)

    def _run(self, requests: Sequence[Request], executor: Executor | None) -> list[Outputs]:
        due = {number: it for number, it in enumerate(requests) if not self._recorded(it)}
        away = due if executor else self._for_other_processes(due)
        reporters = dict(
            zip(due, in_turn(self.watcher, [it.title for it in due.values()]), strict=True)
        )
        with (
            self.workspace.scratch() as folder,
            self.recorder.together(),
            closing(self._attempts(list(away.values()), folder, executor)) as attempts,
        ):
            made = []
            for number, request in enumerate(requests):
                progress = reporters.get(number, no_progress)
                progress(0)
                attempt = next(attempts) if number in away else None
                if entry := self._recorded(request):  # perhaps by an equal request just before
                    self._paths(request.inputs)
                    self._paths(entry.outputs)
                else:
                    attempt = attempt or execute(*self._task(request), folder, _short_of(progress))
                    entry = self._commit(request, attempt, on_worker=executor is not None)
                progress(1)
                made.append(results_of(entry))
            return made

    def _for_other_processes(self, due: dict[int, Request]) -> dict[int, Request]:
        light = {number: it for number, it in due.items() if self._is_light(it)}
        if len(light) >= WORTHWHILE:
            return light
        lengthy = {number: it for number, it in due.items() if it.step.lengthy}
        return lengthy if len(lengthy) > 1 else {}

    def _is_light(self, request: Request) -> bool:
        sizes = (self.path(file).stat().st_size for file in request.inputs.values())
        return request.step.light and sum(sizes) < SMALL

    def _attempts(
        self, requests: Sequence[Request], folder: Path, executor: Executor | None
    ) -> Generator[Attempt, None, None]:
        """In order, from the cluster or else from other processes on this machine."""
        tasks = [(*self._task(request), folder) for request in requests]
        if executor is None:
            with closing(side_by_side(_compute, tasks, requests[0].step.meanwhile)) as results:
                for request, outputs in zip(requests, results, strict=True):
                    yield Attempt(outputs, present_software(request.step.libraries))
            return
        started = [executor.submit(execute, *task) for task in tasks]
        try:
            for future in started:
                yield future.result()
        finally:
            for future in started:
                future.cancel()

    def _task(self, request: Request) -> tuple[Step[Any], dict[str, Any], dict[str, Path]]:
        return request.step, to_plain(request.parameters), self._paths(request.inputs)

    def _paths(self, recorded: Outputs) -> dict[str, Path]:
        return {name: self.path(file) for name, file in recorded.items()}

    def _commit(self, request: Request, attempt: Attempt, *, on_worker: bool) -> Entry:
        step = request.step
        theirs = attempt.software.versions
        if differences := [
            f"{name} {theirs.get(name)} against {version} here"
            for name, version in _deciding(step).items()
            if theirs.get(name) != version
        ]:
            raise NotPossibleError(
                f"A worker has other software: {', '.join(differences)}. "
                "Install the same versions on all."
            )
        self._paths(request.inputs)  # an input may have changed while the step read it
        place = f"artifacts/analysis/{self.recorder.next_seq:04}-{step.name}"
        parameters = to_plain(request.parameters)
        kept_out = {name: parameters.pop(name) for name in step.private if parameters[name]}
        entry = self.recorder.record(
            step.name,
            parameters=parameters,
            inputs=request.inputs,
            outputs={
                path.name: Output(path, f"{place}/{path.name}", path.name in step.shareable)
                for path in attempt.outputs
            },
            private=kept_out or None,
            software=attempt.software,
            is_step=True,
            on_worker=on_worker,
        )
        self._done.add(entry)
        return entry

    def _recorded(self, request: Request) -> Entry | None:
        deciding = _deciding(request.step).items()
        found = reversed(self._done.find(request))
        return next((entry for entry in found if deciding <= entry.versions.items()), None)
