"""Artifacts as typed values: what a step's file holds, and the name under which it is cited."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from forensic_ids.documents import read_json
from forensic_ids.ledger.entries import RecordedFile

T = TypeVar("T")


class Opaque:
    """The content of an artifact that is only opened by its path, such as a Parquet table."""


@dataclass(frozen=True)
class Artifact(Generic[T]):
    """A step writes `file`, and entries cite it as `name`.

    Where each exhibit or model has one of its own, `pattern` makes that one's name.
    """

    file: str
    content: type[T]
    name: str
    pattern: str = "{}"

    def of(self, owner: str) -> Self:
        return type(self)(self.file, self.content, self.pattern.format(owner), self.pattern)

    def owners(self, names: Iterable[str]) -> Iterator[str]:
        before, after = self.pattern.split("{}")
        for name in names:
            if name.startswith(before) and name.endswith(after):
                yield name.removeprefix(before).removesuffix(after)


def single(file: str, content: type[T]) -> Artifact[T]:
    return Artifact(file, content, file)


def one_each(name: str, file: str, content: type[T]) -> Artifact[T]:
    return Artifact(file, content, name, f"{name}/{{}}")


class Readable(ABC):
    """Artifacts by their names."""

    @abstractmethod
    def names(self) -> Iterable[str]: ...

    @abstractmethod
    def path(self, artifact: Artifact[Any]) -> Path: ...

    def __contains__(self, artifact: Artifact[Any]) -> bool:
        return artifact.name in self.names()

    def read(self, artifact: Artifact[T]) -> T:
        return read_json(self.path(artifact), artifact.content)

    def held(self, owner: str, kinds: Iterable[Artifact[Any]]) -> list[Artifact[Any]]:
        """The kinds of which the owner has one."""
        names = self.names()
        return [kind for kind in kinds if kind.pattern.format(owner) in names]

    def optional(self, artifact: Artifact[T]) -> T | None:
        return self.read(artifact) if artifact in self else None

    def paths(self, artifact: Artifact[Any]) -> dict[str, Path]:
        """That of each owner, in the order cited."""
        return {it: self.path(artifact.of(it)) for it in artifact.owners(self.names())}

    def read_each(self, artifact: Artifact[T]) -> dict[str, T]:
        return {it: self.read(artifact.of(it)) for it in artifact.owners(self.names())}


@dataclass(frozen=True)
class Artifacts(Readable):
    """Recorded files. `locate` checks one against its hash when it is asked for."""

    locate: Callable[[RecordedFile], Path]
    files: dict[str, RecordedFile] = field(default_factory=dict)

    def names(self) -> Iterable[str]:
        return self.files

    def path(self, artifact: Artifact[Any]) -> Path:
        return self.locate(self[artifact])

    def __getitem__(self, artifact: Artifact[Any]) -> RecordedFile:
        return self.files[artifact.name]

    def add(
        self, made: Mapping[str, RecordedFile], kinds: Iterable[Artifact[Any]], owner: str = ""
    ) -> None:
        """Take in a step's outputs, each of which is one of these kinds."""
        by_file = {kind.file: kind for kind in kinds}
        for name, file in made.items():
            self.files[(by_file[name].of(owner) if owner else by_file[name]).name] = file

    def cite(self, *artifacts: Artifact[Any]) -> dict[str, RecordedFile]:
        """Those of them that there are, as an entry's inputs."""
        return {it.name: self[it] for it in artifacts if it in self}

    def cite_each(self, owners: Iterable[str], *kinds: Artifact[Any]) -> dict[str, RecordedFile]:
        return self.cite(*(kind.of(it) for it in owners for kind in self.held(it, kinds)))

    def cite_plainly(self, owner: str, *kinds: Artifact[Any]) -> dict[str, RecordedFile]:
        """One owner's, for a step that need not know whose they are."""
        return {kind.name: self[kind.of(owner)] for kind in self.held(owner, kinds)}
