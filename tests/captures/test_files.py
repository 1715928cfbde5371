"""Containers, damage and accounting."""

import bz2
import gzip
import lzma
import struct
from datetime import UTC, datetime, timedelta

import pytest

from forensic_ids.readers.compression import zstd
from tests.captures.build import CLIENT, EPOCH, SERVER, Section, connection, pcap, timed, udp

START = datetime.fromtimestamp(EPOCH, UTC)
PACKETS = timed(connection(), start=0.25, step=0.125)
WHOLE = [(5, 3, 30, 500)]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nano", [False, True])
def test_pcap_in_each_byte_order_and_resolution(read, order, nano):
    reading = read(pcap(PACKETS, order=order, nano=nano))
    assert reading.counts == WHOLE
    assert reading.values("start", "duration") == [(START + timedelta(seconds=0.25), 0.875)]
    assert reading.summary.time_resolution == (1e-9 if nano else 1e-6)


def test_nanoseconds_are_kept_in_gaps(read):
    reading = read(pcap(timed(connection(), step=40e-9), nano=True))
    assert reading.values("f.gap_mean") == [(0.04,)]


def test_each_section_and_interface_has_its_own_link_and_clock(read):
    first = Section("<").interface("raw", resolution=3).interface("cooked", resolution=0x80 | 20)
    first.packets(PACKETS[:2]).block(5, bytes(12)).packets(PACKETS[2:4], interface=1)
    second = Section(">").interface("null", resolution=12, offset=EPOCH).interface("vlan", 9)
    second.packets(PACKETS[4:6]).packets(PACKETS[6:], interface=1)
    reading = read(first.data + second.data)
    assert reading.counts == WHOLE
    assert reading.values("f.gap_min", "f.gap_max", "last_record") == [(125_000, 125_000, 8)]
    assert reading.summary.format == "pcapng"


def test_records_are_numbered_as_wireshark_numbers_them(read):
    section = Section().interface().block(0xBAD, bytes(8)).block(4, bytes(4)).packets(PACKETS)
    reading = read(section.block(6, struct.pack("<5I", 9, 0, 0, 0, 0)).data)
    assert reading.values("record", "last_record") == [(2, 9)]
    assert reading.skipped == [
        ("a pcapng record that is not a network packet", 1, 1),
        ("from an interface that the file does not describe", 1, 10),
    ]


def test_a_packet_without_a_time_is_not_given_one(read):
    asker, answerer = ("10.0.0.3", 4000), ("10.0.0.4", 4001)
    section = Section().interface().packets([(1, udp(asker, answerer))])
    reading = read(section.timeless(udp(answerer, asker)).packets(PACKETS).data)
    timeless, ordinary = reading.values("src_ip", "start", "duration", "f.gap_max", "f.packets")
    assert timeless == ("10.0.0.3", None, None, None, 2)
    assert None not in ordinary
    assert "no usable time: 1 (first: packet 2)" in reading.notes


def test_the_clock_offset_is_subtracted(read):
    moved = START - timedelta(seconds=59.75)
    reading = read(pcap(PACKETS), clock_offset=60)
    assert reading.values("start", "clock") == [(moved, moved.replace(tzinfo=None))]


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd])
def test_compression_changes_nothing(read, codec):
    plain = read(pcap(PACKETS)).table.read_bytes()
    assert read(codec.compress(pcap(PACKETS))).table.read_bytes() == plain


@pytest.mark.parametrize(
    "write", [pcap, lambda packets: Section().interface().packets(packets).data]
)
def test_a_capture_cut_inside_a_packet_says_where_it_stopped(read, write):
    reading = read(write(PACKETS[:5])[:-100])
    assert reading.counts == [(3, 1, 30, 0)]
    assert reading.skipped == [("the file ends inside a record", 1, 5)]
    assert f"after packet 4, at byte {len(write(PACKETS[:4]))} " in reading.notes


def test_a_cut_compressed_capture_gives_what_it_holds(read):
    packets = timed(udp((CLIENT[0], port), SERVER) for port in range(2000, 5000))
    reading = read(gzip.compress(pcap(packets))[:-2000])
    assert 2000 < reading.summary.flows < 3000
    assert "the gzip stream is cut short" in reading.notes


def test_an_impossible_length_stops_the_reading(read):
    reading = read(pcap(PACKETS[:3]) + struct.pack("<4I", 0, 0, 2**31, 60) + pcap(PACKETS)[24:])
    assert reading.skipped == [("a record states an impossible length", 1, 4)]
    assert "Whatever follows was not examined" in reading.notes


def test_pcap_files_joined_end_to_end_are_read_as_one(read):
    reading = read(pcap(PACKETS[:4]) + pcap(PACKETS[4:]))
    assert reading.counts == WHOLE
    assert reading.values("duration") == [(0.875,)]
    assert "several pcap files" in reading.notes
    unlike = read(pcap(PACKETS[:4]) + pcap(PACKETS[4:], "raw", order=">", nano=True))
    assert unlike.counts == [(3, 1, 30, 0)]
    assert "a different header is joined" in unlike.notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "neither pcap nor pcapng"),
        (pcap([])[:10], "ends inside its header"),
        (pcap([]), "holds no packets"),
        (Section().interface().data, "holds no packets"),
        (pcap(PACKETS, (189, bytes)), "USB"),
        (pcap(PACKETS, (1, lambda packet: bytes(12) + b"\x08\x06" + bytes(28))), "ARP"),
        (pcap(PACKETS, snap=30), "too short"),
    ],
)
def test_no_flows_is_declined_with_the_cause(read, content, cause):
    assert cause in read(content).summary.declined


def test_an_unread_interface_does_not_hide_the_others(read):
    section = Section().interface((189, bytes)).interface()
    reading = read(section.packets(PACKETS[:2]).packets(PACKETS, interface=1).data)
    assert reading.counts == WHOLE
    assert reading.skipped == [("link type 189 (USB), which fids does not read", 2, 1)]


def test_the_account_stays_short_whatever_the_link_types(read):
    section = Section()
    for index in range(30):
        section.interface((1000 + index, bytes)).packets(PACKETS[:1], index)
    assert read(section.data).skipped[10:] == [
        ("further link types that fids does not read", 20, 11)
    ]
