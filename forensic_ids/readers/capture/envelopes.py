"""802.11 frames, the radio headers before them, and Apple's pktap."""

import numpy as np

from forensic_ids.compiled import part, stage
from forensic_ids.readers.capture.links import (
    AFTER_TYPE,
    AVS,
    PKTAP,
    PPI,
    PRISM,
    RADIOTAP,
    SNAP,
    WIRELESS,
)
from forensic_ids.readers.capture.octets import byte, mix, short, step_inside, word
from forensic_ids.readers.capture.packets import (
    AGGREGATE,
    IN_PIECES,
    OBSCURE,
    RETRY,
    Bytes,
    Records,
    Skip,
)

_SHORTEST_PKTAP = 108
_MORE_FRAGMENTS, _RETRY, _PROTECTED, _ORDERED = 0x04, 0x08, 0x40, 0x80


@part
def _little(frame: Bytes, at: int, size: int) -> int:
    value = 0
    for place in range(size):
        value |= byte(frame, at + place) << 8 * place
    return value


@part
def _failed_check(frame: Bytes, link: int) -> bool:
    """Whether the radio found the frame's checksum wrong."""
    if link == PPI:
        return _little(frame, 8, 2) == 2 and _little(frame, 2, 2) > 20 and byte(frame, 20) & 4 > 0
    if link != RADIOTAP or not byte(frame, 4) & 2:
        return False
    at = 8
    while byte(frame, at - 1) >= 0x80:  # a further word of the fields that are present
        at += 4
    if byte(frame, 4) & 1:  # the timer, which is aligned, comes before the flags
        at = (at + 7 & ~7) + 8
    return at < len(frame) and byte(frame, at) & 0x40 > 0


@part
def _preamble(frame: Bytes, packet: np.void) -> tuple[int, int]:
    """The link type of what follows the capturing system's own header, and that header's size."""
    link = packet["link"]
    if link == RADIOTAP:
        return WIRELESS, _little(frame, 2, 2)
    if link == PPI:
        return _little(frame, 4, 2), _little(frame, 2, 2)
    if link == AVS or (link == PRISM and word(frame, 0) >> 4 == 0x8021100):
        return WIRELESS, word(frame, 4)
    if link == PRISM:
        return WIRELESS, 144
    if link in PKTAP and _little(frame, 4, 4) == 1 and _little(frame, 0, 4) >= _SHORTEST_PKTAP:
        for at in range(12, 36, 4):  # the interface's name
            packet["place"] = packet["place"] * 4099 + word(frame, at)
        packet["view"] = mix(packet["view"] + (byte(frame, 36) & 3))  # in or out
        return _little(frame, 8, 2), _little(frame, 0, 4)
    return link, 0


@part
def _wireless(frame: Bytes, packet: np.void) -> Skip:
    kind, flags = byte(frame, 0), byte(frame, 1)
    if kind >= 0 and kind & 0x4F != 0x08:
        return Skip.MALFORMED_FRAME if kind & 3 else Skip.NO_DATA
    at, has_quality = 30 if flags & 3 == 3 else 24, kind & 0x80 > 0
    is_aggregate = has_quality and byte(frame, at) & 0x80 > 0
    at += (6 if flags & _ORDERED else 2) if has_quality else 0
    # Drivers pad the header, or decrypt a frame and leave its flag and its counter in place.
    # A mesh puts six bytes here. So the LLC header is sought, which ciphertext does not imitate.
    for extra in (0, -at & 3, 8, 8 + (-at & 3), 6):
        start = at + extra + (14 if is_aggregate else 0)
        if word(frame, start) == SNAP and short(frame, start + 4) in (0, 0xF8):
            break
    else:
        if flags >= 0 and flags & _PROTECTED:
            return Skip.ENCRYPTED
        if byte(frame, 22) > 0 and byte(frame, 22) & 15:
            return Skip.LATER_PIECE
        return Skip.SHORT if at + 8 > len(frame) else Skip.NOT_IP
    if start + 8 > len(frame):
        return Skip.SHORT
    end = max(packet["wire"], packet["captured"])
    # Padding and a checksum may follow the only packet; a second one takes over 22 bytes.
    if is_aggregate and start + short(frame, start - 2) + 22 < end:
        packet["marks"] |= AGGREGATE
    packet["marks"] |= RETRY if flags & _RETRY else 0
    packet["marks"] |= IN_PIECES if flags & _MORE_FRAGMENTS else 0
    packet["marks"] |= OBSCURE if extra or flags & _PROTECTED or is_aggregate else 0
    for place in range(4, 16, 4):  # receiver and transmitter
        packet["view"] = mix(packet["view"] + word(frame, place))
    step_inside(packet, AFTER_TYPE + short(frame, start + 6), start + 8, end)
    return Skip.USED


@stage
def open_envelopes(data: Bytes, packets: Records) -> None:
    """Step inside each packet, or give the reason to skip it."""
    for packet in packets:
        frame = data[packet["start"] : packet["start"] + packet["captured"]]
        link, size = _preamble(frame, packet)
        if link < 0 or not 0 <= size <= len(frame):
            packet["skip"] = Skip.SHORT.value
        elif _failed_check(frame, packet["link"]):
            packet["skip"] = Skip.MALFORMED_FRAME.value
        else:
            step_inside(packet, link, size, max(packet["wire"], packet["captured"]))
            skip = _wireless(frame[size:], packet) if link == WIRELESS else Skip.USED
            packet["skip"] = skip.value
