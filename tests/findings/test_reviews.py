"""Reviews of many findings, corrections, and what they do to the incidents."""

import csv
import json
import shutil

import pytest

from forensic_ids.api.case import Case
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import CLIENT, beacon, scan, zeek_log
from tests.record import forging

QUIET = "10.0.0.9"


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """A beacon, three large scans, and one that is too small for an incident."""
    folder = tmp_path_factory.mktemp("reviews")
    flows = beacon() + scan(src=QUIET, ports=range(1, 17))
    flows += [it for n in (1, 2, 3) for it in scan(src=f"10.0.1.{n}")]
    case = new_case(folder / "case", zeek_log(folder / "conn.log", flows))
    fids("analyze", "--case", case)
    return case


@pytest.fixture
def case(analysed, tmp_path):
    forging.forget_heads()
    return Case(shutil.copytree(analysed, tmp_path / "case"))


def review(case, *options, exits=0):
    return fids_json("review", *options, "--note", "Seen", "--case", case.folder, exits=exits)


def of(case, host):
    return next(it for it in case.findings_document().findings if it.src_ip == host)


def test_many_findings_are_reviewed_in_one_entry(case):
    before = len(case.entries())
    made = review(case, "--kind", "port scan", "--host", "10.0.1.0/24", "--dismiss")["reviews"]
    assert (len(made), len(case.entries())) == (3, before + 1)
    assert [it.hosts[0] for it in case.findings_document().incidents] == [CLIENT]
    assert (
        "not a separate incident" in fids("explain", "I002", "--case", case.folder, exits=2).stderr
    )
    named = review(case, "I001", "f3-F004", "--confirm")["reviews"]
    assert {it["finding"] for it in named} == {of(case, CLIENT).id, "F003", "F004"}
    assert (
        "No finding is left"
        in review(case, "I001", "--kind", "flood", "--confirm", exits=2)["error"]
    )
    assert "Name findings" in review(case, "--confirm", exits=2)["error"]


def test_a_confirmed_lead_comes_first_and_the_other_incidents_keep_their_numbers(case):
    before = {it.id: it.findings for it in case.findings_document().incidents}
    lead = of(case, QUIET)
    assert lead.strength == "low" and not any(lead.id in it for it in before.values())
    case.review(lead.id, "confirmed", "The intruder's first step")
    document = case.findings_document()
    first, *others = document.incidents
    assert (first.id, first.findings, first.confirmed) == ("I005", [lead.id], True)
    assert {it.id: it.findings for it in others} == before
    assert document.findings[0].id == lead.id


def test_a_correction_holds_until_it_is_changed_and_goes_out_with_the_note(case, tmp_path):
    found = of(case, CLIENT)
    review(case, found.id, "--confirm", "--set-kind", "Tunnel", "--title", "A tunnel,\n no beacon")
    case.review(found.id, "confirmed", "Read again")
    fids("export", "findings", "-o", tmp_path / "f.csv", "--case", case.folder)
    row = next(csv.DictReader((tmp_path / "f.csv").read_text("utf-8-sig").splitlines()))
    assert [row[it] for it in ("kind", "found_as", "title", "review_note", "technique")] == [
        *("tunnel", "beacon", "A tunnel, no beacon", "Read again", "")
    ]
    case.review(found.id, "confirmed", "It was a beacon", set_kind="beacon", title="")
    again = case.finding(found.id)
    assert (again.kind, again.found_as, again.title) == ("beacon", None, None)
    assert again.technique == found.technique
    assert (
        "how a finding was made"
        in review(case, found.id, "--confirm", "--set-kind", "model", exits=2)["error"]
    )


def test_a_confirmed_finding_between_inside_hosts_exports_no_indicator(case, tmp_path):
    case.review(of(case, QUIET).id, "confirmed", "A scan from inside")
    for name in ("none.csv", "none.json"):
        written = case.export_indicators(tmp_path / name)
        assert written.count == 0 and "gave no indicator" in written.notes[0]
    assert (tmp_path / "none.csv").read_text().count("\n") == 1
    assert list(json.loads((tmp_path / "none.json").read_text())) == ["type", "id"]
