"""From each frame to the innermost IP packet that can be read."""

import numpy as np

from forensic_ids.readers.capture.envelopes import open_envelopes
from forensic_ids.readers.capture.headers import read_headers
from forensic_ids.readers.capture.links import ENVELOPES, ETHERNET
from forensic_ids.readers.capture.packets import (
    CARRIER,
    FIRST_FRAGMENT,
    TUNNEL,
    Bytes,
    Records,
    Skip,
    as_blocks,
    joined,
)
from forensic_ids.readers.capture.tunnels import open_tunnels

MOST_TUNNELS = 4  # one inside another
_UNREADABLE = (Skip.LINK_TYPE, Skip.SHORT, Skip.MALFORMED)


def unwrapped(data: Bytes, packets: Records) -> Records:
    """Read the packets' headers, in place.

    Where a first fragment was opened, the result also has its outer packet, marked as a `CARRIER`,
    so that the other fragments can be told.
    """
    _read_frames(data, packets)
    carriers = []
    places = np.flatnonzero(packets["marks"] & TUNNEL)
    for _ in range(MOST_TUNNELS):
        places = places[packets["skip"][places] == 0]
        if not len(places):
            break
        inner = packets.take(places)
        open_tunnels(data, inner)
        packets["marks"][places[inner["skip"] == Skip.LINK_TYPE]] ^= TUNNEL
        is_whole_frame = np.isin(inner["link"], (ETHERNET, *ENVELOPES))
        _read_frames(data, inner)
        # Whatever else a tunnel carries, such as encrypted PPP, is traffic between its ends.
        opened = (inner["skip"] == 0) | (is_whole_frame & ~np.isin(inner["skip"], _UNREADABLE))
        places, inner = places[opened], inner.compress(opened)
        carriers.append(packets.take(places[packets["marks"][places] & FIRST_FRAGMENT > 0]))
        carriers[-1]["marks"] |= CARRIER
        as_blocks(packets)[places] = as_blocks(inner)
        places = places[inner["marks"] & TUNNEL > 0]
    if not any(map(len, carriers)):
        return packets
    rows = joined([*carriers, packets])
    return rows.take(rows["number"].argsort(kind="stable"))


def _read_frames(data: Bytes, packets: Records) -> None:
    read_headers(data, packets)
    for _ in range(2):  # pktap or PPI, and then a radio header
        places = np.flatnonzero(packets["skip"] == Skip.LINK_TYPE.value)
        places = places[np.isin(packets["link"][places], ENVELOPES)] if len(places) else places
        if not len(places):
            break
        inner = packets.take(places)
        open_envelopes(data, inner)
        read_headers(data, inner)
        as_blocks(packets)[places] = as_blocks(inner)
