"""The content of an open file. SMB moves its blocks in any order, and may move one twice."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

from forensic_ids.flows.content import DOWNLOAD, UPLOAD, File
from forensic_ids.readers.protocols.carried import Carried
from forensic_ids.readers.protocols.dissector import Place, Talk
from forensic_ids.readers.protocols.framing import Pieces

MOST_STAGED = 4 << 20  # bytes that a later write can still replace
MOST_RANGES = 4096  # separate ones, within which a repeated read is known as such
_OVERHEAD = 100  # of keeping one block
_MOST_CUT_AGAIN = 64  # blocks, which keeps the time of many truncations linear
_LARGEST = 1 << 62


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


class _Upload:
    """The latest writes wait here, since a later one can replace them or cut them off."""

    def __init__(self, carried: Carried) -> None:
        self.carried, self.bytes, self._passed = carried, 0, 0
        self._staged: Pieces = []

    def add(self, offset: int, pieces: Pieces) -> None:
        if self.bytes > MOST_STAGED:
            self.settle(wholly=False)
        for at, data in pieces:
            self._staged.append((offset + at, data))
            self.bytes += len(data) + _OVERHEAD

    def truncate(self, size: int) -> None:
        if self._passed > size:
            self.carried.spoil()
        self._staged = [(at, data[: size - at]) for at, data in self._staged if at < size]
        if len(self._staged) > _MOST_CUT_AGAIN:
            self.settle()

    def settle(self, wholly: bool = True) -> None:
        """Windows makes room by writing one byte ahead, so such a byte waits to be replaced."""
        newer = _Ranges()
        blocks = [part for block in reversed(self._staged) for part in newer.new(*block)]
        blocks.sort(key=itemgetter(0))
        self._staged, self.bytes = [], 0
        if not wholly and blocks and len(blocks[-1][1]) == 1:
            self._staged.append(blocks.pop())
        for offset, data in blocks:
            self.carried.write_at(offset, data)
            self._passed = max(self._passed, offset + len(data))


class FileContent:
    """What one handle read and wrote, and whether that was the whole file."""

    path: str | None = None
    share: str | None = None
    unsure = False  # the server may have taken other writes than those seen
    spread = False  # some bytes had an offset, which those in a pipe have not
    _size: int | None = None  # on opening, or as it was last set
    _size_when_read: int | None = None
    _reach = _read_to = 0  # where the writes since then end, and the reads
    _announced = _changed = False
    _upload: _Upload | None = None
    _download: tuple[Carried, _Ranges] | None = None

    @property
    def held(self) -> int:
        written = self._upload.bytes + self._upload.carried.held if self._upload else 0
        return written + (self._download[0].held if self._download else 0)

    @property
    def begun(self) -> bool:
        return bool(self._upload or self._download)

    def opened(self, size: int) -> None:
        """Requests that were compounded with the open have come before this."""
        if not self._announced:
            self._size = size

    def resize(self, size: int) -> None:
        if self._upload and size < max(self._reach, self._size or 0):
            self._upload.truncate(size)
        self._size, self._reach, self._announced, self._changed = size, 0, True, True

    def resize_refused(self) -> None:
        self._size, self.unsure = None, True

    def write(self, talk: Talk, place: Place, offset: int, size: int, pieces: Pieces) -> None:
        upload = self._upload = self._upload or _Upload(self._begin(talk, place, UPLOAD))
        upload.add(offset, pieces)
        if sum(len(it) for _, it in pieces) < size:
            upload.carried.spoil()
        self._reach, self._changed = max(self._reach, offset + size), True
        self.spread |= offset > 0

    def read(self, talk: Talk, place: Place, offset: int, size: int, pieces: Pieces) -> None:
        """Of bytes that are read twice, the first stand."""
        if not self._download:
            self._download = self._begin(talk, place, DOWNLOAD), _Ranges()
            self._size_when_read, self._changed = self._present_size(), False
        carried, seen = self._download
        if self._changed or self.unsure:
            carried.spoil()
        for at, data in pieces:
            crowded = len(seen.edges) > 2 * MOST_RANGES
            for part in [(offset + at, data)] if crowded else seen.new(offset + at, data):
                carried.write_at(*part)
        self._read_to = max(self._read_to, offset + size)
        self.spread |= offset > 0

    def finish(self, closed: bool, size_at_close: int | None) -> None:
        if self._download:
            size = self._size_when_read
            if not (self._changed or self.unsure) and size_at_close is not None:
                size = size_at_close if size in (None, size_at_close) else None
            self._download[0].finish(_possible(size, self._read_to))
        if upload := self._upload:
            upload.settle()
            size = self._present_size()
            stated = self._announced and size == self._size
            if size_at_close or not (stated or (closed and not self.unsure)):
                size = size_at_close
            if self.unsure:
                upload.carried.spoil()
            upload.carried.finish(_possible(size, self._reach))

    def _present_size(self) -> int | None:
        return None if self._size is None else max(self._size, self._reach)

    def _begin(self, talk: Talk, place: Place, direction: str) -> Carried:
        path, share = self.path, self.share
        row = File("smb", direction, path.rpartition("\\")[2] if path else None)
        row.source = f"{share}\\{path}" if share and path else path
        return Carried(talk, place, row)


def _possible(size: int | None, reached: int) -> int | None:
    return size if size is not None and reached <= size < _LARGEST else None
