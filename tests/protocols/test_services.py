"""Protocols that are only named, and TLS after them."""

import pytest

from tests.protocols import tls_messages as tls
from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp, udp

HANDSHAKE = tls.handshake()
START_TLS = b"\x30\x1d\x02\x01\x01\x77\x18\x80\x161.3.6.1.4.1.1466.20037"


def talk(first, *messages):
    return [(first != bool(number % 2), it) for number, it in enumerate(messages)]


PRELUDES = [
    ("imap", talk(DOWN, b"* OK IMAP4rev1\r\n", b"a STARTTLS\r\n", b"a OK\r\n")),
    ("pop3", talk(DOWN, b"+OK POP3 ready\r\n", b"STLS\r\n", b"+OK\r\n")),
    ("irc", talk(UP, b"CAP LS 302\r\nSTARTTLS\r\n", b":irc.example 670 * :go on\r\n")),
    ("ldap", talk(UP, START_TLS, b"\x30\x0c\x02\x01\x01\x78\x07\x0a\x01\x00\x04\x00\x04\x00")),
    ("postgresql", talk(UP, b"\x00\x00\x00\x08\x04\xd2\x16\x2f", b"S")),
    (
        "mysql",
        talk(DOWN, b"\x4a\x00\x00\x00\x0a8.0.36\x00" + bytes(66), b"\x20\0\0\x01" + bytes(32)),
    ),
    ("vnc", talk(DOWN, *[b"RFB 003.008\n"] * 2, b"\x01\x13", b"\x13", b"\x01")),
    (
        "rdp",
        talk(
            UP,
            b"\x03\x00\x00\x13\x0e\xe0\x00\x00\x00\x00\x00\x01\x00\x08\x00\x03\x00\x00\x00",
            b"\x03\x00\x00\x13\x0e\xd0\x00\x00\x12\x34\x00\x02\x1f\x08\x00\x02\x00\x00\x00",
        ),
    ),
    (
        "socks",
        talk(
            UP,
            *(b"\x05\x01\x00", b"\x05\x00"),
            *(b"\x05\x01\x00\x03\x09a.example\x01\xbb", b"\x05\x00\x00\x01" + bytes(6)),
        ),
    ),
    ("socks", talk(UP, b"\x04\x01\x01\xbb\x0a\x00\x00\x09me\x00", b"\x00\x5a" + bytes(6))),
    ("socks", talk(UP, b"\x04\x01\x01\xbb\x00\x00\x00\x01\x00a.example\x00")),
    ("proxy", talk(UP, b"PROXY TCP4 192.0.2.1 192.0.2.2 50000 443\r\n")),
    ("proxy", talk(UP, b"\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c" + bytes(12))),
]


def services(found):
    return sorted(it["service"] for it in found["services"])


@pytest.mark.parametrize(("name", "prelude"), PRELUDES, ids=[name for name, _ in PRELUDES])
def test_tls_is_read_after_a_prelude(name, prelude):
    found = said_however_it_is_cut(prelude + HANDSHAKE)
    assert (services(found), found.problems) == (sorted([name, "tls"]), {})
    assert found.values("tls", "dst_port", "server_name", "version") == [(80, tls.NAME, "TLS 1.2")]


def test_tls_is_read_after_starttls_in_smtp():
    prelude = (
        b"220 a ESMTP\r\n",
        b"EHLO b\r\n",
        b"250 STARTTLS\r\n",
        b"STARTTLS\r\n",
        b"220 Go\r\n",
    )
    found = said_however_it_is_cut(talk(DOWN, *prelude) + HANDSHAKE)
    assert found.values("tls", "server_name", "version") == [(tls.NAME, "TLS 1.2")]


def test_one_direction_shows_tls_after_a_prelude():
    turns = dict(PRELUDES)["ldap"] + HANDSHAKE
    packets = tcp([it for it in turns if it[0] is UP], close=False)
    assert said(packets[:1] + packets[2:]).values("tls", "server_name") == [(tls.NAME,)]


def test_a_server_can_speak_first_through_socks():
    found = said_however_it_is_cut(
        [*PRELUDES[8][1], (DOWN, b"SSH-2.0-a\r\n"), (UP, b"SSH-2.0-b\r\n")]
    )
    assert found.values("ssh", "client", "server") == [("SSH-2.0-b", "SSH-2.0-a")]


@pytest.mark.parametrize(
    ("name", "over", "data"),
    [
        ("telnet", tcp, b"\xff\xfd\x18\xff\xfd\x20"),
        ("http2", tcp, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
        ("bittorrent", tcp, b"\x13BitTorrent protocol" + bytes(48)),
        ("bittorrent", udp, b"d1:ad2:id20:" + bytes(20) + b"e1:q4:ping1:y1:qe"),
        ("sip", udp, b"OPTIONS sip:a@example.org SIP/2.0\r\n\r\n"),
        ("ssdp", udp, b"M-SEARCH * HTTP/1.1\r\nST: ssdp:all\r\n\r\n"),
        ("ssdp", udp, b"HTTP/1.1 200 OK\r\nUSN: uuid:1\r\n\r\n"),
        ("ntp", udp, b"\x23" + bytes(47)),
        ("ntp", udp, b"\x24\x02\x06\xe9" + bytes(12) + b"\xe9\x00\x51\x07\x80\0\0\0" * 4),
        (None, udp, b"\x23" + bytes(48)),
        (None, udp, b"\x23" + bytes(3) + b"\0\0\0\1" * 11),
        ("quic", udp, b"\xc0\0\0\0\1\0\0\0\x20" + bytes(range(32))),
        (None, udp, b"\xc0\0\0\0\1\0\0\0\x20" + b"\0\0\0\1" * 8),
        (None, udp, b"\xc0\0\0\0\1\0\0\0\x04abcd"),
        (None, tcp, b"+OK\r\n"),  # Redis
        (None, tcp, b"\x03\x00\x00\x16\x11\xe0\x00\x00\x00\x01\x00\xc1\x02\x01\x00"),  # S7
    ],
)
def test_an_opening_names_its_service(name, over, data):
    assert services(said(over([(UP, data)]))) == ([name] if name else [])


def test_damaged_preludes_are_read_without_an_exception():
    for _, prelude in PRELUDES[5:]:
        assert fuzz(prelude + HANDSHAKE[:1], rounds=30)["services"]
