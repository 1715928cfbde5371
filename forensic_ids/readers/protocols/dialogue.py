"""Lines of commands and their numbered replies, as FTP and SMTP have them.

Replies are paired by counting, so a gap puts the count in doubt. It is trusted again once the
server has spoken, since the client's next command then starts a new round.
"""

import re
from abc import abstractmethod
from collections import deque
from collections.abc import Callable

from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.cutting import Cutter, line
from forensic_ids.readers.protocols.dissector import Dissector, Place, Talk

LONGEST_LINE = 1 << 16
MOST_UNANSWERED = 10_000
_SIZE_OF_ONE = 500
_REPLY = re.compile(rb"([1-6]\d\d)([- \r\n])").match
_TLS_HANDSHAKE = b"\x16\x03"

Outcome = Callable[[int | None, bytes], None]
"""It is given a reply's code and the rest of its last line, or None if the reply is not known."""


def follows_a_reply(talk: Talk) -> bool:
    return bool(_REPLY(talk.before))


def may_be_a_command(talk: Talk) -> bool:
    return talk.midway or not talk.before or follows_a_reply(talk)


def succeeded(code: int | None) -> bool | None:
    return None if code is None else code < 400


def ignore(code: int | None, words: bytes) -> None:
    pass


class Dialogue(Dissector):
    transports = (TCP,)

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        too_long = f"a line of {self.name.upper()} is longer than {LONGEST_LINE >> 10} KiB"
        self.commands, self._replies = (Cutter(talk, line, LONGEST_LINE, too_long) for _ in "cs")
        self.unanswered: deque[Outcome] = deque()
        self._in_step = not talk.midway or follows_a_reply(talk)
        self._open_reply: bytes | None = None  # the code of one that has several lines
        self._tls_asked = self._tls_granted = False
        self._kept = 0  # bytes of the commands that wait

    @abstractmethod
    def command(self, place: Place, verb: bytes, argument: bytes) -> Outcome:
        """The verb is in upper case."""

    @abstractmethod
    def reply(self, code: int, words: bytes) -> None:
        """This calls `answer` if the reply is the last to a command."""

    @property
    def held(self) -> int:
        return self._kept + len(self.commands.waiting) + len(self._replies.waiting)

    def feed(self, from_client: bool, data: bytes) -> None:
        if not from_client:
            self._feed_replies(data)
        elif self._tls_asked and _TLS_HANDSHAKE.startswith(data[:2]):  # the reply was not seen
            self.talk.switch(0)
        else:
            self.feed_commands(data)

    def feed_commands(self, data: bytes) -> None:
        for place, whole in self.commands.cut(data):
            self.take_line(place, whole)

    def take_line(self, place: Place, whole: bytes) -> None:
        verb, _, argument = whole.rstrip(b"\r\n").partition(b" ")
        self.wait(self.command(place, verb.upper(), argument), len(whole))

    def wait(self, outcome: Outcome, size: int = 0) -> None:
        self._kept = (self._kept if self.unanswered else 0) + size + _SIZE_OF_ONE
        self.unanswered.append(outcome)
        if not self._in_step or len(self.unanswered) > MOST_UNANSWERED:
            self.lose_step()

    def answer(self, code: int, words: bytes) -> None:
        if self.unanswered:
            self.unanswered.popleft()(code, words)

    def ask_for_tls(self) -> Outcome:
        def outcome(code: int | None, words: bytes) -> None:
            self._tls_granted = code is not None and code < 400
            self._tls_asked = code is None

        self._tls_asked = True
        return outcome

    def lose_step(self) -> None:
        self._in_step = False
        while self.unanswered:
            self.unanswered.popleft()(None, b"")

    def gap(self, from_client: bool, size: int) -> None:
        (self.commands if from_client else self._replies).waiting.clear()
        self.lose_step()
        self._in_step, self._open_reply = not from_client, None

    def close(self) -> None:
        self.lose_step()

    def _feed_replies(self, data: bytes) -> None:
        for _, whole in self._replies.cut(data):
            found = _REPLY(whole)
            if not found or self._open_reply not in (None, found[1]):
                continue
            self._open_reply = found[1] if found[2] == b"-" else None
            if self._open_reply is None:
                self._in_step = True
                self.reply(int(found[1]), whole[4:].strip())
                if self._tls_granted:
                    self.talk.switch(self._replies.offset)
                    return
