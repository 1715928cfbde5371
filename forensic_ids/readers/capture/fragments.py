"""Giving each IP fragment the ports that only its datagram's first fragment holds.

Where the first fragment was opened as a tunnel, it stands for the whole packet inside, and the
others are skipped.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from forensic_ids.readers.capture.packets import (
    CARRIER,
    FIRST_FRAGMENT,
    FRAGMENT,
    SECOND,
    Records,
    Skip,
    as_blocks,
    joined,
)

LOOKAHEAD = 1000  # packets by which a fragment may precede the first one
LIFETIME = 60 * SECOND
_REMEMBERED = 1 << 16
_ADDRESSES = ("src_high", "src_low", "dst_high", "dst_low")
_SHARED = ["protocol", "src_port", "dst_port"]


class _Datagram:
    __slots__ = ("header", "opened_at", "shared", "time")

    def __init__(self, shared: tuple[int, ...], time: int, opened_at: int) -> None:
        self.shared, self.time, self.opened_at, self.header = shared, time, opened_at, 0


def with_fragments_joined(batches: Iterable[Records]) -> Iterator[Records]:
    """The same packets in the same order, without the carriers."""
    for packets in _completed(batches):
        if (is_carrier := packets["marks"] & CARRIER > 0).any():
            packets = packets.compress(~is_carrier)
        if len(packets):
            yield packets


def _completed(batches: Iterable[Records]) -> Iterator[Records]:
    """Fragments wait here for a first one that comes late."""
    known: OrderedDict[Hashable, _Datagram] = OrderedDict()
    held = None
    for packets in batches:
        if held is not None:
            packets = joined([held, packets])
        ready = _join(packets, known, is_last=False)
        held = joined([packets[ready:]]) if ready < len(packets) else None
        yield packets[:ready]
    if held is not None:
        _join(held, known, is_last=True)
        yield held


def _join(packets: Records, known: OrderedDict[Hashable, _Datagram], is_last: bool) -> int:
    """Complete the fragments in place. Returns how many packets need wait no longer."""
    places = np.flatnonzero(packets["marks"] & FRAGMENT)
    places = places[packets["skip"][places] == 0]
    if not len(places):
        return len(packets)
    pieces = packets.take(places)
    datagrams = _match(pieces, known)
    recent = pieces["number"] >= packets["number"][-1] - LOOKAHEAD
    waiting = places[recent & [datagram is None for datagram in datagrams]]
    ready = len(packets) if is_last or not len(waiting) else int(waiting[0])

    pairs = zip(datagrams, pieces[_SHARED].tolist(), strict=True)
    pieces[_SHARED] = [datagram.shared if datagram else own for datagram, own in pairs]
    headers = np.array([datagram.header if datagram else 0 for datagram in datagrams])
    pieces["header"] = np.clip(headers - pieces["fragment_offset"], 0, pieces["payload"])
    pieces["payload"] -= pieces["header"]
    pieces["first_piece"] = [datagram.opened_at if datagram else 0 for datagram in datagrams]
    pieces["skip"][pieces["first_piece"] > 0] = Skip.LATER_PIECE
    as_blocks(packets)[places[places < ready]] = as_blocks(pieces)[places < ready]
    return ready


def _match(pieces: Records, known: OrderedDict[Hashable, _Datagram]) -> list[_Datagram | None]:
    protocol = np.where(pieces["version"] == 4, pieces["protocol"].astype(int), -1)
    columns = [*(pieces[name] for name in _ADDRESSES), pieces["datagram"], protocol]
    keys = zip(*(column.tolist() for column in columns), strict=True)
    facts = pieces[["number", "time", "marks", "header", *_SHARED]].tolist()
    datagrams: list[_Datagram | None] = []
    early: dict[Hashable, list[tuple[int, int, int, int]]] = defaultdict(list)
    for key, (number, time, marks, header, *shared) in zip(keys, facts, strict=True):
        datagram = known.get(key)
        if marks & FIRST_FRAGMENT:
            known[key] = datagram = _Datagram(tuple(shared), time, number if marks & CARRIER else 0)
            known.move_to_end(key)
            if len(known) > _REMEMBERED:
                known.popitem(last=False)
            for index, its_number, its_time, its_header in early.pop(key, ()):
                if number - its_number <= LOOKAHEAD and abs(time - its_time) <= LIFETIME:
                    datagrams[index], header = datagram, max(header, its_header)
        elif datagram is None or abs(time - datagram.time) > LIFETIME:
            datagram = None
            early[key].append((len(datagrams), number, time, header))
        if datagram:
            datagram.header = max(datagram.header, header)
        datagrams.append(datagram)
    return datagrams
