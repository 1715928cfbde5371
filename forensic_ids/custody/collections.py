"""Files that are handled as one: a folder, many files named at once, or an archive."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Literal

from forensic_ids.custody.exhibits import Exhibit, Place, Placed, exhibits, held_exhibits
from forensic_ids.custody.history import CustodyEvent, chains_of_custody, custody_events
from forensic_ids.custody.software import digest_of
from forensic_ids.custody.workspace import Workspace
from forensic_ids.grouping import grouped
from forensic_ids.identifying import FileName
from forensic_ids.ledger.entries import Action
from forensic_ids.wording import counted, id_ranges

Kind = Literal["folder", "files", "archive"]

_MOST_RANGES = 6


@dataclass(frozen=True)
class CollectedFile:
    """`id` is that of its exhibit. Files with the same content share one."""

    id: str
    name: FileName
    size: int
    sha256: str | None


@dataclass(frozen=True)
class LeftOut:
    """What was in a folder, and is not in the case."""

    name: FileName
    reason: str


@dataclass(frozen=True)
class Collection:
    """`members` are those of the archives among `files`. An archive's id is its exhibit's."""

    id: str
    kind: Kind
    name: FileName
    size: int
    digest: str | None  # None where no file has a known hash
    files: list[CollectedFile]
    members: list[CollectedFile] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(it.id for it in self.files))

    @property
    def numbers(self) -> str:
        return id_ranges(self.ids, _MOST_RANGES)

    @property
    def extent(self) -> str:
        """Such as "1,000 files", with the members of any archives among them."""
        inside = f" and {counted(len(self.members), 'archived member')}" * bool(self.members)
        return counted(len(self.files), "member" if self.kind == "archive" else "file") + inside


def digest(files: Iterable[CollectedFile]) -> str | None:
    """The SHA-256 of the files' hashes, sorted, each on a line. Names and order have no part."""
    hashes = sorted(it.sha256 for it in files if it.sha256)
    return digest_of(hashes) if hashes else None


def collections(workspace: Workspace, held: Sequence[Exhibit]) -> list[Collection]:
    """Each folder or set of files, and each archive that came alone."""
    receipts = sorted(((r.seq, r, it) for it in held for r in it.receipts), key=lambda it: it[0])
    received = grouped((r.place.collection, (r.place, it)) for _, r, it in receipts if r.place)
    refused = grouped(
        (entry.parameters["collection"], workspace.private(entry, Placed).place)
        for entry in workspace.entries()
        if entry.action == Action.REFUSE and "collection" in entry.parameters
    )
    found = [_of_files(id, placed, refused.get(id, [])) for id, placed in received.items()]
    for archive in (it for it in held if it.opened and it.stands_alone):
        members = _members(archive, "")
        size = sum(it.size for it in members)
        found.append(
            Collection(archive.id, "archive", archive.name, size, digest(members), members)
        )
    return found


def _of_files(id: str, placed: list[tuple[Place, Exhibit]], refused: list[Place]) -> Collection:
    named = {(place.name, it.id): it for place, it in placed}  # a second receipt is no second file
    files = [CollectedFile(it.id, name, it.size, it.file.sha256) for (name, _), it in named.items()]
    archives = {it.id: (name, it) for (name, _), it in reversed(named.items()) if it.opened}
    members = [m for name, it in reversed(archives.values()) for m in _members(it, f"{name}/")]
    places, names = [place for place, _ in placed] + refused, {it.name for it in files}
    reasons = {name: why for place in places for name, why in place.not_added.items()}
    reasons |= {it.name: "refused for not matching the acquisition hash" for it in refused}
    left_out = [LeftOut(name, why) for name, why in reasons.items() if name not in names]
    first, size = places[0], sum(it.size for it in files)
    name = re.split(r"[/\\]", first.folder)[-1] or first.folder
    kind: Kind = "folder" if first.whole else "files"
    return Collection(id, kind, name, size, digest(files), files, members, left_out)


def _members(archive: Exhibit, prefix: str) -> list[CollectedFile]:
    return [CollectedFile(it.id, prefix + it.name, it.size, it.sha256) for it in archive.members]


def custody_of(workspace: Workspace, id: str) -> list[CustodyEvent]:
    first, events = held_exhibits(workspace, id, or_members=True)[0], custody_events(workspace)
    if first.id == id.upper():
        return chains_of_custody(events)[first.id.partition(".")[0]]
    held = collections(workspace, exhibits(workspace))
    return joint_custody(events, next(it for it in held if it.id == id.upper()))


def joint_custody(events: Iterable[CustodyEvent], collection: Collection) -> list[CustodyEvent]:
    """The events of a folder's files."""
    ids = set(collection.ids)
    own = (it for it in events if it.collection == collection.id or not ids.isdisjoint(it.exhibits))
    return in_brief(own, ids)


def in_brief(events: Iterable[CustodyEvent], ids: Set[str] = frozenset()) -> list[CustodyEvent]:
    """What one command did to a collection's files is one event, with the details that they share.

    It says which of `ids` it concerns, unless that is all of them.
    """
    joint = []
    keys = (
        ((it.action, it.collection, it.batch) if it.collection else it.seq, it) for it in events
    )
    for like in grouped(keys).values():
        concerned = list(dict.fromkeys(id for it in like for id in it.exhibits if id in ids))
        details = {
            label: text
            for label, text in like[0].details.items()
            if all(it.details.get(label) == text for it in like)
        }
        if len(like) > 1:
            details = {"files": counted(len(like))} | details
        if 0 < len(concerned) < len(ids):
            details = {"exhibits": id_ranges(concerned, _MOST_RANGES)} | details
        last = like[-1].seq if len(like) > 1 else None
        joint.append(replace(like[0], details=details, exhibits=tuple(concerned), last_seq=last))
    return joint
