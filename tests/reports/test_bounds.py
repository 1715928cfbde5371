"""A report does not grow with its case, and counts truly what it leaves to the attachments."""

import re

import pytest
from markupsafe import Markup
from pypdf import PdfReader

from benchmarks.reports import many_logs
from forensic_ids import Case
from forensic_ids.reporting.page_limit import parts_to_leave_out, spare, without_parts
from forensic_ids.reporting.screen import for_print
from tests.commands import fids, new_case
from tests.reports.reading import scan_log, text_of
from tests.tools import need_pango


def printed_words(page):
    return len(re.sub(r"(?s)<(svg|script|style).*?</\1>|<.*?>", " ", for_print(page)).split())


@pytest.mark.slow
def test_exhibits_events_and_reviews_that_came_one_at_a_time(tmp_path):
    case = Case(new_case(tmp_path / "case", scan_log(tmp_path / "scans.log", 3)))
    (case.folder / "case.toml").write_text("[report]\ndetailed_findings = 1")
    logs, lengths = sorted(many_logs(tmp_path / "logs", 80).iterdir())[1:], []
    for some in (logs[:39], logs[39:]):
        for log in some:
            case.add_evidence(log)
            case.note(f"On {log.name}. " * 20)
            case.transfer("E001", to=f"Store of {log.name}")
        case.analyze()
        for log in some:
            case.review("F001", "confirmed", f"After {log.name}")
        issued = case.report("html")
        lengths.append(printed_words(issued.html.read_text("utf-8")))
    assert lengths[1] < lengths[0] + 300

    text = text_of(issued.html)
    assert "The other exhibits Held As a read-only copy" in text
    assert "Contents 76 files" in text
    assert "Not analysed, 8 files" in text
    for event, mark in (("Transferred", "Recipient:"), ("Note", "Note On conn")):
        assert text.count(mark) + int(re.search(rf"(\d+) marked “{event}”", text)[1]) == 79
    assert "Store of conn.0079.log" in text
    assert "exhibits were added (once)" in text


def test_further_analyses_say_whether_the_settings_changed(tmp_path):
    case = Case(new_case(tmp_path / "case", scan_log(tmp_path / "scans.log")))
    case.analyze()
    case.add_finding("The first probe", records="E001:4")
    text = text_of(case.report("html").html)
    assert "the examiner recorded a finding (once). All used the same settings." in text
    case.analyze(seed=7)
    text = text_of(case.report("html").html)
    assert "The settings were changed for 1 of them." in text
    assert re.search(r"seed from \d+ to 7", text)


@pytest.mark.slow
def test_a_pdf_over_its_limit_leaves_out_the_least_important_parts_and_replays(tmp_path):
    need_pango()
    case = Case(new_case(tmp_path / "case", scan_log(tmp_path / "scans.log", 8)))
    (case.folder / "case.toml").write_text("[report]\nmost_pages = 13")
    case.analyze()
    case.review("F003", "confirmed", "Seen in the firewall's log too")
    issued = case.report()
    assert issued.pdf_shortened
    assert len(PdfReader(issued.pdf).pages) <= 13
    printed, whole = text_of(issued.pdf), text_of(issued.html)
    assert "form of the report: the software versions and settings" in printed
    assert "port_scan.ports" in whole and "port_scan.ports" not in printed
    assert "F003 in full" not in printed and re.search(r"F00\d in full", printed)
    assert "Left out of the PDF" not in whole
    fids("verify", case.folder, "--replay")


def test_parts_go_by_rank_and_from_the_end_and_never_for_the_sake_of_a_long_opinion():
    inner = spare(Markup("second"), "finding", "F002")
    page = spare(spare(Markup("first"), "finding", "F001") + inner, "incident", "I001")
    heights = {"spare-0": 4, "spare-1": 2, "spare-2": 2}
    assert parts_to_leave_out(page, heights, 39, 39) == []
    assert parts_to_leave_out(page, heights, 40, 39) == [2]
    assert parts_to_leave_out(page, heights, 42, 39) == [2, 1]
    assert parts_to_leave_out(page, heights | {"opinion": 30}, 60, 39) == []
    assert "first" in without_parts(page, [2]) and "second" not in without_parts(page, [2])
    assert "report: F001; F002." in without_parts(page, [1, 2])
    assert "F00" not in without_parts(page, [0, 1, 2])
