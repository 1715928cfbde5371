"""Requests for tickets, and what their replies show."""

import pytest

from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp, udp
from tests.protocols.windows_messages import SECRET, kdc_error, kdc_reply, kdc_request

TIMESTAMP, TICKET, FOR_USER, FAST = 2, 1, 129, 136
LOGON = [
    (UP, kdc_request("clerk@corp.test", workstation="DESK")),
    (DOWN, kdc_error(25)),
    (UP, kdc_request("clerk@corp.test", offers=[TIMESTAMP], workstation="DESK")),
    (DOWN, kdc_reply("Clerk1")),
    (UP, kdc_request(service="cifs/files", offers=[TICKET])),
    (DOWN, kdc_reply("DESK$", initial=False)),
]


def with_lengths(turns):
    return [(way, len(data).to_bytes(4) + data) for way, data in turns]


def outcomes(turns):
    return said(udp(turns)).values("logins", "user", "success", "reason")


def test_a_logon_reads_the_same_over_tcp_and_udp_and_keeps_no_secret():
    names = ("method", "user", "domain", "workstation", "service", "success", "reason")
    desk = ("CORP.TEST", "DESK", "krbtgt/CORP.TEST")
    for found in (said_however_it_is_cut(with_lengths(LOGON)), said(udp(LOGON))):
        assert found.values("logins", *names) == [
            ("AS", "clerk", *desk, None, "KDC_ERR_PREAUTH_REQUIRED"),
            ("AS", "Clerk1", *desk, True, None),
            ("TGS", "DESK$", "CORP.TEST", None, "cifs/files", True, None),
        ]
        assert found.values("logins", "secret_seen") == [(False,), (True,), (True,)]
        assert SECRET[:12].decode() not in repr(found)


@pytest.mark.parametrize(
    ("code", "success", "reason"),
    [
        (24, False, "KDC_ERR_PREAUTH_FAILED"),
        (6, False, "KDC_ERR_C_PRINCIPAL_UNKNOWN"),
        (52, None, "KRB_ERR_RESPONSE_TOO_BIG"),
        (68, None, "KDC_ERR_WRONG_REALM"),
        (120, False, "error 120"),
    ],
)
def test_an_error_is_a_refusal_unless_it_says_how_to_ask_again(code, success, reason):
    turns = [(UP, kdc_request("clerk", offers=[TIMESTAMP])), (DOWN, kdc_error(code))]
    assert outcomes(turns) == [("clerk", success, reason)]


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"user": "chief"}, "no pre-authentication"),
        ({"user": "chief", "offers": [FAST]}, "pre-authentication hidden by FAST"),
        ({"offers": [TICKET, FOR_USER]}, "S4U2Self"),
        ({"offers": [TICKET], "options": 0x00020000}, "S4U2Proxy"),
        ({"offers": [TICKET, FAST], "service": "web$"}, "S4U2Self may be hidden by FAST"),
    ],
)
def test_a_ticket_that_needed_nothing_of_the_users_is_not_their_login(asked, reason):
    turns = [(UP, kdc_request(**asked)), (DOWN, kdc_reply("chief", initial="user" in asked))]
    assert outcomes(turns) == [("chief", None, reason)]


def test_a_reply_is_given_only_to_a_request_that_it_must_be_for():
    one, two = ((UP, kdc_request(it, offers=[TIMESTAMP])) for it in ("one", "two"))
    unanswered = [("one", None, None), ("two", None, None)]
    assert outcomes([one, two, (DOWN, kdc_reply("two"))]) == [unanswered[0], ("two", True, None)]
    refusal = (None, False, "KDC_ERR_PREAUTH_FAILED")
    assert outcomes([one, two, (DOWN, kdc_error(24))]) == [*unanswered, refusal]
    other = ("three", None, "request not seen")
    assert outcomes([one, (DOWN, kdc_reply("three"))]) == [unanswered[0], other]


def test_a_datagram_that_is_sent_again_is_one_attempt():
    assert outcomes([LOGON[2], LOGON[2], LOGON[3], LOGON[3]]) == [("Clerk1", True, None)]


def test_a_reply_is_not_paired_across_a_gap():
    packets = tcp(with_lengths(LOGON))
    del packets[4:6]
    assert said(packets).values("logins", "user", "success") == [("clerk", None)]


def test_damaged_messages_are_counted():
    for found in (fuzz(LOGON, udp), fuzz(with_lengths(LOGON))):
        assert found.problems["a malformed KERBEROS message"]
