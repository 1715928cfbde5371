"""Putting the lines of a delimited table in the form that Arrow's parser takes."""

import csv
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags
from forensic_ids.readers.arrays import strings, to_arrow, values_of
from forensic_ids.readers.logs.layout import Layout
from forensic_ids.readers.logs.lines import MAX_LINES_IN_CELL, Block, matching


def tidied(lines: pa.Array, block: Block, layout: Layout) -> pa.Array:
    """These lines of the block, without what stands between their cells by mistake."""
    edge = re.escape(layout.separator)
    for applies, pattern, replacement in (
        (b"\r" in block.data, r"\r+([^\n])", r" \1"),
        (b'"' in block.data, rf'({edge}) +"', r'\1"'),
        (layout.spaced_labels, "   ", layout.separator),
        (layout.separator == " ", r"^ +| +( |\r?\n)", r"\1"),
    ):
        if applies and matching(lines, pattern).any():
            lines = pc.replace_substring_regex(lines, pattern, replacement)
    return lines


def rejoined(lines: pa.Array, layout: Layout) -> tuple[pa.Array, Flags, Flags]:
    """Put each record that spans lines on its first line.

    Also gives the lines that were so taken up, and those whose quoted cell never closes.
    """
    edge = re.escape(layout.separator)
    cell = rf'("([^"]|"")*")?([^"{edge}][^{edge}]*)?'
    unclosed = ~matching(lines, rf"^{cell}({edge}{cell})*$")
    taken, begins, records = np.zeros(len(lines), bool), np.zeros(len(lines), bool), []
    for at in np.flatnonzero(unclosed).tolist():
        if not taken[at] and len(own := record_lines(lines, at, layout)) > 1:
            begins[at], taken[at + 1 : at + len(own)] = True, True
            records.append(" ".join(line.rstrip("\r\n") for line in own) + "\n")
    if records:
        lines = pc.replace_with_mask(lines, to_arrow(begins), strings(records))
    return lines, taken, unclosed & ~begins & ~taken


def record_lines(lines: pa.Array, at: int, layout: Layout) -> list[str]:
    """The line at this position, with those after it that a quoted cell runs on to."""
    following: list[str] = lines[at : at + MAX_LINES_IN_CELL].to_pylist()
    reader = csv.reader(following, delimiter=layout.separator, strict=True)
    width = len(layout.names)
    with suppress(csv.Error):
        if not layout.is_zeek and len(next(reader)) == width:
            own = following[: reader.line_num]
            # Two stray quotation marks must not swallow the records between them.
            if sum(line.count(layout.separator) >= max(width - 1, 1) for line in own) < 2:
                return own
    return following[:1]


def fitted(lines: pa.Array, layout: Layout) -> tuple[pa.Array, Flags]:
    """Drop empty cells beyond the last column, and add those of unnamed columns at the end.

    Also gives the lines that then have a cell for each column.
    """
    edge, bare = re.escape(layout.separator), lines
    if not layout.is_zeek:
        bare = pc.replace_substring_regex(lines, rf'(^|{edge})"([^"]|"")*"', r"\1")
    cells = values_of(pc.count_substring(bare, layout.separator), np.int32, 0) + 1
    surplus = cells - len(layout.names)
    unnamed = len(layout.header) - len(layout.header.rstrip(layout.separator))
    fits = surplus == 0
    for extra in np.unique(surplus[(surplus >= -unnamed) & (surplus < 100) & ~fits]).tolist():
        ending = f"({edge}){{{max(extra, 0)}}}\r?\n"
        found = (surplus == extra) & matching(lines, ending)
        if found.any():
            mended = pc.replace_substring_regex(lines, ending, layout.separator * -extra + "\n")
            lines, fits = pc.if_else(to_arrow(found), mended, lines), fits | found
    return lines, fits
