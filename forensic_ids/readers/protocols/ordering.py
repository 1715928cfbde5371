"""Putting what both ends of a connection sent back in order.

Of bytes that were captured twice, the first stand. Data waits for the bytes before it, and for
those of the other end that it acknowledges. It stops waiting, and leaves a gap, a second after they
were acknowledged, when too much is waiting, or when the connection is closed.
"""

import heapq
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import msgspec

from forensic_ids.readers.capture.packets import SECOND
from forensic_ids.readers.protocols.dissector import Place

MOST_WAITING = 16 << 20  # bytes, for one connection
_OVERHEAD = 400  # of keeping one piece
_FARTHEST = 1 << 30  # TCP's largest window, so an acknowledgement beyond it is false


class Piece(msgspec.Struct, gc=False):
    """Bytes, and the `place` of the first.

    If several packets held them, those are from `first` to `last` in `segments`, which has their
    starts, numbers and times. There the bytes begin at `start`.
    """

    data: bytes
    place: Place
    segments: Sequence[Sequence[int]] | None = None
    start: int = 0
    first: int = 0
    last: int = 0

    def at(self, offset: int) -> Place:
        if not (offset and self.segments):
            return self.place
        starts, numbers, times = self.segments
        index = bisect_right(starts, self.start + offset, self.first + 1, self.last) - 1
        return self.place[0], numbers[index], times[index]

    def after(self, offset: int) -> "Piece":
        """It keeps none of the other packets of its batch."""
        own = self.segments and [list(row[self.first : self.last]) for row in self.segments]
        count = self.last - self.first
        return Piece(self.data[offset:], self.at(offset), own, self.start + offset, 0, count)

    def packet_starts(self) -> list[int]:
        starts = self.segments[0][self.first : self.last] if self.segments else [0]
        return [it - self.start for it in starts if it >= self.start]


class Receiver(Protocol):
    def deliver(self, side: int, piece: Piece) -> None: ...

    def lose(self, side: int, size: int, place: Place) -> None: ...

    def end(self, side: int) -> None: ...


class _Waiting(NamedTuple):
    offset: int
    arrival: int
    acknowledged: int
    piece: Piece
    missing: int
    ends: bool


class Ordering:
    """`expected` has the offset of each side's next byte."""

    __slots__ = ("_arrivals", "_ended", "_expected", "_waiting", "held")

    def __init__(self, expected: list[int]) -> None:
        self._expected, self._ended = expected, [False, False]
        self._waiting: tuple[list[_Waiting], list[_Waiting]] = [], []
        self.held = self._arrivals = 0

    def take(
        self,
        to: Receiver,
        side: int,
        offset: int,
        acknowledged: int,
        piece: Piece,
        missing: int,
        ends: bool,
    ) -> None:
        expected = self._expected
        if not self.held and offset <= expected[side] and acknowledged <= expected[1 - side]:
            self._pass(to, side, offset, piece, missing, ends)
            return
        if acknowledged - expected[1 - side] > _FARTHEST:
            acknowledged = -1
        self._arrivals += 1
        waiting = _Waiting(offset, self._arrivals, acknowledged, piece.after(0), missing, ends)
        heapq.heappush(self._waiting[side], waiting)
        self.held += len(piece.data) + _OVERHEAD
        self._pass_ready(to)
        now = piece.place[2]
        while self.held > MOST_WAITING or any(self._is_overdue(it, now) for it in (0, 1)):
            self._give_up_once(to)

    @property
    def has_ended(self) -> bool:
        return all(self._ended)

    def flush(self, to: Receiver) -> None:
        while self.held:
            self._give_up_once(to)

    def _is_blocked(self, side: int) -> bool:
        """Whether its next piece acknowledges bytes that have not been passed on."""
        other = 1 - side
        return (
            self._waiting[side][0].acknowledged > self._expected[other] and not self._ended[other]
        )

    def _is_overdue(self, side: int, now: int) -> bool:
        waiting = self._waiting[side]
        return bool(waiting) and self._is_blocked(side) and now - waiting[0].piece.place[2] > SECOND

    def _pass_ready(self, to: Receiver) -> None:
        while ready := [
            (waiting[0].arrival, side)
            for side, waiting in enumerate(self._waiting)
            if waiting and waiting[0].offset <= self._expected[side] and not self._is_blocked(side)
        ]:
            self._pass_first(to, min(ready)[1])

    def _give_up_once(self, to: Receiver) -> None:
        """Pass on the piece that was sent first, after the gaps before it."""
        one, other = self._waiting
        side = int(not one or bool(other and one[0].acknowledged > other[0].offset))
        first, others = self._waiting[side][0], self._waiting[1 - side]
        before = min(first.acknowledged, others[0].offset if others else first.acknowledged)
        if before > self._expected[1 - side] + 1:  # a FIN counts as one, and is no byte
            self._skip(to, 1 - side, before, first.piece.place)
        self._skip(to, side, first.offset, first.piece.place)
        self._pass_first(to, side)
        self._pass_ready(to)

    def _pass_first(self, to: Receiver, side: int) -> None:
        first = heapq.heappop(self._waiting[side])
        self.held -= len(first.piece.data) + _OVERHEAD
        self._pass(to, side, first.offset, first.piece, first.missing, first.ends)

    def _pass(
        self, to: Receiver, side: int, offset: int, piece: Piece, missing: int, ends: bool
    ) -> None:
        if self._ended[side]:
            return
        end, seen = offset + len(piece.data), self._expected[side] - offset
        if seen < len(piece.data):
            self._expected[side] = end
            to.deliver(side, piece.after(seen) if seen else piece)
        if missing:
            self._skip(to, side, end + missing, piece.at(len(piece.data)))
        if ends and self._expected[side] - (end + missing) in (0, 1):
            self._ended[side] = True
            to.end(side)

    def _skip(self, to: Receiver, side: int, offset: int, place: Place) -> None:
        if (size := offset - self._expected[side]) > 0 and not self._ended[side]:
            self._expected[side] = offset
            to.lose(side, size, place)
