"""An archive is the exhibit, and its members are read like any file."""

import bz2
import gzip
import hashlib
import io
import lzma
import struct
import tarfile
import zipfile
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids import Case, verify
from forensic_ids.readers.archives.members import archive_format, list_members
from forensic_ids.readers.compression import zstd
from tests.captures import build
from tests.commands import fids, fids_json, new_case
from tests.record.packing import encrypted, hourly_logs, tarred, with_aes, zipped

LOGS = hourly_logs(3)
SECRET = "open-sesame"
PROGRAM = b"MZ\x90\0 a stand-in for malware"
PACKERS = {
    "zip": zipped,
    "stored zip": lambda members: zipped(members, zipfile.ZIP_STORED),
    "bzip2 zip": lambda members: zipped(members, zipfile.ZIP_BZIP2),
    "lzma zip": lambda members: zipped(members, zipfile.ZIP_LZMA),
    "tar": tarred,
    "tar.gz": lambda members: gzip.compress(tarred(members)),
    "tar.bz2": lambda members: bz2.compress(tarred(members)),
    "tar.xz": lambda members: lzma.compress(tarred(members), preset=0),
    "tar.zst": lambda members: zstd.compress(tarred(members)),
}


def saved(folder, content, name="evidence"):
    (folder / name).write_bytes(content)
    return folder / name


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def holders(folder, text):
    return [it.name for it in folder.rglob("*") if it.is_file() and text in it.read_bytes()]


@pytest.mark.parametrize("form", PACKERS)
def test_each_form_gives_the_hashes_of_its_files(tmp_path, form):
    listing = list_members(saved(tmp_path, PACKERS[form](LOGS)), [])
    found = [(it.name, it.size, it.sha256) for it in listing.members]
    assert found == [(name, len(it), sha256(it)) for name, it in LOGS.items()]
    assert listing.problem is None


@pytest.mark.slow
def test_members_work_wherever_an_exhibit_does(tmp_path):
    probes = (build.tcp(("10.0.0.66", 4000), ("10.0.0.5", n), build.SYN) for n in range(1, 121))
    capture = build.pcap(build.timed(list(probes)))
    members = {
        "../../escape.csv": LOGS["000.csv"],
        "/scan.pcap.gz": gzip.compress(capture),
        "sample.exe": PROGRAM,
        "sample.js": b"var dropper = 1;",
        "link": tarfile.SYMTYPE,
        "pipe": tarfile.FIFOTYPE,
        "__MACOSX/._scan": b"attributes",
        "inner.zip": zipped(LOGS),
        "other.csv": LOGS["001.csv"],
    }
    case = Case(new_case(tmp_path / "case", saved(tmp_path, gzip.compress(tarred(members)))))
    case.set_evidence("E001", clock_offset=60)
    case.set_evidence("e001.9", clock_offset=0)
    result = case.analyze()
    assert [it.flows for it in result.evidence] == [2, 120, 0, 0, 0, 0, 0, 0, 2]
    causes = ("program", "text", "link", "device", "file manager", "inside an archive")
    for cause, it in zip(causes, result.evidence[2:8], strict=True):
        assert cause in it.reading.declined
    starts = case.flows("E001.1", "E001.9").start.astype(str).str[:19]
    assert list(starts[::2]) == ["2025-12-31 23:59:00", "2026-01-01 01:00:00"]
    assert "40001" in case.explain_flow("E001.1:3").original
    assert result.findings[0].exhibits[0].evidence == "E001.2"
    case.export_packets("F001", tmp_path / "scan.pcap", "E001")
    assert (tmp_path / "scan.pcap").read_bytes() == capture
    assert case.label("Scan", src="10.0.0.66", reason="Seen", evidence="E001").rule.matched == {
        "E001.2": 120
    }
    assert holders(case.folder, b"malware") + holders(case.folder, b"dropper") == []
    assert holders(tmp_path, b"escape.csv") == ["members.json"]
    assert verify(case.folder, replay=True).reproduced

    dispose = ("--how", "Destroyed", "--delete-copy", "--case", case.folder)
    assert "Name E001" in fids("evidence", "dispose", "E001.2", *dispose, exits=2).output
    fids("evidence", "dispose", "E001", *dispose)
    replayed = verify(case.folder, replay=True)
    assert replayed.problems == [] and "E001 is not here" in replayed.unchecked[0]


def test_a_password_can_come_later_and_is_shown_nowhere(tmp_path):
    archive, case = encrypted(tmp_path / "a.zip", LOGS, SECRET), new_case(tmp_path / "case")
    wrong = fids("evidence", "add", archive, "--password", "mistyped", "--case", case, exits=2)
    assert "password is wrong for E001" in wrong.output
    assert "needs a password" in fids("analyze", "--case", case, exits=3).output
    shown = fids("evidence", "set", "E001", "--password", SECRET, "--json", "--case", case).output
    assert fids_json("status", "--case", case)["analysis"] == "outdated"
    assert fids_json("analyze", "--case", case)["collections"][0]["flows"] == 6
    (out := tmp_path / "out").mkdir()
    for command in (
        ["log", "--full"],
        ["evidence", "show", "E001"],
        ["evidence", "show", "E001.1", "--json"],
        ["evidence", "list", "--json"],
        ["report", "--format", "html"],
        ["export", "case-uco", "-o", out / "case.jsonld"],
        ["export", "bundle", "--withhold-evidence", "-o", out / "withheld.zip"],
        ["export", "bundle", "-o", tmp_path / "full.zip"],
    ):
        shown += fids(*command, "--case", case).output
    assert SECRET not in shown
    assert holders(out, SECRET.encode()) + holders(case, b"mistyped") == []
    assert holders(case, SECRET.encode()) == ["0008-evidence-password.json"]
    assert fids_json("verify", tmp_path / "full.zip", "--replay")["reproduced"]


def test_members_under_two_passwords_and_under_aes(tmp_path):
    encrypted(tmp_path / "a.zip", {"a": LOGS["000.csv"]}, "first")
    archive = encrypted(tmp_path / "a.zip", {"b": LOGS["001.csv"]}, "second")
    case = Case(new_case(tmp_path / "case"))
    aes = saved(tmp_path, with_aes("c", LOGS["002.csv"], "first"))
    case.add_evidence(archive, aes, password="first")
    case.give_password("E001", "second")
    assert [m.sha256 for it in case.exhibits() for m in it.members] == [*map(sha256, LOGS.values())]


def test_an_archive_that_was_added_unopened_is_opened_by_the_analysis(tmp_path, monkeypatch):
    """As in a case of an earlier release."""
    with monkeypatch.context() as earlier:
        for module in ("archives", "reading"):
            earlier.setattr(f"forensic_ids.pipeline.{module}.archive_format", lambda path: None)
        case = Case(new_case(tmp_path / "case", saved(tmp_path, zipped(LOGS))))
        assert case.analyze().incomplete
    assert [it.id for it in case.analyze().evidence] == ["E001.1", "E001.2", "E001.3"]
    assert verify(case.folder, replay=True).reproduced


@given(st.sampled_from(["zip", "stored zip", "tar", "tar.gz"]), st.floats(0, 1), st.booleans())
def test_damage_is_told_and_never_gives_a_false_member(tmp_path_factory, form, share, cut):
    packed = bytearray(PACKERS[form](LOGS))
    at = int(share * (min(len(packed), 3000) - 1))
    packed[at:] = b"" if cut else bytes([packed[at] ^ 0x55]) + packed[at + 1 :]
    path = saved(tmp_path_factory.mktemp("damage"), packed)
    if archive_format(path):
        listing = list_members(path, [])
        whole = [it.sha256 for it in listing.members if not (it.cut or it.passed_over)]
        if cut or form != "tar":  # a plain tar has no checksum of its content
            assert listing.problem or set(whole) <= set(map(sha256, LOGS.values()))
            assert listing.problem or len(listing.members) == len(LOGS)
        assert listing.problem or not cut


def test_a_damaged_length_in_a_zips_directory_hides_no_member(tmp_path):
    packed = bytearray(zipped(LOGS))
    packed[packed.index(b"PK\x01\x02") + 33] = 1  # the first entry's comment swallows the others
    listing = list_members(saved(tmp_path, packed), [])
    assert [it.sha256 for it in listing.members] == list(map(sha256, LOGS.values()))
    assert "its directory is damaged" in listing.problem


@pytest.mark.parametrize("form", ["stored zip", "tar"])
def test_a_cut_archive_gives_what_is_there(tmp_path, form):
    packed = PACKERS[form](LOGS)
    case = new_case(tmp_path / "case", saved(tmp_path, packed[: packed.index(b"1767232801")]))
    analysed = fids("analyze", "--case", case).output
    assert "cut short" in analysed and "E001.3: The archive ends within" in analysed
    assert len(Case(case).flows()) == 5


def test_an_archive_past_a_limit_is_held_and_not_opened(tmp_path, monkeypatch):
    (huge := tarfile.TarInfo("zeros")).size = 10**12
    monkeypatch.setattr("forensic_ids.readers.archives.entries.MOST_ENTRIES", 2)
    monkeypatch.setattr("forensic_ids.readers.archives.entries.FREE_BYTES", 10**5)
    bombs = {
        "over 500.0 GB": huge.tobuf(),
        "over 2 entries": zipped(LOGS),
        "over 500 times": zipped({"zeros": bytes(10**6)}),
        "holds no files": zipped({}),
    }
    archives = [saved(tmp_path, content, str(n)) for n, content in enumerate(bombs.values())]
    case = Case(new_case(tmp_path / "case", *archives))
    result, page = case.analyze(), case.report("html").html.read_text("utf-8")
    for cause, it in zip(bombs, result.evidence, strict=True):
        assert cause in it.reading.declined and cause in page


def test_an_office_file_is_no_archive_but_a_zip_of_one_is(tmp_path):
    sheet = zipped({"[Content_Types].xml": b"", "xl/workbook.xml": b""})
    assert archive_format(saved(tmp_path, sheet)) is None
    outer = zipped({"flows.xlsx": sheet}, zipfile.ZIP_STORED)
    assert archive_format(saved(tmp_path, outer)) == "zip"
    cut = list_members(saved(tmp_path, outer[: outer.rindex(b"PK\1\2")]), [])
    assert [(it.name, it.sha256) for it in cut.members] == [("flows.xlsx", sha256(sheet))]


def test_a_zip_entry_that_lies_far_past_the_end_costs_no_other(tmp_path):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("here", b"one")
        archive.writestr("nowhere", b"two")
        archive.getinfo("nowhere").header_offset = 1 << 62
    here, nowhere = list_members(saved(tmp_path, file.getvalue()), []).members
    assert (here.sha256, nowhere.sha256, nowhere.cut) == (sha256(b"one"), None, True)


@pytest.mark.parametrize("lost", [0, 30])
def test_a_name_in_a_local_code_page_is_taken_from_the_unicode_path_field(tmp_path, lost):
    name, info = "журнал.csv", zipfile.ZipInfo("XXXXXX.csv")
    local, wide = name.encode("cp866"), name.encode()
    info.extra = struct.pack("<HHBI", 0x7075, 5 + len(wide), 1, zlib.crc32(local)) + wide
    content = zipped({info: b"one"}).replace(b"XXXXXX.csv", local)
    (member,) = list_members(saved(tmp_path, content[: len(content) - lost]), []).members
    assert member.name == name


def test_a_tar_is_read_forwards_once(tmp_path, monkeypatch):
    path, opened = saved(tmp_path, PACKERS["tar.gz"](hourly_logs(30))), []
    case = Case(new_case(tmp_path / "case", path))
    for number in range(1, 4):
        case.set_evidence(f"E001.{number}", clock_offset=number)
    monkeypatch.setattr(
        tarfile, "TarFile", lambda tar=tarfile.TarFile, **it: opened.append(it) or tar(**it)
    )
    assert case.analyze().collections[0].flows == 60
    assert len(opened) == 1
