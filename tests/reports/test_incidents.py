"""What a report and the exports say of incidents, the background and the error of the rules."""

import csv
import json
import re

import pytest

from forensic_ids.detectors.measured import measured
from forensic_ids.findings.story import ONLY_SEQUENCE
from forensic_ids.traffic.well_known import LIST_CREDIT, LIST_DATE
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import CLIENT, OUTSIDE, SERVER, beacon, flow, scan, zeek_log
from tests.reports.reading import sections_of

SCANNER, OTHER = "198.51.100.9", "10.0.0.6"
CALLS, PROBES = f"{CLIENT} contacted", f"{CLIENT} probed 300"


def analysed(folder, flows, settings=""):
    case = new_case(folder / "case", zeek_log(folder / "conn.log", flows))
    (case / "case.toml").write_text(f"[anomalies]\nleads = 0\n{settings}")
    fids("analyze", "--case", case)
    return case


def parts(case, pages=0):
    """The summary, the incidents with the other findings, and the method with its appendix."""
    (case / "case.toml").write_text(
        (case / "case.toml").read_text().partition("[report]")[0]
        + f"\n[report]\ndetailed_findings = {pages}\nlisted_findings = {1 if pages else 9}"
    )
    said = sections_of(fids_json("report", "--format", "html", "--case", case)["html"])
    findings = f"{said.get('incidents', '')} {said['findings']}"
    return said["summary"], findings, f"{said['method']} {said['rules']}"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    flows = [
        *beacon(),
        *scan(start=900),
        *scan(start=50, src=OTHER, dst="10.0.0.81"),
        *scan(start=20, src=SCANNER, dst="10.0.0.82"),
    ]
    return analysed(tmp_path_factory.mktemp("incidents"), flows)


@pytest.fixture(scope="module")
def said(case):
    return parts(case)


@pytest.fixture(scope="module")
def numbers(case):
    findings = fids_json("findings", "--case", case)["findings"]
    return {(it["kind"], it["src_ip"]): it["id"] for it in findings}


def test_an_incident_is_told_first_and_in_order_of_time(said):
    summary, findings, _ = said
    for text in (summary, findings):
        places = [text.index(it) for it in (CALLS, PROBES, f"{OTHER} probed")]
        assert places == sorted(places)
    assert ONLY_SEQUENCE in findings
    assert re.search(rf"Machine and user: {CLIENT} and \S+ Names and users are content", summary)


def test_the_background_is_summed_and_listed_below_the_rest(said):
    summary, findings, _ = said
    assert SCANNER not in summary
    assert "That includes 1 in the background" in findings
    assert findings.index(f"Background: {SCANNER} probed") > findings.rindex(f"{OTHER} probed")
    assert "10.0.0.82 300 1 " in findings.partition("Most tried ports")[2]


def test_the_error_of_the_rules_is_the_one_that_was_measured(said):
    _, _, method = said
    for it in measured().sets:
        assert f"{it.title} {it.events:,} {it.found:,} {it.found_first:,}" in method
    real = next(it for it in measured().sets if it.name == "real")
    assert f"developed on, the rules found {real.found} of {real.events} known events" in method
    own = next(it for it in real.kinds if it.kind == "beacon")
    assert f"Beacon {own.found.medium_or_more} of {own.events} found" in method
    assert "Password guessing" not in method
    for phrase in (LIST_DATE, LIST_CREDIT, "and this case used those", "with a private address"):
        assert phrase in method


def test_a_cut_keeps_the_findings_that_are_told(case, numbers):
    _, findings, _ = parts(case, pages=1)
    assert [it for it in numbers if numbers[it] not in findings] == [("port_scan", SCANNER)]


def test_without_an_incident_it_says_who_talked_and_owns_up_to_its_settings(tmp_path):
    settings = "[network]\nwell_known = ['ours.example']\n[behaviour]\ndays_apart = 1"
    flows = [flow(n * n, CLIENT, OUTSIDE) for n in range(3)]
    summary, findings, method = parts(analysed(tmp_path, flows, settings))
    for text in (summary, findings):
        assert f"{CLIENT} opened 3 connections to {OUTSIDE} (3), not counting" in text
    assert "default settings, which this case changed" in summary
    assert "This case changed network.well_known and behaviour.days_apart" in method
    assert "The examiner added ours[.]example" in method


def test_the_exports_and_the_view_give_each_findings_incident(tmp_path, case):
    for kind, name in (("findings", "f.csv"), ("findings", "f.json"), ("timeline", "t.jsonl")):
        fids("export", kind, "-o", tmp_path / name, "--case", case)
    with (tmp_path / "f.csv").open() as file:
        cells = list(csv.DictReader(file))
    tables = (
        [it | {"background": json.loads(it["background"])} for it in cells],
        json.loads((tmp_path / "f.json").read_text())["findings"],
        map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines()),
        fids_json("query", "FROM findings", "--case", case)["rows"],
    )
    for rows in tables:
        assert {(it["src_ip"], it["incident"], it["background"]) for it in rows} == {
            (CLIENT, "I001", False),
            (OTHER, "I002", False),
            (SCANNER, "I003", True),
        }


def test_a_dismissed_finding_is_only_listed(case, numbers):
    calls, own, other = (
        numbers[it] for it in (("beacon", CLIENT), ("port_scan", CLIENT), ("port_scan", OTHER))
    )
    for number, decision in ((calls, "--confirm"), (own, "--dismiss"), (other, "--dismiss")):
        fids("review", number, decision, "--note", "Seen", "--case", case)
    summary, findings, _ = parts(case)
    stories, _, table = findings.partition("Dismissed by the examiner")
    assert re.findall(rf"(?:{CLIENT}|{OTHER}) probed|{SERVER}", summary + stories) == []
    for text in (summary, stories):
        assert "The examiner confirmed this finding. Note: “Seen”" in text
    assert f"dismissed {' and '.join(sorted((own, other)))} (Port scan). Note: “Seen”" in summary
    assert table.count("The examiner dismissed this finding. Note: “Seen”") == 2
