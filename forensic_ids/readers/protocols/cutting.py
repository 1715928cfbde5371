"""Cutting one direction of a TCP connection into its messages."""

from collections.abc import Callable, Iterator

from forensic_ids.readers.protocols.dissector import Place, Talk, UnreadableError

Measure = Callable[[bytes | bytearray, int], int]
"""The size of the message that starts at this offset, or 0 while the bytes do not yet show it."""


def line(data: bytes | bytearray, at: int) -> int:
    return max(data.find(b"\n", at) + 1 - at, 0)


class Cutter:
    """`too_long` is the reason that is counted for a message of more than `most` bytes."""

    __slots__ = ("_measure", "_most", "_talk", "_too_long", "offset", "place", "waiting")

    def __init__(self, talk: Talk, measure: Measure, most: int, too_long: str) -> None:
        self._talk, self._measure, self._most, self._too_long = talk, measure, most, too_long
        self.waiting = bytearray()  # the start of a message
        self.offset = 0  # in the data being fed, just after the message that was last given

    def cut(self, data: bytes, start: int = 0) -> Iterator[tuple[Place, bytes]]:
        """Each message that is now whole. If the caller stops early, the rest is not kept."""
        if waiting := self.waiting:
            had = len(waiting)
            waiting += memoryview(data)[start:]
            size = self._checked(self._measure(waiting, 0), len(waiting))
            if not 0 < size <= len(waiting):
                return
            self.waiting, self.offset = bytearray(), (start := start + size - had)
            yield self.place, bytes(memoryview(waiting)[:size])
        while (left := len(data) - start) > 0:
            size, place = self._checked(self._measure(data, start), left), self._talk.at(start)
            if not 0 < size <= left:
                self.waiting += memoryview(data)[start:]
                self.place: Place = place  # of the message that is waiting
                return
            self.offset = start = start + size
            yield place, data[start - size : start]

    def _checked(self, size: int, present: int) -> int:
        if (size or present) > self._most:
            raise UnreadableError(self._too_long)
        return size
