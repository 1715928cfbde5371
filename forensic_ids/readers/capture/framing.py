"""Finding the packets in a stretch of a pcap or pcapng file."""

from enum import IntEnum

import numpy as np

from forensic_ids.compiled import part, stage
from forensic_ids.readers.capture.packets import NO_TIME, SECOND, Bytes, Records, Skip

LARGEST_BLOCK = 16 << 20
PCAP_HEADER = 24
# Magic number -> the clock's steps in a second, and the size of a packet's header.
PCAP_KINDS = {0xA1B2C3D4: (10**6, 16), 0xA1B23C4D: (SECOND, 16), 0xA1B2CD34: (10**6, 24)}
_MAGICS = tuple(PCAP_KINDS)
SECTION_BLOCK, INTERFACE_BLOCK = 0x0A0D0D0A, 1
OLD_PACKET_BLOCK, SIMPLE_BLOCK, PACKET_BLOCK = 2, 3, 6
# Wireshark numbers these too: journal entries, system calls and custom blocks.
_NUMBERED_BLOCKS = (9, 0x204, 0x216, 0x221, 0xBAD, 0x40000BAD)
_LAST_SECOND = 9_000_000_000  # in the year 2255, near the end of 64 bits of nanoseconds
_USUAL_SNAP = 262_144

INTERFACE = np.dtype([("link", "i8"), ("snap", "i8"), ("ticks", "i8"), ("offset", "i8")])
"""`ticks` is the clock's steps in a second, or 0 if unusable. `offset` is in seconds."""

CURSOR = np.dtype(
    [
        ("at", "i8"),
        ("number", "i8"),  # of the last packet found
        ("found", "i8"),  # in this batch
        ("big_endian", "?"),
        ("record_header", "i8"),  # its size in a pcap; 0 in a pcapng
    ],
    align=True,
)


class Halt(IntEnum):
    NEEDS_BYTES = 0
    BATCH_FULL = 1
    DESCRIPTION = 2  # a file header, section or interface, which the caller reads
    DAMAGE = 3


@part
def _word(data: Bytes, at: int, big_endian: bool) -> int:
    value = 0
    for place in range(4):
        value = value << 8 | data[at + (place if big_endian else 3 - place)]
    return value


@part
def _time(high: int, low: int, interface: np.void) -> int:
    ticks = interface["ticks"]
    if ticks == 0 or high >> 31:
        return NO_TIME
    seconds, rest = divmod(high << 32 | low, ticks)
    seconds += interface["offset"]
    if not 0 <= seconds < _LAST_SECOND:
        return NO_TIME
    fraction = rest * SECOND // ticks if ticks <= SECOND else int(rest / ticks * SECOND)
    return int(seconds * SECOND + fraction)


@part
def _pcap_record(
    data: Bytes, cursor: np.void, interface: np.void, packet: np.void
) -> tuple[Halt, int]:
    at, big = cursor["at"], cursor["big_endian"]
    start = at + cursor["record_header"]
    if start > len(data):
        return Halt.NEEDS_BYTES, 0
    captured = _word(data, at + 8, big)
    if captured == 0 and (_word(data, at, big) in _MAGICS or _word(data, at, not big) in _MAGICS):
        return (Halt.DESCRIPTION if at + PCAP_HEADER <= len(data) else Halt.NEEDS_BYTES), 0
    if captured > max(_USUAL_SNAP, min(interface["snap"], LARGEST_BLOCK)):
        return Halt.DAMAGE, 0
    if start + captured > len(data):
        return Halt.NEEDS_BYTES, 0
    fraction = _word(data, at + 4, big) * (SECOND // interface["ticks"])
    packet["time"] = _word(data, at, big) * SECOND + fraction
    packet["start"], packet["captured"] = start, captured
    packet["wire"] = _word(data, at + 12, big)
    packet["link"], packet["place"], packet["skip"] = interface["link"], 0, Skip.USED.value
    return Halt.BATCH_FULL, start + captured - at


@part
def _packet_block(
    data: Bytes, cursor: np.void, size: int, interfaces: Records, packet: np.void
) -> bool:
    at, big = cursor["at"], cursor["big_endian"]
    kind = _word(data, at, big)
    start = at + (12 if kind == SIMPLE_BLOCK else 28)
    room = at + size - 4 - start
    if room < 0:
        return False
    index = 0 if kind == SIMPLE_BLOCK else _word(data, at + 8, big)
    if kind == OLD_PACKET_BLOCK:
        index = index >> 16 if big else index & 0xFFFF
    if index >= len(interfaces):
        packet["skip"] = Skip.NO_INTERFACE.value
        return True
    interface = interfaces[index]
    wire = _word(data, start - 4, big)
    if kind == SIMPLE_BLOCK:
        captured = min(wire, room, interface["snap"] if interface["snap"] else room)
    else:
        captured = _word(data, at + 20, big)
        packet["time"] = _time(_word(data, at + 12, big), _word(data, at + 16, big), interface)
    packet["start"], packet["captured"], packet["wire"] = start, captured, wire
    packet["link"], packet["place"], packet["skip"] = interface["link"], index, Skip.USED.value
    return bool(captured <= room)


@stage
def find_packets(data: Bytes, cursors: Records, interfaces: Records, packets: Records) -> int:
    """Add packets to the batch and move the cursor past them. Returns a `Halt`."""
    cursor = cursors[0]
    while cursor["found"] < len(packets):
        at, big = cursor["at"], cursor["big_endian"]
        packet = packets[cursor["found"]]
        if cursor["record_header"]:
            halt, size = _pcap_record(data, cursor, interfaces[0], packet)
            if size == 0:
                return halt.value
        else:
            if at + 12 > len(data):
                return Halt.NEEDS_BYTES.value
            kind = _word(data, at, big)
            if kind == SECTION_BLOCK:
                big = data[at + 8] == 0x1A
            size = _word(data, at + 4, big)
            if size < 12 or size % 4 or size > LARGEST_BLOCK:
                return Halt.DAMAGE.value
            if at + size > len(data):
                return Halt.NEEDS_BYTES.value
            if _word(data, at + size - 4, big) != size:
                return Halt.DAMAGE.value
            if kind in (SECTION_BLOCK, INTERFACE_BLOCK):
                cursor["big_endian"] = big
                return Halt.DESCRIPTION.value
            packet["time"], packet["skip"] = NO_TIME, Skip.NOT_A_PACKET.value
            if kind in (PACKET_BLOCK, SIMPLE_BLOCK, OLD_PACKET_BLOCK):
                if not _packet_block(data, cursor, size, interfaces, packet):
                    return Halt.DAMAGE.value
            elif kind not in _NUMBERED_BLOCKS:
                cursor["at"] += size
                continue
        cursor["at"] += size
        cursor["found"] += 1
        cursor["number"] += 1
        packet["number"] = cursor["number"]
        packet["marks"] = packet["view"] = packet["first_piece"] = packet["outer"]["tunnel"] = 0
        packet["block_start"], packet["block_end"] = at, at + size
    return Halt.BATCH_FULL.value
