import builtins
import re
from pathlib import Path

import pytest

from forensic_ids import Case
from forensic_ids.wording import decimal, percent
from tests.analysis.tables import flows, saved
from tests.commands import fids, fids_json, new_case
from tests.reports.reading import scan_log, text_of
from tests.tools import need_pango, tool

HOSTILE = "<img src=x onerror=alert(1)> {{ 7 * 191 }} Улика 证据 \N{FOX FACE}"


@pytest.fixture
def case(tmp_path):
    case = new_case(tmp_path / "case", scan_log(tmp_path / "conn.log"))
    fids("analyze", "--case", case)
    return case


def html_report(case, *options):
    return Path(fids_json("report", "--format", "html", *options, "--case", case)["html"])


@pytest.mark.slow
def test_the_examiners_text_stays_text_in_any_script(case):
    need_pango()
    (case / "examiner.toml").write_text(f"opinion = '''{HOSTILE}'''", encoding="utf-8")
    (case / "case.toml").write_text("[report]\npaper = 'Letter'")
    fids("review", "F001", "--dismiss", "--note", "Ours\u202e</p><script>", "--case", case)
    made = fids_json("report", "--case", case)
    page = Path(made["html"]).read_text()
    assert "<img src=x" not in page
    assert "\u202e" not in page
    assert page.count("<script") == 2
    printed = HOSTILE.translate({ord(c): f"[U+{ord(c):04X}]" for c in made["spelled_out"]})
    for form, text in (("html", HOSTILE), ("pdf", printed)):
        assert text.replace(" ", "") in text_of(made[form]).replace(" ", "")
        assert "The examiner dismissed this finding" in text_of(made[form])
    assert fids_json("verify", case, "--replay")["reproduced"]
    assert "letter" in tool("pdfinfo", made["pdf"])


def test_reports_are_numbered_and_disclose_earlier_runs(case):
    first = html_report(case)
    assert fids_json("status", "--case", case)["next_step"] == "fids verify"
    fids("analyze", "--seed", "41", "--case", case)
    assert fids_json("status", "--case", case)["next_step"] == "fids report"
    second = html_report(case)
    assert (first.name, second.name) == ("report-001.html", "report-002.html")
    assert "2 complete analyses" in text_of(second)
    assert "seed 41" in text_of(second)


def test_the_standards_matrix_follows_the_ledger(case):
    def entries_for(topic):
        model = Case(case).report("html").html.with_suffix(".json").read_text()
        return re.search(rf'"topic": "{topic}",\s+"support": "[^"]*",\s+"entries": "(.*)"', model)[
            1
        ]

    assert entries_for("Interpretation") == ""
    review = Case(case).review("F001", "confirmed", "Seen in the log")
    assert entries_for("Interpretation") == str(review.seq)


def test_a_report_is_refused_after_new_evidence_or_tampering(case, tmp_path):
    fids("evidence", "add", scan_log(tmp_path / "more.log", 2), "--case", case)
    assert "fids analyze" in fids("report", "--case", case, exits=3).stderr
    fids("analyze", "--case", case)
    (case / "evidence/planted").write_text("x")
    assert "evidence/planted" in fids("report", "--case", case, exits=1).stderr
    assert not list(case.glob("reports/*"))


def test_a_report_is_refused_after_the_settings_change(tmp_path):
    rows = "".join(f"{1709294400 + n},10.0.0.5,10.0.0.9,{n},6\n" for n in range(1, 31))
    (tmp_path / "ends.csv").write_text(f"when,A,B,dport,proto\n{rows}")
    case = new_case(tmp_path / "case", tmp_path / "ends.csv")
    for source, target in ("AB", "BA"):
        ends = f"[columns.all]\nwhen = 'start'\n{source} = 'src_ip'\n{target} = 'dst_ip'\n"
        (case / "case.toml").write_text(ends)
        refusal = fids("report", "--case", case, exits=3).stderr
        assert fids_json("status", "--case", case)["next_step"] == "fids analyze"
        fids("analyze", "--case", case)
        report = html_report(case)
    assert "[columns] in case.toml" in refusal
    assert "10.0.0.9 probed 30 TCP ports of 10.0.0.5" in text_of(report)


def test_which_changes_outdate_the_analysis_and_the_report(case):
    def states(name, text):
        (case / name).write_text(text)
        status = fids_json("status", "--case", case)
        return status["analysis"], status["report"]

    (case / "case.toml").write_text("")
    fids("analyze", "--seed", "41", "--case", case)
    html_report(case)
    assert states("case.toml", "[validation]\nfolds = 3") == ("current", "current")
    assert states("case.toml", "[analysis]\nseed = 41") == ("current", "current")
    assert states("case.toml", "[analysis]\nseed = 7") == ("outdated", "outdated")
    assert states("case.toml", "[behaviour]\ndays_apart = 1") == ("outdated", "outdated")
    assert states("case.toml", "[case]\ntitle = 'New'") == ("current", "outdated")
    assert states("case.toml", "") == ("current", "current")
    assert states("examiner.toml", "opinion = 'New'") == ("current", "outdated")


def test_a_disposed_exhibit_that_comes_back_outdates_the_analysis(case, tmp_path):
    more = scan_log(tmp_path / "more.log", prefix="10.7")
    fids("evidence", "add", more, "--case", case)
    fids("analyze", "--case", case)
    fids("evidence", "dispose", "E002", "--how", "Returned", "--delete-copy", "--case", case)
    assert "10.7.0.1 probed" in text_of(html_report(case))
    assert "deleted on disposal" in fids("explain", "E002:4", "--case", case).stdout
    fids("analyze", "--case", case)
    for command in (["explain", "E002:4"], ["export", "flows", "E002", "-o", tmp_path / "f.csv"]):
        assert "E002 was disposed of" in fids(*command, "--case", case, exits=3).stderr
    fids("evidence", "add", more, "--case", case)
    assert "E002 has been added" in fids("report", "--case", case, exits=3).stderr


def test_without_pango_all_else_works(case, monkeypatch):
    real_import = builtins.__import__

    def without_pango(name, *arguments, **options):
        if name == "weasyprint":
            raise OSError("cannot load library 'libgobject-2.0-0'")
        return real_import(name, *arguments, **options)

    monkeypatch.setattr(builtins, "__import__", without_pango)
    made = fids_json("report", "--case", case)
    assert Path(made["html"]).is_file()
    assert made["pdf"] is None
    assert "apt install libpango" in made["pdf_problem"]
    assert "brew install" in fids("report", "--format", "pdf", "--case", case, exits=3).stderr
    assert "libpango" in fids("doctor").stdout


def test_a_laboratory_sets_its_name_logo_and_templates(case):
    need_pango()
    (case / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    (case / "own").mkdir()
    (case / "own/glossary.html").write_text('Our terms. {% include "default/glossary.html" %}')
    settings = "[case]\norganisation = 'The Lab'\n[report]\nlogo = 'logo.svg'\ntemplates = 'own'"
    (case / "case.toml").write_text(settings)
    report = html_report(case)
    assert "data:image/svg+xml" in report.read_text()
    assert "The Lab" in text_of(report)
    assert "Our terms. Background" in text_of(report)
    assert "never runs" in fids("verify", case, "--replay", exits=3).stdout
    (case / "own/glossary.html").write_text('<img src="file:///etc/hostname">')
    assert "self-contained" in fids("report", "--case", case, exits=2).stderr


def test_a_case_without_network_evidence_gets_a_short_report(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8\xff\xe0" + bytes(200))
    case = new_case(tmp_path / "case", tmp_path / "photo.jpg")
    fids("analyze", "--case", case, exits=3)
    text = text_of(html_report(case))
    assert "nothing to analyse" in text
    assert "SHAP" not in text


def test_a_report_of_very_many_findings_points_to_the_full_table(tmp_path):
    case = new_case(tmp_path / "case", scan_log(tmp_path / "conn.log", 400))
    (case / "case.toml").write_text("[report]\ndetailed_findings = 1")
    fids("analyze", "--case", case)
    text = text_of(html_report(case))
    assert "400 findings" in text
    assert "the attachments list them all" in text
    assert len(re.findall(r"Not reviewed\. \d+ ", text)) == 20
    assert re.search(r"Not reviewed\. \d+ The printed table", text)


def test_rounding_never_claims_all_or_none():
    assert [percent(it) for it in (0, 1e-6, 0.99999, 1)] == ["0%", "<0.1%", ">99.9%", "100%"]
    assert decimal(0.999999) == "0.9999"


def test_evidence_that_could_not_be_searched_is_not_said_to_hold_no_attack(tmp_path):
    case = new_case(tmp_path / "case", saved(tmp_path / "reference.csv", flows(1)))
    fids("analyze", "--case", case)
    text = text_of(html_report(case))
    assert "No attack could be looked for in the reference evidence" in text
    assert "0 flagged" not in text
