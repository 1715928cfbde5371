"""Taking files into custody."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from msgspec.structs import astuple

from forensic_ids.custody import files
from forensic_ids.custody.copying import HashedFile, read_several, read_source
from forensic_ids.custody.exhibits import Acquisition, Origin, Place, Placed
from forensic_ids.custody.names import as_text
from forensic_ids.custody.recorder import Output, Recorder
from forensic_ids.custody.statements import for_the_record
from forensic_ids.custody.workspace import UNNAMED
from forensic_ids.ledger import home
from forensic_ids.ledger.entries import Action, Entry, RecordedFile

_SMALL = 32 * 2**20
_BATCH_BYTES, _BATCH_FILES = 8 * 2**20, 20
_BATCHES_AT_ONCE = min((os.cpu_count() or 1) + 1, 8)


@dataclass(frozen=True)
class Consignment:
    """What the examiner says of the files that one command adds."""

    description: str | None = None
    acquisition: Acquisition = field(default_factory=Acquisition)
    statements: Mapping[str, Any] = field(default_factory=dict)
    expected: Mapping[Path, Mapping[str, str]] = field(default_factory=dict)  # acquisition hashes
    in_place: bool = False
    places: Mapping[Path, Place] = field(default_factory=dict)  # as yet with no collection's id


@dataclass(frozen=True)
class Taken:
    source: str
    outcome: Literal["added", "duplicate", "refused", "skipped"]
    id: str | None = None
    size: int | None = None
    sha256: str | None = None
    md5: str | None = None
    sha1: str | None = None
    hash_checked: bool = False
    reason: str | None = None
    collection: str | None = None


class Intake:
    """One command's files. Each gets one entry: a new exhibit, a second receipt, or a refusal."""

    def __init__(self, recorder: Recorder, sources: Sequence[Path], said: Consignment) -> None:
        self.recorder = recorder
        self.sources = sources
        self.said = said
        entries = recorder.workspace.entries()
        self.held = {e.outputs["exhibit"].sha256: e for e in entries if e.action == Action.ADD}
        self._resolved = cache(Path.resolve)  # a folder is resolved once for all its files
        self.batch = recorder.next_seq
        self.received = Counter(
            e.parameters["batch"] for e in entries if "batch_size" in e.parameters
        )
        self.firsts: dict[str, Entry] = {
            e.parameters["collection"]: e for e in reversed(entries) if "collection" in e.parameters
        }
        self.collections: dict[tuple[str, bool], str] = {}  # those of this command, by folder

    def take_all(self) -> list[Taken]:
        """Small files are read in batches, several at a time; all are recorded in order."""
        taken: list[Taken] = []
        with self.recorder.workspace.scratch() as scratch, self.recorder.together():
            for small, run in groupby(self.sources, lambda path: path.stat().st_size < _SMALL):
                sources = list(run)
                copies = [
                    None if self.said.in_place else scratch / str(len(taken) + number)
                    for number in range(len(sources))
                ]
                if small and len(sources) > 1:
                    taken += self._take_small(sources, copies)
                else:
                    taken += map(self._take_one, sources, copies)
        return taken

    def _take_one(self, source: Path, copy: Path | None) -> Taken:
        title = f"Reading {as_text(source.name)}"
        progress = partial(self.recorder.workspace.watcher, title)
        progress(0)
        taken = self._record(source, copy, read_source(source, copy, progress))
        if copy:
            copy.unlink(missing_ok=True)  # still here if refused, or held already
        progress(1)
        return taken

    def _take_small(self, sources: list[Path], copies: list[Path | None]) -> list[Taken]:
        progress = partial(self.recorder.workspace.watcher, f"Reading {len(sources):,} files")
        progress(0)
        taken, pool = [], ThreadPoolExecutor(_BATCHES_AT_ONCE)
        try:
            parts = list(_batches(sources))
            batches = pool.map(
                read_several, [sources[it] for it in parts], [copies[it] for it in parts]
            )
            for each in zip(sources, copies, chain.from_iterable(batches), strict=True):
                taken.append(self._record(*each))
                progress(len(taken) / len(sources))
        finally:
            pool.shutdown(cancel_futures=True)
        return taken

    def _record(self, source: Path, copy: Path | None, reading: HashedFile) -> Taken:
        hashes, origin = reading.hashes, self._origin(source, reading)
        expected = self.said.expected.get(source, {})
        facts = {"size": reading.size, **hashes, "acquisition_hashes": dict(expected)}
        known: dict[str, Any] = {"source": as_text(source), "size": reading.size, **hashes}
        if origin.place:
            facts["collection"] = known["collection"] = origin.place.collection
        if wrong := [name for name, value in expected.items() if hashes[name] != value]:
            self.recorder.record(
                Action.REFUSE, parameters=facts | {"batch": self.batch}, private=origin
            )
            reason = f"its {wrong[0]} is {hashes[wrong[0]]}, but {expected[wrong[0]]} was given"
            return Taken(outcome="refused", reason=reason, **known)

        first = self.held.get(hashes["sha256"])
        if first and source == self.sources[0]:
            self._continue_batch(first.parameters)
        del facts["sha256"]  # the entry has it with the exhibit
        facts |= {"batch": self.batch, "batch_size": len(self.sources)}
        stated, worded = for_the_record(self.said.statements)
        facts, private = facts | stated, vars(origin) | worded
        if first:
            file = first.outputs["exhibit"]
            self._restore(file, source, copy)
            self.recorder.record(
                Action.RECEIPT, parameters=facts, inputs={"exhibit": file}, private=private
            )
            id = file.path.split("/")[1]
            return Taken(outcome="duplicate", id=id, hash_checked=bool(expected), **known)

        id = f"E{len(self.held) + 1:03}"
        if copy is None:
            home.remember_place(hashes["sha256"], source.resolve())
        output = Output(
            copy,
            f"evidence/{id}/{source.name}",
            sha256=hashes["sha256"],
            recorded_as=f"evidence/{id}/{UNNAMED}",
        )
        self.held[hashes["sha256"]] = self.recorder.record(
            Action.ADD,
            parameters={**facts, "in_place": copy is None},
            outputs={"exhibit": output},
            private=private,
        )
        return Taken(outcome="added", id=id, hash_checked=bool(expected), **known)

    def _continue_batch(self, earlier: Mapping[str, Any]) -> None:
        """An interrupted command that is run again must group its exhibits as one run would."""
        size = len(self.sources)
        if earlier["batch_size"] == size and self.received[earlier["batch"]] != size:
            self.batch = earlier["batch"]

    def _place(self, source: Path, sha256: str) -> Place | None:
        """A folder that comes again, known by its path and its first file, keeps its id."""
        if (place := self.said.places.get(source)) is None:
            return None
        if (key := (place.folder, place.whole)) not in self.collections:
            earlier = (id for id, it in self.firsts.items() if self._began(it, place, sha256))
            given = len({*self.firsts, *self.collections.values()})
            self.collections[key] = next(earlier, f"C{given + 1:03}")
        return replace(place, collection=self.collections[key])

    def _began(self, first: Entry, place: Place, sha256: str) -> bool:
        then = self.recorder.workspace.private(first, Placed).place
        hashes = [it.sha256 for it in (*first.inputs.values(), *first.outputs.values())]
        same = (then.folder, then.whole, then.name) == (place.folder, place.whole, place.name)
        return same and (sha256 in hashes or first.action == Action.REFUSE)

    def _restore(self, file: RecordedFile, source: Path, copy: Path | None) -> None:
        """A second receipt brings back an exhibit that is gone, and never hides a changed one."""
        workspace = self.recorder.workspace
        relative = workspace.stored_path(file, self.held[file.sha256])
        if relative is None:
            home.remember_place(file.sha256, source.resolve())
        elif copy and workspace.inspect(file, relative)[0] == "missing":
            self.recorder.check_free(relative)
            files.move(copy, workspace.root / relative)
            files.sync_all([workspace.root / relative], workspace.root)
            files.make_read_only(workspace.root / relative)
        else:
            workspace.checked_path(file)

    def _origin(self, source: Path, reading: HashedFile) -> Origin:
        status = reading.status
        return Origin(
            name=as_text(source.name),
            stored_as=quote(os.fsencode(source.name)),
            original_path=as_text(self._resolved(source.parent) / source.name),
            link_target=as_text(source.resolve()) if source.is_symlink() else None,
            modified=_moment(status.st_mtime),
            accessed=_moment(status.st_atime),
            changed=_moment(status.st_ctime) if files.HAS_CHANGE_TIME else None,
            description=self.said.description and as_text(self.said.description),
            acquisition=Acquisition(
                *(text and as_text(text) for text in astuple(self.said.acquisition))
            ),
            place=self._place(source, reading.hashes["sha256"]),
        )


def _batches(sources: Sequence[Path]) -> Iterator[slice]:
    start = size = 0
    for end, source in enumerate(sources, 1):
        size += source.stat().st_size
        if size >= _BATCH_BYTES or end - start == _BATCH_FILES or end == len(sources):
            yield slice(start, end)
            start, size = end, 0


def _moment(seconds: float) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC)
    except (OverflowError, ValueError, OSError):
        return None
