"""The first and last times in an exhibit's tables, in microseconds of UTC."""

from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.flows import records
from forensic_ids.flows.records import RecordKind
from forensic_ids.flows.summary import ReadSummary, Span


def spans_in(folder: Path) -> dict[str, Span]:
    """The span of each table. `ReadSummary` keeps them, so later steps need not open the tables."""
    written = {path.name for path in folder.iterdir()}
    return {
        kind.name: span
        for kind in records.RECORD_KINDS
        if kind.file in written and (span := _measured(kind, folder / kind.file))
    }


def span_of(summary: ReadSummary, kind: RecordKind, table: Path) -> Span | None:
    return summary.spans.get(kind.name) or _measured(kind, table)


def _measured(kind: RecordKind, table: Path) -> Span | None:
    with pq.ParquetFile(table, pre_buffer=False) as file:
        first, last = pc.min_max(file.read([kind.time_column], use_threads=False)[0]).values()
    return (first.value, last.value) if first.is_valid else None
