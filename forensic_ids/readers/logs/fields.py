"""Cutting lines of text into their fields: by place, by key, or by pattern.

Places are found in the bytes of all lines at once, which is many times quicker than a pattern with
a group for each field. A field that is absent, empty or `-` is null.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Integers
from forensic_ids.readers.arrays import flags_of, to_arrow, values_of
from forensic_ids.readers.logs.lines import joined, matching

SYSLOG_TIME = (
    r"^\s*(?:\d+ )?(?:<\d+>\d? ?)?\[?(?P<logged>"
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?|"
    r"(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} +\d\d? (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d+)?(?: \d{4}\b)?"
    r")\]?:?\s+"
)
# A sender may leave out its name, and then the program's comes next.
SYSLOG_HEADER = SYSLOG_TIME + r"(?:(?P<host>[\w.:-]*\w)\s)?"
_QUOTE = ord('"')


def groups(lines: pa.Array, pattern: str) -> dict[str, pa.Array]:
    found = pc.extract_regex(lines, pattern)
    named = zip(found.type, found.flatten(), strict=True)
    return {
        field.name: only(texts, values_of(pc.binary_length(texts), np.int32, 0) > 0)
        for field, texts in named
    }


def only(texts: pa.Array, rows: Flags) -> pa.Array:
    """Null in the other rows."""
    return texts if rows.all() else texts.take(to_arrow(np.arange(len(rows)), rows))


def are_digits(texts: pa.Array) -> Flags:
    return flags_of(pc.ascii_is_decimal(texts))


def halves(texts: pa.Array, mark: str) -> tuple[pa.Array, pa.Array]:
    """What stands before the first mark, and what after it. Null for a text without one."""
    parts = pc.split_pattern(texts, mark, max_splits=1)
    bounds = values_of(parts.offsets, np.int32, 0)
    before, after = (to_arrow(bounds[:-1] + n, np.diff(bounds) > 1) for n in (0, 1))
    return parts.values.take(before), parts.values.take(after)


class _Bytes:
    def __init__(self, lines: pa.Array) -> None:
        lines = pc.ascii_trim(lines, "\r\n \t\0")
        self._buffer = joined(lines)
        self.all = np.frombuffer(self._buffer, np.uint8)
        lengths = values_of(pc.binary_length(lines), np.int32, 0)
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        self.quotes = np.flatnonzero(self.all == _QUOTE)
        self._quotes_before = np.searchsorted(self.quotes, self.starts)

    def line_of(self, places: Integers) -> Integers:
        return np.searchsorted(self.ends, places, "right")

    def unquoted(self, places: Integers) -> Integers:
        if not len(self.quotes):
            return places
        before_line = self._quotes_before[self.line_of(places)]
        outside: Integers = places[(np.searchsorted(self.quotes, places) - before_line) % 2 == 0]
        return outside

    def texts(self, starts: Integers, ends: Integers, found: Flags) -> pa.Array:
        """One stretch of each line."""
        found = found & (ends > starts)
        found[found] = (ends - starts > 1)[found] | (self.all[starts[found]] != ord("-"))
        bounds = np.where(found, [starts, ends], self.starts).T.astype(np.int32).ravel()
        offsets = pa.py_buffer(np.append(bounds, np.int32(len(self.all))))
        with_gaps = pa.StringArray.from_buffers(len(bounds), offsets, self._buffer)
        return with_gaps.take(to_arrow(np.arange(0, len(bounds), 2), found))


class Places:
    """The fields between separators, counted from 0. A line may have any number of them."""

    def __init__(self, lines: pa.Array, separator: str) -> None:
        self._bytes = text = _Bytes(lines)
        marks = text.unquoted(np.flatnonzero(text.all == ord(separator)))
        self._first = np.searchsorted(marks, text.starts)
        self._marks = np.append(marks, len(text.all))
        self.count: Integers = np.diff(self._first, append=len(marks)) + 1

    def at(self, place: int | Integers, where: Flags | bool = True) -> pa.Array:
        text, after = self._bytes, self._first + place
        starts = np.where(place, self._marks.take(after - 1, mode="clip") + 1, text.starts)
        ends = np.minimum(self._marks.take(after, mode="clip"), text.ends)
        return text.texts(starts, ends, (place < self.count) & where)


def by_key(lines: pa.Array, keys: Iterable[str]) -> dict[str, pa.Array]:
    """The first `key=value` of each line that is not within a quoted value."""
    if matching(lines, r"\\").any():
        lines = pc.replace_substring_regex(lines, r'\\[\\"]', "_")
    text = _Bytes(lines)
    between = (text.all <= ord(" ")) | (text.all == ord(","))
    gaps, quotes = (np.append(it, len(text.all)) for it in (np.flatnonzero(between), text.quotes))
    equals = np.flatnonzero(text.all == ord("="))
    last_letters, values = text.all[equals - 1], {}
    for key in keys:
        signs = equals[last_letters == ord(key[-1])]
        for back, letter in enumerate(key.encode()[-2::-1], 2):
            signs = signs[text.all.take(signs - back, mode="clip") == letter]
        signs = text.unquoted(signs)
        line, begins = text.line_of(signs), signs - len(key)
        before = text.all.take(begins - 1, mode="clip")
        is_whole = (before <= ord(" ")) | (before == ord(",")) | (before == ord(">"))
        is_whole = (is_whole & (begins > text.starts[line])) | (begins == text.starts[line])
        line, first = np.unique(line[is_whole], return_index=True)
        starts, found = text.starts.copy(), np.zeros(len(lines), bool)
        starts[line], found[line] = signs[is_whole][first] + 1, True
        quoted = found & (starts < text.ends)
        quoted[quoted] = text.all[starts[quoted]] == _QUOTE
        starts += quoted
        ends = starts.copy()
        for rows, marks in ((quoted, quotes), (found & ~quoted, gaps)):
            ends[rows] = marks[np.searchsorted(marks, starts[rows])]
        values[key] = text.texts(starts, np.minimum(ends, text.ends), found)
    return values
