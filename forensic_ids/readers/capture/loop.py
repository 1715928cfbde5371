"""The packet loop. Reading flows, reading content and tracing a flow's packets all run it."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from forensic_ids.readers.capture.connections import Connections
from forensic_ids.readers.capture.container import Container
from forensic_ids.readers.capture.copies import without_copies
from forensic_ids.readers.capture.fragments import with_fragments_joined
from forensic_ids.readers.capture.packets import OUTER, Bytes, Records, as_blocks
from forensic_ids.readers.capture.unwrapping import unwrapped


@dataclass(frozen=True)
class Assigned:
    """`members` matches the packets that were not skipped. `packets` lasts until the next batch."""

    packets: Records
    members: Records
    openings: Records

    @property
    def outers(self) -> Records:
        """The tunnel of each opening."""
        places = self.openings["number"] - self.packets["number"][0]
        outers: Records = as_blocks(self.packets["outer"])[places].view(OUTER)
        return outers


def parsed_packets(container: Container) -> Iterator[Records]:
    """Every packet in order, in batches that each last until the next."""
    read = ((batch.data, unwrapped(batch.data, batch.packets)) for batch in container.batches())
    return with_fragments_joined(without_copies(read))


def assigned_packets(container: Container, connections: Connections) -> Iterator[Assigned]:
    for packets in parsed_packets(container):
        yield Assigned(packets, *connections.assign(packets))


def packets_with_bytes(
    container: Container, connections: Connections, leave_out: Callable[[Records], None]
) -> Iterator[tuple[Bytes, Assigned]]:
    """The same, each batch with the bytes in which its packets' positions count.

    A packet can be held back for later ones, so the bytes are kept until it has passed.
    `leave_out` may mark packets as skipped, once their headers have been read.
    """
    kept: deque[tuple[int, Bytes]] = deque()

    def keeping() -> Iterator[tuple[Bytes, Records]]:
        for batch in container.batches():
            last = batch.packets[-1]
            first = int(batch.packets[0]["block_start"])
            batch.packets["start"] -= first
            data = batch.data[first : last["block_end"]].copy()
            kept.append((int(last["number"]), data))
            leave_out(packets := unwrapped(data, batch.packets))
            yield data, packets

    for packets in with_fragments_joined(without_copies(keeping())):
        while len(packets):
            while kept[0][0] < packets[0]["number"]:
                kept.popleft()
            last_number, data = kept[0]
            count = last_number - int(packets[0]["number"]) + 1
            some, packets = packets[:count], packets[count:]
            yield data, Assigned(some, *connections.assign(some))
