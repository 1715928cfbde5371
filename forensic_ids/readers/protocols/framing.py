"""Messages that begin with their length, so that a gap inside one spoils only that one."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from forensic_ids.readers.protocols.cutting import Cutter, Measure
from forensic_ids.readers.protocols.dissector import Place, Talk

Pieces = list[tuple[int, bytes]]
"""Runs of bytes, each with its offset."""

_LONGEST = 1 << 25  # more than any length that SMB or RPC can write


class Message:
    """`data` ends at the first gap, and `later` has what was captured after that."""

    __slots__ = ("data", "later", "place", "size")

    def __init__(self, place: Place, data: bytes, size: int) -> None:
        self.place, self.data, self.size = place, data, size
        self.later: Pieces = []

    @property
    def whole(self) -> bool:
        return len(self.data) == self.size

    def part(self, start: int, size: int) -> bytes:
        if size and start + size > len(self.data):
            raise ValueError
        return self.data[start : start + size]

    def pieces(self, start: int, size: int) -> Pieces:
        """What was captured of a part, by offsets within that part."""
        if size and start + size > self.size:
            raise ValueError
        return [
            (max(at - start, 0), piece)
            for at, data in ((0, self.data), *self.later)
            if (piece := data[max(start - at, 0) : max(start + size - at, 0)])
        ]

    def within(self, start: int, size: int) -> "Message":
        pieces = self.pieces(start, size)
        inner = Message(self.place, pieces.pop(0)[1] if pieces and not pieces[0][0] else b"", size)
        inner.later = pieces
        return inner


class Framer:
    """One direction. `resume` finds the offset at which a message starts in data, or gives -1."""

    __slots__ = ("_broken", "_cutter", "_measure", "_position", "_resume", "lost")

    def __init__(self, talk: Talk, measure: Measure, resume: Callable[[bytes], int]) -> None:
        self._cutter = Cutter(talk, measure, _LONGEST, "a message is too long")
        self._measure, self._resume = measure, resume
        self._broken: Message | None = None
        self._position = 0  # in the broken message
        self.lost = False  # where the next message starts is not known, and some may be missing

    @property
    def held(self) -> int:
        broken = self._broken
        return self._position + 100 * len(broken.later) if broken else len(self._cutter.waiting)

    def cut(self, data: bytes, carrier: Place | None = None) -> Iterator[Message]:
        """`carrier` is the place of another protocol's message, if the data came in one."""
        start = 0
        if broken := self._broken:
            start = min(len(data), broken.size - self._position)
            broken.later.append((self._position, data[:start]))
            self._position += start
            if self._position < broken.size:
                return
            self._broken = None
            yield broken
        elif self.lost:
            if (start := self._resume(data)) < 0:
                return
            self.lost = False
        cutter = self._cutter
        continued = bool(cutter.waiting)
        for place, whole in cutter.cut(data, start):
            yield Message(carrier if carrier and not continued else place, whole, len(whole))
            continued = False
        if carrier and not continued:
            cutter.place = carrier

    def gap(self, size: int = _LONGEST) -> Message | None:
        """The message that ends in the gap, if its start was seen. No size means all the rest."""
        if waiting := bytes(self._cutter.waiting):
            self._cutter.waiting.clear()
            with suppress(ValueError):  # cutting has already stopped at this
                if total := self._measure(waiting, 0):
                    self._broken = Message(self._cutter.place, waiting, total)
                    self._position = len(waiting)
        self._position += size
        broken = self._broken
        if broken and self._position < broken.size:
            return None
        self._broken, self.lost = None, not broken or self._position > broken.size
        return broken


def starts_a_packet(talk: Talk, offset: int) -> bool:
    return not offset or talk.at(offset) != talk.at(offset - 1)
