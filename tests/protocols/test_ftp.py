"""FTP's logins, commands and files."""

import hashlib

import pytest

from tests.captures.build import CLIENT, SERVER
from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp, zeek_log

CONTENT = bytes(range(256)) * 20
DIGEST = hashlib.sha256(CONTENT).hexdigest()
LOGIN = [
    "220-Hello\r\n331 is no reply here\r\n220 Ready",
    "USER alice",
    "331 ",
    "PASS hunter2",
    "230 ",
]
PASSIVE = ["PASV", "227 Entering Passive Mode (192,168,9,9,4,1)"]


def turns(*lines):
    return [(not it[:3].isdigit(), it.encode() + b"\r\n") for it in lines]


def data(way=DOWN, **how):
    return tcp([(way, CONTENT)], (CLIENT[0], 50001), (SERVER[0], 1025), **how)


def transfer(before, packets, after=("226 Done",), lost=None):
    control, at = tcp(turns(*LOGIN, *before, *after)), 3 + len(LOGIN) + len(before)
    early = [it for it in control[:at] if not lost or lost not in it]
    return said(early + packets + control[at:])


def test_each_attempt_is_a_login_without_its_password():
    lines = ["220 ", "USER root", "530 No", "PASS hunter2", "503 ", "USER OFFICE\\bob", "331 "]
    lines += ["PASS hunter2", "530 hunter2 is wrong", *LOGIN[1:], "SITE PSWD hunter2 x", "200 "]
    found = said_however_it_is_cut(turns(*lines, "USER eve", "331 ", "PASS hunter2"))
    assert found.values("logins", "user", "domain", "success", "reason", "secret_seen") == [
        ("root", None, False, "530", False),
        ("bob", "OFFICE", False, "530", True),
        ("alice", None, True, None, True),
        ("eve", None, None, None, True),
    ]
    assert "hunter2" not in repr(dict(found))


def test_commands_have_their_path_user_and_final_reply():
    lines = ["DELE a", "550 ", "PWD", '257 "/home" it is', "CWD docs", "250 ", "CWD no", "550 "]
    lines += ["RNFR b\r\nRNTO /c", "350 \r\n250 ", "LIST -la", "150 ", "226 ", "CDUP", "250 "]
    found = said_however_it_is_cut(turns(*LOGIN, *lines, "SITE CHMOD 755 run me", "200 ", "MKD d"))
    assert found.values("ftp", "command", "path", "reply") == [
        ("DELE", "a", 550),
        ("RNFR", "/home/docs/b", 350),
        ("RNTO", "/c", 250),
        ("LIST", "/home/docs", 226),
        ("SITE CHMOD", "run me", 200),
        ("MKD", "d", None),
    ]
    assert set(found.values("ftp", "user")) == {("alice",)}


@pytest.mark.parametrize("way", [UP, DOWN])
@pytest.mark.parametrize(
    "opening",
    [
        PASSIVE,
        ["EPSV", "229 Extended (|||1025|)"],
        ["PORT 10,0,0,1,4,1", "200 "],
        ["EPRT |1|10.0.0.1|1025|", "200 "],
    ],
)
def test_a_file_goes_either_way_whoever_opens_its_connection(opening, way):
    called_back = tcp([(not way, CONTENT)], (SERVER[0], 20), (CLIENT[0], 1025))
    packets = called_back if opening[1] == "200 " else data(way)
    found = transfer([*opening, f"{'STOR' if way else 'RETR'} /pub/a.bin", "150 "], packets)
    assert found.values("files", "src_ip", "direction", "name", "source", "size", "sha256") == [
        (CLIENT[0], "upload" if way else "download", "a.bin", "/pub/a.bin", 5120, DIGEST)
    ]


@pytest.mark.parametrize(
    ("before", "packets", "after", "size"),
    [
        (["REST 100", "350 ", "RETR a", "150 "], data(), ["226 "], None),
        (["MODE Z", "200 ", "RETR a", "150 "], data(), ["226 "], None),
        (["APPE a", "150 "], data(UP), ["226 "], None),
        (["RETR a", "150 "], data(), ["426 "], None),
        (["RETR a", "150 "], data(), ["NOOP", "200 ", "451 "], None),
        (["RETR a", "150 "], data(), ["ABOR", "226 "], None),
        (["RETR a", "150 a (9000 bytes)."], data(), ["226 "], 9000),
        (["RETR a", "150 "], data(close=False), ["226 "], None),
        (["RETR a", "150 "], data()[4:], ["226 "], None),
        (["RETR a", "150 "], data()[:4] + data()[5:], ["226 "], 5120),
    ],
)
def test_a_file_that_may_not_be_whole_has_no_hash(before, packets, after, size):
    found = transfer(PASSIVE + before, packets, after)
    assert found.values("files", "complete", "sha256", "size") == [(False, None, size)]


def test_a_listing_is_no_file_and_a_refusal_leaves_the_connection_to_the_next_command():
    assert not transfer([*PASSIVE, "LIST", "150 "], data())["files"]
    found = transfer([*PASSIVE, "RETR a", "550 ", "STOU", "150 FILE: new.1"], data(UP))
    assert found.values("files", "name", "sha256") == [("new.1", DIGEST)]


def test_after_a_gap_nothing_is_paired_by_guess():
    lines = [*PASSIVE, "RETR lost", "150 "]
    assert not transfer(lines, data(), ["226 ", "RETR next", "425 "], lost=b"RETR lost")["files"]
    packets = tcp(turns(*LOGIN, "DELE a", "250 lost", "DELE lost", "DELE b", "250 \r\n550 "))
    found = said([it for it in packets if b"lost" not in it])
    assert found.values("ftp", "path", "reply") == [("a", None), ("b", None)]


def test_the_greeting_and_not_the_port_tells_ftp_from_pop3():
    pop3 = [(DOWN, b"+OK\r\n"), (UP, b"USER a\r\n"), (DOWN, b"+OK\r\n"), (UP, b"PASS b\r\n")]
    assert not said(tcp(pop3, server=(SERVER[0], 21)))["logins"]
    socks = [(UP, b"\4\1\0\x15\n\0\0\x09\0"), (DOWN, b"\0\x5a" + bytes(6))]
    assert said(tcp(socks + turns(*LOGIN)))["logins"]
    one_way = [it for it in tcp(turns(*LOGIN, "SYST", "DELE a")) if it[15] == 1]
    assert said(one_way).values("logins", "user", "success") == [("alice", None)]


def test_nothing_is_read_as_ftp_after_auth_tls():
    assert not said(tcp(turns("220 ", "AUTH TLS", "234 ", "DELE a", "250 ")))["ftp"]
    assert said(tcp(turns("220 ", "AUTH TLS", "500 ", "DELE a", "250 ")))["ftp"]


def test_damaged_sessions_are_read():
    lines = [*PASSIVE, "RETR a", "150 (5 bytes)", "226 ", "EPRT |1|10.0.0.1|9|", "200 ", "PWD"]
    assert fuzz(turns(*LOGIN, *lines, '257 "/"', "SITE CHMOD 1 a", "200 "))["ftp"]


def test_rows_agree_with_zeek(shared):
    """Zeek also logs PASV and PORT, and by default leaves out listings."""
    folder = shared / "protocols" / "ftp-ipv4"
    found = said(folder / "ipv4.pcap")
    lines = [it for it in zeek_log(folder / "ftp.log") if it["command"] not in ("PASV", "PORT")]
    rows = [it for it in found.values("ftp", "command", "user", "reply") if it[0] != "LIST"]
    assert rows == [(it["command"], it["user"], int(it["reply_code"])) for it in lines]
    assert found.values("files", "name", "size", "complete") == [
        (it["arg"].rpartition("/")[2], int(it["file_size"]), True) for it in lines
    ]
