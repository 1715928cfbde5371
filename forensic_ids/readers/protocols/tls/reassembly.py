"""Bytes that datagrams carry in pieces, which come in any order and may overlap."""

import heapq

from forensic_ids.readers.protocols.dissector import UnreadableError
from forensic_ids.readers.protocols.tls.handshake import MOST_MESSAGE

_OVERHEAD = 100  # of keeping one piece
_TOO_DISORDERED = f"over {MOST_MESSAGE >> 20} MiB of a handshake came out of order"


class Reassembly:
    __slots__ = ("_waiting", "given", "held")

    def __init__(self) -> None:
        self._waiting: list[tuple[int, bytes]] = []
        self.given = self.held = 0

    def add(self, offset: int, data: bytes) -> bytes:
        """Returns the bytes that now follow on from those given before."""
        if offset > self.given:
            if self.held > MOST_MESSAGE:
                raise UnreadableError(_TOO_DISORDERED)
            heapq.heappush(self._waiting, (offset, data))
            self.held += len(data) + _OVERHEAD
            return b""
        ready = [data[self.given - offset :]]
        self.given += len(ready[0])
        while self._waiting and self._waiting[0][0] <= self.given:
            offset, data = heapq.heappop(self._waiting)
            self.held -= len(data) + _OVERHEAD
            ready.append(data[self.given - offset :])
            self.given += len(ready[-1])
        return b"".join(ready)
