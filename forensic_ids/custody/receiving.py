"""`evidence add`: from the paths and hashes that the examiner gives to exhibits."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from forensic_ids.custody import files, hashlists
from forensic_ids.custody.exhibits import Acquisition
from forensic_ids.custody.intake import Consignment, Intake, Taken
from forensic_ids.custody.names import as_text
from forensic_ids.custody.recorder import recording
from forensic_ids.custody.statements import checked_changes
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import IntegrityError, UsageError
from forensic_ids.ledger import home


def take_evidence(
    workspace: Workspace,
    named: list[Path],
    description: str | None,
    acquisition: Acquisition | None,
    sha256: str | None,
    hash_list: Path | None,
    in_place: bool,
    statements: Mapping[str, Any],
) -> list[Taken]:
    """Raises IntegrityError for a file that fails its acquisition hash, once the others are in."""
    sources, skipped = gather(named, workspace.root)
    expected = hashlists.hashes_for(sources, hash_list) if hash_list else {}
    if sha256 is not None:
        if len(sources) > 1 or hash_list:
            raise UsageError("--sha256 is for one file. For several, give only --hash-list.")
        expected = {sources[0]: hashlists.stated_sha256(sha256)}
    changes = checked_changes({k: v for k, v in statements.items() if v is not None})
    said = Consignment(description, acquisition or Acquisition(), changes, expected, in_place)
    with recording(workspace) as recorder:
        taken = Intake(recorder, sources, said).take_all()
    if refused := [each for each in taken if each.outcome == "refused"]:
        lines = [f"{each.source} was refused: {each.reason}." for each in refused]
        lines.append("The refusal is on the record. Check the hash, or get a sound copy.")
        if others := [each.id for each in taken if each.id]:
            lines.append(f"The other files are in the case: {', '.join(others)}.")
        raise IntegrityError("\n".join(lines))
    return taken + skipped


def gather(paths: Iterable[Path], case: Path) -> tuple[list[Path], list[Taken]]:
    """The files in the order given, a folder's by name, and what in the folders is no file."""
    sources, skipped = [], []
    for path in paths:
        if path.is_file():
            sources.append(path)
        elif not path.is_dir():
            cause = "is not a plain file or a folder" if path.exists() else "does not exist"
            raise UsageError(f"{path} {cause}. Nothing was added.")
        elif path.resolve().is_relative_to(case):
            raise UsageError(f"{path} is a folder of the case itself. Name the files to add.")
        else:
            own = {case: "the case itself", home.user_home().resolve(): "the folder of keys"}
            own = {place: what for place, what in own.items() if path.resolve() in place.parents}
            skipped += [Taken(as_text(at), "skipped", reason=what) for at, what in own.items()]
            for found in sorted(found for found, _ in files.walk(path)):
                if any(found.parent.resolve().is_relative_to(place) for place in own):
                    continue
                if found.is_file():
                    sources.append(found)
                else:
                    reason = "a link to a folder" if found.is_dir() else "not a plain file"
                    skipped.append(Taken(as_text(found), "skipped", reason=reason))
    if not sources:
        raise UsageError("There is no file to add in what you named.")
    if unreadable := [source for source in sources if not os.access(source, os.R_OK)]:
        raise UsageError(f"You may not read {unreadable[0]}. Nothing was added.")
    return sources, skipped
