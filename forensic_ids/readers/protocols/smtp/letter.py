"""One message with its envelope, as it arrives after DATA or in the chunks of BDAT."""

import re
from functools import partial

from forensic_ids.flows.content import Mail
from forensic_ids.readers.protocols.dialogue import Outcome, ignore, succeeded
from forensic_ids.readers.protocols.dissector import Place, Talk

MOST_BYTES, MOST_RECIPIENTS = 64 << 20, 10_000
# A line that is only a dot, also from a program that ends its lines without a carriage return.
_END = re.compile(rb"\n\.(?:(?<=\r\n\.)\r\n|\n)").search
_TAIL = 4  # bytes, which can hold the start of an end
_SIZE_OF_A_RECIPIENT = 200


class Letter:
    """Only the bytes before a gap, and within the limit, are kept."""

    def __init__(self, talk: Talk, place: Place, row: Mail) -> None:
        self.row, self.begun = row, False
        self.replies_lost = self.commands_lost = False  # before it had ended
        self._talk, self._place = talk, place
        self._kept, self._size, self._has_gap = bytearray(), 0, False
        self._tail, self._waiting = b"\r\n", 0  # the last bytes, and how many are not yet added
        self._offered: list[str] = []
        self._turned_down: set[int] = set()
        self._refused = self._sender_refused = False

    @property
    def held(self) -> int:
        return len(self._kept) + len(self._offered) * _SIZE_OF_A_RECIPIENT

    def offer(self, recipient: str) -> Outcome:
        if len(self._offered) >= MOST_RECIPIENTS:
            self._talk.problem(f"a mail's recipient is past the limit of {MOST_RECIPIENTS:,}")
            return ignore
        self._offered.append(recipient)
        return partial(self._note_recipient, len(self._offered) - 1)

    def note_sender(self, code: int | None, words: bytes) -> None:
        self._sender_refused = succeeded(code) is False

    def note_refusal(self, code: int | None, words: bytes) -> None:
        self._refused |= succeeded(code) is False

    def add(self, data: bytes) -> None:
        if not self._has_gap:
            self._kept += data[: MOST_BYTES - len(self._kept)]
        self._size, self.begun = self._size + len(data), True

    def add_dotted(self, data: bytes, start: int) -> int | None:
        """The offset after the line that ends the message, if that is in the data."""
        tail = self._tail
        joined, first = tail + data[start:], len(tail) - self._waiting
        if end := _END(joined):
            last = end.start() + 1
        else:  # a line's dot waits until the next bytes show what it is
            last = len(joined) - (1 if joined.endswith(b"\n.") else 2 * joined.endswith(b"\n.\r"))
        self.add(joined[first - 1 : last].replace(b"\n.", b"\n")[1:])
        self._tail, self._waiting = joined[-_TAIL:], len(joined) - last
        return start + end.end() - len(tail) if end else None

    def gap(self) -> None:
        self._has_gap = self.begun = True
        self._tail, self._waiting = b"\r", 0  # so an end just after the gap is still found

    def read(self, has_ended: bool) -> None:
        if not self.begun:
            return
        from forensic_ids.readers.protocols.smtp.message import describe

        if self._size > MOST_BYTES:
            self._talk.problem(f"a mail is read only up to {MOST_BYTES >> 20} MiB")
        self.row.size = self._size if has_ended and not self._has_gap else None
        data, self._kept = self._kept, bytearray()
        describe(self._talk, self._place, self.row, data, self.row.size == len(data))

    def record(self, code: int | None, words: bytes) -> None:
        """An envelope that the client dropped of its own accord is no message."""
        row, offered = self.row, self._offered
        taken = [it for number, it in enumerate(offered) if number not in self._turned_down]
        row.recipients = taken or offered or None
        if code is None:
            has_nobody = offered and not taken and not self.commands_lost
            refused = self._refused or self._sender_refused or has_nobody
            row.accepted = False if refused else None
        elif not (self._has_gap and self.replies_lost):  # or it may be the next message's reply
            row.accepted = succeeded(code)
        if row.accepted and self._sender_refused:  # the server kept to an earlier one
            row.sender = None
        if self.begun or row.accepted is False:
            self._talk.emit(self._place, row)

    def _note_recipient(self, number: int, code: int | None, words: bytes) -> None:
        if succeeded(code) is False:
            self._turned_down.add(number)
