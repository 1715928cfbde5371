"""DTLS, in which each piece of a message says where it belongs."""

import struct

from forensic_ids.flows.protocols import UDP
from forensic_ids.readers.protocols.dissector import Dissector, Sender, Talk, UnreadableError
from forensic_ids.readers.protocols.tls.handshake import (
    CERTIFICATE,
    CLIENT_HELLO,
    MOST_MESSAGE,
    SERVER_HELLO,
    TOO_LONG,
    Handshake,
)
from forensic_ids.readers.protocols.tls.reassembly import Reassembly
from forensic_ids.readers.protocols.tls.records import (
    ALERT,
    APPLICATION_DATA,
    CHANGE_CIPHER,
    FATAL,
    HANDSHAKE,
)

_RECORD = struct.Struct(">B2xH6xH")  # its type, epoch and length
_PIECE = struct.Struct(">B3sH3s3s")  # its message's type, length and number; its offset and length
_MOST_DATAGRAMS, _MOST_MESSAGES = 256, 8


class Dtls(Dissector):
    """It reads the first handshake of a flow."""

    name, transports = "dtls", (UDP,)
    opening = rb"\x16\xfe[\xfd\xff]\x00{6}....[\x01-\x03]\x00..\x00.\x00..\x00"

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return Sender.CLIENT if data[_RECORD.size] == CLIENT_HELLO else Sender.SERVER

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self._handshake, self._datagrams = Handshake(talk, "dtls", talk.at()), 0
        # By type and number. One that has been read is None.
        self._messages: dict[tuple[int, int], tuple[Reassembly, bytearray] | None] = {}

    def feed(self, from_client: bool, data: bytes) -> None:
        self._datagrams += 1
        if self._datagrams >= _MOST_DATAGRAMS:
            self.talk.finish()
        at = 0
        # Other protocols can share the flow, as STUN and RTP do in a call.
        while at + _RECORD.size <= len(data) and CHANGE_CIPHER <= data[at] <= APPLICATION_DATA:
            kind, epoch, size = _RECORD.unpack_from(data, at)
            at += _RECORD.size + size
            record = data[at - size : at]
            if kind == APPLICATION_DATA:
                self.talk.finish()
            elif kind == ALERT and not epoch and size == 2:
                self._handshake.alert(record[1], record[0] == FATAL)
            elif kind == HANDSHAKE and not epoch:
                self._take(from_client, record)

    def close(self) -> None:
        if any(self._messages.values()):
            self.talk.problem("part of a DTLS handshake is not in the capture")
        self._handshake.emit()

    @property
    def held(self) -> int:
        return sum(it[0].held + len(it[1]) for it in self._messages.values() if it)

    def _take(self, from_client: bool, record: bytes) -> None:
        at = 0
        while at < len(record):
            kind, whole, number, offset, size = _PIECE.unpack_from(record, at)
            start, length = at + _PIECE.size, int.from_bytes(whole)
            at = start + int.from_bytes(size)
            if not self._is_wanted(from_client, kind, number):
                continue
            if length > MOST_MESSAGE:
                raise UnreadableError(TOO_LONG)
            if message := self._messages.setdefault((kind, number), (Reassembly(), bytearray())):
                pieces, body = message
                body += pieces.add(int.from_bytes(offset), record[start:at])
                if len(body) >= length:
                    self._messages[kind, number] = None
                    self._handshake.take(from_client, kind, bytes(body[:length]))

    def _is_wanted(self, from_client: bool, kind: int, number: int) -> bool:
        if (kind, number) not in self._messages and len(self._messages) == _MOST_MESSAGES:
            return False
        if from_client:
            return kind == CLIENT_HELLO and self._handshake.wanted[True]
        return kind == CERTIFICATE or (kind == SERVER_HELLO and not self._handshake.version)
