"""What is said of evidence that lacks dates, saw one direction, or comes in many files."""

import re

from tests.captures.build import CLIENT, connection, pcap, timed
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import scan, zeek_log
from tests.reports.reading import sections_of, text_of


def report_text(case):
    return text_of(fids_json("report", "--format", "html", "--case", case)["html"])


def test_a_stand_in_for_the_year_is_never_shown(tmp_path):
    lines = (
        f"Mar {3 if port < 30 else 19:2} 10:00:{port:02} fw kernel: [UFW BLOCK] IN=eth0 OUT= "
        f"SRC=10.0.0.66 DST=10.0.0.5 LEN=44 TTL=50 PROTO=TCP SPT=40000 DPT={port} SYN URGP=0\n"
        for port in range(1, 33)
    )
    (tmp_path / "ufw.log").write_text("".join(lines))
    case = new_case(tmp_path / "case", tmp_path / "ufw.log")
    shown = [
        fids(*command, *form, "--case", case).stdout
        for command in (["analyze"], ["findings"], ["explain", "F001"], ["explain", "E001:1"])
        for form in ([], ["--json"])
    ]
    for name in ("findings.json", "findings.csv", "connections.csv", "flows.csv"):
        fids("export", name.partition(".")[0], "-o", tmp_path / name, "--case", case)
        shown.append((tmp_path / name).read_text())
    report = report_text(case)
    assert re.findall(r".{0,40}\b197\d-\d\d-", "\n".join([*shown, report])) == []
    assert "Mar 3 10:00:01 (as written)" in report
    assert re.search(r"day \d+, 00:00", report)


def test_the_summary_says_that_the_evidence_is_one_sided(tmp_path):
    sent = [it for it in connection() if int.from_bytes(it[20:22]) == CLIENT[1]]
    (tmp_path / "half.pcap").write_bytes(pcap(timed(sent)))
    case = new_case(tmp_path / "case", tmp_path / "half.pcap")
    fids("analyze", "--case", case)
    said = sections_of(fids_json("report", "--format", "html", "--case", case)["html"])
    assert "E001: The evidence is one-sided" in said["summary"]
    assert "1 connection in question, begun at 2023-11-14 22:13:20 UTC." in said["summary"]
    assert "It began at 2023-11-14 22:13:20 UTC." in said["traffic"]


def test_many_files_are_summed_when_they_are_labelled_and_explained(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for n in range(12):
        zeek_log(logs / f"{n:02}.log", scan(start=n, ports=range(1 + 5 * n, 6 + 5 * n)))
    case = new_case(tmp_path / "case", logs)
    fids("analyze", "--case", case)
    assert "Connections per" in report_text(case)
    assert "60 in E001–E012" in fids("explain", "F001", "--case", case).stdout
    marked = fids("label", "probe", "--port", "1-58", "--reason", "Seen", "--case", case).stdout
    assert "It marked 58 flows in E001–E012." in marked
    rows = [line.split() for line in marked.splitlines() if line.startswith("  E0")]
    assert rows == [["E001–E012", "probe", "58", "examiner"], ["E012", "(unmarked)", "2", "-"]]


def test_an_export_in_the_chain_of_custody_has_a_unit_and_no_empty_particular(tmp_path):
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", scan()))
    path = tmp_path / "timeline.csv"
    fids("analyze", "--case", case)
    fids("export", "timeline", "-o", path, "--case", case)
    text = report_text(case)
    assert f"Size: {path.stat().st_size:,} bytes" in text
    assert "Left out:" not in text
