"""One-way records become conversations, and alerts stay with their flows."""

import shutil
import subprocess

import pytest

from forensic_ids.readers.logs import joining
from tests.tables.samples import VPC, eve_event, json_lines, nfdump_row, table

CLIENT, SERVER = "10.0.0.1:40000", "10.0.0.2:80"
FOOTER = "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n2,360,6,0,0,60\n"


@pytest.fixture(autouse=True)
def _short_spans(monkeypatch):
    monkeypatch.setattr(joining, "_SPAN", 4)


def test_a_reply_is_joined_even_if_it_is_logged_first(read):
    rows = [
        nfdump_row(SERVER, CLIENT, "...AP.SF", 1, packets=5),
        nfdump_row(CLIENT, SERVER, "...AP.SF"),
    ]
    found = read(table(rows) + FOOTER, timezone="UTC")
    names = ("record", "last_record", "src_ip", "fwd_packets", "bwd_packets", "duration", "outcome")
    assert [found[name] for name in names] == [[2], [3], ["10.0.0.1"], [3], [5], [1], ["answered"]]
    assert found.times() == ["2024-03-01 10:00:00"]
    assert (found.summary.records_used, found.skipped) == (2, {"nfdump's summary": (3, 4)})


def test_a_reused_port_gives_two_conversations(read):
    rows = [
        nfdump_row(*ends, flags, second)
        for second in (0, 100)
        for ends, flags in (((CLIENT, SERVER), "......S."), ((SERVER, CLIENT), "...A.R.."))
    ]
    found = read(table([*rows, nfdump_row(CLIENT, "10.0.0.2:81", "......S.")]))
    assert found["last_record"] == [3, 5, None]
    assert found["outcome"] == ["rejected", "rejected", "unanswered"]
    assert found["bwd_packets"] == [3, 3, None]


def test_an_ambiguous_reply_is_not_joined(read):
    rows = [nfdump_row(CLIENT, SERVER, second=n, protocol="UDP") for n in (0, 1)]
    found = read(table([*rows, nfdump_row(SERVER, CLIENT, second=2, protocol="UDP")]))
    assert found["last_record"] == [None] * 3 and found.says("one certain reply (3)")


@pytest.mark.parametrize("header", [False, True])
def test_vpc_flow_logs(read, header):
    names = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes"
    found = read(f"{names} start end action log-status\n" * header + VPC)
    assert (found["dst_port"], found["outcome"]) == ([22, 3389], ["answered", "rejected"])
    assert (found["fwd_bytes"], found["bwd_bytes"]) == ([3000, 40], [4000, None])
    assert found.skipped == {"no traffic in the interval (NODATA)": (1, 4 + header)}
    assert (found.summary.times, found.summary.time_resolution) == ("utc", 60)


def test_suricata_alerts_stay_with_their_flows(read, small_blocks):
    def alert(flow_id, signature, **more):
        return eve_event("alert", flow_id, alert={"signature": signature}, **more)

    back = {"src_ip": "10.0.0.2", "src_port": 80, "dest_ip": "10.0.0.1", "dest_port": 40000}
    events = [
        alert(2**53 + 1, "B", direction="to_server"),
        alert(2**53 + 1, "A", direction="to_client", **back),
        eve_event("dns", 5),
        eve_event("flow", 2**53, tcp={"tcp_flags_ts": "02", "tcp_flags_tc": "14"}),
        eve_event("flow", 2**53 + 1, tcp={"tcp_flags_ts": "1b", "tcp_flags_tc": "1b"}),
        alert(7, "Flow never logged", direction="to_client", **back),
    ]
    found = read(json_lines(events))
    assert (found["record"], found["alerts"]) == ([4, 5, 6], [None, "A\nB", "Flow never logged"])
    assert (found["outcome"], found["dst_port"]) == (["rejected", "answered", None], [80] * 3)
    assert (found["duration"][0], found.times()[0]) == (2.5, "2025-09-16 14:00:00")
    assert found.summary.records_used == 5


@pytest.mark.skipif(not shutil.which("nfpcapd"), reason="needs nfdump")
@pytest.mark.parametrize("form", ["csv", "json"])
def test_nfdumps_own_export_joins_into_the_connections_that_zeek_saw(read, shared, tmp_path, form):
    folder = shared / "formats/capture-and-zeek/wikipedia"
    (stored := tmp_path / "nfcapd").mkdir()
    collect = ["nfpcapd", "-r", folder / "wikipedia.pcap", "-w", stored]
    subprocess.run(collect, check=True, capture_output=True)
    ours = read(subprocess.check_output(["nfdump", "-R", stored, "-o", form]))

    def connections(found):
        names = (
            "src_ip",
            "src_port",
            "dst_ip",
            "dst_port",
            "fwd_packets",
            "bwd_packets",
            "outcome",
        )
        rows = zip(*map(found.__getitem__, names), strict=True)
        return {(*row[:5], row[5] or 0, row[6]) for row in rows if row[6] != "partial"}

    assert len(connections(ours)) > 30
    assert connections(ours) == connections(read(folder / "conn.log"))
