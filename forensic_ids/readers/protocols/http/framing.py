"""Where each message begins and ends, in one direction of a connection (RFC 9112, section 6)."""

import re
from collections.abc import Iterator
from typing import Protocol

from forensic_ids.readers.protocols.dissector import Place, Talk
from forensic_ids.readers.protocols.http import heads
from forensic_ids.readers.protocols.http.bodies import Body
from forensic_ids.readers.protocols.http.heads import BLANK_LINE, Fields, Head

MOST_HEAD = 256 << 10  # bytes
CHUNKED, UNTIL_CLOSED, UNKNOWN = -1, -2, -3  # in place of a body's length
_HEAD, _BODY, _CHUNK, _CHUNK_SIZE, _CHUNK_END, _TRAILER, _REST, _LOST = range(8)

_PADDING = re.compile(rb"[\r\n]*")
_SIZE = re.compile(rb"[ \t]*([0-9A-Fa-f]{1,16})[ \t]*(?:;|\r?\n)")
_LENGTH = re.compile(rb"\+?(\d{1,18}+)(?:\s*+,\s*+\1)*+\s*+")
_NOT_HTTP = "an HTTP connection holds bytes that are neither a request nor a reply"
_LONG_HEAD = f"the headers of an HTTP message are longer than {MOST_HEAD >> 10} KiB"
_BAD_LENGTH = "an HTTP body whose length is malformed"


def body_length(fields: Fields, otherwise: int) -> int:
    if b"transfer-encoding" in fields and b"chunked" in fields[b"transfer-encoding"].lower():
        return CHUNKED
    if (length := fields.get(b"content-length")) is None:
        return otherwise
    return int(found[1]) if (found := _LENGTH.fullmatch(length)) else UNKNOWN


class Listener(Protocol):
    def on_head(self, framer: "HttpFramer", head: Head, offset: int) -> None:
        """If a body follows, call `read_body`. `offset` is just after the head."""

    def on_lost(self, framer: "HttpFramer", surely: bool) -> None:
        """An unknown number of messages may have passed unread, or `surely` have."""


class HttpFramer:
    """Once it has lost its place, it reads on from a packet that begins like a message."""

    __slots__ = (
        "_left", "_likely", "_parse", "_place", "_start", "_state", "_talk", "body",
        "body_may_be_absent", "from_client", "stopped", "waiting",
    )  # fmt: skip

    def __init__(self, talk: Talk, from_client: bool) -> None:
        self._talk, self.from_client, self._state = talk, from_client, _HEAD
        self._parse, self._start, self._likely = (
            (heads.request, heads.START_OF_REQUEST, heads.LIKELY_REQUEST)
            if from_client
            else (heads.reply, heads.START_OF_REPLY, heads.STATUS_LINE)
        )
        self.waiting = bytearray()  # the start of a head or of a line
        self.body: Body | None = None
        self.body_may_be_absent = False  # although the head announced one
        self.stopped = False
        self._left = 0

    def read_body(self, to: Listener, body: Body, length: int) -> None:
        self.body, self._left = body, length
        if length > 0:
            self._state = _BODY
        elif length == UNKNOWN:
            self._fail(to, _BAD_LENGTH)
        else:
            self._state = _CHUNK_SIZE if length == CHUNKED else _REST

    def feed(self, to: Listener, data: bytes) -> None:
        at, size, starts = 0, len(data), None
        while at < size and not self.stopped:
            if (body := self.body) is None:
                if self._state == _HEAD:
                    at = self._head(to, data, at)
                elif self._state == _LOST:
                    starts = starts or iter(self._talk.packet_starts())
                    at = self._resume(data, at, starts)
                else:
                    at = self._line(to, data, at)
            elif self.body_may_be_absent:
                self.body_may_be_absent = False
                if self._likely.match(data, at):
                    self._end_body(True, _HEAD)
            elif self._state in (_BODY, _CHUNK):
                part = data[at : at + self._left]
                body.write(part)
                at += len(part)
                self._advance(len(part))
            elif self._state == _REST:
                body.write(data[at:])
                return
            else:
                at = self._line(to, data, at)

    def gap(self, to: Listener, size: int) -> None:
        if self.body and not self.body_may_be_absent:
            if self._state == _REST:
                self.body.skip(size)
                return
            if self._state in (_BODY, _CHUNK):
                within = min(size, self._left)
                self.body.skip(within)
                self._advance(within)
                if within == size:
                    return
        between = self.is_idle
        self.break_off(to)
        to.on_lost(self, between)

    def end(self, to: Listener) -> None:
        if self._state == _REST:
            self._end_body(True, _LOST)
        self.break_off(to)

    def break_off(self, to: Listener) -> None:
        """Give what there is of the present message."""
        if self.waiting:
            data, self.waiting = bytes(self.waiting), bytearray()
            if self._state == _HEAD and (head := self._parse(data, self._place, False)):
                to.on_head(self, head, 0)
        self._end_body(False, _LOST)

    @property
    def is_idle(self) -> bool:
        return self._state == _HEAD and not self.waiting

    @property
    def is_in_head(self) -> bool:
        return self._state == _HEAD and bool(self.waiting)

    def _advance(self, size: int) -> None:
        self._left -= size
        if not self._left:
            if self._state == _BODY:
                self._end_body(True, _HEAD)
            else:
                self._state = _CHUNK_END

    def _end_body(self, ended: bool, state: int) -> None:
        body, self.body, self._state, self.body_may_be_absent = self.body, None, state, False
        if body:
            body.finish(ended)

    def _head(self, to: Listener, data: bytes, at: int) -> int:
        waiting = self.waiting
        if not waiting:
            if data[at] in b"\r\n":
                return found.end() if (found := _PADDING.match(data, at)) else at
            self._place: Place = self._talk.at(at)
            if blank := BLANK_LINE.search(data, at, at + MOST_HEAD):
                return self._take_head(to, data[at : blank.end()], at, blank.end())
        had = len(waiting)
        waiting += data[at : at + MOST_HEAD - had]
        if blank := BLANK_LINE.search(waiting, max(had - 2, 0)):
            self.waiting = bytearray()
            return self._take_head(to, bytes(waiting[: blank.end()]), at, at + blank.end() - had)
        if len(waiting) >= MOST_HEAD:
            self._fail(to, _LONG_HEAD)
            return at + MOST_HEAD - had
        if not self._start.match(waiting):
            self._fail(to, _NOT_HTTP)
            return at + (not had)
        return len(data)

    def _take_head(self, to: Listener, data: bytes, start: int, end: int) -> int:
        if head := self._parse(data, self._place, True):
            to.on_head(self, head, end)
            return end
        self._fail(to, _NOT_HTTP)
        return end if self._likely.match(data) else start + 1

    def _line(self, to: Listener, data: bytes, at: int) -> int:
        """One of the lines around chunks."""
        end = data.find(b"\n", at) + 1
        line = data[at : end or None]
        if len(self.waiting) + len(line) > MOST_HEAD:
            self._fail(to, _BAD_LENGTH)
        elif not end:
            self.waiting += line
        else:
            if self.waiting:
                line, self.waiting = bytes(self.waiting + line), bytearray()
            self._take_line(to, line)
        return end or len(data)

    def _take_line(self, to: Listener, line: bytes) -> None:
        if self._state == _CHUNK_SIZE and (size := _SIZE.match(line)):
            self._left, self._state = int(size[1], 16), _CHUNK
            if not self._left:
                self._end_body(True, _TRAILER)
        elif self._state != _CHUNK_SIZE and line in (b"\r\n", b"\n"):
            self._state = _HEAD if self._state == _TRAILER else _CHUNK_SIZE
        elif self._state != _TRAILER or self._likely.match(line):
            self._fail(to, _BAD_LENGTH)

    def _fail(self, to: Listener, reason: str) -> None:
        self._talk.problem(reason)
        self.break_off(to)
        to.on_lost(self, False)

    def _resume(self, data: bytes, at: int, starts: Iterator[int]) -> int:
        for start in starts:
            if start >= at and self._likely.match(data, start):
                self._state = _HEAD
                return start
        return len(data)
