"""Agreement with Zeek, tshark and CICFlowMeter."""

import csv
from collections import Counter

import pytest

from tests.captures.build import LINKS, Section, connection, timed
from tests.captures.wireshark import needs_tshark, tshark

PROTOCOLS = {"tcp": 6, "udp": 17}
ENDS = "src_ip", "src_port", "dst_ip", "dst_port", "protocol"
ZEEK_COUNTS = "orig_pkts", "resp_pkts", "orig_ip_bytes", "resp_ip_bytes"


def zeek_rows(log):
    lines = log.read_text().splitlines()
    names = next(line for line in lines if line.startswith("#fields")).split("\t")[1:]
    return csv.DictReader((line for line in lines if line[0] != "#"), names, delimiter="\t")


def test_connections_agree_with_zeek(read, shared):
    logs = sorted(shared.glob("formats/capture-and-zeek/*/conn.log"))
    assert logs
    for log in logs:
        theirs = Counter(
            (
                *(row["id.orig_h"], int(row["id.orig_p"]), row["id.resp_h"], int(row["id.resp_p"])),
                *(PROTOCOLS[row["proto"]], *(int(row[name]) for name in ZEEK_COUNTS)),
            )
            for row in zeek_rows(log)
        )
        reading = read(next(log.parent.glob("*.pcap*")))
        counts = "fwd_packets", "bwd_packets", "f.fwd_ip_bytes", "f.bwd_ip_bytes"
        if "a copy" in str(reading.skipped):  # which Zeek counts
            continue
        assert Counter(reading.values(*ENDS, *counts)) == theirs, log


def test_wrapped_connections_agree_with_zeek(read, shared):
    logs = sorted(shared.glob("protocols/wrapped-*/conn.log"))
    assert logs
    for log in logs:
        counts = "fwd_packets", "bwd_packets", "f.fwd_ip_bytes", "f.bwd_ip_bytes"
        ours = read(next(log.parent.glob("*.pcap"))).values("src_ip", "dst_ip", *counts)
        theirs = [
            (row["id.orig_h"], row["id.resp_h"], *(int(row[name]) for name in ZEEK_COUNTS))
            for row in zeek_rows(log)
            if row["id.resp_p"] not in ("4789", "6081")  # Zeek lists the tunnel too
        ]
        assert sorted(ours) == sorted(theirs), log


def outer_packets(path):
    """The number, sender and payload of each packet that tshark finds IP in."""
    fields = [
        "frame.number",
        "frame.protocols",
        "ip.src",
        "ipv6.src",
        "ip.len",
        "ip.hdr_len",
        "ipv6.plen",
    ]
    fields += ["tcp.len", "udp.length", "ipv6.fraghdr.offset"]
    settings = "ip.defragment:FALSE", "ipv6.defragment:FALSE", "tcp.desegment_tcp_streams:FALSE"
    for row in tshark(path, *fields, where="ip || ipv6", settings=settings):
        number, layers, source_4, source_6, length, header, length_6, tcp, udp, offset = row
        layers = [name for name in layers.split(":") if "." not in name]
        outer = next(n for n, name in enumerate(layers) if name in ("ip", "ipv6"))
        is_4, carried = layers[outer] == "ip", "".join(layers[outer + 1 : outer + 2])
        size = int(length) - int(header) if is_4 else int(length_6) - 8 * bool(offset)
        if carried == "tcp":
            size = int(tcp)
        elif carried == "udp" and not offset:
            size = int(udp) - 8
        elif carried in ("udp", "icmp", "icmpv6"):
            size -= 8
        yield int(number), source_4 if is_4 else source_6, size


@needs_tshark
def test_packets_and_bytes_of_each_sender_agree_with_tshark(read, shared):
    paths = [path for path in shared.glob("formats/**/*.pcap*") if "zeek" not in str(path.parent)]
    assert paths
    for path in sorted(paths):
        reading = read(path)
        if "taken out of tunnels" in reading.notes or "a copy" in str(reading.skipped):
            continue
        theirs, ours, numbers = Counter(), Counter(), set()
        for number, sender, size in outer_packets(path):
            theirs.update({(sender, "packets"): 1, (sender, "bytes"): size})
            numbers.add(number)
        for flow in reading.flows:
            for end, side in (("src_ip", "fwd"), ("dst_ip", "bwd")):
                ours.update(
                    {(flow[end], unit): flow[f"{side}_{unit}"] for unit in ("packets", "bytes")}
                )
        assert ours == theirs, path
        assert {n for pair in reading.values("record", "last_record") for n in pair} <= numbers


@needs_tshark
def test_tshark_reads_the_link_layers_that_these_tests_build(tmp_path):
    unknown = "nflog-big-endian", "pktap-macos", "pktmon"
    section, links = Section(), [link for link in LINKS if link not in unknown]
    for index, link in enumerate(links):
        section.interface(link).packets(timed(connection()[3:4]), index)
    (tmp_path / "links").write_bytes(section.data)
    assert tshark(tmp_path / "links", "tcp.len") == [["30"]] * len(links)


def test_features_agree_with_cicflowmeter(read, shared):
    folder = shared / "formats" / "capture-and-cicflowmeter"
    (theirs,) = csv.DictReader((folder / "sample.csv").read_text().splitlines())
    content, end = (folder / "sample.pcap").read_bytes(), 24
    for _ in range(33):  # CICFlowMeter ends the flow there
        end += 16 + int.from_bytes(content[end + 8 : end + 12], "little")
    (ours,) = read(content[:end]).flows
    columns = {
        "duration": "Flow Duration",
        "fwd_payload_bytes": "Total Length of Fwd Packet",
        "bwd_payload_std": "Bwd Packet Length Std",
        "payload_bytes_per_s": "Flow Bytes/s",
        "gap_mean": "Flow IAT Mean",
        "fwd_gap_mean": "Fwd IAT Mean",
        "bwd_gap_total": "Bwd IAT Total",
        "fwd_header_bytes": "Fwd Header Length",
        "psh_packets": "PSH Flag Count",
        "fwd_initial_window": "FWD Init Win Bytes",
    }
    expected = {key: float(theirs[column]) for key, column in columns.items()}
    assert {key: ours[f"f.{key}"] for key in columns} == pytest.approx(expected)
