"""A report does not grow with its case, and counts truly what it leaves to the attachments."""

import re

import pytest

from benchmarks.reports import many_logs
from forensic_ids import Case
from forensic_ids.reporting.screen import for_print
from tests.commands import new_case
from tests.reports.reading import scan_log, text_of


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
