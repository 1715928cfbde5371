"""What a finding gives as indicators, and the hashes by which a captured file can be sought."""

import hashlib
from dataclasses import replace

import pytest

from forensic_ids.api.case import Case
from forensic_ids.findings.indicators import gives_only_some, indicators_of
from forensic_ids.findings.records import Detail, HostCount
from forensic_ids.simulation.scenarios import simulate_intrusion
from tests.captures import build
from tests.findings.traffic import CLIENT, OUTSIDE, beacon, examined, scan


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
    assert values(replace(call, **turned)) == [OUTSIDE]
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
