"""TLS over TCP, inside SQL Server's packets and over UDP."""

import hashlib
import random
import ssl

import pytest

from tests.protocols import tls_messages as tls
from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp, udp
from tests.protocols.tls_messages import NAME, numbers, records, sized

DER = tls.certificate()
SUBJECT = "CN=www.example.org,O=Example\\, Inc.,C=NL"
GAP = "bytes of TLS traffic are not in the capture"
V1_2, V1_3 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3


def row(found, problems=()):
    assert list(found.problems) == list(problems)
    (only,) = found["tls"]
    return only


def row_of_hello(hello):
    return row(said(tcp([(UP, records(hello))])))


def test_tls_1_2_shows_its_choices_and_certificate_and_a_resumption_no_certificate(tmp_path):
    ends = tls.contexts(tmp_path, DER, V1_2)
    turns, client = tls.spoken(*ends)
    expected = {
        "record": 4,
        "protocol": "tls",
        "server_name": NAME,
        "version": "TLS 1.2",
        "alpn_offered": ["h2", "http/1.1"],
        "alpn": "http/1.1",
        "subject": SUBJECT,
        "issuer": SUBJECT,
        "not_before": tls.VALID[0],
        "not_after": tls.VALID[1],
        "certificate_names": [NAME],
        "certificate": hashlib.sha256(DER).hexdigest(),
        "alert": None,
    }
    assert expected.items() <= row(said_however_it_is_cut(turns)).items()
    turns, again = tls.spoken(*ends, client.session)
    resumed = row(said(tcp(turns)))
    assert again.session_reused
    assert (resumed["version"], resumed["certificate"]) == ("TLS 1.2", None)


def test_tls_1_3_hides_the_chosen_protocol_and_the_certificate(tmp_path):
    turns, client = tls.spoken(*tls.contexts(tmp_path, DER, V1_3))
    found = row(said_however_it_is_cut(turns))
    assert (found["version"], found["cipher"]) == ("TLS 1.3", client.cipher()[0])
    assert found["alpn"] is found["certificate"] is None


def test_a_hello_that_the_server_asks_for_again_is_one_handshake():
    change, first = records(b"\x01", 20), tls.client_hello()
    again = tls.server_hello_1_3(random=hashlib.sha256(b"HelloRetryRequest").digest())
    turns = [
        (UP, records(first)),
        (DOWN, records(again) + change),
        (UP, change + records(tls.client_hello(more=[(44, b"cookie")]))),
        (DOWN, records(b"\x02\x2f", 21)),
    ]
    assert said_however_it_is_cut(turns).values("tls", "record", "ja4", "version", "alert") == [
        (4, row_of_hello(first)["ja4"], "TLS 1.3", "illegal_parameter")
    ]


def test_a_client_that_refuses_the_certificate_says_why(tmp_path):
    client, server = tls.contexts(tmp_path, DER, V1_2)
    client.verify_mode = ssl.CERT_REQUIRED
    assert row(said_however_it_is_cut(tls.spoken(client, server)[0]))["alert"] == "unknown_ca"


def test_only_alerts_in_the_clear_count_and_a_fatal_one_stands():
    def alert(*turns):
        return row(said(tcp([(UP, records(tls.client_hello())), *turns])))["alert"]

    hello = (DOWN, records(tls.server_hello_1_3()) + records(bytes(99), 23))
    assert alert((DOWN, records(b"\x02\x28\x01\x00", 21, size=2))) == "handshake_failure"
    assert alert((DOWN, records(b"\x02\x28" + bytes(24), 21))) is None
    assert alert((UP, records(bytes(30), 23)), hello, (UP, records(b"\x02\x2a", 21))) == (
        "bad_certificate"
    )


@pytest.mark.parametrize("size", [1, 3, 50])
def test_messages_can_be_spread_over_records(size):
    turns = [(UP, tls.client_hello()), (DOWN, tls.server_hello() + tls.chain(DER, b"other"))]
    found = row(said_however_it_is_cut([(way, records(it, size=size)) for way, it in turns]))
    assert (found["server_name"], found["subject"]) == (NAME, SUBJECT)


@pytest.mark.parametrize(
    ("hello", "version", "cipher"),
    [
        (tls.server_hello(0x0300, 5), "SSL 3.0", "TLS_RSA_WITH_RC4_128_SHA"),
        (tls.server_hello(0x0301, 0xABCD), "TLS 1.0", "0xabcd"),
        (tls.server_hello_1_3(0x7F1C), "TLS 1.3 (draft 28)", "TLS_AES_128_GCM_SHA256"),
        (
            tls.message(2, numbers(0x7F12) + bytes(32) + numbers(0x1302, 0)),
            "TLS 1.3 (draft 18)",
            "TLS_AES_256_GCM_SHA384",
        ),
    ],
)
def test_a_servers_side_alone_gives_its_choices(hello, version, cipher):
    found = said(tcp([(DOWN, records(hello))])[3:])
    assert found.values("tls", "dst_port", "version", "cipher", "ja3") == [
        (80, version, cipher, None)
    ]


def test_the_fingerprints_are_those_of_their_specifications():
    ciphers = "1301 1302 1303 c02b c02f c02c c030 cca9 cca8 c013 c014 009c 009d 002f 0035"
    signatures = bytes.fromhex("0403 0804 0401 0503 0805 0501 0806 0601")
    empty = [0x1A1A, 0x1B, 0x33, 0x4469, 0x17, 0x2D, 5, 0x23, 0x12, 0xFF01, 0x0B, 0x0A, 0x15]
    more = [
        *((it, b"") for it in empty),
        tls.alpn(b"\x2a\x2a", b"h2"),
        (13, sized(2, signatures)),
        (43, sized(1, numbers(0xFAFA, 0x0304, 0x0303))),
    ]
    hello = tls.client_hello(more=more, ciphers=[0x0A0A, *(int(it, 16) for it in ciphers.split())])
    assert row_of_hello(hello)["ja4"] == "t13d1516h2_8daaf6152771_e5627efa2ab1"

    more = [(10, sized(2, numbers(0x3A3A, 23, 24, 25))), (11, b"\x01\x00")]
    ciphers = (47, 53, 5, 10, 49161, 49162, 49171, 49172, 50, 56, 19, 4)
    hello = tls.client_hello(more=more, ciphers=ciphers, version=769)
    assert row_of_hello(hello)["ja3"] == "ada70206e40642a3e4461f35503241d5"


@pytest.mark.parametrize(
    ("protocol", "ends"), [(b"", "00"), (b"x", "xx"), (b"\xab", "ab"), (b"01\xab\xcd", "3d")]
)
def test_ja4_spells_an_odd_protocol_and_an_empty_list(protocol, ends):
    found = row_of_hello(tls.client_hello(None, [tls.alpn(protocol)], ciphers=()))
    assert found["ja4"] == f"t12i0001{ends}_000000000000_000000000000"


def test_a_hello_in_the_format_of_ssl_2_has_no_fingerprint():
    def old(body):
        return numbers(0x8000 | len(body)) + body

    hello = (UP, old(b"\x01" + numbers(0x0301, 3, 0, 16) + b"\x00\x00\x2f" + bytes(16)))
    reply = old(b"\x04\x00\x01" + numbers(2, len(DER), 3, 16) + DER + bytes(19))
    for answer, version in ((tls.handshake(der=DER)[1], "TLS 1.2"), ((DOWN, reply), "SSL 2.0")):
        found = row(said_however_it_is_cut([hello, answer]))
        assert [found[it] for it in ("record", "ja3", "version", "subject")] == [
            *(4, None, version, SUBJECT)
        ]


def test_a_gap_costs_only_what_follows_it_in_that_direction():
    hello = records(tls.client_hello("Upper.Example", [(21, bytes(1500))]))
    packets = tcp([(UP, hello), (DOWN, records(tls.server_hello() + tls.chain(DER, bytes(2000))))])
    found = row(said(packets[:4] + packets[5:6] + packets[7:]), [GAP])
    assert (found["server_name"], found["ja4"], found["subject"]) == (
        "upper.example",
        None,
        SUBJECT,
    )


def test_without_the_clients_hello_the_row_is_at_the_servers():
    packets = tcp(tls.handshake())
    found = said(packets[:3] + packets[4:])
    assert found.values("tls", "record", "server_name", "subject") == [(4, None, SUBJECT)]


def test_a_name_that_is_cut_short_is_not_given():
    hello = records(tls.client_hello())[:-3]
    found = row(said(tcp([(UP, hello)])), ["a TLS handshake ends in the middle of a message"])
    assert found["server_name"] is found["ja3"] is None


@pytest.mark.parametrize("kind", [21, 23])
def test_encrypted_records_name_the_service_only_where_the_opening_is_missing(kind):
    packets = tcp([(DOWN, records(bytes(3000), 23) * 2), (UP, records(bytes(30), kind))])
    found = said(packets[4:])
    assert (found.values("services", "service"), found["tls"]) == ([("tls",)], [])
    assert not said(packets)["services"]


@pytest.mark.parametrize(
    "subject",
    ["CN=\\#a\\+b\\;\\<c\\>\\\\\\ ,OU=x+O=y", "CN=\\ é\\00\\0A,DC=org", "1.2.3.4=#0c0178,C=NL"],
)
def test_names_are_written_as_rfc_4514_says(subject):
    der = tls.certificate(subject.replace("#0c0178", "x"))
    assert row(said(tcp(tls.handshake(der=der))))["subject"] in (
        subject,
        subject.replace("OU=x+O=y", "O=y+OU=x"),
    )


def test_a_malformed_certificate_keeps_its_hash_and_what_else_can_be_read():
    problem = ["a certificate is malformed, and was read only in part"]
    odd = DER.replace(b"200102030405Z", b"209999999999Z").replace(b"\x13\x02NL", b"\x13\x02*\xff")
    found = row(said(tcp(tls.handshake(der=odd))), problem)
    assert (found["not_before"], found["not_after"]) == (None, tls.VALID[1])
    assert found["subject"] == SUBJECT.replace("NL", "*\\FF")
    found = row(said(tcp(tls.handshake(der=b"nonsense"))), problem)
    assert (found["certificate"], found["subject"]) == (
        hashlib.sha256(b"nonsense").hexdigest(),
        None,
    )


def test_a_message_over_the_limit_is_counted():
    turns = [tls.handshake()[0], (DOWN, records(tls.server_hello() + b"\x0b" + b"\x20" * 20))]
    found = row(said(tcp(turns)), ["a handshake message is longer than 1 MiB"])
    assert found["version"] == "TLS 1.2"


def sql_server_turns():
    def packet(kind, data):
        return bytes([kind, 1]) + numbers(8 + len(data), 0, 0x100) + data

    options = b"\x00\x00\x06\x00\x06\xff" + bytes(6)
    wrapped = [
        (way, packet(0x12, data[:60]) + packet(0x12, data[60:]))
        for way, data in tls.handshake()[:3]
    ]
    return [(UP, packet(0x12, options)), (DOWN, packet(4, options)), *wrapped, tls.handshake()[4]]


def test_a_handshake_inside_sql_servers_packets_is_read():
    found = said_however_it_is_cut(sql_server_turns())
    assert [row(found)[it] for it in ("record", "server_name", "subject")] == [6, NAME, SUBJECT]
    assert found.values("services", "service") == [("tds",)]


def dtls_turns():
    hello = tls.client_hello(version=0xFEFD)
    stun = b"\x00\x01\x00\x00\x21\x12\xa4\x42" + bytes(12)
    replies = tls.dtls_pieces(tls.server_hello(0xFEFD), 1) + tls.dtls_pieces(tls.chain(DER), 2, 100)
    return [
        *[(UP, stun), (DOWN, stun)] * 3,
        *((UP, it) for it in tls.dtls_pieces(hello, 0, 50)),
        (DOWN, tls.dtls_pieces(tls.message(3, b"\xfe\xfd\x00"), 0)[0]),
        (UP, tls.dtls_pieces(hello, 1)[0]),
        (UP, stun),
        *((DOWN, it) for it in replies[::-1] * 2),
    ]


def test_dtls_is_read_after_stun_and_out_of_order():
    found = said(udp(dtls_turns()))
    assert [
        row(found)[it] for it in ("record", "protocol", "server_name", "version", "subject")
    ] == [*(7, "dtls", NAME, "DTLS 1.2", SUBJECT)]
    assert row(found)["ja4"].startswith("dd2d0101")
    assert found.values("services", "service") == [("stun",), ("dtls",)]


def test_damaged_handshakes_are_read_without_an_exception():
    assert fuzz(tls.handshake())["tls"]
    assert fuzz(sql_server_turns(), rounds=100)["tls"]
    assert fuzz(dtls_turns(), udp, rounds=100)["tls"]


def test_random_bytes_are_no_service():
    chance, packets = random.Random(0), []
    for port in range(1024, 1324):
        turns = [(way, chance.randbytes(chance.choice((3, 10, 48, 200)))) for way in (UP, DOWN) * 2]
        packets += tcp(turns, ("10.0.0.1", port))[3:] + udp(turns, ("10.0.0.1", port))
    assert not {it["service"] for it in said(packets)["services"]}
