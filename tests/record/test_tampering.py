"""One test for each way to tamper."""

import itertools
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from forensic_ids.api.verification import verify
from forensic_ids.ledger import keys
from tests.commands import fids, fids_json
from tests.record import building, forging
from tests.record.forging import flip, forget_heads, rewrite, sql, statements

EXHIBIT = "evidence/E001/flows.csv"
UNNAMED = "evidence/E002/host-192.0.2.17.log"
ARTIFACT = "artifacts/analysis/0004-count/count.json"
RECEIPT = "artifacts/custody/0003-evidence-add.json"
REPORT = "reports/report-001.html"


def problems(case, *options):
    return "\n".join(fids_json("verify", case, *options, exits=1)["problems"])


def test_a_sound_case_verifies_with_no_key_and_is_not_written_to(case, home):
    shutil.rmtree(home)
    before = forging.snapshot(case)
    result = fids_json("verify", case)
    names = ("intact", "signed", "trusted", "complete", "timestamped", "reproduced")
    assert [result[name] for name in names] == [True, True, None, None, None, None]
    assert "consistent in itself" in result["verdict"]
    assert "cut from its end" in result["verdict"]
    assert result["not_in_record"][0] == "case.toml"
    assert forging.snapshot(case) == before
    assert not home.exists()


@pytest.mark.parametrize("name", [EXHIBIT, UNNAMED, ARTIFACT, RECEIPT, REPORT, f"{REPORT}.sig"])
def test_a_flipped_bit_and_a_removed_file_are_named(case, name):
    flip(case / name)
    assert problems(case).startswith(f"Changed: {name}")
    (case / name).unlink()
    assert problems(case).startswith(f"Missing: {name}")


def test_all_that_is_wrong_is_reported_at_once(case):
    flip(case / EXHIBIT)
    (case / ARTIFACT).unlink()
    (case / "reports/extra.html").write_text("planted")
    output = fids("verify", case, exits=1).output
    assert all(name in output for name in (EXHIBIT, ARTIFACT, "reports/extra.html", "FAILED"))


@pytest.mark.parametrize(
    "name", ["evidence/E001/x", "evidence/E002/x", "artifacts/.x.tmp", "reports/._x", "reports/a/b"]
)
def test_a_planted_file(case, name):
    building.write(case / name, "planted")
    assert problems(case) == f"Unrecorded: {name}."


def test_litter_and_scratch_files_pass_but_are_named(case):
    names = ["evidence/.DS_Store", "evidence/E001/._flows.csv", "notes.txt"]
    for name in [*names, ".work/staged/evidence/E009/x", ".work/lock"]:
        building.write(case / name, "x")
    result = fids_json("verify", case)
    assert set(names) <= set(result["not_in_record"])
    assert result["leftovers"] == [".work/lock", ".work/staged/evidence/E009/x"]


def test_a_folder_with_the_name_of_litter_hides_nothing(case):
    building.write(case / "evidence/.DS_Store/x", "planted")
    assert "Unrecorded" in problems(case)


def test_a_renamed_exhibit_whose_name_is_not_in_the_ledger(case):
    (case / UNNAMED).rename(case / "evidence/E002/other.log")
    assert f"Missing: {UNNAMED}" in problems(case)


def test_a_file_that_is_still_staged_passes_only_by_its_hash(case):
    staged = case / ".work/staged" / REPORT
    os.renames(case / REPORT, staged)
    assert "still in .work/staged" in fids("verify", case).output
    flip(staged)
    assert problems(case).startswith(f"Changed: {REPORT}")


@pytest.mark.parametrize("name", [EXHIBIT, "evidence/E001", "evidence", "ledger.sqlite"])
def test_a_link_to_the_right_content_is_not_followed(case, tmp_path, name):
    (case / name).rename(tmp_path / "outside")
    (case / name).symlink_to(tmp_path / "outside")
    assert "plain file" in problems(case)


def test_a_pipe_in_place_of_a_file_is_not_opened(case):
    (case / EXHIBIT).unlink()
    os.mkfifo(case / EXHIBIT)
    assert "not a plain file" in problems(case)


@pytest.mark.parametrize(
    "attempt",
    [
        "UPDATE entries SET key_id = 'x'",
        "DELETE FROM entries WHERE seq = 6",
        "INSERT OR REPLACE INTO entries VALUES (6, '', '', '')",
        "INSERT INTO entries VALUES (8, '', '', '')",
    ],
)
def test_triggers_refuse_accidents(case, attempt):
    with closing(sqlite3.connect(case / "ledger.sqlite")) as db:
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            db.execute(attempt)
        assert db.execute("SELECT path FROM inputs WHERE seq = 4").fetchall() == [
            ("evidence/E001/*",)
        ]


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ("UPDATE entries SET statement = replace(statement, '2027-001', '2027-002')", "signature"),
        ("UPDATE entries SET signature = signature || char(10) WHERE seq = 6", "signature"),
        ("UPDATE entries SET key_id = 'f' || substr(key_id, 3) WHERE seq = 6", "not enrolled"),
        ("UPDATE entries SET statement = '[]' WHERE seq = 6", "malformed"),
        ("UPDATE entries SET statement = CAST(statement AS BLOB)", "wrong type"),
        ("DELETE FROM entries WHERE seq = 3", "Entry 3 is missing"),
        ("DELETE FROM entries WHERE seq = 1", "Entry 1 is missing"),
        ("DELETE FROM entries", "no entries"),
        (
            "INSERT INTO entries SELECT 7, statement, key_id, signature FROM entries LIMIT 1",
            "order",
        ),
        ("ALTER TABLE entries RENAME TO old", "no plain table"),
    ],
)
def test_an_edited_ledger(case, edit, said):
    forget_heads()
    sql(case, edit)
    assert said in problems(case)
    fids("case", "note", "more", "--case", case, exits=1)


def test_reordered_entries(case):
    moves = ((4, 99), (5, 4), (99, 5))
    sql(case, *(f"UPDATE entries SET seq = {new} WHERE seq = {old}" for old, new in moves))
    assert "Entry 4 is out of order" in problems(case)


def test_a_view_in_place_of_the_table_is_not_run(case):
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n, 1, 1, 1"
    view = f"CREATE VIEW entries(seq, statement, key_id, signature) AS {endless} FROM r"
    sql(case, "DROP TABLE entries", view)
    assert "no plain table" in problems(case)


def test_a_ledger_that_is_gone_or_no_database(case):
    (case / "ledger.sqlite").write_text("no database" * 100)
    assert "damaged" in problems(case)
    (case / "ledger.sqlite").unlink()
    assert "missing" in problems(case)


def test_a_ledger_in_write_ahead_mode_gets_no_side_files(case):
    with closing(sqlite3.connect(case / "ledger.sqlite")) as db:
        db.execute("PRAGMA journal_mode = WAL")
    before = forging.snapshot(case)
    fids("verify", case)
    assert forging.snapshot(case) == before


@pytest.mark.parametrize("path", ["../secret", "/etc/hostname", "evidence/../../x", "case.toml"])
def test_a_signed_path_outside_the_record(case, path):
    edited = statements(case)
    edited[5]["subject"][0]["name"] = path
    rewrite(case, edited)
    assert "not a path in the record" in problems(case)


def test_a_signed_entry_under_another_name(case):
    edited = statements(case)
    edited[3]["predicate"]["examiner"] = "Second Examiner"
    rewrite(case, edited)
    assert "the key is that of Examiner" in problems(case)


def test_a_signed_input_that_nothing_recorded(case):
    edited = statements(case)
    edited[3]["predicate"]["inputs"][0]["digest"]["sha256"] = "0" * 64
    rewrite(case, edited)
    assert "no earlier entry records" in problems(case)


@pytest.fixture
def checkpoint(case, tmp_path):
    fids("case", "checkpoint", "-o", tmp_path / "checkpoint.json", "--case", case)
    return tmp_path / "checkpoint.json"


def test_outside_facts_establish_trust_and_completeness(case, checkpoint):
    forget_heads()
    fids("case", "note", "later work", "--case", case)
    forget_heads()
    key = forging.own_signer().fingerprint.upper()
    result = fids_json("verify", case, "--trust", key, "--checkpoint", checkpoint)
    assert (result["trusted"], result["complete"]) == (True, True)
    assert "No outside fact covers the 1 entry" in result["checks"]["complete"]["summary"]
    assert "whether entries after entry 6 were rewritten, or cut" in result["verdict"]
    assert "through entry 6 only" in fids("verify", case, "--checkpoint", checkpoint).output


def test_a_cut_tail_shows_only_against_an_outside_fact(case, checkpoint, tmp_path):
    report = shutil.copy(case / REPORT, tmp_path)
    forging.cut(case, keep=5)
    assert "an earlier copy, 1 entry behind" in problems(case)
    forget_heads()
    assert fids_json("verify", case)["complete"] is None
    assert "an earlier copy" in problems(case, "--checkpoint", checkpoint)
    assert "lacks that report's entry" in problems(case, "--checkpoint", report)


def test_a_fork(case, checkpoint):
    forging.cut(case, keep=5)
    forget_heads()
    for _ in range(2):
        fids("case", "note", "another history", "--case", case)
    assert "a fork" in problems(case, "--checkpoint", checkpoint)


def test_a_ledger_rebuilt_under_another_key(case, checkpoint):
    rightful, impostor = forging.own_signer(), keys.generate("Examiner")
    edited = statements(case)
    edited[0]["predicate"]["parameters"]["certificates"] = impostor.encoded
    enrolling = {"action": "key-enrol", "parameters": {"certificates": rightful.encoded}}
    edited.append({**edited[0], "predicate": edited[0]["predicate"] | enrolling})
    rewrite(case, edited, impostor)
    forget_heads()
    fids("verify", case)
    assert "not one that you trust" in problems(case, "--trust", rightful.fingerprint)
    assert "a fork" in problems(case, "--checkpoint", checkpoint)


def test_a_checkpoint_from_another_case(case, tmp_path):
    other = building.finished(tmp_path / "other")
    assert "another case" in problems(case, "--checkpoint", other / REPORT)


def test_an_edited_checkpoint(case, checkpoint):
    checkpoint.write_text(checkpoint.read_text().replace('"payload": "ew', '"payload": "eg'))
    assert "signature does not match" in problems(case, "--checkpoint", checkpoint)


@pytest.mark.parametrize("option", ["--trust", "--checkpoint", "--tsa-cert"])
def test_an_outside_fact_that_is_none_is_never_ignored(case, option):
    for value in ("abc123", case / "case.toml", ""):
        fids("verify", case, option, value, exits=2)


def test_a_rolled_back_folder_takes_only_a_resume(case, tmp_path):
    backup = shutil.copytree(case, tmp_path / "backup")
    fids("case", "resume", "--reason", "none", "--case", case, exits=2)
    for _ in range(2):
        fids("case", "note", "work that is lost", "--case", case)
    assert "an earlier copy, 2 entries behind" in problems(backup)
    assert "case resume" in fids("case", "note", "x", "--case", backup, exits=1).output
    fids("case", "resume", "--reason", "The disk failed", "--case", backup)
    fids("case", "note", "new work", "--case", backup)
    assert "2 entries behind" in fids_json("verify", backup)["remarks"][0]
    assert "a fork" in problems(case)


def test_an_export_from_a_copy_leaves_the_original_sound(case, tmp_path):
    copy = shutil.copytree(case, tmp_path / "copy")
    fids("export", "ledger", "-o", tmp_path / "ledger.jsonl", "--case", copy)
    result = fids_json("verify", case)
    assert result["complete"]
    assert "records exports that this one lacks" in result["remarks"][0]
    fids("export", "bundle", "-o", tmp_path / "case.zip", "--case", case)
    fids("verify", copy)
    fids("case", "note", "new work", "--case", case)
    assert "exports were made from another copy" in fids_json("verify", case)["remarks"][0]


def test_an_export_that_is_cut_from_its_own_folder_still_shows(case, tmp_path):
    fids("export", "ledger", "-o", tmp_path / "ledger.jsonl", "--case", case)
    forging.cut(case, keep=6)
    assert "1 entry behind" in problems(case)


def test_a_clock_that_steps_back_is_shown(case):
    edited = statements(case)
    edited[4]["predicate"]["time"] = "2020-01-01T00:00:00Z"
    rewrite(case, edited)
    forget_heads()
    assert "stepped back" in fids("verify", case).output
    assert "before entry 5" in fids("log", "--case", case).output


_COPIES = itertools.count()


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_single_change_is_caught_with_no_outside_fact(case, data):
    forget_heads()
    copy = shutil.copytree(case, case.with_name(f"copy{next(_COPIES)}"))
    position, bit = data.draw(st.integers(0, 10**4)), data.draw(st.integers(0, 7))
    if data.draw(st.booleans()):
        recorded = sorted(path for path in copy.glob("[ear]*/**/*") if path.is_file())
        flip(data.draw(st.sampled_from(recorded)), position, bit)
    else:
        column = data.draw(st.sampled_from(["statement", "key_id", "signature"]))
        where = f"WHERE seq = {data.draw(st.integers(1, 6))}"
        value = bytearray(sql(copy, f"SELECT {column} FROM entries {where}")[0][0].encode())
        value[position % len(value)] ^= 1 << bit
        sql(copy, (f"UPDATE entries SET {column} = CAST(? AS TEXT) {where}", (bytes(value),)))
    assert verify(copy).exit_code == 1
