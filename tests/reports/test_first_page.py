"""The examiner's words lead the report, and page one stays one page."""

import re

import pytest

from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import CLIENT, beacon, flow, office, scan, zeek_log
from tests.reports.reading import scan_log, sections_of
from tests.tools import need_pango, tool

LONG = "2001:db8:1111:2222:3333:4444:5555:"


def analysed(folder, flows, settings=""):
    case = new_case(folder / "case", zeek_log(folder / "conn.log", flows))
    (case / "case.toml").write_text(f"[anomalies]\nleads = 0\n{settings}")
    fids("analyze", "--case", case)
    return case


def reported(case, *options):
    return fids_json("report", "--format", "html", *options, "--case", case)["html"]


def test_the_examiners_words_lead_and_stay_out_of_a_pseudonymised_copy(tmp_path):
    case = analysed(tmp_path, [*beacon(), *scan(start=900)])
    assert "under `purpose` and `opinion`" in " ".join(
        fids("report", "--format", "html", "--case", case).stdout.split()
    )
    assert "given no opinion" in sections_of(case / "reports/report-001.html")["summary"]

    ids = {it["kind"]: it["id"] for it in fids_json("findings", "--case", case)["findings"]}
    (case / "examiner.toml").write_text("purpose = 'Was okapi at fault?'\nopinion = 'Yes, okapi.'")
    correction = ("--set-kind", "flood", "--title", "The okapi test", "--note", "Asked okapi")
    fids("review", ids["port_scan"], "--confirm", *correction, "--case", case)
    query = "FROM connections WHERE dst_port = 7 AND 'okapi' > ''"
    fids("finding", "add", "--title", "Echo of okapi", "--query", query, "--case", case)
    said = sections_of(reported(case))
    order = (
        *("Was okapi at fault?", "Yes, okapi.", f"{ids['port_scan']} Flood", "“The okapi test”"),
        *(
            "confirmed this finding. Note: “Asked okapi”",
            f"{ids['beacon']} Beacon",
            "not reviewed",
        ),
    )
    places = [said["summary"].index(it) for it in order]
    assert places == sorted(places)
    assert "Port scan" not in said["summary"]
    assert "fids had found this as “Port scan”" in said["incidents"]
    assert f"fids had found this as: {CLIENT} probed" in said["incidents"]
    assert "selected its records with: FROM connections WHERE" in said["incidents"]
    assert not {"models", "validation", "shap"} & set(said)

    reported(case, "--pseudonymise")
    copy = [it.read_text() for it in case.glob("reports/report-003*") if it.suffix != ".sig"]
    assert copy
    assert not any("okapi" in it or CLIENT in it for it in copy)


@pytest.mark.slow
@pytest.mark.parametrize("word", ["opinion", "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW"])
def test_a_crowded_first_page_says_less_and_the_opinion_continues(tmp_path, word):
    need_pango()
    flows = []
    for n in range(1, 5):
        calls = [*beacon(dst=f"{LONG}b{n}"), *beacon(47, port=5555, dst=f"{LONG}c{n}")]
        flows += [it | {"src_ip": f"{LONG}{n}"} for it in (*scan(dst=f"{LONG}a{n}"), *calls)]
    words = f"{word} " * 300
    settings = f"[case]\ntitle = '{words}'\n[report]\npaper = 'Letter'\ndetailed_findings = 0"
    case = analysed(tmp_path, flows, f"{settings}\ntemplates = 'own'")
    (case / "examiner.toml").write_text(f"purpose = '{words}'\nopinion = '{words} Finis.'")
    fids("review", "F001", "--confirm", "--note", words, "--case", case)
    fids("review", "F002", "--dismiss", "--note", words, "--case", case)
    (case / "own").mkdir()
    for slow in ("incidents", "exhibits", "findings", "traffic", "standards", "ledger", "glossary"):
        (case / f"own/{slow}.html").write_text("")
    pdf = fids_json("report", "--format", "pdf", "--case", case)["pdf"]
    first, second, *rest = (" ".join(it.split()) for it in tool("pdftotext", pdf, "-").split("\f"))
    for phrase in ("The whole is in section 2.", "Incident I0", "Note: “", "explains the terms."):
        assert phrase in first
    assert re.match(r"Case \S+ Contents", second)
    assert "Finis." not in first
    assert "Finis." in " ".join([second, *rest])


def test_confirmed_findings_take_the_room_and_every_leading_incident_is_named(tmp_path):
    calls = [it for n in range(1, 6) for it in beacon(40 + 7 * n, port=5550 + n, dst=f"{LONG}{n}")]
    scans = [it | {"src_ip": f"10.7.0.{n}"} for n in (1, 2) for it in scan(dst=f"10.8.0.{n}")]
    case = analysed(tmp_path, [*calls, *scans])
    (case / "examiner.toml").write_text(f"opinion = '{'It was infected. ' * 70}'")
    fids("review", "--kind", "beacon", "--confirm", "--note", "Seen on the disk", "--case", case)
    (tmp_path / "list.txt").write_text("192.0.2.200\n")
    fids("indicators", "add", tmp_path / "list.txt", "--source", "An advisory", "--case", case)
    summary = sections_of(reported(case))["summary"]
    assert len(re.findall(r"F\d+ Beacon", summary)) == 5
    assert "tells only" not in summary
    assert summary.count("Seen on the disk") == 1
    assert len(re.findall(r"Incident I\d+:", summary)) == 3
    assert "7 findings (5 confirmed and 2 not reviewed)" in summary
    assert "from 1 list: 0 seen and 1 not seen" in summary


@pytest.mark.parametrize(
    ("count", "where"),
    [(14, "section 2 tells"), (26, "section 2 tells 24, and the attached list of findings has")],
)
def test_page_one_counts_the_confirmed_findings_that_it_leaves_out(tmp_path, count, where):
    scans = [it for n in range(count) for it in scan(start=n * 15_000, dst=f"10.8.0.{n + 1}")]
    case = analysed(tmp_path, scans)
    fids("review", "--kind", "port_scan", "--confirm", "--note", "Seen", "--case", case)
    summary = sections_of(reported(case))["summary"]
    told = len(re.findall(r"F\d+ Port scan", summary))
    assert 0 < told < count
    assert f"tells only {told} of the {count} confirmed findings; {where} them all." in summary
    assert f"It has {count - told} more findings (see section 2)" in summary


def test_dismissed_findings_are_named_by_kind_and_share_their_note(tmp_path):
    case = analysed(tmp_path, [*beacon(), *scan(start=900)])
    fids("review", "F001", "F002", "--dismiss", "--note", "Our own test", "--case", case)
    summary = sections_of(reported(case))["summary"]
    kinds = "(Port scan and Beacon|Beacon and Port scan)"
    assert re.search(rf"dismissed F001 and F002 \({kinds}\)\. Note: “Our own test”", summary)
    assert "more dismissed" not in summary


def test_a_reviewed_unusual_connection_is_counted_alike_in_every_section(tmp_path):
    odd = flow(5, duration=40.0, fwd_packets=900, fwd_bytes=900_000)
    flows = [*office(hosts=1, hours=1), *scan(), odd]
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", flows))
    findings = fids_json("analyze", "--case", case)["findings"]
    fids("review", "--kind", "anomaly", "--dismiss", "--note", "Ordinary", "--case", case)
    said = sections_of(reported(case))
    assert f"the case has {len(findings)} findings" in said["summary"]
    assert f"The questioned evidence has {len(findings)} findings" in said["findings"]
    assert "as leads at most" not in said["findings"]


def test_an_own_finding_has_no_machine_indication(tmp_path):
    case = analysed(tmp_path, beacon()[:2])
    query = "SELECT connection FROM connections"
    added = fids("finding", "add", "--title", "Two calls", "--query", query, "--case", case)
    assert "Measurements" not in added.stdout
    incidents = sections_of(reported(case))["incidents"]
    assert "The times and totals are those of whole connections." in incidents
    assert "Machine indication" not in incidents


def test_with_headers_only_the_report_never_says_that_the_evidence_lacks_names(tmp_path):
    said = sections_of(reported(analysed(tmp_path, beacon(), "[analysis]\ncontent = false")))
    assert "set to read headers only, so this report cannot say" in said["incidents"]
    assert "No name" not in said["incidents"]
    assert "found no name" not in said["summary"]


def test_page_one_doubts_an_unset_clock_and_takes_no_headers_for_data(tmp_path):
    log = scan_log(tmp_path / "scans.log")
    log.write_text(log.read_text().replace("170000000", "100"))
    case = new_case(tmp_path / "case", log)
    fids("analyze", "--case", case)
    summary = sections_of(reported(case))["summary"]
    assert "Times in E001 fall in 1970" in summary
    assert "received 1.2 kB, counting packet headers" in summary
