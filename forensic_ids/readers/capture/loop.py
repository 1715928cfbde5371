"""The packet loop. Reading a capture and tracing a flow's packets both run it."""

from collections.abc import Iterator
from dataclasses import dataclass

from forensic_ids.readers.capture.connections import Connections
from forensic_ids.readers.capture.container import Container
from forensic_ids.readers.capture.copies import without_copies
from forensic_ids.readers.capture.fragments import with_fragments_joined
from forensic_ids.readers.capture.packets import OUTER, Records, as_blocks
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


def assigned_packets(container: Container, connections: Connections) -> Iterator[Assigned]:
    read = ((batch.data, unwrapped(batch.data, batch.packets)) for batch in container.batches())
    for packets in with_fragments_joined(without_copies(read)):
        yield Assigned(packets, *connections.assign(packets))
