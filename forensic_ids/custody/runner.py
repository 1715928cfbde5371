"""Running steps on the record: here, or on an executor whose workers share the case folder."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from forensic_ids.custody import files
from forensic_ids.custody.recorder import Output, Recorder
from forensic_ids.custody.steps import Job, Step
from forensic_ids.custody.versions import present_versions
from forensic_ids.documents import to_plain
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Entry, RecordedFile
from forensic_ids.progress import Progress, Watcher, no_progress, no_watcher

Outputs = Mapping[str, RecordedFile]


@dataclass(frozen=True)
class Request:
    step: Step[Any]
    parameters: Any
    inputs: Mapping[str, RecordedFile]
    title: str


@dataclass(frozen=True)
class Attempt:
    outputs: list[Path]
    versions: dict[str, str]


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
    if not folder.is_dir():
        raise NotPossibleError(
            f"A worker cannot see {folder}. Every worker needs the case folder at the same path."
        )
    attempt = folder / secrets.token_hex(8)
    out, scratch = attempt / "out", attempt / "scratch"
    out.mkdir(parents=True)
    scratch.mkdir()
    step.run(Job(msgspec.convert(parameters, step.parameters), inputs, out, scratch, progress))
    files.remove(scratch)
    outputs = sorted(path for path in out.iterdir() if path.is_file())
    return Attempt(outputs, present_versions(step.libraries))


def _work_key(name: str, version: int, parameters: object, inputs: Outputs) -> bytes:
    hashes = [(role, file.sha256) for role, file in inputs.items()]
    return msgspec.json.encode([name, version, parameters, hashes])


class WorkIndex:
    """The recorded steps, by what they were asked to do."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._by_key: dict[bytes, list[Entry]] = {}
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        if entry.step_version is not None:
            key = _work_key(entry.action, entry.step_version, entry.parameters, entry.inputs)
            self._by_key.setdefault(key, []).append(entry)

    def find(self, request: Request) -> list[Entry]:
        step, parameters = request.step, to_plain(request.parameters)
        return self._by_key.get(_work_key(step.name, step.version, parameters, request.inputs), [])


class Runner:
    def __init__(
        self, recorder: Recorder, watcher: Watcher = no_watcher, executor: Executor | None = None
    ) -> None:
        self.recorder = recorder
        self.watcher = watcher
        self.executor = executor
        self.ran = 0
        self.reused = 0
        self._done = WorkIndex(recorder.workspace.entries())

    def run(self, request: Request) -> Outputs:
        """Run one step in this process, unless it is on the record already."""
        return self._run([request], None)[0]

    def run_all(self, requests: Iterable[Request]) -> list[Outputs]:
        """Run steps that do not depend on each other. They are recorded in the order given."""
        return self._run(list(requests), self.executor)

    def _run(self, requests: Sequence[Request], executor: Executor | None) -> list[Outputs]:
        with self.recorder.workspace.scratch() as folder, self.recorder.together():
            started: dict[int, Future[Attempt]] = {}
            try:
                for number, request in enumerate(requests):
                    if executor and not self._recorded(request):
                        started[number] = executor.submit(execute, *self._task(request), folder)
                return [
                    self._outputs(request, folder, started.get(number))
                    for number, request in enumerate(requests)
                ]
            finally:
                for future in started.values():
                    future.cancel()

    def _outputs(self, request: Request, folder: Path, future: Future[Attempt] | None) -> Outputs:
        if entry := self._recorded(request):
            self._paths(request.inputs)
            self._paths(entry.outputs)
            self.reused += 1
            return entry.outputs

        def progress(share: float) -> None:
            self.watcher(request.title, min(share, 0.999))

        self.watcher(request.title, 0)
        attempt = future.result() if future else execute(*self._task(request), folder, progress)
        entry = self._commit(request, attempt, on_worker=future is not None)
        self.watcher(request.title, 1)
        self.ran += 1
        return entry.outputs

    def _task(self, request: Request) -> tuple[Step[Any], dict[str, Any], dict[str, Path]]:
        return request.step, to_plain(request.parameters), self._paths(request.inputs)

    def _paths(self, recorded: Outputs) -> dict[str, Path]:
        return {name: self.recorder.workspace.checked_path(file) for name, file in recorded.items()}

    def _commit(self, request: Request, attempt: Attempt, *, on_worker: bool) -> Entry:
        step = request.step
        own = present_versions(step.libraries)
        if attempt.versions != own:
            differences = ", ".join(
                f"{name} {attempt.versions.get(name)} against {own.get(name)} here"
                for name in sorted(own.keys() | attempt.versions.keys())
                if attempt.versions.get(name) != own.get(name)
            )
            raise NotPossibleError(
                f"A worker has other software: {differences}. Install the same versions on all."
            )
        self._paths(request.inputs)  # an input may have changed while the step read it
        place = f"artifacts/analysis/{self.recorder.next_seq:04}-{step.name}"
        entry = self.recorder.record(
            step.name,
            parameters=request.parameters,
            inputs=request.inputs,
            outputs={
                path.name: Output(path, f"{place}/{path.name}", path.name in step.shareable)
                for path in attempt.outputs
            },
            versions=attempt.versions,
            step_version=step.version,
            on_worker=on_worker,
        )
        self._done.add(entry)
        return entry

    def _recorded(self, request: Request) -> Entry | None:
        libraries = request.step.libraries
        versions = present_versions(libraries)
        for entry in reversed(self._done.find(request)):
            if all(entry.versions.get(name) == versions.get(name) for name in libraries):
                return entry
        return None
