"""Selecting the payload that is still wanted, and joining the TCP segments that come in order.

A *run* is a datagram, or bytes that one end sent without a break. Its `offset` counts from the
first byte of that direction, so that no later code meets a sequence number.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forensic_ids.compiled import copy_bytes, part, stage
from forensic_ids.flows.protocols import ACK, FIN, RST, SYN, TCP, UDP
from forensic_ids.readers.capture.connections import Connections
from forensic_ids.readers.capture.container import Container
from forensic_ids.readers.capture.links import COOKED, COOKED_2, ETHERNET
from forensic_ids.readers.capture.loop import packets_with_bytes
from forensic_ids.readers.capture.octets import byte, mix, short, word
from forensic_ids.readers.capture.packets import (
    FIRST_FRAGMENT,
    FRAGMENT,
    LATER_FRAGMENT,
    NO_PORT,
    SECOND,
    Bytes,
    Records,
    Skip,
)

# A run's marks.
ENDS = 1  # the sender has no more to send
RESETS = 2
FIRST = 4  # the first run of its flow
FROM_START = 8  # the sender's SYN was seen
OPENED_BY_0, OPENED_BY_1 = 16, 32
DATAGRAM = 64
PIECE = 128  # of a datagram, whose identifier is in `acknowledged`

_BY_DATA, _BY_SYN = 1, 2
_FARTHEST = 1 << 30
_SENDERS = 1 << 12

_SENDER = np.dtype([(name, "i8") for name in ("source", "frame", "second")])
_STREAM = np.dtype(
    [
        ("flow", "i8"),  # plus 1
        ("offset", "i8", 2),  # of the byte that has this `sequence`
        ("fragmented_at", "i8", 2),  # the offset of the last fragmented segment's header
        ("mac", "i8", 2),
        ("sequence", "u4", 2),
        ("datagram", "u4", 2),
        ("run", "i4"),  # its latest in this batch, if that is still its own
        ("known", "u1", 2),
        ("opened", "u1"),
        ("begun", "?"),
        ("unwanted", "?"),
    ],
    align=True,
)
_RUN = np.dtype(
    [
        ("flow", "i8"),
        ("side", "i8"),
        ("offset", "i8"),
        ("acknowledged", "i8"),  # the offset of the other direction that it waited for, or -1
        ("start", "i8"),  # in the selected bytes
        ("end", "i8"),
        ("missing", "i8"),  # bytes after its end that were sent and not captured
        ("marks", "i8"),
        ("segment", "i8"),  # its first
        ("segments", "i8"),
        ("number", "i8"),  # of its first packet
        ("time", "i8"),
        ("packet", "i8"),  # the place of that packet in the batch
    ]
)
_TAKEN = np.dtype([(name, "i8") for name in ("run", "packet", "at", "size", "place", "rank")])


@dataclass(frozen=True)
class Selection:
    """Each row of `runs` has the fields of `_RUN`, since plain numbers reach Python sooner.

    `segments` has three rows: each one's start in `data`, its packet's number and its time.
    `macs` has, for each packet, the sender's hardware address where that is news.
    """

    runs: NDArray[np.int64]
    data: memoryview
    segments: NDArray[np.int64]
    macs: NDArray[np.int64]


class Selector:
    """It reads captures that follow each other, and keeps their flows from one to the next.

    Each pair of hosts falls into one of so many `shares`, and only this share's packets are read.
    """

    def __init__(self, share: int, shares: int) -> None:
        self._share, self._shares = share, shares
        self._connections, self._senders = Connections(_STREAM), np.zeros(_SENDERS, _SENDER)

    def selections(self, container: Container) -> Iterator[tuple[Bytes, Records, Selection]]:
        """Each batch's bytes and packets, and what is wanted of them."""
        for data, batch in packets_with_bytes(container, self._connections, self._leave_out):
            count, packets = len(batch.members), batch.packets
            runs, taken = np.empty(count, _RUN), np.empty(count, _TAKEN)
            out, segments = np.empty(len(data), np.uint8), np.empty((3, count), np.int64)
            macs, streams = np.zeros(len(packets), np.int64), self._connections.notes
            found, used = _select(
                data, packets, batch.members, streams, self._senders, runs, taken, macs
            )
            _gather(data, packets, runs[:found], taken[:used], out, segments)
            rows = runs[:found].view(np.int64).reshape(found, _RUN.itemsize // 8)
            yield data, packets, Selection(rows, out.data, segments[:, :used], macs)

    def drop(self, flows: list[int], packets: Records) -> None:
        """Nothing more is wanted of these flows. Each comes with a packet of the latest batch."""
        streams, entries = self._connections.notes, packets["entry"]
        # A later flow between the same ports may have taken the entry over within the batch.
        streams["unwanted"][entries[streams["flow"][entries] - 1 == flows]] = True

    def _leave_out(self, packets: Records) -> None:
        if self._shares > 1:
            _skip_other_shares(packets, self._share, self._shares)


@stage
def _skip_other_shares(packets: Records, share: int, shares: int) -> None:
    """ARP goes with the first share."""
    for packet in packets:
        pair = mix(mix(packet["src_low"]) + mix(packet["dst_low"])) >> 8
        if (0 if packet["skip"] else pair % shares) != share:
            packet["skip"] = Skip.NOT_A_PACKET.value


@part
def _is_news(senders: Records, packet: np.void, mac: int) -> bool:
    """Unless its source was noted with this MAC and hop limit in the same second."""
    source = mix(mix(packet["src_high"]) + packet["src_low"])
    known, second = senders[source >> 8 & _SENDERS - 1], packet["time"] // SECOND
    frame = mac << 8 | packet["hop_limit"]
    if known["source"] == source and known["frame"] == frame and known["second"] == second:
        return False
    known["source"], known["frame"], known["second"] = source, frame, second
    return True


@part
def _offset(stream: np.void, side: int, sequence: int) -> int:
    ahead = (sequence - np.int64(stream["sequence"][side]) + (1 << 31) & 0xFFFFFFFF) - (1 << 31)
    return int(stream["offset"][side] + ahead)


@part
def _tcp_offset(stream: np.void, side: int, packet: np.void) -> tuple[bool, int]:
    """Whether the packet's payload can be placed, and where."""
    if packet["marks"] & LATER_FRAGMENT:
        is_known = stream["known"][side] > 0 and stream["datagram"][side] == packet["datagram"]
        at = stream["fragmented_at"][side] + packet["fragment_offset"] + packet["header"]
        return is_known, at
    if packet["window"] < 0:
        return False, 0
    flags = packet["flags"]
    sequence = np.int64(packet["sequence"]) + (1 if flags & SYN else 0)
    if flags & SYN and not flags & RST:
        stream["opened"] = stream["opened"] or OPENED_BY_0 << (1 - side if flags & ACK else side)
        if not stream["known"][side]:
            stream["known"][side], stream["sequence"][side] = _BY_SYN, sequence
        elif _offset(stream, side, int(sequence)) == 0:
            stream["known"][side] = _BY_SYN
    elif not stream["known"][side] and packet["payload"] and not flags & RST:
        stream["known"][side], stream["sequence"][side] = _BY_DATA, sequence
    offset = _offset(stream, side, int(sequence))
    if packet["payload"] and 0 < offset - stream["offset"][side] < _FARTHEST:
        stream["offset"][side], stream["sequence"][side] = offset, sequence
    if packet["marks"] & FIRST_FRAGMENT:
        stream["datagram"][side] = packet["datagram"]
        stream["fragmented_at"][side] = offset - packet["header"]
    return stream["known"][side] > 0, offset


@part
def _sender(frame: Bytes, link: int) -> int:
    """Its hardware address, or 0 where the link has none."""
    if link == COOKED_2 and byte(frame, 11) == 6:
        return word(frame, 12) << 16 | short(frame, 16)
    if link == ETHERNET or (link == COOKED and short(frame, 4) == 6):
        return word(frame, 6) << 16 | short(frame, 10)
    return 0


@part
def _renew(stream: np.void, flow: int) -> None:
    stream["flow"], stream["opened"], stream["run"] = flow + 1, 0, 0
    stream["begun"] = stream["unwanted"] = False
    for side in range(2):
        stream["offset"][side] = stream["mac"][side] = stream["known"][side] = 0
        stream["datagram"][side] = 0


@stage
def _select(
    data: Bytes,
    packets: Records,
    members: Records,
    streams: Records,
    senders: Records,
    runs: Records,
    taken: Records,
    macs: NDArray[np.int64],
) -> tuple[int, int]:
    found = used = passed = 0
    for place in range(len(packets)):
        packet = packets[place]
        if packet["skip"]:
            continue
        flow, side, passed = members[passed]["flow"], np.int64(members[passed]["side"]), passed + 1
        stream = streams[packet["entry"]]
        if stream["flow"] != flow + 1:
            _renew(stream, flow)
        frame = data[packet["start"] : packet["start"] + packet["captured"]]
        mac = _sender(frame, packet["link"])
        if mac > 0 and mac != stream["mac"][side]:
            stream["mac"][side] = mac
            macs[place] = mac if _is_news(senders, packet, mac) else 0
        if stream["unwanted"] or packet["src_port"] == NO_PORT:
            continue

        at, sent = packet["body"] + packet["header"], packet["payload"] + 0
        marks, offset, acknowledged, flags = 0, 0, -1, packet["flags"]
        if packet["protocol"] == TCP:
            is_placed, offset = _tcp_offset(stream, int(side), packet)
            if flags & RST:
                marks, sent = RESETS, 0
            elif flags & FIN and not packet["marks"] & FRAGMENT:
                marks = ENDS
            if not (
                (is_placed and sent) or (marks and stream["begun"] and (is_placed or flags & RST))
            ):
                continue
            if flags & ACK and stream["known"][1 - side]:
                acknowledged = _offset(stream, int(1 - side), packet["acknowledged"])
        elif packet["protocol"] == UDP and sent:
            marks = DATAGRAM
        else:
            continue
        size = max(min(sent, len(frame) - at), 0)
        missing = sent - size
        if packet["protocol"] == UDP and packet["marks"] & FRAGMENT:
            marks, acknowledged = DATAGRAM | PIECE, packet["datagram"]
            offset = packet["fragment_offset"] + packet["header"] - 8
            missing = short(frame, at - 4) - 8 - size if packet["marks"] & FIRST_FRAGMENT else 0

        run = runs[min(stream["run"], found)]
        goes_on = stream["run"] < found and run["flow"] == flow and run["side"] == side
        goes_on = goes_on and packet["protocol"] == TCP and not marks & RESETS
        goes_on = goes_on and not run["missing"] and not run["marks"] & (ENDS | RESETS)
        if not (
            goes_on and run["offset"] + run["end"] == offset and run["acknowledged"] == acknowledged
        ):
            run, stream["run"], found = runs[found], found, found + 1
            run["flow"], run["side"], run["packet"] = flow, side, place
            run["offset"], run["acknowledged"] = offset, acknowledged
            run["number"], run["time"] = packet["number"], packet["time"]
            run["end"] = run["segments"] = 0
            run["marks"] = stream["opened"] | (0 if stream["begun"] else FIRST)
            run["marks"] |= FROM_START if stream["known"][side] == _BY_SYN else 0
        own, used = taken[used], used + 1
        own["run"], own["packet"], own["at"] = stream["run"], place, packet["start"] + at
        own["size"], own["place"], own["rank"] = size, run["end"], run["segments"]
        run["end"] += size
        run["segments"] += 1
        run["marks"] |= marks
        run["missing"], stream["begun"] = missing, True
    return found, used


@stage
def _gather(
    data: Bytes,
    packets: Records,
    runs: Records,
    taken: Records,
    out: Bytes,
    segments: NDArray[np.int64],
) -> None:
    start = segment = 0
    for run in runs:
        run["start"], run["end"], run["segment"] = start, start + run["end"], segment
        start, segment = run["end"], segment + run["segments"]
    for own in taken:
        run, packet = runs[own["run"]], packets[own["packet"]]
        start, segment = run["start"] + own["place"], run["segment"] + own["rank"]
        copy_bytes(out[start : start + own["size"]], data[own["at"] : own["at"] + own["size"]])
        segments[0, segment], segments[1, segment] = start, packet["number"]
        segments[2, segment] = packet["time"]
