"""The commands of a session, which a client may send ahead of their replies (RFC 2920)."""

import re
from functools import partial

from forensic_ids.flows.content import Mail
from forensic_ids.readers.protocols.dialogue import (
    Dialogue,
    Outcome,
    ignore,
    may_be_a_command,
    succeeded,
)
from forensic_ids.readers.protocols.dissector import Place, Sender, Talk, text
from forensic_ids.readers.protocols.smtp.auth import AuthExchange
from forensic_ids.readers.protocols.smtp.letter import Letter

_GO_AHEAD, _READY = 354, 220
_LONGEST_ADDRESS = 1000
_IS_COMMAND = re.compile(
    rb"(?:EHLO|HELO|MAIL|RCPT|DATA|RSET|QUIT|NOOP|AUTH|STARTTLS|VRFY|EXPN|HELP)\s", re.IGNORECASE
).match
_PATH = re.compile(rb"(?:FROM|TO) ?:\s*+(?:[^<]*<([^>]*)>|(\S*))", re.IGNORECASE).match
_CHUNK = re.compile(rb"BDAT (\d{1,18})( LAST)?\s*$", re.IGNORECASE).match


class SmtpSession(Dialogue):
    name = "smtp"
    opening = rb"(?i:(?:EH|HE)LO(?: [ -~]*)?\r?\n|(?:EH|HE)LO [!-~]{58}|MAIL FROM:|RCPT TO:)"

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self._helo: str | None = None
        self._login: AuthExchange | None = None
        self._letter: Letter | None = None  # the one that the client is giving
        self._dotted = False  # the client's bytes are those of a message after DATA
        self._chunk, self._is_last = 0, False  # the bytes that BDAT has yet to send
        self._starting_tls: Outcome | None = None

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return Sender.CLIENT if may_be_a_command(talk) else None

    @property
    def held(self) -> int:
        return super().held + (self._letter.held if self._letter else 0)

    def feed_commands(self, data: bytes) -> None:
        at = 0
        while at < len(data):
            if self._letter and self._dotted:
                if (end := self._letter.add_dotted(data, at)) is None:
                    return
                at = end
                self.wait(self._end_letter(has_ended=True))
            elif self._letter and self._chunk:
                chunk = data[at : at + self._chunk]
                self._letter.add(chunk)
                at += len(chunk)
                self._pass_chunk(len(chunk))
            else:
                at = self._read_lines(data, at)

    def command(self, place: Place, verb: bytes, argument: bytes) -> Outcome:
        match verb:
            case b"EHLO" | b"HELO" | b"RSET" | b"QUIT":
                if verb.endswith(b"LO"):
                    self._helo = text(argument.strip()) or None
                return self._abandon_letter()
            case b"MAIL" if (sender := _address(argument)) is not None:
                before = self._abandon_letter()
                letter = self._open_letter(place)
                letter.row.sender = sender
                return partial(_both, before, letter.note_sender)
            case b"RCPT" if (recipient := _address(argument)) is not None:
                return self._open_letter(place).offer(recipient)
            case b"DATA":
                self._dotted = True
                return partial(self._after_data, self._open_letter(place))
            case b"AUTH":
                method, _, response = argument.partition(b" ")
                self._login = AuthExchange(self.talk, place, method)
                if response:
                    self._login.respond(place, response)
                return self._login.outcome()
            case b"STARTTLS":
                self._starting_tls = self.ask_for_tls()
                return self._starting_tls
        return ignore

    def reply(self, code: int, words: bytes) -> None:
        if code == _READY and not (self.unanswered and self.unanswered[0] is self._starting_tls):
            return  # a greeting that the client did not wait for
        if self.unanswered:
            self.answer(code, words)
        elif code == _GO_AHEAD:  # DATA itself may have been lost
            self._open_letter(self.talk.at())
            self._dotted = True
        elif self._letter and self._dotted and (self._letter.begun or not succeeded(code)):
            self._end_letter(has_ended=False)(None, b"")  # its end was lost, or it was cut off

    def gap(self, from_client: bool, size: int) -> None:
        if from_client and self._letter and (self._dotted or size <= self._chunk):
            self._letter.gap()
            if not self._dotted:
                self._pass_chunk(size)
            return
        super().gap(from_client, size)
        if from_client:
            if self._letter:
                self._letter.commands_lost = True
            self._end_login()
            self._end_letter(has_ended=False)(None, b"")
        elif self._letter:
            self._letter.replies_lost = True

    def close(self) -> None:
        super().close()
        self._starting_tls = None  # it refers to the session, which could then not be freed
        self._end_login()
        self._end_letter(has_ended=False)(None, b"")

    def _read_lines(self, data: bytes, at: int) -> int:
        """Returns the offset at which a message's bytes begin, or else the end."""
        for place, whole in self.commands.cut(data, at):
            is_command = _IS_COMMAND(whole)
            if self._login and self._login.is_open and not is_command and b" " not in whole.strip():
                self._login.respond(place, whole.strip())
                self.wait(self._login.outcome())
                continue
            self._end_login()
            if is_command:
                self.take_line(place, whole)
            elif found := _CHUNK(whole):
                self._open_letter(place).begun = True
                self._chunk, self._is_last = int(found[1]), bool(found[2])
                self._pass_chunk(0)
            else:  # it may be a line of a message whose start was lost, which gets no reply
                self.lose_step()
            if self._dotted or self._chunk:
                return self.commands.offset
        return len(data)

    def _pass_chunk(self, size: int) -> None:
        self._chunk -= size
        if self._letter and not self._chunk:
            self.wait(self._end_letter(True) if self._is_last else self._letter.note_refusal)

    def _open_letter(self, place: Place) -> Letter:
        self._letter = self._letter or Letter(self.talk, place, Mail(helo=self._helo))
        return self._letter

    def _end_letter(self, has_ended: bool) -> Outcome:
        """Returns what records it, given the server's reply to its end."""
        letter, self._letter, self._dotted, self._chunk = self._letter, None, False, 0
        if letter is None:
            return ignore
        letter.read(has_ended)
        return letter.record

    def _abandon_letter(self) -> Outcome:
        """It is recorded in its turn, when the replies to its own commands have come."""
        record = self._end_letter(has_ended=False)
        return lambda code, words: record(None, b"")

    def _after_data(self, letter: Letter, code: int | None, words: bytes) -> None:
        if succeeded(code) is False:
            letter.note_refusal(code, words)
            self._dotted &= self._letter is not letter

    def _end_login(self) -> None:
        if self._login:
            self._login.end()
            self._login = None


def _both(first: Outcome, second: Outcome, code: int | None, words: bytes) -> None:
    first(code, words)
    second(code, words)


def _address(argument: bytes) -> str | None:
    """The empty text is the sender of a bounce."""
    found = _PATH(argument[:_LONGEST_ADDRESS])
    return text(found[1] or found[2] or b"") if found else None
