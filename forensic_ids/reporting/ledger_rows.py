"""The ledger in outline, as a report's appendix gives it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from forensic_ids.custody.exhibits import exhibit_ids
from forensic_ids.custody.history import SUMMARIES
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.wording import counted, id_ranges, listed, ranges

_ROWS_AT_EACH_END = 10
_COMPUTING = "Computed by the software"
_DOINGS = SUMMARIES | {
    Action.ANALYSIS: "Analysis completed",
    Action.VALIDATION: "Validation study completed",
    Action.LABEL: "Traffic labelled by the examiner",
    Action.WITHDRAW_LABEL: "Label withdrawn",
    Action.ADD_INDICATORS: "List of indicators added",
    Action.WITHDRAW_INDICATORS: "List of indicators withdrawn",
    Action.FINDING: "Finding recorded by the examiner",
    Action.REVIEW: "Findings reviewed",
    Action.MODEL_IMPORT: "Model imported",
    Action.REPORT_INPUTS: "Text for a report recorded",
    Action.REPORT: "Report issued",
}


@dataclass(frozen=True)
class LedgerRow:
    """Entries that follow each other, with the last one's time and hash."""

    entries: str
    time: datetime
    examiner: str
    doing: str
    concerns: str
    sha256: str


def ledger_rows(entries: Sequence[Entry]) -> list[LedgerRow]:
    """A row for each run of like entries. The middle of a long ledger is one row of counts."""
    runs = [list(run) for _, run in groupby(entries, lambda it: (_doing(it), it.examiner))]
    if len(runs) > 2 * _ROWS_AT_EACH_END + 1:
        middle = slice(_ROWS_AT_EACH_END, -_ROWS_AT_EACH_END)
        runs[middle] = [[entry for run in runs[middle] for entry in run]]
    return [_row(run) for run in runs]


def _doing(entry: Entry) -> str:
    if entry.is_step:
        return _COMPUTING
    return _DOINGS.get(entry.action) or entry.action.replace("-", " ").capitalize()


def _row(run: Sequence[Entry]) -> LedgerRow:
    doings = Counter(map(_doing, run))
    doing = "; ".join(
        f"{it} ({counted(n, 'entry')})" if run[1:] else it for it, n in doings.items()
    )
    if len(doings) > 1:
        concerns = ""
    elif run[0].is_step:
        concerns = listed(dict.fromkeys(it.action for it in run), 20)
    else:
        concerns = id_ranges((id for it in run for id in exhibit_ids(it)), 4)
    examiners = listed(dict.fromkeys(it.examiner for it in run), 3)
    numbers = ranges(it.seq for it in run)
    return LedgerRow(numbers, run[-1].time, examiners, doing, concerns, run[-1].sha256)
