"""The form in which traffic arrives changes neither its connections nor its findings."""

import random
from functools import cache

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from forensic_ids.detectors.behaviour import by_behaviour
from forensic_ids.detectors.catalogue import BehaviourSettings
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.progress import no_progress
from forensic_ids.readers.exhibit import read_exhibit
from forensic_ids.traffic.loading import open_store
from forensic_ids.traffic.store import ExhibitTables
from tests.captures.build import TUNNEL_ENDS, TUNNELS
from tests.findings.forms import DROP, FORMS, INTRUDER, NEEDS, SERVER, incident
from tests.findings.traffic import assembled

CONNECTIONS = """
    SELECT src_ip, src_port, dst_ip, dst_port, protocol, outcome, fwd_packets,
        coalesce(bwd_packets, 0) FROM connections ORDER BY ALL"""


def examined(folder, form, seed):
    chance, exhibits = random.Random(seed), []
    contents = FORMS[form](folder, incident(seed), chance)
    chance.shuffle(contents)
    for n, content in enumerate(contents, 1):
        (out := folder / str(n)).mkdir()
        (out / "exhibit").write_bytes(content)
        summary = read_exhibit(out / "exhibit", out, ReadOptions(timezone="UTC"), out / "scratch")
        exhibits.append(ExhibitTables(f"E{n:03}", summary, {"flows": out / "flows.parquet"}))
    with open_store(exhibits, folder, [assembled(folder, exhibits)]) as store:
        members = folder / "members.parquet"
        drafts = by_behaviour(store, members, "questioned", BehaviourSettings(), no_progress)
        return store.rows(CONNECTIONS), drafts.findings


def told(findings):
    return sorted(
        (it.kind, it.strength, it.src_ip, it.dst_ip, it.connections, it.fwd_packets)
        for it in findings
    )


@cache
def whole(base, seed):
    (folder := base / f"whole-{seed}").mkdir()
    return examined(folder, "whole", seed)


def check(tmp_path_factory, form, seed):
    expected = whole(tmp_path_factory.getbasetemp(), seed)
    connections, findings = examined(tmp_path_factory.mktemp("form"), form, seed)
    assert [it[:4] for it in told(expected[1])] == [
        ("beacon", "medium", SERVER, DROP),
        ("brute_force", "medium", INTRUDER, SERVER),
        ("data_out", "low", SERVER, DROP),
        ("long_session", "medium", INTRUDER, SERVER),
        ("port_scan", "medium", INTRUDER, SERVER),
    ]
    assert connections == expected[0]
    assert told(findings) == told(expected[1])
    return findings


@pytest.mark.slow
@pytest.mark.parametrize("form", [it for it in FORMS if it not in ("whole", *TUNNELS)])
@settings(max_examples=2, phases=[Phase.generate])  # a smaller seed is no simpler
@given(seed=st.integers(1, 10**6))
def test_any_form_gives_the_same_connections_and_findings(tmp_path_factory, form, seed):
    if not NEEDS.get(form.split()[0], True):
        pytest.skip("needs nfdump and argus")
    check(tmp_path_factory, form, seed)


def test_a_last_small_file_of_a_sensor_that_is_ahead_repeats_nothing(tmp_path_factory):
    check(tmp_path_factory, "whole, and split by a sensor whose clock is ahead", 7005)


@pytest.mark.parametrize("tunnel", ["vxlan", "geneve", "gre", "erspan-2", "tzsp", "ip-in-ip"])
@pytest.mark.slow
def test_so_does_each_tunnel_and_the_finding_says_so(tmp_path_factory, tunnel):
    for finding in check(tmp_path_factory, tunnel, seed=1):
        assert any(" and ".join(TUNNEL_ENDS) in remark for remark in finding.remarks)
