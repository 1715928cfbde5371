"""A case folder: finding it, reading its ledger, and opening its files under their hashes."""

import copy
import os
import secrets
import stat
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import unquote

from forensic_ids.custody import files
from forensic_ids.custody.names import as_text, is_litter, portable, respelled
from forensic_ids.custody.private import PRIVATE, as_written_by_fids, read_private
from forensic_ids.custody.zipped import (
    BUNDLE_CONTENTS,
    BUNDLE_PAYLOAD,
    BUNDLE_WITHHELD,
    ZippedBundle,
)
from forensic_ids.errors import FidsError, IntegrityError, NotPossibleError, UsageError
from forensic_ids.ledger import store
from forensic_ids.ledger.chain import Chain, deleted_copies, follow
from forensic_ids.ledger.entries import Entry, RecordedFile, Row
from forensic_ids.ledger.home import remembered_place
from forensic_ids.progress import Watcher, no_watcher

T = TypeVar("T")
State = Literal["sound", "changed", "missing", "not plain"]

WORK = ".work"
STAGED = f"{WORK}/staged"
LOCK = f"{WORK}/lock"
_STANDS_FOR_ANOTHER = 0x20000000  # the bit that Windows sets for links and junctions
UNNAMED = "*"  # ends the path of an exhibit whose name is in its receipt, not in the ledger


@dataclass(frozen=True)
class _StoredName:
    stored_as: str


def is_case(folder: Path) -> bool:
    """A case that has lost its ledger is still a case, and a damaged one."""
    return os.path.lexists(folder / store.LEDGER) or (
        (folder / "case.toml").is_file() and (folder / "evidence").is_dir()
    )


def is_bag(folder: Path) -> bool:
    """A bundle that has lost one of its files is still a bundle, and a damaged one."""
    marks = ("bagit.txt", BUNDLE_CONTENTS, f"{BUNDLE_PAYLOAD}/{store.LEDGER}")
    return sum(os.path.lexists(folder / mark) for mark in marks) > 1


def _not_as_recorded(name: str, state: State) -> IntegrityError:
    fault = {"changed": "has changed since it was recorded", "not plain": "is not a plain file"}
    return IntegrityError(
        f"{as_text(name)} {fault.get(state, 'is missing')}. "
        "Restore it from a copy; `fids verify` lists all that is wrong."
    )


class Workspace:
    def __init__(
        self, root: Path, *, watcher: Watcher = no_watcher, key_home: Path | None = None
    ) -> None:
        self.root = root.resolve()
        self.ledger = self.root / store.LEDGER
        self.watcher = watcher
        self.key_home = key_home
        # A bundle holds every exhibit, also one that was registered in place, and no case.toml.
        self.bundled = self.root.name == BUNDLE_PAYLOAD and is_bag(self.root.parent)
        self.zipped: ZippedBundle | None = None
        self.places: dict[str, Path] = {}  # exhibits registered in place, by hash
        self._chain = Chain()
        self._stored = 0  # how many of the chain's entries are in the ledger
        self._visible: int | None = None
        self._revision: object = None
        self._checked: dict[RecordedFile, tuple[int, ...]] = {}
        self._hashing: dict[RecordedFile, threading.Lock] = {}
        self._found: dict[RecordedFile, Path] = {}  # where each was sound
        self._contents: dict[RecordedFile, object] = {}  # of salted artifacts
        self._names: dict[RecordedFile, str] = {}

    @classmethod
    def find(
        cls,
        folder: str | Path | None = None,
        *,
        watcher: Watcher = no_watcher,
        key_home: Path | None = None,
    ) -> "Workspace":
        """The case or bundle that is named, or else the one that holds the current folder."""
        here = Path.cwd() if folder is None else Path(folder)
        if here.is_file():
            zipped = ZippedBundle(here)
            opened = cls(zipped.folder / BUNDLE_PAYLOAD, watcher=watcher, key_home=key_home)
            opened.zipped, opened.bundled = zipped, True
            return opened
        for candidate in (here, *here.parents) if folder is None else (here,):
            if is_case(candidate) or is_bag(candidate):
                root = candidate if is_case(candidate) else candidate / BUNDLE_PAYLOAD
                return cls(root, watcher=watcher, key_home=key_home)
        cause = f"it has no {store.LEDGER}" if here.is_dir() else "there is no such folder"
        raise UsageError(
            f"{here} is not a case: {cause}. "
            "Name a case with --case, or make one with `fids case init`."
        )

    def unjudged_chain(self) -> Chain:
        """The ledger as it is now, with whatever is wrong in it."""
        revision = store.revision(self.ledger)
        if revision != self._revision:
            self._chain, self._revision = follow(store.read(self.ledger)), revision
            self._stored = len(self._chain.hashes)
        return self._chain

    def chain(self) -> Chain:
        """The ledger as it is now, with every signature and link checked."""
        if problems := self.unjudged_chain().problems:
            raise IntegrityError(f"{problems[0]} Run `fids verify` to see all that is wrong.")
        return self._chain

    def entries(self) -> Sequence[Entry]:
        return tuple(self.chain().entries[: self._visible])

    def before(self, seq: int) -> "Workspace":
        """A view for reading, whose `entries` end before the given one."""
        earlier = copy.copy(self)
        earlier._visible = seq - 1
        return earlier

    @property
    def is_snapshot(self) -> bool:
        """Whether this is the case as it once was, so that today's case.toml says nothing of it."""
        return self.bundled or self._visible is not None

    @property
    def location(self) -> Path:
        """The case's folder, or the bundle's folder or zip file."""
        return self.zipped.path if self.zipped else self.root.parent if self.bundled else self.root

    @property
    def is_read_only(self) -> bool:
        """The mode counts too, since the system would let an administrator write regardless."""
        is_locked = os.name != "nt" and not self.root.stat().st_mode & 0o222
        return self.bundled or is_locked or not os.access(self.root, os.W_OK)

    @cached_property
    def withheld(self) -> frozenset[str]:
        """The files that a bundle says it leaves out. `verify` checks the signed list."""
        listing = self.root.parent / BUNDLE_WITHHELD
        is_listed = self.bundled and listing.is_file()
        return frozenset(listing.read_text("utf-8", "replace").splitlines() if is_listed else ())

    @property
    def case_id(self) -> str:
        return str(self.chain().entries[0].parameters.get("id"))

    @property
    def examiner(self) -> str:
        """Who opened the case."""
        return self.chain().entries[0].examiner

    def extend(self, row: Row) -> Entry:
        """Add a row in memory, if it keeps the rules. The recorder then calls `commit`."""
        chain = self.chain()
        chain.append(row)
        if chain.problems:
            raise IntegrityError(f"Not recorded, as it would break the ledger. {chain.problems[0]}")
        return chain.entries[-1]

    def commit(self, rows: list[Row], staged: list[Path]) -> None:
        """Put the staged files on the disk, and then the rows that record them."""
        revision, self._revision = self._revision, None  # after a failure, all is read anew
        if rows:
            files.sync_all(staged, self.root)
            store.append(self.ledger, rows)
        self._stored += len(rows)
        if revision is not None and len(self._chain.hashes) == self._stored:
            self._revision = store.revision(self.ledger)

    def stored_path(self, file: RecordedFile, producer: Entry) -> str | None:
        """Where in the case the file belongs; None for an exhibit registered in place."""
        folder, _, name = file.path.rpartition("/")
        if name == UNNAMED and producer.outputs.get(PRIVATE, file) != file:
            if producer.parameters.get("in_place") and not self.bundled:
                return None
            name = self.file_name(file, producer)
        return f"{folder}/{portable(name) if os.name == 'nt' else name}"

    def file_name(self, file: RecordedFile, producer: Entry) -> str:
        """The name under which an exhibit was received."""
        if file not in self._names:
            name = unquote(self.private(producer, _StoredName).stored_as, errors="surrogateescape")
            if name in ("", ".", "..") or "/" in name or "\0" in name:
                raise IntegrityError(f"Entry {producer.seq} gives no file name for {file.path}.")
            self._names[file] = name
        return self._names[file]

    def place_of(self, file: RecordedFile) -> Path | None:
        """Where an exhibit that was registered in place is, if it is still there."""
        place = self.places.get(file.sha256) or remembered_place(file.sha256)
        return place if place and place.is_file() else None

    def is_plain(self, path: Path) -> bool:
        """A regular file of the case, reached through no link."""
        return stat.S_ISREG(self.mode_of(path.parts[len(self.root.parts) :]) or 0)

    def mode_of(self, names: Sequence[str]) -> int | None:
        """That of the first link on the way from the root, or else of what is at its end."""
        place, mode = str(self.root), None
        for name in names:
            try:
                status = os.lstat(place := f"{place}{os.sep}{name}")
            except (FileNotFoundError, NotADirectoryError):
                return None
            is_junction = getattr(status, "st_reparse_tag", 0) & _STANDS_FOR_ANOTHER
            if is_junction or stat.S_ISLNK(mode := status.st_mode):
                return stat.S_IFLNK
        return mode

    def matches(self, file: RecordedFile, path: Path) -> bool:
        """A file is hashed again only if it has been written or replaced since the last time."""
        with self._hashing.setdefault(file, threading.Lock()):
            identity = files.identity(path.stat())
            if self._checked.get(file) != identity:
                if files.sha256_of(path) != file.sha256:
                    return False
                self._checked[file] = identity
        return True

    def check_ahead(self, wanted: Sequence[RecordedFile]) -> None:
        """Begin to hash these on another thread. `checked_path` still decides, and reports."""

        def check() -> None:
            for file in wanted:
                with suppress(FidsError, OSError):
                    self.checked_path(file)

        if not self.zipped:  # a thread that is cut off would leave an unpacked exhibit behind
            threading.Thread(target=check, daemon=True).start()

    def forget_checks(self) -> None:
        self._checked.clear()

    def checked_path(self, file: RecordedFile) -> Path:
        """The file's path, once its content is known to have the recorded hash."""
        if known := self._untouched(file):
            return known
        producer = self._chain.producers.get(file) or self.chain().producers.get(file)
        if producer is None:
            raise IntegrityError(f"No entry records {file.path} with the hash {file.sha256}.")
        if (relative := self.stored_path(file, producer)) is not None:
            try:
                return self._checked_at(file, relative)
            except IntegrityError:
                if seq := deleted_copies(self._chain.entries).get(file):
                    exhibit = file.path.split("/")[1]
                    raise NotPossibleError(
                        f"{exhibit} was deleted on disposal, by entry {seq}. To use it again, add "
                        "the file again."
                    ) from None
                raise
        if (place := self.place_of(file)) is None:
            exhibit = file.path.split("/")[1]
            raise NotPossibleError(
                f"{exhibit} is kept outside the case, and is not where it was last seen. "
                f"Say where it is with `fids evidence locate {exhibit} PATH`."
            )
        if not self.matches(file, place):
            raise _not_as_recorded(str(place), "changed")
        return place

    def private(self, entry: Entry, kind: type[T]) -> T:
        """The content of the entry's salted artifact."""
        file = entry.outputs[PRIVATE]
        try:
            content = self._content(file)
        except FileNotFoundError:  # it was staged, and a running command has moved it since
            content = self._content(file)
        return as_written_by_fids(content, kind, file.path.rpartition("/")[2])

    def _content(self, file: RecordedFile) -> object:
        path = self._checked_at(file, file.path)
        if file not in self._contents:
            self._contents[file] = read_private(path, object)
        return self._contents[file]

    def inspect(self, file: RecordedFile, relative: str) -> tuple[State, Path]:
        """How the file is: in its place, or staged by a command that has not moved it yet."""
        if self.zipped:
            self.zipped.fetch(relative)
        placed = self._as_spelled_here(relative)
        if not os.path.lexists(placed):
            staged = self.root / STAGED / relative
            state = self._state(file, staged)
            if state == "sound" or not os.path.lexists(placed):  # or it was moved meanwhile
                return state, staged
        return self._state(file, placed), placed

    def _as_spelled_here(self, relative: str) -> Path:
        """An exhibit has a folder to itself, so it is found though a system respelled its name."""
        path = self.root / relative
        if not relative.startswith("evidence/") or not path.parent.is_dir():
            return path
        found = os.listdir(path.parent)  # noqa: PTH208
        if path.name in found:
            return path
        found = sorted(name for name in found if not is_litter(path.with_name(name)))
        # Bundles of release 0.1.0 have this name in place of one with unusual characters.
        stand_in = ["exhibit"] if self.bundled and "exhibit" in found else []
        return path.with_name(next(iter(respelled(path.name, found) + stand_in), path.name))

    def _state(self, file: RecordedFile, path: Path) -> State:
        try:
            if not self.is_plain(path):
                return "not plain" if os.path.lexists(path) else "missing"
            return "sound" if self.matches(file, path) else "changed"
        except FileNotFoundError:
            return "missing"

    def _checked_at(self, file: RecordedFile, relative: str) -> Path:
        if known := self._untouched(file):
            return known
        state, path = self.inspect(file, relative)
        if state == "missing" and file.path in self.withheld:
            raise NotPossibleError(
                f"This bundle withholds the evidence, and all that could reveal it: "
                f"{len(self.withheld):,} files, among them the exhibits, their names, the findings "
                "and the examiner's notes. `fids status`, `fids log` and `fids verify` work on it. "
                "For anything else, ask for a bundle made without --withhold-evidence."
            )
        if state != "sound":
            raise _not_as_recorded(relative, state)
        self._found[file] = path
        return path

    def _untouched(self, file: RecordedFile) -> Path | None:
        """Where the file was found sound, if the very same file is still there, unwritten."""
        with suppress(KeyError, OSError):
            if files.identity(self._found[file].lstat()) == self._checked[file]:
                return self._found[file]
        return None

    def work_folder(self) -> Path:
        work = self.root / WORK
        if work.is_symlink():
            raise IntegrityError(f"{work} is a link, and would lead outside the case. Remove it.")
        work.mkdir(exist_ok=True)
        return work

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder, removed afterwards; outside the case only if that is read-only."""
        if self.is_read_only:
            with tempfile.TemporaryDirectory(prefix="fids-") as elsewhere:
                yield Path(elsewhere)
            return
        folder = self.work_folder() / f"scratch-{secrets.token_hex(8)}"
        in_use = folder.with_suffix(".lock")  # tells other commands that this is no leftover
        try:
            with files.locked(in_use):
                folder.mkdir()
                yield folder
        finally:
            files.remove(folder)
            files.remove(in_use)
