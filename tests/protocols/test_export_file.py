"""`fids export file`."""

import gzip
import json
import random
import zipfile
from hashlib import sha256

import pytest

from forensic_ids.exports import carried
from tests.captures import build
from tests.commands import fids, fids_json, new_case
from tests.protocols.http_messages import PROGRAM, reply, request, upload
from tests.protocols.talks import tcp

LARGE = PROGRAM + random.Random(0).randbytes(1 << 20)
HASH, LOGGED = sha256(LARGE).hexdigest(), "ab" * 32


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """A ring buffer in a zip, whose second file holds the end of a download, and a Zeek log."""
    folder = tmp_path_factory.mktemp("carried")
    turns = [request("/", "POST", b"password=hunter2"), reply(b"cut", Content_Length=9)]
    packets = tcp(turns, ("10.0.0.1", 2000))
    two = upload((b'filename="a"', b"first"), (b'filename="b"', b"second"))
    packed = reply(gzip.compress(LARGE, 1), Content_Encoding="gzip")
    packets = build.timed(packets + tcp([two, packed], size=30_000))
    with zipfile.ZipFile(folder / "ring.zip", "w") as ring:
        ring.writestr("1.pcap", build.pcap(packets[:20]))
        ring.writestr("2.pcap", build.pcap(packets[20:]))
    ends = {"id.orig_h": "10.0.0.7", "id.orig_p": 3000, "id.resp_h": "10.0.0.8", "id.resp_p": 80}
    line = {"ts": 1.7e9, "fuid": "F1", "uid": "C1", **ends, "source": "HTTP", "seen_bytes": 5}
    line |= {"total_bytes": 5, "missing_bytes": 0, "overflow_bytes": 0, "timedout": False}
    (folder / "files.log").write_text(
        json.dumps(line | {"filename": "a.exe", "is_orig": False, "sha256": LOGGED}) + "\n"
    )
    case = new_case(folder / "case", folder / "ring.zip", folder / "files.log")
    fids("analyze", "--case", case)
    return case


def export(case, which, path, exits=0):
    return fids("export", "file", which, "-o", path, "--case", case, exits=exits).output


def test_a_file_is_written_on_the_record_and_cannot_run(case, tmp_path):
    assert ".inert" in export(case, HASH[:8].upper(), tmp_path / "tool.exe")
    (written,) = tmp_path.iterdir()
    assert (written.name, written.read_bytes() == LARGE) == ("tool.exe.inert", True)
    assert not written.stat().st_mode & 0o111
    made = fids_json("export", "file", "e001.1:12", "-o", tmp_path / "a.bin", "--case", case)
    assert (made["sha256"], made["notes"]) == (HASH, [])
    assert (tmp_path / "a.bin").read_bytes() == LARGE
    assert HASH in fids("log", "--full", "--case", case).output
    fids("verify", case)


def test_a_withheld_bundle_does_not_give_the_hash_away(case, tmp_path):
    export(case, HASH, tmp_path / "a.bin")
    fids("export", "bundle", "--withhold-evidence", "-o", tmp_path / "b.zip", "--case", case)
    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        assert not [it for it in bundle.namelist() if HASH.encode() in bundle.read(it)]


def test_one_of_two_files_in_a_packet_is_chosen_by_its_hash(case, tmp_path):
    second = sha256(b"second").hexdigest()
    assert "fits 2 files" in export(case, "E001.1:11", tmp_path / "b", exits=2)
    export(case, second, tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == b"second"


def test_each_refusal_gives_its_reason_and_writes_nothing(case, tmp_path, monkeypatch):
    for which, exits, reason in (
        ("E001.1:5", 3, "3 of its 9 bytes"),
        ("E001.1:4", 3, "may hold a password"),
        (LOGGED, 3, "only from a log"),
        ("0" * 64, 2, "No carried file"),
        ("tool.exe", 2, "Name the file"),
    ):
        assert reason in " ".join(export(case, which, tmp_path / "f", exits).split())
    extract = carried.extract
    monkeypatch.setattr(carried, "extract", lambda paths, *rest: extract(paths[:1], *rest))
    assert "recorded hash" in " ".join(export(case, HASH, tmp_path / "f", 3).split())
    assert not list(tmp_path.iterdir())
