"""Comparing the files of a case with its ledger."""

import os
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from forensic_ids.custody import files
from forensic_ids.custody.names import as_text, is_litter
from forensic_ids.custody.workspace import LOCK, STAGED, WORK, State, Workspace
from forensic_ids.errors import IntegrityError
from forensic_ids.ledger import store
from forensic_ids.ledger.chain import Chain, deleted_copies
from forensic_ids.ledger.entries import RECORD_FOLDERS, Entry, RecordedFile

_FAULTS = {
    "changed": "Changed: {name} (recorded with SHA-256 {sha256}).",
    "not plain": "Changed: {name} is a link, or is not a plain file.",
    "missing": "Missing: {name} (entry {seq}).",
}
_MOST_THREADS = 8
_LARGE = 2**17


@dataclass
class Inventory:
    matched: int = 0
    problems: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    not_in_record: list[str] = field(default_factory=list)
    litter: set[str] = field(default_factory=set)  # among those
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
    held: dict[RecordedFile, str] = {}
    in_place: dict[RecordedFile, Entry] = {}
    for file, entry in chain.producers.items():
        if file.path in withheld:
            continue
        if (relative := _stored_path(workspace, file, entry, listing)) is not None:
            held[file] = relative
        elif file not in deleted:
            in_place[file] = entry
    for (file, relative), outcome in zip(held.items(), _inspect_all(workspace, held), strict=True):
        rest.pop(relative, None)
        shown = as_text(relative)
        if isinstance(outcome, OSError):
            found.unchecked.append(f"{shown} could not be read: {outcome.strerror}.")
            continue
        state, path = outcome
        spelled = f"{relative.rpartition('/')[0]}/{path.name}"
        rest.pop(spelled, None)
        if state == "missing" and file in deleted:
            found.remarks.append(f"{shown} was deleted on disposal, by entry {deleted[file]}.")
        elif state != "sound":
            seq = chain.producers[file].seq
            found.problems.append(_FAULTS[state].format(name=shown, seq=seq, sha256=file.sha256))
        else:
            found.matched += 1
            if spelled != relative:
                found.remarks.append(f"{shown} is here under the name {as_text(path.name)}.")
            elif relative not in listing and path != workspace.root / relative:
                rest.pop(f"{STAGED}/{relative}", None)
                found.remarks.append(f"{shown} is still in {STAGED}; the next command moves it.")
    _check_in_place(workspace, in_place, elsewhere, found)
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


def _check_in_place(
    workspace: Workspace,
    wanted: Mapping[RecordedFile, Entry],
    elsewhere: Iterable[Path],
    found: Inventory,
) -> None:
    """Look only where the verifier says, or this machine remembers: never where the case says."""
    sizes = [entry.parameters.get("size") for entry in wanted.values()]
    workspace.places |= files.by_hash(elsewhere, sizes) if wanted else {}
    for file in wanted:
        exhibit, place = file.path.split("/")[1], workspace.place_of(file)
        if place is None:
            found.unchecked.append(
                f"{exhibit} is kept outside the case, and no file with its hash was found. "
                "Say where it is with --evidence PATH."
            )
        elif file.sha256 in workspace.places or workspace.matches(file, place):
            found.matched += 1
        else:
            name = f"{exhibit}, kept at {as_text(place)}"
            found.problems.append(_FAULTS["changed"].format(name=name, sha256=file.sha256))


def _inspect_all(
    workspace: Workspace, held: Mapping[RecordedFile, str]
) -> list[tuple[State, Path] | OSError]:
    def inspect(file: RecordedFile, relative: str) -> tuple[State, Path] | OSError:
        try:
            return workspace.inspect(file, relative)
        except OSError as error:
            return error

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        outcomes = [
            pool.submit(inspect, file, relative)
            if _is_large(f"{workspace.root}/{relative}")
            else inspect(file, relative)
            for file, relative in held.items()
        ]
    return [each.result() if isinstance(each, Future) else each for each in outcomes]


def _is_large(path: str) -> bool:
    """Whether hashing it takes longer than handing it to a thread."""
    try:
        return os.lstat(path).st_size > _LARGE
    except OSError:
        return False


def _sort_the_rest(root: Path, rest: Mapping[str, bool], found: Inventory) -> None:
    """Every other file is named in one list or another, so that none has a place to hide."""
    for relative, plain in sorted(rest.items()):
        top, shown = relative.partition("/")[0], as_text(relative)
        if relative == store.LEDGER or (relative == LOCK and not (root / LOCK).lstat().st_size):
            continue
        if plain and is_litter(root / relative):
            found.litter.add(shown)
            found.not_in_record.append(shown)
        elif top in RECORD_FOLDERS:
            found.problems.append(f"Unrecorded: {shown}.")
        elif top in (WORK, store.JOURNAL):
            found.leftovers.append(shown)
        else:
            found.not_in_record.append(shown)
