"""The handshakes in QUIC's Initial packets."""

import random
import shutil
import struct
import subprocess

import pytest

from tests.captures import build
from tests.protocols import quic_messages as quic
from tests.protocols import tls_messages as tls
from tests.protocols.quic_messages import CLIENT_ID, FIRST_ID, SERVER_ID, crypto, initial
from tests.protocols.talks import DOWN, UP, fuzz, said, udp
from tests.protocols.tls_messages import NAME

SERVER = ("10.0.0.2", 443)
VERSIONS = (1, quic.VERSION_2, 0xFF000016, 0xFF00001B, 0xFF00001D, 0xFACEB001, 0xFACEB002)
HELLO, REPLY = tls.client_hello(more=[tls.alpn(b"h3")]), tls.server_hello_1_3()
ACK = b"\x02\x00\x00\x00\x00"
WHOLE = (NAME, "TLS 1.3")


def handshake(hello=HELLO, **keys):
    return [
        (UP, initial(UP, crypto(hello), **keys)),
        (DOWN, initial(DOWN, ACK + crypto(REPLY), **keys)),
    ]


def heard(turns, *names, problems=()):
    found = said(udp(turns, server=SERVER))
    assert list(found.problems) == list(problems)
    return found.values("tls", *(names or ("server_name", "version")))


def google_hellos():
    tags = [(b"PAD\x00", b"-" * 1000), (b"SNI\x00", NAME.encode())]
    index = struct.pack("<4sI4sI", tags[0][0], 1000, tags[1][0], 1000 + len(NAME))
    hello = b"CHLO\x02\x00\x00\x00" + index + b"".join(value for _, value in tags)
    stream = bytes(12) + b"\xa0\x01" + tls.sized(2, hello)
    return [
        b"\x0d" + FIRST_ID + b"Q043\x01" + stream,
        b"\xc3Q046\x50" + FIRST_ID + b"\x00\x00\x00\x01" + stream,
        initial(UP, crypto(hello, kind=8), int.from_bytes(b"Q050"), own=b""),
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_both_hellos_are_read(version):
    assert heard(
        handshake(version=version), "protocol", "server_name", "cipher", "alpn_offered"
    ) == [("quic", NAME, "TLS_AES_128_GCM_SHA256", ["h3"])]


@pytest.mark.parametrize("datagram", google_hellos(), ids=["Q043", "Q046", "Q050"])
def test_googles_older_versions_give_their_name(datagram):
    assert heard([(UP, datagram)] * 2) == [(NAME, None)]


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_tshark_reads_the_same_name_under_each_version(tmp_path):
    firsts = [
        handshake(version=it, first=it.to_bytes(8))[0][1] for it in VERSIONS
    ] + google_hellos()
    packets = [udp([(UP, it)], ("10.0.0.1", 50000 + n), SERVER)[0] for n, it in enumerate(firsts)]
    (tmp_path / "quic.pcap").write_bytes(build.pcap(build.timed(packets, 0)))
    fields = ["-Tfields", "-etls.handshake.extensions_server_name", "-egquic.tag.sni"]
    printed = subprocess.check_output(["tshark", "-nr", tmp_path / "quic.pcap", *fields], text=True)
    assert printed.split() == [it["server_name"] for it in said(packets)["tls"]] == [NAME] * 10


def test_pieces_of_a_hello_come_in_any_order_and_datagram():
    pieces = [b"\x01\x00" + crypto(HELLO[at : at + 9], at) for at in range(0, len(HELLO), 7)]
    random.Random(0).shuffle(pieces)
    early = quic.long_header(1, 1, FIRST_ID, CLIENT_ID) + b"\x20" + bytes(32)
    turns = [
        (UP, initial(UP, b"".join(pieces[:5]), number=255) + early),
        (DOWN, initial(DOWN, ACK)),
        (UP, early + initial(UP, b"".join(pieces[5:]), target=SERVER_ID, number=256) + b"\xff" * 9),
        (DOWN, initial(DOWN, crypto(REPLY[9:], 9), number=1) + initial(DOWN, crypto(REPLY[:9]))),
    ]
    assert heard(turns, "record", "ja4", "version") == heard(
        handshake(), "record", "ja4", "version"
    )


def test_a_retry_and_a_change_of_version_leave_one_handshake():
    retry = quic.long_header(3, 1, CLIENT_ID, b"retry-id") + bytes(30)
    again = handshake(first=b"retry-id")[0], handshake(first=b"retry-id", version=quic.VERSION_2)[1]
    first = handshake()[0]
    assert heard([first, (DOWN, retry), *again, first], "record", "version") == [(1, "TLS 1.3")]


def test_a_version_is_negotiated_after_one_that_is_unknown():
    unknown = quic.long_header(0, 0x1A2A3A4A, FIRST_ID, CLIENT_ID) + bytes(1200)
    offer = quic.long_header(0, 0, CLIENT_ID, FIRST_ID) + struct.pack(">2I", 0x5A6A7A8A, 1)
    assert heard([(UP, unknown)] * 2 + [(DOWN, offer)] * 2 + handshake()) == [WHOLE]


def test_connections_on_one_flow_keep_their_own_replies_and_direction():
    hellos = [tls.client_hello(it, random=it.encode() * 32) for it in "abc"]
    one, two, three = (handshake(it, first=it[6:14], own=b"") for it in hellos)
    turns = [one[0], two[0], one[1], (UP, b"\x40" * 30), *((not way, it) for way, it in three)]
    assert heard(turns, "server_name", "version", "dst_port") == [
        ("a", "TLS 1.3", 443),
        ("b", None, 443),
        ("c", "TLS 1.3", 40000),
    ]


@pytest.mark.parametrize(("between", "names"), [(31, 2), (32, 1)])
def test_a_flow_is_left_once_only_encrypted_data_comes(between, names):
    later = handshake(tls.client_hello("later"), first=b"other-id")
    assert len(heard([*handshake(), *[(DOWN, b"\x40" * 30)] * between, *later])) == names


def test_a_refusal_gives_its_alert():
    close = initial(DOWN, b"\x1c" + quic.varint(0x100 + 120) + b"\x00\x00")
    assert heard([handshake()[0], (DOWN, close)], "alert") == [("no_application_protocol",)]


def test_half_a_hello_gives_its_name_and_no_fingerprint():
    problems = ["part of a QUIC hello is not in the capture"]
    assert heard(handshake(HELLO[:-4]), "server_name", "ja4", problems=problems) == [(NAME, None)]


def test_a_servers_side_alone_names_the_service_and_is_counted():
    found = said(udp(handshake()[1:], server=SERVER))
    assert (found.values("services", "service", "dst_port"), found["tls"]) == ([("quic", 443)], [])
    assert found.problems == {"a QUIC Initial packet could not be decrypted": 1}


def test_damaged_packets_and_frames_are_read_without_an_exception():
    def protected(turns, **ends):
        return udp([(way, initial(way, frames)) for way, frames in turns], **ends)

    assert fuzz(handshake(), udp, rounds=100)["tls"]
    assert fuzz([(UP, crypto(HELLO)), (DOWN, ACK + crypto(REPLY))], protected, rounds=200)["tls"]
    for datagram in google_hellos():
        assert fuzz([(UP, datagram)] * 2, udp, rounds=30)["tls"]
