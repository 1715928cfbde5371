"""Tunnels and 802.11: the traffic inside comes out as it would bare."""

import struct
from random import Random

import pytest

from forensic_ids.readers.capture import container, tracing
from forensic_ids.readers.capture.tracing import cut_packets, packet_filter
from tests.captures.build import (
    ACK,
    CLIENT,
    CLIENT_6,
    SERVER,
    SERVER_6,
    TUNNEL_ENDS,
    TUNNEL_ENDS_6,
    TUNNELS,
    connection,
    doubled,
    ethernet,
    fragments,
    icmp,
    ip,
    over_udp,
    pcap,
    radiotap,
    tcp,
    timed,
    tunnelled,
    udp,
    udp_datagram,
    wireless,
)
from tests.captures.wireshark import needs_tshark, tshark

TRAFFIC = timed(
    [
        *connection(),
        *connection(CLIENT_6, SERVER_6),
        *fragments(CLIENT[0], SERVER[0], 17, udp_datagram(CLIENT, SERVER, 900), 600),
        icmp(CLIENT[0], SERVER[0], 8),
    ]
)
OUTER = "tunnel", "tunnel_src", "tunnel_dst"


def measures(reading):
    return [{**flow, **dict.fromkeys(("record", "last_record", *OUTER))} for flow in reading.flows]


def in_pieces(packets, tunnel, size, ends=TUNNEL_ENDS, way=1):
    return [
        (time, piece)
        for number, (time, packet) in enumerate(packets, 1)
        for piece in fragments(*ends, *TUNNELS[tunnel](packet), size, identity=number)[::way]
    ]


@pytest.fixture(scope="module")
def bare(read):
    return measures(read(pcap(TRAFFIC)))


@pytest.mark.parametrize("ends", [TUNNEL_ENDS, TUNNEL_ENDS_6])
@pytest.mark.parametrize("tunnel", TUNNELS)
def test_each_tunnel(read, bare, tunnel, ends):
    reading = read(pcap([(time, tunnelled(p, tunnel, ends)) for time, p in TRAFFIC], snap=190))
    assert measures(reading) == bare
    ((name, *outer),) = set(reading.values(*OUTER))
    assert tunnel.startswith(name.lower()) and tuple(outer) == ends
    assert f"19 from {name}." in reading.notes and ends[0] not in reading.notes


@needs_tshark
def test_tshark_reads_the_tunnels_that_these_tests_build(tmp_path):
    known = [tunnel for tunnel in TUNNELS if tunnel != "vxlan-linux"]
    (tmp_path / "all").write_bytes(pcap(timed(tunnelled(connection()[3], name) for name in known)))
    assert tshark(tmp_path / "all", "tcp.len") == [["30"]] * len(known)


def test_tunnels_are_opened_four_deep(read):
    packet = udp(CLIENT, SERVER)
    for tunnel in ("gre", "geneve", "ip-in-ip", "vxlan"):
        packet = tunnelled(packet, tunnel)
    assert read(pcap([(0, packet)])).values("src_ip", "tunnel") == [(CLIENT[0], "VXLAN")]
    reading = read(pcap([(0, tunnelled(packet, "tzsp"))]))
    assert reading.values("protocol", "tunnel") == [(47, "TZSP")]
    assert "what they carry was not examined" in reading.notes


@pytest.mark.parametrize("batch", [1, 1000])
@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("ends", [TUNNEL_ENDS, TUNNEL_ENDS_6])
def test_a_packet_that_tunnels_carried_in_fragments_is_one(
    read, bare, tmp_path, monkeypatch, batch, way, ends
):
    monkeypatch.setattr(container, "BATCH_PACKETS", batch)
    once = in_pieces(TRAFFIC, "vxlan", 304, ends, way)
    twice = in_pieces(once, "erspan-2", 200, ends[::-1], way)
    for packets, sent in ((once, once), (twice, twice), (doubled(once), once)):
        reading = read(pcap(packets))
        assert measures(reading) == bare and len(reading.summary.notes) == 1
        records = [record for (record,) in reading.values("record")]
        assert cut_packets(reading.source, tmp_path / "cut", records) == len(sent)
        numbers, flows = tracing.flows_holding(reading.source, [(1, len(packets))])
        assert len(numbers) == len(sent) and set(flows) == set(records)


def test_a_mirror_that_cuts_packets_short_changes_no_size(read, bare):
    reading = read(pcap([(time, tunnelled(p[:90], "erspan-3")) for time, p in TRAFFIC]))
    assert measures(reading) == bare and "carried only the start" in reading.notes


@pytest.mark.parametrize("port", [2152, 4789, 4790, 6081, 8472, 37008])
def test_other_traffic_to_a_tunnels_port_is_left_alone(read, port):
    random, frame = Random(port), ethernet(tcp(CLIENT, SERVER, ACK))
    bodies = [random.randbytes(8) + frame for _ in range(2000)] + [bytes(50), b""]
    reading = read(pcap(timed(ip(*TUNNEL_ENDS, *over_udp(port, body)) for body in bodies)))
    assert reading.values("dst_port", "fwd_packets", "tunnel") == [(port, 2002, None)]
    assert reading.summary.notes == []


def test_what_cannot_be_opened_stays_between_the_tunnels_ends(read):
    encrypted = ip(*TUNNEL_ENDS, 47, struct.pack(">HH8xH", 0x3001, 0x880B, 0xFD) + bytes(40))
    packets = [
        encrypted,
        tunnelled(b"\x45" + bytes(3), "ip-in-ip"),
        tunnelled(connection()[0], "vxlan"),
    ]
    reading = read(pcap(timed(packets), snap=80))
    assert reading.values("src_ip", "protocol", "tunnel") == [
        (TUNNEL_ENDS[0], protocol, None) for protocol in (47, 4, 17)
    ]
    assert "no IP packet that could be read: 3 (first: packet 1)" in reading.notes


@needs_tshark
def test_a_filter_selects_a_wrapped_flow_with_its_fragments(read, tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "MOST_RUNS", 0)
    other = timed(connection(("10.0.0.3", 5)), start=0.0005)
    error = timed([icmp("10.0.0.7", CLIENT[0], 11, 0, connection()[2])], start=0.003)
    packets = in_pieces(doubled(sorted(TRAFFIC[:8] + other + error)), "geneve", 304)
    reading = read(pcap(packets))
    where = packet_filter(reading.source, 1, reading.flows[0]["last_record"])
    assert cut_packets(reading.source, tmp_path / "cut", [1]) == 9
    fields = "frame.time_epoch", "frame.len"
    assert tshark(reading.source, *fields, where=where) == tshark(tmp_path / "cut", *fields)


def on_the_air(*frames):
    return pcap(timed(frames, step=0.05), (127, bytes))


def test_802_11_frames_without_readable_data_are_skipped_for_their_own_reasons(read):
    packet = udp(CLIENT, SERVER)
    encrypted = radiotap(wireless(packet, flags=0x41)[:26] + Random(0).randbytes(60))
    reading = read(
        on_the_air(
            *(radiotap(wireless(packet, kind)) for kind in (0x80, 0xC8)),
            radiotap(b"\xd4" + bytes(9)),
            encrypted,
            radiotap(wireless(packet), flags=0x40),
            radiotap(wireless(packet, flags=0x41, gap=bytes(8))),  # decrypted by the driver
        )
    )
    assert reading.counts == [(1, 0, 10, 0)]
    assert reading.skipped == [
        ("an 802.11 management, control or empty frame", 3, 1),
        ("an encrypted 802.11 frame", 1, 4),
        ("an 802.11 frame that was received damaged", 1, 5),
    ]
    assert "airdecap-ng" in read(on_the_air(encrypted)).summary.declined


def test_retries_and_the_access_points_relay_count_once(read):
    packet = udp(CLIENT_6, SERVER_6)
    sendings = [(1, 1), (9, 1), (9, 1), (2, 9), (10, 9), (1, 1)]
    frames = [radiotap(wireless(packet, flags=flags, sender=sender)) for flags, sender in sendings]
    assert read(on_the_air(*frames)).counts == [(2, 0, 20, 0)]


def test_an_aggregate_frame_is_said_to_be_read_in_part(read):
    packet = udp(CLIENT, SERVER, 12)
    frame = wireless(packet, quality=0x80, gap=struct.pack(">12xH", 8 + len(packet)))
    assert read(on_the_air(radiotap(frame))).summary.notes == []
    reading = read(on_the_air(radiotap(frame + bytes(2) + frame[26:])))
    assert reading.counts == [(1, 0, 12, 0)] and "(A-MSDU): 1" in reading.notes


def test_a_fragmented_802_11_frame_is_one_packet(read):
    whole = wireless(udp(CLIENT, SERVER, 500), flags=5)
    rest = whole[:22] + b"\1\0\0\0" + whole[300:]
    reading = read(on_the_air(radiotap(whole[:300]), radiotap(rest)))
    assert reading.counts == [(1, 0, 500, 0)] and "later fragment" in reading.skipped[0][0]
