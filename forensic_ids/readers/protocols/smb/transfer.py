"""A file's blocks, which SMB moves in any order and may move more than once."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

from forensic_ids.readers.protocols.carried import Carried
from forensic_ids.readers.protocols.framing import Pieces

MOST_STAGED = 4 << 20  # bytes that a later write can still replace
MOST_RANGES = 4096
_OVERHEAD = 100  # of keeping one block


class _Ranges:
    def __init__(self) -> None:
        self.edges: list[int] = []  # starts and ends by turns

    def new(self, offset: int, data: bytes) -> Pieces:
        """Add the block's range, and return its parts that were in no earlier one."""
        edges, end = self.edges, offset + len(data)
        low, high = bisect_left(edges, offset), bisect_right(edges, end)
        cuts = [offset, *edges[low:high], end][low % 2 :]
        edges[low:high] = [offset] * (1 - low % 2) + [end] * (1 - high % 2)
        free = zip(cuts[::2], cuts[1::2], strict=False)
        return [(at, data[at - offset : stop - offset]) for at, stop in free if stop > at]


class Transfer:
    """`altered` says that bytes which had been hashed were then written again or cut off."""

    def __init__(self, carried: Carried) -> None:
        self.carried, self.altered, self.extent = carried, False, 0
        self._staged: Pieces = []
        self._bytes, self._passed = 0, _Ranges()

    @property
    def held(self) -> int:
        return self._bytes + self.carried.held

    def add(self, offset: int, pieces: Pieces) -> None:
        if self._bytes > MOST_STAGED:
            self._pass(last=False)
        for at, data in pieces:
            self._staged.append((offset + at, data))
            self._bytes += len(data) + _OVERHEAD
            self.extent = max(self.extent, offset + at + len(data))

    def truncate(self, size: int) -> None:
        if size < self.extent:
            self._staged = [(at, data[: size - at]) for at, data in self._staged if at < size]
            self._pass(last=True)
            self.altered |= bool(self._passed.edges) and self._passed.edges[-1] > size
            self.extent = size

    def settle(self) -> None:
        self._pass(last=True)

    def fills(self, size: int | None) -> bool:
        return self._passed.edges == [0, size]

    def _pass(self, last: bool) -> None:
        """Windows makes room by writing one byte ahead, so such a byte waits to be replaced."""
        newer = _Ranges()
        blocks = [part for block in reversed(self._staged) for part in newer.new(*block)]
        blocks.sort(key=itemgetter(0))
        self._staged, self._bytes = [], 0
        if not last and blocks and len(blocks[-1][1]) == 1:
            self._staged.append(blocks.pop())
        for offset, data in blocks:
            if len(self._passed.edges) > 2 * MOST_RANGES:
                return
            parts = self._passed.new(offset, data)
            self.altered |= sum(len(it) for _, it in parts) < len(data)
            for part in parts:
                self.carried.write_at(*part)
