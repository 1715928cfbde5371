"""Numbers, reviews and exports, through the command line."""

import csv
import json
import shutil
import subprocess
from datetime import datetime

import pytest

from forensic_ids.api.case import Case
from forensic_ids.simulation import ATTACKS, simulate_capture
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import CLIENT, OUTSIDE, beacon, scan, silent, zeek_log


def analyse(case):
    return {it["kind"]: it for it in fids_json("analyze", "--case", case)["findings"]}


def add(case, path, flows):
    fids("evidence", "add", zeek_log(path, flows), "--case", case)


def plain_table(path, flows, zone=""):
    lines = ["start,src_ip,src_port,dst_ip,dst_port,protocol,fwd_packets,bwd_packets"]
    lines += [
        f"2024-03-01T09:{it['t'] // 60:02.0f}:{it['t'] % 60:06.3f}{zone},{it['src_ip']},"
        f"{it['src_port']},{it['dst_ip']},{it['dst_port']},6,1,0"
        for it in flows
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    planted = simulate_capture(folder / "office.pcap", seed=11, attacks=ATTACKS)
    case = new_case(folder / "case", folder / "office.pcap")
    return case, planted, analyse(case)


def test_what_was_planted_is_found_and_nothing_else_is_strong(simulated):
    case, planted, found = simulated
    for attack in planted:
        finding = found[attack.kind]
        assert (finding["src_ip"], finding["dst_ip"]) == (attack.src_ip, attack.dst_ip)
        assert finding["flows"] == pytest.approx(attack.flows, abs=2)
    strong = [it for it in Case(case).findings_document().findings if it.strength != "low"]
    assert len(strong) == len(planted)


def test_a_second_analysis_adds_no_entry(simulated):
    case, _, found = simulated
    entries = len(Case(case).entries())
    assert analyse(case) == found
    assert len(Case(case).entries()) == entries


def test_explain_tells_the_story(simulated):
    case, _, found = simulated
    told = fids("explain", found["beacon"]["id"], "--case", case).stdout
    for part in ("contacted TCP port", "at least 6 (low)", "measured on known cases", "T1071"):
        assert part in told
    assert "no finding F999" in fids("explain", "F999", "--case", case, exits=2).stderr


def test_a_findings_packets_are_its_own(simulated, tmp_path):
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    case, _, found = simulated
    finding, cut = found["brute_force"], tmp_path / "cut.pcap"
    made = fids_json("export", "packets", finding["id"], "-o", cut, "--case", case)

    def packets(path, *options):
        fields = ["-Tfields", "-eframe.time_epoch", "-eip.src", "-etcp.seq_raw", "-eframe.len"]
        command = ["tshark", "-nr", path, *options, *fields]
        return subprocess.run(command, capture_output=True, check=True).stdout.splitlines()

    wanted = f"ip.addr == {finding['src_ip']} && tcp.port == 22"
    assert packets(cut) == packets(case.parent / "office.pcap", "-Y", wanted)
    assert made["count"] == finding["fwd_packets"] + finding["bwd_packets"]
    assert Case(case).entries()[-1].parameters["sha256"] == made["sha256"]


@pytest.mark.parametrize("kind", ["pcap", "pcapng"])
def test_packets_come_from_every_file_of_a_rotated_capture(tmp_path, kind):
    if not shutil.which("editcap"):
        pytest.skip("editcap is not installed")
    simulate_capture(tmp_path / "whole.pcap", seed=3, attacks=["beacon"], hosts=2)
    (parts := tmp_path / "parts").mkdir()
    subprocess.run(
        ["editcap", "-F", kind, "-i1800", tmp_path / "whole.pcap", parts / "p"], check=True
    )
    case = new_case(tmp_path / "case", parts)
    finding, cut = analyse(case)["beacon"], tmp_path / f"cut.{kind}"
    fids("export", "packets", finding["id"], "-o", cut, "--case", case)
    told = subprocess.run(["capinfos", "-TMrc", cut], capture_output=True, check=True).stdout
    assert len(finding["exhibits"]) > 1
    assert int(told.split()[-1]) == finding["fwd_packets"] + finding["bwd_packets"]


def test_the_exports_agree_with_the_findings(simulated, tmp_path):
    case, _, found = simulated
    for kind, name in (("findings", "f.csv"), ("findings", "f.json"), ("timeline", "t.jsonl")):
        fids("export", kind, "-o", tmp_path / name, "--case", case)
    fids("export", "timeline", "-o", tmp_path / "t.txt", "--case", case, exits=2)
    rows = list(csv.DictReader((tmp_path / "f.csv").read_text().splitlines()))
    whole = json.loads((tmp_path / "f.json").read_text())["findings"]
    assert [(it["id"], int(it["flows"])) for it in rows] == [
        (it["id"], it["flows"]) for it in whole
    ]
    assert Case(case).findings()["id"].tolist() == [it["id"] for it in whole]
    assert len(Case(case).finding_flows(found["flood"]["id"])) == found["flood"]["flows"]

    events = [json.loads(line) for line in (tmp_path / "t.jsonl").read_text().splitlines()]
    assert {it["finding"] for it in events} == {it["id"] for it in whole}
    for event in events:
        assert event["message"] and event["timestamp_desc"]
        assert (
            round(datetime.fromisoformat(event["datetime"]).timestamp() * 1e6) == event["timestamp"]
        )


@pytest.mark.slow
def test_numbers_and_reviews_follow_their_events(tmp_path):
    calls = beacon(count=60, port=443)
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "1.log", calls[30:] + scan(2000)))
    first = analyse(case)
    assert (first["port_scan"]["id"], first["beacon"]["id"]) == ("F001", "F002")
    fids("review", "F001", "--dismiss", "--note", "=Authorised", "--case", case)
    fids("review", "f2", "--confirm", "--note", f"{OUTSIDE} is known", "--case", case)
    fids("review", "F002", "--confirm", "--case", case, exits=2)
    assert OUTSIDE.encode() not in (case / "ledger.sqlite").read_bytes()

    add(case, tmp_path / "2.log", calls[:30] + [silent(n / 100, OUTSIDE) for n in range(3000)])
    fids("review", "F001", "--confirm", "--note", "Too soon", "--case", case, exits=3)
    second = analyse(case)
    assert [it["id"] for it in second.values()] == ["F003", "F002", "F001"]  # dismissed last
    assert [it.state for it in Case(case).reviews()] == ["current", "changed"]
    fids("export", "findings", "-o", tmp_path / "f.csv", "--case", case)
    rows = list(csv.DictReader((tmp_path / "f.csv").read_text().splitlines()))
    assert [it["review"] for it in rows] == [
        "",
        "confirmed before the finding changed",
        "dismissed",
    ]
    assert rows[2]["review_note"] == "'=Authorised"
    refusal = fids("export", "packets", "F001", "-o", tmp_path / "f.pcap", "--case", case, exits=3)
    assert "hold no packets" in refusal.stderr

    settings = case / "case.toml"
    usual = settings.read_text()
    settings.write_text("[behaviour.port_scan]\nports = [900, 900, 900]\n")
    add(case, tmp_path / "3.log", [silent(n, CLIENT, f"10.0.1.{n}", 445) for n in range(1, 60)])
    third = analyse(case)
    assert "port_scan" not in third and third["host_sweep"]["id"] == "F004"
    assert "earlier analysis" in fids("explain", "F001", "--case", case, exits=2).stderr
    settings.write_text(usual)
    assert analyse(case)["port_scan"]["id"] == "F001"
    fids("verify", case, "--replay")


def test_an_exhibit_from_another_month_redoes_nothing(tmp_path):
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "1.log", scan()))
    analyse(case)
    before = len(Case(case).entries())
    add(case, tmp_path / "2.log", scan(start=40 * 86_400))
    analyse(case)
    steps = ("assemble", "behaviour", "anomalies")
    redone = [it for it in Case(case).entries()[before:] if it.action in steps]
    assert [{name[-4:] for name in it.inputs} for it in redone] == [{"E002"}] * 3


def test_a_clock_as_written_is_never_set_against_another(tmp_path):
    flows = scan()
    case = new_case(tmp_path / "case", plain_table(tmp_path / "local.csv", flows))
    found = analyse(case)["port_scan"]
    assert found["last_written"] == Case(case).overview().parts[0].last_written
    assert "2024-03-01T09:00:02.990 (as written)" in fids("explain", "F001", "--case", case).stdout
    assert found["records"][1]["time_written"] == "2024-03-01T09:00:00.010"
    fids("export", "timeline", "-o", tmp_path / "t.csv", "--case", case, exits=3)

    add(case, tmp_path / "conn.log", flows)
    analyse(case)
    document = Case(case).findings_document()
    assert [it.flows for it in document.findings] == [300, 300]
    assert any("E001 with E002" in note and "counted twice" in note for note in document.notes)
    made = fids_json("export", "timeline", "-o", tmp_path / "t.csv", "--case", case)
    assert made["count"] == 2 and "F001" in made["notes"][0]

    fids("evidence", "set", "E001", "--timezone", "UTC", "--case", case)
    analyse(case)
    document = Case(case).findings_document()
    assert [(it.id, it.flows) for it in document.findings] == [("F002", 300)]  # the fuller view
    assert any(it.startswith("E001: 300 flows") and "since E002" in it for it in document.notes)
