"""The handshakes of the QUIC connections on one UDP flow."""

import struct

from forensic_ids.flows.protocols import UDP
from forensic_ids.readers.protocols.dissector import Dissector, Sender, Talk
from forensic_ids.readers.protocols.quic import packets
from forensic_ids.readers.protocols.quic.packets import Initial
from forensic_ids.readers.protocols.quic.protection import SALTS, decrypted
from forensic_ids.readers.protocols.tls.handshake import Handshake
from forensic_ids.readers.protocols.tls.reassembly import Reassembly

_MOST_CONNECTIONS = 16  # whose handshakes go on at once
_MOST_QUIET = 32  # datagrams in a row with a short header
_SHORTEST_PAYLOAD = 20  # bytes, with the packet number (RFC 9001, section 5.4.2)
_ALERTS = range(0x100, 0x200)  # the error codes that stand for those of TLS


class _Connection:
    """`turned` if its client is the flow's server. Pairs hold the server's, then the client's."""

    def __init__(self, talk: Talk, first: Initial, turned: bool) -> None:
        self.first_id, self.client_id, self.turned = first.target, first.source, turned
        self.handshake = Handshake(talk, "quic", talk.at())
        self.streams, self.expected = (Reassembly(), Reassembly()), [0, 0]
        self.repeats = False  # the hello of an earlier one, whose row it shares

    @property
    def hello(self) -> tuple[bytes | None, str | None]:
        return self.handshake.random, self.handshake.row.server_name

    def take(self, from_client: bool, number: int, payload: bytes) -> None:
        handshake, (crypto, error) = self.handshake, packets.frames(payload)
        self.expected[from_client] = max(self.expected[from_client], number + 1)
        for offset, data in sorted(crypto):
            if handshake.wanted[from_client]:
                handshake.feed(from_client, self.streams[from_client].add(offset, data))
        if error is not None and error in _ALERTS:
            handshake.alert(error - _ALERTS.start, fatal=True)


class Quic(Dissector):
    name, transports = "quic", (UDP,)
    opening = (
        rb"[\x80-\xff](?:\x00\x00\x00[\x00\x01]|\x6b\x33\x43\xcf|\x70\x9a\x50\xc4"
        rb"|\xff\x00\x00.|\xfa\xce\xb0.)[\x00-\x14]"
    )

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        _, source, at = packets.connection_ids(data)
        if len(source) > packets.LONGEST_ID:
            return None
        if not (version := int.from_bytes(data[1:5])):
            offered = {it for (it,) in struct.iter_unpack(">I", data[at:])}
            return Sender.SERVER if len(source) >= 8 and offered & SALTS.keys() else None
        if version not in SALTS or not (first := next(packets.initials(data), None)):
            return _sender_by_port(talk) if version in SALTS and _is_cut_short(data, at) else None
        if decrypted(first, first.target, True):
            return Sender.CLIENT
        return _sender_by_port(talk) if _may_follow_a_hello(first) else None

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self._connections: list[_Connection] = []  # the newest first
        self._quiet = 0

    def feed(self, from_client: bool, data: bytes) -> None:
        if not data or data[0] < 0x80:
            self._quiet += 1
            if self._quiet >= _MOST_QUIET:
                self.talk.finish()
            return
        self._quiet = 0
        for initial in packets.initials(data):
            if not self._continues(from_client, initial) and not self._opens(from_client, initial):
                self.talk.problem("a QUIC Initial packet could not be decrypted")

    def close(self) -> None:
        while self._connections:
            self._emit(self._connections.pop())

    @property
    def held(self) -> int:
        return sum(
            it.handshake.held + it.streams[0].held + it.streams[1].held for it in self._connections
        )

    def _continues(self, from_client: bool, initial: Initial) -> bool:
        for it in self._connections:
            side = from_client != it.turned
            if it.client_id == (initial.source if side else initial.target) and (
                opened := decrypted(initial, it.first_id, side, it.expected[side])
            ):
                self._take(it, side, opened)
                return True
        return False

    def _opens(self, from_client: bool, initial: Initial) -> bool:
        if not (opened := decrypted(initial, initial.target, True)):
            return False
        if len(self._connections) == _MOST_CONNECTIONS:
            self._emit(self._connections.pop())
        self._connections.insert(0, _Connection(self.talk, initial, turned=not from_client))
        self._take(self._connections[0], True, opened)
        return True

    def _take(self, connection: _Connection, from_client: bool, opened: tuple[int, bytes]) -> None:
        """After a Retry, the client sends the same hello under new keys. That is one handshake."""
        handshake = connection.handshake
        known = handshake.random
        connection.take(from_client, *opened)
        if handshake.random != known:
            for other in self._connections:
                if other is not connection and other.hello == connection.hello:
                    handshake.row, connection.repeats = other.handshake.row, True
                    break

    def _emit(self, connection: _Connection) -> None:
        handshake = connection.handshake
        for side, stream in zip((False, True), connection.streams, strict=True):
            lacks_some = handshake.wanted[side] and stream.held
            if handshake.break_off(side) or lacks_some:
                self.talk.problem("part of a QUIC hello is not in the capture")
        if not connection.repeats and any(it.given or it.held for it in connection.streams):
            handshake.emit(connection.turned)


def _is_cut_short(data: bytes, at: int) -> bool:
    """Whether it begins like a client's first datagram, with no token and a full-sized packet."""
    return data[0] >> 4 in (0xC, 0xD) and data[at] == 0 and 0x44 <= data[at + 1] <= 0x45


def _may_follow_a_hello(initial: Initial) -> bool:
    """Its keys are not known, but its payload must be long enough, and look encrypted."""
    payload = initial.packet[initial.number_at :]
    return len(payload) >= _SHORTEST_PAYLOAD and payload.count(0) * 5 < len(payload)


def _sender_by_port(talk: Talk) -> Sender:
    """For the service alone. A handshake's client is the end whose keys decrypt its hello."""
    return Sender.SERVER if talk.client_port < talk.server_port else Sender.CLIENT
