"""A file that a connection carries. It is hashed as it passes, and not kept."""

import hashlib

from forensic_ids.flows.content import File
from forensic_ids.readers.protocols.dissector import Place, Talk

MOST_AHEAD = 16 << 20  # bytes that may wait for those before them


class Carried:
    """The caller fills in the protocol, direction, name and source of `row`, before `finish`."""

    def __init__(self, talk: Talk, place: Place, row: File) -> None:
        self.row, self.held = row, 0
        self._talk, self._place = talk, place
        self._digest, self._hashed, self._position = hashlib.sha256(), 0, 0
        self._ahead: dict[int, bytes] = {}

    def write(self, data: bytes) -> None:
        self.write_at(self._position, data)

    def skip(self, size: int) -> None:
        """So many of its next bytes are not in the capture."""
        self._position += size

    def write_at(self, offset: int, data: bytes) -> None:
        self._position = offset + len(data)
        if offset > self._hashed:
            if self.held < MOST_AHEAD and offset not in self._ahead:
                self._ahead[offset], self.held = data, self.held + len(data)
            return
        self._digest.update(data[self._hashed - offset :])
        self._hashed = max(self._hashed, self._position)
        while self._hashed in self._ahead:
            data = self._ahead.pop(self._hashed)
            self._digest.update(data)
            self._hashed, self.held = self._hashed + len(data), self.held - len(data)

    def finish(self, size: int | None) -> None:
        """`size` is that of the whole file. Without it, the file cannot be known to be whole."""
        row = self.row
        row.size, row.seen_bytes, row.complete = (
            size,
            self._hashed + self.held,
            size == self._hashed,
        )
        row.sha256 = self._digest.hexdigest() if row.complete else None
        self._talk.emit(self._place, row)
