"""The packet loop. Reading a capture and tracing a flow's packets both run it."""

from collections.abc import Iterator
from dataclasses import dataclass

from forensic_ids.readers.capture.connections import Connections
from forensic_ids.readers.capture.container import Container
from forensic_ids.readers.capture.fragments import with_fragments_joined
from forensic_ids.readers.capture.headers import read_headers
from forensic_ids.readers.capture.packets import Records


@dataclass(frozen=True)
class Assigned:
    """`members` matches the packets that were not skipped. `packets` lasts until the next batch."""

    packets: Records
    members: Records
    openings: Records


def assigned_packets(container: Container, connections: Connections) -> Iterator[Assigned]:
    for packets in with_fragments_joined(_with_headers(container)):
        yield Assigned(packets, *connections.assign(packets))


def _with_headers(container: Container) -> Iterator[Records]:
    for batch in container.batches():
        read_headers(batch.data, batch.packets)
        yield batch.packets
