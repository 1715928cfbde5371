"""A cache whose size in bytes is bounded, for the lists and certificates that traffic repeats."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_MOST_BYTES, _OVERHEAD = 4 << 20, 500


class BoundedCache(dict[bytes, T]):
    """What `work` gives for some bytes. When it is full, it starts again."""

    def __init__(self, work: Callable[[bytes], T]) -> None:
        self._work, self._bytes = work, 0

    def __missing__(self, data: bytes) -> T:
        if self._bytes > _MOST_BYTES:
            self.clear()
            self._bytes = 0
        self._bytes += len(data) + _OVERHEAD
        value = self[data] = self._work(data)
        return value
