"""The calls on one connection or pipe (DCE 1.1 chapter 12, and MS-RPCE). No argument is read."""

import re
import struct
from collections.abc import Callable
from copy import copy
from typing import NamedTuple

from forensic_ids.flows.content import Login, Smb
from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.dissector import MALFORMED, Dissector, Place, Sender, Talk
from forensic_ids.readers.protocols.framing import Framer, Message, starts_a_packet
from forensic_ids.readers.protocols.ntlm import NtlmExchange
from forensic_ids.readers.protocols.rpc.interfaces import Interface, interface
from forensic_ids.readers.protocols.statuses import status_name

MOST_CALLS, MOST_CONTEXTS = 1024, 4096
ANSWERED = "ANSWERED"  # the reply's own result is encrypted, missing or of an unknown form
MALFORMED_RPC = "a malformed DCE_RPC message"

_REQUEST, _RESPONSE, _FAULT, _BIND, _BIND_ACK, _BIND_NAK = 0, 2, 3, 11, 12, 13
_ALTER, _ALTER_ACK, _AUTH3 = 14, 15, 16
_FIRST, _LAST = 1, 2
_SPNEGO, _NTLM, _PRIVACY = 9, 10, 6
_ACCEPT_COMPLETED = b"\xa0\x03\x0a\x01\x00"
_HEADER_BYTES, _STUB_AT, _TRAILER_BYTES = 16, 24, 8
_OPENING = rb"\x05[\0\x01][\0\x02\x03\x0b\x0c\x0e\x0f].[\0\x10]\0\0\0.{20}"
_HEADER = re.compile(_OPENING, re.DOTALL)
_UNKNOWN = Interface("", {})


class _Layout:
    def __init__(self, order: str) -> None:
        self.little_endian = order == "<"
        self.header = struct.Struct(order + "2xBB4xHHI").unpack_from
        self.pair = struct.Struct(order + "HH").unpack_from
        self.number = struct.Struct(order + "I").unpack_from
        self.trailer = struct.Struct(order + "BBBxI").unpack_from


_LAYOUTS = _Layout(">"), _Layout("<")


class _Call(NamedTuple):
    place: Place
    row: Smb
    has_status: bool
    login: Login | None  # under which it was made


def sender_of(data: bytes, at: int = 0) -> Sender | None:
    """Who sent it, if a well-formed message starts here."""
    if not _HEADER.match(data, at):
        return None
    layout = _LAYOUTS[data[at + 4] >> 4]
    kind, flags, size, secured, call = layout.header(data, at)
    if size < _STUB_AT + secured or not flags & (_FIRST | _LAST) or (call >> 24 and kind <= _FAULT):
        return None
    if kind in (_BIND, _ALTER) and not 0 < data[at + 24] * 24 <= size - 28:
        return None
    return Sender.CLIENT if kind in (_REQUEST, _BIND, _ALTER) else Sender.SERVER


def _measure(data: bytes | bytearray, at: int) -> int:
    if len(data) - at < _HEADER_BYTES:
        return 0
    size = data[at + 8] | data[at + 9] << 8 if data[at + 4] else data[at + 8] << 8 | data[at + 9]
    if data[at] != 5 or data[at + 4] not in (0, 0x10) or size < _HEADER_BYTES:
        raise ValueError
    return size


class Association:
    """`blank` is a call's row with what the transport knows. `resume` is a `Framer`'s."""

    def __init__(self, talk: Talk, blank: Smb, resume: Callable[[bytes], int]) -> None:
        self._talk, self._blank = talk, blank
        self._framers = Framer(talk, _measure, resume), Framer(talk, _measure, resume)
        self._offered: list[tuple[int, Interface]] = []
        self._login_in_offer = False
        self._contexts: dict[int, Interface] = {}
        self._accepted: set[int] = set()
        self._calls: dict[int, _Call] = {}
        self._ntlm = NtlmExchange(talk)
        self._logins: dict[int, Login | None] = {}  # by security context

    @property
    def held(self) -> int:
        entries = len(self._calls) + len(self._contexts) + len(self._logins)
        return self._framers[0].held + self._framers[1].held + 300 * entries

    def feed(self, from_client: bool, data: bytes, place: Place | None = None) -> None:
        """`place` is that of the message that carried the data, if one did."""
        for message in self._framers[from_client].cut(data, place):
            self._read(from_client, message)

    def gap(self, from_client: bool, size: int) -> None:
        framer = self._framers[from_client]
        if message := framer.gap(size):
            self._read(from_client, message)
        if framer.lost:  # a call's number can be used again, and a login can be followed by another
            self.abandon()

    def close(self) -> None:
        """What comes after this need not follow on from what came before."""
        for from_client in (True, False):
            if message := self._framers[from_client].gap():
                self._read(from_client, message)
        self.abandon()

    def abandon(self) -> None:
        """Emit what awaits a reply."""
        for call in self._calls.values():
            self._talk.emit(call.place, call.row)
        self._calls.clear()
        self._offered = []
        self._ntlm.conclude(None)

    def _read(self, from_client: bool, message: Message) -> None:
        data = message.data
        layout = _LAYOUTS[data[4] >> 4]
        kind, flags, size, secured, number = layout.header(data)
        try:
            trailer = size - secured - _TRAILER_BYTES if secured else 0
            if secured and trailer < _HEADER_BYTES:
                raise ValueError
            if kind == _REQUEST and from_client:
                if flags & _FIRST:
                    self._request(message, layout, number, trailer)
            elif kind == _RESPONSE and not from_client:
                if flags & _LAST and (call := self._calls.pop(number, None)):
                    self._response(call, message, layout, trailer)
            elif kind == _FAULT and not from_client:
                self._fault(number, status_name(layout.number(data, _STUB_AT)[0]))
            elif kind == _BIND_NAK and not from_client:
                self._offered = []
            elif kind in ((_BIND, _ALTER, _AUTH3) if from_client else (_BIND_ACK, _ALTER_ACK)):
                if kind != _AUTH3:
                    (self._offer if from_client else self._accept)(message, layout)
                if trailer:
                    self._authenticate(kind, message, layout, trailer)
        except MALFORMED:
            if message.whole:
                self._talk.problem(MALFORMED_RPC)

    def _offer(self, message: Message, layout: _Layout) -> None:
        self._offered, self._login_in_offer, data, at = [], False, message.data, 28
        for _ in range(data[24]):
            context = layout.pair(data, at)[0]
            offered = interface(message.part(at + 4, 16), layout.little_endian)
            self._offered.append((context, offered))
            if context in self._contexts or len(self._contexts) < MOST_CONTEXTS:
                if context not in self._accepted:
                    self._contexts[context] = offered
            else:
                self._talk.problem(f"an RPC connection has over {MOST_CONTEXTS:,} contexts")
            at += 24 + 20 * data[at + 2]

    def _accept(self, message: Message, layout: _Layout) -> None:
        data, offered, self._offered = message.data, self._offered, []
        at = (26 + layout.pair(data, 24)[0] + 3) & ~3
        for index, (context, named) in enumerate(offered[: data[at]]):
            if not layout.pair(data, at + 4 + 24 * index)[0] and context in self._contexts:
                self._contexts[context] = named
                self._accepted.add(context)

    def _authenticate(self, kind: int, message: Message, layout: _Layout, trailer: int) -> None:
        scheme, _, _, context = layout.trailer(message.data, trailer)
        token, ntlm = message.data[trailer + _TRAILER_BYTES :], self._ntlm
        waiting = ntlm.login
        if scheme in (_SPNEGO, _NTLM) and message.whole:
            ntlm.see(token, message.place)
        if kind in (_BIND, _ALTER, _AUTH3):
            new = ntlm.login if ntlm.login is not waiting else None
            self._login_in_offer = bool(new) and kind != _AUTH3
            if context in self._logins or len(self._logins) < MOST_CONTEXTS:
                self._logins[context] = new or self._logins.get(context)
        elif _ACCEPT_COMPLETED in token[:16] and self._logins.get(context) is waiting:
            ntlm.conclude(True)

    def _request(self, message: Message, layout: _Layout, number: int, trailer: int) -> None:
        context, operation = layout.pair(message.data, 20)
        called, row, login = self._contexts.get(context, _UNKNOWN), copy(self._blank), None
        name = called.operations.get(operation)
        row.interface, row.operation = called.name or None, name or str(operation)
        if trailer and message.whole:
            login = self._logins.get(layout.trailer(message.data, trailer)[3])
        elif not trailer and len(self._logins) == 1:
            (login,) = self._logins.values()
        if number in self._calls or len(self._calls) >= MOST_CALLS:
            earlier = self._calls.pop(number if number in self._calls else next(iter(self._calls)))
            self._talk.emit(earlier.place, earlier.row)
        if login:
            row.user = login.user if login.success else None
        has_status = bool(name) and operation not in called.statusless
        self._calls[number] = _Call(message.place, row, has_status, login)

    def _response(self, call: _Call, message: Message, layout: _Layout, trailer: int) -> None:
        row, end, level = call.row, message.size, 0
        row.status = ANSWERED
        if call.has_status and message.whole:
            if trailer:
                _, level, padding, _ = layout.trailer(message.data, trailer)
                end = trailer - padding
            if level != _PRIVACY and end >= _STUB_AT + 4 and not end % 4:
                row.status = status_name(layout.number(message.data, end - 4)[0])
        if call.login:
            if call.login is self._ntlm.login:  # nothing else answers the last leg of NTLM
                self._ntlm.conclude(True)
            row.user = call.login.user
        self._talk.emit(call.place, row)

    def _fault(self, number: int, status: str | None) -> None:
        """A call can be denied for a wrong password or for want of rights, which look the same."""
        if call := self._calls.pop(number, None):
            call.row.status = status
            self._talk.emit(call.place, call.row)
            if call.login and call.login is self._ntlm.login and status == "ACCESS_DENIED":
                self._ntlm.conclude(None, status)
        elif self._offered:
            self._offered = []
            if self._login_in_offer:
                self._ntlm.conclude(False, status)


class RpcOverTcp(Dissector):
    name, transports, opening = "dce_rpc", (TCP,), _OPENING

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return sender_of(data) if talk.midway or data[2] in (_BIND, _BIND_ACK) else None

    def __init__(self, talk: Talk) -> None:
        self.talk = talk

        def resume(data: bytes) -> int:
            starts = (it.start() for it in _HEADER.finditer(data))
            return next((n for n in starts if starts_a_packet(talk, n) and sender_of(data, n)), -1)

        self._association = Association(talk, Smb("call"), resume)

    def feed(self, from_client: bool, data: bytes) -> None:
        self._association.feed(from_client, data)

    def gap(self, from_client: bool, size: int) -> None:
        self._association.gap(from_client, size)

    def close(self) -> None:
        self._association.close()

    @property
    def held(self) -> int:
        return self._association.held
