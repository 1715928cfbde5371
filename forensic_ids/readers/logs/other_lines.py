"""The lines of a delimited table that are not records: empty rows, totals, headings and the like.

A line is judged by its own text alone, never by its place in the file.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags
from forensic_ids.readers.arrays import flags_of, strings, to_arrow, values_of
from forensic_ids.readers.logs.cells import MISSING
from forensic_ids.readers.logs.layout import Layout, split
from forensic_ids.readers.logs.lines import matching
from forensic_ids.readers.logs.source import carriers

OTHER_TABLE = "the line belongs to a table of another kind"

_TOTALS = r"(?i:((grand |sub)?totals?|sum):?)"
_NO_ADDRESS = r"(?!(\d+\.){3}\d+$)"
_NUMBER = re.compile(rf"(?i){_NO_ADDRESS}[-+]?(\d[\d., ]*(e[-+]?\d+)?|inf(inity)?|nan)")
_FEWEST_FOR_A_NOTE = 6  # in a narrower table, a record may have a single filled cell


def doubtful(lines: pa.Array, layout: Layout) -> Flags:
    """The few lines that need a closer look. Any other is a record if it has enough cells."""
    if layout.is_zeek:
        return flags_of(pc.less(lines, strings(["$"])[0]))  # white space and # sort before it
    edge = re.escape(layout.separator)
    record = rf'(^|{edge})[ "]*-?\d[-+\d.,:eE]*[ "]*({edge}|\r?\n)'
    found = ~matching(lines, rf"{record}|\d[.:]\d" if carriers(layout.names) else record)
    if layout.header:
        found |= flags_of(pc.starts_with(lines, layout.header))
    return found | matching(lines, rf'^[ "{edge}]*{_TOTALS}[ "]*{edge}')


def number_columns(lines: Iterable[str], layout: Layout) -> frozenset[str]:
    """The columns in which most filled cells of these lines are numbers."""
    votes: Counter[str] = Counter()
    for line in lines:
        for name, cell in zip(layout.names, split(line, layout.separator), strict=False):
            votes[name] += (cell.strip() not in MISSING) * (1 if _is_number(cell) else -1)
    return frozenset(name for name, lead in votes.items() if lead > 0)


def no_records(
    lines: pa.Array, looked_at: Flags, layout: Layout, numeric: Callable[[], frozenset[str]]
) -> Iterator[tuple[str, Flags]]:
    """Each reason, with its lines. The empty reason is for lines that do not count as records."""
    distinct = lines.filter(to_arrow(looked_at)).dictionary_encode()
    reasons = [
        "" if _is_uncounted(line, layout) else _why_no_record(line, layout, numeric())
        for line in distinct.dictionary.to_pylist()
    ]
    codes = values_of(distinct.indices, np.int32, 0)
    for reason in sorted({it for it in reasons if it is not None}):
        found = looked_at.copy()
        found[looked_at] = np.array([it == reason for it in reasons])[codes]
        yield reason, found


def _is_uncounted(line: str, layout: Layout) -> bool:
    return not line.strip() or (layout.is_zeek and line.startswith("#"))


def _why_no_record(line: str, layout: Layout, numeric: frozenset[str]) -> str | None:
    if not layout.names:
        return OTHER_TABLE
    cells = [cell.strip() for cell in split(line, layout.separator)]
    filled = list(filter(None, cells))
    if not filled:
        return "the row is empty"
    by_name = dict(zip(layout.names, cells, strict=False))
    words_for_numbers = any(
        by_name.get(name, "") not in MISSING and not _is_number(by_name[name]) for name in numeric
    )
    if re.fullmatch(_TOTALS, filled[0]) and all(map(_is_number, filled[1:])):
        texts = [by_name.get(name, "") for name in layout.names if name not in numeric]
        has_its_texts = len(filled) > 1 and all(text and not _is_number(text) for text in texts)
        if words_for_numbers or not has_its_texts:
            return "a row of totals"
    if len(cells) != len(layout.names):
        return None  # the parser turns it down
    if (words_for_numbers or set(filled) <= set(MISSING)) and not re.search(r"\d", line):
        return "a heading or a row of units, with no digit in it"
    is_note = len(filled) == 1 and len(cells) >= _FEWEST_FOR_A_NOTE
    return "only one cell is filled" if is_note else None


def why_misfit(lines: pa.Array) -> dict[str, Flags]:
    """Each reason for a wrong number of cells, with the lines that it would explain."""
    summary = matching(lines, r"^(Summary|No matching flows)\s*$")
    for at in np.flatnonzero(matching(lines, "^flows.bytes.packets.avg_bps")):
        summary[at : at + 2] = True
    return {
        "nfdump's summary": summary,
        "a comment": matching(lines, "^#"),
        "the line has more or fewer cells than there are columns": np.ones(len(lines), bool),
    }


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))
