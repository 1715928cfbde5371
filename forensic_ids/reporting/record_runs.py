"""The records behind every finding, as runs of numbers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.flows.rows import Flags, Integers

MOST_RUNS = 3_000_000
_RUNS_IN_A_CELL = 500  # a spreadsheet's cell holds 32,767 characters


def record_runs(
    members: Path, findings: Sequence[str], units: Mapping[str, str]
) -> tuple[pa.Table, int]:
    """The table, and how many records it leaves out. `units` has what each exhibit counts in.

    Beyond `MOST_RUNS` the longest lists lose their ends, so that every finding keeps some.
    """
    names, exhibits = pa.array(findings, pa.string()), pa.array(units, pa.string())
    owner, first, last = _runs(members, names, exhibits)
    opens = np.flatnonzero(_changes(owner))
    lengths = np.diff(opens, append=len(owner))
    place = np.arange(len(owner)) - np.repeat(opens, lengths)
    most = MOST_RUNS
    while most > 1 and np.minimum(lengths, most).sum() > MOST_RUNS:
        most = most * 9 // 10
    kept, sizes = place < most, last - first + 1
    omitted = np.repeat(np.add.reduceat(sizes * ~kept, opens), lengths)[kept]

    rows = np.flatnonzero(place[kept] % _RUNS_IN_A_CELL == 0)
    runs = pa.ListArray.from_arrays(np.append(rows, kept.sum()), _texts(first[kept], last[kept]))
    finding, exhibit = np.divmod(owner[kept][rows], len(units))
    columns = {
        "finding": names.take(finding),
        "exhibit": exhibits.take(exhibit),
        "unit": pa.array(units.values(), pa.string()).take(exhibit),
        "count": np.add.reduceat(sizes[kept], rows),
        "numbers": pc.binary_join(runs, ", "),
        "not_listed": omitted[rows] * _changes(owner[kept][rows][::-1])[::-1],
    }
    return pa.table(columns), int(sizes[~kept].sum())


def _runs(members: Path, findings: pa.Array, exhibits: pa.Array) -> tuple[Integers, ...]:
    """Each run's owner, which numbers its finding and exhibit together, and its two ends."""
    owner = _places(members, "finding", findings) * len(exhibits)
    owner += _places(members, "evidence", exhibits)
    record = pq.read_table(members, columns=["record"])["record"].to_numpy()
    order = np.lexsort((record, owner))
    owner, record = owner[order], record[order]
    starts = np.flatnonzero(_changes(owner) | (np.diff(record, prepend=0) > 1))
    return owner[starts], record[starts], np.maximum.reduceat(record, starts)


def _places(members: Path, name: str, among: pa.Array) -> Integers:
    column = pq.read_table(members, columns=[name], read_dictionary=[name])[name]
    places: Integers = pc.index_in(column, among).cast(pa.int64()).to_numpy()
    return places


def _changes(owners: Integers) -> Flags:
    changes: Flags = np.diff(owners, prepend=-1) != 0
    return changes


def _texts(first: Integers, last: Integers) -> pa.Array:
    """Such as "1 to 30". A spreadsheet would take "1-30" for a date."""
    low, high = pa.array(first), pa.array(last, mask=first == last)
    low, high = low.cast(pa.string()), high.cast(pa.string())
    return pc.binary_join_element_wise(low, high, " to ", null_handling="skip")
