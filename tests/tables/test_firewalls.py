"""The logs of firewalls and clouds, and the KDD tables."""

import json

import pytest

from forensic_ids.flows.protocols import ACK, SYN
from forensic_ids.flows.table import FURTHER, SO_FAR
from tests.tables import firewall_samples as write
from tests.tables.firewall_samples import LOGS, ecs, fortigate, iptables, palo_alto, pfsense
from tests.tables.samples import json_lines, table

SESSION = ("src_ip", "src_port", "dst_ip", "dst_port", "protocol", "duration")
COUNTS = ("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes")
OTHER_LINE = "Mar  4 14:00:00 gate sshd[7]: Connection closed by 192.0.2.9\n"


def rows(found, *columns):
    return list(zip(*(found[column] for column in columns), strict=True))


@pytest.mark.parametrize(
    ("name", "basis"),
    [("palo alto", "frame"), ("palo alto syslog", "frame"), ("fortigate", "ip"), ("ecs", "ip")],
)
def test_a_session_has_its_own_start_and_counts(read, small_blocks, name, basis):
    found = read(LOGS[name], timezone="UTC")
    session = ("10.0.0.1", 40000, "192.0.2.7", 443, 6, 30, 9, 7, 5000, 900, "answered", None)
    assert rows(found, *SESSION, *COUNTS, "outcome", "label") == [session] * 3
    assert found.times() == ["2025-03-04 14:00:00"] * 3
    assert (found.summary.byte_basis, found.summary.cut) == (basis, "connection")


@pytest.mark.parametrize("name", ["windows", "iptables", "pfsense"])
def test_a_dropped_packet_says_nothing_of_a_reply(read, name):
    found = read(LOGS[name], timezone="UTC")
    packet = ("10.0.0.1", 40000, "192.0.2.7", 443, 6, None, 1, None, 60, None, "rejected", SYN)
    assert rows(found, *SESSION, *COUNTS, "outcome", "fwd_flags") == [packet] * 3
    assert found.times() == ["2025-03-04 14:00:00"] * 3
    assert not found.skipped


def test_palo_alto_outcomes_stages_and_other_logs(read):
    lone, reset = {"sent": 1, "back": 1, "into": 60}, ",tcp-rst-from-server"
    lines = {
        palo_alto(**lone, tail=reset): "rejected",
        palo_alto(**lone, tail=""): None,
        palo_alto(tail=reset + ',0,"a,b",' + "," * 70): "answered",
        palo_alto(sent=3, back=3, into=180, repeats=3, tail=reset): "rejected",
        palo_alto(sent=2, back=0, into=0): "unanswered",
        palo_alto(sent=1, back=0, into=0, subtype="start"): None,
        palo_alto(sent=1, back=0, into=0, subtype="drop", action="deny"): "rejected",
        palo_alto(sent=900, back=400, action="reset-both"): "answered",
    }
    found = read(OTHER_LINE + palo_alto(type="THREAT") + "".join(lines))
    assert found["outcome"] == list(lines.values())
    assert found["stage"] == [None] * 5 + [SO_FAR, None, None]
    assert set(found["sensor"]) == {"0071 vsys1"}
    assert sorted(found.skipped.values()) == [(1, 1), (1, 2)]
    assert found.says("repeat count") and found.says("1 in all, first at line 6")


def test_fortigate_interim_denied_and_other_records(read):
    nothing = dict.fromkeys(write.COUNTS, 0)
    found = read(
        fortigate(logid=20, action="accept", clock="eventtime=1741096830")
        + fortigate(action="deny", **nothing)
        + fortigate(action="deny", logid=7, **nothing)
        + fortigate(action="server-rst", sent=1, back=1, into=40)
        + fortigate(type="utm")
        + fortigate(action="ip-conn")
    )
    assert found["stage"] == [SO_FAR, None, None, None]
    assert found["outcome"] == ["answered", "rejected", "partial", "rejected"]
    assert found["fwd_bytes"] == [5000, None, None, 5000]
    assert found.times() == ["2025-03-04 14:00:00"] * 4
    assert found.summary.records_skipped == 2


def test_fortigate_without_a_zone_shows_the_start_and_not_the_time_of_logging(read):
    assert read(fortigate(clock=""))["start_as_written"] == ["2025-03-04 15:00:00"]


def test_a_quoted_value_cannot_forge_a_field(read):
    forged = fortigate(user=r"a\" srcip=203.0.113.1 sentbyte=1 \\")
    in_cells = (
        '"logid=""0000000013""","","type=traffic","srcip=10.0.0.1","dstip=::1","sentbyte=5000"'
    )
    assert rows(read(forged + in_cells), "src_ip", "fwd_bytes") == [("10.0.0.1", 5000)] * 2


def test_iptables_tells_probes_from_other_packets(read):
    quoted = (
        "[SRC=192.0.2.7 DST=10.9.9.9 LEN=40 PROTO=TCP SPT=1 DPT=2 WINDOW=1 RES=0x00 SYN URGP=0 ]"
    )
    lines = {
        iptables(rest="PROTO=TCP SPT=443 DPT=40000 WINDOW=0 RES=0x00 ACK URGP=0"): "partial",
        iptables(rest=f"PROTO=ICMP TYPE=3 CODE=1 {quoted}"): "partial",
        iptables(rest="PROTO=ICMP TYPE=8 CODE=0 ID=1 SEQ=1"): "rejected",
        iptables(rest="PROTO=UDP SPT=53 DPT=40000 LEN=40"): "partial",
        iptables(rest="FRAG:185 PROTO=UDP"): "partial",
        iptables(prefix="[WAN-10-D]", rest="PROTO=UDP SPT=40000 DPT=53 LEN=40"): "rejected",
        iptables(prefix="[UFW ALLOW] "): None,
        iptables(prefix="", head="2025-03-04T14:00:00Z drop-zone"): None,
    }
    found = read("".join(lines))
    assert found["outcome"] == list(lines.values())
    assert found["fwd_flags"][:2] == [ACK, None]
    error = rows(found, "src_ip", "dst_port", "icmp_type", "icmp_code", "fwd_bytes")[1]
    assert error == ("10.0.0.1", None, 3, 1, 60)
    assert set(found["fwd_bytes"]) == {60}
    assert found.says("whether they were blocked: 1 in all, first at line 8")


def test_firewall_lines_are_found_far_into_a_system_log(read):
    content = OTHER_LINE * 20_000 + iptables() * 2 + pfsense()
    found = read(content)
    assert found["record"] == [20_001, 20_002]
    assert any("--dialect pfsense" in reason for reason in found.skipped)
    assert read(content, dialect="pfsense")["record"] == [20_003]
    assert "It is a system log, but no line" in read(OTHER_LINE * 9).summary.declined


def test_pfsense_over_ipv6_and_with_the_old_syslog_header(read):
    head = "<134>Mar  4 14:00:00 filterlog[7]:"
    six = {"ip": "6,0x00,0x1,64,UDP,17,32", "src": "2001:db8::1", "dst": "2001:db8::2"}
    found = read(
        pfsense(head=head, rest="546,547,32", action="pass", **six)
        + pfsense(head=head, ip="4,0x0,,64,1,0,DF,1,icmp,84", rest="unreachport,10.0.0.1,UDP,53")
        + pfsense(head=head, rest="443,40000,0,FA,1,1,512,,"),
        timezone="UTC",
        year=2025,
    )
    assert rows(found, "dst_port", "fwd_bytes", "icmp_type", "outcome", "sensor") == [
        (547, 72, None, None, "em0"),
        (None, 84, 3, "partial", "em0"),
        (40000, 60, None, "partial", "em0"),
    ]
    assert found.times() == ["2025-03-04 14:00:00"] * 3


def test_windows_counts_nothing_of_an_allowed_connection(read):
    lost = "2025-03-04 14:00:01 INFO-EVENTS-LOST - - - - - - - - - - - - 9 -\r\n"
    allowed, late = write.windows(action="ALLOW", size=0, flags="-"), write.windows(flags="AR")
    found = read(write.WINDOWS_HEADER + "\0" * 900 + allowed + late + lost)
    assert rows(found, "fwd_packets", "outcome") == [(None, None), (1, "partial")]
    assert found.skipped == {"Windows lost records here (INFO-EVENTS-LOST)": (1, 8)}


@pytest.mark.parametrize("indent", [None, 2])
def test_azure_tuples_of_each_version(read, small_blocks, indent):
    ends = "10.0.0.1,192.0.2.7,40000,443"
    records = [
        write.nsg(f"1741096800,{ends},U,I,D", f"1741096800,{ends},T,O,A,B,,,,", write.AZURE_TUPLE),
        write.vnet(*(f"1741096800500,{ends},6,I,{it},NX,0,0,0,0" for it in "BDC")),
    ]
    found = read(json.dumps({"records": records * 4}, indent=indent))
    assert found["record"] == list(range(1, 25))
    assert rows(found, "protocol", "fwd_bytes", "bwd_bytes", "outcome", "stage", "fwd_flags")[
        :6
    ] == [
        (17, None, None, "rejected", None, None),
        (6, None, None, None, None, SYN),
        (6, 5000, 900, "answered", FURTHER, None),
        (6, None, None, None, None, SYN),
        (6, None, None, "rejected", None, SYN),
        (6, 0, 0, None, FURTHER, None),
    ]
    assert found["sensor"][2:4] == ["020000000001", "020000000002"]
    assert found.times()[2:4] == ["2025-03-04 14:00:00", "2025-03-04 14:00:00.500000"]


def test_gcp_joins_the_two_directions_that_one_machine_reported(read):
    client, server = "10.0.0.1:40000", "10.0.0.2:443"
    ways = [(client, server, "SRC", 5000), (client, server, "DEST", 5001)]
    ways += [(server, client, "SRC", 901), (server, client, "DEST", 900)]
    found = read(json_lines([write.gcp(*way) for way in ways]))
    assert rows(found, "sensor", "dst_port", "fwd_bytes", "bwd_bytes") == [
        ("10.0.0.1", 443, 5000, 900),
        ("10.0.0.2", 443, 5001, 901),
    ]
    assert found.summary.byte_basis == "payload"


def test_the_data_set_says_what_elastic_fields_mean(read):
    refused = ecs(zeek={"connection": {"state": "REJ"}})
    found = read(json_lines([refused, ecs("zeek.dns"), ecs()]))
    assert rows(found, "record", "outcome") == [(1, "rejected"), (3, "answered")]
    assert read(json_lines([ecs("panw.panos")])).summary.byte_basis == "frame"
    assert read(json_lines([ecs("panw.panos"), ecs()])).summary.byte_basis is None
    assert read(json_lines([ecs("fortinet.firewall")])).times() == ["2025-03-04 13:59:30"]
    client, server = {"ip": "10.0.0.1", "port": 40000}, {"ip": "10.0.0.2", "port": 443}
    ways = [(client | {"bytes": 5000}, server), (server | {"bytes": 900}, client)]
    found = read(json_lines([ecs("aws.vpcflow", source=a, destination=b) for a, b in ways]))
    assert (rows(found, "fwd_bytes", "bwd_bytes"), found.summary.cut) == ([(5000, 900)], "interval")


@pytest.mark.parametrize(
    ("size", "duration", "expected"),
    [('"5,000"', '"30,000,000,000"', (5000, 30)), ("1.5KB", "30000.0", (1536, None))],
)
def test_kibana_formats_its_numbers(read, size, duration, expected):
    row = {"@timestamp": '"Mar 4, 2025 @ 14:00:00.000"', "event.start": "-", "source.ip": "::1"}
    row |= {"destination.ip": "::2", "source.port": '"40,000"', "destination.bytes": 9}
    found = read(table([row | {"source.bytes": size, "event.duration": duration}]), timezone="UTC")
    assert rows(found, "src_port", "fwd_bytes", "duration") == [(40000, *expected)]
    assert found.times() == ["2025-03-04 14:00:00"]


def test_kdd_is_the_same_with_or_without_header_and_difficulty(read):
    bare = read(LOGS["kdd"])
    assert rows(bare, "label", "fwd_bytes", "duration") == [
        (label, 181, 2) for label in ("benign", "Neptune", "Neptune")
    ]
    assert len(bare.summary.features) == 41
    assert read(write.kdd("normal.") + write.kdd("neptune.") * 2).table == bare.table
    headed = read(",".join([*bare.keys, "class", "level"]) + "\n" + LOGS["kdd"])
    assert headed.table.drop_columns("record") == bare.table.drop_columns("record")
