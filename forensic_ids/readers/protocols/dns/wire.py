"""The parts of a message, as RFC 1035 lays them out."""

import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from forensic_ids.readers.protocols.dissector import UnreadableError
from forensic_ids.readers.protocols.dns.terms import TYPES
from forensic_ids.readers.protocols.spelling import address, escaped

HEADER = struct.Struct(">6H")  # the identifier, the flags, and the count of each section
REPLY, OPCODE = 0x8000, 0x7800
MOST_RECORDS = 1000  # in one message, or in the answers of one zone transfer
A, PTR, TXT, AAAA, SRV = 1, 12, 16, 28, 33

RECORD_FIELDS = struct.Struct(">HHIH")  # a record's type, class, time to live and size
_QUESTION = struct.Struct(">HH")
_CLASSES = frozenset((1, 3, 4, 254, 255))
_LONGEST_NAME, _MOST_POINTERS = 255, 127
POINTER = 0xC0
# Where the name begins, in the data of the types whose answer is a name.
_NAME_AT = dict.fromkeys((2, 3, 4, 5, 6, 7, 8, 9, PTR, 39), 0) | {15: 2, 18: 2, 36: 2, SRV: 6}
_NULL, _SPF, _RRSIG, _TKEY, _TSIG = 10, 99, 46, 249, 250
_ODD = re.compile(rb"[^ -\[\]-~]").search
_BEYOND_ASCII = re.compile(r"(?:\\x[89a-f].)+")

Question = tuple[str, str]
"""The name in lower case, and the type."""


class Record(NamedTuple):
    owner: str
    type: int
    ttl: int
    start: int  # of its data
    end: int


def name_at(data: bytes, at: int) -> tuple[str, int]:
    """The name as it was written, and the offset after it."""
    labels, end, pointers, length = [], 0, 0, 1
    while size := data[at]:
        if size < 64:
            start, at = at + 1, at + size + 1
            labels.append(data[start:at])
            if (length := length + size + 1) > _LONGEST_NAME:
                raise ValueError
        elif size >= POINTER and pointers < _MOST_POINTERS:
            end, pointers = end or at + 2, pointers + 1
            at = (size - POINTER) << 8 | data[at + 1]
        else:
            raise ValueError
    name = b".".join(labels)
    if _ODD(name) or name.count(b".") >= len(labels):
        return ".".join(map(_label, labels)), end or at + 1
    return name.decode(), end or at + 1


def _label(data: bytes) -> str:
    return escaped(data).replace(".", r"\x2e")


def as_utf8(name: str) -> str:
    """The name with its printable UTF-8 characters restored, as mDNS and LLMNR mean them."""

    def restored(run: re.Match[str]) -> str:
        text = bytes.fromhex(run[0].replace(r"\x", "")).decode(errors="surrogateescape")
        return text if text.isprintable() else run[0]

    return _BEYOND_ASCII.sub(restored, name)


def question_at(data: bytes, at: int) -> tuple[Question, int]:
    name, at = name_at(data, at)
    kind, family = _QUESTION.unpack_from(data, at)
    if family & 0x7FFF not in _CLASSES:  # mDNS has a flag in the highest bit
        raise ValueError
    return (name.lower(), TYPES[kind]), at + 4


def questions(data: bytes, count: int) -> tuple[list[Question], int]:
    """Those of a message, and the offset after them."""
    if count == 1:
        end = data.find(0, HEADER.size) + 5
        if question := _plain_question(data[HEADER.size : min(end, 300)]):
            return [question], end
    found, at = [], HEADER.size
    for _ in _counted(count):
        question, at = question_at(data, at)
        found.append(question)
    return found, at


@lru_cache(1 << 13)
def _plain_question(data: bytes) -> Question | None:
    """None unless these bytes are one question whose meaning depends on no others."""
    if not data or max(data[:-4], default=0) >= POINTER:
        return None
    try:
        question, end = question_at(data, 0)
    except (IndexError, struct.error):
        return None
    return question if end == len(data) else None


def _counted(count: int) -> range:
    if count > MOST_RECORDS:
        raise too_many()
    return range(count)


def too_many() -> UnreadableError:
    return UnreadableError(f"a DNS message or zone transfer has over {MOST_RECORDS:,} records")


def records(data: bytes, at: int, count: int) -> Iterator[Record]:
    for _ in _counted(count):
        owner, at = name_at(data, at)
        kind, _, ttl, size = RECORD_FIELDS.unpack_from(data, at)
        start, at = at + RECORD_FIELDS.size, at + RECORD_FIELDS.size + size
        if at > len(data):
            raise ValueError
        yield Record(owner, kind, ttl, start, at)


def answer(data: bytes, kind: int, start: int, end: int) -> str:
    """An address, a name or a text stands alone. Any other data follows the name of its type."""
    if (kind == A and end - start == 4) or (kind == AAAA and end - start == 16):
        return address(data[start:end])
    if kind in _NAME_AT:
        return _name_within(data, start + _NAME_AT[kind], end)
    if kind in (TXT, _SPF):
        return escaped(b"".join(_strings(data[start:end])))
    if kind == _NULL:
        return escaped(data[start:end])
    if kind == _RRSIG:
        covered = TYPES[int.from_bytes(data[start : start + 2])]
        return f"RRSIG {covered} {_name_within(data, start + 18, end)}"
    if kind in (_TKEY, _TSIG):  # these hold the tokens of a login, or what is made from its key
        return TYPES[kind]
    return f"{TYPES[kind]} {escaped(data[start:end])}"


def _name_within(data: bytes, start: int, end: int) -> str:
    name, after = name_at(data, start)
    if after > end:
        raise ValueError
    return name.lower()


def _strings(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        yield data[at + 1 : (at := at + 1 + data[at])]
