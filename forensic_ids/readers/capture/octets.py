"""Big-endian numbers of 8, 16 and 32 bits from a packet. One past its end is negative."""

import numpy as np

from forensic_ids.compiled import part
from forensic_ids.readers.capture.packets import Bytes

MISSING = -1


@part
def byte(frame: Bytes, at: int) -> int:
    return np.int64(frame[at]) if at < len(frame) else MISSING  # type: ignore[return-value]


@part
def short(frame: Bytes, at: int) -> int:
    return byte(frame, at) << 8 | byte(frame, at + 1)


@part
def word(frame: Bytes, at: int) -> int:
    return short(frame, at) << 16 | short(frame, at + 2)


@part
def mix(value: int) -> int:
    """One step of a digest."""
    value = (value ^ value >> 32) * 0x2545F4914F6CDD1D
    return value ^ value >> 29 & 0x7FFFFFFFF


@part
def step_inside(packet: np.void, link: int, at: int, end: int) -> None:
    """Make the part of the frame from `at` to `end` the frame that is read next."""
    packet["start"] += min(at, packet["captured"])
    packet["captured"] = max(min(packet["captured"], end) - at, 0)
    packet["wire"], packet["link"] = max(end - at, 0), link
