"""Comparing the files of a case with its ledger."""

import os
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from forensic_ids.custody import files
from forensic_ids.custody.exhibits import deleted_copies
from forensic_ids.custody.workspace import LOCK, STAGED, WORK, Workspace
from forensic_ids.errors import IntegrityError
from forensic_ids.ledger import store
from forensic_ids.ledger.chain import Chain
from forensic_ids.ledger.entries import RECORD_FOLDERS, Entry, RecordedFile

_LITTER = {".ds_store", "thumbs.db", "desktop.ini", ".directory"}
_MOST_THREADS = 8
_LARGE = 2**17


@dataclass
class Inventory:
    matched: int = 0
    problems: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    not_in_record: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)


def list_files(root: Path) -> dict[str, bool]:
    """Every path in the case, and whether it is a plain file."""
    start = len(root.as_posix().rstrip("/")) + 1
    return {path.as_posix()[start:]: plain for path, plain in files.walk(root)}


def take_inventory(
    workspace: Workspace,
    chain: Chain,
    listing: Mapping[str, bool],
    withheld: Collection[str] = (),
    elsewhere: Iterable[Path] = (),
) -> Inventory:
    """`listing` must be older than `chain`, or a running command's files would look planted."""
    found = Inventory()
    rest = dict(listing)
    deleted = deleted_copies(chain.entries)
    to_hash: list[tuple[RecordedFile, Path, str]] = []
    in_place: dict[RecordedFile, Entry] = {}
    for file, entry in chain.producers.items():
        if file.path in withheld:
            continue
        relative = _stored_path(workspace, file, entry, listing)
        if relative is None:
            if file not in deleted:
                in_place[file] = entry
            continue
        shown = files.as_text(relative)
        if rest.pop(relative, False):
            to_hash.append((file, workspace.root / relative, shown))
            continue
        path = workspace.locate(relative)
        staged = path is not None and path != workspace.root / relative
        if path is None and file in deleted:
            found.remarks.append(f"{shown} was deleted on disposal, by entry {deleted[file]}.")
        elif path is None:
            found.problems.append(f"Missing: {shown} (entry {entry.seq}).")
        elif not workspace.is_plain(path):
            found.problems.append(f"Changed: {shown} is a link, or no plain file.")
        else:
            to_hash.append((file, path, shown))
            if staged:
                rest.pop(f"{STAGED}/{relative}", None)
                found.remarks.append(f"{shown} is still in {STAGED}; the next command moves it.")
    to_hash += _find_in_place(workspace, in_place, elsewhere, found)
    _compare_hashes(workspace, to_hash, found)
    _sort_the_rest(workspace.root, rest, found)
    return found


def _stored_path(
    workspace: Workspace, file: RecordedFile, entry: Entry, listing: Iterable[str]
) -> str | None:
    try:
        return workspace.stored_path(file, entry)
    except IntegrityError:  # the receipt, which has the name, is reported in its turn
        folder = file.path.removesuffix("*")
        return next((path for path in listing if path.startswith(folder)), file.path)


def _find_in_place(
    workspace: Workspace,
    wanted: Mapping[RecordedFile, Entry],
    elsewhere: Iterable[Path],
    found: Inventory,
) -> list[tuple[RecordedFile, Path, str]]:
    """Look only where the verifier says, or this machine remembers: never where the case says."""
    sizes = [entry.parameters.get("size") for entry in wanted.values()]
    workspace.places |= files.by_hash(elsewhere, sizes) if wanted else {}
    located = []
    for file in wanted:
        exhibit = file.path.split("/")[1]
        if place := workspace.place_of(file):
            located.append((file, place, f"{exhibit}, kept at {files.as_text(place)}"))
        else:
            found.unchecked.append(
                f"{exhibit} is kept outside the case, and no file with its hash was found. "
                "Say where it is with --evidence PATH."
            )
    return located


def _compare_hashes(
    workspace: Workspace, wanted: list[tuple[RecordedFile, Path, str]], found: Inventory
) -> None:
    def compare(file: RecordedFile, path: Path, shown: str) -> bool | OSError:
        try:
            try:
                return workspace.matches(file, path)
            except FileNotFoundError:  # it was staged, and a running command has moved it since
                return workspace.matches(
                    file, Path(str(path).replace(f"{os.sep}{Path(STAGED)}", ""))
                )
        except OSError as error:
            return error

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        outcomes = [
            pool.submit(compare, *each) if _is_large(each[1]) else compare(*each) for each in wanted
        ]
    for (file, _, shown), pending in zip(wanted, outcomes, strict=True):
        outcome = pending.result() if isinstance(pending, Future) else pending
        if isinstance(outcome, OSError):
            found.unchecked.append(f"{shown} could not be read: {outcome.strerror}.")
        elif outcome:
            found.matched += 1
        else:
            found.problems.append(f"Changed: {shown} (recorded with SHA-256 {file.sha256}).")


def _is_large(path: Path) -> bool:
    """Whether hashing it takes longer than handing it to a thread."""
    try:
        return path.stat().st_size > _LARGE
    except OSError:
        return False


def _sort_the_rest(root: Path, rest: Mapping[str, bool], found: Inventory) -> None:
    """Every other file is named in one list or another, so that none has a place to hide."""
    for relative, plain in sorted(rest.items()):
        top, shown = relative.partition("/")[0], files.as_text(relative)
        if relative == store.LEDGER or (relative == LOCK and not (root / LOCK).lstat().st_size):
            continue
        if top in RECORD_FOLDERS and not (plain and _is_litter(root, relative)):
            found.problems.append(f"Unrecorded: {shown}.")
        elif top in (WORK, store.JOURNAL):
            found.leftovers.append(shown)
        else:
            found.not_in_record.append(shown)


def _is_litter(root: Path, relative: str) -> bool:
    path = root / relative
    if path.name.startswith("._") and len(path.name) > 2:  # macOS keeps attributes beside a file
        return os.path.lexists(path.with_name(path.name[2:]))
    return path.name.lower() in _LITTER
