"""Sessions, shares and pipes, in both versions of SMB."""

from struct import pack

import pytest

from forensic_ids.readers.protocols.smb import channel
from tests.captures import build
from tests.captures.wireshark import needs_tshark, tshark
from tests.protocols import windows_messages as rpc
from tests.protocols.smb_messages import (
    ADMIN,
    ATTRIBUTES,
    BAD_LOGON,
    DENIED,
    IPC,
    OVERFLOW,
    SMB,
    Smb1,
    Smb2,
    block,
    framed,
)
from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp
from tests.protocols.windows_messages import SECRET, wide

both = pytest.mark.parametrize("version", [Smb1, Smb2])


def done(script, *names, start=0):
    found = said(tcp(script.turns, server=SMB))
    return found.values("smb", "action", "path", *names)[start:]


def remote_service(script):
    script.start().open(r"Temp\tool.exe").write(b"MZ" + bytes(98)).close()
    script.tree += 1
    script.connect(IPC).open("svcctl", 0)
    script.write(rpc.bind((0, rpc.SVCCTL))).read(rpc.bind_ack(0))
    long = rpc.response(2, stub=bytes(80))
    script.transact(rpc.request(2, 12), long[:50], OVERFLOW).read(long[50:])
    return script.transact(rpc.request(3, 19), rpc.response(3, 5)).close()


@both
def test_a_program_is_written_and_started_as_a_service(version):
    found = said_however_it_is_cut(remote_service(version()).turns, server=SMB)
    names = ("action", "share", "share_type", "path", "bytes", "operation", "status")
    assert found.values("smb", *names) == [
        ("connect", ADMIN, "disk", None, None, None, "SUCCESS"),
        ("open", ADMIN, "disk", r"Temp\tool.exe", None, "create", "SUCCESS"),
        ("write", ADMIN, "disk", r"Temp\tool.exe", 100, None, "SUCCESS"),
        ("connect", IPC, "pipe", None, None, None, "SUCCESS"),
        ("open", IPC, "pipe", "svcctl", None, None, "SUCCESS"),
        ("call", IPC, "pipe", "svcctl", None, "CreateServiceW", "SUCCESS"),
        ("call", IPC, "pipe", "svcctl", None, "StartServiceW", "ACCESS_DENIED"),
    ]
    assert set(found.values("smb", "user")) == {("clerk",)}
    assert found.values("files", "name", "source") == [("tool.exe", ADMIN + r"\Temp\tool.exe")]
    assert not found.problems
    assert SECRET[:12].decode() not in repr(found)


@needs_tshark
def test_tshark_reads_the_same_in_those_conversations(tmp_path):
    packets = tcp(remote_service(Smb1()).turns, ("10.0.0.1", 1), SMB)
    packets += tcp(remote_service(Smb2()).turns, ("10.0.0.1", 2), SMB)
    (path := tmp_path / "smb.pcap").write_bytes(build.pcap(build.timed(packets, 0)))
    where = "ntlmssp.auth.username || dcerpc.pkt_type == 0"
    seen = tshark(path, "frame.number", "ntlmssp.auth.username", "svcctl.opnum", where=where)
    found, numbers = said(path), {"CreateServiceW": "12", "StartServiceW": "19"}
    ours = [[str(it["record"]), it["user"], ""] for it in found["logins"]]
    ours += [
        [str(n), "", numbers[it]]
        for n, it in found.values("smb", "record", "operation")
        if it in numbers
    ]
    assert len(seen) == 6
    assert sorted(ours) == sorted(seen)


@both
def test_a_guest_or_a_refusal_is_not_the_users_success(version):
    script = version().login(BAD_LOGON).login(guest=1).connect(ADMIN)
    found = said(tcp(script.login(guest=1, user="Guest").login(None).turns))
    assert found.values("logins", "user", "success", "reason") == [
        ("clerk", False, "LOGON_FAILURE"),
        ("clerk", False, "admitted as a guest"),
        ("Guest", True, None),
        ("clerk", None, None),
    ]
    assert found.values("smb", "user") == [(None,)]


@both
def test_a_later_sessions_success_is_not_given_to_an_unanswered_login(version):
    script = version().login(None).setup(b"a Kerberos ticket", b"", 0, 0).connect(ADMIN)
    found = said(tcp(script.turns))
    assert found.values("logins", "success") == found.values("smb", "user") == [(None,)]


@both
def test_opens_that_only_look_are_left_out_unless_denied(version):
    script = version().start().open("seen", 5, access=ATTRIBUTES).open("listed", 0, folder=True)
    script.open("absent", 5, 0xC0000034, ATTRIBUTES).open("private", 5, DENIED, ATTRIBUTES)
    assert done(script.open("made", folder=True), "status", start=1) == [
        ("open", "private", "ACCESS_DENIED"),
        ("open", "made", "SUCCESS"),
    ]


@both
def test_deletes_and_renames(version):
    script, only = version().start(), {"size": 1, "access": 0x10000}
    script.open("a", **only).rename("x", DENIED).rename("b").set(13, b"\1").close()
    script.open("spared", **only).set(13, b"\1").set(13, b"\0").close()
    script.open("c", **only, options=0x1000).close().open("d", **only).set(13, b"\1", DENIED)
    assert done(script, "new_path", "status", start=1) == [
        ("rename", "a", "x", "ACCESS_DENIED"),
        ("rename", "a", "b", "SUCCESS"),
        ("delete", "b", None, "SUCCESS"),
        ("delete", "c", None, "SUCCESS"),
        ("delete", "d", None, "ACCESS_DENIED"),
    ]


@both
def test_totals_keep_apart_what_was_accepted_refused_and_unanswered(version):
    script = version().start().open("a").write(b"12").write(b"345", 2).write(b"6", 5, DENIED)
    assert done(script.write(b"6789", 5, None).close(), "bytes", "status", start=2) == [
        ("write", "a", 5, "SUCCESS"),
        ("write", "a", None, "ACCESS_DENIED"),
        ("write", "a", 4, None),
    ]


@both
def test_a_pipe_without_rpc_has_totals_and_is_no_file_even_if_its_share_is_unknown(version):
    found = said(tcp(version().open("svcctl", 0).write(b"dir\r\n").read(b"listing").close().turns))
    expected = [("open", "pipe", None), ("write", "pipe", 5), ("read", "pipe", 7)]
    assert (found.values("smb", "action", "share_type", "bytes"), found["files"]) == (expected, [])


def test_what_may_be_a_pipe_or_an_empty_file_is_told_by_its_bytes():
    script = Smb2().open("lsarpc", 0).write(rpc.request(2, 6)).read(rpc.response(2)).close()
    found = said(tcp(script.open("unknown", 0).write(b"text").close().turns))
    expected = [("open", None), ("call", "pipe"), ("open", None), ("write", None)]
    assert (found.values("smb", "action", "share_type"), found["files"]) == (expected, [])


@both
def test_a_pipes_replies_are_not_joined_across_a_lost_one(version):
    script = version().start(IPC).open("svcctl", 0)
    script.transact(rpc.bind((0, rpc.SVCCTL)), rpc.bind_ack(0))
    refusal = rpc.response(2, 5, stub=bytes(40))
    script.transact(rpc.request(2, 12), refusal[:32], OVERFLOW).read(refusal[32:])
    packets = tcp(script.transact(rpc.request(3, 0), rpc.response(3)).turns, close=False)
    del packets[-3]
    expected = [("CreateServiceW", "ANSWERED"), ("CloseServiceHandle", "SUCCESS")]
    assert said(packets).values("smb", "operation", "status")[2:] == expected


@both
def test_one_direction_alone_gives_no_outcome(version):
    script = remote_service(version())
    found = said(tcp([it for it in script.turns if it[0] == UP]))
    assert set(found.values("smb", "status")) == {(None,)}
    assert [it for (it,) in found.values("smb", "operation") if it] == [
        "CreateServiceW",
        "StartServiceW",
    ]
    found = said(tcp([it for it in script.turns if it[0] == DOWN]))
    assert (found["smb"], found.problems) == ([], {channel.UNASKED: 8})


def test_a_netbios_session_negotiates_from_smb1_into_smb2():
    called = b"\x81\0\0\x44" + (b" " + b"CA" * 16 + b"\0") * 2
    offer = framed(Smb1().header(0x72) + block(b"", b"\2SMB 2.???\0"))
    turns = [(UP, called), (DOWN, b"\x82\0\0\0"), (UP, offer), (DOWN, b"\x85\0\0\0")]
    found = said_however_it_is_cut([*turns, *Smb2().start().turns])
    assert (found.values("smb", "share"), found.problems) == ([(ADMIN,)], {})


def test_related_requests_use_the_file_that_their_compound_opens():
    script = Smb2().start().open("a").write(b"123", file=2**64 - 1).close(2**64 - 1).compound(3)
    found = said(tcp(script.turns))
    assert found.values("files", "name", "size", "complete") == [("a", 3, True)]


def test_a_compound_is_read_on_after_a_gap_in_one_of_its_operations():
    script = Smb2().start().open("a").write(bytes(5000)).rename("b").close().compound(4)
    packets = tcp(script.turns)
    del packets[10]
    found = said(packets)
    assert found.values("smb", "action", "new_path")[2:] == [("rename", "b"), ("write", None)]
    assert found.values("files", "seen_bytes", "size", "sha256") == [(3600, 5000, None)]


def test_an_interim_reply_is_not_the_outcome():
    script = Smb2().start().open("a", 5, DENIED)
    script.turns.insert(-1, (DOWN, framed(script.header(5, 3, 0x103) + bytes(9))))
    assert done(script, "status", start=1) == [("open", "a", "ACCESS_DENIED")]


def test_a_dfs_path_is_given_within_its_share():
    script = Smb2().start().open(r"FILES\admin$\Temp\a", 5)
    data = script.turns[-2][1]
    script.turns[-2] = (UP, data[:23] + b"\x10" + data[24:])
    assert done(script, start=1) == [("open", r"Temp\a")]


def test_what_is_encrypted_or_compressed_is_counted_and_the_rest_is_read():
    hidden = [(UP, framed(it + bytes(38) + b"\1" + bytes(80))) for it in (b"\xfdSMB", b"\xfcSMB")]
    found = said(tcp([*hidden, *Smb2().start().turns]))
    assert found.problems == {"an SMB message is encrypted": 1, "an SMB message is compressed": 1}
    assert found.values("smb", "share") == [(ADMIN,)]


@pytest.mark.parametrize(("mode", "how"), [(3, ("ntlm", "NTLMv1")), (1, ("smb", "plaintext"))])
def test_an_old_login_can_be_chained_to_its_share(mode, how):
    script = Smb1().ask(0x72, block(), block(pack("<HB31x", 0, mode)))
    data = SECRET[:48] + b"\0" + wide("clerk\0CORP\0")
    asked = block(pack("<BxH10xHH8x", 0x75, 61 + len(data), 24, 24), data)
    asked += block(script.LAST + bytes(4), b"\0" + wide(ADMIN + "\0"))
    answer = block(pack("<BxH2x", 0x75, 41)) + block(script.LAST + bytes(2), b"A:\0")
    found = said(tcp(script.ask(0x73, asked, answer).turns))
    names = ("protocol", "method", "user", "domain", "success")
    assert found.values("logins", *names) == [(*how, "clerk", "CORP", True)]
    assert found.values("smb", "share", "user") == [(ADMIN, "clerk")]
    assert SECRET[:12].decode() not in repr(found)


def test_smb1_changes_files_by_their_paths_and_counts_rare_commands():
    script, old, new = Smb1().start(), b"\4" + wide("\\a\0"), b"\4\0" + wide("\\b\0")
    script.ask(0, block(b"", old), block()).ask(7, block(bytes(2), old + new), block())
    script.ask(6, block(bytes(2), old), block(), DENIED).ask(0x1D, block(), block())
    found = said(tcp(script.turns))
    assert found.values("smb", "action", "path", "new_path", "status")[1:] == [
        ("open", "a", None, "SUCCESS"),
        ("rename", "a", "b", "SUCCESS"),
        ("delete", "a", None, "ACCESS_DENIED"),
    ]
    assert found.problems == {"a rare SMB1 command that fids does not read": 1}


def test_a_number_that_smb1_gave_out_again_in_a_gap_names_no_file():
    script = Smb1().start().open("first", 9).close().open("second", 9).read(b"of second")
    packets = tcp(script.turns, close=False)
    found = said(packets[:-6] + packets[-2:])
    assert found.values("smb", "action", "path")[-1] == ("read", None)


def test_files_past_the_limit_are_closed_and_counted(monkeypatch):
    monkeypatch.setattr(channel, "MOST_HANDLES", 2)
    script = Smb2().start()
    for number in range(3):
        script.open(str(number), 1, file=number).read(b"x", file=number)
    found = said(tcp(script.turns))
    assert found.values("files", "name") == [("0",), ("1",), ("2",)]
    assert found.problems == {"an SMB client had over 2 open files at once": 1}


@both
def test_damaged_messages_are_counted(version):
    script = version().start().open("a", 4).read(b"1234").set(20, bytes(8)).rename("b").close()
    assert fuzz(remote_service(script).turns).problems["a malformed SMB message"]
