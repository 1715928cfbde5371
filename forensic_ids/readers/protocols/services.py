"""Protocols that are only named, by how they begin, so that an unknown one stands out."""

import re
from typing import ClassVar

from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.readers.protocols import der
from forensic_ids.readers.protocols.cutting import Cutter, line
from forensic_ids.readers.protocols.dissector import Dissector, Sender, Talk
from forensic_ids.readers.protocols.tls.datagrams import Dtls

# TLS is no longer looked for after so many turns, bytes or datagrams.
_MOST_TURNS, _MOST_BYTES, _MOST_DATAGRAMS = 16, 1 << 14, 128
_LONGEST_PREAMBLE = 4096  # bytes
_TOO_LONG = f"a proxy's preamble is longer than {_LONGEST_PREAMBLE:,} bytes"
_HANDSHAKE = 0x16
_TLS_HELLO = re.compile(rb"\x16\x03[\x00-\x04]..[\x01\x02]\x00..\x03[\x00-\x03]", re.DOTALL)
_DTLS_HELLO = re.compile(Dtls.opening, re.DOTALL)


class _Named(Dissector):
    transports: ClassVar[tuple[int, ...]] = (TCP,)

    def feed(self, from_client: bool, data: bytes) -> None:
        self.talk.finish()


class _Upgradable(_Named):
    """A protocol that can go over to TLS, whose hello then begins a turn."""

    before_hello = 0  # bytes that the client sends in that same turn

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self._sender: bool | None = None
        self._turns = self._in_turn = self._bytes = 0

    def feed(self, from_client: bool, data: bytes) -> None:
        if from_client != self._sender:
            self._sender, self._turns, self._in_turn = from_client, self._turns + 1, 0
        at = self.before_hello * from_client - self._in_turn
        self._in_turn, self._bytes = self._in_turn + len(data), self._bytes + len(data)
        if self.talk.transport == UDP:
            self.talk.finish()
        elif self._turns > 1 and 0 <= at < len(data) and data[at] == _HANDSHAKE:
            self.talk.switch(at)
        # A capture of one direction shows no turns.
        elif self._turns == 1 and (hello := _TLS_HELLO.search(data, 0, _MOST_BYTES)):
            self.talk.switch(hello.start())
        elif self._turns > _MOST_TURNS or self._bytes > _MOST_BYTES:
            self.talk.finish()

    def gap(self, from_client: bool, size: int) -> None:
        self._sender = None


class ProxyHeader(_Named):
    """HAProxy's PROXY protocol, which a load balancer puts before what its client sent."""

    name = "proxy"
    opening = rb"PROXY (?:TCP[46] [0-9a-f]|UNKNOWN)|\r\n\r\n\x00\r\nQUIT\n[\x20\x21]"

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self._cutter = Cutter(talk, _size_of_proxy_header, _LONGEST_PREAMBLE, _TOO_LONG)

    def feed(self, from_client: bool, data: bytes) -> None:
        if next(self._cutter.cut(data), None):
            self.talk.switch(self._cutter.offset)


class Socks(_Named):
    """It is known by the request to connect. What follows the reply is another protocol."""

    name = "socks"
    opening = (
        rb"\x05[\x01-\x03]\x00(?:\x01.{6}\Z|\x03[\x04-\xff][\w.:-]{4}|\x04.{18}\Z)"
        rb"|\x04\x01..(?:\x00\x00\x00[^\x00][ -~]*\x00[\w.-]{4}|[^\x00]...[ -~]*\x00\Z)"
    )

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return None if talk.midway and data[0] == 4 else Sender.CLIENT

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self._cutters = [
            Cutter(talk, _size_of_socks_message, _LONGEST_PREAMBLE, _TOO_LONG) for _ in range(2)
        ]
        self._asked = False

    def feed(self, from_client: bool, data: bytes) -> None:
        cutter = self._cutters[from_client]
        if from_client and self._asked:  # it did not wait, or the capture lacks the reply
            self.talk.switch(0)
        elif next(cutter.cut(data), None):
            self._asked = True
            if not from_client or cutter.offset < len(data):
                self.talk.switch(cutter.offset)

    def gap(self, from_client: bool, size: int) -> None:
        self._asked = True


class Stun(_Named):
    """A call's flow begins with it, and goes on with DTLS."""

    name, transports = "stun", (TCP, UDP)
    opening = rb"[\x00\x01].[\x00-\x05].\x21\x12\xa4\x42.{12}"
    _datagrams = 0

    def feed(self, from_client: bool, data: bytes) -> None:
        self._datagrams += 1
        if self.talk.transport == TCP or self._datagrams > _MOST_DATAGRAMS:
            self.talk.finish()
        elif _DTLS_HELLO.match(data):
            self.talk.switch(0)


class Rdp(_Upgradable):
    name = "rdp"
    opening = (
        rb"\x03\x00[\x00\x01]..\xe0\x00\x00..\x00(?:Cookie: ms|\x01[\x00-\x0f]\x08\x00)"
        rb"|\x03\x00\x00\x13\x0e\xd0\x00\x00..\x00[\x02\x03].\x08\x00"
    )


class Vnc(_Upgradable):
    name, opening = "vnc", rb"RFB 00[3-5]\.\d{3}\n"


class Imap(_Upgradable):
    name = "imap"
    opening = rb"\* (?:OK|PREAUTH) (?:\[CAPABILITY |[ -~]*?(?i:imap|dovecot|ready))"


class Pop3(_Upgradable):
    name, opening = "pop3", rb"\+OK [ -~]*?(?i:pop|dovecot|ready|hello there)"


class Irc(_Upgradable):
    name = "irc"
    opening = (
        rb"(?:PASS [!-~]+\r?\n)?(?:CAP LS(?: 30\d)?|NICK :?[!-~]{1,40})\r?\n"
        rb"|(?::[\w.-]+ )?NOTICE (?:\*|AUTH|Auth) :"
    )


class Ldap(_Upgradable):
    """It is known by a bind, a search or an extended request, such as the one for TLS."""

    name, transports = "ldap", (TCP, UDP)
    opening = (
        rb"\x30%(length)b\x02(?:\x01.|\x02..|\x03...|\x04....)"
        rb"(?:\x60%(length)b\x02\x01[\x02\x03]\x04"
        rb"|\x63%(length)b\x04(?:\x00\x0a\x01[\x00-\x02]|%(length)b(?i:[a-z]{1,3}=|<[a-z]{3}))"
        rb"|\x77%(length)b\x80.1\.3\.6\.1\.)"
    ) % {b"length": der.LENGTH}


class MySql(_Upgradable):
    name, before_hello = "mysql", 36
    opening = rb".\x00\x00\x00\x0a\d{1,2}\.\d{1,2}\.\d"


class PostgreSql(_Upgradable):
    name = "postgresql"
    opening = (
        rb"\x00\x00\x00\x08\x04\xd2\x16[\x2f\x30]|\x00\x00..\x00\x03\x00[\x00-\x02][a-z_]{4,}\x00"
    )


class Telnet(_Named):
    name, opening = "telnet", rb"(?:\xff[\xfb-\xfe][\x00-\x31]){2}"


class Http2(_Named):
    name, opening = "http2", rb"PRI \* HTTP/2\.0\r\n\r\nSM\r\n\r\n"


class Sip(_Named):
    name, transports = "sip", (TCP, UDP)
    opening = rb"[A-Z]{3,9} sips?:[!-~]{3}|SIP/2\.0 [1-6]\d\d "


class BitTorrent(_Named):
    name, transports = "bittorrent", (TCP, UDP)
    opening = rb"\x13BitTorrent protocol|d(?:2:ip6:.{6})?1:[ar]d(?:2:bsi1e)?2:id20:"


class Ssdp(_Named):
    name, transports = "ssdp", (UDP,)
    opening = (
        rb"(?:M-SEARCH|NOTIFY) \* HTTP/1\.1\r?\n|HTTP/1\.1 200 OK\r\n.{0,1000}?(?i:usn: ?uuid:)"
    )


class Ntp(_Named):
    """Versions 3 and 4, with a likely stratum, interval, precision and delay."""

    name, transports = "ntp", (UDP,)
    opening = (
        rb"[\x19-\x1d\x21-\x25\x59-\x5d\x61-\x65\x99-\x9d\xa1-\xa5\xd9-\xdd\xe1-\xe5]"
        rb"[\x00-\x10][\x00-\x11][\x00\xe0-\xff]\x00...\x00.{39}(?:.{20}|.{24}|.{72})?\Z"
    )

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        """The reference and receive times are unset or full. A client may make up the others."""
        times = data[16:24], data[32:40]
        return Sender.EITHER if all(not any(it) or it[:4].count(0) < 2 for it in times) else None


SERVICES: tuple[type[Dissector], ...] = (
    ProxyHeader, Socks, Stun, Rdp, Vnc, Imap, Pop3, Irc, Ldap, MySql, PostgreSql,
    Telnet, Http2, Sip, BitTorrent, Ssdp, Ntp,
)  # fmt: skip


def _size_of_proxy_header(data: bytes | bytearray, at: int) -> int:
    if data[at] == ord("P"):
        return line(data, at)
    return 16 + int.from_bytes(data[at + 14 : at + 16]) if at + 16 <= len(data) else 0


def _size_of_socks_message(data: bytes | bytearray, at: int) -> int:
    if len(data) < at + 8:
        return 0
    if data[at] == 5:
        return {1: 10, 4: 22}.get(data[at + 3], 7 + data[at + 4])
    if data[at] == 4:  # a user's name follows, and in version 4a a host's too
        end = data.find(0, at + 8) + 1
        if end and not any(data[at + 4 : at + 7]):
            end = data.find(0, end) + 1
        return max(end - at, 0)
    return 8
