"""A folder, or many files named at once, is handled as one collection."""

import hashlib
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids import Case
from forensic_ids.reporting.screen import for_print
from forensic_ids.wording import id_ranges
from tests.analysis.tables import flows, saved
from tests.commands import fids, fids_json, new_case
from tests.record.packing import hourly_logs


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for name, content in hourly_logs(24).items():
        (folder / name).write_bytes(content)
    return folder


def lines(*arguments, **options):
    return fids(*arguments, **options).output.splitlines()


def test_a_folder_takes_a_few_lines_and_hides_nothing(logs, tmp_path):
    (logs / "notes.txt").write_text("Collected on Monday.\n")
    (logs / "same.csv").write_bytes((logs / "000.csv").read_bytes())
    (logs / "link").symlink_to(tmp_path)
    with (logs / "007.csv").open("a") as damaged:
        damaged.write("1,2\n")
    case = new_case(tmp_path / "case")
    added = lines("evidence", "add", logs, "--case", case)
    by_hand = "sha256sum *.* | cut -c1-64 | LC_ALL=C sort | sha256sum"
    digest = subprocess.check_output(by_hand, shell=True, cwd=logs, text=True)[:64]
    assert len(added) <= 6 and f"  Digest {digest}" in added
    analysed = fids("analyze", "--details", "--case", case).output
    assert re.search(r"C001 +questioned +49 +48 +1 +48 ", analysed)
    for said in ("E025 (notes.txt)", "E008 (007.csv)", "1 file: link", "Counted once: 1 file"):
        assert said in analysed
    assert "2026-01-01 00:00:00 to 2026-01-01 23:00:01 UTC" in analysed
    assert len(analysed.splitlines()) < 40
    for command in (["evidence", "list"], ["status"], ["log"], ["evidence", "show", "C001"]):
        shown = lines(*command, "--case", case)
        assert len(shown) < 20 and "C001" in "".join(shown), command
    each = fids("evidence", "list", "c001", "--case", case).output
    for path in logs.glob("*.*"):
        assert re.search(f"{hashlib.sha256(path.read_bytes()).hexdigest()} +{path.name}", each)
    assert len(fids_json("evidence", "list", "--case", case)["evidence"]) == 25


def test_commands_take_a_collection_for_its_files(logs, tmp_path):
    case = new_case(tmp_path / "case")
    fids("evidence", "add", logs, "--in-place", "--case", case)
    logs.rename(tmp_path / "moved")
    fids("evidence", "locate", "C001", tmp_path / "moved", "--case", case)
    fids("evidence", "set", "C001", "--clock-offset", "60", "--case", case)
    fids("evidence", "transfer", "C001", "--to", "Second Examiner", "--case", case)
    fids("evidence", "dispose", "E002", "--how", "Returned", "--case", case)
    fids("analyze", "--case", case)
    assert {it.statements.clock_offset for it in Case(case).exhibits()} == {60}
    assert len(Case(case).flows("C001")) == 46
    events = Case(case).chain_of_custody("C001")
    assert [it.entries for it in events] == ["2–25", "26", "27", "28", "29"]
    assert events[-1].details["exhibits"] == "E002"
    assert "such as E001" in fids("explain", "C001:2", "--case", case, exits=2).output
    assert "no collection" in fids("evidence", "show", "C002", "--case", case, exits=2).output


def test_what_makes_one_collection(logs, tmp_path):
    files = sorted(logs.iterdir())
    case = Case(new_case(tmp_path / "case", *files[:3]))
    assert case.collections() == []
    case.add_evidence(files[3:])
    case.add_evidence(logs)
    (logs / "late.csv").write_text("late")
    case.add_evidence(logs)
    shutil.rmtree(logs)
    logs.mkdir()
    for name in ("000.csv", "001.csv"):  # another disk at the same place
        (logs / name).write_text(name)
    case.add_evidence(logs)
    found = [(it.id, it.kind, len(it.files)) for it in case.collections()]
    assert found == [("C001", "files", 21), ("C002", "folder", 25), ("C003", "folder", 2)]


def test_refused_files_are_named_with_their_collection(logs, tmp_path):
    (tmp_path / "sums").write_bytes(subprocess.check_output("sha256sum *", shell=True, cwd=logs))
    (logs / "005.csv").write_text("changed")
    case = new_case(tmp_path / "case")
    fids("evidence", "add", logs, "--hash-list", tmp_path / "sums", "--case", case, exits=1)
    assert "acquisition hash), 1 file: 005.csv" in fids("analyze", "--case", case).output
    assert "Refused" in fids("evidence", "show", "C001", "--case", case).output


@pytest.mark.slow
def test_a_report_does_not_grow_with_the_files(tmp_path):
    """So many files are also read in other processes, and replay reads them in this one."""
    lengths = []
    for count in (1, 120):
        (folder := tmp_path / f"logs-{count}").mkdir()
        for name, content in hourly_logs(count).items():
            (folder / name).write_bytes(content)
        case = Case(new_case(tmp_path / f"case-{count}", folder))
        case.analyze()
        page = case.report("html").html.read_text("utf-8")
        assert all(it.sha256 in page for it in case.exhibits())
        printed = re.sub(r"(?s)<(details|svg|script|style).*?</\1>|<.*?>", " ", for_print(page))
        lengths.append(len(printed.split()))
    assert lengths[1] < lengths[0] + 800
    assert len(lines("verify", case.folder, "--replay")) < 70


def test_a_model_speaks_once_of_a_collection(tmp_path):
    (folder := tmp_path / "days").mkdir()
    days = [flows(seed).drop(columns="Label") for seed in (2, 3)]
    for number, day in enumerate(days):
        saved(folder / f"{number}.csv", day)
    case = new_case(tmp_path / "case", saved(tmp_path / "reference.csv", flows(1)), folder)
    (judged,) = [it for it in lines("analyze", "--case", case) if "Model M1 could judge" in it]
    flagged = (Case(case).flows().verdict == "malicious").sum()
    assert f"{sum(map(len, days)):,} flows in E002 and E003: {flagged:,} flagged" in judged


@given(st.sets(st.integers(1, 1100), min_size=1, max_size=60))
def test_ranges_of_exhibits_name_exactly_those(numbers):
    text = id_ranges((f"E{number:03}" for number in numbers), 60)
    runs = re.findall(r"E(\d+)(?:–E(\d+))?", text)
    assert {n for low, high in runs for n in range(int(low), int(high or low) + 1)} == numbers
