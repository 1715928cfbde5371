"""IP addresses as text, spelled as RFC 5952 says."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forensic_ids.compiled import part, stage
from forensic_ids.readers.capture.packets import Bytes, Records

_LONGEST = 39
_DOT, _COLON, _ZERO, _LETTERS = ord("."), ord(":"), ord("0"), ord("a") - 10


def address_text(openings: Records, side: NDArray[np.intp]) -> pa.Array:
    halves = [
        np.where(side, openings[f"dst_{half}"], openings[f"src_{half}"]) for half in ("high", "low")
    ]
    groups = np.stack(halves, axis=1).astype(">i8").view(">u2").astype(np.int64)
    bounds, text = np.zeros(len(side) + 1, np.int32), np.empty(len(side) * _LONGEST, np.uint8)
    _spell(groups, openings["version"] == 4, bounds, text)
    return pa.StringArray.from_buffers(
        len(side), pa.py_buffer(bounds), pa.py_buffer(text[: bounds[-1]])
    )


@part
def _number(text: Bytes, at: int, value: int, base: int) -> int:
    unit = 1
    while unit * base <= value:
        unit *= base
    while unit:
        digit = value // unit % base
        text[at] = digit + (_ZERO if digit < 10 else _LETTERS)
        at, unit = at + 1, unit // base
    return at


@part
def _longest_zeros(groups: NDArray[np.int64]) -> tuple[int, int]:
    start = end = run_start = 0
    for index in range(8):
        if groups[index]:
            run_start = index + 1
        elif index + 1 - run_start > max(end - start, 1):
            start, end = run_start, index + 1
    return start, end


@stage
def _spell(
    addresses: NDArray[np.int64],
    is_version_4: NDArray[np.bool_],
    bounds: NDArray[np.int32],
    text: Bytes,
) -> None:
    for row in range(len(addresses)):
        groups, at = addresses[row], int(bounds[row])
        is_dotted = is_version_4[row]
        if not is_dotted:
            start, end = _longest_zeros(groups)
            is_dotted = start == 0 and end == 5 and groups[5] == 0xFFFF
            for index in range(6 if is_dotted else 8):
                if not start <= index < end:
                    at = _number(text, at, groups[index], 16)
                    colons = int(index < 7)
                else:
                    colons = int(index == start) + int(index == 0)
                text[at : at + colons] = _COLON
                at += colons
        for index in range(4 if is_dotted else 0):
            at = _number(text, at, groups[6 + index // 2] >> 8 - index % 2 * 8 & 0xFF, 10)
            if index < 3:
                text[at] = _DOT
                at += 1
        bounds[row + 1] = at
