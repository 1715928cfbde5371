"""The files in HTTP bodies. A hash is given only for a file that is whole."""

import gzip
import random
import zlib
from hashlib import sha256

import brotli
import pytest

from forensic_ids.readers.compression import zstd
from forensic_ids.readers.protocols import dissection
from tests.captures.build import CLIENT
from tests.protocols.http_messages import (
    PROGRAM,
    chunked,
    multipart,
    ranged,
    reply,
    request,
    upload,
)
from tests.protocols.talks import DOWN, said, said_however_it_is_cut, tcp

LARGE = PROGRAM + random.Random(0).randbytes(90_000)
WINDOWS = "application/x-dosexec"


def files(found):
    return found.values("files", "size", "sha256", "complete")


def whole(data):
    return len(data), sha256(data).hexdigest(), True


def fetches(*replies, uri="/a.bin"):
    """Each over a connection of its own."""
    talks = (tcp([request(uri), it], ("10.0.0.1", 2000 + n)) for n, it in enumerate(replies))
    return [packet for talk in talks for packet in talk]


def test_a_file_is_named_by_the_server_or_the_path_and_typed_by_its_content():
    turns = [request("/x/my%20cat.jpg;v=2?a=/b"), reply(PROGRAM, Content_Type="image/jpeg")]
    for value in (
        r'attachment; filename="..\a;b.exe"',
        "inline;filename=e;filename*=UTF-8''%C3%A9",
    ):
        turns += [request("/get"), reply(PROGRAM, Content_Disposition=value)]
    turns += [request("/gone.exe"), reply(b"<html>no", 404)]
    turns += [request("http://other.example/put.exe", "PUT", PROGRAM), reply()]
    found = said_however_it_is_cut(turns)
    assert found.values("files", "direction", "name", "type", "source") == [
        ("download", "my cat.jpg", WINDOWS, "http://files.example/x/my%20cat.jpg;v=2?a=/b"),
        ("download", "a;b.exe", WINDOWS, "http://files.example/get"),
        ("download", "é", WINDOWS, "http://files.example/get"),
        ("download", None, "text/html", "http://files.example/gone.exe"),
        ("upload", "put.exe", WINDOWS, "http://other.example/put.exe"),
    ]
    assert files(found).count(whole(PROGRAM)) == 4


def test_size_and_hash_are_those_of_the_decoded_content():
    data = LARGE[:40_000] + bytes(3 << 20)
    coded = [
        ("gzip", gzip.compress(data)),
        ("X-GZIP", gzip.compress(data[:9]) + gzip.compress(data[9:]) + b"\r\n"),
        ("deflate", zlib.compress(data)),
        ("deflate", zlib.compress(data, wbits=-15)),
        ("br", brotli.compress(data, quality=1)),
        ("zstd", zstd.compress(data[:9]) + zstd.compress(data[9:])),
        ("gzip, br", brotli.compress(gzip.compress(data), quality=1)),
    ]
    replies = [reply(body, Content_Encoding=name) for name, body in coded]
    replies.append(reply(chunked(coded[0][1]), Transfer_Encoding="gzip, chunked"))
    found = said(fetches(*replies, reply(PROGRAM, Content_Encoding="gzip")))
    assert files(found) == [whole(data)] * 8 + [whole(PROGRAM)]
    assert found.values("http", "response_bytes")[:8] == [(len(data),)] * 8
    assert not found.problems


def test_a_body_that_cannot_be_decoded_to_its_end_has_no_hash():
    packed = gzip.compress(PROGRAM)
    bad = [("gzip", packed[:-4]), ("gzip", packed[:-8] + bytes(8)), ("sdch", PROGRAM)]
    bad += [("br", brotli.compress(PROGRAM)[:-1]), ("zstd", zstd.compress(PROGRAM)[:-1])]
    bad += [("br", brotli.compress(bytes(20 << 20), quality=2))]
    bad += [("gzip,gzip", gzip.compress(gzip.compress(bytes(20 << 20), 1)))]
    found = said(fetches(*(reply(body, Content_Encoding=name) for name, body in bad)))
    assert files(found) == [(None, None, False)] * 7
    assert found.problems == {
        "a compressed HTTP body that is damaged": 4,
        "an HTTP body in an unknown coding": 1,
        "a compressed HTTP body that grows past the limit": 2,
    }


def test_a_download_that_is_cut_or_has_a_hole_is_partial():
    size, open_ended = len(PROGRAM), (DOWN, reply(None)[1] + PROGRAM)
    unfinished = reply(chunked(PROGRAM, end=b""), Transfer_Encoding="chunked")
    two_lengths = (DOWN, reply(b"ab")[1].replace(b"\r\n", b"\r\nContent-Length: 1\r\n", 1))
    found = said(
        fetches(reply(PROGRAM, Content_Length=size + 1), unfinished, open_ended, two_lengths)
    )
    assert files(found) == [(size + 1, None, False), (None, None, False), whole(PROGRAM)]
    assert files(said(tcp([request(), open_ended], close=False))) == [(None, None, False)]

    packets = tcp([request(), reply(LARGE), request("/next"), reply(PROGRAM)])
    found = said(packets[:9] + packets[10:])
    assert files(found) == [(len(LARGE), None, False), whole(PROGRAM)]
    assert found.values("files", "seen_bytes", "type")[0] == (len(LARGE) - 1400, WINDOWS)
    assert found.values("http", "uri", "status") == [("/", 200), ("/next", 200)]


def test_ranges_are_put_together_across_connections():
    spans = [(70_000, len(LARGE)), (0, 2), (30_000, 70_100), (0, 30_000)]
    found = said(fetches(*(ranged(LARGE, *it, ETag='"1"') for it in spans)))
    assert files(found) == [whole(LARGE)]
    assert found.values("files", "type", "seen_bytes") == [(WINDOWS, len(LARGE))]


def test_ranges_that_wait_count_against_the_limit_on_memory(monkeypatch):
    monkeypatch.setattr(dissection, "MOST_HELD", 10_000)
    monkeypatch.setattr(dissection, "_SWEEP_EVERY", 1)
    spans = [(30_000, len(LARGE)), (0, 30_000)]
    packets = [
        tcp([request("/a"), ranged(LARGE, *it, ETag='"1"')], (CLIENT[0], 1024 + it[0]))
        for it in spans
    ]
    assert [it[2] for it in files(said(*packets))] == [False, False]
    monkeypatch.undo()
    assert files(said(*packets)) == [whole(LARGE)]


def test_a_cut_download_is_completed_by_its_resumption():
    stamp = {"Last_Modified": "Tue, 08 Oct 2013 11:48:13 GMT"}
    cut = reply(LARGE[:5000], Content_Length=len(LARGE), **stamp)
    assert files(said(fetches(cut, ranged(LARGE, 5000, len(LARGE), **stamp)))) == [whole(LARGE)]


@pytest.mark.parametrize("tags", [('"1"', '"2"'), ('W/"1"', 'W/"1"'), ()])
def test_ranges_that_may_be_of_different_files_stay_apart(tags):
    first, second = [{"ETag": it} for it in tags] or ({}, {})
    size = len(PROGRAM)
    found = said(fetches(ranged(PROGRAM, 0, 500, **first), ranged(PROGRAM, 500, size, **second)))
    assert files(found) == [(size, None, False)] * 2
    assert found.values("files", "type", "seen_bytes") == [(WINDOWS, 500), (None, size - 500)]


def test_a_range_is_whole_only_if_it_covers_the_file():
    size, packed = len(PROGRAM), gzip.compress(PROGRAM)
    parts = [
        (b"Content-Range: bytes %d-%d/%d" % (start, end - 1, size), PROGRAM[start:end])
        for start, end in ((600, size), (0, 600))
    ]
    both = "multipart/byteranges; boundary=edge"
    found = said(
        fetches(
            ranged(PROGRAM, 0, size),
            reply(PROGRAM, Content_Range="items 0-9/50"),
            ranged(packed, 0, len(packed), Content_Encoding="gzip"),
            reply(multipart(*parts), 206, Content_Type=both, ETag='"1"'),
            ranged(packed, 0, 50, Content_Encoding="gzip"),
            reply(PROGRAM, 206),
        )
    )
    assert files(found) == [whole(PROGRAM)] * 4 + [(None, None, False)] * 2
    piece = request("/a", "PUT", PROGRAM, Content_Range=f"bytes 0-{size - 1}/9000")
    assert files(said(tcp([piece]))) == [(9000, None, False)]


def test_each_part_of_an_upload_is_a_file():
    tricky = b"one\r\n--edgeless\r\n\r"
    sent = upload(
        (b'name="note"', b"hello"),
        (rb'name="f"; filename="C:\Users\me\tool.exe"', PROGRAM),
        (b'name="empty"; filename=""', b""),
        (b'name="g"; filename=t.txt', tricky),
    )
    found = said_however_it_is_cut([sent, reply()])
    assert found.values("files", "name", "size", "sha256", "complete") == [
        (None, 5, None, True),
        ("tool.exe", *whole(PROGRAM)),
        ("t.txt", *whole(tricky)),
    ]
    cut = said(tcp([(sent[0], sent[1][:900])]))
    assert cut.values("files", "name", "sha256", "complete")[1:] == [("tool.exe", None, False)]


def test_a_part_with_overlong_headers_is_counted_and_costs_no_other():
    padded = b'name="%s"; filename="hidden.exe"' % (b"x" * 20_000)
    found = said(tcp([upload((padded, PROGRAM), (b"filename=next.exe", PROGRAM)), reply()]))
    assert found.values("files", "name", "complete") == [("next.exe", True)]
    assert found.problems == {"the headers of a part of an HTTP body are longer than 16 KiB": 1}


def test_a_program_is_found_whatever_the_upload_claims():
    claims = ("multipart/form-data; boundary=never", "application/x-www-form-urlencoded")
    found = said_however_it_is_cut(
        [request("/", "POST", PROGRAM, Content_Type=it) for it in claims]
    )
    assert files(found) == [whole(PROGRAM)] * 2
