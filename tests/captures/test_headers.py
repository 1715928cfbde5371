"""Link layers, IP, fragments and sizes."""

import ipaddress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from forensic_ids.readers.capture import container
from tests.captures.build import (
    ACK,
    CLIENT,
    CLIENT_6,
    LINKS,
    SERVER,
    SERVER_6,
    SYN,
    connection,
    fragments,
    ip,
    pcap,
    tcp,
    tcp_segment,
    timed,
    udp,
    udp_datagram,
)

ENDS = "src_ip", "src_port", "dst_ip", "dst_port"
both_versions = pytest.mark.parametrize(
    ("client", "server"), [(CLIENT, SERVER), (CLIENT_6, SERVER_6)]
)


@pytest.mark.parametrize("link", LINKS)
def test_each_link_layer(read, link):
    reading = read(pcap(timed(connection() + connection(CLIENT_6, SERVER_6)), link))
    assert reading.values(*ENDS) == [CLIENT + SERVER, CLIENT_6 + SERVER_6]
    assert reading.counts == [(5, 3, 30, 500)] * 2
    assert reading.summary.notes == []


def test_a_short_snap_length_changes_no_value(read):
    packets = timed([*connection(), udp(CLIENT, SERVER, 900)])
    whole = read(pcap(packets)).flows
    reading = read(pcap(packets, snap=54))
    assert reading.flows == whole
    assert "captured only in part" in reading.notes


@both_versions
def test_segmentation_offload_leaves_the_length_at_zero(read, client, server):
    packet = ip(client[0], server[0], 6, tcp_segment(client, server, ACK, 70_000), length=0)
    assert read(pcap([(0, packet)], snap=100)).counts == [(1, 0, 70_000, 0)]


def test_a_header_cannot_claim_bytes_that_were_not_sent(read):
    packet = ip(CLIENT[0], SERVER[0], 6, tcp_segment(CLIENT, SERVER, ACK, 50), length=60_000)
    reading = read(pcap([(0, packet)]))
    assert reading.counts == [(1, 0, 50, 0)]
    assert "states more bytes" in reading.notes


def test_ipv4_options_and_ipv6_extension_headers_are_not_payload(read):
    plain = ip(CLIENT[0], SERVER[0], 17, b"\1" * 8 + udp_datagram(CLIENT, SERVER, 11))
    chain = (
        b"\x2b\0" + bytes(6) + b"\x33\1" + bytes(14) + b"\x3c\4" + bytes(22) + b"\6\0" + bytes(6)
    )
    extended = ip(CLIENT_6[0], SERVER_6[0], 0, chain + tcp_segment(CLIENT_6, SERVER_6, SYN, 12))
    reading = read(pcap(timed([b"\x47" + plain[1:], extended])))
    assert reading.values("protocol", "dst_port", "fwd_bytes") == [(17, 80, 11), (6, 80, 12)]


def test_other_protocols_go_by_number(read):
    packets = [ip(CLIENT[0], SERVER[0], 50, bytes(90)), ip(SERVER[0], CLIENT[0], 50, bytes(8))]
    reading = read(pcap(timed([*packets, ip(CLIENT[0], SERVER[0], 47, bytes(8))])))
    assert reading.values("protocol", "dst_port", "bwd_bytes") == [(50, None, 8), (47, None, 0)]
    assert "look like a tunnel" in reading.notes


def test_malformed_headers_are_counted(read):
    good = tcp(CLIENT, SERVER, SYN)
    bad = [b"\x43" + good[1:], good[:32] + b"\x20" + good[33:], good[:32] + b"\xf0" + good[33:]]
    assert read(pcap(timed([good, *bad]))).skipped == [("malformed IP or transport header", 3, 2)]


@both_versions
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
@pytest.mark.parametrize("batch", [1, 100])
def test_fragments_join_their_flow_in_any_order(read, monkeypatch, client, server, order, batch):
    monkeypatch.setattr(container, "BATCH_PACKETS", batch)
    pieces = fragments(server[0], client[0], 17, udp_datagram(server, client, 3000), 1200)
    reading = read(pcap(timed([udp(client, server), *(pieces[n] for n in order)])))
    assert reading.counts == [(1, 3, 10, 3000)]
    assert reading.values("f.bwd_header_bytes") == [(8,)]


def test_a_scan_in_tiny_fragments_is_still_a_syn(read):
    pieces = fragments(CLIENT[0], SERVER[0], 6, tcp_segment(CLIENT, SERVER, SYN, options=4), 8)
    for ordered in (pieces, pieces[::-1]):
        values = read(pcap(timed(ordered))).values(
            "dst_port", "fwd_bytes", "f.syn_packets", "outcome"
        )
        assert values == [(80, 0, 1, "unanswered")]


def test_a_fragment_without_its_first_is_not_given_ports(read):
    pieces = fragments(CLIENT[0], SERVER[0], 17, udp_datagram(CLIENT, SERVER, 100), 64)
    reading = read(pcap([(0, pieces[0]), (90, pieces[1])]))
    values = reading.values("dst_port", "fwd_bytes", "outcome")
    assert values == [(80, 56, "unanswered"), (None, 44, "partial")]
    assert "first fragment is missing: 1 (first: packet 2)" in reading.notes


@given(st.lists(st.tuples(*[st.sampled_from([0, 0, 1, 0xAB, 0xF00D])] * 8), unique=True))
@example([(0,) * 8, (0xFFFF,) * 8])
def test_ipv6_addresses_are_spelled_as_python_spells_them(read, addresses):
    texts = [str(ipaddress.ip_address(":".join(f"{g:x}" for g in groups))) for groups in addresses]
    texts += ["::ffff:1.20.255.0", "0.10.100.255"]
    packets = [udp((text, 1), ("1::" if ":" in text else "1.1.1.1", 2)) for text in texts]
    assert read(pcap(timed(packets))).values("src_ip") == [(text,) for text in texts]
