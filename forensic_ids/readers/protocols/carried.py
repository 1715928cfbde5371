"""A file that a connection carries. It is hashed as it passes, and not kept."""

import hashlib
import heapq
from bisect import bisect_left, bisect_right

from forensic_ids.flows.content import File
from forensic_ids.readers.protocols.dissector import Place, Talk
from forensic_ids.readers.protocols.file_types import file_type
from forensic_ids.readers.protocols.held_code import held_code

START = 64 << 10  # bytes that are kept, to tell the type by
MOST_AHEAD = 16 << 20  # bytes that may wait for those before them
_MOST_SPANS = 4096
_OVERHEAD = 100  # of keeping one piece
_TOO_FAR_AHEAD = f"over {MOST_AHEAD >> 20} MiB of a file arrived out of order"


class Carried:
    """The caller fills in the protocol, direction, name and source of `row`, before `finish`.

    Bytes that come twice are compared with the start and with the latest piece. If they differ, or
    lie elsewhere, the file is not known to be whole.
    """

    __slots__ = (
        "_ahead",
        "_digest",
        "_edges",
        "_hashed",
        "_latest",
        "_md5",
        "_place",
        "_position",
        "_sha1",
        "_talk",
        "_waiting",
        "row",
        "spoiled",
        "start",
    )  # fmt: skip

    def __init__(self, talk: Talk, place: Place, row: File) -> None:
        self.row, self.start = row, bytearray()
        self._talk, self._place, self._digest = talk, place, talk.digest(place)
        # Lists of known malware often give only these.
        self._md5 = hashlib.md5(usedforsecurity=False)
        self._sha1 = hashlib.sha1(usedforsecurity=False)
        self._hashed = self._position = self._waiting = 0
        self._latest, self.spoiled = b"", False
        self._ahead: list[tuple[int, bytes]] = []
        self._edges: list[int] = []  # where each span that came out of turn starts and ends

    @property
    def held(self) -> int:
        return len(self.start) + len(self._latest) + self._waiting + len(self._edges) * 40

    def is_whole(self, size: int | None) -> bool:
        return size == self._hashed and not self.spoiled and not self._ahead

    def write(self, data: bytes) -> None:
        offset = self._position
        self._position += len(data)
        if offset == self._hashed and not self._ahead:
            self._latest = b""
            self._extend(data)
        else:
            self.write_at(offset, data)

    def skip(self, size: int) -> None:
        """So many of its next bytes are not in the capture."""
        self._position += size
        if size:
            self.spoil()

    def spoil(self) -> None:
        """It cannot be whole, so what follows is only counted."""
        self.spoiled, self._waiting = True, 0
        self._ahead.clear()

    def write_at(self, offset: int, data: bytes) -> None:
        self._position = offset + len(data)
        if not data:
            return
        if offset <= self._hashed:
            self._join(offset, data)
            while self._ahead and self._ahead[0][0] <= self._hashed:
                offset, data = heapq.heappop(self._ahead)
                self._waiting -= len(data) + _OVERHEAD
                self._join(offset, data)
            return
        self._note_span(offset, self._position)
        if not self.spoiled:
            heapq.heappush(self._ahead, (offset, data))
            self._waiting += len(data) + _OVERHEAD
            if self._waiting > MOST_AHEAD:
                self._talk.problem(_TOO_FAR_AHEAD)
                self.spoil()

    def finish(self, size: int | None, secret: bool = False) -> None:
        """`size` is that of the whole file. Without it, the file cannot be known to be whole.

        A file that may give away a `secret` gets no hash.
        """
        row, hashed = self.row, self._hashed
        row.size, row.seen_bytes, row.complete = size, hashed, self.is_whole(size)
        if self._edges:
            edges = [max(it, hashed) for it in self._edges]
            row.seen_bytes += sum(edges[1::2]) - sum(edges[::2])
        row.type = row.type or file_type(self.start)
        row.holds = held_code(row.type, self.start)
        row.sha256, row.sha1, row.md5 = (
            it.hexdigest() if row.complete and not secret else None
            for it in (self._digest, self._sha1, self._md5)
        )
        self._talk.emit(self._place, row)

    def _extend(self, data: bytes) -> None:
        if self._hashed < START:
            self.start += data[: START - self._hashed]
        self._hashed += len(data)
        self._digest.update(data)
        self._sha1.update(data)
        self._md5.update(data)

    def _join(self, offset: int, data: bytes) -> None:
        behind = self._hashed - offset
        if again := data[:behind]:
            within = len(self._latest) - behind
            if not self.start.startswith(again, offset) and not (
                within >= 0 and self._latest.startswith(again, within)
            ):
                self.spoil()
        if len(data) > behind:
            self._extend(data[behind:])
            self._latest = data

    def _note_span(self, start: int, end: int) -> None:
        edges = self._edges
        first, last = bisect_left(edges, start), bisect_right(edges, end)
        new = [start] * (first % 2 == 0) + [end] * (last % 2 == 0)
        if len(edges) + len(new) - (last - first) <= 2 * _MOST_SPANS:
            edges[first:last] = new
