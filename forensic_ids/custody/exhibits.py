"""The exhibits and the members of archives, as the ledger tells them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Protocol, TypeVar

import msgspec

from forensic_ids.custody.names import as_text
from forensic_ids.custody.private import PRIVATE, as_written_by_fids
from forensic_ids.custody.statements import Statements, restate
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import read_json
from forensic_ids.errors import UsageError
from forensic_ids.grouping import grouped
from forensic_ids.ledger.chain import deleted_copies
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.listings import LISTING, Listing, Member

OPENING = "open-archive"  # the step that lists an archive's members


class Acquisition(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How the evidence was collected, in the examiner's words: fids did not see it happen."""

    by: str | None = None
    when: str | None = None
    where: str | None = None
    tool: str | None = None
    authority: str | None = None


@dataclass(frozen=True)
class Place:
    """Where a file stood in the collection with which it came."""

    collection: str
    folder: str
    whole: bool  # the folder itself was named, and not files in it
    name: str  # from the folder down
    not_added: dict[str, str] = field(default_factory=dict)  # why, by name; with the first file


@dataclass(frozen=True)
class Placed:
    """The private part of an entry that names a collection, as far as that goes."""

    place: Place


@dataclass(frozen=True)
class Origin:
    """The private part of a receipt."""

    name: str
    stored_as: str  # the name's exact bytes, percent-encoded
    original_path: str
    link_target: str | None
    modified: datetime | None
    accessed: datetime | None
    changed: datetime | None
    description: str | None
    acquisition: Acquisition
    place: Place | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Receipt(Origin):
    seq: int
    time: datetime
    examiner: str
    acquisition_hashes: dict[str, str]  # by algorithm; each matched on receipt


@dataclass(frozen=True)
class Password:
    """The private part of the entry that gives one. Nothing shows it."""

    password: str


@dataclass(frozen=True)
class Opened:
    """An archive's latest listing, and the passwords with which it was made."""

    file: RecordedFile
    passwords: tuple[RecordedFile, ...]
    listing: Listing


@dataclass(frozen=True)
class Exhibit:
    """A member has its own id, name, size and statements. The rest is its archive's."""

    id: str
    file: RecordedFile
    name: str
    path: str  # of the copy, in the case. The ledger has * in place of the name.
    size: int
    md5: str
    sha1: str
    batch: int  # the same for exhibits that one command added
    in_place: bool  # registered where it lies, and not copied
    receipts: tuple[Receipt, ...]
    statements: Statements
    stated_in: tuple[int, ...]  # the entries that made the statements
    disposed: bool = False
    deleted: bool = False  # the case's copy, on disposal
    analysed_as: str | None = None  # the role in the latest analysis
    within: tuple[str, ...] = ()  # the collections that hold it, and then its archive
    passwords: tuple[RecordedFile, ...] = ()
    opened: Opened | None = None
    members: tuple["Exhibit", ...] = ()
    member: Member | None = None

    @property
    def sha256(self) -> str | None:
        return self.member.sha256 if self.member else self.file.sha256

    @property
    def stands_alone(self) -> bool:
        """Whether it first came by itself, and not in a collection."""
        return self.receipts[0].place is None

    @property
    def role(self) -> str | None:
        return self.statements.role or self.analysed_as

    @property
    def received(self) -> datetime:
        return self.receipts[0].time

    @property
    def description(self) -> str | None:
        return next((r.description for r in reversed(self.receipts) if r.description), None)


def exhibit_ids(entry: Entry) -> list[str]:
    """The exhibits that an entry takes in or uses directly."""
    paths = (file.path for file in (*entry.outputs.values(), *entry.inputs.values()))
    return list(dict.fromkeys(p.split("/")[1] for p in paths if p.startswith("evidence/")))


def exhibits(workspace: Workspace) -> list[Exhibit]:
    """The files in custody. An archive's members are in its `members`."""
    found: dict[str, Exhibit] = {}
    roles: dict[str, str] = {}
    for entry in workspace.entries():
        if entry.action == Action.ANALYSIS:
            roles = entry.parameters.get("roles", {})
        elif entry.action == OPENING:
            for id in exhibit_ids(entry):
                found[id] = _as_opened(found[id], entry, workspace)
        elif entry.action == Action.PASSWORD:
            for id in exhibit_ids(entry):
                passwords = (*found[id].passwords, entry.outputs[PRIVATE])
                found[id] = replace(found[id], passwords=passwords)
        elif entry.action in (Action.ADD, Action.RECEIPT, Action.SET, Action.DISPOSE):
            private = workspace.private(entry, dict) if PRIVATE in entry.outputs else {}
            for id in exhibit_ids(entry):
                found[id] = _updated(found.get(id), id, entry, private, workspace)
    deleted = deleted_copies(workspace.entries())
    return [_finished(replace(it, deleted=it.file in deleted), roles) for it in found.values()]


def readable(held: Iterable[Exhibit]) -> list[Exhibit]:
    """What an analysis reads: each file, but an archive's members in place of the archive."""
    return [each for it in held for each in it.members or (it,)]


def _as_opened(archive: Exhibit, entry: Entry, workspace: Workspace) -> Exhibit:
    file = entry.outputs[LISTING]
    listing = read_json(workspace.checked_path(file), Listing)
    passwords = tuple(it for name, it in entry.inputs.items() if name != "exhibit")
    earlier = {it.id: it for it in archive.members}  # with what has been stated of them
    members = []
    for member in listing.members:
        id = f"{archive.id}.{member.number}"
        known = earlier.get(id, archive)
        members.append(
            replace(known, id=id, name=member.name, size=member.size, member=member, members=())
        )
    return replace(archive, opened=Opened(file, passwords, listing), members=tuple(members))


def _finished(exhibit: Exhibit, roles: Mapping[str, str]) -> Exhibit:
    within = tuple(dict.fromkeys(it.place.collection for it in exhibit.receipts if it.place))
    shared = ("receipts", "disposed", "deleted", "passwords", "opened")
    inherited = {name: getattr(exhibit, name) for name in shared}
    members = tuple(
        replace(
            it,
            **inherited,
            md5="",
            sha1="",
            analysed_as=roles.get(it.id),
            within=(*within, exhibit.id),
        )
        for it in exhibit.members
    )
    return replace(exhibit, analysed_as=roles.get(exhibit.id), within=within, members=members)


def _updated(
    exhibit: Exhibit | None, id: str, entry: Entry, private: dict[str, Any], workspace: Workspace
) -> Exhibit:
    facts = entry.parameters
    receipts: tuple[Receipt, ...] = ()
    if entry.action in (Action.ADD, Action.RECEIPT):
        receipts = (
            Receipt(
                **vars(as_written_by_fids(private, Origin, f"The receipt of {id}")),
                seq=entry.seq,
                time=entry.time,
                examiner=entry.examiner,
                acquisition_hashes=facts["acquisition_hashes"],
            ),
        )
    exhibit = exhibit or Exhibit(
        id=id,
        file=entry.outputs["exhibit"],
        name=receipts[0].name,
        path=as_text(workspace.stored_path(entry.outputs["exhibit"], entry) or f"evidence/{id}/*"),
        size=facts["size"],
        md5=facts["md5"],
        sha1=facts["sha1"],
        batch=facts["batch"],
        in_place=facts["in_place"],
        receipts=(),
        statements=Statements(),
        stated_in=(),
    )
    if changes := statements_in(entry, private):
        whole = entry.action != Action.SET or f"exhibit/{id}" in entry.inputs
        members = tuple(
            _restated(it, changes, entry) if whole or f"exhibit/{it.id}" in entry.inputs else it
            for it in exhibit.members
        )
        exhibit = replace(_restated(exhibit, changes, entry) if whole else exhibit, members=members)
    return replace(
        exhibit,
        receipts=exhibit.receipts + receipts,
        disposed=entry.action == Action.DISPOSE or (exhibit.disposed and not receipts),
    )


def _restated(exhibit: Exhibit, changes: Mapping[str, Any], entry: Entry) -> Exhibit:
    statements = restate(exhibit.statements, changes)
    return replace(exhibit, statements=statements, stated_in=(*exhibit.stated_in, entry.seq))


def statements_in(entry: Entry, private: Mapping[str, Any]) -> dict[str, Any]:
    return {**entry.parameters.get("statements", {}), **private.get("statements", {})}


class _Numbered(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def within(self) -> tuple[str, ...]: ...


N = TypeVar("N", bound=_Numbered)


def select(held: Sequence[N], ids: str | Iterable[str]) -> list[N]:
    """The exhibits with these ids. The id of a collection or an archive stands for all in it."""
    by_id = grouped((id, it) for it in held for id in it.within) | {it.id: [it] for it in held}
    wanted = [id.upper() for id in ([ids] if isinstance(ids, str) else ids)]
    if unknown := [id for id in wanted if id not in by_id]:
        what = "collection" if unknown[0].startswith("C") else "exhibit"
        raise UsageError(f"There is no {what} {unknown[0]}. `fids evidence list` shows them all.")
    return list({it.id: it for id in wanted for it in by_id[id]}.values())


def named_exhibits(workspace: Workspace, ids: str | Iterable[str]) -> list[Exhibit]:
    """For work on the content: an archive stands for its members."""
    return select(readable(exhibits(workspace)), ids)


def one_exhibit(workspace: Workspace, id: str) -> Exhibit:
    first = named_exhibits(workspace, id)[0]
    if first.id != id.upper():
        raise UsageError(
            f"{id.upper()} is a collection. Name one of its files, such as {first.id}; "
            f"`fids evidence list {id.upper()}` shows them all."
        )
    return first


def held_exhibits(
    workspace: Workspace, ids: str | Iterable[str], or_members: bool = False
) -> list[Exhibit]:
    """For custody: an archive stands for itself."""
    if not (wanted := [ids] if isinstance(ids, str) else list(ids)):
        return []
    held = exhibits(workspace)
    members = [replace(member, within=()) for it in held for member in it.members]
    chosen = select([*held, *members], wanted)
    if not or_members and (inside := [it.id for it in chosen if it.member]):
        archive = inside[0].partition(".")[0]
        raise UsageError(f"{inside[0]} is held only as part of its archive. Name {archive}.")
    return chosen
