"""What a key's holder can sign, and what replay makes of it."""

import re
import shutil
from dataclasses import replace

import pytest

from forensic_ids import Case
from forensic_ids.reporting import issuing
from forensic_ids.reporting.issuing import sign_html
from tests.commands import fids, fids_json, new_case
from tests.record import forging
from tests.reports.reading import scan_log
from tests.tools import need_pango

pytestmark = pytest.mark.slow


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.setenv("FIDS_HOME", str(tmp_path / "home"))
    case = new_case(tmp_path / "case", scan_log(tmp_path / "conn.log"))
    fids("analyze", "--case", case)
    return case


def issue(case, monkeypatch, form, **forgeries):
    with monkeypatch.context() as patch:
        for name, forge in forgeries.items():
            patch.setattr(issuing, name, forge(getattr(issuing, name)))
        fids("report", "--format", form, "--case", case)
    fids("verify", case)


def replayed(case, exits):
    result = fids_json("verify", case, "--replay", exits=exits)
    return " ".join(result["problems"] + result["unchecked"])


def in_html(change):
    return lambda render: lambda *arguments: change(render(*arguments))


def in_pdf(change):
    need_pango()
    return lambda typeset: lambda page, *arguments: typeset(change(page), *arguments)


def reversed_parties(page):
    return page.replace(
        "10.1.0.1 probed 30 TCP ports of 10.200.0.1", "10.200.0.1 probed 30 TCP ports of 10.1.0.1"
    )


def in_a_figure(page):
    return page.replace("</svg>", '<text x="9" y="9">The owner confessed.</text></svg>', 1)


def test_an_invented_figure_in_the_model(case, monkeypatch):
    def inflated(build):
        def build_report(*arguments):
            report = build(*arguments)
            findings = [replace(it, flows=77_777) for it in report.analysis.findings]
            return replace(report, analysis=replace(report.analysis, findings=findings))

        return build_report

    issue(case, monkeypatch, "html", build_report=inflated)
    assert re.search(r"report-001.json has “.*77777", replayed(case, 1))


@pytest.mark.parametrize("change", [reversed_parties, in_a_figure])
def test_other_words_in_the_html(case, monkeypatch, change):
    issue(case, monkeypatch, "html", render_html=in_html(change))
    assert "report-001.html has “" in replayed(case, 1)


def test_a_pdf_that_only_swaps_two_true_addresses(case, monkeypatch):
    issue(case, monkeypatch, "pdf", typeset=in_pdf(reversed_parties))
    assert re.search("report-001.pdf has “.*10.200.0.1 probed", replayed(case, 1))


def test_a_pdf_with_the_true_text_painted_over(case, monkeypatch):
    hidden = "<style>#summary p { color: white }</style></head>"
    issue(case, monkeypatch, "pdf", typeset=in_pdf(lambda page: page.replace("</head>", hidden)))
    assert "what its pages show may differ" in replayed(case, 3)


def test_claiming_other_software_never_passes(case, monkeypatch):
    def older(software):
        return lambda pdf: replace(
            it := software(pdf), versions=it.versions | {"matplotlib": "3.1"}
        )

    issue(case, monkeypatch, "html", render_html=in_html(in_a_figure), report_software=older)
    said = replayed(case, 3)
    assert "The owner confessed." in said
    assert "matplotlib was 3.1" in said


def test_a_served_report_that_is_not_the_one_in_the_case(case, tmp_path):
    true = Case(case).report("html").html
    served = tmp_path / "served.html"
    served.write_bytes(reversed_parties(true.read_text("utf-8")).encode())
    signature = sign_html(served.read_bytes(), forging.own_signer())
    (tmp_path / "served.html.sig").write_bytes(signature)
    fids("verify", served)
    result = fids_json("verify", case, "--checkpoint", served, exits=1)
    assert "is not the report that entry" in result["problems"][0]
    fids("verify", case, "--checkpoint", shutil.copy(true, tmp_path / "renamed.html"))


def test_a_further_file_among_a_reports_own(case, monkeypatch):
    def elsewhere(path):
        return lambda number, form: (
            "reports/read-me.html" if form == "model" else path(number, form)
        )

    issue(case, monkeypatch, "html", report_path=elsewhere)
    assert "not those of report 1" in replayed(case, 1)


def test_a_listing_that_leaves_a_row_out(case, monkeypatch):
    def shorter(attachments):
        return lambda report, *rest: attachments(replace(report, custody=[]), *rest)

    def reworded(attachments):
        return lambda *given: (
            (it, content.replace(b"4 to 33", b"4 to 34")) for it, content in attachments(*given)
        )

    issue(case, monkeypatch, "html", attachments=shorter)
    issue(case, monkeypatch, "html", attachments=reworded)
    assert re.search("report-001.json has “.*report-002-records.csv has “", replayed(case, 1))


def test_a_pdf_with_another_listing_than_its_text_names(case, monkeypatch):
    need_pango()

    def emptied(typeset):
        return lambda page, head, files, *rest: typeset(
            page, head, dict.fromkeys(files, b""), *rest
        )

    issue(case, monkeypatch, "pdf", typeset=emptied)
    assert "has other attachments than those that its text names" in replayed(case, 1)
