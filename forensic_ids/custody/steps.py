"""The one abstraction for a transformation: a pure function from files to files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from forensic_ids.custody.artifacts import Artifact, Readable
from forensic_ids.documents import write_json
from forensic_ids.progress import Progress

P = TypeVar("P")
T = TypeVar("T")


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of a step's parameters, and all that a step with none has."""


@dataclass(frozen=True)
class Job(Readable, Generic[P]):
    """All that a step may see. Every file that it leaves directly in `out` is an output."""

    parameters: P
    inputs: Mapping[str, Path]
    out: Path
    scratch: Path
    progress: Progress

    def names(self) -> Iterable[str]:
        return self.inputs

    def path(self, artifact: Artifact[Any]) -> Path:
        return self.inputs[artifact.name]

    def output(self, artifact: Artifact[Any]) -> Path:
        return self.out / artifact.file

    def write(self, artifact: Artifact[T], content: T) -> None:
        write_json(self.output(artifact), content)


@dataclass(frozen=True)
class Step(Generic[P]):
    """A recorded step is reused only under the same source of fids and the same `libraries`.

    `shareable` names the outputs that hold nothing from the evidence. `private` names the
    parameters that can hold its text, such as column names: they stay out of the ledger.
    A `light` step needs little memory on small inputs, so many can run at once. While
    they do, the command's own process is free for `meanwhile`. A `lengthy` step takes seconds
    and cannot keep several cores busy, so even a few are run at once.
    """

    name: str
    parameters: type[P]
    run: Callable[[Job[P]], None]
    libraries: tuple[str, ...] = ()
    shareable: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    light: bool = False
    lengthy: bool = False
    meanwhile: Callable[[], None] | None = None
