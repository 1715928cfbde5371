"""`evidence add`: from the paths and hashes that the examiner gives to exhibits."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from forensic_ids.custody import files, hashlists
from forensic_ids.custody.exhibits import Acquisition, Place
from forensic_ids.custody.intake import Consignment, Intake, Taken
from forensic_ids.custody.names import as_text
from forensic_ids.custody.recorder import recording
from forensic_ids.custody.statements import checked_changes
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import IntegrityError, UsageError
from forensic_ids.ledger import home
from forensic_ids.wording import counted, id_ranges

MANY = 10  # so many paths in one command, as a shell's pattern gives them, are one collection
_MOST_REFUSALS = 10  # in the message


def take_evidence(
    workspace: Workspace,
    paths: Iterable[str | Path | Iterable[str | Path]],
    description: str | None,
    acquisition: Acquisition | None,
    sha256: str | None,
    hash_list: Path | None,
    in_place: bool,
    statements: Mapping[str, Any],
) -> list[Taken]:
    """A file that fails its acquisition hash is refused on the record: see `require_matches`."""
    named = [Path(p) for it in paths for p in ([it] if isinstance(it, str | Path) else it)]
    sources, skipped, places = gather(named, workspace.root)
    expected = hashlists.hashes_for(sources, hash_list) if hash_list else {}
    if sha256 is not None:
        if len(sources) > 1 or hash_list:
            raise UsageError("--sha256 is for one file. For several, give only --hash-list.")
        expected = {sources[0]: hashlists.stated_sha256(sha256)}
    changes = checked_changes({k: v for k, v in statements.items() if v is not None})
    said = Consignment(
        description, acquisition or Acquisition(), changes, expected, in_place, places
    )
    with recording(workspace) as recorder:
        return Intake(recorder, sources, said).take_all() + skipped


def require_matches(taken: Sequence[Taken]) -> None:
    if refused := [each for each in taken if each.outcome == "refused"]:
        lines = [f"{it.source} was refused: {it.reason}." for it in refused[:_MOST_REFUSALS]]
        if more := len(refused[_MOST_REFUSALS:]):
            lines.append(f"The same goes for {counted(more, 'more file')}, which the log names.")
        lines.append("The refusal is on the record. Check the hash, or get a sound copy.")
        if others := [each.id for each in taken if each.id]:
            lines.append(f"The other files are in the case: {id_ranges(others)}.")
        raise IntegrityError("\n".join(lines))


def gather(paths: Sequence[Path], case: Path) -> tuple[list[Path], list[Taken], dict[Path, Place]]:
    """The files in the order given and a folder's by name, what is no file, and the collections."""
    found = {path: dict(_contents(path, case)) for path in paths}
    sources = [file for path in paths for file, fault in found[path].items() if not fault]
    everything = {file: fault for inside in found.values() for file, fault in inside.items()}
    skipped = [Taken(as_text(it), "skipped", reason=why) for it, why in everything.items() if why]
    if not sources:
        raise UsageError("There is no file to add in what you named.")
    if unreadable := [source for source in sources if not os.access(source, os.R_OK)]:
        raise UsageError(f"You have no permission to read {unreadable[0]}. Nothing was added.")
    if len(found) >= MANY:
        return sources, skipped, _places(everything, None)
    folders = [_places(inside, path) for path, inside in found.items() if len(inside) > 1]
    return sources, skipped, {file: it for each in folders for file, it in each.items()}


def _contents(path: Path, case: Path) -> Iterator[tuple[Path, str | None]]:
    """Each thing at or under the path, with what it is if it is no file to add."""
    if path.is_file():
        yield path, None
        return
    if not path.is_dir():
        cause = "is not a plain file or a folder" if path.exists() else "does not exist"
        raise UsageError(f"{path} {cause}. Nothing was added.")
    if (folder := path.resolve()).is_relative_to(case):
        raise UsageError(f"{path} is a folder of the case itself. Name the files to add.")
    own = {case: "the case itself", home.user_home().resolve(): "the folder of keys"}
    own = {path / at.relative_to(folder): what for at, what in own.items() if folder in at.parents}
    yield from own.items()
    for found, plain in sorted(files.walk(path)):
        if any(found.is_relative_to(place) for place in own):
            continue
        if plain or found.is_file():
            yield found, None
        else:
            yield found, "a link to a folder" if found.is_dir() else "not a plain file"


def _places(found: Mapping[Path, str | None], named: Path | None) -> dict[Path, Place]:
    """In the folder that was named, or else in the nearest that holds them all."""
    whole = {file: Path(os.path.abspath(file)) for file in found}  # noqa: PTH100
    top = Path(os.path.abspath(named)) if named else _holder(whole.values())  # noqa: PTH100
    names = {it: as_text("/".join(path.parts[len(top.parts) :])) for it, path in whole.items()}
    not_added = {names[file]: fault for file, fault in found.items() if fault}
    places, folder = {}, as_text(top)
    for file in (file for file, fault in found.items() if not fault):
        places[file], not_added = Place("", folder, named is not None, names[file], not_added), {}
    return places


def _holder(paths: Iterable[Path]) -> Path:
    try:
        return Path(os.path.commonpath({path.parent for path in paths}))
    except ValueError:  # they are on several drives
        return Path()
