"""What a finding gives as indicators, and the hashes by which a captured file can be sought."""

import hashlib
import json
from dataclasses import replace

import pytest

from forensic_ids.api.case import Case
from forensic_ids.findings.indicators import gives_only_some, indicators_of
from forensic_ids.findings.records import Detail, HostCount
from forensic_ids.simulation.scenarios import simulate_intrusion
from tests.captures import build
from tests.findings.test_break_ins_in_logs import SHELL, alert
from tests.findings.traffic import CLIENT, OUTSIDE, SERVER, beacon, examined, flow, scan, zeek_log


def values(finding):
    return [it.value for it in indicators_of(finding)]


def test_a_call_gives_its_peer_unless_that_serves_others(tmp_path):
    [call] = examined(tmp_path, beacon()).findings
    assert values(call) == [OUTSIDE]
    assert values(replace(call, relayed=True)) == []
    for name, expected in {
        "bad-site.net": [OUTSIDE, "bad-site.net"],
        "www.google.com": [],
        "tenant.github.io": ["tenant.github.io"],
    }.items():
        peer = HostCount(OUTSIDE, 1, name, "looked up")
        assert values(replace(call, leading_destinations=[peer])) == expected
    turned = {
        "leading_sources": call.leading_destinations,
        "leading_destinations": call.leading_sources,
    }
    assert values(replace(call, **turned)) == []
    named = Detail("Names", 2, names=["bad-site.net", "files.bad-site.net"])
    assert values(replace(call, details=[named])) == [OUTSIDE, "files.bad-site.net"]
    urls = Detail("URLs", 2, urls=["http://bad-site.net/a?…", f"http://{CLIENT}/b"])
    assert values(replace(call, details=[urls])) == [OUTSIDE, "http://bad-site.net:4444/a"]
    assert not gives_only_some(replace(call, details=[urls]))
    assert gives_only_some(replace(call, details=[replace(urls, total=3)]))


@pytest.mark.parametrize(
    ("source", "target", "expected"), [(OUTSIDE, CLIENT, [OUTSIDE]), (CLIENT, OUTSIDE, [])]
)
def test_the_target_of_a_scan_is_no_indicator(tmp_path, source, target, expected):
    [found] = examined(tmp_path, scan(src=source, dst=target)).findings
    assert values(found) == expected


@pytest.mark.parametrize(
    ("attacker", "victim", "expected"),
    [(OUTSIDE, SERVER, [OUTSIDE]), (CLIENT, OUTSIDE, []), (OUTSIDE, "198.51.100.9", [OUTSIDE])],
)
def test_a_reverse_shell_gives_its_listener_and_never_its_victim(
    tmp_path, attacker, victim, expected
):
    flows = [flow(0, attacker, victim, 80), flow(2, victim, attacker, 4567, **SHELL)]
    [found] = (it for it in examined(tmp_path, flows).findings if it.kind == "remote_execution")
    assert values(found) == expected


def test_the_export_spares_likely_victims_and_says_what_each_address_did(tmp_path):
    caller, scanner, target, server, visitor = (f"198.51.100.{n}" for n in range(1, 6))
    calls = [it | {"src_ip": caller} for it in beacon(dst=SERVER)]
    flows = [*calls, *scan(src=scanner), flow(0, visitor, SERVER)]
    alerts = [
        alert(0, CLIENT, target, "ET EXPLOIT Simulated", "Web Application Attack", 1),
        alert(1, CLIENT, server, "ET MALWARE Simulated", "A Network Trojan was detected", 1),
    ]
    (tmp_path / "eve.json").write_text("".join(json.dumps(it) + "\n" for it in alerts))
    case = Case.create(tmp_path / "case", id="1", examiner="Examiner")
    case.add_evidence(zeek_log(tmp_path / "conn.log", flows))
    case.add_evidence(tmp_path / "eve.json")
    case.analyze()
    case.add_finding(title="A visit", query=f"FROM connections WHERE src_ip = '{visitor}'")
    case.review_many([], "confirmed", "Checked", kind=["beacon", "port_scan", "alert"])
    written = case.export_indicators(tmp_path / "own.json")
    assert {
        it["name"]: (it["description"].split(" (the ")[1].split(")")[0], *it["indicator_types"])
        for it in json.loads(written.path.read_text())["objects"]
    } == {
        scanner: ("source of the attempts", "malicious-activity"),
        server: ("server that was contacted", "malicious-activity"),
        visitor: ("client, which may be an attacker or a victim", "unknown"),
    }
    assert any("the client may be the victim" in it for it in written.notes)


@pytest.mark.slow
def test_a_captured_file_is_found_by_each_of_its_hashes(tmp_path):
    simulate_intrusion(tmp_path / "1.pcap", seed=1)
    case = Case.create(tmp_path / "case", id="1", examiner="Examiner")
    case.add_evidence(tmp_path / "1.pcap")
    case.analyze()
    [sha256] = case.query("SELECT max_by(sha256, size) AS it FROM files WHERE complete")["it"]
    content = case.export_file(sha256, tmp_path / "file").path.read_bytes()
    digests = [hashlib.new(it, content).hexdigest() for it in ("md5", "sha1", "sha256")]
    (tmp_path / "list").write_text("\n".join(digests))
    added = case.add_indicators(tmp_path / "list", source="A partner")
    assert {it for finding in added.findings for it in values(finding)} == set(digests)
    assert case.export_packets(added.findings[0].id, tmp_path / "hit.pcap").count > 3


@pytest.mark.slow
def test_the_end_of_a_tunnel_is_a_hit_and_a_lapsed_review_is_named(tmp_path):
    case = Case.create(tmp_path / "case", id="1", examiner="Examiner")

    def with_more(start):
        packets = [build.tunnelled(it, "vxlan") for it in build.connection(seq=start)]
        (tmp_path / f"{start}.pcap").write_bytes(build.pcap(build.timed(packets, start)))
        case.add_evidence(tmp_path / f"{start}.pcap")
        case.analyze()
        (tmp_path / "list").write_text(f"{build.TUNNEL_ENDS[1]} # {start}")
        return case.add_indicators(tmp_path / "list", source="A partner")

    [hit] = with_more(100).findings
    assert hit.headline.startswith(f"A tunnel with the listed address {build.TUNNEL_ENDS[1]} ")
    case.review(hit.id, "confirmed", "Checked")
    assert with_more(900).notes[0].startswith(f"{hit.id} changed after you reviewed it")
