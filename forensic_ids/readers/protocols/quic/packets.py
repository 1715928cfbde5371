"""The long headers of QUIC packets, and the frames that an Initial packet can hold."""

import re
from collections.abc import Iterator
from typing import NamedTuple

VERSION_2 = (0x6B3343CF, 0x709A50C4)  # and its drafts
LONGEST_ID = 20
_INITIAL, _RETRY = 0, 3
_ACK, _ACK_WITH_ECN, _CRYPTO, _CLOSE = 2, 3, 6, 0x1C
_PADDING_AND_PINGS = re.compile(rb"(?:\x00+|\x01)*")


class Initial(NamedTuple):
    version: int
    target: bytes  # the connection IDs
    source: bytes
    number_at: int
    packet: bytes


class Frames(NamedTuple):
    crypto: list[tuple[int, bytes]]  # each with its offset
    error: int | None  # with which the sender closed the connection


def initials(datagram: bytes) -> Iterator[Initial]:
    """One that the capture cut short is left out, since it cannot be authenticated."""
    start = 0
    while start < len(datagram) and datagram[start] & 0x80:
        # What follows the first packet under another version is padding.
        if datagram[start + 1 : start + 5] != datagram[1:5]:
            return
        version = int.from_bytes(datagram[1:5])
        target, source, at = connection_ids(datagram, start)
        kind = ((datagram[start] >> 4) - (version in VERSION_2)) & 3
        if kind == _RETRY or not version:
            return
        if kind == _INITIAL:
            token, at = varint(datagram, at)
            at += token
        size, at = varint(datagram, at)
        if kind == _INITIAL and at + size <= len(datagram):
            yield Initial(version, target, source, at - start, datagram[start : at + size])
        start = at + size


def connection_ids(datagram: bytes, start: int = 0) -> tuple[bytes, bytes, int]:
    """The target's, the source's, and the offset after them."""
    middle = start + 6 + datagram[start + 5]
    end = middle + 1 + datagram[middle]
    return datagram[start + 6 : middle], datagram[middle + 1 : end], end


def frames(payload: bytes) -> Frames:
    crypto, at = [], 0
    while at < len(payload):
        kind = payload[at]
        if kind == _CRYPTO:
            offset, at = varint(payload, at + 1)
            size, at = varint(payload, at)
            crypto.append((offset, payload[at : at + size]))
            at += size
        elif kind in (_ACK, _ACK_WITH_ECN):
            ranges, at = varint(payload, varint(payload, varint(payload, at + 1)[1])[1])
            for _ in range(1 + 2 * ranges + 3 * (kind == _ACK_WITH_ECN)):
                at = varint(payload, at)[1]
        elif kind == _CLOSE:
            return Frames(crypto, varint(payload, at + 1)[0])
        elif (filler := _PADDING_AND_PINGS.match(payload, at)) and filler.end() > at:
            at = filler.end()
        else:
            raise ValueError("a frame that no Initial packet may hold")
    if at > len(payload):
        raise ValueError("a frame overruns its packet")
    return Frames(crypto, None)


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the offset after it."""
    if (first := data[at]) < 0x40:
        return first, at + 1
    size = 1 << (first >> 6)
    return int.from_bytes(data[at : at + size]) & ((1 << 8 * size - 2) - 1), at + size
