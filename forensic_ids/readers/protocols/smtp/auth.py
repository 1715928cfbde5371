"""One AUTH exchange (RFC 4954). Of what the client sends, only the user's name is kept."""

import binascii
import re

from forensic_ids.flows.content import Login
from forensic_ids.readers.protocols.dialogue import Outcome
from forensic_ids.readers.protocols.dissector import Place, Talk, text
from forensic_ids.readers.protocols.ntlm import NtlmExchange
from forensic_ids.readers.protocols.spelling import user_and_domain

# Where each method's first response has the name.
_SCRAM = rb"[npy][^,]*,[^,]*,n=([^,]*),"
_NAMES = {
    "PLAIN": rb"[^\0]*\0([^\0]*)\0",
    "LOGIN": rb"(.*)",
    "CRAM-MD5": rb"(.*) [0-9a-fA-F]{32}$",
    "DIGEST-MD5": rb'(?:.*,)?username="([^"]*)"',
    "XOAUTH2": rb"user=([^\x01]*)\x01",
    "OAUTHBEARER": rb"[ny],a=([^,]*),",
    "SCRAM-SHA-1": _SCRAM,
    "SCRAM-SHA-256": _SCRAM,
}
_NAME_ALONE = ("LOGIN", "SCRAM-SHA-1", "SCRAM-SHA-256")
_WITHOUT_NAMES = ("NTLM", "GSSAPI", "EXTERNAL", "ANONYMOUS")
_ACCEPTED, _CHALLENGE, _CANCEL = 235, 334, b"*"


class AuthExchange:
    def __init__(self, talk: Talk, place: Place, method: bytes) -> None:
        name = text(method).upper()
        self._talk, self._place, self._responses = talk, place, 0
        self.is_open = True  # the client may still send responses
        self._awaited, self._recorded = 0, False
        self._row = Login("smtp", None, secret_seen=False)
        self._row.method = name if name in _NAMES or name in _WITHOUT_NAMES else None
        self._ntlm = NtlmExchange(talk) if name == "NTLM" else None

    def respond(self, place: Place, line: bytes) -> None:
        if line == _CANCEL:
            return
        row, data = self._row, _decoded(line)
        self._responses += 1
        if self._ntlm:
            self._ntlm.see(data, place)
        elif self._responses == 1 and row.method in _NAMES:
            found = re.match(_NAMES[row.method], data)
            row.user, row.domain = user_and_domain(text(found[1]) if found else "", None)
        if row.method not in ("EXTERNAL", "ANONYMOUS"):
            row.secret_seen = self._responses > 1 or row.method not in _NAME_ALONE

    def outcome(self) -> Outcome:
        """For the reply to the line that was just sent."""
        self._awaited += 1
        return self._take_reply

    def end(self) -> None:
        self.is_open = False
        if not self._awaited:
            self._record(None)

    def _take_reply(self, code: int | None, words: bytes) -> None:
        self._awaited -= 1
        if code not in (None, _CHALLENGE):
            self._record(code)
        elif not self.is_open:
            self.end()
        elif self._ntlm:
            self._ntlm.see(_decoded(words), self._talk.at())

    def _record(self, code: int | None) -> None:
        """An exchange in which the client offered nothing is no attempt."""
        if self._recorded:
            return
        self.is_open, self._recorded = False, True
        row = self._row
        row.success = None if code is None else code == _ACCEPTED
        row.reason = str(code) if row.success is False else None
        if self._ntlm:
            self._ntlm.conclude(row.success, row.reason)
        elif self._responses or row.success:
            self._talk.emit(self._place, row)


def _decoded(line: bytes) -> bytes:
    try:
        return binascii.a2b_base64(line.strip(), strict_mode=True)
    except binascii.Error:
        return b""
