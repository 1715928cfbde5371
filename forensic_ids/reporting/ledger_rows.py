"""The ledger as a report's appendix lists it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from forensic_ids.custody.exhibits import exhibit_ids
from forensic_ids.custody.history import like_runs
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.reporting.standards import phase_of
from forensic_ids.wording import id_ranges, listed, ranges

_MOST_LEDGER_ROWS = 200


@dataclass(frozen=True)
class LedgerRow:
    """One entry, or in a long ledger a run of like entries, with the last one's hash and time."""

    entries: str
    time: datetime
    examiner: str
    action: str
    phase: str
    concerns: str
    sha256: str


def ledger_rows(entries: Sequence[Entry]) -> Iterator[LedgerRow]:
    def is_study(entry: Entry) -> bool:
        return entry.is_step and entry.action.startswith("study")

    is_long = len(list(like_runs(entries))) > _MOST_LEDGER_ROWS
    runs = (
        run
        for study, part in groupby(entries, is_study)
        for run in (like_runs(part, 2) if study or is_long else like_runs(part))
    )
    for run in runs:
        last, ids = run[-1], list(dict.fromkeys(it for entry in run for it in exhibit_ids(entry)))
        named = [id_ranges(ids, 5)] if len(ids) > 3 else ids
        if "collection" in last.parameters:
            named.insert(0, last.parameters["collection"])
        elif last.action != Action.ADD:
            named += [name for name in last.outputs if name != "private"]
        yield LedgerRow(
            entries=ranges(entry.seq for entry in run),
            time=last.time,
            examiner=last.examiner,
            action=", ".join(dict.fromkeys(entry.action for entry in run)),
            phase=phase_of(last.action),
            concerns=listed(dict.fromkeys(named), 5),
            sha256=last.sha256,
        )
