"""The control connection. Of replies only codes are kept, since their words can echo anything."""

import re
from functools import partial

from forensic_ids.flows.content import DOWNLOAD, UPLOAD, Ftp, Login
from forensic_ids.readers.protocols.dialogue import (
    Dialogue,
    Outcome,
    follows_a_reply,
    ignore,
    may_be_a_command,
    succeeded,
)
from forensic_ids.readers.protocols.dissector import Place, Sender, Talk, text
from forensic_ids.readers.protocols.ftp.transfer import DataConnection, Transfer
from forensic_ids.readers.protocols.spelling import user_and_domain

_PORT = 21
_DIRECTIONS = {b"RETR": DOWNLOAD, b"STOR": UPLOAD, b"STOU": UPLOAD, b"APPE": UPLOAD}
_LISTINGS = frozenset((b"LIST", b"NLST", b"MLSD"))
_CHANGES = frozenset((b"DELE", b"MKD", b"XMKD", b"RMD", b"XRMD", b"RNFR", b"RNTO"))
_LONGEST_FOLDER = 4096
_READY, _LOGGED_IN, _REFUSED = 220, 230, (430, 530)
_OF_TRANSFERS, _OF_STATUS = (225, 226, 425, 426), (200, 211, 212, 213)

# POP3 and IRC have USER too, and POP3 has RETR and LIST. These commands are in no other.
_FTP_ONLY = (
    rb"(?:PASV|EPSV|SYST|FEAT|X?PWD|MLSD|TYPE [AI])\r?\n|PORT \d+,\d+,\d|EPRT \|[12]\|"
    rb"|OPTS UTF8|AUTH (?:TLS|SSL)"
)
_HAS_FTP_ONLY = re.compile(rb"^(?:%s)" % _FTP_ONLY, re.IGNORECASE | re.MULTILINE).search
_SIX_NUMBERS = re.compile(rb"(?:\d{1,3}, ?){4}(\d{1,3}), ?(\d{1,3})").search
_EXTENDED = re.compile(rb"([!-/:-~])[12]?\1[\w:.%]{0,64}\1(\d{1,5})\1").search
_QUOTED = re.compile(rb'"(/(?:[^"]|"")*)"').match
_SITE = re.compile(rb"(CPFR|CPTO|CHMOD(?= \d+ ))(?:(?<=D) \d+)? (.*)", re.IGNORECASE).match


class FtpControl(Dialogue):
    name = "ftp"
    opening = rb"(?i:%s|(?:USER|PASS|HOST|CLNT|CWD|RETR|STOR|DELE|AUTH GSSAPI)[ \r])" % _FTP_ONLY

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self._named: str | None = None  # by USER, and not yet let in or refused
        self._settled = False  # USER alone had its outcome, so a PASS after it tries nothing
        self._user: str | None = None
        self._folder: bytes | None = None
        self._next: Transfer | None = None
        self._running: tuple[Outcome, Transfer] | None = None
        self._restarted = self._encoded = self._protected = False

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        """The port counts only where nothing of the server was seen before."""
        if not may_be_a_command(talk) or b"SMTP" in talk.before:
            return None
        by_port = not talk.before and talk.server_port == _PORT
        return Sender.CLIENT if follows_a_reply(talk) or _HAS_FTP_ONLY(data) or by_port else None

    def command(self, place: Place, verb: bytes, argument: bytes) -> Outcome:
        if verb in _DIRECTIONS or verb in _LISTINGS:
            return self._transfer(place, verb, argument)
        if verb in _CHANGES:
            return partial(self._record, place, verb, argument)
        match verb:
            case b"USER":
                return partial(self._after_user, place, text(argument))
            case b"PASS":
                return partial(self._after_password, place, bool(argument))
            case b"PASV" | b"EPSV":
                self._next = Transfer(passive=True)
                return partial(self._expect, self._next)
            case b"PORT" | b"EPRT":
                self._next = Transfer(passive=False)
                self._expect(self._next, 200, argument)
            case b"REST" | b"RANG":
                self._restarted = argument.strip() != b"0"
            case b"MODE" | b"PROT":
                return partial(self._after_setting, verb, argument.upper())
            case b"CWD" | b"XCWD" | b"CDUP" | b"XCUP":
                return partial(self._after_move, argument or b"..")
            case b"PWD" | b"XPWD":
                return self._after_asking_where
            case b"SITE" if found := _SITE(argument):  # other SITE commands can hold passwords
                return partial(self._record, place, b"SITE " + found[1].upper(), found[2])
            case b"AUTH" if argument.upper().startswith((b"TLS", b"SSL")):
                return self.ask_for_tls()
            case b"REIN":
                self._user = self._folder = None
                return _greeted
            case b"HOST":
                return _greeted
            case _ if verb.endswith(b"ABOR") and self._running:  # it can follow Telnet's signals
                self._running[1].broken_off = True
        return ignore

    def reply(self, code: int, words: bytes) -> None:
        first = self.unanswered[0] if self.unanswered else None
        running = self._running[1] if self._running and self._running[0] is first else None
        if code < 200:
            if running:
                running.begin(words)
        elif first and running and code in _OF_STATUS and len(self.unanswered) > 1:
            self.unanswered.popleft()  # NOOP and STAT can be answered while a transfer runs
            self.answer(code, words)
            self.unanswered.appendleft(first)
        elif code == _READY:  # unless it is a greeting that the client did not wait for
            if first is _greeted:
                self.answer(code, words)
        elif code not in _OF_TRANSFERS or self._running or first is ignore:
            self.answer(code, words)

    def gap(self, from_client: bool, size: int) -> None:
        super().gap(from_client, size)
        if from_client:
            self._next = self._named = self._user = self._folder = None
            self._settled = False

    def _after_user(self, place: Place, account: str, code: int | None, words: bytes) -> None:
        self._named, self._settled = account, code == _LOGGED_IN or code in _REFUSED
        if self._settled:
            self._login(place, False, code)

    def _after_password(self, place: Place, given: bool, code: int | None, words: bytes) -> None:
        if not self._settled:
            self._login(place, given, code)
        self._named, self._settled = None, False

    def _login(self, place: Place, secret_seen: bool, code: int | None) -> None:
        user, domain = user_and_domain(self._named or "", None)
        success = None if code is None or 300 <= code < 400 else code < 300  # or ACCT must follow
        row = Login("ftp", user, success, domain, secret_seen=secret_seen)
        row.reason = str(code) if success is False else None
        self.talk.emit(place, row)
        if success is not False:
            self._user, self._folder = user if success else None, None

    def _after_setting(self, verb: bytes, value: bytes, code: int | None, words: bytes) -> None:
        if succeeded(code) is False:
            return
        if verb == b"MODE":
            self._encoded = value != b"S"
        else:
            self._protected = value != b"C"

    def _after_move(self, folder: bytes, code: int | None, words: bytes) -> None:
        if succeeded(code) is not False:
            path = self._path(folder)
            is_plain = path.startswith(b"/") and b".." not in path and len(path) <= _LONGEST_FOLDER
            self._folder = path if code and is_plain else None

    def _after_asking_where(self, code: int | None, words: bytes) -> None:
        if code == 257 and (found := _QUOTED(words[:_LONGEST_FOLDER])):
            self._folder = found[1].replace(b'""', b'"')

    def _path(self, argument: bytes) -> bytes:
        """From the root where the folder is known, or else as the client wrote it."""
        if not self._folder or argument.startswith((b"/", b"\\", b"~")) or argument[1:2] == b":":
            return argument
        return self._folder.rstrip(b"/") + b"/" + argument if argument else self._folder

    def _record(
        self, place: Place, verb: bytes, argument: bytes, code: int | None, words: bytes = b""
    ) -> None:
        path = text(self._path(argument)) or None
        self.talk.emit(place, Ftp(verb.decode(), path, self._user, code))

    def _expect(self, transfer: Transfer, code: int | None, words: bytes) -> None:
        """The stated address is passed over, since an end behind NAT does not know its own."""
        if not succeeded(code) or self._protected:
            return
        if found := _EXTENDED(words):
            port = int(found[2])
        elif found := _SIX_NUMBERS(words):
            port = int(found[1]) << 8 | int(found[2])
        else:
            return
        host = self.talk.server_ip if transfer.passive else self.talk.client_ip
        self.talk.expect(host, port, partial(DataConnection, transfer))

    def _transfer(self, place: Place, verb: bytes, argument: bytes) -> Outcome:
        transfer, self._next = self._next or Transfer(passive=True), None
        transfer.row.direction = _DIRECTIONS.get(verb)
        transfer.is_part, self._restarted = self._restarted or verb == b"APPE", False
        if verb in _LISTINGS:
            argument = re.sub(rb"^(?:-\w+(?: |$))+", b"", argument)
        elif verb == b"STOU":  # the server chooses the name
            argument = b""

        def outcome(code: int | None, words: bytes) -> None:
            if self._running and self._running[1] is transfer:
                self._running = None
            path = transfer.unique_name or argument
            self._record(place, verb, path, code)
            if succeeded(code) is False and not (transfer.begun or transfer.size):
                self._next = self._next or transfer  # the connection can serve the next command
                return
            transfer.is_part |= self._encoded
            transfer.broken_off |= succeeded(code) is False
            transfer.replied(text(self._path(path)) if path else None)

        self._running = outcome, transfer
        return outcome


def _greeted(code: int | None, words: bytes) -> None:
    """For the commands whose reply is a new greeting."""
