"""From captures that follow each other in time to the tables of what their traffic says."""

import gc
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from forensic_ids.flows import timeouts
from forensic_ids.flows.content import Arp, Frame
from forensic_ids.readers.arrays import to_arrow
from forensic_ids.readers.capture import hardware, streams
from forensic_ids.readers.capture.container import Container
from forensic_ids.readers.capture.packets import SECOND, Bytes, Records, Skip, joined
from forensic_ids.readers.capture.streams import (
    DATAGRAM,
    ENDS,
    FIRST,
    FROM_START,
    PIECE,
    RESETS,
    Selection,
)
from forensic_ids.readers.compression import MOST_GROWTH_OF_CAPTURES, open_content
from forensic_ids.readers.protocols.catalogue import DISSECTORS
from forensic_ids.readers.protocols.conversation import Context
from forensic_ids.readers.protocols.ordering import Ordering, Piece
from forensic_ids.readers.protocols.over_tcp import BOTH_SIDES, TcpConnection
from forensic_ids.readers.protocols.over_udp import UdpFlow
from forensic_ids.readers.protocols.recognition import Recogniser
from forensic_ids.readers.protocols.results import Results
from forensic_ids.readers.protocols.spelling import address

MOST_HELD = 256 << 20  # bytes, for all connections together
MOST_OPEN = 100_000  # connections that are being read
_SWEEP_EVERY = 64 << 20  # bytes of work
_WORK_OF_A_RUN = 500
_HARDWARE_AT_ONCE = 1 << 15
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
_ENDS = ["version", "src_high", "src_low", "src_port", "dst_high", "dst_low", "dst_port"]


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Python's collector would walk every open connection again and again."""
    before = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@_seldom_collecting()
def dissect(
    captures: Iterable[tuple[int, Path]],
    results: Results,
    share: int = 0,
    shares: int = 1,
    progress: Callable[[int, float], None] = lambda capture, done: None,
) -> None:
    """A connection goes on from one capture to the next. Each comes with its place in `results`.

    `progress` is given that place, and the fraction of that capture that has been read.
    """
    selector, talks = streams.Selector(share, shares), _Conversations(results)
    for capture, path in captures:
        link_layer = _LinkLayer(results, capture)
        with open_content(path, MOST_GROWTH_OF_CAPTURES) as content:
            for data, packets, selection in selector.selections(Container(content)):
                finished = talks.take(capture, selection, packets)
                selector.drop(list(finished), packets.take(list(finished.values())))
                link_layer.add(data, packets, selection.macs)
                progress(capture, content.share_read)
        link_layer.flush()
    talks.close(list(talks.open))
    results.flush(everything=True)


@lru_cache(1 << 14)
def _address(version: int, high: int, low: int) -> str:
    return address(low.to_bytes(4) if version == 4 else struct.pack(">qq", high, low))


class _Conversations:
    def __init__(self, results: Results) -> None:
        self.open: dict[int, TcpConnection | UdpFlow] = {}
        self._context, self._work = Context(results, Recogniser(DISSECTORS)), 0

    def take(self, capture: int, selection: Selection, packets: Records) -> dict[int, int]:
        """Returns each flow that is now finished, with the index of one of its packets."""
        runs, talks, selected = selection.runs.tolist(), self.open, selection.data
        if not runs:
            return {}
        segments, senders = [row.data for row in selection.segments], packets[_ENDS]
        finished: dict[int, int] = {}
        for (
            flow, side, offset, ack, start, end, missing, marks, first, count, number, time, at
        ) in runs:  # fmt: skip
            talk = talks.get(flow)
            if talk is not None and talk.finished:
                continue
            piece = Piece(selected[start:end].tobytes(), (capture, number, time))
            if talk is None:
                if end == start and not missing:
                    continue
                talk = talks[flow] = self._begin(senders.item(at), side, offset, ack, marks, piece)
            talk.latest = time
            if type(talk) is UdpFlow:
                if marks & PIECE:
                    talk.fragment(side, offset, ack, piece, missing)
                else:
                    talk.datagram(side, piece, missing)
            elif marks & RESETS:
                talk.closing = BOTH_SIDES
            else:
                if count > 1:
                    piece.segments, piece.start = segments, start
                    piece.first, piece.last = first, first + count
                    talk.latest = segments[2][first + count - 1]
                talk.closing |= (marks & ENDS) << side
                if marks & FROM_START:
                    talk.syn_seen |= 1 << side
                talk.ordering.take(talk, side, offset, ack, piece, missing, marks & ENDS)
            piece.data, piece.segments = b"", None  # the talk keeps it only for its place
            if talk.finished:
                finished[flow] = at
        self.close(finished)
        self._work += end + len(runs) * _WORK_OF_A_RUN
        if self._work >= _SWEEP_EVERY:
            self._sweep(time)
        self._context.results.flush()
        return finished

    def close(self, flows: Iterable[int]) -> None:
        for flow in flows:
            self.open.pop(flow).close()

    def _begin(
        self, sender: Any, side: int, offset: int, ack: int, marks: int, first: Piece
    ) -> TcpConnection | UdpFlow:
        version, source_high, source_low, source_port, high, low, port = sender
        source, target = (
            (_address(version, source_high, source_low), source_port),
            (_address(version, high, low), port),
        )
        ends = (target, source) if side else (source, target)
        if marks & DATAGRAM:
            return UdpFlow(self._context, ends, side)
        opener = 0 if marks & streams.OPENED_BY_0 else 1 if marks & streams.OPENED_BY_1 else None
        expected = [0, 0]
        if not marks & FIRST:  # it was closed for its silence, and has spoken again
            expected[side], expected[1 - side] = offset, max(ack, 0)
        midway = marks & (FIRST | FROM_START) != FIRST | FROM_START
        talk = TcpConnection(self._context, ends, side, opener, Ordering(expected), midway)
        talk.take_up_if_expected(first)
        return talk

    def _sweep(self, now: int) -> None:
        """Close what has ended, and then what goes past a limit."""
        self._work, talks = 0, self.open
        short, long = now - timeouts.IDLE * SECOND, now - timeouts.IDLE_OPEN_TCP * SECOND
        quiet = [(flow, it) for flow, it in talks.items() if it.latest < short]
        self.close(flow for flow, it in quiet if it.latest < long or not it.is_open)
        if len(talks) > MOST_OPEN:
            oldest = sorted(talks, key=lambda flow: talks[flow].latest)[: -MOST_OPEN // 2]
            self._cut_short(oldest, f"over {MOST_OPEN:,} connections were open at once")
        held = dict(zip(talks, map(attrgetter("held"), talks.values()), strict=True))
        if (excess := sum(held.values()) - MOST_HELD) > 0:
            for flow in sorted(held, key=held.__getitem__, reverse=True):
                self._cut_short([flow], f"unfinished messages took over {MOST_HELD >> 20} MiB")
                if (excess := excess - held[flow]) <= 0:
                    break

    def _cut_short(self, flows: list[int], cause: str) -> None:
        for talk in (self.open[it] for it in flows):
            if talk.dissector and talk.is_open:
                talk.problem(f"the reading of a connection was broken off, since {cause}")
        self.close(flows)


class _LinkLayer:
    """The rows of ARP and of frames' senders. Writing a few at a time would be slow."""

    def __init__(self, results: Results, capture: int) -> None:
        self._results, self._capture, self._count = results, capture, 0
        self._found: dict[type[Arp | Frame], list[tuple[Records, np.ndarray]]] = {}

    def add(self, data: Bytes, packets: Records, macs: np.ndarray) -> None:
        if len(places := np.flatnonzero(macs)):
            self._keep(Frame, packets.take(places), macs[places])
        if (packets["skip"] == Skip.ARP.value).any():
            self._keep(Arp, *hardware.arp_messages(data, packets))
        if self._count >= _HARDWARE_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        for row, parts in self._found.items():
            packets, values = zip(*parts, strict=True)
            spell = hardware.arp_rows if row is Arp else hardware.frame_rows
            columns = spell(joined(list(packets)), np.concatenate(values))
            captures = to_arrow(np.full(len(columns["record"]), self._capture))
            self._results.write(row, captures, columns)
        self._found, self._count = {}, 0

    def _keep(self, row: type[Arp | Frame], packets: Records, values: np.ndarray) -> None:
        self._found.setdefault(row, []).append((packets, values))
        self._count += len(packets)
