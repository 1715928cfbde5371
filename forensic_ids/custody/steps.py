"""The one abstraction for a transformation: a pure function from files to files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from forensic_ids.progress import Progress

P = TypeVar("P")


@dataclass(frozen=True)
class Job(Generic[P]):
    """All that a step may see. Every file that it leaves directly in `out` is an output."""

    parameters: P
    inputs: Mapping[str, Path]
    out: Path
    scratch: Path
    progress: Progress

    def inputs_under(self, prefix: str) -> dict[str, Path]:
        """The inputs named `prefix/key`, by key, in the order given."""
        return {
            name.removeprefix(f"{prefix}/"): path
            for name, path in self.inputs.items()
            if name.startswith(f"{prefix}/")
        }


@dataclass(frozen=True)
class Step(Generic[P]):
    """A recorded step is reused only under the same source of fids and the same `libraries`.

    `shareable` names the outputs that hold nothing from the evidence. `private` names the
    parameters that can hold its text, such as column names: they stay out of the ledger.
    """

    name: str
    parameters: type[P]
    run: Callable[[Job[P]], None]
    libraries: tuple[str, ...] = ()
    shareable: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
