"""The NetBIOS name service (RFC 1002), and the datagrams in which machines announce their names."""

import re
from collections.abc import Iterator
from functools import lru_cache

from forensic_ids.flows.content import OwnName
from forensic_ids.flows.protocols import UDP
from forensic_ids.readers.protocols.dissector import Dissector, Place, Sender, Talk
from forensic_ids.readers.protocols.dns import terms, wire
from forensic_ids.readers.protocols.dns.lookups import PORT, DnsLookups, sender
from forensic_ids.readers.protocols.dns.waiting import Key
from forensic_ids.readers.protocols.dns.wire import HEADER, OPCODE, REPLY, Question
from forensic_ids.readers.protocols.spelling import address, escaped

_NB, _NBSTAT = 32, 33
_TYPES = {terms.TYPES[_NB]: "NB", terms.TYPES[_NBSTAT]: "NBSTAT"}  # DNS has other names for them
# The type of the record with the sender's names: in a registration or a refresh, and in a reply.
_CLAIMING = {opcode << 11: _NB for opcode in (5, 8, 9, 15)} | {REPLY: _NBSTAT}

_ENCODED = re.compile(r"[a-p]{32}(?:\.|$)", re.IGNORECASE).match
_TO_HEX = str.maketrans("abcdefghijklmnop", "0123456789abcdef")
_WORKSTATION, _SERVER = 0x00, 0x20
_GROUP, _LEAVING, _IN_CONFLICT = 0x80, 0x10, 0x08
_ADDRESS_ENTRY, _NAME_ENTRY = 6, 18
_MAILSLOTS = {b"\\MAILSLOT\\BROWSE\0": "browser", b"\\MAILSLOT\\NET\\": "netlogon"}


class NetbiosNameService(DnsLookups):
    name, opening = "nbns", rb"..[\0-\x07\x28-\x4f\x78-\x87\xa8-\xcf].(?:\0[\0\1]){4} [A-P]{32}"

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        (_, kind), _ = wire.question_at(data, HEADER.size)  # or a record, which starts like one
        is_dns = PORT in (talk.server_port, talk.client_port)
        return sender(data) if (kind in _TYPES or kind == "NULL") and not is_dns else None

    def spelled(self, questions: list[Question]) -> list[Question]:
        return [(_decoded(name), _TYPES.get(kind, kind)) for name, kind in questions]

    def read(self, from_client: bool, place: Place, data: bytes) -> None:
        """A reply to a query for a name claims nothing, since that is what a poisoner sends."""
        super().read(from_client, place, data)
        _, flags, asked, *counts = HEADER.unpack_from(data)
        if kind := _CLAIMING.get(flags & (REPLY | OPCODE)):
            own = self.talk.client_ip if from_client else self.talk.server_ip
            for record in wire.records(data, wire.questions(data, asked)[1], sum(counts)):
                for name in _own_names(data, record, own) if record.type == kind else ():
                    self.talk.emit(place, OwnName(own, name, self.name), not from_client)

    def reply(
        self, key: Key, now: Place, questions: list[Question], data: bytes, at: int, count: int
    ) -> None:
        """It has no question and one record, which a refusal does not always count."""
        record = next(wire.records(data, at, 1))
        name, kind = _decoded(record.owner), _TYPES.get(terms.TYPES[record.type])
        place, row = self.answered(key, now, None if record.type == _NBSTAT else name, kind, data)
        row.query = row.query or name
        if record.type == _NBSTAT:
            names = (_unpadded(it).lower() for it in _node_names(data, record))
            row.answers = list(dict.fromkeys(names))
        elif addresses := [address(it[2:]) for it in _addresses(data, record)]:
            row.answers, row.ttl = addresses, record.ttl
        self.record(key, now, place, row)


class NetbiosDatagrams(Dissector):
    """Only the sender's name is read."""

    name, transports = "netbios-dgm", (UDP,)
    opening = rb"[\x10-\x12][\0-\x0f].{12} [A-P]{32}"

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return Sender.CLIENT

    def feed(self, from_client: bool, data: bytes) -> None:
        talk = self.talk
        own = talk.client_ip if from_client else talk.server_ip
        if not re.match(self.opening, data, re.DOTALL) or address(data[4:8]) != own:
            return
        source = _sixteen_bytes(data[15:47].decode())
        for mailslot, protocol in _MAILSLOTS.items():
            if mailslot in data and _is_of_a_machine(source):
                talk.emit(talk.at(), OwnName(own, _unpadded(source), protocol), not from_client)


@lru_cache(1024)
def _decoded(name: str) -> str:
    """In lower case, without its padding and its last byte, which says what kind of name it is."""
    return (_unpadded(_sixteen_bytes(name)) + name[32:]).lower()


def _own_names(data: bytes, record: wire.Record, own: str) -> list[str]:
    """What the record of a registration, or of a node's status, says that its sender is called."""
    if record.type == _NBSTAT:
        unfit = _GROUP | _LEAVING | _IN_CONFLICT
        names = [it for it in _node_names(data, record) if not it[16] & unfit]
    else:
        unique = [address(it[2:]) for it in _addresses(data, record) if not it[0] & _GROUP]
        names = [_sixteen_bytes(record.owner)] if own in unique else []
    return list(dict.fromkeys(_unpadded(it) for it in names if _is_of_a_machine(it)))


def _sixteen_bytes(name: str) -> bytes:
    if not _ENCODED(name):
        raise ValueError
    return bytes.fromhex(name[:32].lower().translate(_TO_HEX))


def _unpadded(name: bytes) -> str:
    return escaped(name[:15].rstrip(b" \0"))


def _is_of_a_machine(name: bytes) -> bool:
    """Internet Information Services registers a name of its own with a workstation's last byte."""
    return name[15] in (_WORKSTATION, _SERVER) and not name.startswith((b"IS~", b"*", b" ", b"\0"))


def _addresses(data: bytes, record: wire.Record) -> Iterator[bytes]:
    return _entries(data[record.start : record.end] if record.type == _NB else b"", _ADDRESS_ENTRY)


def _node_names(data: bytes, record: wire.Record) -> Iterator[bytes]:
    table = data[record.start : record.end]
    return _entries(table[1 : 1 + table[0] * _NAME_ENTRY], _NAME_ENTRY)


def _entries(table: bytes, size: int) -> Iterator[bytes]:
    return (table[at : at + size] for at in range(0, len(table) - size + 1, size))
