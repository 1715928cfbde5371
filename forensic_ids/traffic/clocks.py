"""Which exhibits can be examined together."""

from collections.abc import Sequence

import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.flows import records
from forensic_ids.traffic.store import COARSE_SECONDS, SECOND, ExhibitTables


def by_clock(exhibits: Sequence[ExhibitTables], days_apart: float) -> list[list[str]]:
    """Exhibits in UTC go together unless so many days part them. Any other stands alone.

    So does one with a coarse clock, which would blur the times of the rest.
    """
    spans = {
        n: span
        for n, it in enumerate(exhibits)
        if it.summary.times == "utc"
        and (it.summary.time_resolution or 0) <= COARSE_SECONDS
        and (span := _span(it))
    }
    groups = [[n] for n in range(len(exhibits)) if n not in spans]
    reach = float("-inf")
    for n in sorted(spans, key=spans.__getitem__):
        first, last = spans[n]
        if first > reach:
            groups.append([])
        groups[-1].append(n)
        reach = max(reach, last + days_apart * 86_400 * SECOND)
    return [[exhibits[n].evidence for n in group] for group in sorted(map(sorted, groups))]


def _span(exhibit: ExhibitTables) -> tuple[int, int] | None:
    ends = []
    for kind in records.RECORD_KINDS:
        if kind.name in exhibit.tables:
            with pq.ParquetFile(exhibit.tables[kind.name]) as table:
                found = pc.min_max(table.read([kind.time_column])[0])
            ends += [end.value for end in found.values() if end.is_valid]
    return (min(ends), max(ends)) if ends else None
