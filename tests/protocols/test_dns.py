"""DNS, mDNS, LLMNR and NetBIOS names."""

import random
import re
from ipaddress import IPv6Address

import pytest

from forensic_ids.readers.protocols import spelling
from forensic_ids.readers.protocols.dns import waiting
from tests.captures import build
from tests.protocols import dns_messages as dns
from tests.protocols.dns_messages import SAME_NAME, framed, message, name, query, record, reply
from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp, udp, zeek_log

OWN = "10.0.0.1"
RESOLVER = {"client": (OWN, 40000), "server": ("10.0.0.2", 53)}
MDNS = {"client": (OWN, 5353), "server": ("224.0.0.251", 5353)}
NBNS = {"client": (OWN, 137), "server": ("10.0.0.2", 137)}

ALIAS = record(SAME_NAME, dns.CNAME, b"\3WEB\xc0\x10", 30)
LOOKUP = [(UP, query("www.Example.org")), (DOWN, reply("www.example.ORG", ALIAS, "192.0.2.1"))]
START = record("example.org", dns.SOA, name("ns.example.org") * 2 + bytes(20))
TRANSFER = [
    (UP, framed(query("example.org", dns.AXFR))),
    (DOWN, framed(reply("example.org", START, kind=dns.AXFR))),
    (DOWN, framed(reply(None, dns.address("a.example.org", "192.0.2.1"), START))),
]
NODE = [(b"PC", 0, 4), (b"PC", 0x20, 4), (b"OFFICE", 0, 0x84), (b"ALICE", 3, 4), (b"OLD", 0, 12)]
TABLE = b"\5" + b"".join(it.ljust(15) + bytes([last, flags, 0]) for it, last, flags in NODE)
STATUS = [
    (DOWN, query(dns.netbios("*"), dns.NBSTAT)),
    (UP, reply(None, record(dns.netbios("*"), dns.NBSTAT, TABLE + bytes(46)))),
]
SERVICE = record("Shelf._smb._tcp.local", dns.SRV, bytes(6) + name("Shelf.local"))
ANNOUNCED = [(UP, reply(None, SERVICE, dns.address("Shelf.local", OWN)))]


def asked(turns, *columns, **ends):
    return said(udp(turns, **RESOLVER | ends)).values("dns", *columns)


def claimed(turns, **ends):
    return said(udp(turns, **ends)).values("own_names", "address", "name", "protocol")


@pytest.mark.parametrize("port", [53, 4444])
def test_a_question_is_one_row_with_its_answer_on_any_port(port):
    columns = "record", "src_ip", "protocol", "query", "type", "rcode", "answers", "ttl", "asked"
    assert asked(LOOKUP, *columns, server=("10.0.0.2", port)) == [
        (
            1,
            OWN,
            "dns",
            "www.example.org",
            "A",
            "NOERROR",
            ["web.example.org", "192.0.2.1"],
            30,
            True,
        )
    ]


def test_a_reply_goes_to_the_latest_question_that_fits_or_stands_alone():
    turns = [(UP, query("a.org")), (UP, query("a.org")), (UP, query("b.org", number=8))]
    turns += [(DOWN, reply("a.org", "192.0.2.1")), (DOWN, reply("c.org", code=3, number=8))]
    turns += [(UP, query("d.org", number=9)), (DOWN, reply(None, code=1, number=9))]
    assert asked(turns, "record", "src_ip", "query", "rcode", "answers", "asked") == [
        (1, OWN, "a.org", None, None, True),
        (2, OWN, "a.org", "NOERROR", ["192.0.2.1"], True),
        (3, OWN, "b.org", None, None, True),
        (5, OWN, "c.org", "NXDOMAIN", [], False),
        (6, OWN, "d.org", "FORMERR", [], True),
    ]
    assert asked(LOOKUP[1:], "src_ip", "asked") == [(OWN, False)]


def test_a_second_reply_has_a_row_only_if_it_says_something_else():
    true, forged = ["192.0.2.1", "192.0.2.2"], ["203.0.113.9"]
    turns = [(UP, query("a.org")), (UP, query("b.org", number=8)), (DOWN, reply("a.org", *true))]
    turns += [(DOWN, reply("b.org", code=3, number=8)), (DOWN, reply("a.org", *true[::-1]))]
    turns += [(DOWN, reply("a.org", *forged))] * 2 + [(DOWN, reply("b.org", code=3, number=8))]
    assert asked(turns, "query", "answers", "asked") == [
        ("a.org", true, True),
        ("b.org", [], True),
        ("a.org", forged, False),
    ]


def test_a_like_reply_is_another_look_up_if_it_is_late_or_no_question_was_seen():
    assert asked(LOOKUP[1:] * 2, "asked") == [(False,), (False,)]
    packets = udp(LOOKUP, **RESOLVER)
    late = build.pcap(build.timed(packets, 0) + build.timed(packets[1:], 11))
    assert said(late).values("dns", "asked") == [(True,), (False,)]


def test_edns_extends_the_reply_code():
    extra = [record("", 41, b"", ttl=1 << 24)]
    assert asked([(DOWN, message([("a.org", dns.A)], (), extra, 0x8007))], "rcode") == [
        ("BADCOOKIE",)
    ]


def test_several_questions_share_out_the_answers():
    questions = [("a.org", dns.A), ("b.org", dns.AAAA)]
    answers = [dns.address("b.org", "2001:db8::1"), dns.address("a.org", "192.0.2.1")]
    turns = [(UP, message(questions)), (DOWN, message(questions, answers, flags=0x8000))]
    assert asked(turns, "query", "answers") == [
        ("a.org", ["192.0.2.1"]),
        ("b.org", ["2001:db8::1"]),
    ]


def test_odd_bytes_are_spelled_out_and_tokens_are_not_kept():
    odd = [b"A.b\\\xff\0", b"org"]
    kinds = (dns.TXT, b"\2a\n\1b"), (dns.NULL, b"\0z"), (65399, b"\1"), (dns.TKEY, b"token")
    answers = [record(SAME_NAME, *it) for it in (*kinds, (dns.MX, b"\0\5" + name("m.org")))]
    turns = [(UP, query(odd, dns.ANY)), (DOWN, reply(odd, *answers, kind=dns.ANY))]
    assert asked(turns, "query", "answers") == [
        (r"a\x2eb\x5c\xff\x00.org", [r"a\x0ab", r"\x00z", r"TYPE65399 \x01", "TKEY", "m.org"])
    ]
    assert asked([(UP, query("", dns.NS))], "query", "type") == [("", "NS")]
    assert asked([(UP, query("Café.local"))], "query", **MDNS) == [("café.local",)]


def test_addresses_have_their_standard_form():
    chance = random.Random(0)
    for _ in range(2000):
        data = b"".join(chance.choice((b"\0\0", b"\0\0", b"\0\x10", b"\xab\0")) for _ in range(8))
        assert spelling.address(data) == str(IPv6Address(data))
    assert spelling.address(IPv6Address("::ffff:1.2.3.4").packed) == "::ffff:1.2.3.4"


def test_updates_registrations_and_announcements_ask_nothing():
    update = udp([(UP, message([("example.org", dns.SOA)], flags=5 << 11))], **RESOLVER)
    registration = udp([(UP, dns.registration("PC", OWN))], **NBNS)
    found = said(update + registration + udp(ANNOUNCED, **MDNS))
    assert found.values("services", "service") == [("dns",), ("nbns",), ("mdns",)]
    assert not found["dns"]


def test_a_loop_or_a_cut_is_counted_and_keeps_what_came_before():
    whole = reply("a.org", "192.0.2.1", "192.0.2.2")
    loop = reply("a.org", record(SAME_NAME, dns.CNAME, b"\xc0\x23"))
    found = said(udp([(DOWN, whole[:-2]), (DOWN, loop), (UP, query([b"a" * 63] * 4))], **RESOLVER))
    assert found.values("dns", "answers") == [(["192.0.2.1"],), (None,)]
    assert found.problems == {"a malformed DNS message": 3}


def test_a_question_that_can_wait_no_longer_is_still_recorded(monkeypatch):
    monkeypatch.setattr(waiting, "MOST_IDENTIFIERS", 2)
    turns = [(UP, query(f"{it}.org", number=max(it, 40))) for it in range(45)]
    rows = asked([*turns, (DOWN, reply("0.org", number=40))], "query", "asked")
    assert rows == [*((f"{it}.org", True) for it in range(45)), ("0.org", False)]


def test_over_tcp_replies_come_in_any_order_and_reading_resumes_after_a_gap():
    long = "x" * 60 + ".org"
    turns = [(UP, framed(query(long), query("b.org", number=8)))]
    turns += [(DOWN, framed(reply("b.org", "192.0.2.2", number=8), reply(long, "192.0.2.1")))]
    found = said_however_it_is_cut(turns)
    answers = dict(found.values("dns", "query", "answers"))
    assert answers == {long: ["192.0.2.1"], "b.org": ["192.0.2.2"]}
    packets = tcp(turns, size=30)
    del packets[7]
    assert sorted(said(packets).values("dns", "query", "answers")) == [
        ("b.org", None),
        (long, ["192.0.2.1"]),
    ]


def test_a_zone_transfer_is_one_row_with_a_limit():
    found = said_however_it_is_cut(TRANSFER)
    assert found.values("dns", "type", "answers") == [
        ("AXFR", ["ns.example.org", "192.0.2.1", "ns.example.org"])
    ]
    found = said(tcp(TRANSFER + TRANSFER[2:] * 600))
    assert [len(it["answers"]) for it in found["dns"]] == [1000]
    assert found.problems == {"a DNS message or zone transfer has over 1,000 records": 1}


def test_either_end_of_netbios_can_ask():
    answer = reply(None, dns.netbios_address(dns.netbios("FILES", 0x20), "10.0.0.9"), number=1)
    turns = [(UP, query(dns.netbios("FILES", 0x20), dns.NB, 1)), (DOWN, answer), *STATUS]
    assert asked(turns, "src_ip", "protocol", "query", "type", "answers", **NBNS) == [
        (OWN, "nbns", "files", "NB", ["10.0.0.9"]),
        ("10.0.0.2", "nbns", "*", "NBSTAT", ["pc", "office", "alice", "old"]),
    ]


def test_netbios_names_are_claimed_only_for_the_sender_and_as_a_machine():
    others = [
        dns.registration("OFFICE", OWN, group=True),
        dns.registration("ALICE", OWN, last=3),
        dns.registration("OTHER", "10.0.0.9"),
        dns.registration("RELEASED", OWN, opcode=6),
    ]
    turns = [(UP, it) for it in (*others, dns.registration("DESK", OWN, opcode=8))]
    assert claimed(turns + STATUS, **NBNS) == [(OWN, "DESK", "nbns"), (OWN, "PC", "nbns")]
    turns = [(UP, dns.announcement("DESK", OWN)), (UP, dns.announcement("FAR", "10.9.9.9"))]
    assert claimed(turns, **NBNS) == [(OWN, "DESK", "browser")]


def test_mdns_names_are_claimed_by_a_probe_a_service_or_a_reverse_record():
    probed = [(UP, query("Desk.local", dns.ANY))]
    probed += [(UP, reply(None, dns.address("Desk.local", it))) for it in (OWN, "10.0.0.9")]
    pointers = [
        record(f"{it}.0.0.10.in-addr.arpa", dns.PTR, name(f"pc{it}.local")) for it in (1, 9)
    ]
    goodbye = reply(None, dns.address("Desk.local", OWN, ttl=0))
    turns = [*probed, *ANNOUNCED, (UP, reply(None, *pointers)), (UP, goodbye)]
    assert claimed(turns, **MDNS) == [
        (OWN, it, "mdns") for it in ("Desk.local", "Shelf.local", "pc1.local")
    ]


def test_a_poisoner_gets_rows_of_answers_and_no_name():
    answers = {
        137: reply(None, dns.netbios_address(dns.netbios("WPAD"), OWN)),
        5353: reply(None, dns.address("wpad.local", OWN)),
        5355: reply("wpad", OWN),
    }
    sent = [udp([(UP, it)], (OWN, port), ("10.0.0.7", port))[0] for port, it in answers.items()]
    found = said(sent + udp([(UP, answers[5353])], **MDNS))
    assert found.values("dns", "src_ip", "protocol", "query", "answers", "asked") == [
        ("10.0.0.7", *it, [OWN], False)
        for it in (("nbns", "wpad"), ("mdns", "wpad.local"), ("llmnr", "wpad"))
    ]
    assert not found["own_names"]


def test_other_bytes_on_these_ports_are_not_taken_for_names():
    chance, packets = random.Random(0), []
    for port in range(1024, 4024):
        data = bytes(chance.choice((0, 0, 0, 1, chance.randrange(256))) for _ in range(80))
        server = "10.0.0.2", chance.choice((53, 137, 138, 5353, 5355))
        packets += udp([(UP, chance.randbytes(80) if port % 2 else data)], (OWN, port), server)
    assert not said(build.pcap(build.timed(packets)))["services"]


@pytest.mark.parametrize(
    ("turns", "over", "ends"),
    [
        (LOOKUP, udp, RESOLVER),
        (TRANSFER, tcp, RESOLVER),
        ([(UP, query("Shelf.local", dns.ANY)), *ANNOUNCED], udp, MDNS),
        ([(UP, dns.registration("PC", OWN)), *STATUS], udp, NBNS),
    ],
)
def test_damaged_messages_are_read_or_counted(turns, over, ends):
    found = fuzz(turns, over, **ends)
    assert found["dns"]
    assert any("malformed" in it for it in found.problems)


def _as_zeek_says(row):
    """Zeek writes a TXT record as its strings with their lengths, and numbers RRSIG's type."""
    answers = re.sub(r" ?TXT \d+ ", "", row["answers"] or "")
    answers = answers.replace("RRSIG 1 ", "RRSIG A ").replace("RRSIG 5 ", "RRSIG CNAME ")
    return row["id.orig_h"], row["query"], row["rcode_name"] or "", answers


def test_rows_agree_with_zeek(shared):
    logs = sorted(shared.glob("protocols/*/dns.log"))
    assert logs
    for log in logs:
        expected = sorted(map(_as_zeek_says, zeek_log(log)))
        if log.parent.name == "dns-duplicate-responses":  # fids takes the second for a copy
            expected = expected[:1]
        rows = said(next(log.parent.glob("*.pcap"))).values(
            "dns", "src_ip", "query", "rcode", "answers"
        )
        assert sorted((*it[:2], it[2] or "", ",".join(it[3] or ())) for it in rows) == expected
