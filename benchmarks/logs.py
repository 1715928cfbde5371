"""Flow logs and research tables, from the file to the flow table."""

import gzip
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.measure import DATA, PEER_PYTHON, SHARED, Row, Run, against, run

ZEEK_LINES = 5_000_000
TABLE_ROWS = 2_800_000

_READ = """
import sys
from pathlib import Path
from forensic_ids.readers.exhibit import read_exhibit
from forensic_ids.flows.summary import ReadOptions
source, scratch = map(Path, sys.argv[1:3])
print(read_exhibit(source, scratch, ReadOptions(content="content" in sys.argv), scratch).flows)
(scratch / "flows.parquet").unlink()
"""
_ZAT = """
import sys
from zat.log_to_dataframe import LogToDataFrame
print(len(LogToDataFrame().create_dataframe(sys.argv[1])))
"""
_PANDAS = "import sys, pandas; print(len(pandas.read_csv(sys.argv[1])))"


def _as_text(lines: list[bytes], separator: str) -> list[pa.Array]:
    names = [str(position) for position in range(lines[0].count(separator.encode()) + 1)]
    table = csv.read_csv(
        pa.py_buffer(b"".join(lines)),
        csv.ReadOptions(column_names=names),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return [column.combine_chunks() for column in table.columns]


def _text(*parts: object) -> pa.Array:
    pieces = [p if isinstance(p, str) else pa.array(p).cast(pa.string()) for p in parts]
    return pc.binary_join_element_wise(*pieces, "")


def _grown(path: Path, header: bytes, real: list[pa.Array], count: int, separator: str, vary):
    """Real rows drawn at random, then made distinct by `vary`."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            file.write(header)
            for first in range(0, count, 200_000):
                numbers = np.arange(first, min(first + 200_000, count))
                drawn = random.integers(len(real[0]), size=len(numbers))
                columns = [column.take(drawn) for column in real]
                vary(columns, numbers, random)
                csv.write_csv(pa.table(columns, list(map(str, range(len(real))))), file, options)
        partial.rename(path)
    return path


def zeek_log(lines: int) -> Path:
    """A real hour of conn.log, with new times, identifiers, clients and durations."""
    with gzip.open(SHARED / "formats/zeek/conn.00_00_00-01_00_00.log.gz") as file:
        log = file.readlines()

    def vary(columns, numbers, random):
        digits = pc.utf8_lpad(_text(random.integers(10**6, size=len(numbers))), 6, "0")
        hosts = random.zipf(1.2, len(numbers)) % 60_000
        columns[1] = _text(1713484800 + numbers // 60, ".", digits)
        columns[2] = _text("C", numbers + 10**16)
        columns[3] = _text("10.1.", hosts // 250, ".", hosts % 250 + 1)
        columns[4] = _text(random.integers(1024, 65536, len(numbers)))
        timed = pc.not_equal(columns[9], "-")
        columns[9] = pc.if_else(timed, _text(numbers % 7, ".", digits), columns[9])

    header = b"".join(line for line in log[:8] if line.startswith(b"#"))
    real = _as_text([line for line in log if not line.startswith(b"#")], "\t")
    return _grown(DATA / f"conn-{lines}.log", header, real, lines, "\t", vary)


def cicids_table(count: int) -> Path:
    """Real CICIDS2017 rows of 79 columns, each with its duration and longest gap made longer."""
    lines = []
    for path in sorted((SHARED / "data/cicids2017").glob("*.gz")):
        with gzip.open(path) as file:
            header, *records = file.readlines()
        lines += records

    def vary(columns, numbers, random):
        for position in (1, 18):
            real = columns[position].cast(pa.float64()).to_numpy()
            longer = real * random.uniform(1, 1.05, len(real)) + random.integers(
                999, size=len(real)
            )
            columns[position] = _text(longer.astype(np.int64))

    return _grown(DATA / f"cicids-{count}.csv", header, _as_text(lines, ","), count, ",", vary)


def _counted(expected: int, *command: object) -> Run:
    done = run(*command)
    if int(done.output.split()[-1]) != expected:
        raise RuntimeError(f"{command[0]} read {done.output.strip()} records, not {expected}")
    return done


def _ours(path: Path, expected: int, *options: str) -> Run:
    return _counted(expected, sys.executable, "-c", _READ, path, DATA / "reading", *options)


def rows(scale: float = 1.0) -> Iterator[Row]:
    lines, count = int(ZEEK_LINES * scale), int(TABLE_ROWS * scale)
    log = zeek_log(lines)
    zat = _counted(lines, PEER_PYTHON, "-c", _ZAT, log)
    yield against(f"Zeek log to flow table, {lines:,} lines", _ours(log, lines), "ZAT", zat, 3)
    work = "The same with the columns that tie content to it, as a new case reads it"
    yield against(work, _ours(log, lines, "content"), "ZAT", zat, 3)

    table = cicids_table(count)
    pandas = _counted(count, sys.executable, "-c", _PANDAS, table)
    work = f"CSV to flow table, {count:,} rows of 79 columns"
    yield against(work, _ours(table, count), "pandas.read_csv", pandas, 1)
