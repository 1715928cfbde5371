"""The plans of `indicators add` and `indicators withdraw`."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from forensic_ids.casework.analysis import current_analysis, standing_analysis
from forensic_ids.casework.artifacts.indicators import LIST, LIST_READING, SOUGHT
from forensic_ids.casework.basis import standing_lists
from forensic_ids.casework.indicators import Origin, RecordedList, indicator_lists
from forensic_ids.custody.files import sha256_of
from forensic_ids.custody.names import as_text
from forensic_ids.custody.recorder import Output
from forensic_ids.custody.runner import Runner
from forensic_ids.errors import UsageError, stated_reason
from forensic_ids.findings.indicators import UNLISTED, lists_behind
from forensic_ids.findings.records import Finding
from forensic_ids.flows.indicators import ListReading, ListResult
from forensic_ids.ledger.entries import Action
from forensic_ids.pipeline.analysis import analyze_again
from forensic_ids.pipeline.indicators import read_lists
from forensic_ids.readers.indicators.lists import require_indicators, require_size
from forensic_ids.wording import listed


@dataclass(frozen=True)
class AddedList:
    """`result` is None, and there are no `findings`, unless the case had a current analysis."""

    recorded: RecordedList
    reading: ListReading
    result: ListResult | None
    findings: list[Finding]
    notes: list[str]


def add_list(runner: Runner, path: Path, source: str) -> AddedList:
    workspace, recorder = runner.workspace, runner.recorder
    origin = Origin(stated_reason(source, "--source"), as_text(path.name))
    id = f"IOC{len(indicator_lists(workspace)) + 1:03}"
    was_current = bool(standing_analysis(workspace))
    require_size(path)
    with workspace.scratch() as scratch:
        copy = Path(shutil.copyfile(path, scratch / path.name))
        require_indicators(copy)
        sha256 = sha256_of(copy)
        if same := [it.id for it in standing_lists(workspace) if it.file.sha256 == sha256]:
            raise UsageError(f"The case already holds this list, as {same[0]}.")
        kept = Output(copy, f"artifacts/indicators/{recorder.next_seq:04}-list")
        recorder.record(
            Action.ADD_INDICATORS, parameters={"list": id}, outputs={LIST: kept}, private=origin
        )
    recorded = indicator_lists(workspace)[-1]
    reading = read_lists(runner, standing_lists(workspace)[-1:]).read(LIST_READING.of(id))
    if not was_current:
        return AddedList(recorded, reading, None, [], [])
    analyze_again(runner)
    analysis = current_analysis(workspace)
    [result] = (it for it in analysis.files.read(SOUGHT) if it.id == id)
    hits = [it for it in analysis.document.findings if id in lists_behind(it)]
    notes = [it for it in analysis.document.notes if it.startswith(UNLISTED)]
    if lapsed := [it.id for it in analysis.document.findings if it.lapsed]:
        notes.append(
            f"{listed(lapsed, 10)} changed after you reviewed {'them' if lapsed[1:] else 'it'}, "
            "so review again with `fids review`."
        )
    return AddedList(recorded, reading, result, hits, notes)


def withdraw_list(runner: Runner, id: str, reason: str) -> RecordedList:
    workspace, id = runner.workspace, id.strip().upper()
    if id not in (it.id for it in standing_lists(workspace)):
        raise UsageError(f"No list {id} is in force. `fids indicators list` shows them all.")
    private = {"reason": stated_reason(reason, "--reason")}
    was_current = bool(standing_analysis(workspace))
    runner.recorder.record(Action.WITHDRAW_INDICATORS, parameters={"list": id}, private=private)
    if was_current:
        analyze_again(runner)
    return next(it for it in indicator_lists(workspace) if it.id == id)
