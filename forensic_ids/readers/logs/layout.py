"""Finding the header and the separator of a table in text."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from forensic_ids.errors import DeclinedError
from forensic_ids.readers.logs.dialects import headerless_names, recognise
from forensic_ids.readers.logs.dialects.zeek import ZEEK_UNREAD
from forensic_ids.readers.logs.dialects.zeek_logs import has_connections, is_lookalike
from forensic_ids.readers.logs.source import carriers, unique_names

ZEEK_FIELDS = "#fields"
MAX_TITLE_LINES = 100

_SEPARATORS = ",\t;| "
_LINES_COMPARED = 30
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
# IoT-23 appends its two label columns with three spaces in place of the separator.
_SPACED_LABELS = re.compile(r"tunnel_parents {3}label {3}det", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    names: tuple[str, ...]  # empty within a table of another kind
    header: str = ""  # as written; empty where the file has none
    first_line: int = 1  # the first line after the header

    @property
    def is_zeek(self) -> bool:
        """Whether it is Zeek's own TSV, in which a quotation mark is like any other."""
        if self.header:
            return self.header.startswith(ZEEK_FIELDS)
        return self.separator == "\t" and self.names[:1] == ("ts",)

    @property
    def spaced_labels(self) -> bool:
        return bool(_SPACED_LABELS.search(self.header))


def split(line: str, separator: str) -> list[str]:
    line = line.rstrip("\r\n").replace("\r", " ")
    if separator == " ":
        line = line.strip()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def header_cells(line: str, separator: str) -> list[str]:
    if _SPACED_LABELS.search(line):
        line = line.replace("   ", separator)
    cells = split(line, separator)
    if line.startswith(ZEEK_FIELDS):
        return [cell for cell in cells[1:] if cell]
    return [cells[0].lstrip("# "), *cells[1:]] if cells else []


def known_layout(lines: list[str]) -> Layout | None:
    """The first line that is a known header or a known record, or the header of an export."""
    if any(line.startswith(ZEEK_FIELDS) for line in lines[:MAX_TITLE_LINES]):
        return _zeek_layout(lines)
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        for separator in _SEPARATORS:
            cells = header_cells(line, separator) if separator in line or separator == "," else []
            if (len(cells) > 2 and recognise(cells)) or _heads_an_export(cells, separator):
                return Layout(separator, tuple(unique_names(cells)), line, number + 1)
            if names := headerless_names(cells):
                return Layout(separator, names, "", number)
    return None


def _heads_an_export(cells: list[str], separator: str) -> bool:
    has_values = any(_NUMBER.fullmatch(cell) or re.search(r"\d[:.]\d", cell) for cell in cells)
    return separator != " " and not has_values and bool(carriers(cells))


def _zeek_layout(lines: list[str]) -> Layout:
    for number, line in enumerate(lines, 1):
        found = re.match(f"{ZEEK_FIELDS}([{_SEPARATORS}])", line)
        cells = header_cells(line, found[1]) if found else []
        if found and recognise(cells) and (has_connections(cells) or not is_lookalike(cells)):
            return Layout(found[1], tuple(unique_names(cells)), line, number + 1)
    paths = (found[1] for line in lines if (found := re.match(r"#path\W+(\w{1,40})", line)))
    raise DeclinedError(f"It is a Zeek log ({next(paths, 'of no stated kind')}) {ZEEK_UNREAD}")


def unknown_layout(lines: list[str]) -> Layout | None:
    """The first line that looks like a header."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    filled = filled[: MAX_TITLE_LINES + _LINES_COMPARED]
    found = [layout for mark in _SEPARATORS if (layout := _layout_with(mark, filled))]
    return max(found, key=lambda it: (it.separator != " ", len(it.names)), default=None)


def _layout_with(separator: str, lines: list[tuple[int, str]]) -> Layout | None:
    """A header of the commonest width, with mostly rows of that width below it."""
    rows = [header_cells(line, separator) for _, line in lines]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    for at, cells in enumerate(rows):
        if abs(len(cells) - width) > 1 or 2 * sum(map(bool, cells)) <= width:
            continue
        below = [row for row in rows[at + 1 :] if len(row) == width]
        if separator == " ":  # words alone are prose
            below = [row for row in below if any(map(_NUMBER.fullmatch, row))]
        same_width = len(cells) == width or any(not row[-1] for row in (cells, *below[:1]))
        if same_width and _is_header(cells) and 2 * len(below) >= max(len(rows) - at - 1, 1):
            return Layout(separator, tuple(unique_names(cells)), lines[at][1], lines[at][0] + 1)
        if len(cells) == width:
            break
    return None


def _is_header(cells: list[str]) -> bool:
    numbers = [cell.strip() for cell in cells if _NUMBER.fullmatch(cell.strip())]
    counts_up = numbers == [str(position) for position in range(len(numbers))]
    return len(cells) > 1 and (not numbers or (counts_up and len(numbers) > 2))
