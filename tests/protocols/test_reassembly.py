"""What a dissector is fed, whatever the packets did."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids.flows.content import Ftp
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.readers.protocols import dissection, ordering
from forensic_ids.readers.protocols.cutting import Cutter, line
from forensic_ids.readers.protocols.dissector import Dissector, Sender
from tests.captures import build
from tests.protocols.talks import DOWN, UP, disturbed, said, said_however_it_is_cut, tcp, udp


class Lines(Dissector):
    """A row for each line, and for each gap."""

    name, transports, opening = "lines", (TCP, UDP), rb"HELLO|WELCOME"

    @classmethod
    def recognise(cls, data, talk):
        return Sender.CLIENT if data.startswith(b"H") else Sender.SERVER

    def __init__(self, talk):
        super().__init__(talk)
        self.cutters = {way: Cutter(talk, line, 5000, "a long line") for way in (UP, DOWN)}
        self.count = 0

    def row(self, place, from_client, text):
        self.count += 1
        self.talk.emit(place, Ftp("up" if from_client else "down", text, reply=self.count))

    def feed(self, from_client, data):
        cutter = self.cutters[from_client]
        for place, message in cutter.cut(data):
            self.row(place, from_client, message.decode().strip())
            if message == b"AGAIN\n":
                self.talk.switch(cutter.offset)
                return

    def gap(self, from_client, size):
        self.cutters[from_client].waiting.clear()
        self.row(self.talk.at(), from_client, f"gap of {size}")


@pytest.fixture(autouse=True, scope="module")
def _only_lines():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dissection, "DISSECTORS", (Lines,))
        yield


def heard(found):
    return [row[1:] for row in sorted(found.values("ftp", "reply", "command", "path"))]


def talk(*lines):
    return [(number % 2 == 0, text.encode() + b"\n") for number, text in enumerate(lines)]


def expected(*lines):
    return [("down" if number % 2 else "up", text) for number, text in enumerate(lines)]


@given(st.integers(0, 10**6), st.integers(5, 200))
def test_repeats_disorder_and_a_change_of_file_change_nothing(seed, size):
    chance = random.Random(seed)
    lines = ["HELLO", *(chance.randbytes(chance.randrange(1, 300)).hex() for _ in range(12))]
    packets = disturbed(tcp(talk(*lines), size=size), seed)
    cut = chance.randrange(1, len(packets))
    found = said(packets[:cut], packets[cut:])
    assert (heard(found), found.problems) == (expected(*lines), {})


def test_a_row_names_the_packet_in_which_its_message_begins():
    packets = tcp([(UP, b"HELLO you\nsecond\n"), (UP, b"third\n"), (DOWN, b"bye\n")], size=8)
    found = said(packets[:6], packets[6:])
    assert found.values("ftp", "evidence", "record", "path") == [
        ("E001", 4, "HELLO you"),
        ("E001", 5, "second"),
        ("E002", 1, "third"),
        ("E002", 2, "bye"),
    ]
    assert set(found.values("ftp", "src_ip", "dst_port")) == {("10.0.0.1", 80)}


def test_lost_and_snapped_bytes_are_gaps_in_their_place():
    packets = tcp(talk("HELLO", "lost", "next", "x" * 100, "last"))
    found = said(build.pcap(build.timed(packets[:4] + packets[5:]), snap=94))
    assert heard(found) == [
        ("up", "HELLO"),
        ("down", "gap of 5"),
        ("up", "next"),
        ("down", "gap of 61"),
        ("up", "last"),
    ]
    assert found.problems == {"bytes of LINES traffic are not in the capture": 2}


def test_of_two_versions_of_the_same_bytes_the_first_stands():
    honest, other = tcp(talk("HELLO", "true")), tcp(talk("HELLO", "fake"))
    assert heard(said(honest[:5] + other[4:])) == expected("HELLO", "true")


def test_a_connection_is_joined_midway_or_from_its_replies_alone():
    packets = tcp([(DOWN, bytes(3000)), (DOWN, b"WELCOME\n"), (UP, b"thanks\n")])
    found = said(packets[4:])
    assert heard(found) == [("down", "WELCOME"), ("up", "thanks")]
    assert found.values("services", "src_ip", "service") == [("10.0.0.1", "lines")]
    replies = tcp(talk("HELLO", "WELCOME", "a", "b"))[4:7:2]
    assert heard(said(replies)) == [("down", "WELCOME"), ("down", "b")]


def test_a_protocol_is_found_after_a_prelude_and_after_a_switch():
    turns = [*talk("\5\1", "\5\0"), (UP, b"HELLO\nAGAIN\nHELLO there\n")]
    found = said_however_it_is_cut(turns)
    assert [it["path"] for it in found["ftp"]] == ["HELLO", "AGAIN", "HELLO there"]
    assert len(found["services"]) == 2


def test_a_connection_that_reuses_the_ports_of_a_finished_one_is_read_to_its_end():
    first, second = tcp(talk("HELLO", "a")), tcp(talk("HELLO again", "b", "c"), seq=5000)
    found = said(first + second[:4], second[4:])
    assert [it["path"] for it in found["ftp"]] == ["HELLO", "a", "HELLO again", "b", "c"]


def test_fragments_are_joined():
    long = "HELLO" + "x" * 3000
    (datagram,), stream = udp(talk(long)), tcp(talk(long), size=4000)
    pieces = build.fragments("10.0.0.1", "10.0.0.2", 17, datagram[20:], 1000)
    assert heard(said(pieces[::-1])) == expected(long)
    assert said(pieces[:-1]).problems == {"fragments of a datagram are not in the capture": 1}
    stream[3:4] = build.fragments("10.0.0.1", "10.0.0.2", 6, stream[3][20:], 1000)
    assert heard(said(stream)) == expected(long)


def test_doubled_and_tunnelled_packets_say_the_same_once():
    packets = udp(talk("HELLO", "a", "b", "c", "d", "e"))
    wrapped = build.timed([build.tunnelled(it, "vxlan") for it in packets], step=0.1)
    assert heard(said(build.pcap(build.doubled(wrapped)))) == heard(said(packets))


def test_limits_are_kept_and_counted(monkeypatch):
    assert said(tcp(talk("HELLO", "x" * 6000))).problems == {"a long line": 1}
    monkeypatch.setattr(ordering, "MOST_WAITING", 3000)
    packets = tcp([(UP, b"HELLO\n" + b"123456789\n" * 1000)], size=1006)
    found = said(packets[:4] + packets[5:] + packets[4:5])
    assert ("up", "gap of 1006") in heard(found)
    monkeypatch.setattr(dissection, "MOST_OPEN", 10)
    monkeypatch.setattr(dissection, "_SWEEP_EVERY", 1)
    many = [tcp(talk("HELLO"), ("10.0.0.1", port), close=False) for port in range(1000, 1030)]
    found = said([packet for each in many for packet in each])
    assert len(found["ftp"]) == 30
    assert list(found.problems.values()) == [25]


def test_frames_and_arp_give_hardware_addresses():
    own, router = bytes.fromhex("08002700000a"), bytes.fromhex("525400123502")
    asking = bytes.fromhex("0001080006040001") + own + b"\n\0\0\1" + bytes(6) + b"\n\0\0\xfe"
    frames = [b"\xff" * 6 + own + b"\x08\x06" + asking]
    frames += [router + own + b"\x08\0" + it for it in udp([(UP, b"one"), (UP, b"two")])]
    found = said(build.pcap(build.timed(frames), (1, bytes)))
    assert found.values("arp", "operation", "src_ip", "dst_ip", "mac", "target_mac") == [
        ("request", "10.0.0.1", "10.0.0.254", "08:00:27:00:00:0a", None)
    ]
    assert found.values("frames", "record", "src_ip", "mac", "hop_limit") == [
        (2, "10.0.0.1", "08:00:27:00:00:0a", 64)
    ]
