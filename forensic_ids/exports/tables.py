"""Tables that leave the case as CSV or Parquet."""

import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from forensic_ids.errors import UsageError

_FORMULA = r"^(\s*[=+@\t\r]|\s*-.)"
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def table_format(destination: Path, *suffixes: str) -> str:
    suffix, allowed = destination.suffix.lower(), suffixes or (".csv", ".parquet")
    if suffix not in allowed:
        raise UsageError(
            f"Cannot tell the format of {destination.name}: use {' or '.join(allowed)}."
        )
    return suffix


def write_table(
    path: Path | pa.NativeFile,
    batches: Iterable[pa.Table | pa.RecordBatch],
    suffix: str | None = None,
) -> int:
    """Write at least one batch, which may be empty, and return the number of rows.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe, and characters
    that a terminal would act on are spelled out.
    """
    is_csv = (suffix or table_format(path)) == ".csv"
    remaining = map(_as_csv_cells, batches) if is_csv else iter(batches)
    first = next(remaining)
    rows = len(first)
    with (csv.CSVWriter if is_csv else pq.ParquetWriter)(path, first.schema) as writer:
        writer.write(first)
        for batch in remaining:
            writer.write(batch)
            rows += len(batch)
    return rows


def as_csv(table: pa.Table) -> bytes:
    written = pa.BufferOutputStream()
    write_table(written, [table], ".csv")
    return bytes(written.getvalue())


def _as_csv_cells(batch: pa.Table | pa.RecordBatch) -> pa.Table:
    names = _inert(pa.array(batch.schema.names, pa.string())).to_pylist()
    return pa.table([_inert(column) for column in batch.columns], names=names)


def _inert(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        # All zones here are UTC. Arrow would look even that up, in a database that Windows lacks.
        text = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
        text = pc.replace_substring(text, " ", "T", max_replacements=1)
        return pc.binary_join_element_wise(text, "Z", "") if column.type.tz else text
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(_without_controls(column), _FORMULA, r"'\1")
    return column


def _without_controls(column: pa.Array) -> pa.Array:
    distinct = pc.unique(column)
    held = distinct.filter(pc.match_substring_regex(distinct, _CONTROL)).to_pylist()
    for control in set(re.findall(_CONTROL, "".join(held))):
        column = pc.replace_substring(column, control, control.encode("unicode_escape").decode())
    return column
