"""Questions and their answers.

Each question that is sent gives a row, also when it is sent again. A reply goes to the latest
question that waits for it, and gives a row of its own if none does, unless it only repeats the
reply before it. Only the opcode of a query asks anything: updates, notifications and registrations
give no row.
"""

from forensic_ids.flows.content import Dns
from forensic_ids.flows.protocols import UDP
from forensic_ids.readers.protocols.dissector import Dissector, Place, Sender, Talk
from forensic_ids.readers.protocols.dns import wire
from forensic_ids.readers.protocols.dns.terms import CODES, TYPES
from forensic_ids.readers.protocols.dns.waiting import Key, Waiting
from forensic_ids.readers.protocols.dns.wire import HEADER, OPCODE, RECORD_FIELDS, REPLY, Question

PORT = 53
_NO_TYPE, _OPT = TYPES[0], 41
_MOST_RECENT, _REPEATED_WITHIN = 8, 10 * 10**9  # replies, and nanoseconds
FLAGS = rb"[\0-\x07\x20-\x2f\x80-\x87\xa0-\xaf]."  # of a query, a notification or an update


class DnsLookups(Dissector):
    """DNS over UDP."""

    name, transports = "dns", (UDP,)
    opening = rb".." + FLAGS + rb"\0[^\0]\0.\0.\0.[\0-\x3f]"

    def __init__(self, talk: Talk) -> None:
        self.talk, self.waiting = talk, Waiting(talk)
        self._recent: list[tuple[Key, Place, Dns]] = []  # replies to questions that were seen

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return sender(data) if is_plausible(wire.questions(data, 1)[0][0]) or _fits(data) else None

    @property
    def held(self) -> int:
        return self.waiting.held

    def feed(self, from_client: bool, data: bytes) -> None:
        self.read(from_client, self.talk.at(), data)

    def close(self) -> None:
        self.waiting.close()

    def read(self, from_client: bool, place: Place, data: bytes) -> None:
        identifier, flags, asked, answered, _, _ = HEADER.unpack_from(data)
        questions, at = wire.questions(data, asked)
        if flags & OPCODE:
            return
        if flags & REPLY:
            self.reply((identifier, from_client), place, questions, data, at, answered)
            return
        for name, kind in self.spelled(questions):
            self.waiting.add((identifier, not from_client), place, Dns(self.name, name, kind))

    def spelled(self, questions: list[Question]) -> list[Question]:
        """As a row has them. mDNS and NetBIOS encode names in their own ways."""
        return questions

    def reply(
        self, key: Key, now: Place, questions: list[Question], data: bytes, at: int, count: int
    ) -> None:
        if len(questions) > 1:
            self.distribute(key, now, questions, data, list(wire.records(data, at, count)))
            return
        name, kind = self.spelled(questions)[0] if questions else (None, None)
        place, row = self.answered(key, now, name, kind, data)
        try:
            if count:
                add_answers(row, data, at, count)
            elif data[8:10] == b"\0\0" and data[11]:  # it has only additional records
                _extend_code(row, data, at)
        finally:
            if row.asked or questions or count:
                self.record(key, now, place, row)

    def distribute(
        self, key: Key, now: Place, asked: list[Question], data: bytes, records: list[wire.Record]
    ) -> None:
        """A record goes to the question for its name and type, or its name, or else its type."""
        texts = [wire.answer(data, it.type, it.start, it.end) for it in records]
        owned = self.spelled([(it.owner.lower(), TYPES[it.type]) for it in records])
        found = {
            it: self.answered(key, now, *it, data) for it in dict.fromkeys(self.spelled(asked))
        }
        by_name = {name: it for (name, _), it in reversed(found.items())}
        by_type = {kind: it for (_, kind), it in reversed(found.items())}
        first = next(iter(found.values()))
        for (name, kind), record, text in zip(owned, records, texts, strict=True):
            _, row = found.get((name, kind)) or by_name.get(name) or by_type.get(kind, first)
            row.answers = [*(row.answers or ()), text]
            row.ttl = record.ttl if row.ttl is None else min(row.ttl, record.ttl)
        for place, row in found.values():
            self.record(key, now, place, row)

    def answered(
        self, key: Key, now: Place, name: str | None, kind: str | None, reply: bytes
    ) -> tuple[Place, Dns]:
        """The row of the question that waits for this reply, or else a new one."""
        found = self.waiting.take(key, name, kind)
        place, row = found or (now, Dns(self.name, name, kind, asked=False))
        row.rcode, row.answers = CODES[reply[3] & 15], []
        return place, row

    def record(self, key: Key, now: Place, place: Place, row: Dns) -> None:
        """Emit an answered row. A second reply gets one only if it says something else."""
        before = None if row.asked else self._reply_before(key, now, row)
        if row.asked or before:
            self._recent.append((key, now, row))
            if len(self._recent) > _MOST_RECENT:
                del self._recent[0]
        if not before or _outcome(before) != _outcome(row):
            self.talk.emit(place, row, key[1])

    def _reply_before(self, key: Key, now: Place, row: Dns) -> Dns | None:
        for its_key, then, it in reversed(self._recent):
            if (its_key, it.query, it.type) == (key, row.query, row.type):
                return it if abs(now[2] - then[2]) <= _REPEATED_WITHIN else None
        return None


def _outcome(row: Dns) -> tuple[str | None, list[str]]:
    """A server that answers again may rotate its records, and count their time to live down."""
    return row.rcode, sorted(row.answers or ())


def sender(message: bytes) -> Sender:
    return Sender.SERVER if message[2] << 8 & REPLY else Sender.CLIENT


def is_plausible(question: Question) -> bool:
    """The root, and a name with low bytes, can be read into any data that has many zeros."""
    return bool(question[0]) and r"\x0" not in question[0] and question[1] != _NO_TYPE


def _fits(data: bytes) -> bool:
    """Whether the sections end where the data does."""
    _, _, asked, *counts = HEADER.unpack_from(data)
    questions, at = wire.questions(data, asked)
    end = max((it.end for it in wire.records(data, at, sum(counts))), default=at)
    return end == len(data) and questions[0][1] != _NO_TYPE


def _extend_code(row: Dns, data: bytes, at: int) -> None:
    """EDNS has the higher bits, as of BADCOOKIE, in a reply that holds no other records."""
    for record in wire.records(data, at, 1):
        if record.type == _OPT:
            row.rcode = CODES[record.ttl >> 24 << 4 | data[3] & 15]


def add_answers(row: Dns, data: bytes, at: int, count: int) -> None:
    """If a record cannot be read, the row keeps those before it, and None if there are none.

    It skips the owners' names, which makes it quicker than `wire.records`.
    """
    answers = row.answers or []
    for _ in range(count):
        row.answers = answers or None
        if len(answers) >= wire.MOST_RECORDS:
            raise wire.too_many()
        at = at + 2 if data[at] >= wire.POINTER else wire.name_at(data, at)[1]
        kind, _, ttl, size = RECORD_FIELDS.unpack_from(data, at)
        at += RECORD_FIELDS.size + size
        if at > len(data):
            raise ValueError
        answers.append(wire.answer(data, kind, at - size, at))
        row.answers = answers
        if row.ttl is None or ttl < row.ttl:
            row.ttl = ttl
