"""A packet that was captured twice counts once. One that was sent twice counts twice."""

from itertools import accumulate
from random import Random

import pytest

from forensic_ids.readers.capture import container
from tests.captures.build import (
    ACK,
    CLIENT,
    CLIENT_6,
    SERVER,
    SERVER_6,
    SYN,
    Section,
    connection,
    doubled,
    ethernet,
    ip,
    over_udp,
    pcap,
    tcp,
    timed,
    tunnelled,
    udp,
)

COPY = "a copy of a packet that was captured more than once"
both_versions = pytest.mark.parametrize(
    ("client", "server"), [(CLIENT, SERVER), (CLIENT_6, SERVER_6)]
)


def identified(packet, identity):
    return packet[:4] + identity.to_bytes(2) + packet[6:]


def transfer(client=CLIENT, server=SERVER):
    """With three duplicate acknowledgements and a fast retransmission."""
    data = [tcp(client, server, ACK, 100, seq=100 * n) for n in range(12)]
    acks = [tcp(server, client, ACK, ack=100 * n) for n in (1, 2, 3, 3, 3, 3, 10, 11, 12)]
    return timed([*data[:10], *acks[:6], data[3], *data[10:], *acks[6:]], step=0.0001)


@both_versions
@pytest.mark.parametrize(("copies", "delay"), [(0, 0), (1, 8e-6), (1, 0.0015), (2, 0), (11, 1e-6)])
def test_a_mirror_ports_copies_go_and_the_senders_repeats_stay(read, client, server, copies, delay):
    reading = read(pcap(doubled(transfer(client, server), delay, copies)))
    assert reading.counts == [(13, 9, 1300, 0)]
    assert reading.summary.records_skipped == 22 * copies


def test_a_mirror_may_double_one_direction_only(read):
    packets = transfer()
    copies = [(time + 1e-6, packet) for time, packet in packets if len(packet) > 100]
    assert read(pcap(sorted(packets + copies))).counts == [(13, 9, 1300, 0)]


def test_an_identifier_tells_even_a_single_copy(read):
    packets = [(time, identified(p, n)) for n, (time, p) in enumerate(transfer(), 1)]
    reading = read(pcap(packets[:5] + packets[4:]))
    assert reading.counts == [(13, 9, 1300, 0)] and reading.skipped == [(COPY, 1, 6)]


def test_a_constant_identifier_tells_nothing(read):
    assert read(pcap([(time, identified(p, 1)) for time, p in transfer()])).skipped == []


def test_a_host_may_say_two_things_twice(read):
    said = [udp(CLIENT_6, ("ff02::fb", 5353), size) for size in (50, 90)]
    assert read(pcap(transfer() + timed(said * 2, start=1, step=0.0001))).skipped == []


def test_a_late_retransmission_stays_even_with_its_identifier(read):
    packet = identified(tcp(CLIENT, SERVER, SYN), 77)
    assert read(pcap(timed([packet] * 3, step=0.2))).skipped == []


@pytest.mark.parametrize("gap", [1e-6, 0.005, 0.02])
@pytest.mark.parametrize(
    "packet", [udp(CLIENT, SERVER), identified(udp(CLIENT, SERVER), 9), udp(CLIENT_6, SERVER_6)]
)
def test_a_flood_of_identical_packets_stays(read, packet, gap):
    random = Random(1)
    times = accumulate(random.expovariate(1 / gap) for _ in range(3000))
    assert read(pcap([(time, packet) for time in times])).counts == [(3000, 0, 30_000, 0)]


def test_a_doubled_flood_is_halved(read):
    packets = timed(connection() + [udp(CLIENT, SERVER)] * 10_000)
    assert read(pcap(doubled(packets))).counts[1] == (10_000, 0, 100_000, 0)


def test_datagrams_that_differ_only_in_payload_are_not_alike(read):
    bodies = [bytes(200) + bytes([n]) for n in range(2)]
    packets = [ip(CLIENT_6[0], SERVER_6[0], *over_udp(9, body)) for body in bodies]
    assert read(pcap(doubled(timed(connection())) + timed(packets, 1))).counts[1][0] == 2


def routed(packet):
    hops = 8 if packet[0] >> 4 == 4 else 7
    frame = ethernet(packet[:hops] + b"\x3f" + packet[hops + 1 :], b"\x81\0\0\7")
    return b"\2" * 12 + frame[12:]


@both_versions
@pytest.mark.parametrize("again", [routed, lambda p: ethernet(tunnelled(p, "erspan-2"))])
def test_a_packet_seen_from_two_points_counts_once(read, client, server, again):
    packets = transfer(client, server) + timed([udp(client, server)] * 100, start=1)
    seen = [(time, ethernet(p)) for time, p in packets] + [(t + 0.2, again(p)) for t, p in packets]
    reading = read(pcap(sorted(seen), (1, bytes)))
    assert reading.counts == [(13, 9, 1300, 0), (100, 0, 1000, 0)]


def test_two_interfaces_are_two_points_of_view(read):
    packet = [(0, udp(CLIENT, SERVER))]
    section = Section().interface().interface("raw").packets(packet).packets(packet, 1)
    assert read(section.data).skipped == [(COPY, 1, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_batches_play_no_part(read, monkeypatch, seed):
    random, packets = Random(seed), []
    for host in range(60):
        sent = transfer((f"10.1.0.{host}", 5), SERVER)
        start, copies = random.uniform(0, 0.05), random.randrange(3)
        packets += [(start + time, packet) for time, packet in doubled(sent, 2e-5, copies)]
    content = pcap(sorted(packets))
    whole = read(content)
    flows = whole.flows
    assert whole.counts == [(13, 9, 1300, 0)] * 60
    monkeypatch.setattr(container, "BATCH_PACKETS", random.randrange(5, 700))
    again = read(content)
    assert (again.summary, again.flows) == (whole.summary, flows)
