"""Exploring a bundle or a read-only case, with no key."""

import gc
import shutil
import zipfile

import pytest

from forensic_ids import Case, OutdatedWarning
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import CLIENT, scan, zeek_log

READING = (
    ["log", "--full"],
    ["evidence", "list"],
    ["evidence", "show", "E001"],
    ["findings", "--host", CLIENT],
    ["hosts"],
    ["label", "--list"],
    ["query", "SELECT count(*) FROM connections"],
    *(["explain", it] for it in ("F001", "E001:7", CLIENT)),
)


@pytest.fixture(scope="module")
def handed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handed")
    case = new_case(folder / "case", zeek_log(folder / "conn.log", scan()))
    fids("analyze", "--case", case)
    fids("export", "bundle", "--withhold-evidence", "-o", folder / "withheld.zip", "--case", case)
    shutil.copytree(case, folder / "locked")
    (folder / "locked").chmod(0o555)
    answers = [fids(*it, "--case", case).stdout for it in READING]
    fids("export", "bundle", "-o", folder / "bag.zip", "--case", case)
    shutil.unpack_archive(folder / "bag.zip", folder)
    return folder, answers


@pytest.fixture(autouse=True)
def home(handed, tmp_path, monkeypatch):
    monkeypatch.setenv("FIDS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def state(folder):
    return {it: it.stat().st_mtime_ns for it in (folder, *folder.rglob("*"))}


@pytest.mark.parametrize("form", ["bag.zip", "bag", "locked"])
def test_reading_gives_the_examiners_answers_and_writes_nothing(handed, home, tmp_path, form):
    (folder, answers), before = handed, state(handed[0])
    case = ("--case", folder / form)
    assert [fids(*it, *case).stdout for it in READING] == answers
    assert fids_json("status", *case)["folder"] == str(folder / form)
    refusal = fids("review", "F001", "--confirm", "--note", "Mine", *case, exits=3).stderr
    assert "read-only" in refusal
    written = fids("query", "FROM connections", "-o", tmp_path / "rows.csv", *case).stdout
    assert "not on the record" in written
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 301
    assert state(folder) == before and not home.exists()


def test_only_what_is_needed_leaves_the_zip_and_it_is_then_removed(handed):
    case = Case(handed[0] / "bag.zip")
    assert case.finding("F001").kind == "port_scan"
    unpacked = case.workspace.root
    names = {it.name for it in unpacked.rglob("*")}
    assert "findings.json" in names and names.isdisjoint({"conn.log", "flows.parquet"})
    del case
    gc.collect()
    assert not unpacked.exists()


def test_a_changed_file_in_a_zip_is_refused(handed, tmp_path):
    changed = tmp_path / "changed.zip"
    with zipfile.ZipFile(handed[0] / "bag.zip") as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name) + b" " * name.endswith("findings.json"))
    assert "has changed" in fids("findings", "--case", changed, exits=1).stderr


def test_a_withheld_bundle_says_what_it_lacks(handed):
    case = ("--case", handed[0] / "withheld.zip")
    status = fids_json("status", *case)
    assert (status["exhibits"], status["analysis"]) == (1, "withheld")
    assert "withheld from this bundle" in fids("log", "--full", *case).stdout
    assert "withholds the evidence" in fids("findings", *case, exits=3).stderr


def test_another_file_is_no_bundle(handed, tmp_path):
    other = shutil.make_archive(tmp_path / "other", "zip", handed[0] / "case/evidence")
    for path in (other, handed[0] / "conn.log"):
        assert "bundle" in fids("status", "--case", path, exits=2).stderr


@pytest.mark.parametrize("form", ["old.zip", "case"])
def test_an_outdated_analysis_is_shown_and_called_so(tmp_path, form):
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", scan()))
    fids("analyze", "--case", case)
    fids("evidence", "add", zeek_log(tmp_path / "later.log", list(scan())[:5]), "--case", case)
    assert "Run `fids analyze` again" in fids("findings", "--case", case, exits=3).stderr
    fids("export", "bundle", "-o", tmp_path / "old.zip", "--case", case)
    case.chmod(0o555)
    handed = ("--case", tmp_path / form)
    for command in (["findings"], ["hosts"], ["explain", "E001:7"], ["query", "FROM flows"]):
        first, rest = fids(*command, *handed).stdout.split("\n", 1)
        assert "outdated analysis" in first and "E002 has been added" in first
        assert CLIENT in rest and "outdated" not in rest
    assert len(fids_json("query", "FROM flows", *handed)["rows"]) == 300
    assert "outdated" in fids("findings", "--json", *handed).stderr
    assert "not in the latest analysis" in fids("explain", "E002:2", *handed, exits=3).stderr
    assert fids_json("status", *handed)["outdated_because"] == "E002 has been added"
    with pytest.warns(OutdatedWarning, match="E002") as given:
        assert Case(tmp_path / form).finding("F001").kind == "port_scan"
    assert given[0].filename == __file__
