"""A pcap or pcapng stream as batches of packets."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forensic_ids.readers.capture.framing import (
    CURSOR,
    INTERFACE,
    LARGEST_BLOCK,
    PCAP_HEADER,
    PCAP_KINDS,
    SECTION_BLOCK,
    Halt,
    find_packets,
)
from forensic_ids.readers.capture.packets import PACKET, Bytes, Records
from forensic_ids.readers.compression import Content

BATCH_BYTES = 1 << 20
BATCH_PACKETS = 1 << 14
MOST_INTERFACES = 1 << 16

_BYTE_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}
_RESOLUTION_OPTION, _OFFSET_OPTION = 9, 14


@dataclass(frozen=True)
class Batch:
    """Valid until the next batch is asked for.

    `descriptions` are the file header, or the section and interface blocks, since the last batch.
    """

    descriptions: list[bytes]
    data: Bytes
    packets: Records


@dataclass(frozen=True)
class Stop:
    """Why reading ended early. `position` counts bytes of the uncompressed capture."""

    cause: str
    position: int
    inside_record: bool


class _UnreadableError(Exception):
    pass


def starts_section(block: bytes) -> bool:
    return int.from_bytes(block[:4]) == SECTION_BLOCK


class Container:
    """What the attributes say is complete once `batches` is exhausted."""

    def __init__(self, stream: Content) -> None:
        self.format: str | None = None
        self.ticks: set[int] = set()
        self.stop: Stop | None = None
        self.joined_after = 0  # the last packet before a second pcap file header
        self._pcap_header = b""
        self._stream = stream
        self._buffer = np.empty(LARGEST_BLOCK + 2 * BATCH_BYTES, np.uint8)
        self._filled = self._passed = 0
        self._cursors = np.zeros(1, CURSOR)
        self._cursor = self._cursors[0]
        self._interfaces = np.zeros(MOST_INTERFACES, INTERFACE)
        self._interface_count = 0

    def batches(self) -> Iterator[Batch]:
        packets = np.zeros(BATCH_PACKETS, PACKET)
        try:
            self._refill()
            descriptions = self._file_header()
            while True:
                data, self._cursor["found"] = self._buffer[: self._filled], 0
                interfaces = self._interfaces[: self._interface_count]
                halt = find_packets(data, self._cursors, interfaces, packets)
                if found := self._cursor["found"]:
                    yield Batch(descriptions, data, packets[:found])
                    descriptions = []
                if halt == Halt.DAMAGE:
                    raise _UnreadableError("a record states an impossible length")
                if halt == Halt.DESCRIPTION and self.format == "pcap":
                    self._pass_repeated_header()
                elif halt == Halt.DESCRIPTION:
                    block = self._description()
                    if starts_section(block):
                        descriptions = []
                    descriptions.append(block)
                elif halt == Halt.NEEDS_BYTES and not self._refill():
                    break
            if self._filled or self._stream.damage:
                raise _UnreadableError(self._stream.damage or "the file ends inside a record")
        except _UnreadableError as error:
            at = int(self._cursor["at"])
            inside_record = self._interface_count > 0 and at < self._filled
            self.stop = Stop(str(error), self._passed + at, inside_record)

    def _refill(self) -> bool:
        """Keep the unread bytes and add to them. False if the stream has no more."""
        at = int(self._cursor["at"])
        kept = self._filled - at
        self._buffer[:kept] = self._buffer[at : self._filled]
        count = self._stream.readinto(self._buffer[kept : kept + BATCH_BYTES].data)
        self._passed, self._filled, self._cursor["at"] = self._passed + at, kept + count, 0
        return count > 0

    def _file_header(self) -> list[bytes]:
        head = self._buffer[: min(self._filled, PCAP_HEADER)].tobytes()
        if starts_section(head):
            self.format = "pcapng"
            return []
        order = ">" if int.from_bytes(head[:4]) in PCAP_KINDS else "<"
        kind = PCAP_KINDS.get(int.from_bytes(head[:4], "big" if order == ">" else "little"))
        if kind is None:
            raise _UnreadableError(self._stream.damage or "it starts as neither pcap nor pcapng")
        self.format = "pcap"
        if len(head) < PCAP_HEADER:
            raise _UnreadableError("the file ends inside its header")
        snap, link = struct.unpack_from(order + "II", head, 16)
        self._add_interface(link & 0xFFFF, snap, kind[0], 0)
        self._cursor["big_endian"], self._cursor["record_header"] = order == ">", kind[1]
        self._cursor["at"], self._pcap_header = PCAP_HEADER, head
        return [head]

    def _pass_repeated_header(self) -> None:
        at = int(self._cursor["at"])
        if self._buffer[at : at + PCAP_HEADER].tobytes() != self._pcap_header:
            raise _UnreadableError(
                "a second pcap file with a different header is joined to the first "
                "(add the two files separately)"
            )
        self.joined_after = self.joined_after or int(self._cursor["number"])
        self._cursor["at"] += PCAP_HEADER

    def _description(self) -> bytes:
        at, order = int(self._cursor["at"]), ">" if self._cursor["big_endian"] else "<"
        kind, size = struct.unpack_from(order + "II", self._buffer.data, at)
        block = self._buffer[at : at + size].tobytes()
        if size < (28 if kind == SECTION_BLOCK else 20):
            raise _UnreadableError("a record states an impossible length")
        if kind != SECTION_BLOCK:
            link, _, snap = struct.unpack_from(order + "HHI", block, 8)
            self._add_interface(link, snap, *_clock(block, order))
        elif block[8:12] in _BYTE_ORDERS and block[12:14] == struct.pack(order + "H", 1):
            self._interface_count = 0
        else:
            raise _UnreadableError("a section has an unknown byte order or version")
        self._cursor["at"] += size
        return block

    def _add_interface(self, link: int, snap: int, ticks: int, offset: int) -> None:
        if self._interface_count == MOST_INTERFACES:
            raise _UnreadableError(f"a section has more than {MOST_INTERFACES:,} interfaces")
        self._interfaces[self._interface_count] = link, snap, ticks, offset
        self._interface_count += 1
        self.ticks.add(ticks)


def _clock(block: bytes, order: str) -> tuple[int, int]:
    """An interface's steps in a second (0 if it is unusable), and its offset in seconds."""
    ticks, offset, at = 10**6, 0, 16
    while at + 8 <= len(block):
        option, size = struct.unpack_from(order + "HH", block, at)
        value = block[at + 4 : min(at + 4 + size, len(block) - 4)]
        if option == 0:
            break
        if option == _RESOLUTION_OPTION and len(value) == 1:
            ticks = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
        elif option == _OFFSET_OPTION and len(value) == 8:
            (offset,) = struct.unpack(order + "q", value)
        at += 4 + size + -size % 4
    return (ticks, offset) if ticks < 1 << 62 and abs(offset) < 1 << 40 else (0, 0)
