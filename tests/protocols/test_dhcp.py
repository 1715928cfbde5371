"""DHCP and DHCPv6."""

import json
import struct
from ipaddress import ip_address

import pytest

from tests.protocols.dns_messages import dhcp, dhcp_options, name
from tests.protocols.talks import DOWN, UP, fuzz, said, udp, zeek_log

MAC = "08:00:27:00:00:0a"
NETWORK = [(1, b"\xff\xff\xff\0"), (3, b"\n\0\0\xfe\n\0\0\xfd"), (15, b"lan\0"), (51, b"\0\0\1\0")]
LEASE = [
    (UP, dhcp(1, [(12, b"Desk"), (60, b"MSFT 5.0"), (50, b"\n\0\0\7"), (51, b"\0\0\0\1")])),
    (DOWN, dhcp(2, yours="10.0.0.7")),
    (UP, dhcp(3, [(81, b"\4\0\0" + name("Desk.example.org"))])),
    (DOWN, dhcp(5, [*NETWORK, (12, b"given")], yours="10.0.0.8")),
    (UP, dhcp(8, [(81, b"\0\0\0Desk.")], held="10.0.0.8")),
]


def v6(*options):
    return b"".join(struct.pack(">HH", code, len(value)) + value for code, value in options)


def v6_lease(text, seconds):
    return 3, bytes(12) + v6((5, ip_address(text).packed + struct.pack(">II", seconds, seconds)))


DUID = (1, bytes.fromhex("0003000108002700000b"))
SOLICIT = b"\1abc" + v6(DUID, (39, b"\0\4Desk"), v6_lease("2001:db8::5", 0))
LEASE_V6 = [
    (UP, SOLICIT),
    (UP, b"\x0c" + bytes(33) + v6((79, bytes.fromhex("000108002700000a")), (9, SOLICIT))),
    (DOWN, b"\7abc" + v6(DUID, v6_lease("2001:db8::5", 0), v6_lease("2001:db8::6", 90))),
]
LINK = {"client": ("fe80::1", 546), "server": ("fe80::2", 547)}


def test_an_address_is_one_that_is_granted_or_held_and_a_name_is_the_clients_own():
    found = said(udp(LEASE))
    columns = "messages", "address", "host_name", "domain", "vendor", "lease_seconds"
    assert found.values("dhcp", *columns) == [
        ("DISCOVER", None, "Desk", None, "MSFT 5.0", None),
        ("OFFER", None, None, None, None, None),
        ("REQUEST", None, "Desk", "example.org", None, None),
        ("ACK", "10.0.0.8", None, "lan", None, 256),
        ("INFORM", "10.0.0.8", "Desk", None, None, None),
    ]
    assert set(found.values("dhcp", "src_ip", "mac")) == {("10.0.0.1", MAC)}
    network = found.values("dhcp", "subnet_mask", "routers")[3]
    assert network == ("255.255.255.0", ["10.0.0.254", "10.0.0.253"])


def test_options_go_on_in_other_fields_and_one_that_is_cut_is_left_out():
    split = dhcp(3, [(52, b"\1"), (12, b"Front")], file=dhcp_options([(12, b"Desk")]))
    found = said(udp([(UP, split), (UP, dhcp(3, [(12, b"FrontDesk")])[:-3])]))
    assert found.values("dhcp", "host_name") == [("FrontDesk",), (None,)]


def test_a_relay_speaks_for_several_clients_and_a_lease_query_holds_no_address():
    turns = [(DOWN, dhcp(5, yours="10.1.0.8", mac="08002700000b")), (UP, dhcp(10, held="10.1.0.9"))]
    found = said(udp(turns, ("10.1.0.1", 67), ("10.0.0.2", 67)))
    assert found.values("dhcp", "src_ip", "mac", "address") == [
        ("10.1.0.1", "08:00:27:00:00:0b", "10.1.0.8"),
        ("10.1.0.1", MAC, None),
    ]


def test_version_6_takes_a_mac_only_from_a_relay():
    columns = "src_ip", "messages", "mac", "host_name", "address", "lease_seconds"
    assert said(udp(LEASE_V6, **LINK)).values("dhcp", *columns) == [
        ("fe80::1", "SOLICIT", None, "Desk", None, None),
        ("fe80::1", "SOLICIT", MAC, "Desk", None, None),
        ("fe80::1", "REPLY", None, None, "2001:db8::6", 90),
    ]


def _over_version_6(turns, client):
    return udp(turns, (f"fe80::ffff:{client[0]}", 546), LINK["server"])


@pytest.mark.parametrize(("turns", "over"), [(LEASE, udp), (LEASE_V6, _over_version_6)])
def test_damaged_messages_are_read_or_counted(turns, over):
    found = fuzz(turns, over)
    assert found["dhcp"]
    assert any("malformed DHCP" in it for it in found.problems)


@pytest.mark.parametrize("folder", ["dhcp-all-msg-types", "dhcp-inform"])
def test_rows_agree_with_zeek(shared, folder):
    """Zeek sums up an exchange in one line."""
    folder = shared / "protocols" / folder
    rows = iter(said(next(folder.glob("*.pcap")))["dhcp"])
    for line in zeek_log(folder / "dhcp.log"):
        own = {kind: next(rows) for kind in line["msg_types"].split(",")}
        assert all((it["messages"], it["mac"]) == (kind, line["mac"]) for kind, it in own.items())
        assert next(iter(own.values()))["host_name"] == line["host_name"]
        if line["assigned_addr"]:
            granted = line["assigned_addr"], line["domain"], float(line["lease_time"])
            assert tuple(own["ACK"][it] for it in ("address", "domain", "lease_seconds")) == granted
    assert next(rows, None) is None


@pytest.mark.parametrize("case", ["incidents/infected-workstation", "benign/windows-11-start"])
def test_a_real_machine_shows_its_name_and_address(shared, case):
    (host,) = json.loads((shared / case / "answer.json").read_text())["hosts"]
    found = said(next((shared / case).glob("evidence/*.pcap")))
    assert (host["mac"], host["name"]) in found.values("dhcp", "mac", "host_name")
    assert (host["mac"], host["ip"]) in found.values("dhcp", "mac", "address")
    assert (host["ip"], host["name"].upper()) in found.values("own_names", "address", "name")
