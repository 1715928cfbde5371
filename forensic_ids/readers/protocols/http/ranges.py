"""Putting together a file that was fetched in ranges, also over several connections.

Ranges belong together only if the same client had them from the same server and URL, with the same
total size and the same ETag or time of last change (RFC 9110, section 15.3.7.3).
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from forensic_ids.readers.protocols.carried import MOST_AHEAD, Carried
from forensic_ids.readers.protocols.http.heads import Fields

MOST_FILES = 256  # that are unfinished, between two hosts
_MOST_HELD = 2 * MOST_AHEAD
_RANGE = re.compile(rb"(?i)bytes[ =]*(\d{1,18})-(\d{1,18})/(?:(\d{1,18})|\*)")

Key = tuple[object, ...]


class Span(NamedTuple):
    start: int
    end: int
    total: int | None


UNKNOWN_SPAN = Span(1, 1, None)  # it does not start at 0, so its file is never whole


def content_range(fields: Fields) -> Span | None:
    if not (found := _RANGE.match(fields.get(b"content-range", b""))):
        return None
    start, end, total = int(found[1]), int(found[2]) + 1, int(found[3]) if found[3] else None
    return Span(start, end, total) if start < end and (total is None or end <= total) else None


def validator(fields: Fields) -> bytes | None:
    tag = fields.get(b"etag")
    if tag is None:
        return fields.get(b"last-modified")
    return None if tag.startswith(b"W/") else tag


@dataclass(slots=True)
class Assembly:
    key: Key
    carried: Carried
    size: int
    finish: Callable[[Carried, int], None]
    writers: int = 0


class Assemblies:
    """Those between two hosts. One whose key is not listed ends with its last writer."""

    def __init__(self) -> None:
        self._open: dict[Key, Assembly] = {}

    @property
    def held(self) -> int:
        """A file that is being written counts with its connection."""
        return sum(it.carried.held for it in self._open.values() if not it.writers)

    def find(self, key: Key, start: int) -> Assembly | None:
        """The file that a range from this byte on adds to."""
        found = self._open.get(key)
        if found and (found.carried.is_whole(found.size) or (found.carried.spoiled and not start)):
            return None
        return found

    def begin(self, assembly: Assembly) -> None:
        if assembly.key in self._open:
            self._drop(assembly.key)
        elif len(self._open) >= MOST_FILES:
            self._drop(next(iter(self._open)))
        self._open[assembly.key] = assembly

    def leave(self, assembly: Assembly) -> None:
        assembly.writers -= 1
        if self._open.get(assembly.key) is not assembly:
            if not assembly.writers:
                assembly.finish(assembly.carried, assembly.size)
        elif assembly.carried.is_whole(assembly.size):
            self._drop(assembly.key)
        elif sum(it.carried.held for it in self._open.values()) > _MOST_HELD:
            self._drop(max(self._open, key=lambda key: self._open[key].carried.held))

    def close(self) -> None:
        for key in list(self._open):
            self._drop(key)

    def _drop(self, key: Key) -> None:
        assembly = self._open.pop(key)
        if not assembly.writers:
            assembly.finish(assembly.carried, assembly.size)
