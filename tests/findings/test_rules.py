"""Each attack in its variants, and the ordinary traffic that resembles it."""

import itertools
import random
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forensic_ids.detectors.behaviour import by_behaviour
from forensic_ids.detectors.catalogue import BehaviourSettings
from forensic_ids.detectors.scans.port_scan import PortScan
from forensic_ids.progress import no_progress
from tests.findings.traffic import (
    CLIENT,
    OUTSIDE,
    SERVER,
    beacon,
    drafted,
    examined,
    flow,
    flow_file,
    lookup,
    office,
    refused,
    scan,
    silent,
)


def guesses(port, count=80, gap=2):
    return [flow(n * gap, OUTSIDE, SERVER, port, fwd_bytes=2000 + n % 7) for n in range(count)]


def sweep(port=445, **changes):
    return [silent(n / 50, CLIENT, f"10.0.1.{n}", port, **changes) for n in range(1, 200)]


def at_random(mean, count, seed):
    chance = random.Random(seed)
    return itertools.accumulate(chance.expovariate(1 / mean) for _ in range(count))


def many_hosts(n):
    return f"198.18.{n % 250}.{n // 250 + 1}"


UDP = {"protocol": 17, "fwd_bytes": 30}
PING = {"protocol": 1, "src_port": None, "dst_port": None}

ATTACKS = {
    "syn scan": ("port_scan", "high", scan()),
    "scan with one probe in five minutes": ("port_scan", "high", scan(gap=300)),
    "scan over IPv6": ("port_scan", "high", scan(src="2001:db8::1", dst="2001:db8::2")),
    "udp scan": ("port_scan", "high", [it | UDP for it in scan()]),
    "fin scan": ("port_scan", "high", [silent(n, port=n, outcome="partial") for n in range(200)]),
    "scan from port 53": (
        "port_scan",
        "high",
        [it | {"src_port": 53} for it in scan(ports=range(3000, 3200))],
    ),
    "scan of many hosts": (
        "port_scan",
        "high",
        [it for n in range(30) for it in scan(n, dst=f"10.0.1.{n}")],
    ),
    "sweep": ("host_sweep", "high", sweep()),
    "sweep of web servers": ("host_sweep", "high", sweep(80)),
    "ping sweep": ("host_sweep", "high", sweep(**PING)),
    "worm": ("host_sweep", "high", [silent(n, CLIENT, many_hosts(n), 23) for n in range(400)]),
    **{
        f"guessing on {port}": ("brute_force", "high", guesses(port)) for port in (21, 22, 23, 3389)
    },
    "slow guessing": ("brute_force", "low", guesses(22, gap=600)),
    "guessing at a database": ("brute_force", "medium", guesses(3306, 600)),
    "spraying": ("brute_force", "medium", [flow(n, CLIENT, many_hosts(n), 22) for n in range(150)]),
    "syn flood": ("flood", "high", [silent(n / 200, OUTSIDE) for n in range(4000)]),
    "forged syn flood": (
        "flood",
        "high",
        [silent(n / 200, many_hosts(n), bwd_packets=3, outcome="answered") for n in range(4000)],
    ),
    "udp flood of random ports": (
        "flood",
        "high",
        [
            silent(n / 200, OUTSIDE, SERVER, 10_000 + n, protocol=17, fwd_bytes=512)
            for n in range(4000)
        ],
    ),
    "flood in one flow, on a sensor that may be one-sided": (
        "flood",
        "medium",
        [silent(0, protocol=17, duration=30.0, fwd_packets=400_000, fwd_bytes=400_000_000)],
    ),
    "ping flood": (
        "flood",
        "medium",
        [flow(0, duration=20.0, fwd_packets=30_000, bwd_packets=30_000, **PING)],
    ),
    "web flood alone": ("flood", "medium", [flow(n / 40, OUTSIDE, port=80) for n in range(4000)]),
    "beacon": ("beacon", "high", beacon()),
    "beacon with jitter": ("beacon", "high", beacon(jitter=0.3)),
    "beacon with much jitter": ("beacon", "medium", beacon(jitter=0.5, count=300, port=443)),
    "beacon with retries": (
        "beacon",
        "high",
        [flow(it["t"] + wait, CLIENT, OUTSIDE, 4444) for it in beacon() for wait in (0, 3, 9)],
    ),
    "beacon with misses and a night off": (
        "beacon",
        "medium",
        [it for n, it in enumerate(beacon() + beacon(start=50_000)) if n % 3],
    ),
    "beacon from one udp port": (
        "beacon",
        "medium",
        [it | UDP | {"src_port": 5000} for it in beacon()],
    ),
    "upload": ("bulk_upload", "high", [flow(0, dst=OUTSIDE, fwd_bytes=900_000_000)]),
    "upload in pieces": (
        "bulk_upload",
        "medium",
        [flow(t, dst=OUTSIDE, fwd_bytes=500_000) for t in at_random(20, 200, 0)],
    ),
}

ORDINARY = {
    "an office": office(),
    "a busy web server": [flow(t, many_hosts(n)) for n in range(900) for t in at_random(30, 10, n)],
    "a busy resolver": [lookup(t) for t in at_random(0.02, 6000, 0)],
    "lookups at random": [
        flow(t, CLIENT, many_hosts(n)) for n in range(150) for t in at_random(n + 5, 40, n)
    ],
    "replies in a one-way log": [
        silent(n, "10.0.0.1", CLIENT, 20_000 + n, src_port=53, **UDP) for n in range(300)
    ],
    "passive ftp": [flow(n * n / 100, port=20_000 + n) for n in range(300)],
    "traceroute": [silent(n, CLIENT, OUTSIDE, 33434 + n, **UDP) for n in range(90)],
    "a dead time pool": [
        silent(n * 64, CLIENT, many_hosts(n % 30), 123, **UDP) for n in range(900)
    ],
    "one connection cut by a sensor": [
        flow(n * 120, CLIENT, OUTSIDE, 443, src_port=50_000, duration=119.0) for n in range(200)
    ],
    "syslog": [silent(n / 50, port=514, **UDP) for n in range(5000)],
    "a download": [flow(0, dst=OUTSIDE, fwd_packets=300_000, bwd_bytes=900_000_000, duration=60.0)],
    "shell sessions": [flow(n * n, port=22, bwd_bytes=30_000 * n) for n in range(1, 40)],
}


@pytest.mark.parametrize("name", ATTACKS)
def test_an_attack_is_one_finding_of_all_its_flows(tmp_path, name):
    kind, strength, flows = ATTACKS[name]
    found = examined(tmp_path, flows).findings
    assert [(it.kind, it.strength, it.flows) for it in found] == [(kind, strength, len(flows))]


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_traffic_is_no_finding(tmp_path, name):
    assert [it.headline for it in examined(tmp_path, ORDINARY[name]).findings] == []


def test_a_proxy_that_is_always_busy_is_no_strong_flood(tmp_path):
    found = examined(tmp_path, [flow(t) for t in at_random(0.2, 40_000, 0)]).findings
    assert {it.strength for it in found} == {"low"}


MIXED = [
    *office(hosts=3),
    *scan(100),
    *sweep(),
    *guesses(22),
    *beacon(period=600, count=30),
    *(flow(5000 + n / 40, OUTSIDE, port=80) for n in range(4000)),
    flow(700, dst="203.0.113.99", fwd_bytes=90_000_000),
]
ALL = {"port_scan", "host_sweep", "brute_force", "beacon", "flood", "bulk_upload"}


@pytest.mark.parametrize(
    ("source", "kinds"),
    [
        ({}, ALL),
        ({"lacks": ["outcome"]}, ALL),
        ({"basis": "ip", "lacks": ["outcome"]}, ALL),
        ({"resolution": 60, "times": "as-written"}, ALL),
        ({"times": "none"}, ALL - {"beacon", "flood"}),
        ({"lacks": ["src_ip", "dst_ip"]}, set()),
    ],
)
@pytest.mark.slow
def test_poorer_sources_give_what_they_can_and_say_what_they_cannot(tmp_path, source, kinds):
    drafts = examined(tmp_path, MIXED, **source)
    assert sorted(it.kind for it in drafts.findings) == sorted(kinds)
    assert bool(drafts.unexamined) == (kinds != ALL or "resolution" in source)


def test_a_finding_states_the_facts_of_its_own_records(tmp_path):
    flows = [lookup(0), *scan(start=10, gap=1, ports=range(1, 121))]
    flows[22] |= {"outcome": "answered", "fwd_packets": 2}
    [found] = examined(tmp_path, flows).findings
    assert found.headline == f"{CLIENT} probed 120 TCP ports of {SERVER}."
    assert (found.src_ip, found.dst_ip, found.dst_port) == (CLIENT, SERVER, None)
    assert (found.fwd_packets, found.bwd_packets) == (121, 120)
    assert found.first.isoformat() == "2024-03-01T09:00:10+00:00"
    assert found.last - found.first == timedelta(seconds=119)
    assert found.remarks == ["A probe was accepted on TCP port 22."]
    assert found.measurements[0].threshold_text == "at least 10 (low), 25 (medium), 100 (high)"
    assert pq.read_table(tmp_path / "members.parquet")["record"].to_pylist() == [*range(2, 122)]


def test_a_flood_beside_a_scan_is_kept_apart(tmp_path):
    flows = scan(ports=range(100, 400)) + [silent(n / 200, port=80) for n in range(4000)]
    found = examined(tmp_path, flows).findings
    assert {(it.kind, it.flows) for it in found} == {("port_scan", 300), ("flood", 4000)}


def test_a_victims_own_users_are_not_named_in_a_flood(tmp_path):
    flows = [silent(n / 200, OUTSIDE) for n in range(4000)] + [silent(5), flow(6)]
    assert [(it.src_ip, it.flows) for it in examined(tmp_path, flows).findings] == [(OUTSIDE, 4000)]


ODD_VALUES = {
    **dict.fromkeys(("src_ip", "dst_ip"), (None, "::1", "x'); --")),
    **dict.fromkeys(("src_port", "dst_port", "protocol"), (None, 0)),
    **dict.fromkeys(("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes"), (None, 0, 2**63 - 1)),
    "duration": (None, -1.0, 1e300),
    "outcome": (None, "partial"),
    "t": (-1e9, 2e11),
}
ODDITIES = [(name, value) for name, values in ODD_VALUES.items() for value in values]


@pytest.mark.slow
@settings(max_examples=12)
@given(st.lists(st.sampled_from(ODDITIES), min_size=1, max_size=5), st.sampled_from([1, 2]))
def test_odd_values_break_nothing_and_no_flow_is_cited_twice(tmp_path_factory, oddities, step):
    folder, flows = tmp_path_factory.mktemp("odd"), scan() + sweep() + guesses(22) + beacon()
    flows[::step] = [it | dict(oddities) for it in flows[::step]]
    found = examined(folder, flows).findings
    records = pq.read_table(folder / "members.parquet")["record"].to_pylist()
    assert len(records) == len(set(records)) == sum(it.flows for it in found)


def test_a_coarse_clock_makes_no_rhythm_of_chance(tmp_path):
    flows = [flow(t, CLIENT, many_hosts(n)) for n in range(1, 60) for t in at_random(8 * n, 200, n)]
    assert examined(tmp_path, flows, resolution=60).findings == []


def test_a_flood_across_a_clock_minute_is_stated_truly(tmp_path):
    [found] = examined(
        tmp_path, [silent(50 + n / 200, fwd_packets=0) for n in range(4000)]
    ).findings
    assert found.headline.endswith(
        f"4,000 connections to TCP port 443 of {SERVER}, all within one minute."
    )
    assert any("no packets for 4,000 connections" in remark for remark in found.remarks)


def test_thresholds_decide(tmp_path):
    strict = BehaviourSettings(port_scan=PortScan(ports=(200, 400, 800)))
    assert [it.strength for it in examined(tmp_path, scan(), settings=strict).findings] == ["low"]
    with pytest.raises(ValueError, match="must rise"):
        PortScan(ports=(200, 100, 800))


def test_findings_past_the_limit_are_counted(tmp_path):
    flows = [it for n in range(4) for it in scan(ports=range(20 + 40 * n), src=f"10.0.2.{n}")]
    drafts = examined(tmp_path, flows, settings=BehaviourSettings(most_of_a_kind=1))
    assert [it.src_ip for it in drafts.findings] == ["10.0.2.3"]
    assert "3 further events" in drafts.notes[0]
    assert drafts.unlisted == 3


def test_the_note_on_unlisted_findings_gives_the_strongest_even_of_the_background(tmp_path):
    weak = [it for n in (1, 2) for it in scan(ports=range(12), src=f"10.0.2.{n}")]
    flows = [*weak, *scan(src=OUTSIDE)]
    drafts = examined(tmp_path, flows, settings=BehaviourSettings(most_of_a_kind=1))
    assert "2 further events, none stronger than high" in drafts.notes[0]


@pytest.mark.parametrize(("lacks", "measured"), [((), True), (("fwd_bytes", "bwd_bytes"), False)])
def test_a_beacons_sizes_are_called_alike_only_if_they_are_on_record(tmp_path, lacks, measured):
    [found] = examined(tmp_path, beacon(), lacks=lacks).findings
    assert found.strength == "high"
    assert any("median amount" in it.name for it in found.measurements) == measured


def test_a_beacon_is_found_across_the_files_of_a_rotated_log(tmp_path):
    calls = beacon(period=900, count=40)
    drafts = examined(tmp_path, *(calls[n : n + 4] for n in range(0, 40, 4)))
    [found] = drafts.findings
    assert (found.flows, len(found.exhibits), drafts.overlaps) == (40, 10, [])


def test_a_flood_that_runs_over_a_rotation_is_no_overlap(tmp_path):
    flood = [silent(100 + n / 200, src_port=65_000) for n in range(4000)]
    long_connection = flow(0, duration=200.0)
    drafts = examined(tmp_path, flood[:2000], [*flood[2000:], long_connection | {"dst_port": 22}])
    assert ([it.flows for it in drafts.findings], drafts.overlaps) == ([4000], [])


def test_overlapping_exhibits_count_a_flow_once(tmp_path):
    calls = beacon()
    second_sensor = [it | {"t": it["t"] + 2} for it in calls[40:]]
    drafts = examined(tmp_path, calls[:80], second_sensor)
    assert [(it.flows, it.strength) for it in drafts.findings] == [(120, "high")]
    assert [(it.evidence, it.other, it.repeated_flows) for it in drafts.overlaps] == [
        ("E002", "E001", 40)
    ]
    assert drafts.traffic[0].flows == 120


@pytest.mark.slow
def test_outputs_do_not_depend_on_the_threads(tmp_path, monkeypatch):
    file = flow_file(tmp_path / "flows.parquet", scan(ports=range(1, 2001)) + beacon())
    many = pa.concat_tables([pq.read_table(file.tables["flows"])] * 150)
    pq.write_table(
        many.set_column(0, "record", pa.array(range(1, len(many) + 1))), file.tables["flows"]
    )

    def outputs(threads):
        monkeypatch.setattr(pa, "cpu_count", lambda: threads)
        members, role = tmp_path / "members.parquet", "questioned"
        drafts = drafted(tmp_path, [file], by_behaviour, role, BehaviourSettings(), no_progress)
        assert sum(it.flows for it in drafts.findings) + drafts.overlaps[0].repeated_flows == len(
            many
        )
        return drafts, members.read_bytes()

    assert outputs(1) == outputs(4)


def test_the_overview_adds_up(tmp_path):
    flows = [flow(0), flow(30), lookup(60), refused(90, SERVER, CLIENT, 23)]
    [traffic] = examined(tmp_path, flows).traffic
    assert (traffic.flows, traffic.packets, traffic.bytes, traffic.host_count) == (4, 34, 7330, 3)
    busiest = traffic.hosts[0]
    assert (busiest.ip, busiest.flows_opened, busiest.flows_received) == (CLIENT, 3, 1)
    assert (busiest.bytes_sent, busiest.bytes_received) == (1240, 6090)
    assert (traffic.services[0].name, traffic.services[0].flows) == ("HTTPS", 2)
    assert (traffic.conversations[0].dst_ip, traffic.conversations[0].flows) == (SERVER, 2)
    assert sum(traffic.activity) == 4
