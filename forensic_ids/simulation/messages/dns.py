"""DNS messages."""

import struct
from collections.abc import Sequence
from ipaddress import ip_address

A, CNAME, NULL, PTR, MX, TXT, AAAA = 1, 5, 10, 12, 15, 16, 28
NO_SUCH_NAME = 3
SAME_NAME = b"\xc0\x0c"
AUTHORITATIVE, RECURSIVE = 0x8400, 0x8180

Name = str | bytes | list[bytes]


def name(text: Name) -> bytes:
    """From a text with dots, or a list of labels. Bytes are taken as they are."""
    if isinstance(text, bytes):
        return text
    labels = text if isinstance(text, list) else [it.encode() for it in text.split(".") if it]
    return b"".join(bytes([len(it)]) + it for it in labels) + b"\0"


def record(owner: Name, kind: int, data: bytes, ttl: int = 60) -> bytes:
    return name(owner) + struct.pack(">HHIH", kind, 1, ttl, len(data)) + data


def address(owner: Name, text: str, ttl: int = 60) -> bytes:
    return record(owner, AAAA if ":" in text else A, ip_address(text).packed, ttl)


def message(
    questions: Sequence[tuple[Name, int]] = (),
    answers: Sequence[bytes] = (),
    extra: Sequence[bytes] = (),
    flags: int = 0,
    number: int = 7,
) -> bytes:
    head = struct.pack(">6H", number, flags, len(questions), len(answers), 0, len(extra))
    asked = [name(it) + struct.pack(">HH", kind, 1) for it, kind in questions]
    return b"".join([head, *asked, *answers, *extra])


def query(asked: Name, kind: int = A, number: int = 7) -> bytes:
    return message([(asked, kind)], flags=0x0100, number=number)


def reply(
    asked: Name | None,
    *answers: str | bytes,
    kind: int = A,
    code: int = 0,
    number: int = 7,
    flags: int = AUTHORITATIVE,
) -> bytes:
    """A text among the answers is an address of the name. With no name, there is no question."""
    records = [address(SAME_NAME, it) if isinstance(it, str) else it for it in answers]
    return message([] if asked is None else [(asked, kind)], records, (), flags | code, number)
