"""A finding says only what its records show, where a shorter sentence would say more."""

import json

import pytest

from tests.findings.lookups import analysed, asked, dns_log, letters
from tests.findings.test_break_ins_in_logs import alert
from tests.findings.traffic import (
    CLIENT,
    OUTSIDE,
    SERVER,
    beacon,
    examined,
    flow,
    refused,
    silent,
    zeek_log,
)

OTHER = "203.0.113.8"


def text_of(finding):
    names = (it.name for it in finding.measurements)
    return " ".join([finding.headline, *finding.remarks, *names])


def pings(requests, sent, replies, back):
    counts = {"fwd_packets": requests, "bwd_packets": replies, "protocol": 1}
    return [flow(0, CLIENT, OUTSIDE, 0, fwd_bytes=sent, bwd_bytes=back, **counts)]


def sweep(port):
    return [silent(n / 9, CLIENT, f"10.0.3.{n}", port) for n in range(1, 200)]


def from_outside(attempt):
    return [attempt(60 * n, OUTSIDE, SERVER, 4444) for n in range(120)]


UPLOAD = {"fwd_bytes": 400_000_000, "fwd_packets": 300_000, "bwd_packets": 100_000}
SAID = {
    "refusals are no silence": (
        ("beacon", from_outside(refused)),
        ("None of these attempts from outside is on record as accepted", "Nothing answered"),
    ),
    "a reply may be off the record": (
        ("host_sweep", sweep(445)),
        ("refused, or have no reply on record", "were silent"),
    ),
    "an unknown outcome is no service": (
        ("flood", [flow(n / 40, OUTSIDE, port=80, outcome=None) for n in range(4000)]),
        ("show no sign of having failed", "were served"),
    ),
    "an upload's total leaves out the other connections": (
        ("bulk_upload", [flow(0, CLIENT, OUTSIDE, **UPLOAD), flow(1, CLIENT, OUTSIDE)]),
        ("Only connections in which the source sent most of the data are counted", None),
    ),
    "only the sizes of pings are compared": (
        ("tunnel", pings(200, 90_511, 200, 8_133)),
        ("did not match the requests in size", "mirror"),
    ),
    "an unknown length is not brief": (
        (
            "remote_execution",
            [flow(0, OUTSIDE, SERVER, 80), flow(1, SERVER, OUTSIDE, 4567, duration=None)],
        ),
        ("Nothing shows that the connection was long", "was brief"),
    ),
    "joined events give the measurements of one": (
        ("host_sweep", [it for port in (445, 3389) for it in sweep(port)]),
        ("The measurements are those of the strongest", None),
    ),
    "a greeting is no login": (
        (
            "brute_force",
            [flow(n, port=22) for n in range(20)]
            + [flow(20 + n, port=22, fwd_bytes=20, bwd_bytes=21) for n in range(3)],
        ),
        ("Of the 23 connections counted, 3 carried too little to hold an SSH login", None),
    ),
}


@pytest.mark.parametrize("name", SAID)
def test_a_finding_claims_no_more_than_is_on_record(tmp_path, name):
    (kind, flows), (true, false) = SAID[name]
    [text] = (text_of(it) for it in examined(tmp_path, flows).findings if it.kind == kind)
    assert true in text
    assert not false or false not in text


@pytest.mark.parametrize(("ports", "attempts"), [((67, 68), 0), ((547, 546), 0), ((40_000, 68), 1)])
def test_the_answer_of_a_dhcp_server_is_no_attempt_from_outside(tmp_path, ports, attempts):
    offer = silent(0, OUTSIDE, CLIENT, ports[1], src_port=ports[0], protocol=17, fwd_bytes=300)
    assert len(examined(tmp_path, [offer]).background) == attempts


def test_a_beacon_gives_a_name_only_to_the_servers_that_bear_it(tmp_path):
    calls = [
        it | {"dst_ip": (OTHER, OUTSIDE)[n % 2]} for n, it in enumerate(beacon(60, 121, start=9))
    ]
    look_ups = dns_log(tmp_path / "dns.log", {CLIENT: [asked("qorv.net", answers=[OUTSIDE])]})
    _, found = analysed(tmp_path, "beacon", zeek_log(tmp_path / "conn.log", calls), look_ups)
    assert "TCP port 4444 of 2 hosts (1 of them under “qorv[.]net”)" in found[CLIENT]["headline"]
    remarks = " ".join(found[CLIENT]["remarks"])
    assert "contacts of which half or more bear no name" in remarks
    assert "nothing in the evidence names" not in remarks


def test_generated_domains_that_existed_follow_the_example(tmp_path):
    live = f"{letters(14)}.com"
    names = [*(asked(f"{letters(14)}.com") for _ in range(30)), asked(live, answers=[OUTSIDE])]
    _, found = analysed(tmp_path, "generated_names", dns_log(tmp_path / "dns.log", {CLIENT: names}))
    assert live in found[CLIENT]["details"][0]["names"][:2]
    assert "After the example, the list begins with those" in " ".join(found[CLIENT]["remarks"])


def test_an_alert_of_no_known_class_is_not_called_informational_alone(tmp_path):
    line = alert(0, CLIENT, OUTSIDE, "A local rule", "Local", 2)
    (tmp_path / "eve.json").write_text(json.dumps(line) + "\n")
    _, found = analysed(tmp_path, "alert", tmp_path / "eve.json")
    assert "are of no class that fids knows" in " ".join(found[CLIENT]["remarks"])
