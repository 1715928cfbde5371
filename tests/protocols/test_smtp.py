"""SMTP's messages, attachments and logins."""

import base64
import hashlib
import time
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from forensic_ids.readers.protocols.smtp import letter
from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp, zeek_log

PROGRAM, NOTES = bytes(range(256)) * 12, b".\r\n..\r\n.dot\r\n"
HELLO = ["220 Ready", "EHLO desk", "250-Hello\r\n250 PIPELINING"]
ENVELOPE = ["MAIL FROM:<a@x.org> SIZE=9", "250 ", "RCPT TO:<b@y.org>", "250 "]


def mail():
    message = EmailMessage(SMTP)
    message["Subject"], message["From"] = "Grüße aus Köln " * 5 + "!", "Zoë <a@x.org>"
    message["To"], message["Cc"] = '"B, b" <b@y.org>, c@y.org', "d@y.org"
    message.set_content("Hello")
    message.add_attachment(NOTES, "text", "plain", filename="notes.txt", cte="7bit")
    message.add_attachment(PROGRAM, "application", "pdf", filename="..\\Bücher.exe")
    message.set_boundary("edge")
    return message.as_bytes()


MAIL = mail()
DOTTED = MAIL.replace(b"\n.", b"\n..") + b".\r\n"
FILES = [
    (name, hashlib.sha256(content).hexdigest())
    for name, content in (("notes.txt", NOTES), ("Bücher.exe", PROGRAM))
]
SESSION = [*HELLO, *ENVELOPE, "DATA", "354 ", DOTTED, "250 "]


def turns(*lines):
    return [
        (UP, it) if isinstance(it, bytes) else (not it[:3].isdigit(), it.encode() + b"\r\n")
        for it in lines
    ]


def coded(text):
    return base64.b64encode(text.encode()).decode()


def in_chunks(*chunks):
    ends = [b""] * (len(chunks) - 1) + [b" LAST"]
    sent = [b"BDAT %d%s\r\n%s" % (len(it), end, it) for it, end in zip(chunks, ends, strict=True)]
    return [*HELLO, *ENVELOPE, b"".join(sent), *["250 "] * len(chunks)]


@pytest.mark.parametrize("session", [SESSION, in_chunks(MAIL[:999], MAIL[999:], b"")])
def test_a_message_is_read_with_its_attachments(session):
    found = said_however_it_is_cut(turns(*session))
    assert found.values("mail", "sender", "recipients", "helo", "size", "accepted") == [
        ("a@x.org", ["b@y.org"], "desk", len(MAIL), True)
    ]
    assert found.values("mail", "subject", "header_from", "header_to", "attachments") == [
        (
            "Grüße aus Köln " * 5 + "!",
            "Zoë <a@x.org>",
            ['"B, b" <b@y.org>', "c@y.org", "d@y.org"],
            ["notes.txt", "Bücher.exe"],
        )
    ]
    assert found.values("files", "name", "sha256") == FILES


def test_commands_that_are_sent_ahead_get_their_own_replies():
    first = "MAIL FROM:<>\r\nRCPT TO:<no@y.org>\r\nRCPT TO: b@y.org\r\nDATA"
    second = b"Subject: one\r\n\r\n.\r\nMAIL FROM:<a@x.org>\r\nRCPT TO:<no@y.org>\r\nDATA\r\n"
    lines = [first, "250 \r\n550 \r\n250 \r\n354 ", second, "250 \r\n250 \r\n550 \r\n554 "]
    lines += [
        "RSET",
        "250 ",
        *ENVELOPE,
        "RSET",
        "250 ",
        *ENVELOPE,
        "DATA",
        "354 ",
        b".\r\n",
        "451 ",
    ]
    found = said_however_it_is_cut(turns(*HELLO, *lines))
    assert found.values("mail", "sender", "recipients", "subject", "size", "accepted") == [
        ("", ["b@y.org"], "one", 16, True),
        ("a@x.org", ["no@y.org"], None, None, False),
        ("a@x.org", ["b@y.org"], None, 0, False),
    ]


def test_logins_keep_only_the_user():
    lines = ["AUTH PLAIN " + coded("\0a@x.org\0hunter2"), "535 ", "AUTH LOGIN", "334 "]
    lines += [coded("b"), "334 ", coded("hunter2"), "535 ", "AUTH CRAM-MD5", "504 "]
    lines += ["AUTH CRAM-MD5", "334 ", coded("c " + "ab" * 16), "535 "]
    lines += ["AUTH XOAUTH2 " + coded("user=d\1auth=Bearer hunter2\1\1"), "334 ", "", "535 "]
    lines += ["AUTH PLAIN " + coded("hunter2"), "501 ", "AUTH LOGIN " + coded("e"), "334 "]
    found = said_however_it_is_cut(turns(*HELLO, *lines, coded("hunter2"), "235 "))
    assert found.values("logins", "method", "user", "success") == [
        ("PLAIN", "a", False),
        ("LOGIN", "b", False),
        ("CRAM-MD5", "c", False),
        ("XOAUTH2", "d", False),
        ("PLAIN", None, False),
        ("LOGIN", "e", True),
    ]
    assert all(it["secret_seen"] for it in found["logins"])
    assert not any(it in repr(dict(found)) for it in ("hunter2", coded("hunter2"), "abab"))


def test_a_password_is_not_taken_for_a_lost_user():
    lines = ["AUTH LOGIN", "334 ", coded("lost"), "334 ", coded("hunter2"), "235 ", *SESSION[3:]]
    found = said([it for it in tcp(turns(*HELLO, *lines)) if coded("lost").encode() not in it])
    assert (found["logins"], found.values("mail", "accepted")) == ([], [(True,)])


def test_ntlm_is_passed_on():
    fields = b"".join(bytes([size, 0, size, 0, 64, 0, 0, 0]) for size in (0, 0, 0, 3, 0, 0))
    token = b"NTLMSSP\0\3\0\0\0" + fields + bytes(4) + b"bob"
    lines = ["AUTH NTLM", "334 ", base64.b64encode(token).decode(), "235 "]
    found = said(tcp(turns(*HELLO, *lines)))
    assert found.values("logins", "protocol", "user", "success") == [("ntlm", "bob", True)]


@pytest.mark.parametrize("session", [SESSION, in_chunks(MAIL)])
def test_of_a_message_with_a_gap_only_what_came_before_is_whole(session):
    packets = tcp(turns(*session))
    found = said(packets[:-5] + packets[-4:])
    assert found.values("mail", "size", "accepted") == [(None, True)]
    assert found.values("files", "name", "sha256") == [FILES[0], ("Bücher.exe", None)]


def test_a_lost_end_or_reply_gives_no_outcome_and_spares_the_next_message():
    for lost in ([b"Subject: one\r\n\r\n", b"lost\r\n.\r\n", "550 "], [b".\r\n", "550 lost"]):
        packets = tcp(turns(*SESSION[:-2], *lost, *SESSION[3:]))
        found = said([it for it in packets if b"lost" not in it])
        assert found.values("mail", "accepted") == [(None,), (True,)]


def test_one_refused_recipient_before_a_gap_is_not_a_refused_message():
    lines = [*ENVELOPE[:3], "550 ", "RCPT TO:<lost@y.org>", "250 ", *SESSION[-4:]]
    found = said([it for it in tcp(turns(*HELLO, *lines)) if b"lost" not in it])
    assert found.values("mail", "sender", "accepted") == [(None, True)]


def test_the_clients_direction_alone_gives_the_message():
    found = said([it for it in tcp(turns(*SESSION, "QUIT")) if it[15] == 1])
    assert found.values("mail", "size", "accepted") == [(len(MAIL), None)]
    assert found.values("files", "name", "sha256") == FILES


def test_limits_are_kept_and_counted(monkeypatch):
    nested = b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\r\n\r\n--%d\r\n" % (it, it)
        for it in range(2000)
    )
    found = said(tcp(turns(*in_chunks(b"Subject: deep\r\n" + nested))))
    assert found.values("mail", "subject", "attachments") == [("deep", None)]
    assert found.problems == {"a mail has over 1,000 parts, or parts nested over 20 deep": 1}
    monkeypatch.setattr(letter, "MOST_BYTES", 2000)
    found = said(tcp(turns(*SESSION)))
    assert found.values("mail", "size") == [(len(MAIL),)]
    assert found.values("files", "complete") == [(True,), (False,)]
    assert len(found.problems) == 1


@pytest.mark.parametrize(
    "header",
    [b'Content-Type: a/b; name="' + b";" * 500_000, b"To: " + b"(" * 500_000],
    ids=["type", "to"],
)
def test_a_long_header_takes_little_time(header):
    packets, start = tcp(turns(*in_chunks(header + b"\r\n\r\n"))), time.process_time()
    assert said(packets)["mail"]
    assert time.process_time() - start < 5


@pytest.mark.parametrize("kind", [b"multipart/mixed; boundary", b"a/b; name"])
def test_a_parameter_that_trips_the_email_package_spares_the_row(kind):
    field = kind.split()[1]
    sent = b"Subject: =?utf-7?q?+2AA-?= =?x?b?A?=\r\nContent-Type: %s*=a; %s*0=b\r\n\r\n" % (
        kind,
        field,
    )
    assert said(tcp(turns(*in_chunks(sent)))).values("mail", "accepted") == [(True,)]


def test_damaged_sessions_are_read():
    login = ["AUTH LOGIN", "334 ", coded("b"), "334 ", coded("c"), "235 "]
    assert fuzz(turns(*HELLO, *login, *SESSION[3:], *in_chunks(MAIL[:900])[3:]), rounds=150)[
        "files"
    ]
    assert not said(tcp([(DOWN, b"* OK\r\n"), (UP, b"HELO there\r\n")]))["services"]


@pytest.mark.parametrize("name", ["smtp-attachment", "smtp-bdat-multipart", "http-connect"])
def test_rows_agree_with_zeek(shared, name):
    """Zeek keeps the recipients as a set."""
    folder = shared / "protocols" / name
    rows, lines = said(next(folder.glob("*.pcap")))["mail"], zeek_log(folder / "smtp.log")
    same = {"sender": "mailfrom", "header_from": "from", "message_id": "msg_id"}
    same |= {it: it for it in ("helo", "subject", "user_agent")}
    assert rows
    for row, line in zip(rows, lines, strict=True):
        assert [row[it] for it in same] == [line[it] for it in same.values()]
        assert set(row["recipients"]) == set(line["rcptto"].split(","))
        assert ",".join(row["header_to"]) == ",".join(filter(None, (line["to"], line["cc"])))
        assert row["accepted"] == line["last_reply"].startswith("250")


def test_an_attachment_and_starttls_agree_with_zeek(shared):
    """Zeek lists the text of a message as a file, counts the line end that belongs to the next
    boundary, and logs a session with no message.
    """
    folder = shared / "protocols" / "smtp-attachment"
    named = [it for it in zeek_log(folder / "files.log") if it["filename"]]
    assert said(folder / "smtp.pcap").values("files", "name", "size") == [
        (it["filename"], int(it["seen_bytes"]) - 2) for it in named
    ]
    found = said(shared / "protocols" / "smtp-starttls" / "smtp-starttls.pcap")
    assert (found.values("services", "service"), found["mail"]) == ([("smtp",), ("tls",)], [])
