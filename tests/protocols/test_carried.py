"""A file's hash, type and count of bytes, whatever the order of its pieces."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
from hashlib import sha256
from unittest.mock import Mock

from hypothesis import given
from hypothesis import strategies as st

from forensic_ids.flows.content import File
from forensic_ids.readers.protocols import carried
from forensic_ids.readers.protocols.file_types import file_type
from tests.protocols.http_messages import PROGRAM

DATA = PROGRAM + random.Random(0).randbytes(3 * carried.START)


def row_after(pieces, size):
    file = carried.Carried(Mock(digest=lambda _: sha256()), (0, 1, 0), File("smb", None))
    for piece in pieces:
        file.write_at(*piece)
    file.finish(size)
    return file.row


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 60)), max_size=20))
def test_overlapping_pieces_in_any_order_count_once(spans):
    data = DATA[:100]
    row = row_after([(at, data[at : at + size]) for at, size in spans], 100)
    seen = {byte for at, size in spans for byte in range(at, min(at + size, 100))}
    assert (row.seen_bytes, row.complete) == (len(seen), len(seen) == 100)
    assert row.sha256 == (sha256(data).hexdigest() if row.complete else None)
    assert 0 in seen or row.type is None


def test_pieces_that_waited_are_compared_wherever_they_lie():
    pieces = [(at, DATA[at : at + 15_000]) for at in range(0, len(DATA), 10_000)][::-1]
    assert row_after(pieces, len(DATA)).sha256 == sha256(DATA).hexdigest()
    assert row_after([(150_000, b"other"), *pieces], len(DATA)).sha256 is None


def test_a_file_that_may_have_changed_is_not_known_to_be_whole():
    pieces = [(at, DATA[at : at + 10_000]) for at in range(0, len(DATA), 10_000)]
    assert row_after([*pieces, pieces[0], pieces[-1]], len(DATA)).complete
    for extra in ((5, b"other"), pieces[10], (len(DATA), b"more"), (len(DATA) + 9, b"more")):
        row = row_after([*pieces, extra], len(DATA))
        assert (row.complete, row.sha256, row.type) == (False, None, "application/x-dosexec")


def test_what_waits_is_limited(monkeypatch):
    monkeypatch.setattr(carried, "MOST_AHEAD", 1000)
    row = row_after([(10, DATA[10:2000]), (0, DATA[:10])], 2000)
    assert (row.complete, row.seen_bytes) == (False, 2000)


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name.replace("_", "/"), data)
    return file.getvalue()


def test_types_go_by_content():
    document = zipped(docProps_app="a", word_document="b")
    compound = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600)
    samples = {
        "application/x-dosexec": [PROGRAM, b"MZARUH" + PROGRAM[6:]],
        "application/x-executable": [b"\x7fELF\1\2\1" + bytes(10) + b"\2"],
        "application/x-sharedlib": [b"\x7fELF\2\1\1" + bytes(9) + b"\3\0"],
        "application/x-mach-o-executable": [b"\xcf\xfa\xed\xfe\7", b"\xca\xfe\xba\xbe\0\0\0\2"],
        "application/x-java-applet": [b"\xca\xfe\xba\xbe\0\0\0\x34"],
        "text/x-shellscript": [b"#!/bin/sh\nexit\n\0\1", b"#! /usr/bin/env bash\n"],
        "text/x-python": [b"#!/usr/bin/python3\n"],
        "text/x-msdos-batch": [b"@ECHO OFF\r\n"],
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document": [document],
        "application/zip": [zipped(inner=document)],
        "application/msword": [compound + "WordDocument".encode("utf-16-le")],
        "application/x-ole-storage": [compound],
        "application/pdf": [b"%PDF-1.7\n"],
        "application/x-gzip": [gzip.compress(b"a")],
        "application/x-bzip2": [bz2.compress(b"a")],
        "application/x-xz": [lzma.compress(b"a")],
        "application/x-tar": [tarfile.TarInfo("a").tobuf()],
        "application/x-iso9660-image": [bytes(32768) + b"\1CD001"],
        "image/png": [b"\x89PNG\r\n\x1a\n"],
        "text/html": [b"\n<!-- a -->\n<!DOCTYPE HTML>", b'<?xml version="1.0"?><html>'],
        "application/xml": ['<?xml version="1.0"?><a/>'.encode("utf-16")],
        "text/json": [b'\xef\xbb\xbf {"a": 1}', b"[]", b"[1, 2]", b'[{"a": 1}]'],
        "text/plain": [b"MZ is short for Mozambique", b"BMW", b"[section]", "привет".encode()],
        None: [b"", bytes(9), DATA[-4096:], b"MZ" + DATA[-4096:]],
    }
    for kind, starts in samples.items():
        assert [file_type(bytearray(it)) for it in starts] == [kind] * len(starts)
