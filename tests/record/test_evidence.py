import hashlib
import os
import shutil
import stat
import subprocess
import sys
import tomllib

import pytest

from forensic_ids.api.case import Case
from tests.commands import fids, fids_json
from tests.record.building import write
from tests.record.forging import flip, snapshot, statements
from tests.tools import need


def add(case, *arguments, exits=0):
    return fids_json("evidence", "add", *arguments, "--case", case, exits=exits)


def listed(case):
    return fids_json("evidence", "list", "--case", case)["evidence"]


def test_init_makes_the_case_and_a_private_key_outside_it(tmp_path, home):
    odd = 'A "quoted" \\ id, é😀'
    made = fids_json("case", "init", tmp_path / "case", "--id", odd, "--examiner", "Examiner")
    assert tomllib.loads((tmp_path / "case/case.toml").read_text())["case"]["id"] == odd
    (key,) = home.glob("keys/*")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    need("openssl")
    public = subprocess.check_output(["openssl", "pkey", "-in", key, "-pubout", "-outform", "DER"])
    assert made["fingerprint"] == hashlib.sha256(public).hexdigest()
    assert fids_json("case", "init", tmp_path / "next")["fingerprint"] == made["fingerprint"]


def test_init_never_overwrites(empty, tmp_path):
    mine = write(tmp_path / "mine/case.toml", "mine")
    before = snapshot(tmp_path)
    for folder in (empty, mine.parent, mine, empty / "evidence/inner"):
        fids("case", "init", folder, exits=2)
    assert snapshot(tmp_path) == before


def test_the_case_is_found_from_inside_and_a_plain_folder_is_none(empty, tmp_path, monkeypatch):
    for command in (["log", "--case"], ["verify"]):
        assert "not a case" in fids(*command, tmp_path, exits=2).output
    monkeypatch.chdir(empty / "evidence")
    assert "case-init" in fids("log").output
    fids("verify")


def test_add_copies_hashes_and_leaves_the_source_alone(empty, tmp_path):
    source, content = tmp_path / "big.bin", os.urandom(20_000_000)
    source.write_bytes(content)
    os.utime(source, (1e9, 1.5e9))
    before = source.stat()
    add(empty, source, "--description", "Gateway", "--acquired-with", "tcpdump")
    assert source.stat() == before
    (exhibit,) = listed(empty)
    for name in ("sha256", "md5", "sha1"):
        assert exhibit[name] == hashlib.new(name, content).hexdigest()
    copy = empty / "evidence/E001/big.bin"
    assert (copy.read_bytes(), copy.stat().st_mode & 0o222) == (content, 0)
    receipt = exhibit["receipts"][0]
    assert (receipt["original_path"], receipt["modified"]) == (str(source), "2017-07-14T02:40:00Z")
    assert (receipt["description"], receipt["acquisition"]["tool"]) == ("Gateway", "tcpdump")
    ledger = (empty / "ledger.sqlite").read_bytes()
    assert not any(text.encode() in ledger for text in ("Gateway", "tcpdump", str(tmp_path)))


def test_exhibits_are_numbered_as_given_and_a_folder_by_name(empty, tmp_path):
    for name in ("z", "in/b", "in/a/2", "in/a/1"):
        write(tmp_path / name, name)
    (tmp_path / "in/link").symlink_to(write(tmp_path / "target", "linked"))
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    os.mkfifo(tmp_path / "in/pipe")
    taken = add(empty, tmp_path / "z", tmp_path / "in")["evidence"]
    assert [each["name"] for each in listed(empty)] == ["z", "1", "2", "b", "link"]
    assert [each["outcome"] for each in taken].count("skipped") == 2
    assert not (empty / "evidence/E005/link").is_symlink()
    assert listed(empty)[4]["receipts"][0]["link_target"] == str(tmp_path / "target")


def test_a_folder_that_holds_the_case_and_the_keys_brings_in_neither(empty, tmp_path):
    write(tmp_path / "a", "a")
    add(empty, tmp_path)
    assert [each["name"] for each in listed(empty)] == ["a"]


def test_a_missing_file_stops_the_command_before_anything_is_added(empty, tmp_path):
    assert "does not exist" in add(empty, write(tmp_path / "a", "a"), "nowhere", exits=2)["error"]
    assert listed(empty) == []


def test_the_same_content_twice_is_one_exhibit_with_two_receipts(empty, tmp_path):
    add(empty, write(tmp_path / "a", "same"))
    add(empty, write(tmp_path / "b", "same"), write(tmp_path / "c", "other"))
    first, second = listed(empty)
    assert [receipt["name"] for receipt in first["receipts"]] == ["a", "b"]
    assert first["batch"] != second["batch"]


def test_adding_again_restores_a_lost_exhibit_but_hides_no_change(empty, tmp_path):
    source = write(tmp_path / "a", "content")
    add(empty, source)
    flip(empty / "evidence/E001/a")
    add(empty, source, exits=1)
    (empty / "evidence/E001/a").unlink()
    add(empty, source)
    fids("verify", empty)


def test_a_wrong_acquisition_hash_is_recorded_and_refused(empty, tmp_path):
    source = write(tmp_path / "a", "a")
    add(empty, source, "--sha256", "abc", exits=2)
    add(empty, source, "--sha256", "0" * 64, exits=1)
    assert listed(empty) == []
    assert "refused" in fids_json("verify", empty)["remarks"][0]
    right = hashlib.sha256(b"a").hexdigest().upper()
    assert add(empty, source, "--sha256", right)["evidence"][0]["hash_checked"]


@pytest.mark.parametrize(
    "tool", ["sha256sum", "sha256sum --tag", "sha256sum -b", "md5sum", "hashdeep", "hashdeep -l"]
)
def test_hash_lists(empty, tmp_path, tool):
    need(tool.split()[0])
    names = ["a, b.log", "day1/conn.log", "day2/conn.log"]
    for name in names:
        write(tmp_path / "field" / name, name)
    made = subprocess.check_output([*tool.split(), *names], cwd=tmp_path / "field")
    (tmp_path / "list").write_bytes(made.replace(b"\n", b"\r\n"))
    arrived = (tmp_path / "field").rename(tmp_path / "arrived")
    flip(arrived / names[1])
    error = add(empty, arrived, "--hash-list", tmp_path / "list", exits=1)["error"]
    assert "day1/conn.log was refused" in error
    assert [bool(each["receipts"][0]["acquisition_hashes"]) for each in listed(empty)] == [True] * 2
    unlisted = write(tmp_path / "unlisted", "x")
    assert "no hash" in add(empty, unlisted, "--hash-list", tmp_path / "list", exits=2)["error"]


NAMES = ["a\nb", "\x1b[31m", "100%0A", "*", "a\\b", " x ", "日本 é", "-rf", "x" * 255, "\udcff.log"]


def test_file_names_with_any_characters(empty, tmp_path):
    for number, name in enumerate(NAMES):
        add(empty, write(tmp_path / "in" / name, str(number)))
        assert (empty / f"evidence/E{number + 1:03}" / name).read_text() == str(number)
    for command in (["log"], ["log", "--full"], ["evidence", "list"], ["evidence", "show", "E002"]):
        assert "\x1b" not in fids(*command, "--case", empty).output
    fids("verify", empty)
    fids("export", "bundle", "-o", tmp_path / "b.zip", "--case", empty)
    fids("verify", tmp_path / "b.zip")


def test_a_case_folder_with_any_characters(tmp_path):
    case = tmp_path / "a?b#c%20 \udcff"
    fids("case", "init", case, "--id", "1", "--examiner", "Examiner")
    add(case, write(tmp_path / "a", "a"), "--description", "\udcff", "--acquired-by", "\udcff")
    fids("verify", case)


@pytest.mark.parametrize("name", ["10.0.0.1.pcap", "fe80::1", "plain.csv"])
def test_a_file_name_stays_out_of_the_ledger(empty, tmp_path, name):
    add(empty, write(tmp_path / name, "x"))
    assert statements(empty)[1]["subject"][0]["name"] == "evidence/E001/*"
    assert listed(empty)[0]["path"] == f"evidence/E001/{name}"
    assert (empty / "evidence/E001" / name).is_file()


def test_statements_add_up_and_can_be_withdrawn(empty, tmp_path):
    add(empty, write(tmp_path / "a", "a"), "--timezone", "america/halifax", "--label", "a=b=DoS")
    change = ["--role", "reference", "--label", "other=", "--hours", "08-20", "--simulated"]
    fids("evidence", "set", "e001", *change, "--case", empty)
    fids("evidence", "set", "E001", "--unset", "hours", "--case", empty)
    (exhibit,) = Case(empty).exhibits()
    said = exhibit.statements
    assert (said.role, said.timezone, said.hours) == ("reference", "America/Halifax", None)
    assert (said.label_map, said.simulated) == ({"a=b": "DoS", "other": ""}, True)
    assert exhibit.stated_in == (2, 3, 4)


@pytest.mark.parametrize(
    "wrong",
    [
        ["E001"],
        ["E002", "--role", "reference"],
        ["E001", "--timezone", "Mars/Olympus"],
        ["E001", "--timezone", "+25:00"],
        ["E001", "--hours", "08-19"],
        ["E001", "--label", "DoS"],
        ["E001", "--clock-offset", "nan"],
    ],
)
def test_a_wrong_statement_records_nothing(empty, tmp_path, wrong):
    add(empty, write(tmp_path / "a", "a"))
    fids("evidence", "set", *wrong, "--case", empty, exits=2)
    assert len(statements(empty)) == 2


def test_evidence_in_place_is_found_again_after_a_move(empty, tmp_path, home):
    source = write(tmp_path / "disk/large.pcap", "large")
    add(empty, source, "--in-place")
    assert not list((empty / "evidence").iterdir())
    fids("verify", empty)
    write(tmp_path / "new/decoy", "decoy")
    moved = source.rename(tmp_path / "new/renamed")
    assert "E001 is kept outside" in fids("verify", empty, exits=3).output
    fids("verify", empty, "--evidence", tmp_path / "new")
    fids("evidence", "locate", "E001", tmp_path / "new/decoy", "--case", empty, exits=1)
    fids("evidence", "locate", "E001", tmp_path / "new", "--case", empty)
    fids("verify", empty)
    fids("export", "bundle", "-o", tmp_path / "b.zip", "--case", empty)
    flip(moved)
    assert "Changed: E001" in fids("verify", empty, exits=1).output
    shutil.rmtree(home)
    fids("verify", empty, exits=3)  # the path that the case itself names is never opened
    fids("verify", tmp_path / "b.zip")


def test_the_chain_of_custody(case):
    for command in (
        ["evidence", "transfer", "E001", "--to", "Second Examiner", "--purpose", "Review"],
        ["evidence", "access", "E001", "--purpose", "Opened in Wireshark"],
        ["case", "note", "The seal was whole", "--exhibit", "E001"],
        ["case", "correct", "7", "It was for copying"],
        ["export", "bundle", "-o", case / "b.zip"],
        ["evidence", "dispose", "E001", "--how", "Returned"],
    ):
        fids(*command, "--case", case)
    events = fids_json("evidence", "show", "E001", "--case", case)["events"]
    assert [event["seq"] for event in events] == [2, 7, 8, 9, 10, 11, 12]
    assert events[1]["details"] == {"recipient": "Second Examiner", "purpose": "Review"}
    assert b"Wireshark" not in (case / "ledger.sqlite").read_bytes()
    assert "Entry 10 corrects entry 7" in fids("verify", case).output
    assert [each["disposed"] for each in listed(case)] == [True, False]


def test_only_a_recorded_deletion_excuses_a_missing_exhibit(case):
    for _ in range(2):
        fids("evidence", "dispose", "E001", "--how", "Destroyed", "--delete-copy", "--case", case)
    assert not (case / "evidence/E001/flows.csv").exists()
    assert "deleted on disposal" in fids("verify", case).output
    fids("evidence", "dispose", "E002", "--how", "Returned", "--case", case)
    shutil.rmtree(case / "evidence/E002")
    fids("verify", case, exits=1)


def test_a_closed_case_takes_only_custody_and_exports(case, tmp_path):
    planted = write(case / "reports/x", "planted")
    fids("case", "close", "--case", case, exits=1)
    planted.unlink()
    fids("case", "close", "--case", case)
    assert "closed" in add(case, write(tmp_path / "a", "a"), exits=2)["error"]
    fids("export", "bundle", "-o", tmp_path / "b.zip", "--case", case)
    fids("evidence", "transfer", "E001", "--to", "Archive", "--case", case)
    assert "The case is closed." in fids_json("verify", case)["remarks"]
    fids("case", "reopen", "--reason", "More evidence", "--case", case)
    add(case, tmp_path / "a")
    assert "reopened" in fids("verify", case).output


def test_the_api_gives_tables(case):
    record = Case(case)
    assert list(record.evidence()["id"]) == ["E001", "E002"]
    assert list(record.log()["action"])[-2:] == ["count", "report"]


def test_reading_the_record_loads_nothing_slow(case):
    script = (
        "import sys; from forensic_ids.cli.main import main\n"
        "for line in (['--help'], ['log'], ['verify'], ['evidence', 'list']):\n"
        "    try: main(line)\n"
        "    except SystemExit as end: assert not end.code\n"
        "slow = {'numpy', 'pandas', 'pyarrow', 'sqlalchemy', 'pyhanko'} & set(sys.modules)\n"
        "assert not slow, slow"
    )
    subprocess.run([sys.executable, "-c", script], cwd=case, check=True, capture_output=True)
