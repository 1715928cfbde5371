"""Simulated packets as a pcap file, captured with a snap length that keeps the headers."""

import socket
import struct
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from forensic_ids.flows.protocols import SYN, TCP, UDP

SNAP_LENGTH = 66
_SHORTEST_FRAME = 60
_MAXIMUM_SEGMENT = b"\x02\x04\x05\xb4"
_SCALE_AND_SACK = b"\x01\x03\x03\x07\x01\x01\x04\x02"


@dataclass(frozen=True)
class End:
    address: str
    port: int
    window: int = 64240


class Wire:
    """Times are seconds since `epoch`."""

    def __init__(self, epoch: int) -> None:
        self.epoch = epoch
        self._frames: list[tuple[int, bytes, int]] = []

    def tcp(
        self,
        time: float,
        source: End,
        target: End,
        flags: int,
        numbers: tuple[int, int],
        size: int = 0,
        bare: bool = False,
    ) -> None:
        """`numbers` are the sequence and acknowledgement. A `bare` packet has few options."""
        if flags & SYN:
            options = _MAXIMUM_SEGMENT + (b"" if bare else _SCALE_AND_SACK)
        else:
            options = b"" if bare else struct.pack(">HBBII", 0x0101, 8, 10, int(time * 1e3) + 1, 0)
        sequence, acknowledged = (number % 2**32 for number in numbers)
        header = struct.pack(
            ">HHIIBBHI",
            *(source.port, target.port, sequence, acknowledged),
            *(20 + len(options) << 2, flags, source.window, 0),
        )
        self._send(time, source, target, TCP, header + options, 20 + len(options) + size)

    def udp(self, time: float, source: End, target: End, start: bytes, size: int) -> None:
        """The payload is `start`, then zeros up to `size`."""
        header = struct.pack(">HHHH", source.port, target.port, 8 + size, 0)
        self._send(time, source, target, UDP, header + start[:size], 8 + size)

    def _send(
        self, time: float, source: End, target: End, protocol: int, segment: bytes, size: int
    ) -> None:
        sender, receiver = socket.inet_aton(source.address), socket.inet_aton(target.address)
        pseudo_header = sender + receiver + struct.pack(">HH", protocol, size)
        segment = _with_checksum(segment, 16 if protocol == TCP else 6, pseudo_header)
        number = len(self._frames) & 0xFFFF
        ip = struct.pack(">BBHHHBBH", 0x45, 0, 20 + size, number, 0x4000, 64, protocol, 0)
        ethernet = _hardware_address(receiver) + _hardware_address(sender) + b"\x08\x00"
        frame = ethernet + _with_checksum(ip + sender + receiver, 10) + segment
        length = max(_SHORTEST_FRAME, 34 + size)
        captured = min(length, SNAP_LENGTH)
        self._frames.append((round(time * 1e6), frame[:captured].ljust(captured, b"\0"), length))

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_LENGTH, 1))
            for time, frame, length in sorted(self._frames, key=itemgetter(0)):
                seconds, fraction = divmod(time, 10**6)
                file.write(struct.pack("<4I", self.epoch + seconds, fraction, len(frame), length))
                file.write(frame)


def _with_checksum(header: bytes, at: int, before: bytes = b"") -> bytes:
    words = before + header + bytes(len(header) % 2)
    checksum = -int.from_bytes(words) % 0xFFFF
    return header[:at] + checksum.to_bytes(2) + header[at + 2 :]


def _hardware_address(address: bytes) -> bytes:
    if address[0] >> 4 == 14:
        return b"\x01\x00\x5e" + bytes([address[1] & 0x7F]) + address[2:]
    return b"\x02\x00" + address
