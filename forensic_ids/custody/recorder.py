"""The only writer of the record.

An entry is made in this order: its outputs are flushed under `.work/staged`, the entry is
committed, the outputs are renamed into place, and the head is remembered. A crash before the
commit leaves only leftovers; after it, the next command finishes the moves.
"""

import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeVar

import msgspec

from forensic_ids.custody import files
from forensic_ids.custody.names import as_text
from forensic_ids.custody.private import PRIVATE, write_private
from forensic_ids.custody.software import REQUIREMENTS, Software, own_versions
from forensic_ids.custody.workspace import LOCK, STAGED, WORK, Workspace, is_bag, is_case
from forensic_ids.documents import to_plain
from forensic_ids.errors import IntegrityError, NotPossibleError, UsageError
from forensic_ids.grouping import grouped
from forensic_ids.ledger import home, keys, store
from forensic_ids.ledger.chain import TAKEN_WHEN_CLOSED, Chain
from forensic_ids.ledger.entries import (
    FORMAT,
    PAYLOAD_TYPE,
    RECORD_FOLDERS,
    Action,
    Descriptor,
    Entry,
    Predicate,
    RecordedFile,
    Row,
    Statement,
    describe,
)
from forensic_ids.ledger.heads import CHECKPOINT_TYPE, head_of, to_remember, undeclared_departure
from forensic_ids.ledger.signing import Envelope, Signer, dsse_message, sign_document, to_base64

T = TypeVar("T")

_NONE: Mapping[str, Any] = MappingProxyType({})
_LONGEST_PENDING = 2.0  # seconds of finished work that a crash can cost


@dataclass(frozen=True)
class Output:
    """A finished file in a scratch folder, and the path that it is to have in the case."""

    staged_path: Path | None  # None for an exhibit registered in place
    final_relative_path: str
    shareable: bool = False
    sha256: str | None = None  # where the caller has just hashed it
    recorded_as: str | None = None  # where the ledger is not to hold the file's name


def sign_row(statement: Statement, signer: Signer) -> Row:
    text = msgspec.json.encode(statement)
    signature = to_base64(signer.sign(dsse_message(PAYLOAD_TYPE, text)))
    return Row(statement.predicate.seq, text.decode(), signer.fingerprint, signature)


class Recorder:
    def __init__(self, workspace: Workspace, signer: Signer) -> None:
        self.workspace = workspace
        self.signer = signer
        self._pending: list[Row] | None = None
        self._committed_at = 0.0
        self._placed = len(workspace.chain().entries)  # whose files are known to be in place
        self._pinned = {entry.versions.get(REQUIREMENTS) for entry in workspace.entries()}

    @contextmanager
    def together(self) -> Iterator[None]:
        """Let entries in quick succession share one commit, and so one wait for the disk."""
        if self._pending is not None:
            yield
            return
        self._pending, self._committed_at = [], time.monotonic()
        try:
            yield
        finally:
            rows, self._pending = self._pending, None
            self._commit(rows)

    def _commit(self, rows: list[Row]) -> None:
        workspace = self.workspace
        workspace.commit(rows, [path for path, _ in files.walk(workspace.root / STAGED)])
        chain = workspace.chain()
        _finish_moves(workspace, chain.entries[self._placed :])
        if self._placed < len(chain.entries):
            home.remember_head(to_remember(chain, as_text(workspace.root)))
        self._placed = len(chain.entries)
        self._committed_at = time.monotonic()

    @property
    def next_seq(self) -> int:
        return len(self.workspace.chain().entries) + 1

    def record(
        self,
        action: str,
        *,
        parameters: object = _NONE,
        inputs: Mapping[str, RecordedFile] = _NONE,
        outputs: Mapping[str, Output] = _NONE,
        private: object = None,
        software: Software | None = None,
        is_step: bool = False,
        on_worker: bool = False,
    ) -> Entry:
        """Make one entry. `private` is for what may identify people: it gets a salted artifact."""
        head = head_of(self.workspace.chain())
        software = software or Software(own_versions())
        pins = software.versions.get(REQUIREMENTS)
        predicate = Predicate(
            format=FORMAT,
            case=head.case,
            seq=head.entries + 1,
            previous=head.head,
            time=datetime.now(UTC),
            examiner=self.signer.name,
            action=action,
            inputs=[describe(file, input=name) for name, file in inputs.items()],
            parameters=to_plain(
                dict(parameters) if isinstance(parameters, Mapping) else parameters
            ),
            versions=software.versions,
            step_version=1 if is_step else None,
            on_worker=on_worker,
            requirements=() if pins in self._pinned else software.requirements,
        )
        if private is not None:
            draft = self.workspace.work_folder() / "private.json"
            write_private(draft, private)
            path = f"artifacts/custody/{predicate.seq:04}-{action}.json"
            outputs = {**outputs, PRIVATE: Output(draft, path)}
        concerned = [
            describe(file) for file in inputs.values() or [RecordedFile("ledger", head.head)]
        ]
        with self.together():
            subject = [self._stage(name, output) for name, output in outputs.items()]
            statement = Statement(subject=subject or concerned, predicate=predicate)
            entry = self._append(sign_row(statement, self.signer))
        self._pinned.add(pins)
        return entry

    def _append(self, row: Row) -> Entry:
        assert self._pending is not None
        entry = self.workspace.extend(row)
        self._pending.append(row)
        if time.monotonic() - self._committed_at > _LONGEST_PENDING:
            rows, self._pending = self._pending, []
            self._commit(rows)
        return entry

    def _stage(self, name: str, output: Output) -> Descriptor:
        relative, sha256 = output.final_relative_path, output.sha256
        if output.staged_path is not None:
            self.check_free(relative)
            sha256 = sha256 or files.sha256_of(output.staged_path)
            files.move(output.staged_path, f"{self.workspace.root}/{STAGED}/{relative}")
        return describe(
            RecordedFile(output.recorded_as or relative, str(sha256)),
            output=name,
            disclosure="shareable" if output.shareable else "restricted",
        )

    def check_free(self, relative: str) -> None:
        if self.workspace.mode_of(relative.split("/")) is not None:
            raise IntegrityError(
                f"Something that no entry records is in the way of {relative}. "
                "Run `fids verify`, and move it out of the case."
            )

    def checkpoint(self) -> Envelope:
        """The present head, signed. `documents.to_json` gives its file."""
        return sign_document(head_of(self.workspace.chain()), CHECKPOINT_TYPE, self.signer)

    def export(
        self,
        destination: str | Path,
        kind: str,
        write: Callable[[Path], T],
        *,
        inputs: Mapping[str, RecordedFile] = _NONE,
        parameters: Mapping[str, object] = _NONE,
        private: Mapping[str, object] = _NONE,
        carried: bool = False,
    ) -> tuple[Entry, T]:
        """Hand out a file, on the record. `write` gets a path with the destination's name.

        The hash of a file that the traffic `carried` can be looked up, so it is kept private.
        """
        destination = check_destination(Path(destination))
        with self.workspace.scratch() as scratch:
            draft = scratch / destination.name
            written = write(draft)
            facts = {"kind": kind, "sha256": files.sha256_of(draft), "size": draft.stat().st_size}
            if carried:
                private = {**private, "carried_sha256": facts.pop("sha256")}
            with files.delivering(draft, destination):
                entry = self.record(
                    Action.EXPORT,
                    parameters={**parameters, **facts},
                    inputs=inputs,
                    private={"destination": as_text(destination), **private},
                )
        return entry, written


def check_destination(destination: Path) -> Path:
    """The absolute path, if it is new and outside the record of any case."""
    path = destination.parent.resolve() / destination.name
    reserved = (*RECORD_FOLDERS, WORK)
    for part in (path, *path.parents):
        name = part.name.lower()
        if (name in reserved or name.startswith(store.LEDGER)) and is_case(part.parent):
            raise UsageError(f"{destination} is inside the record of a case. Write it elsewhere.")
        if part != path and is_bag(part):
            raise UsageError(f"{destination} is inside a bundle. Write it elsewhere.")
    files.check_new(path)
    return path


def deliver(content: bytes, destination: Path, mode: int = 0o666) -> None:
    """Write a new file outside the record, whole or not at all."""
    with tempfile.TemporaryDirectory(prefix="fids-") as scratch:
        draft = Path(scratch, "draft")
        draft.touch(mode)
        draft.write_bytes(content)
        with files.delivering(draft, check_destination(destination)):
            pass


@contextmanager
def recording(workspace: Workspace, action: str | None = None) -> Iterator[Recorder]:
    """Take the case for writing. Name the action if a closed case may take it."""
    if workspace.bundled:
        raise NotPossibleError(
            f"{workspace.location} is a bundle, which is read-only, and this command must record "
            "what it does. Only an examiner can do that, in the case itself."
        )
    if workspace.is_read_only:
        raise NotPossibleError(
            f"{workspace.root} is read-only, and this command must record what it does. "
            "Work on a copy that can be written."
        )
    with _locked(workspace):
        chain = workspace.chain()
        remembered = home.remembered_head(chain.entries[0].case_uid)
        expected = remembered and remembered.expected_in(as_text(workspace.root))
        if action != Action.RESUME and (state := undeclared_departure(chain, expected)):
            raise IntegrityError(
                f"Compared with the last entry made on this machine, this folder is {state}. Work "
                "in the latest copy, or record the gap with `fids case resume --reason TEXT`."
            )
        if chain.closed and action not in TAKEN_WHEN_CLOSED:
            raise UsageError(
                "The case is closed. To work on it again, use `fids case reopen --reason TEXT`."
            )
        signer = _enrolled_signer(workspace, chain)
        _finish_moves(workspace, chain.entries)
        _clear_leftovers(workspace)
        recorder = Recorder(workspace, signer)
        if action != Action.RESUME and remembered and undeclared_departure(chain, remembered):
            left = {"left_entries": remembered.entries, "left_head": remembered.head}
            recorder.record(Action.RESUME, parameters={"only_exports": True, **left})
        yield recorder


def can_record(workspace: Workspace) -> bool:
    """Whether this is a case that can be written, and a key that may sign in it is here."""
    signers = {identity.fingerprint for identity in workspace.chain().active}
    return not workspace.is_read_only and not signers.isdisjoint(held_keys(workspace))


def held_keys(workspace: Workspace) -> dict[str, keys.StoredKey]:
    homes = [workspace.key_home] if workspace.key_home else [home.user_home(), home.demo_home()]
    return {key.identity.fingerprint: key for each in homes for key in keys.stored_keys(each)}


def _enrolled_signer(workspace: Workspace, chain: Chain) -> Signer:
    held = held_keys(workspace)
    usable = [
        keys.StoredKey(held[identity.fingerprint].path, identity)
        for identity in chain.active
        if identity.fingerprint in held
    ]
    if key := keys.choose(usable, None):
        return keys.unlock(key)
    names = ", ".join(sorted({identity.name for identity in chain.active}))
    raise NotPossibleError(
        f"{os.environ.get('FIDS_EXAMINER') or 'This user'} has no key in "
        f"{workspace.key_home or home.user_home()} that may sign in this case. Its examiners "
        f"are: {names}. "
        "Restore your key with `fids key import`, or have one of them run `fids key enrol`."
    )


@contextmanager
def _locked(workspace: Workspace) -> Iterator[None]:
    workspace.work_folder()
    with files.locked(workspace.root / LOCK, wait=False) as taken:
        if taken:
            yield
            return
    title = "Waiting for another command on this case"
    workspace.watcher(title, 0)
    with files.locked(workspace.root / LOCK):
        workspace.watcher(title, 1)
        yield


def _finish_moves(workspace: Workspace, entries: Iterable[Entry]) -> None:
    staged, moved = workspace.root / STAGED, []
    if not os.path.lexists(staged):
        return
    moves = []
    for file, entry in ((file, it) for it in entries for file in it.outputs.values()):
        relative = workspace.stored_path(file, entry)
        if not (relative and (found := workspace.mode_of(f"{STAGED}/{relative}".split("/")))):
            continue
        in_the_way = workspace.mode_of(relative.split("/"))
        if not stat.S_ISREG(found) or stat.S_ISLNK(in_the_way or 0):
            raise IntegrityError(f"A link is in the way of {relative}. Run `fids verify`.")
        if in_the_way:
            workspace.checked_path(file)  # or the staged file may be the only true one
        else:
            files.make_read_only(f"{staged}/{relative}")
            moves.append(relative.rpartition("/")[::2])
    for folder, names in grouped(moves).items():
        source, target = staged / folder, workspace.root / folder
        if not target.exists() and len(names) == len(os.listdir(source)):  # noqa: PTH208
            files.move(source, target)  # one name to flush, in a folder that many share
            moved.append(target.parent)
        else:
            for name in names:
                files.move(f"{source}/{name}", f"{target}/{name}")
            moved.append(target)
    files.sync_all(moved, workspace.root)
    files.remove(staged)


def _clear_leftovers(workspace: Workspace) -> None:
    for path in list(workspace.work_folder().iterdir()):
        if path.name.startswith("scratch-") and not path.is_symlink():
            in_use = path.with_suffix(".lock")
            with files.locked(in_use, wait=False) as abandoned:
                if abandoned:
                    files.remove(path.with_suffix(""))
                    files.remove(in_use)
        elif path != workspace.root / LOCK:
            files.remove(path)
