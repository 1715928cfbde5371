"""DCE/RPC over TCP, and the NTLM logins in it."""

import random
import re
from importlib.resources import files

import pytest

from forensic_ids.readers.protocols.rpc import association, interfaces
from tests.protocols.talks import DOWN, UP, fuzz, said, said_however_it_is_cut, tcp
from tests.protocols.windows_messages import (
    NTLM_NEGOTIATE,
    SECRET,
    SVCCTL,
    WMI,
    bind,
    bind_ack,
    fault,
    ntlm_authenticate,
    ntlm_challenge,
    pdu,
    request,
    response,
)

OTHER = "01234567-89ab-cdef-0123-456789abcdef"
BOUND = [(UP, bind((0, SVCCTL))), (DOWN, bind_ack(0))]
SIGNED = {"token": bytes(16)}


def calls(found):
    return found.values("smb", "interface", "operation", "status")


def with_ntlm(*turns, token=None):
    return [
        (UP, bind((0, WMI), token=NTLM_NEGOTIATE)),
        (DOWN, bind_ack(0, token=ntlm_challenge())),
        (UP, pdu(16, 1, bytes(4), token=token or ntlm_authenticate())),
        *turns,
    ]


@pytest.mark.parametrize("order", "<>")
def test_each_call_is_named_by_its_own_context(order):
    turns = [
        (UP, bind((0, SVCCTL), (1, OTHER), order=order)),
        (DOWN, bind_ack(0, 0, order=order)),
        (UP, bind((0, OTHER), (2, WMI), alter=True, order=order)),
        (DOWN, bind_ack(2, 0, alter=True, order=order)),
        *((UP, request(n, *it, order=order)) for n, it in enumerate([(12, 0), (3, 1), (24, 2)])),
        (DOWN, response(2, order=order) + response(1, 5, order=order)),
        (DOWN, response(0, 5, order=order)),
        (UP, request(4, 999, order=order)),
    ]
    assert calls(said_however_it_is_cut(turns)) == [
        ("svcctl", "CreateServiceW", "ACCESS_DENIED"),
        (OTHER, "3", "ANSWERED"),
        ("IWbemServices", "ExecMethod", "SUCCESS"),
        ("svcctl", "999", None),
    ]


def test_fragments_are_one_call_whose_result_is_in_the_last():
    asked = [(UP, request(2, 19, flags=it)) for it in (1, 0, 2)]
    answered = [(DOWN, response(2, 7, flags=1) + response(2, 0x41D, flags=2))]
    found = said(tcp(BOUND + asked + answered))
    assert calls(found) == [("svcctl", "StartServiceW", "SERVICE_REQUEST_TIMEOUT")]


@pytest.mark.parametrize(("level", "status"), [(5, "ACCESS_DENIED"), (6, "ANSWERED")])
def test_a_result_is_read_before_the_signature_but_not_when_encrypted(level, status):
    turns = [(UP, request(2, 12)), (DOWN, response(2, 5, level=level, **SIGNED))]
    assert calls(said(tcp(BOUND + turns))) == [("svcctl", "CreateServiceW", status)]


def test_without_its_bind_a_call_has_no_interface():
    packets = tcp([*BOUND, (UP, request(2, 12)), (DOWN, response(2))])[5:]
    assert calls(said(packets)) == [(None, "12", "ANSWERED")]


def test_reading_goes_on_after_a_gap_and_pairs_nothing_across_it():
    turns = [(UP, request(2, 12, stub=bytes(4000))), (DOWN, response(2))]
    turns += [(UP, request(3, 19)), (DOWN, response(3)), (UP, request(3, 2)), (DOWN, fault(3, 5))]
    packets = tcp([*BOUND, *turns, (UP, request(4, 0)), (DOWN, response(4))])
    assert calls(said([it for n, it in enumerate(packets) if n not in (6, 10, 11)])) == [
        ("svcctl", "CreateServiceW", "SUCCESS"),
        ("svcctl", "StartServiceW", None),
        ("svcctl", "CloseServiceHandle", "SUCCESS"),
    ]


def test_a_login_succeeded_if_a_call_under_it_was_answered():
    turns = with_ntlm((UP, request(2, 24, **SIGNED)), (DOWN, response(2, **SIGNED)))
    found = said_however_it_is_cut(turns)
    names = ("protocol", "user", "domain", "workstation", "service", "method", "success")
    assert found.values("logins", *names) == [
        ("ntlm", "clerk", "CORP", "DESK", "FILES", "NTLMv2", True)
    ]
    assert found.values("smb", "user") == [("clerk",)]
    ((claimant, address, name),) = found.values("own_names", "src_ip", "address", "name")
    assert (claimant, name) == (address, "FILES") == (found["logins"][0]["dst_ip"], "FILES")
    assert SECRET[:12].decode() not in repr(found)
    assert "nonce" not in repr(found)


def test_a_denied_call_shows_neither_a_good_password_nor_a_bad_one():
    found = said(tcp(with_ntlm((UP, request(2, 24, **SIGNED)), (DOWN, fault(2, 5)))))
    assert found.values("logins", "success", "reason") == [(None, "ACCESS_DENIED")]
    assert found.values("smb", "user", "status") == [(None, "ACCESS_DENIED")]


@pytest.mark.parametrize("accepted", [True, False])
def test_spnego_says_how_a_login_ended(accepted):
    completed = bind_ack(0, alter=True, scheme=9, token=bytes.fromhex("a1073005a0030a0100"))
    turns = with_ntlm()[:2]
    turns += [(UP, bind((0, WMI), alter=True, scheme=9, token=b"\xa1wrap" + ntlm_authenticate()))]
    turns += [(DOWN, completed if accepted else fault(1, 5))]
    assert said(tcp(turns)).values("logins", "user", "success") == [("clerk", accepted)]


@pytest.mark.parametrize(
    ("account", "expected"),
    [
        ({"user": "", "domain": "", "nt": b""}, (None, None, "anonymous", False)),
        ({"user": "clerk@corp.test", "domain": ""}, ("clerk", "corp.test", "NTLMv2", True)),
        ({"nt": bytes(24), "unicode": False}, ("clerk", "CORP", "NTLMv1", True)),
    ],
)
def test_the_forms_of_an_ntlm_login(account, expected):
    found = said(tcp(with_ntlm(token=ntlm_authenticate(**account))))
    assert found.values("logins", "user", "domain", "method", "secret_seen") == [expected]


def test_a_name_that_points_into_the_response_is_not_kept():
    token = bytearray(ntlm_authenticate())
    token[36:44] = token[20:28]
    found = said(tcp(with_ntlm(token=bytes(token))))
    assert (found["logins"], found.problems) == ([], {"a malformed NTLM message": 1})


def test_calls_past_the_limit_are_kept_as_unanswered(monkeypatch):
    monkeypatch.setattr(association, "MOST_CALLS", 2)
    turns = [(UP, request(n, 0)) for n in range(3)] + [(DOWN, response(n)) for n in range(3)]
    assert said(tcp(BOUND + turns)).values("smb", "status") == [(None,), ("SUCCESS",), ("SUCCESS",)]


def test_no_operation_in_the_list_takes_anothers_number():
    paragraphs = (files(interfaces.__package__) / "interfaces.txt").read_text().split("\n\n")[1:]
    listed = [re.findall(r"(?<!\S)[A-Za-z]\w*!?(?!\S)", it.partition("\n")[2]) for it in paragraphs]
    assert [len(it.operations) for it in interfaces.known().values()] == [*map(len, listed)]


def test_random_bytes_are_not_taken_for_rpc():
    chance = random.Random(0)
    assert not any(association.sender_of(b"\5\0" + chance.randbytes(62)) for _ in range(20_000))


def test_damaged_messages_are_counted():
    found = fuzz(with_ntlm((UP, request(2, 24, **SIGNED)), (DOWN, response(2, **SIGNED))))
    assert found.problems.keys() >= {"a malformed DCE_RPC message", "a malformed NTLM message"}
