"""Writing the flow table, so that equal rows always give equal bytes."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.readers.arrays import as_text, encoded, whole

_DICTIONARY = pa.dictionary(pa.int32(), pa.string())


def write_table(destination: Path, schema: pa.Schema, parts: Iterable[pa.Table]) -> int:
    """Each part becomes a row group. Returns the number of rows.

    Text goes to the writer as dictionaries, which is quicker, and is read back as plain text.
    """
    texts = [field.name for field in schema if field.type in (pa.string(), _DICTIONARY)]
    forms = {name: as_text if name in ("start_as_written", "uid") else encoded for name in texts}
    repetitive = [name for name in texts if forms[name] is encoded]
    stored = pa.schema(
        (
            f.name,
            _DICTIONARY if f.name in repetitive else pa.string() if f.name in texts else f.type,
        )
        for f in schema
    )
    fractions = [field.name for field in schema if field.type == pa.float64()]
    whole_numbers = [name for name in schema.names if name not in texts + fractions]
    rows = 0
    with pq.ParquetWriter(
        destination,
        stored,
        use_dictionary=repetitive,
        column_encoding=dict.fromkeys(whole_numbers, "DELTA_BINARY_PACKED")
        | dict.fromkeys(fractions, "BYTE_STREAM_SPLIT"),
        compression=dict.fromkeys(schema.names, "lz4")
        | dict.fromkeys(whole_numbers + repetitive, "none"),  # their encodings leave little to gain
        write_statistics=["record"],
        write_batch_size=1 << 16,
        store_schema=False,
    ) as writer:
        for part in filter(len, parts):
            columns = [forms[n](whole(part[n])) if n in forms else part[n] for n in schema.names]
            writer.write_table(pa.Table.from_arrays(columns, schema=stored))
            rows += len(part)
    return rows
