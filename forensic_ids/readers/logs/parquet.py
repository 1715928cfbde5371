"""Flow tables stored as Parquet."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.errors import DeclinedError
from forensic_ids.readers.arrays import strings
from forensic_ids.readers.compression import MOST_GROWTH, plain_file
from forensic_ids.readers.logs.source import (
    SAMPLE_RECORDS,
    Chunk,
    HeaderMatcher,
    Storage,
    unique_names,
)

_BATCH_ROWS = 1 << 16
_FREE_ROWS, _MOST_ROWS_IN_A_BYTE = 1_000_000, 10
_DAMAGE = (pa.ArrowException, OSError, UnicodeDecodeError)


class ParquetTable:
    decimal_mark: str | None = "."

    def __init__(self, path: Path, scratch: Path) -> None:
        self._path = path = plain_file(path, scratch)
        self.damage: str | None = None
        try:
            self.names = unique_names(pq.read_schema(path).names)
            _check_growth(pq.read_metadata(path), path.stat().st_size)
        except _DAMAGE:
            raise DeclinedError(
                "It is a Parquet file whose index, at its end, is cut off or damaged. "
                "Obtain a complete copy."
            ) from None

    def sample(self) -> Chunk:
        return next(self._batches(self.names, SAMPLE_RECORDS), Chunk(np.arange(0), {}))

    def chunks(self, wanted: Mapping[str, Storage], match: HeaderMatcher) -> Iterator[Chunk]:
        return self._batches(wanted, _BATCH_ROWS)

    def originals(self, records: Collection[int]) -> str:
        rows = [self.names]
        for chunk in self._batches(self.names, _BATCH_ROWS):
            for at in np.flatnonzero(np.isin(chunk.records, [*records])).tolist():
                rows.append([column[at].as_py() for column in chunk.columns.values()])
            if len(rows) > len(records):
                break
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        return text.getvalue().removesuffix("\n")

    def _batches(self, names: Collection[str], size: int) -> Iterator[Chunk]:
        done = 0
        with pq.ParquetFile(self._path, pre_buffer=False, buffer_size=1 << 18) as file:
            total = file.metadata.num_rows
            try:
                for batch in file.iter_batches(size):
                    batch.validate(full=True)
                    named = zip(self.names, batch.columns, strict=True)
                    columns = {name: _plain(column) for name, column in named if name in names}
                    records = done + 1 + np.arange(len(batch))
                    done += len(batch)
                    yield Chunk(records, columns, [], done / max(total, done))
            except _DAMAGE:
                self.damage = f"the Parquet data is damaged (its index lists {total:,} rows)"


def _check_growth(index: pq.FileMetaData, size: int) -> None:
    """A few bytes of Parquet can stand for any number of equal rows, and a real flow takes more."""
    unpacked = sum(index.row_group(it).total_byte_size for it in range(index.num_row_groups))
    if index.num_rows > _FREE_ROWS + _MOST_ROWS_IN_A_BYTE * size or unpacked > MOST_GROWTH * max(
        size, 1 << 16
    ):
        raise DeclinedError(
            f"It is a Parquet file of {size:,} bytes that unpacks to {index.num_rows:,} rows and "
            f"{unpacked:,} bytes, far more than real evidence does. If you expect that, export it "
            "as CSV and add the result."
        )


def _plain(column: pa.Array) -> pa.Array:
    """Numbers or text."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return strings([None if cell is None else str(cell) for cell in column.to_pylist()])
