"""The chain of custody, as the ledger tells it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from forensic_ids.custody.exhibits import exhibit_ids, statements_in
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.workspace import Workspace
from forensic_ids.grouping import grouped
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.wording import id_ranges


@dataclass(frozen=True)
class CustodyEvent:
    seq: int
    time: datetime
    examiner: str
    action: str
    summary: str
    details: dict[str, str]  # plain label -> text, in the order to print
    exhibits: tuple[str, ...]  # empty where it concerns the case as a whole
    collection: str | None = None  # of a receipt or a refusal
    batch: int | None = None
    last_seq: int | None = None  # where it stands for many like entries

    @property
    def entries(self) -> str:
        return f"{self.seq}–{self.last_seq}" if self.last_seq else str(self.seq)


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
    Action.PASSWORD: "Password given",
    Action.LOCATE: "Found at a new place",
    Action.TRANSFER: "Transferred",
    Action.ACCESS: "Accessed",
    Action.DISPOSE: "Disposed of",
    Action.NOTE: "Note",
    Action.CORRECT: "Correction",
    Action.EXPORT: "Exported",
}
_NOT_SHOWN = {
    *("certificates", "batch", "batch_size", "name", "stored_as", "accessed", "changed"),
    *("collection", "place", "password"),
}


def custody_events(workspace: Workspace) -> list[CustodyEvent]:
    """Every entry that is a matter of custody, not of analysis."""
    events = []
    for entry in workspace.entries():
        if entry.action in SUMMARIES:
            private = workspace.private(entry, dict) if PRIVATE in entry.outputs else {}
            facts = {**private, **entry.parameters, "statements": statements_in(entry, private)}
            facts["original_folder"] = (private.get("place") or {}).get("folder")
            named = (name.removeprefix("exhibit/") for name in entry.inputs)
            if members := [id for id in named if re.fullmatch(r"E\d+\.\d+", id)]:
                facts["members"] = id_ranges(members)
            events.append(
                CustodyEvent(
                    entry.seq,
                    entry.time,
                    entry.examiner,
                    entry.action,
                    SUMMARIES[entry.action],
                    dict(_details(facts)),
                    tuple(exhibit_ids(entry)),
                    entry.parameters.get("collection"),
                    entry.parameters.get("batch"),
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
        elif key in _NOT_SHOWN:
            continue
        elif isinstance(value, dict):
            yield from _details(value, f"{label}: ")
        elif value is not None and value is not False:
            yield label, _text(value)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {item or 'unlabelled'}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def like_runs(entries: Iterable[Entry], shortest: int = 10) -> Iterator[list[Entry]]:
    """Each entry alone, but as one a collection's receipts, and a long run of the same action."""
    for (what, _), like in groupby(
        entries, lambda it: (it.parameters.get("collection", it.action), it.examiner)
    ):
        run = list(like)
        yield from [run] if len(run) >= shortest or what != run[0].action else ([it] for it in run)
