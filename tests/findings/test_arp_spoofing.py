"""ARP spoofing and its innocent likenesses, each simulated on a network of its own."""

import socket
import struct

import pytest

from forensic_ids import Case
from tests.captures import build
from tests.commands import fids, fids_json, new_case

GATEWAY, VICTIM, SPOOFER, OTHER, VIRTUAL = 1, 5, 66, 7, 0


def asks(t, machine, claimed, about):
    return t, 1, machine, claimed, about, machine


def tells(t, machine, claimed, told, sender=None):
    return t, 2, machine, claimed, told, sender or machine


def poison(count, *pairs, gap=2):
    return [tells(10 + n * gap, SPOOFER, *pair) for n in range(count) for pair in pairs]


def announces(start, machine, claimed, count=5):
    return [tells(start + n, machine, claimed, claimed) for n in range(count)]


def answered(t, machine, address, asker=VICTIM):
    return [asks(t, asker, asker, address), tells(t + 0.001, machine, address, asker)]


def raced(machine, address=GATEWAY):
    return [
        it
        for t in range(60, 300, 60)
        for it in (*answered(t, address, address), tells(t + 0.02, machine, address, VICTIM))
    ]


BOTH = (GATEWAY, VICTIM), (VICTIM, GATEWAY)
BEFORE = [*answered(0, GATEWAY, GATEWAY), *answered(1, GATEWAY, GATEWAY, SPOOFER)]
RESTORING = [tells(40 + n, GATEWAY, GATEWAY, VICTIM, SPOOFER) for n in range(20)]
SCENES = {
    "both ways": ("high", [*BEFORE, *poison(10, *BOTH)]),
    "one way": ("high", [*BEFORE, *poison(10, BOTH[0]), *RESTORING]),
    "slow": ("medium", [*BEFORE, *poison(4, BOTH[0], gap=30)]),
    "begun before": ("medium", poison(10, *BOTH)),
    "to everyone": ("medium", [*BEFORE, *announces(10, SPOOFER, GATEWAY, 30)]),
    "slowly to everyone": (
        "medium",
        [
            *BEFORE,
            *poison(6, (GATEWAY, GATEWAY), gap=30),
            *answered(100, GATEWAY, GATEWAY),
        ],
    ),
    "to everyone, with no rival": (
        "medium",
        [asks(0, SPOOFER, SPOOFER, VICTIM), *announces(10, SPOOFER, GATEWAY, 30)],
    ),
    "only when asked": ("medium", [*BEFORE, *raced(SPOOFER)]),
    "two cards": (None, [*raced(OTHER), *raced(GATEWAY, OTHER), asks(0, GATEWAY, GATEWAY, 9)]),
    "its own address": (None, announces(10, OTHER, OTHER, 30)),
    "by requests": (
        "medium",
        [*BEFORE, *(asks(10 + n, SPOOFER, *it) for n in range(5) for it in BOTH)],
    ),
    "failover": (
        None,
        [
            *BEFORE,
            *answered(2, GATEWAY, GATEWAY, OTHER),
            *announces(10, OTHER, GATEWAY),
            *announces(20, OTHER, GATEWAY),
            *announces(300, GATEWAY, GATEWAY),
        ],
    ),
    "virtual router": (None, [*BEFORE, *announces(10, VIRTUAL, GATEWAY, 40)]),
    "new lease": (
        None,
        [*answered(0, OTHER, 9), *announces(90, SPOOFER, 9, 3), *answered(99, SPOOFER, 9)],
    ),
    "proxy": (None, [it for n in range(20, 60) for it in answered(n, GATEWAY, n // 2)]),
    "bridge": (
        None,
        [
            *answered(0, GATEWAY, GATEWAY, OTHER),
            *(asks(n + it / 1e4, it, VICTIM, GATEWAY) for n in range(30) for it in (VICTIM, OTHER)),
        ],
    ),
    "probes": (None, [asks(n, it, None, 9) for n in range(9) for it in (VICTIM, OTHER)]),
}
NETWORKS = {name: n for n, name in enumerate(SCENES)}


def mac(network, machine):
    return bytes(
        [0, 0, 0x5E, 0, 1, network] if machine == VIRTUAL else [2, machine, 0, 0, network, 1]
    )


def frame(network, operation, machine, claimed, other, sender):
    source, target = (
        socket.inet_aton(f"10.0.{network}.{it}" if it else "0.0.0.0") for it in (claimed, other)
    )
    head = (
        b"\xff" * 6 + mac(network, sender) + struct.pack(">3H2BH", 0x806, 1, 0x800, 6, 4, operation)
    )
    return head + mac(network, machine) + source + bytes(6) + target


FRAMES = sorted(
    (t, frame(NETWORKS[name], *message)) for name, (_, own) in SCENES.items() for t, *message in own
)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arp")
    capture = folder / "arp.pcap"
    timed = [build.timed([data], t)[0] for t, data in FRAMES]
    capture.write_bytes(build.pcap(timed, (1, bytes)))
    fids("analyze", "--case", new_case(folder / "case", capture))
    return folder / "case"


def found_in(case, scene):
    prefix = f"10.0.{NETWORKS[scene]}."
    return [
        it
        for it in Case(case).findings_document().findings
        if any(prefix in ip for ip in it.addresses)
    ]


@pytest.mark.parametrize("scene", SCENES)
def test_spoofing_is_told_from_its_likenesses(case, scene):
    expected = SCENES[scene][0]
    assert [it.strength for it in found_in(case, scene)] == [expected] * bool(expected)


def test_a_request_that_is_not_on_record_may_still_have_been_made(case):
    [finding] = found_in(case, "both ways")
    measured = {it.name: it.value for it in finding.measurements}
    assert measured["Replies to a host with no request on record"] == 20


def test_the_source_is_the_spoofers_own_address_and_never_a_claimed_one(case):
    [known], [unknown] = found_in(case, "both ways"), found_in(case, "begun before")
    assert (known.src_ip, known.addresses) == ("10.0.0.66", ["10.0.0.66", "10.0.0.1", "10.0.0.5"])
    assert (unknown.src_ip, unknown.leading_sources) == (None, [])
    assert found_in(case, "one way")[0].src_ip == "10.0.1.66"


def test_with_no_address_for_the_spoofer_the_incident_is_its_victims(case):
    [finding] = found_in(case, "begun before")
    [incident] = [
        it for it in Case(case).findings_document().incidents if finding.id in it.findings
    ]
    assert sorted(incident.hosts) == ["10.0.3.1", "10.0.3.5"]
    assert [it.mac for it in finding.leading_destinations] == [None, None]  # not the forger's
    assert (finding.times, (finding.last - finding.first).seconds) == ("utc", 18)


def test_the_finding_leads_to_its_packets(case, tmp_path):
    [finding], cut = found_in(case, "both ways"), tmp_path / "cut.pcap"
    forged = {frame(0, *message) for _, *message in poison(1, *BOTH)}
    numbers = [n for n, (_, data) in enumerate(FRAMES, 1) if data in forged]
    exported = fids_json("export", "packets", finding.id, "-o", cut, "--case", case)
    assert exported["count"] == finding.loose == len(numbers) == 20
    assert sum(cut.read_bytes().count(it) for it in forged) == 20

    story = fids_json("explain", f"E001:{numbers[0]}", "--case", case)
    assert story["wireshark_filter"] == f"frame.number in {{{numbers[0]}}}"
    assert (story["findings"], story["content"]["mac"]) == ([finding.id], "02:42:00:00:00:01")
    assert "has no connection" in fids("explain", f"E001:{numbers[0]}", "--case", case).output
    assert f"E001:{numbers[0]} " in fids("explain", finding.id, "--case", case).output
    assert Case(case).finding_flows(finding.id).empty
    assert (
        "Wrote 0 flows" in fids("export", "flows", "-o", tmp_path / "f.csv", "--case", case).output
    )
