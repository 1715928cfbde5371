"""Where flows start and end, and who opened them."""

import itertools

import pytest

from tests.captures.build import (
    ACK,
    CLIENT,
    CLIENT_6,
    FIN,
    RST,
    SERVER,
    SERVER_6,
    SYN,
    connection,
    ethernet,
    icmp,
    pcap,
    tcp,
    timed,
    udp,
)

WHOLE = (5, 3, 30, 500)
OPEN, ACCEPT = connection()[:2]
REFUSE = tcp(SERVER, CLIENT, RST | ACK, ack=101)
ODD = ("10.0.0.2", 31337)
RESOLVER = ("10.0.0.2", 53)


@pytest.mark.parametrize(
    ("packets", "opener", "outcome"),
    [
        (connection(), CLIENT, "answered"),
        (connection(SERVER, CLIENT), SERVER, "answered"),
        (connection(CLIENT, ODD)[1:], CLIENT, "answered"),
        (connection()[4:], CLIENT, "partial"),
        ([OPEN], CLIENT, "unanswered"),
        ([OPEN, OPEN, OPEN], CLIENT, "unanswered"),
        ([OPEN, REFUSE], CLIENT, "rejected"),
        ([OPEN, ACCEPT, tcp(CLIENT, SERVER, RST)], CLIENT, "answered"),
        ([OPEN, tcp(CLIENT, SERVER, ACK, 40)], CLIENT, "partial"),
        ([ACCEPT, OPEN], CLIENT, "answered"),
        ([ACCEPT], CLIENT, "partial"),
        ([tcp(CLIENT, SERVER, SYN | ACK), tcp(SERVER, CLIENT, RST)], CLIENT, "partial"),
        ([tcp(RESOLVER, CLIENT, FIN), tcp(CLIENT, RESOLVER, RST | ACK)], RESOLVER, "rejected"),
        ([OPEN, tcp(SERVER, CLIENT, SYN), ACCEPT], CLIENT, "answered"),
        ([udp(CLIENT, RESOLVER), udp(RESOLVER, CLIENT)], CLIENT, "answered"),
        ([udp(CLIENT, RESOLVER)], CLIENT, "unanswered"),
        ([udp(RESOLVER, CLIENT)], CLIENT, "partial"),
        ([udp(RESOLVER, ("239.1.1.1", 9999))], RESOLVER, "unanswered"),
    ],
)
def test_one_flow_with_its_opener_and_outcome(read, packets, opener, outcome):
    assert read(pcap(timed(packets))).values("src_ip", "src_port", "outcome") == [
        (*opener, outcome)
    ]


@pytest.mark.parametrize(
    ("packets", "counts"),
    [
        (connection() + connection(seq=900), [WHOLE, WHOLE]),
        (connection() + connection(), [WHOLE, WHOLE]),
        (connection() + connection(SERVER, CLIENT), [WHOLE, WHOLE]),
        (connection()[:5] + connection(seq=900), [(3, 2, 30, 500), WHOLE]),
        (connection()[3:5] + connection(), [(1, 1, 30, 500), WHOLE]),
        (connection() + connection(seq=900)[1:], [WHOLE, (4, 3, 30, 500)]),
        ([OPEN, REFUSE, OPEN, REFUSE], [(1, 1, 0, 0)] * 2),
        ([packet for packet in connection() for _ in "ab"], [(10, 6, 60, 1000)]),
        ([*connection(), tcp(SERVER, CLIENT, FIN | ACK), REFUSE], [(5, 5, 30, 500)]),
    ],
)
def test_reused_ports_and_repeated_packets(read, packets, counts):
    assert read(pcap(timed(packets, step=0.003))).counts == counts


@pytest.mark.parametrize(
    ("before", "after", "patience"),
    [
        ([udp(CLIENT, RESOLVER)], udp(RESOLVER, CLIENT), 60),
        ([OPEN], OPEN, 300),
        (connection()[:4], connection()[4], 3 * 3600),
        (connection(), connection()[-1], 60),
    ],
)
def test_silence_ends_a_flow(read, before, after, patience):
    for silence, flows in ((patience, 1), (patience + 0.001, 2)):
        assert read(pcap([*timed(before, step=0), (silence, after)])).summary.flows == flows


def test_a_long_flow_is_not_cut(read):
    assert read(pcap(timed([udp(CLIENT, RESOLVER)] * 2000, step=50))).summary.flows == 1


def test_the_order_in_the_file_changes_no_value(read):
    packets = timed(connection(), step=0.3)
    in_order = read(pcap(packets)).flows
    for shuffled in itertools.islice(itertools.permutations(packets), 1, None, 997):
        reading = read(pcap(shuffled))
        assert reading.flows == in_order
        assert "put in time order" in reading.notes


@pytest.mark.parametrize(
    ("a", "b", "ask", "answer"), [(CLIENT, SERVER, 8, 0), (CLIENT_6, SERVER_6, 128, 129)]
)
def test_icmp_pairs_requests_with_replies(read, a, b, ask, answer):
    a, b = a[0], b[0]
    packets = [icmp(a, b, ask), icmp(b, a, answer), icmp(b, a, ask), icmp(b, a, 3, 3)]
    assert read(pcap(timed(packets))).values("src_ip", "dst_port", "bwd_bytes", "outcome") == [
        (a, None, 32, "answered"),
        (b, None, 0, "unanswered"),
        (b, None, 0, "partial"),
    ]


def test_a_host_that_talks_to_itself_has_two_directions(read):
    assert read(pcap(timed(connection(("127.0.0.1", 5), ("127.0.0.1", 6))))).counts == [WHOLE]


def test_a_flow_on_two_vlans_is_one_flow_and_is_pointed_out(read):
    tags = b"\x81\x00\x00\x01", b"\x81\x00\x00\x02"
    frames = [ethernet(packet, tags[n % 2]) for n, packet in enumerate(connection())]
    reading = read(pcap(timed(frames), (1, bytes)))
    assert reading.counts == [WHOLE]
    assert "more than one VLAN or interface: 1" in reading.notes


def test_each_sides_flags_and_the_sources_icmp_message_are_kept(read):
    here, there = CLIENT[0], SERVER[0]
    packets = [
        *connection(),
        tcp(CLIENT, (there, 81), SYN),
        udp(CLIENT, SERVER),
        *(icmp(there, here, 0), icmp(here, there, 8, 9)),
        icmp(there, here, 3, 13),
        icmp(there, "10.0.0.3", 0),
        icmp("::1", "::2", 1, 4),
    ]
    assert read(pcap(timed(packets))).values(
        "fwd_flags", "bwd_flags", "icmp_type", "icmp_code"
    ) == [
        (27, 27, None, None),
        (SYN, 0, None, None),
        (None, None, None, None),
        *((None, None, *message) for message in [(8, 9), (3, 13), (0, 0), (1, 4)]),
    ]
