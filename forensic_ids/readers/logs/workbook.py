"""An xlsx workbook, whose sheets are written out as CSV and then read as that."""

import csv
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from forensic_ids.errors import DeclinedError
from forensic_ids.readers.compression import MOST_GROWTH
from forensic_ids.readers.logs import lines as text
from forensic_ids.readers.logs.dialects import recognise
from forensic_ids.readers.logs.opening import open_text_log
from forensic_ids.readers.logs.source import SAMPLE_RECORDS, Log
from forensic_ids.wording import listed

MAX_UNPACKED_BYTES = 1 << 30
MAX_SHEETS = 100

_AS_CSV = "Save its sheets as CSV, and add those."
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)
_SHARED_TEXT = re.compile(rb"""t\s*=\s*["']s["'][^<]{0,200}<[\w:]*v[^<>]{0,40}>\s*(\d{1,9})""")


def open_workbook(path: Path, scratch: Path, stated: str | None) -> Log:
    """The first sheet in a known format, or else the largest table, and all with its columns."""
    try:
        _check_growth(path)
        sheets = _as_text(path, scratch)
    except _DAMAGE:
        raise DeclinedError(
            f"It is an Excel workbook that is damaged, or too sparse to be opened. {_AS_CSV}"
        ) from None
    columns, causes = {}, []
    for name, sheet in sheets.items():
        try:
            columns[name] = _open(sheet, stated).source.names
        except DeclinedError as cause:
            causes.append(f"Its sheet “{name}” was declined. {cause}")
    if not columns:
        raise DeclinedError(
            f"It is an Excel workbook with no table. {' '.join(causes[:1])}".strip()
        )
    known = [name for name in columns if recognise(columns[name])]
    first = known[0] if known else max(columns, key=lambda name: sheets[name].stat().st_size)
    read = [name for name in columns if columns[name] == columns[first]]
    notes = list(_join({name: sheets[name] for name in read}, joined := scratch / "sheets.csv"))
    if others := [f"“{name}”" for name in sheets if name not in read]:
        notes.append(
            f"Sheets with other columns were not read: {listed(others, 20)}. To have one read, "
            "save it as CSV and add that."
        )
    log = _open(joined, stated)
    return replace(log, unit="row", notes=(*notes, *log.notes))


def _open(sheet: Path, stated: str | None) -> Log:
    return open_text_log(sheet, next(text.blocks(sheet, text.HEAD_BYTES)), stated)


def _join(sheets: dict[str, Path], joined: Path) -> Iterator[str]:
    rows = 0
    with joined.open("wb") as output:
        for name, sheet in sheets.items():
            counted_on = f", and its row 1 counts as row {rows + 1:,}" if rows else ""
            yield f"The sheet “{name}” of the workbook was read{counted_on}."
            with sheet.open("rb") as lines:
                rows += sum(1 for _ in map(output.write, lines))


def _as_text(path: Path, scratch: Path) -> dict[str, Path]:
    """A file for each sheet that is not empty, with a line for each row."""
    files = {}
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        names = [it.name for it in workbook.sheets_metadata if it.typ == SheetTypeEnum.WorkSheet]
        if len(names) > MAX_SHEETS:
            raise DeclinedError(f"It is a workbook of over {MAX_SHEETS} sheets. {_AS_CSV}")
        for number, name in enumerate(names):
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.start:
                files[name] = scratch / f"sheet-{number}.csv"
                with files[name].open("w", encoding="utf-8", newline="") as output:
                    _write(sheet.iter_rows(), output)
    return files


def _write(rows: Iterable[list[Any]], output: IO[str]) -> None:
    """A sheet of one column holds lines of a log, which get no quotation marks."""
    writer, rows = csv.writer(output, lineterminator="\n"), iter(rows)
    while some := [list(map(_cell, row)) for row in islice(rows, SAMPLE_RECORDS)]:
        if len(some[0]) == 1:
            output.writelines(f"{row[0]}\n" for row in some)
        else:
            writer.writerows(some)


def _cell(value: Any) -> object:
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 1e20 else value
    return value.replace("\n", " ").replace("\r", " ") if type(value) is str else value


def _check_growth(path: Path) -> None:
    """A sheet is held in memory, with a copy of a shared text for each cell that names it."""
    most = min(MAX_UNPACKED_BYTES, MOST_GROWTH * max(path.stat().st_size, 1 << 16))
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        size, lengths = sum(part.file_size for part in parts), []
        for part in parts if size <= most else ():
            if part.filename.lower().endswith("sharedstrings.xml"):
                lengths = [*map(len, re.split(rb"<[\w:]*si\b", archive.read(part))[1:]), 0]
        for part in parts if size <= most else ():
            with archive.open(part) as content:  # which refuses more than the size that is listed
                while data := content.read(text.BLOCK_BYTES):
                    places = map(int, _SHARED_TEXT.findall(data) if lengths else ())
                    size += sum(lengths[min(place, len(lengths) - 1)] for place in places)
    if size > most:
        raise DeclinedError(
            f"It is an Excel workbook that unpacks to over {most:,} bytes, which is the limit for "
            f"a file of its size. {_AS_CSV}"
        )
