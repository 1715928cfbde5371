"""Entries about what becomes of a case and its exhibits. Free text goes in a salted artifact."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from forensic_ids.custody import files
from forensic_ids.custody.exhibits import Exhibit, exhibit_ids, held_exhibits
from forensic_ids.custody.names import as_text
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.statements import checked_changes, for_the_record
from forensic_ids.errors import IntegrityError, UsageError
from forensic_ids.ledger import home
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.ledger.heads import undeclared_departure
from forensic_ids.wording import id_ranges


def as_inputs(exhibits: Sequence[Exhibit]) -> dict[str, RecordedFile]:
    return {f"exhibit/{exhibit.id}": exhibit.file for exhibit in exhibits}


def stated(
    recorder: Recorder,
    action: str,
    words: Mapping[str, str | None],
    exhibits: Sequence[Exhibit] = (),
    **parameters: object,
) -> Entry:
    """Record the examiner's words. The first of them is required."""
    label, text = next(iter(words.items()))
    if not (text and text.strip()):
        raise UsageError(f"The {label.replace('_', ' ')} is empty. Say what is to be recorded.")
    private = {key: as_text(text) for key, text in words.items() if text}
    return recorder.record(
        action, parameters=parameters, inputs=as_inputs(exhibits), private=private
    )


def resume(recorder: Recorder, reason: str) -> Entry:
    chain = recorder.workspace.chain()
    left = home.remembered_head(chain.entries[0].case_uid)
    state = undeclared_departure(chain, left)
    if left is None or state is None:
        raise UsageError(
            "This copy of the case holds every entry made on this machine, so there is no gap."
        )
    gap = {"state": state, "left_entries": left.entries, "left_head": left.head}
    return stated(recorder, Action.RESUME, {"reason": reason}, (), **gap)


def dispose(
    recorder: Recorder, exhibits: Sequence[Exhibit], words: Mapping[str, str | None], delete: bool
) -> Entry:
    workspace = recorder.workspace
    if delete and (outside := [exhibit.id for exhibit in exhibits if exhibit.in_place]):
        raise UsageError(f"{outside[0]} is kept outside the case, where fids deletes nothing.")
    copies = [
        workspace.checked_path(each.file)  # so that a changed exhibit cannot vanish unnoticed
        for each in (exhibits if delete else ())
        if not each.deleted or any(workspace.root.glob(f"evidence/{each.id}/*"))
    ]
    entry = stated(recorder, Action.DISPOSE, words, exhibits, deleted=delete)
    for path in copies:
        files.remove(path)
    return entry


def locate(recorder: Recorder, exhibits: Sequence[Exhibit], place: Path) -> Entry:
    if not (outside := [it for it in exhibits if it.in_place]):
        raise UsageError(
            f"{exhibits[0].id} is held in the case. To restore it, add the file again."
        )
    found = files.by_hash([place], {it.size for it in outside})
    if lost := id_ranges(it.id for it in outside if it.file.sha256 not in found):
        if place.is_dir():
            raise UsageError(f"No file in {place} has the hash of {lost}. Name another place.")
        raise IntegrityError(f"{place} does not have the hash of {lost}.")
    for exhibit in outside:
        home.remember_place(exhibit.file.sha256, found[exhibit.file.sha256])
    path = place.resolve() if len(outside) > 1 else found[outside[0].file.sha256]
    return stated(recorder, Action.LOCATE, {"path": str(path)}, outside)


def set_statements(
    recorder: Recorder, exhibits: Sequence[Exhibit], statements: Mapping[str, Any]
) -> Entry:
    if not statements:
        raise UsageError("Say what to set, such as --role or --timezone.")
    facts, worded = for_the_record(checked_changes(statements))
    inputs = as_inputs(exhibits)
    return recorder.record(Action.SET, parameters=facts, inputs=inputs, private=worded or None)


def correct(recorder: Recorder, seq: int, text: str) -> Entry:
    entries = recorder.workspace.entries()
    if not 1 <= seq <= len(entries):
        raise UsageError(f"There is no entry {seq}: the ledger has 1 to {len(entries)}.")
    concerned = held_exhibits(recorder.workspace, exhibit_ids(entries[seq - 1]))
    return stated(recorder, Action.CORRECT, {"correction": text}, concerned, corrects=seq)


def reopen(recorder: Recorder, reason: str) -> Entry:
    if not recorder.workspace.chain().closed:
        raise UsageError("The case is not closed.")
    return stated(recorder, Action.REOPEN, {"reason": reason})
