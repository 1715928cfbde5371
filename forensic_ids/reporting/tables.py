"""Tables that leave the case as CSV or Parquet."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from forensic_ids.errors import UsageError

_FORMULA = r"^(\s*[=+@\t\r]|\s*-.)"


def table_format(destination: Path) -> str:
    suffix = destination.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise UsageError(f"Cannot tell the format of {destination.name}: use .csv or .parquet.")
    return suffix


def write_table(
    path: Path, batches: Iterable[pa.Table | pa.RecordBatch], suffix: str | None = None
) -> int:
    """Write at least one batch, which may be empty, and return the number of rows.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    as_csv = (suffix or table_format(path)) == ".csv"
    remaining = map(_as_csv_cells, batches) if as_csv else iter(batches)
    first = next(remaining)
    rows = len(first)
    with (csv.CSVWriter if as_csv else pq.ParquetWriter)(path, first.schema) as writer:
        writer.write(first)
        for batch in remaining:
            writer.write(batch)
            rows += len(batch)
    return rows


def _as_csv_cells(batch: pa.Table | pa.RecordBatch) -> pa.Table:
    names = _inert(pa.array(batch.schema.names, pa.string())).to_pylist()
    return pa.table([_inert(column) for column in batch.columns], names=names)


def _inert(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring(column.cast(pa.string()), " ", "T", max_replacements=1)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(column, _FORMULA, r"'\1")
    return column
