"""Requests, and the replies that belong to them."""

import gzip
import random
import ssl

import pytest

from forensic_ids.flows.content import Http
from forensic_ids.readers.protocols.http import connection, framing
from tests.captures import build
from tests.protocols.http_messages import PROGRAM, chunked, ranged, reply, request, upload
from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp, udp


def pairs(found):
    return found.values("http", "uri", "status")


def without(packets, *marks):
    return [it for it in packets if not any(mark in it for mark in marks)]


def client_hello():
    sent = ssl.MemoryBIO()
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
        ssl.MemoryBIO(), sent, server_hostname="inner.example"
    )
    with pytest.raises(ssl.SSLWantReadError):
        client.do_handshake()
    return sent.read()


def test_a_row_has_both_heads_and_lies_at_the_request():
    turns = [
        request("/a%20b?q=1", Host="Files.Example:8080", User_Agent="tool/1 ", Referer="http://r/"),
        reply(b"moved", 302, Server="web", Location="/c", Content_Type="text/html"),
    ]
    (row,) = said_however_it_is_cut(turns, server=("10.0.0.2", 22))["http"]
    assert [row[it] for it in Http.__struct_fields__[:14]] == [
        *("GET", "files.example", "/a%20b?q=1", "tool/1", 302, 0, 5, "1.1", "http://r/"),
        *(None, "text/html", "web", "/c", "Host,User-Agent,Referer"),
    ]
    assert (row["record"], row["dst_port"], row["secret_seen"]) == (4, 22, False)


def test_pipelined_requests_meet_replies_of_every_framing():
    asked = [request("/1", "HEAD"), request("/2"), request("/3", "POST", b"x" * 9)]
    asked += [request("/4"), request("/5"), request("/6")]
    trailer = b"0;last\r\nDigest: none\r\n\r\n"
    answered = [
        reply(None, Content_Length=500),
        reply(chunked(b"a" * 250, end=trailer), Transfer_Encoding="Chunked"),
        *(reply(None, 100), reply(None, 103), reply(None, 204)),
        reply(None, 304, Content_Length=70),
        reply(b"HTTP/1.1 500 Within\r\n\r\n", 404),
        *(reply(None), (DOWN, b"to the end")),
    ]
    found = said_however_it_is_cut(asked + answered)
    assert found.values("http", "uri", "status", "request_bytes", "response_bytes") == [
        ("/1", 200, 0, 0),
        ("/2", 200, 0, 250),
        ("/3", 204, 9, 0),
        ("/4", 304, 0, 0),
        ("/5", 404, 0, 23),
        ("/6", 200, 0, 10),
    ]
    assert not found.problems


def test_requests_that_strict_parsers_refuse_are_read():
    both = b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"
    long = "/" + "a" * 90
    odd = {
        b"FROB /x HTTP/1.1\r\n\r\n": ("FROB", "/x", "1.1", None),
        f"FROB {long} HTTP/1.1\r\n\r\n".encode(): ("FROB", long, "1.1", None),
        b"\r\nget / http/1.0\nhost:a\n\n": ("get", "/", "1.0", "a"),
        b"GET /?id=1 OR 1=1 HTTP/1.1\r\n\r\n": ("GET", "/?id=1 OR 1=1", "1.1", None),
        b"GET /old\r\n": ("GET", "/old", None, None),
        b"GET /open HTTP/1.1\r\nHost: a\r\n": ("GET", "/open", "1.1", "a"),
        b"GET\t../\xff\0  HTTP/9.9\r\n\r\n": ("GET", "../\\xff\0", "9.9", None),
        b"POST / HTTP/1.1\r\n" + both: ("POST", "/", "1.1", None),
        b"GET / HTTP/1.1\r\nB\1 d: \0\r\nnone\r\nHost:\r\n a\r\nHost: b\r\n\r\n": (
            ("GET", "/", "1.1", "a")
        ),
        b"GET http://[::1]:81/x HTTP/1.0\r\n\r\n": ("GET", "http://[::1]:81/x", "1.0", "::1"),
    }
    for size in (1, 1400):
        talks = (
            tcp([(UP, it), reply(status=400)], ("10.0.0.1", 2000 + number), size=size)
            for number, it in enumerate(odd)
        )
        found = said([packet for talk in talks for packet in talk])
        assert found.values("http", "method", "uri", "version", "host") == list(odd.values())
        assert (set(found.values("http", "status")), found.problems) == ({(400,)}, {})


def test_protocols_that_look_alike_are_not_http():
    chance = random.Random(1)
    others = [
        b"OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n",
        b"OPTIONS sip:" + b"n" * 70 + b" SIP/2.0\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        b"GET key\r\n",
        b'CONNECT {"verbose":false,"pedantic":false,"user":"ann","pass":"hunter2"}\r\n',
        b"DELETE FROM orders WHERE " + b"1=1 AND " * 9,
        b"RETR /pub/file\r\n",
        *(chance.randbytes(80) for _ in range(200)),
    ]
    packets = udp([(UP, b"M-SEARCH * HTTP/1.1\r\nMX: 1\r\n\r\n"), reply()])
    for number, it in enumerate(others):
        packets += tcp([(UP, it)], ("10.0.0.1", 2000 + number))
    assert ("http",) not in said(packets).values("services", "service")


def test_a_reply_may_come_before_the_body_or_in_its_place():
    early = request("/early", "PUT", b"b" * 90)[1]
    turns = [(UP, early[:-50]), reply(status=413), (UP, early[-50:])]
    turns += [request("/asks", "PUT", Content_Length=900, Expect="100-continue")]
    turns += [reply(status=417), request("/next"), reply()]
    assert said(tcp(turns)).values("http", "uri", "status", "request_bytes") == [
        ("/early", 413, 90),
        ("/asks", 417, 0),
        ("/next", 200, 0),
    ]


@pytest.mark.parametrize("waits", [True, False])
def test_what_a_tunnel_holds_is_read_too(waits):
    opening = [request("inner.example:443", "CONNECT", Host="inner.example:443")]
    inside = [reply(None), (UP, client_hello())]
    turns = [*opening, reply(b"who?", 407), *opening, *inside[:: 1 if waits else -1]]
    found = said_however_it_is_cut(turns)
    assert found.values("http", "host", "status") == [("inner.example", it) for it in (407, 200)]
    assert found.values("tls", "server_name") == [("inner.example",)]
    assert not found["files"][1:]


def test_a_tunnel_is_read_without_the_proxys_reply():
    turns = [request("inner.example:443", "CONNECT"), reply(None), (UP, client_hello())]
    for packets in (without(tcp(turns), b"200 Reason"), tcp(turns[::2])):
        found = said(packets)
        assert pairs(found) == [("inner.example:443", None)]
        assert found.values("tls", "server_name") == [("inner.example",)]


def test_nothing_is_read_after_an_upgrade():
    turns = [request("/ws"), reply(None, 101, Upgrade="websocket"), request("/frame"), reply(b"x")]
    found = said_however_it_is_cut(turns)
    assert (pairs(found), found["files"], found.problems) == ([("/ws", 101)], [], {})


def numbered(count):
    return [(request(f"/{n}"), reply(b"body", 200 + n)) for n in range(1, count + 1)]


def test_a_client_that_waits_falls_back_into_step_after_a_loss():
    packets = tcp([turn for both in numbered(3) for turn in both])
    assert pairs(said(without(packets, b"GET /2"))) == [("/1", 201), (None, 202), ("/3", 203)]
    assert pairs(said(without(packets, b" 202 "))) == [("/1", 201), ("/2", None), ("/3", 203)]


def test_no_loss_pairs_a_pipelined_request_with_anothers_reply():
    (q1, a1), (q2, a2), (q3, a3), (q4, a4) = numbered(4)
    whole, packets = tcp([q1, q2, a1, q3, a2, q4, a3, a4]), []
    for lost in range(3, 11):
        own = tcp([q1, q2, a1, q3, a2, q4, a3, a4], ("10.0.0.1", 2000 + lost))
        packets += own[:lost] + own[lost + 1 :]
    assert pairs(said(whole)) == [(f"/{n}", 200 + n) for n in (1, 2, 3, 4)]
    rows = pairs(said(packets))
    assert all(status == 200 + int(uri[1:]) for uri, status in rows if uri and status)
    assert sum(bool(uri) for uri, _ in rows) == 28


def test_pipelined_requests_are_not_paired_when_the_capture_starts_among_them():
    (q1, a1), (q2, a2), (q3, a3) = numbered(3)
    found = said(tcp([q1, q2, q3, a1, a2, a3])[4:])
    assert pairs(found) == [("/2", None), ("/3", None), *((None, it) for it in (201, 202, 203))]


def test_a_lost_first_reply_is_allowed_for_when_the_servers_syn_is_lost_too():
    packets = without(tcp([turn for both in numbered(2) for turn in both]), b" 201 ")
    del packets[1]
    assert pairs(said(packets)) == [("/1", None), ("/2", None), (None, 202)]


def test_one_direction_alone_gives_its_half():
    turns = [request("/1", "HEAD"), reply(None, 201, Content_Length=9), *numbered(2)[1]]
    up, down = (
        said([it for it in tcp(turns) if it[15] == last_byte_of_source])
        for last_byte_of_source in (1, int(build.SERVER[0].rpartition(".")[2]))
    )
    assert pairs(up) == [("/1", None), ("/2", None)]
    assert pairs(down) == [(None, 201), (None, 202)]
    assert down.values("files", "size") == [(4,)]


def test_snapped_packets_give_what_they_show():
    long = "/" + "a" * 100
    turns = [request("/1", User_Agent="u" * 90), reply(PROGRAM, 201, Server="s" * 90)]
    found = said(build.pcap(build.timed(tcp([*turns, request(long), reply(b"", 202)])), snap=128))
    assert found.values("http", "uri", "host", "user_agent", "status", "secret_seen") == [
        ("/1", "files.example", None, 201, None),
        (long[:70] + "[cut]", None, None, 202, None),
    ]
    assert not found["files"]


def test_reading_goes_on_after_bytes_that_are_not_http():
    turns = [request("/1", "POST", b"ab", Content_Length=1), (UP, b"=\0"), reply(b"", 201)]
    found = said(tcp([*turns, request("/2"), reply(b"", 202)]))
    assert pairs(found) == [("/1", 201), ("/2", 202)]
    assert found.problems == {
        "an HTTP connection holds bytes that are neither a request nor a reply": 1
    }


def test_limits_are_counted_and_pair_nothing_wrongly(monkeypatch):
    monkeypatch.setattr(connection, "MOST_UNANSWERED", 2)
    asked, answered = zip(*numbered(3), strict=True)
    found = said(tcp([*asked, *answered]))
    assert pairs(found) == [("/1", 201), ("/2", 202), ("/3", None), (None, 203)]
    assert list(found.problems.values()) == [1]
    found = said(tcp([request(Filler="f" * framing.MOST_HEAD), reply(status=431)]))
    assert (pairs(found), found.problems) == (
        [("/", 431)],
        {"the headers of an HTTP message are longer than 256 KiB": 1},
    )


EVERYTHING = [
    request("http://a:b@c/d?token=1", Authorization="Basic YTpi", Proxy_Authorization="NTLM TlRM"),
    reply(chunked(gzip.compress(PROGRAM)), Transfer_Encoding="chunked", Content_Encoding="gzip"),
    upload((b'name="pass"', b"x"), (b'name="f"; filename="a.txt"', b"text")),
    reply(b'{"token": "t"}', Content_Disposition="inline; filename*=UTF-8''a%20b"),
    *(request("/r"), ranged(b"0123456789", 0, 6, ETag='"1"')),
    *(request("/r"), ranged(b"0123456789", 4, 10, ETag='"1"')),
    *(
        request("c:80", "CONNECT"),
        request("/inner"),
        reply(None),
        reply(b"\x1b", Content_Encoding="br"),
    ),
]


def test_damaged_conversations_are_read_without_an_exception():
    found = fuzz(EVERYTHING, rounds=200)
    assert len(found["http"]) > 800
    assert "a malformed HTTP message" not in found.problems
