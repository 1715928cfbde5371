"""Writing the tables of what the traffic says. Captures and logs both come through here."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.flows.records import RecordKind
from forensic_ids.identifying import Holds
from forensic_ids.readers.masking import masked_urls

LONGEST_TEXT = 8192  # characters
_SELDOM_REPEATED = ("record", "time", "src_port", "uid")


class ContentTables:
    """A kind with no rows gets no file. `extra` columns go before each kind's own."""

    def __init__(self, folder: Path, extra: Sequence[pa.Field] = (), share: int = 0) -> None:
        self.counts: Counter[str] = Counter()
        self._folder, self._extra, self._share = folder, extra, share
        self._writers: dict[str, pq.ParquetWriter] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for writer in self._writers.values():
            writer.close()

    def write(self, kind: RecordKind, rows: pa.Table) -> None:
        """A column that the rows lack is null."""
        if not len(rows):
            return
        schema = pa.schema([*self._extra, *kind.schema])
        columns = {
            it.name: rows[it.name].cast(it.type)
            if it.name in rows.schema.names
            else pa.nulls(len(rows), it.type)
            for it in schema
        }
        for name in kind.holding(Holds.URL):
            columns[name] = masked_urls(columns[name])
        for name, column in columns.items():
            if column.type == pa.string() and _longest(column) > LONGEST_TEXT:
                columns[name] = pc.utf8_slice_codeunits(column, 0, LONGEST_TEXT)
        if kind.name not in self._writers:
            self._writers[kind.name] = pq.ParquetWriter(
                self._folder / kind.file_of(self._share),
                schema,
                write_statistics=["record", "time"],
                use_dictionary=[it for it in schema.names if it not in _SELDOM_REPEATED],
            )
        self._writers[kind.name].write_table(pa.table(list(columns.values()), schema=schema))
        self.counts[kind.name] += len(rows)


def _longest(texts: pa.Array) -> int:
    return pc.max(pc.binary_length(texts)).as_py() or 0
