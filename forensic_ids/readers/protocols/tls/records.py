"""TLS over TCP. Records are read as their bytes come, so a gap costs only what follows it."""

import re
import struct

from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.dissector import Dissector, Place, Sender, Talk
from forensic_ids.readers.protocols.tls import terms
from forensic_ids.readers.protocols.tls.handshake import Handshake

CHANGE_CIPHER, ALERT, HANDSHAKE, APPLICATION_DATA, _HEARTBEAT = range(20, 25)
FATAL = 2
_SSL2 = 0  # stands for the type of an SSL 2.0 record, which has none
_SSL2_CLIENT_HELLO, _SSL2_SERVER_HELLO, _SSL2_VERSION = 1, 4, 2
_HEADER, _LONGEST_RECORD = 5, (1 << 14) + 2048
_HELLO = re.compile(rb"[\x01\x02][\x00-\x02]..(?:\x03[\x00-\x04]|\x7f[\x0e-\x1c])", re.DOTALL)
_HELLO_SHOWS_IN = 6  # bytes
_MOST_ENCRYPTED = 256 << 10  # bytes from one end, before the other is no longer waited for


class _Side:
    __slots__ = ("buffered", "done", "header", "kind", "left")

    def __init__(self) -> None:
        self.done = False
        self.header = b""  # the start of one
        self.kind = self.left = -1  # of the present record; -1 before the first
        self.buffered: bytearray | None = None  # an alert or an SSL 2.0 hello, until it ends


class TlsRecords(Dissector):
    name, transports = "tls", (TCP,)
    opening = (
        rb"\x16\x03[\x00-\x04][\x00-\x48].[\x01\x02]"
        rb"|[\x80-\xbf].(?:\x01(?:\x00\x02|\x03[\x00-\x03])|\x04[\x00\x01][\x00\x01]\x00\x02)"
    )

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        if data[0] != HANDSHAKE:
            return _ssl2_sender(data)
        start, at = b"", 0
        while len(start) < _HELLO_SHOWS_IN and data[at : at + 2] == b"\x16\x03":
            end = at + _HEADER + (data[at + 3] << 8 | data[at + 4])
            start, at = start + data[at + _HEADER : end], end
        if not _HELLO.match(start):
            return None
        return Sender.CLIENT if start[0] == 1 else Sender.SERVER

    def __init__(self, talk: Talk, place: Place | None = None) -> None:
        self.talk, self._sides = talk, (_Side(), _Side())
        self._handshake = Handshake(talk, "tls", place or talk.at())
        self._encrypted = 0

    def feed(self, from_client: bool, data: bytes) -> None:
        side, handshake, at, size = self._sides[from_client], self._handshake, 0, len(data)
        if side.done or side.kind == APPLICATION_DATA:
            self._encrypted += size
            if self._encrypted > _MOST_ENCRYPTED:
                self.talk.finish()
        while at < size and not side.done:
            if side.left <= 0:
                end = at + _HEADER - len(side.header)
                header, at = side.header + data[at:end], end
                if at > size:
                    side.header = header
                    return
                side.header = b""
                self._begin(from_client, side, header)
                continue
            end = min(at + side.left, size)
            side.left -= end - at
            if side.buffered is not None:
                side.buffered += data[at:end]
                if not side.left:
                    self._take_buffered(from_client, side, bytes(side.buffered))
            elif side.kind == HANDSHAKE and handshake.wanted[from_client]:
                handshake.feed(from_client, data[at:end])
            at = end

    def gap(self, from_client: bool, size: int) -> None:
        self._stop(from_client)

    def end(self, from_client: bool) -> None:
        self._break_off(from_client)
        self._stop(from_client)

    def close(self) -> None:
        self._break_off(True)
        self._break_off(False)
        self._handshake.emit()

    @property
    def held(self) -> int:
        return self._handshake.held + sum(len(it.buffered or b"") for it in self._sides)

    def _begin(self, from_client: bool, side: _Side, header: bytes) -> None:
        kind, size, first = header[0], header[3] << 8 | header[4], side.kind < 0
        side.kind, side.left, version = kind, size, self._handshake.version
        if first and kind & 0x80 and header[2] in (_SSL2_CLIENT_HELLO, _SSL2_SERVER_HELLO):
            side.kind, side.buffered = _SSL2, bytearray(header)
            side.left = ((kind & 0x7F) << 8 | header[1]) + 2 - _HEADER
        elif not CHANGE_CIPHER <= kind <= _HEARTBEAT or header[1] != 3 or size > _LONGEST_RECORD:
            self.talk.problem("a TLS handshake is followed by data that is not TLS")
            self._stop(from_client)
        elif kind == ALERT and size == 2:  # an encrypted one is longer
            side.buffered = bytearray()
        elif kind == APPLICATION_DATA:
            # A client's early data comes before the server's hello, and an alert may follow it.
            if version or not from_client or self._sides[False].done:
                self._stop(from_client)
        elif kind == CHANGE_CIPHER:
            # In TLS 1.3 it means nothing, and messages in the clear can follow it.
            lacks_hello = not from_client and self._handshake.row.version is None
            if lacks_hello or (version and not terms.is_tls_1_3(version)):
                self._stop(from_client)

    def _take_buffered(self, from_client: bool, side: _Side, data: bytes) -> None:
        side.buffered = None
        if side.kind == ALERT:
            self._handshake.alert(data[1], data[0] == FATAL)
            return
        sender = _ssl2_sender(data)
        if sender is not (Sender.CLIENT if from_client else Sender.SERVER):
            raise ValueError("no hello of SSL 2.0")
        self._handshake.wanted[from_client] = False
        if not from_client:
            self._handshake.row.version = terms.version_name(_SSL2_VERSION)
            if certificate := data[13 : 13 + int.from_bytes(data[7:9])]:
                self._handshake.certificate(certificate)
            self.talk.finish()

    def _break_off(self, from_client: bool) -> None:
        if self._handshake.break_off(from_client):
            self.talk.problem("a TLS handshake ends in the middle of a message")

    def _stop(self, from_client: bool) -> None:
        self._handshake.break_off(from_client)
        self._sides[from_client].done = True
        if self._sides[not from_client].done:
            self.talk.finish()


class TlsMidway(Dissector):
    """Encrypted records, where the capture lacks the handshake. They show only the service."""

    name, transports = "tls", (TCP,)
    opening = (
        rb"\x17\x03[\x00-\x03](?:\x00[\x10-\xff]|[\x01-\x47].)"
        rb"|\x15\x03[\x00-\x03]\x00[\x12-\x60]"
    )

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return Sender.EITHER if talk.midway else None

    def feed(self, from_client: bool, data: bytes) -> None:
        self.talk.finish()


def _ssl2_sender(data: bytes) -> Sender | None:
    """A hello in the format of SSL 2.0 gives three lengths, which must add up to its own."""
    from_client = data[2] == _SSL2_CLIENT_HELLO
    at = 5 if from_client else 7
    lengths = struct.unpack_from(">3H", data, at)
    if at + 4 + sum(lengths) != (data[0] & 0x7F) << 8 | data[1] or lengths[not from_client] % 3:
        return None
    return Sender.CLIENT if from_client else Sender.SERVER
