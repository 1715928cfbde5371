"""Writing the flow table, so that equal rows always give equal bytes."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_GROUP_ROWS = 1 << 16


def write_table(destination: Path, schema: pa.Schema, parts: Iterable[pa.Table]) -> int:
    """Returns the number of rows."""
    repetitive = [f.name for f in schema if f.type == pa.string() and f.name != "start_as_written"]
    waiting, rows = pa.Table.from_batches([], schema), 0
    with pq.ParquetWriter(
        destination, schema, use_dictionary=repetitive, write_statistics=["record"]
    ) as writer:
        for part in parts:
            rows += len(part)
            waiting = pa.concat_tables([waiting, part])
            while len(waiting) >= _GROUP_ROWS:
                writer.write_table(waiting.slice(0, _GROUP_ROWS).combine_chunks())
                waiting = waiting.slice(_GROUP_ROWS)
        if len(waiting):
            writer.write_table(waiting.combine_chunks())
    return rows
