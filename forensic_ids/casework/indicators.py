"""The examiner's indicator lists in the ledger."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from forensic_ids.casework.analysis import standing_analysis
from forensic_ids.casework.artifacts.indicators import LIST, SOUGHT
from forensic_ids.casework.basis import withdrawal_reasons
from forensic_ids.custody.private import read_private
from forensic_ids.custody.workspace import Workspace
from forensic_ids.flows.indicators import ListResult
from forensic_ids.identifying import FileName, FreeText, GuessableHash
from forensic_ids.ledger.entries import Action


@dataclass(frozen=True)
class Origin:
    """What a list's salted artifact holds."""

    source: FreeText
    name: FileName


@dataclass(frozen=True)
class RecordedList:
    id: str
    seq: int
    time: datetime
    examiner: str
    source: FreeText
    name: FileName
    sha256: GuessableHash
    withdrawn: FreeText | None  # the reason


def source_in(private: Path) -> str:
    return read_private(private, Origin).source


def indicator_results(workspace: Workspace) -> list[ListResult]:
    analysis = standing_analysis(workspace)
    return (analysis.files.optional(SOUGHT) if analysis else None) or []


def indicator_lists(workspace: Workspace) -> list[RecordedList]:
    """Withdrawn or not, oldest first."""
    withdrawn = withdrawal_reasons(workspace, Action.WITHDRAW_INDICATORS, "list")
    return [
        RecordedList(
            id=it.parameters["list"],
            seq=it.seq,
            time=it.time,
            examiner=it.examiner,
            **vars(workspace.private(it, Origin)),
            sha256=it.outputs[LIST].sha256,
            withdrawn=withdrawn.get(it.parameters["list"]),
        )
        for it in workspace.entries()
        if it.action == Action.ADD_INDICATORS
    ]
