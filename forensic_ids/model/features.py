"""From the flow table's feature columns to the numbers that a model sees."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.flows.rows import Floats, Integers, Layout, Rows
from forensic_ids.flows.table import feature_column

_BATCH_ROWS = 65_536


def batches(flows: Path, columns: Sequence[str]) -> Iterator[tuple[slice, pa.RecordBatch]]:
    """The columns in batches, each with its place in the table."""
    offset = 0
    with pq.ParquetFile(flows, pre_buffer=False) as table:
        for batch in table.iter_batches(_BATCH_ROWS, columns=list(columns)):
            yield slice(offset, offset + len(batch)), batch
            offset += len(batch)


def gather(flows: Path, columns: Sequence[str], positions: Integers) -> pa.Table:
    """The rows at ascending positions, read from only the row groups that hold them."""
    with pq.ParquetFile(flows, pre_buffer=False) as table:
        parts, offset = [table.schema_arrow.empty_table().select(list(columns))], 0
        for group in range(table.num_row_groups):
            size = table.metadata.row_group(group).num_rows
            low, high = np.searchsorted(positions, [offset, offset + size])
            if high > low:
                rows = table.read_row_group(group, columns=list(columns))
                parts.append(rows.take(positions[low:high] - offset))
            offset += size
    return pa.concat_tables(parts)


def columns_of(features: Sequence[str]) -> list[str]:
    return [feature_column(key) for key in features]


def encode(table: pa.Table | pa.RecordBatch, layout: Layout) -> Floats:
    """One column for each feature, NaN where it is missing.

    A category that the layout does not know gets the number after its last.
    """
    values = np.empty((len(table), len(layout.features)), order="F")
    largest = float(np.finfo(np.float32).max)  # XGBoost works in single precision
    for position, key in enumerate(layout.features):
        column = table[feature_column(key)]
        if key in layout.categories:
            known = pa.array(layout.categories[key], pa.string())
            column = pc.index_in(column.fill_null(""), known).fill_null(len(known))
        numbers = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
        np.clip(numbers, -largest, largest, out=values[:, position])
    return values


def medians_of(values: Floats) -> list[float]:
    present = (column[~np.isnan(column)] for column in values.T)
    return [
        float(np.quantile(given, 0.5, method="lower")) if len(given) else 0 for given in present
    ]


def fill(values: Floats, medians: Sequence[float] | Floats) -> Floats:
    return np.where(np.isnan(values), np.asarray(medians), values)


def filled(rows: Rows, medians: Sequence[float]) -> Rows:
    return replace(rows, values=fill(rows.values, medians))


def equal_groups(values: Floats) -> Integers:
    """A number for each row, shared by the rows that a model cannot tell apart."""
    single = np.ascontiguousarray(values, dtype=np.float32) + np.float32(0)  # -0.0 becomes 0.0
    single[np.isnan(single)] = np.nan
    width = single.shape[1] * single.itemsize
    keys = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(width), len(single), [None, pa.py_buffer(single)]
    )
    return np.asarray(keys.dictionary_encode().indices, dtype=np.int64)
