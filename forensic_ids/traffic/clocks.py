"""Which exhibits can be examined together."""

from collections.abc import Sequence

from forensic_ids.flows import records
from forensic_ids.flows.spans import span_of
from forensic_ids.flows.summary import Span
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


def _span(exhibit: ExhibitTables) -> Span | None:
    ends: list[int] = []
    for kind in records.RECORD_KINDS:
        if kind.name in exhibit.tables:
            ends += span_of(exhibit.summary, kind, exhibit.tables[kind.name]) or ()
    return (min(ends), max(ends)) if ends else None
