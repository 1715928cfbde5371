"""From a flow back to its packets."""

import gzip
import struct

import pytest

from forensic_ids import Case
from forensic_ids.errors import UsageError
from forensic_ids.readers.capture import container, tracing
from forensic_ids.readers.capture.tracing import (
    cut_packets,
    flows_holding,
    packet_at,
    packet_filter,
)
from forensic_ids.readers.compression import Content
from tests.captures.build import (
    CLIENT,
    SERVER,
    TUNNEL_ENDS,
    Section,
    connection,
    doubled,
    ethernet,
    fragments,
    medley,
    over_udp,
    pcap,
    timed,
    udp,
)
from tests.captures.wireshark import needs_tshark, tshark
from tests.commands import new_case

VXLAN = b"\x08" + bytes(7)


def without_numbers(flows):
    return [{**flow, "record": 0, "last_record": 0} for flow in flows]


def listed_in(display_filter):
    runs = [run.split("..") for run in display_filter.partition("{")[2][:-1].split(", ")]
    return [n for run in runs for n in range(int(run[0]), int(run[-1]) + 1)]


def test_a_cut_holds_the_same_bytes_and_no_others(tmp_path):
    first, second = timed(connection()), timed(connection(seq=900), start=1)
    (tmp_path / "whole").write_bytes(gzip.compress(pcap(first + second, order=">", nano=True)))
    assert cut_packets(tmp_path / "whole", tmp_path / "cut", [9]) == 8
    assert (tmp_path / "cut").read_bytes() == pcap(second, order=">", nano=True)


@pytest.mark.parametrize("batch", [3, 1000])
def test_a_cut_gives_back_its_flows(read, tmp_path, monkeypatch, batch):
    monkeypatch.setattr(container, "BATCH_PACKETS", batch)
    (tmp_path / "whole").write_bytes(pcap(medley()))
    flows = read(tmp_path / "whole").flows
    for chosen in (flows[::2], flows[1::2]):
        cut_packets(tmp_path / "whole", tmp_path / "cut", [flow["record"] for flow in chosen])
        assert without_numbers(read(tmp_path / "cut").flows) == without_numbers(chosen)


@pytest.mark.parametrize("batch", [3, 1000])
def test_each_packet_leads_to_the_flow_whose_cut_holds_it(read, tmp_path, monkeypatch, batch):
    monkeypatch.setattr(container, "BATCH_PACKETS", batch)
    (source := tmp_path / "whole").write_bytes(pcap(medley()))
    numbers, flows = flows_holding(source, [(1, 10**12)])
    for flow in read(source).flows:
        own = numbers[flows == flow["record"]]
        assert (own[0], own[-1]) == (flow["record"], flow["last_record"])
        assert len(own) == cut_packets(source, tmp_path / "cut", [flow["record"]])


@pytest.mark.parametrize(("batch", "kept"), [(3, 1), (7, 1000)])
def test_the_recorded_flows_place_a_packet_as_the_rules_do(tmp_path, monkeypatch, batch, kept):
    monkeypatch.setattr(container, "BATCH_PACKETS", batch)
    monkeypatch.setattr(tracing, "KEPT_PACKETS", kept)
    again = doubled(timed(connection() + connection(seq=900), start=1))
    (source := tmp_path / "whole").write_bytes(pcap(medley() + again))
    case = Case(new_case(tmp_path / "case", source))
    count = case.analyze().evidence[0].reading.records_read
    numbers, flows = flows_holding(source, [(1, count)])
    holder = dict(zip(numbers.tolist(), flows.tolist(), strict=True))
    for number in range(1, count + 1, 5):
        story = case.explain_flow(f"E001:{number}")
        assert (story.asked.flow and story.record) == holder.get(number)
        if story.asked.flow:
            assert listed_in(story.wireshark_filter) == numbers[flows == story.record].tolist()


def test_reading_stops_after_the_last_packet_that_is_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "BATCH_BYTES", 1000)
    packets = [it for n in range(50) for it in timed(connection(("10.0.0.1", n + 1)), start=n)]
    (source := tmp_path / "whole").write_bytes(pcap(packets))
    sizes, read = [], Content.readinto
    monkeypatch.setattr(Content, "readinto", lambda *it: sizes.append(read(*it)) or sizes[-1])
    assert packet_at(source, 10, lambda _: [(9, 16)]).wireshark_filter == "frame.number in {9..16}"
    assert cut_packets(source, tmp_path / "cut", [9], 16) == 8
    assert sum(sizes) < source.stat().st_size / 2


def test_a_cut_that_stops_early_has_the_fragments_after_the_last_packet(
    read, tmp_path, monkeypatch
):
    monkeypatch.setattr(container, "BATCH_PACKETS", 1)
    pieces = fragments(
        *TUNNEL_ENDS, *over_udp(4789, VXLAN + ethernet(udp(CLIENT, SERVER, 500))), 200
    )
    reading = read(pcap(timed(pieces)))
    assert reading.values("record", "last_record") == [(1, 1)]
    assert cut_packets(reading.source, tmp_path / "cut", [1], 1) == len(pieces) == 3
    assert packet_at(reading.source, 1, lambda _: [(1, 1)]).wireshark_filter.endswith("{1..3}")


def test_ranges_of_packets_may_overlap_and_copies_are_in_no_flow(tmp_path):
    packets = timed(connection()) + timed(connection(seq=900), start=1)
    (source := tmp_path / "whole").write_bytes(pcap(doubled(packets)))
    numbers, flows = flows_holding(source, [(19, 19), (2, 7), (3, 4), (900, 999)])
    assert (numbers.tolist(), flows.tolist()) == ([3, 5, 7, 19], [1, 1, 1, 17])
    assert len(flows_holding(source, [])[0]) == 0


@needs_tshark
def test_a_pcapng_cut_keeps_each_link_and_clock_and_leaves_secrets_out(tmp_path):
    packets = timed(connection(), step=0.125)
    secrets = struct.pack("<II", 0x544C534B, 8) + b"#SECRET\n"
    other = Section().interface().packets(timed(connection(("10.0.0.9", 1))))
    first = Section().interface("raw", 3).block(10, secrets).packets(packets[:4])
    second = Section(">").interface().interface("cooked", 9).packets(packets[4:], interface=1)
    (tmp_path / "whole").write_bytes(other.data + first.data + second.data)
    assert cut_packets(tmp_path / "whole", tmp_path / "cut", [9]) == 8
    fields = "frame.time_epoch", "frame.protocols", "frame.len", "tcp.flags"
    assert tshark(tmp_path / "cut", *fields) == tshark(tmp_path / "whole", *fields)[8:]
    assert b"SECRET" not in (tmp_path / "cut").read_bytes()


def test_a_cut_of_joined_pcap_files_reads_back(read, tmp_path):
    packets = timed(connection())
    (tmp_path / "whole").write_bytes(pcap(packets[:4]) + pcap(packets[4:]))
    cut_packets(tmp_path / "whole", tmp_path / "cut", [1])
    assert (tmp_path / "cut").read_bytes() == pcap(packets)


@pytest.mark.parametrize("records", [[], [2], [1, 99], [2, 9]])
def test_a_packet_that_starts_no_flow_is_refused(tmp_path, records):
    (tmp_path / "whole").write_bytes(pcap(timed(connection() * 2)))
    with pytest.raises(UsageError):
        cut_packets(tmp_path / "whole", tmp_path / "cut", records)
    assert not (tmp_path / "cut").exists()


@needs_tshark
def test_a_filter_selects_exactly_its_flow(read, tmp_path, monkeypatch):
    """Each flow's filter is tried in both forms: the list of packets, and the description."""
    source = tmp_path / "whole"
    source.write_bytes(pcap(medley()))
    for flow in read(source).flows:
        listed = packet_filter(source, flow["record"], flow["last_record"])
        with monkeypatch.context() as patch:
            patch.setattr(tracing, "MOST_RUNS", 0)
            described = packet_filter(source, flow["record"], flow["last_record"])
        found = tshark(source, "frame.number", where=described)
        numbers = listed_in(listed)
        assert [int(number) for (number,) in found] == numbers, described
        assert (numbers[0], numbers[-1]) == (flow["record"], flow["last_record"])
        assert len(numbers) == flow["fwd_packets"] + flow["bwd_packets"]
