"""A list with a header. Only the columns that are named as holding indicators are read."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from forensic_ids.readers.indicators.misp import NOT_FOR_DETECTION
from forensic_ids.readers.indicators.text import A_REFERENCE, COMMENTS
from forensic_ids.readers.indicators.values import (
    Listed,
    Value,
    plain_name,
    refanged,
    stated_type,
    typed,
    value_of,
    values_in,
    with_port,
)

_VALUE = ("indicator", "ioc", "iocvalue", "indicatorvalue", "observable", "attributevalue", "value")
_VALUE_TOO = ("indicators", "iocs", "observablevalue", "artifact")
_TYPE = ("indicatortype", "ioctype", "attributetype", "observabletype", "type")
_DESCRIPTION = (
    *("description", "metadesc", "malwareprintable", "malware", "signature", "listingreason"),
    *("threat", "comment", "comments", "note", "notes", "title"),
)
_PORT = ("port", "dstport", "destport", "destinationport")
_LATEST_HEADER, _LONGEST_ROW = 200, 20  # lines
_NO_VALUE = ("", "-", "n/a", "none", "null")


@dataclass(frozen=True)
class Header:
    """`columns` holds the place of each column of indicators, with the type that its name gives."""

    line: int
    delimiter: str
    names: list[str]
    columns: dict[int, str | None]

    def place_of(self, *wanted: str) -> int | None:
        plain = list(map(plain_name, self.names))
        return next((plain.index(it) for it in wanted if it in plain), None)


def find_header(lines: Sequence[str]) -> Header | None:
    """It may follow a title, or be a comment, as in the lists of abuse.ch and Zeek."""
    found: list[Header] = []
    for number, line in enumerate(lines[:_LATEST_HEADER], 1):
        is_comment, by_delimiter = _is_comment(line), {it: _cells(line, it) for it in ",\t;|"}
        words = (word for cells in by_delimiter.values() for it in cells for word in it.split()[:1])
        if not is_comment and any(isinstance(value_of(it), tuple) for it in words):
            # A comment is prose, and a lone word a title, unless the rows have as many cells.
            for it in reversed(found):
                width = len(by_delimiter[it.delimiter])
                is_plain = not _is_comment(lines[it.line - 1])
                if len(it.names) > 1 and (width == len(it.names) or (is_plain and width > 1)):
                    return it
            alone = [
                it for it in found if len(it.names) == 1 and not _is_comment(lines[it.line - 1])
            ]
            return alone[-1] if alone and _is_one_column(lines[number - 1 :]) else None
        bare = re.sub(r"^#fields\t|^#+ *", "", line)
        delimiter = max(",\t;|", key=lambda it: len(_cells(bare, it)))
        names = _cells(bare, delimiter)
        # Under a header, a row such as "domain,unknown" names its type, and no column.
        is_row = any(
            it.place_of(*_TYPE) is not None and len(by_delimiter[it.delimiter]) == len(it.names) > 1
            for it in found
            if not (is_comment or _has_type(names))
        )
        if is_row:
            break
        if columns := _columns(names):
            found.append(Header(number, delimiter, names, columns))
    return next((it for it in reversed(found) if len(it.names) > 1), None)


def table_entries(lines: Sequence[str], header: Header) -> Iterator[Listed]:
    """A quoted cell may span lines, but a quote that is never closed costs only its own line."""
    type_at, about_at = header.place_of(*_TYPE), header.place_of(*_DESCRIPTION)
    wanted_at, port_at = header.place_of("toids"), header.place_of(*_PORT)
    width = len(header.names)
    describes = len(header.columns) < len(list(filter(None, header.names)))
    for number, cells in _rows(lines, header):
        if cells is None:
            yield number, "its quotes do not pair up", ""
            continue
        cells += [""] * (width - len(cells))
        about, port = _filled(cells, about_at), _filled(cells, port_at)
        held = [
            (text, stated)
            for at, stated in header.columns.items()
            if (text := cells[at].strip()).lower() not in _NO_VALUE
        ]
        if not held:
            yield number, "its cell for the indicator is empty", ""
        elif wanted_at is not None and cells[wanted_at].strip().lower() in ("0", "false"):
            yield number, NOT_FOR_DETECTION, ""
            continue
        for place, (text, stated) in enumerate(held):
            if stated == "url" and describes and _may_be_a_reference(text, held[:place]):
                values: list[Value | str] = [A_REFERENCE]
            elif not stated and type_at is not None and cells[type_at].strip():
                values = typed(cells[type_at], text)
            else:
                values = values_in(text, stated)
            for value in values:
                yield number, value, with_port(value, text.replace("|", ":"), about, port)


def _filled(cells: Sequence[str], at: int | None) -> str:
    text = "" if at is None else cells[at].strip()
    return "" if text.lower() in _NO_VALUE else text


def _may_be_a_reference(url: str, earlier: Sequence[tuple[str, str | None]]) -> bool:
    """In a row that describes an indicator, a later URL on another site may lead to a report."""
    hosts = (it[1] for text, _ in earlier if isinstance(it := value_of(text), tuple))
    return bool(earlier) and not any(host in refanged(url).lower() for host in hosts)


def _rows(lines: Sequence[str], header: Header) -> Iterator[tuple[int, list[str] | None]]:
    at, delimiter = header.line, header.delimiter
    while at < len(lines):
        line, at = lines[at], at + 1
        if _is_comment(line, delimiter) or not line.strip(f' \r"{delimiter}'):
            continue
        number = at
        if '"' not in line or (delimiter == "\t" and '\t"' not in f"\t{line}"):
            yield number, line.split(delimiter)
            continue
        following: Iterable[str] = [line]
        if line.count('"') % 2:
            following = (f"{it}\n" for it in lines[at - 1 : at + _LONGEST_ROW])
        reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            yield number, None if line.count('"') % 2 else _cells(line, delimiter) or None
        else:
            at += reader.line_num - 1
            yield number, cells


def _is_comment(line: str, delimiter: str = ";") -> bool:
    return line.lstrip(' "').startswith(COMMENTS) and not line.startswith(delimiter)


def _is_one_column(lines: Sequence[str]) -> bool:
    """Otherwise the word above is the heading of one part of a text list."""
    filled = (it.strip() for it in lines if it.strip() and not _is_comment(it))
    return all(re.fullmatch(r"[^\s,;]+", it) and not stated_type(it) for it in filled)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def _has_type(names: list[str]) -> bool:
    return not set(_TYPE).isdisjoint(map(plain_name, names))


def _columns(names: list[str]) -> dict[int, str | None]:
    """Beside a column for indicators of any type, the others only describe them."""
    plain = list(map(plain_name, names))
    for name in (*_VALUE, *_VALUE_TOO, *["data"] * _has_type(names)):
        if name in plain:
            return {plain.index(name): None}
    return {at: stated for at, name in enumerate(names) if (stated := stated_type(name))}
