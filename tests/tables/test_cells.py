"""Ports and addresses as tools print them."""

import pytest

from tests.tables.samples import table


def test_ports_may_have_the_names_of_their_services(read):
    named = {"http-alt": 8080, "ms-sql-s": 1433, "MySQL": 3306, "postgresql": 5432, "rfb": 5900}
    named |= {"imap2": 143, "www": 80, "no-such-service": None}
    rows = [{"src_ip": "10.0.0.1", "dst_ip": "10.0.0.2", "dst_port": name} for name in named]
    assert read(table(rows))["dst_port"] == list(named.values())


def test_zeros_in_the_column_of_one_ip_version_do_not_hide_the_other(read):
    counts = dict.fromkeys(("IN_BYTES", "IN_PKTS", "OUT_BYTES", "OUT_PKTS"), 1)
    pairs = [("192.0.2.1", "::"), ("0.0.0.0", "2001:db8::1"), ("0.0.0.0", "::")]
    rows = [{"IPV4_SRC_ADDR": four, "IPV6_SRC_ADDR": six} | counts for four, six in pairs]
    assert read(table(rows))["src_ip"] == ["192.0.2.1", "2001:db8::1", "0.0.0.0"]


@pytest.mark.parametrize("mark", ",.")
def test_millions_show_which_mark_groups_the_thousands(read, mark):
    row = {"src_ip": "192.168.100.200", "dst_ip": "::1", "dst_port": f"8{mark}080"}
    found = read(table([row | {"size": f"80{mark}000{mark}000"}], ";"))
    assert (found["dst_port"], found["column.size"]) == ([8080], [80_000_000])
