"""Telling the records of a delimited table from the other lines in it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Integers
from forensic_ids.readers.logs.arrays import strings, to_arrow, values_of
from forensic_ids.readers.logs.layout import Layout
from forensic_ids.readers.logs.lines import MAX_LINES_IN_CELL, joined, matching
from forensic_ids.readers.logs.source import Skips


def sift(lines: pa.Array, numbers: Integers, layout: Layout) -> tuple[pa.Array, Flags, Skips]:
    """The lines, tidied; which are records; and why the others were skipped.

    Blank lines and Zeek's directives are no records, and so are not counted as skipped.
    """
    if not len(lines):
        return lines, np.zeros(0, bool), []
    keep = matching(lines, r"^[^#]" if layout.is_zeek else "") & matching(lines, r"\S")
    skips: Skips = []

    def skip(reason: str, found: Flags) -> None:
        skips.append((reason, numbers[found & keep]))
        keep[found] = False

    if not layout.names:
        skip("the line belongs to a table of another kind", keep.copy())
        return lines, keep, skips
    edge = re.escape(layout.separator)
    skip("the row is empty", matching(lines, rf'^[\s"{edge}]*$'))
    skip("nfdump's summary", _summary(lines))
    skip("a row of totals", matching(lines, rf'(?i)^["{edge}]*((grand |sub)?totals?|sum)\b'))
    lines = _tidied(lines, layout)
    bare = lines
    if not layout.is_zeek and b'"' in joined(lines).to_pybytes():
        lines = _rejoined(lines, keep, layout)
        bare = _without_quoted(lines, layout)
        skip("a quotation mark is not closed", matching(bare, rf'(^|{edge})"'))
    lines, fits = _fitted(lines, bare, layout)
    skip("a comment", ~fits & matching(lines, "^#"))
    skip("the line has more or fewer cells than there are columns", ~fits)
    if len(layout.names) > 5:
        skip("a heading or a row of units, with no digit in it", ~matching(lines, r"\d"))
        skip("only one cell is filled", matching(lines, rf"^[{edge}]*[^{edge}]*[\s{edge}]*$"))
    return lines, keep, skips


def whole_record(lines: pa.Array, at: int, layout: Layout) -> str:
    """The line at this position, with those after it that a quoted cell runs on to."""
    first: str = lines[at].as_py()
    if layout.is_zeek or not first.count('"') % 2:
        return first
    record = first
    for line in lines[at + 1 : at + MAX_LINES_IN_CELL].to_pylist():
        record += line
        if line.count(layout.separator) >= len(layout.names) - 1 <= first.count(layout.separator):
            break
        if not record.count('"') % 2:
            cells = _without_quoted(strings([record]), layout)[0].as_py()
            return record if cells.count(layout.separator) == len(layout.names) - 1 else first
    return first


def _summary(lines: pa.Array) -> Flags:
    found = matching(lines, r"^(Summary|No matching flows)\s*$")
    for at in np.flatnonzero(matching(lines, "^flows.bytes.packets.avg_bps")):
        found[at : at + 2] = True
    return found


def _tidied(lines: pa.Array, layout: Layout) -> pa.Array:
    edge = re.escape(layout.separator)
    repairs = [(r"\r+([^\r\n])", r" \1"), (r"\r\r+\n", "\n"), (rf'({edge}) +"', r'\1"')]
    if layout.separator == " ":
        repairs += [("  +", " "), (r"^ | (\r?\n)", r"\1")]
    for pattern, replacement in repairs:
        if matching(lines, pattern).any():
            lines = pc.replace_substring_regex(lines, pattern, replacement)
    return lines


def _without_quoted(lines: pa.Array, layout: Layout) -> pa.Array:
    edge = re.escape(layout.separator)
    return pc.replace_substring_regex(lines, rf'(^|{edge})"([^"]|"")*"', r"\1")


def _rejoined(lines: pa.Array, keep: Flags, layout: Layout) -> pa.Array:
    """Put each record that spans lines on its first line, and drop the others from `keep`."""
    changed, records = np.zeros(len(lines), bool), []
    for at in np.flatnonzero(_count(lines, '"') % 2).tolist():
        if keep[at] and (spanned := (record := whole_record(lines, at, layout)).count("\n")) > 1:
            keep[at + 1 : at + spanned], changed[at] = False, True
            records.append(" ".join(record.splitlines()) + "\n")
    return pc.replace_with_mask(lines, to_arrow(changed), strings(records)) if records else lines


def _fitted(lines: pa.Array, bare: pa.Array, layout: Layout) -> tuple[pa.Array, Flags]:
    """Drop empty cells beyond the last column, and add those of unnamed columns at the end."""
    surplus = _count(bare, layout.separator) + 1 - len(layout.names)
    unnamed = len(layout.header) - len(layout.header.rstrip(layout.separator))
    fits = surplus == 0
    for extra in np.unique(surplus[(surplus >= -unnamed) & (surplus < 100) & ~fits]).tolist():
        ending = f"({re.escape(layout.separator)}){{{max(extra, 0)}}}\r?\n"
        found = (surplus == extra) & matching(lines, ending)
        if found.any():
            mended = pc.replace_substring_regex(lines, ending, layout.separator * -extra + "\n")
            lines = pc.if_else(to_arrow(found), mended, lines)
            fits |= found
    return lines, fits


def _count(lines: pa.Array, character: str) -> Integers:
    data = np.frombuffer(joined(lines), np.uint8)
    ends = np.cumsum(values_of(pc.binary_length(lines), np.int32, 0))
    return np.diff(np.searchsorted(np.flatnonzero(data == ord(character)), ends), prepend=0)
