"""Which exhibits can be examined together."""

from collections.abc import Sequence

import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.detection.findings.store import SECOND, FlowFile


def by_clock(files: Sequence[FlowFile], days_apart: float) -> list[list[str]]:
    """Exhibits in UTC go together unless so many days part them. Any other stands alone."""
    spans = {
        n: span for n, it in enumerate(files) if it.summary.times == "utc" and (span := _span(it))
    }
    groups = [[n] for n in range(len(files)) if n not in spans]
    reach = float("-inf")
    for n in sorted(spans, key=spans.__getitem__):
        first, last = spans[n]
        if first > reach:
            groups.append([])
        groups[-1].append(n)
        reach = max(reach, last + days_apart * 86_400 * SECOND)
    return [[files[n].evidence for n in group] for group in sorted(map(sorted, groups))]


def _span(file: FlowFile) -> tuple[int, int] | None:
    with pq.ParquetFile(file.path) as table:
        ends = pc.min_max(table.read(["start"])["start"])
    return (ends["min"].value, ends["max"].value) if ends["min"].is_valid else None
