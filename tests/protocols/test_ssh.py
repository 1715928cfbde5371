"""The banners of SSH."""

import pytest

from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp

CLIENT, SERVER = "SSH-2.0-PuTTY_0.80", "SSH-2.0-OpenSSH_9.6 Debian-3"
KEYS = b"\x00\x00\x01\x04\x06\x14" + bytes(range(256))


def banners(found):
    return found.values("ssh", "dst_port", "client", "server", "version")


def greeting(before=b"", client=CLIENT, server=SERVER):
    return [(DOWN, before + server.encode() + b"\r\n"), (UP, client.encode() + b"\n" + KEYS)]


@pytest.mark.parametrize("before", [b"", b"Authorised use only\r\n\r\n"])
@pytest.mark.parametrize("order", [1, -1])
def test_either_end_can_speak_first_and_lines_can_come_before(before, order):
    found = said_however_it_is_cut([*greeting(before)[::order], (DOWN, KEYS)])
    assert (banners(found), found.problems) == ([(80, CLIENT, SERVER, "2")], {})


@pytest.mark.parametrize("order", [1, -1])
def test_a_long_notice_can_come_before_the_servers_banner(order):
    notice = b"This system is for the use of those who have been given an account.\r\n" * 20
    found = said_however_it_is_cut([*greeting(notice)[::order], (DOWN, KEYS)])
    assert banners(found) == [(80, CLIENT, SERVER, "2")]


@pytest.mark.parametrize(
    ("client", "server", "version"),
    [("2.0", "1.99", "2"), ("1.99", "1.99", "2"), ("1.5", "1.99", "1"), ("1.5", "2.0", None)],
)
def test_the_version_is_the_one_that_both_speak(client, server, version):
    turns = greeting(client=f"SSH-{client}-a", server=f"SSH-{server}-b")
    assert said(tcp(turns)).values("ssh", "version") == [(version,)]


def test_a_banner_that_is_lost_or_cut_short_is_not_given():
    packets = tcp(greeting(), size=20)
    assert banners(said(packets[:4] + packets[5:])) == [(80, CLIENT, None, "2")]


def test_a_greeting_without_end_is_counted():
    found = said(tcp([greeting()[1], (DOWN, b"wait\n" * 2000)]))
    assert banners(found) == [(80, CLIENT, None, "2")]
    assert found.problems == {"an SSH greeting has more than 1,024 lines": 1}


def test_damaged_greetings_are_read_without_an_exception():
    assert fuzz(greeting(b"Hello\r\n"), rounds=100)["ssh"]
