"""The exhibits and their custody, as the ledger tells them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol, TypeVar

import msgspec

from forensic_ids.custody.names import as_text
from forensic_ids.custody.private import PRIVATE, as_written_by_fids
from forensic_ids.custody.statements import Statements, restate
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import UsageError
from forensic_ids.grouping import grouped
from forensic_ids.ledger.chain import deleted_copies
from forensic_ids.ledger.entries import Action, Entry, RecordedFile


class Acquisition(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How the evidence was collected, in the examiner's words: fids did not see it happen."""

    by: str | None = None
    when: str | None = None
    where: str | None = None
    tool: str | None = None
    authority: str | None = None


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


@dataclass(frozen=True)
class Receipt(Origin):
    seq: int
    time: datetime
    examiner: str
    acquisition_hashes: dict[str, str]  # by algorithm; each matched on receipt


@dataclass(frozen=True)
class Exhibit:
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
    found: dict[str, Exhibit] = {}
    roles: dict[str, str] = {}
    for entry in workspace.entries():
        if entry.action == Action.ANALYSIS:
            roles = entry.parameters.get("roles", {})
        elif entry.action in (Action.ADD, Action.RECEIPT, Action.SET, Action.DISPOSE):
            for id in exhibit_ids(entry):
                found[id] = _updated(found.get(id), id, entry, workspace)
    deleted = deleted_copies(workspace.entries())
    return [
        replace(exhibit, analysed_as=roles.get(id), deleted=exhibit.file in deleted)
        for id, exhibit in found.items()
    ]


def _updated(exhibit: Exhibit | None, id: str, entry: Entry, workspace: Workspace) -> Exhibit:
    facts = entry.parameters
    private = workspace.private(entry, dict) if PRIVATE in entry.outputs else {}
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
    changes = _statements(entry, private)
    return replace(
        exhibit,
        receipts=exhibit.receipts + receipts,
        statements=restate(exhibit.statements, changes),
        stated_in=exhibit.stated_in + ((entry.seq,) if changes else ()),
        disposed=entry.action == Action.DISPOSE or (exhibit.disposed and not receipts),
    )


def _statements(entry: Entry, private: Mapping[str, Any]) -> dict[str, Any]:
    return {**entry.parameters.get("statements", {}), **private.get("statements", {})}


class _Numbered(Protocol):
    @property
    def id(self) -> str: ...


N = TypeVar("N", bound=_Numbered)


def select(held: list[N], ids: Iterable[str]) -> list[N]:
    by_id = {exhibit.id: exhibit for exhibit in held}
    wanted = list(dict.fromkeys(id.upper() for id in ids))
    if unknown := [id for id in wanted if id not in by_id]:
        raise UsageError(f"There is no exhibit {unknown[0]}. `fids evidence list` shows them all.")
    return [by_id[id] for id in wanted]


def named_exhibits(workspace: Workspace, ids: str | Iterable[str]) -> list[Exhibit]:
    wanted = [ids] if isinstance(ids, str) else list(ids)
    return select(exhibits(workspace), wanted) if wanted else []


@dataclass(frozen=True)
class CustodyEvent:
    seq: int
    time: datetime
    examiner: str
    action: str
    summary: str
    details: dict[str, str]  # plain label -> text, in the order to print
    exhibits: tuple[str, ...]  # empty where it concerns the case as a whole


SUMMARIES = {
    Action.INIT: "Case opened",
    Action.RESUME: "Resumed from an earlier copy",
    Action.CLOSE: "Case closed",
    Action.REOPEN: "Case reopened",
    Action.ENROL: "Key enrolled",
    Action.REVOKE: "Key revoked",
    Action.ADD: "Received",
    Action.RECEIPT: "Received again",
    Action.REFUSE: "Refused: the acquisition hash does not match",
    Action.SET: "Examiner's statement",
    Action.LOCATE: "Found at a new place",
    Action.TRANSFER: "Transferred",
    Action.ACCESS: "Accessed",
    Action.DISPOSE: "Disposed of",
    Action.NOTE: "Note",
    Action.CORRECT: "Correction",
    Action.EXPORT: "Exported",
}
_NOT_SHOWN = {"certificates", "batch", "batch_size", "name", "stored_as", "accessed", "changed"}


def custody_events(workspace: Workspace) -> list[CustodyEvent]:
    """Every entry that is a matter of custody, not of analysis."""
    events = []
    for entry in workspace.entries():
        if entry.action in SUMMARIES:
            private = workspace.private(entry, dict) if PRIVATE in entry.outputs else {}
            facts = {**private, **entry.parameters, "statements": _statements(entry, private)}
            events.append(
                CustodyEvent(
                    entry.seq,
                    entry.time,
                    entry.examiner,
                    entry.action,
                    SUMMARIES[entry.action],
                    dict(_details(facts)),
                    tuple(exhibit_ids(entry)),
                )
            )
    return events


def chains_of_custody(events: Iterable[CustodyEvent]) -> dict[str, list[CustodyEvent]]:
    """Each exhibit's events, by its id."""
    return grouped((id, event) for event in events for id in event.exhibits)


def _details(facts: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        label = prefix + key.replace("_", " ")
        if key == "statements" and isinstance(value, dict):
            for name, stated in value.items():
                yield name.replace("_", " "), "withdrawn" if stated is None else _text(stated)
        elif isinstance(value, dict):
            yield from _details(value, f"{label}: ")
        elif key not in _NOT_SHOWN and value is not None and value is not False:
            yield label, _text(value)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {item or 'unlabelled'}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
