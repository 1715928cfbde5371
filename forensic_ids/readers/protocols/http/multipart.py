"""A body of several parts (RFC 2046), cut as it passes. The `email` package would hold it whole."""

import re
from collections.abc import Callable
from typing import Protocol

from forensic_ids.readers.protocols.dissector import Talk
from forensic_ids.readers.protocols.http.heads import BLANK_LINE, Fields, read_fields

_MOST_PART_HEAD = 16 << 10  # bytes
_LONG_HEAD = f"the headers of a part of an HTTP body are longer than {_MOST_PART_HEAD >> 10} KiB"
_BOUNDARY = re.compile(rb'(?i)\s*multipart/.*?boundary\s*=\s*(?:"([^"]{1,200})"|([^\s;,]{1,200}))')
_AFTER_BOUNDARY = re.compile(rb"--|[ \t]{,16}(\r?)\n")
_LOOK_AHEAD = 18  # the most bytes that `_AFTER_BOUNDARY` can match


class Sink(Protocol):
    @property
    def held(self) -> int: ...

    def write(self, data: bytes) -> None: ...

    def skip(self, size: int) -> None: ...

    def finish(self, ended: bool) -> None: ...


def boundary(content_type: bytes) -> bytes | None:
    found = _BOUNDARY.match(content_type)
    return found[1] or found[2] if found else None


class Multipart:
    """If no boundary ever comes, all of the body goes to `whole`."""

    def __init__(
        self, talk: Talk, boundary: bytes, part: Callable[[Fields], Sink], whole: Sink
    ) -> None:
        self._talk, self._delimiter, self._new_part = talk, b"\n--" + boundary, part
        self._waiting = bytearray(b"\n")
        self._whole: Sink | None = whole
        self._unsent = 1  # bytes at the start of `_waiting` that are no content
        self._part: Sink | None = None
        self._in_head, self._searched, self._returns = False, 0, True

    @property
    def held(self) -> int:
        sink = self._part or self._whole
        return len(self._waiting) + (sink.held if sink else 0)

    def write(self, data: bytes) -> None:
        self._waiting += data
        self._read(_LOOK_AHEAD)

    def skip(self, size: int) -> None:
        """What follows a gap may belong to another part."""
        self.finish(False)

    def finish(self, ended: bool) -> None:
        self._read(0)
        if not self._in_head:
            self._send(len(self._waiting))
        if self._whole:
            self._whole.finish(ended)
        elif self._part:
            self._part.finish(False)
        self._whole, self._part, self._in_head = None, None, False
        self._waiting.clear()

    def _read(self, look_ahead: int) -> None:
        while self._head() if self._in_head else self._content(look_ahead):
            pass

    def _head(self) -> bool:
        waiting = self._waiting
        if blank := BLANK_LINE.search(waiting, self._searched, _MOST_PART_HEAD):
            self._part = self._new_part(read_fields(bytes(waiting[: blank.end()])))
            del waiting[: blank.end() - 1]
        elif len(waiting) < _MOST_PART_HEAD:
            self._searched = max(len(waiting) - 2, 0)
            return False
        else:
            self._talk.problem(_LONG_HEAD)
        self._in_head, self._unsent = False, 1
        return True

    def _content(self, look_ahead: int) -> bool:
        waiting, size = self._waiting, len(self._delimiter)
        at, sure = -1, len(waiting) - look_ahead
        while (at := waiting.find(self._delimiter, at + 1)) >= 0:
            if after := _AFTER_BOUNDARY.match(waiting, at + size):
                break
        else:
            self._send(sure - size - 1)
            return False
        last, returns, end = after[0] == b"--", bool(after[1]), after.end()
        self._send(at - (self._returns and waiting[at - 1 : at] == b"\r"), keep=True)
        if self._part:
            self._part.finish(True)
        del waiting[: end - 1]
        self._whole, self._part, self._searched = None, None, 0
        self._in_head, self._returns = not last, returns
        return True

    def _send(self, size: int, keep: bool = False) -> None:
        if size > self._unsent:
            if sink := self._part or self._whole:
                sink.write(bytes(self._waiting[self._unsent : size]))
            if not keep:
                self._unsent = 0
                del self._waiting[:size]
