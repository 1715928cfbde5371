"""DuckDB as fids uses it: bounded in memory, and shut off from the network and from other files."""

import glob
import os
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from duckdb.func import PythonUDFType

Database = duckdb.DuckDBPyConnection

_ROW_GROUP = 1 << 17
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@contextmanager
def database(scratch: Path, readable: Iterable[Path] = (), **tuning: Any) -> Iterator[Database]:
    """It spills to `scratch`, and can open no file but those that are `readable`."""
    settings: dict[str, Any] = {
        "memory_limit": "1600MB",
        "threads": min(pa.cpu_count(), 4),  # each needs its share of that memory
        "temp_directory": str(scratch / "spill"),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    names = [os.fspath(path) for path in readable]
    with duckdb.connect(config=settings | tuning) as db:
        db.execute(f"""
            SET allowed_paths = {sql_list({*names, *map(glob.escape, names)})};
            SET enable_progress_bar = false; SET enable_external_access = false""")
        yield db


def sql_list(texts: Iterable[str]) -> str:
    return "[" + ", ".join("'" + text.replace("'", "''") + "'" for text in texts) + "]"


def parquet_files(paths: Iterable[Path]) -> str:
    """The files as one SQL table, in which `file_index` counts them from 0."""
    patterns = (glob.escape(os.fspath(path)) for path in paths)
    return f"read_parquet({sql_list(patterns)}, hive_partitioning = false, union_by_name = true)"


def no_rows(schema: Iterable[pa.Field]) -> str:
    """A query for an empty table. To hand DuckDB one of Arrow's would import pandas."""
    columns = (f'NULL::{_sql_type(it.type)} AS "{it.name}"' for it in schema)
    return f"SELECT {', '.join(columns)} WHERE false"


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"{_sql_type(kind.value_type)}[]"
    if pa.types.is_timestamp(kind):
        return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
    return "TINYINT" if kind == pa.int8() else str(kind)  # to SQL, int8 has eight bytes


def add_text_function(db: Database, name: str, function: Callable[[str], str | None]) -> None:
    """Make an SQL function that calls this once for each distinct text of a batch."""

    def on_batch(texts: pa.ChunkedArray) -> pa.Array:
        coded = texts.combine_chunks().dictionary_encode()
        results = [(function(it) or "").encode() for it in coded.dictionary.to_pylist()]
        # `pa.array` would import pandas, which takes longer than most queries.
        ends = array("i", accumulate(map(len, results), initial=0))
        buffers = map(pa.py_buffer, (ends, b"".join(results)))
        return pa.StringArray.from_buffers(len(results), *buffers).take(coded.indices)

    text = duckdb.sqltype("VARCHAR")
    db.create_function(f"{name}_or_empty", on_batch, [text], text, type=PythonUDFType.ARROW)
    db.execute(f"CREATE MACRO {name}(it) AS nullif({name}_or_empty(it), '')")


def objects(db: Database, query: str) -> list[dict[str, Any]]:
    """Each row by its columns' names. Times go as numbers, since zones would load pandas."""
    result = db.sql(query)
    names = result.columns
    times = [it for it, kind in zip(names, result.types, strict=True) if kind == "TIMESTAMPTZ"]
    if times:
        as_numbers = ", ".join(f'epoch_us("{it}") AS "{it}"' for it in times)
        result = result.project(f"* REPLACE ({as_numbers})")
    rows = [dict(zip(names, it, strict=True)) for it in result.fetchall()]
    for row, name in product(rows, times):
        row[name] = None if row[name] is None else _EPOCH + timedelta(microseconds=row[name])
    return rows


def batches_of(db: Database, query: str) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_stream(db.sql(query))


def in_equal_parts(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """The engine's own batches vary from run to run, and that would show in a file's bytes."""
    waiting = None
    for part in map(pa.table, batches):
        waiting = part if waiting is None else pa.concat_tables([waiting, part])
        while len(waiting) >= rows:
            yield waiting[:rows].combine_chunks()
            waiting = waiting[rows:]
    if waiting:
        yield waiting.combine_chunks()


def write_rows(db: Database, path: Path, schema: pa.Schema, rows: str, order: str) -> int:
    """Equal rows give equal bytes, if the order is total. Returns how many there are."""
    columns, count = ", ".join(f'"{name}"' for name in schema.names), 0
    in_order = batches_of(db, f"SELECT {columns} FROM ({rows}) ORDER BY {order}")
    with pq.ParquetWriter(path, schema) as writer:
        for part in in_equal_parts(in_order, _ROW_GROUP):
            writer.write_table(part.cast(schema))
            count += len(part)
    return count
