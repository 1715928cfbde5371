"""A compiled scan of plain delimited lines, for files large enough to repay loading Numba.

It converts only decimals of up to 15 digits, for which one division is exact to the last bit.
Every other cell is left to Arrow, so the values are those that Arrow alone would give.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forensic_ids.compiled import part, stage
from forensic_ids.flows.rows import Floats, Integers
from forensic_ids.readers.logs.arrays import floats_of, to_arrow
from forensic_ids.readers.logs.source import Storage

_Offsets = NDArray[np.int32]

_MAX_DIGITS = 15
_POWERS = np.array([float(10**power) for power in range(_MAX_DIGITS + 1)])
_FEED, _RETURN, _MINUS, _POINT, _ZERO, _NINE = b"\n\r-.09"
_UNWANTED = -1


def scan(
    data: bytearray, lines: int, separator: str, names: Sequence[str], wanted: Mapping[str, Storage]
) -> dict[str, pa.Array] | None:
    """The wanted columns of lines without quotes. None unless all lines and numbers are sound."""
    numeric = [name for name in names if wanted.get(name) == "number"]
    textual = [name for name in names if wanted.get(name, "number") != "number"]
    if not numeric or len(data) < lines * len(names):
        return None
    places = {name: place for place, name in enumerate(numeric + textual)}
    slots = np.array([places.get(name, _UNWANTED) for name in names])
    numbers = np.empty((len(numeric), lines))
    spans = np.empty((len(textual), 2 * lines), np.int32)
    left_cells, left_spans = np.empty(numbers.size, np.int64), np.empty(2 * numbers.size, np.int32)
    octets = np.frombuffer(data, np.uint8)
    left = _scan(octets, ord(separator), slots, numbers, spans, left_cells, left_spans)
    if left < 0:
        return None
    written = ~np.isnan(numbers)
    try:
        numbers.ravel()[left_cells[:left]] = floats_of(_cells(data, left_spans[: 2 * left]))
    except pa.ArrowInvalid:
        return None
    columns = dict(zip(numeric, map(to_arrow, numbers, written), strict=True))
    for name, offsets in zip(textual, spans, strict=True):
        cells = _cells(data, offsets)
        columns[name] = cells.dictionary_encode() if wanted[name] == "category" else cells
    return columns


def _cells(data: bytearray, spans: _Offsets) -> pa.Array:
    """Starts and ends in turn are the offsets of an array of the cells and the text between."""
    count = max(len(spans) - 1, 0)
    offsets = pa.py_buffer(spans if count else np.zeros(1, np.int32))
    pieces = pa.StringArray.from_buffers(count, offsets, pa.py_buffer(data))
    return pieces.take(to_arrow(np.arange(0, count, 2, dtype=np.int32)))


@part
def _is_digit(octet: int) -> bool:
    return (octet >= _ZERO) & (octet <= _NINE)


@stage
def _scan(
    data: NDArray[np.uint8],
    separator: int,
    slots: Integers,
    numbers: Floats,
    spans: _Offsets,
    left_cells: Integers,
    left_spans: _Offsets,
) -> int:
    """Returns how many numbers are left to Arrow, or -1 at an irregular line."""
    numeric, lines = numbers.shape
    at, left, one = np.uint64(0), 0, np.uint64(1)
    for line in range(lines):
        for column in range(len(slots)):
            slot, start = slots[column], at
            whole, digits, decimals, negative = 0, 0, 0, False
            if 0 <= slot < numeric:
                if data[at] == _MINUS:
                    negative, at = True, at + one
                while _is_digit(data[at]):
                    whole, digits, at = (
                        whole * 10 + int(data[at]) - _ZERO,
                        digits + 1,
                        at + one,
                    )
                if digits and data[at] == _POINT:
                    at += one
                    while _is_digit(data[at]):
                        whole, decimals, at = (
                            whole * 10 + int(data[at]) - _ZERO,
                            decimals + 1,
                            at + one,
                        )
            converted = at
            while data[at] != separator and data[at] != _FEED and data[at] != _RETURN:
                at += one
            if slot >= numeric:
                spans[slot - numeric, 2 * line] = start
                spans[slot - numeric, 2 * line + 1] = at
            elif slot != _UNWANTED:
                value = np.nan if digits == 0 else float(whole)
                if at != converted or digits + decimals > _MAX_DIGITS:
                    left_cells[left], value = slot * lines + line, 0.0
                    left_spans[2 * left], left_spans[2 * left + 1] = start, at
                    left += 1
                elif decimals:
                    value /= _POWERS[decimals]
                numbers[slot, line] = -value if negative else value
            if column < len(slots) - 1:
                if data[at] != separator:
                    return -1
            else:
                if data[at] == _RETURN:
                    at += one
                if data[at] != _FEED:
                    return -1
            at += one
    return left
