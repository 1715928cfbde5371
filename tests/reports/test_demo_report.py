import re

import pytest
from pypdf import PdfReader

from forensic_ids import Case
from tests.commands import fids, fids_json
from tests.reports.reading import sections_of, text_of
from tests.tools import tool

pytestmark = pytest.mark.slow


def test_the_demo_finds_what_it_planted(demo):
    assert len(demo["planted"]) == 6
    assert demo["incidents"][0]["hosts"][0] == demo["planted"][0]["src_ip"]
    findings = [it for it in demo["findings"] if not it["in_reference"]]
    for stage in demo["planted"]:
        hosts = {stage["src_ip"], stage["dst_ip"]} - {None}
        assert any(it["kind"] == stage["kind"] and hosts <= set(it["addresses"]) for it in findings)
    assert any(it["flagged"] for it in findings)


def test_the_first_page_tells_the_intrusion_from_start_to_end(demo):
    pages = tool("pdftotext", "-l", "2", demo["pdf"], "-").split("\f")
    first = " ".join(pages[0].split())
    stages = ("The question", "opinion", "DESK-07", "Executable download", "Remote execution")
    answers = ("Machine and user:", "Began:", "Domains and addresses:", "Moved:", "Logins:")
    places = [first.index(it) for it in (*stages, *answers, "explains the terms")]
    assert places == sorted(places)
    assert "sent 2.4 MB" in first  # the upload, although a download was larger
    assert "Contents" in pages[1]


def test_the_body_has_no_jargon_and_none_of_our_file_names(demo):
    said = sections_of(demo["html"])
    names = list(said)
    body = " ".join(said[it] for it in names[: names.index("declaration") + 1])
    jargon = r"log-odds|SHAP|AUC|[RSM]→R|\bF1\b|Splits saved|XGBoost|Isolation Forest|artifact"
    ours = r"\w+\.(?:parquet|toml|json|md)\b|docs/"
    # Only the exhibits' own column names and labels may be spelled as a program would.
    assert re.findall(r"\b[a-z]+_[a-z_]+\b", body.replace(said["exhibits"], "")) == []
    assert re.findall(f".{{0,30}}(?:{jargon}|{ours})", body) == []
    terms = r"\b(?:DNS|TLS|MAC|JA[34]|SHA-256|SMB|NTLM|HTTP|TCP|UDP|DHCP|ARP|SSH|UTC|Beacon)\b"
    assert [it for it in set(re.findall(terms, body)) if it not in said["glossary"]] == []
    assert "log-odds" in said["shap"]


def test_a_rules_finding_has_the_explanation_of_the_model_that_agreed(demo):
    agreed = next(it for it in demo["findings"] if it["flagged"] and not it["in_reference"])
    page = demo["html"].read_text().partition(f' id="{agreed["id"]}">')[2].partition("</article")[0]
    flow = agreed["flagged"]["representative"]
    assert f"Why the model flagged flow {flow['evidence']}:{flow['record']}," in page


def test_pdfsig_accepts_the_whole_document(demo):
    said = tool("pdfsig", "-nocert", demo["pdf"])
    assert "Signature is Valid" in said
    assert "Total document signed" in said


def test_the_pdf_is_pdf_a_with_bookmarks_page_numbers_and_vector_figures(demo):
    assert re.search(r'pdfaid:part(="|>)3', tool("pdfinfo", "-meta", demo["pdf"]))
    reader = PdfReader(demo["pdf"])
    assert len(reader.outline) > 10
    assert f"Page 2 of {len(reader.pages)}" in text_of(demo["pdf"])
    assert len(tool("pdfimages", "-list", demo["pdf"]).splitlines()) == 2


@pytest.mark.parametrize("form", ["html", "pdf"])
def test_the_report_holds_the_facts_of_the_case(demo, form):
    text, case = text_of(demo[form]), Case(demo["case"])
    for exhibit in case.exhibits():
        assert exhibit.file.sha256 in text
    assert case.fingerprint in text
    assert f"{case.results().evaluation.synthetic.f1_macro:.4f}" in text
    for phrase in ("Simulated data", "Not stated", "Nothing was recorded", "not evidence"):
        assert phrase in text
    assert not re.search(r"\b(None|nan|compliant|admissible)\b", text)
    fids("verify", demo[form], "--trust", case.fingerprint)


def test_the_html_refers_to_nothing_outside_itself(demo):
    page = demo["html"].read_text()
    assert all(link.startswith("#") for link in re.findall(r'(?:href|src)="([^"]*)"', page))


def test_the_case_and_its_report_replay(demo):
    assert fids_json("verify", demo["case"], "--replay")["reproduced"]


def test_pseudonyms_leave_no_address(demo):
    case = Case(demo["case"])
    flows = case.flows("E001", "E002")
    addresses = set(flows.src_ip) | set(flows.dst_ip)
    plain = text_of(demo["pdf"])
    assert any(address in plain for address in addresses)
    issued = case.report(pseudonymise=True)
    for text in (issued.html.read_text(), text_of(issued.pdf).replace(" ", "")):
        assert "host-" in text
        assert [address for address in addresses if address in text] == []


def test_tables_sort_and_filter_and_the_page_fits_a_phone(demo, browser):
    phone = {"width": 375, "height": 700, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.get(demo["html"].as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 375
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def column(number):
        cells = (
            f"document.querySelectorAll('#findings-table tr:not([hidden]) td:nth-child({number})')"
        )
        return browser.execute_script(f"return [...{cells}].map(cell => cell.textContent)")

    def flows():
        return [int(text.replace(",", "")) for text in column(6)]

    assert flows() != sorted(flows())
    head = browser.find_element("css selector", "#findings-table th:nth-child(6) button")
    head.click()
    assert flows() == sorted(flows())
    head.click()
    assert flows() == sorted(flows(), reverse=True)
    search = "//input[following::table[1][@id='findings-table']]"
    browser.find_element("xpath", search).send_keys("port SCAN")
    assert set(column(2)) == {"Port scan"}
    assert browser.get_log("browser") == []
