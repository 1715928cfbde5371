"""Google's QUIC from before the standard, whose hello is a list of tags and not TLS."""

import struct

from forensic_ids.flows.content import Tls
from forensic_ids.flows.protocols import UDP
from forensic_ids.readers.protocols.dissector import Dissector, Sender, Talk, text
from forensic_ids.readers.protocols.quic import packets, protection

_HELLO_WITHIN = 64  # bytes, of headers and frames
_MOST_TAGS = 128
_MOST_DATAGRAMS = 16


class GoogleQuic(Dissector):
    """The first hello that has a server name gives the flow's one row."""

    name, transports = "quic", (UDP,)
    opening = rb"[\x09\x0d\x19\x1d].{8}Q0(?:[23]\d|4[0-3])|[\xc0-\xff]Q0(?:4[4-6]\x50|50\x08)"

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return Sender.CLIENT if _hello(data) else None

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self._place, self._row, self._datagrams = talk.at(), Tls("quic"), 0

    def feed(self, from_client: bool, data: bytes) -> None:
        self._datagrams += 1
        if self._datagrams >= _MOST_DATAGRAMS:
            self.talk.finish()
        if from_client and (hello := _hello(data)) and (name := _server_name(hello)):
            self._row.server_name = name
            self.talk.finish()

    def close(self) -> None:
        self.talk.emit(self._place, self._row)


def _hello(data: bytes) -> bytes | None:
    if data[0] & 0x80 and int.from_bytes(data[1:5]) == protection.Q050:
        initial = next(packets.initials(data), None)
        opened = protection.decrypted(initial, initial.target, True) if initial else None
        data = opened[1] if opened else b""
    at = data.find(b"CHLO", 0, _HELLO_WITHIN)
    return data[at:] if at >= 0 else None


def _server_name(hello: bytes) -> str | None:
    """Each tag is listed with the offset at which its value ends."""
    count = int.from_bytes(hello[4:6], "little")
    if count > _MOST_TAGS:
        raise ValueError("too many tags")
    values, start = 8 + 8 * count, 0
    for tag, end in struct.iter_unpack("<4sI", hello[8:values]):
        if tag == b"SNI\x00" and values + end <= len(hello):
            return text(hello[values + start : values + end].lower())
        start = end
    return None
