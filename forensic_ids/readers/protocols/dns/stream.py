"""DNS and LLMNR over TCP, where each message follows its length."""

import re

from forensic_ids.flows.content import Dns
from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.cutting import Cutter
from forensic_ids.readers.protocols.dissector import MALFORMED, OPENING_BYTES, Place, Sender, Talk
from forensic_ids.readers.protocols.dns import local, wire
from forensic_ids.readers.protocols.dns.lookups import (
    FLAGS,
    DnsLookups,
    add_answers,
    is_plausible,
    sender,
)
from forensic_ids.readers.protocols.dns.waiting import Key

_LENGTH = 2
_LONGEST = _LENGTH + 0xFFFF
_TRANSFERS = ("AXFR", "IXFR")
_OF_THE_ROOT = [("", it) for it in ("NS", "SOA", "DNSKEY", "ANY", *_TRANSFERS)]
_SIZE_OF_AN_ANSWER = 200
_NAME = _LENGTH + wire.HEADER.size
_OPENING = rb"...." + FLAGS + rb"\0\x01[\0-\x0f].\0.\0.[\0-\x3f]"
_OPENINGS = re.compile(rb"(?=%s)" % _OPENING, re.DOTALL).finditer
_PRINTABLE = re.compile(rb"[!-~]*").fullmatch


def _measure(data: bytes | bytearray, at: int) -> int:
    return _LENGTH + (data[at] << 8 | data[at + 1]) if at + _LENGTH <= len(data) else 0


class DnsOverTcp(DnsLookups):
    transports, opening = (TCP,), _OPENING

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self.name = local.protocol(talk) or self.name
        self._cutters = [Cutter(talk, _measure, _LONGEST, "") for _ in range(2)]
        self._lost = [False, False]
        self._transfer: tuple[Key, Place, Dns] | None = None

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        """A long question is not all there. Then its labels must be printable."""
        size, at = _measure(data, 0), _NAME
        while at < len(data) and 0 < data[at] < 64:
            at += data[at] + 1
        end = at + 5
        if end <= min(size, len(data)):
            question, _ = wire.question_at(data[:end], _NAME)
            is_sound = is_plausible(question) or question in _OF_THE_ROOT
        else:
            letters = data[_NAME:at].translate(None, bytes(range(1, 33)))
            is_sound = len(data) >= OPENING_BYTES and end <= size and bool(_PRINTABLE(letters))
        return sender(data[_LENGTH:]) if is_sound else None

    @property
    def held(self) -> int:
        answers = len(self._transfer[2].answers or ()) if self._transfer else 0
        waiting = sum(len(it.waiting) for it in self._cutters)
        return self.waiting.held + waiting + answers * _SIZE_OF_AN_ANSWER

    def feed(self, from_client: bool, data: bytes) -> None:
        start = self._next_message(data) if self._lost[from_client] else 0
        if start is not None:
            self._lost[from_client] = False
            for place, message in self._cutters[from_client].cut(data, start):
                try:
                    self.read(from_client, place, message[_LENGTH:])
                except MALFORMED:  # its length still shows where the next begins
                    self.talk.problem(f"a malformed {self.name.upper()} message")

    def gap(self, from_client: bool, size: int) -> None:
        self._cutters[from_client].waiting.clear()
        self._lost[from_client] = True

    def close(self) -> None:
        self._end_transfer()
        super().close()

    def reply(
        self, key: Key, now: Place, questions: list[wire.Question], data: bytes, at: int, count: int
    ) -> None:
        """A zone transfer has many replies, of which only the first must repeat the question."""
        transfer = self._transfer
        goes_on = transfer and transfer[0] == key and not self.waiting.has(key)
        if not (goes_on and all(kind in _TRANSFERS for _, kind in questions)):
            if len(questions) != 1 or questions[0][1] not in _TRANSFERS:
                super().reply(key, now, questions, data, at, count)
                return
            self._end_transfer()
            transfer = self._transfer = key, *self.answered(key, now, *questions[0], data)
        assert transfer
        add_answers(transfer[2], data, at, count)

    def _end_transfer(self) -> None:
        if self._transfer:
            (key, place, row), self._transfer = self._transfer, None
            self.talk.emit(place, row, key[1])

    def _next_message(self, data: bytes) -> int | None:
        for found in _OPENINGS(data):
            try:
                if self.recognise(data[found.start() : found.start() + OPENING_BYTES], self.talk):
                    return found.start()
            except MALFORMED:
                continue
        return None
