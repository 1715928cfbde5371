"""From packets to their flows, and from flows to a Wireshark filter or a capture of their own."""

import ipaddress
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from forensic_ids.errors import UsageError
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.readers.capture.connections import Connections
from forensic_ids.readers.capture.container import Container, starts_section
from forensic_ids.readers.capture.fragments import LOOKAHEAD
from forensic_ids.readers.capture.loop import assigned_packets, parsed_packets
from forensic_ids.readers.capture.packet_counts import why_skipped
from forensic_ids.readers.capture.packets import (
    FRAGMENT,
    IN_PIECES,
    NO_PORT,
    NO_TIME,
    OBSCURE,
    TUNNEL,
    Records,
    Skip,
    joined,
)
from forensic_ids.readers.capture.unwrapping import MOST_TUNNELS
from forensic_ids.readers.compression import MOST_GROWTH_OF_CAPTURES, open_content

Numbers = NDArray[np.int64]
Span = tuple[int, int]  # the first and the last of some packets

KEPT_PACKETS = 1 << 17  # a flow that began longer before a packet takes a second reading
MOST_RUNS = 30  # beyond this, a filter describes the packets where it would have listed them
# Wireshark shows a datagram's ports on only one of its fragments.
_HARD_TO_DESCRIBE = FRAGMENT | IN_PIECES | OBSCURE
_STARTS_NO_FLOW = (
    "No flow of the capture starts at a packet that was asked for. "
    "`fids export flows` lists each flow's first packet as `record`."
)
_UNSTATED_LENGTH = b"\xff" * 8
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Packet:
    """`flow` is the `record` of the flow that holds it. `length` is that on the wire."""

    flow: int | None
    skipped_as: str | None
    time: datetime | None
    length: int
    src_ip: str | None = None
    src_port: int | None = None
    dst_ip: str | None = None
    dst_port: int | None = None
    protocol: int | None = None
    wireshark_filter: str | None = None  # its flow's, if the same reading could give it


def flows_holding(source: Path, ranges: Sequence[Span]) -> tuple[Numbers, Numbers]:
    """The packets in these inclusive ranges that are in a flow, and the `record` of each one's.

    A later fragment of a tunnel's packet is in the flow of that packet.
    """
    found = [np.zeros((3, 0), np.int64)]
    for packets, flows in _placed(source, ranges):
        found.append(np.stack([packets["number"], packets["first_piece"], flows]))
    numbers, first_pieces, flows = np.concatenate(found, axis=1)
    if (is_later := first_pieces > 0).any():
        firsts, theirs = flows_holding(source, _runs(np.unique(first_pieces[is_later])))
        is_later &= _is_in(first_pieces, firsts)
        flows[is_later] = theirs[firsts.searchsorted(first_pieces[is_later])]
    return numbers[flows > 0], flows[flows > 0]


def packet_at(
    source: Path,
    number: int,
    flows_around: Callable[[Packet], Sequence[Span]],
    clock_offset: float = 0.0,
) -> Packet | None:
    """None if the capture ends before it.

    `flows_around` names the recorded flows that have a packet's ends, and span its number. Only
    where that leaves a doubt are the flows worked out again, which is slower.
    """
    with open_content(source, MOST_GROWTH_OF_CAPTURES) as content:
        coming, kept = parsed_packets(Container(content)), []
        for packets in coming:
            if packets["number"][-1] > number - KEPT_PACKETS:
                kept.append(joined([packets]))
            if packets["number"][-1] >= number:
                break
        else:
            return None
        packet = kept[-1][number - kept[-1]["number"][0]]
        found = _facts(packet, clock_offset)
        if packet["skip"] and not packet["first_piece"]:
            return found
        if packet["skip"] or len(spans := flows_around(found)) != 1:
            return replace(
                found, flow=int(flows_holding(source, [(number, number)])[1].sum()) or None
            )
        [(record, last)] = spans
        if kept[0]["number"][0] > max(record - LOOKAHEAD * MOST_TUNNELS, 1):
            return replace(found, flow=record)
        return replace(
            found, flow=record, wireshark_filter=_filter(chain(kept, coming), record, last)
        )


def _facts(packet: np.void, clock_offset: float) -> Packet:
    microseconds = int(packet["time"]) // 1000 - round(clock_offset * 1e6)
    time = None if packet["time"] == NO_TIME else _EPOCH + timedelta(microseconds=microseconds)
    found = Packet(None, why_skipped(packet) if packet["skip"] else None, time, int(packet["wire"]))
    if packet["skip"] not in (Skip.USED, Skip.COPY):
        return found
    ports = [int(packet[f"{it}_port"]) if _has_ports(packet) else None for it in ("src", "dst")]
    return replace(
        found,
        src_ip=_address(packet, "src"),
        src_port=ports[0],
        dst_ip=_address(packet, "dst"),
        dst_port=ports[1],
        protocol=int(packet["protocol"]),
    )


def _address(packet: np.void, side: str) -> str:
    packed = np.array([packet[f"{side}_high"], packet[f"{side}_low"]], ">i8").tobytes()
    return str(ipaddress.ip_address(packed[12 if packet["version"] == 4 else 0 :]))


def _placed(source: Path, ranges: Sequence[Span]) -> Iterator[tuple[Records, Numbers]]:
    """The packets in these ranges, batch by batch, and the `record` of each one's flow, or 0."""
    if not len(ranges):
        return
    firsts, lasts = np.sort(np.asarray(ranges, np.int64), axis=0).T.copy()
    records = array("q")  # of every flow so far
    with open_content(source, MOST_GROWTH_OF_CAPTURES) as content:
        for batch in assigned_packets(Container(content), Connections()):
            records.frombytes(batch.openings["number"].tobytes())
            numbers = batch.packets["number"]
            wanted = firsts.searchsorted(numbers, "right") > lasts.searchsorted(numbers)
            if wanted.any():
                flows = np.zeros(len(numbers), np.int64)
                flows[batch.packets["skip"] == 0] = np.asarray(records)[batch.members["flow"]]
                yield batch.packets.compress(wanted), flows[wanted]
            if numbers[-1] >= lasts[-1]:
                return


def cut_packets(
    source: Path, destination: Path, records: Sequence[int] | Numbers, last: int | None = None
) -> int:
    """Copy the packets of the flows that start at `records`, unchanged, and count them.

    The copy has the exhibit's format, and holds nothing else from it but the descriptions of
    its sections and interfaces. A packet that a tunnel carried in fragments comes with them all.
    `last`, the last packet of any of the flows, saves reading the rest of the capture.
    """
    if not len(records):
        raise UsageError("There are no packets to cut: name at least one flow.")
    found, pieces = [], []
    for packets, own in _trace(source, records, last):
        found.append(packets["number"][own])
        pieces.append(_later_pieces(packets))
    numbers = _with_pieces(found, pieces)
    pending: list[bytes] = []
    with open_content(source, MOST_GROWTH_OF_CAPTURES) as content, destination.open("wb") as file:
        for batch in Container(content).batches():
            for block in batch.descriptions:
                if starts_section(block):
                    pending = [block[:16] + _UNSTATED_LENGTH + block[24:]]
                else:
                    pending.append(block)
            first = batch.packets["number"][0]
            begin, end = numbers.searchsorted([first, first + len(batch.packets)])
            chosen = batch.packets[["block_start", "block_end"]][numbers[begin:end] - first]
            if len(chosen):
                file.writelines(pending)
                file.writelines(batch.data[start:stop].data for start, stop in chosen.tolist())
                pending = []
            if end == len(numbers):
                break
    return len(numbers)


def packet_filter(source: Path, record: int, last: int) -> str:
    """A display filter, for Wireshark 4.0 or later, for just the flow from `record` to `last`."""
    with open_content(source, MOST_GROWTH_OF_CAPTURES) as content:
        return _filter(parsed_packets(Container(content)), record, last)


def _filter(batches: Iterable[Records], record: int, last: int) -> str:
    found, odd, rivals, unopened, pieces = [], [], [], [], []
    first, marks, is_wrapped = None, 0, False
    for packets in batches:
        pieces.append(_later_pieces(packets))
        if packets["number"][-1] < record:
            continue
        if first is None:
            first = packets[record - packets["number"][0]].copy()
        own = _alike(packets, first) & (packets["number"] >= record) & (packets["number"] <= last)
        found.append(packets["number"][own])
        odd.append(packets["number"][own & (packets["marks"] & _HARD_TO_DESCRIBE > 0)])
        rivals.append(packets["number"][~own & _might_match(packets, first)])
        unopened.append(packets["number"][packets["marks"] & TUNNEL > 0])
        marks |= np.bitwise_or.reduce(packets["marks"][own])
        is_wrapped |= bool(packets["outer"]["tunnel"][own].any())
        if packets["number"][-1] >= last and not marks & IN_PIECES:
            break
    if first is None or first["skip"]:
        raise UsageError(_STARTS_NO_FLOW)
    numbers = _with_pieces(found, pieces)
    runs = _runs(numbers)
    # Without ports, a filter cannot name the protocol past IPv6's extension headers, or say at
    # which depth of a tunnel it is meant.
    is_vague = (first["version"] == 6 or is_wrapped) and not _has_ports(first)
    if len(runs) <= MOST_RUNS or is_vague or (is_wrapped and marks & TUNNEL):
        return _among(runs)

    last = runs[-1][1]
    terms = [_among([(record, last)]), *_description(first, is_wrapped)]
    others = np.setdiff1d(_with_pieces(rivals + unopened * is_wrapped, pieces), numbers)
    if unwanted := _runs(others[(others > record) & (others < last)]):
        terms.append(f"!({_among(unwanted)})")
    text = " && ".join(terms)
    listed = _runs(_with_pieces(odd, pieces))
    return f"({text}) || {_among(listed)}" if listed else text


def _later_pieces(packets: Records) -> Numbers:
    """The numbers of the later fragments of opened packets, and of their first fragments."""
    is_later = packets["first_piece"] > 0
    return np.stack([packets["number"][is_later], packets["first_piece"][is_later]])


def _with_pieces(found: list[Numbers], pieces: list[Numbers]) -> Numbers:
    numbers, (later, first) = np.concatenate(found), np.concatenate(pieces, axis=1)
    for _ in range(MOST_TUNNELS if len(later) else 0):
        numbers = np.union1d(numbers, later[_is_in(first, np.sort(numbers))])
    return numbers


def _trace(
    source: Path, records: Sequence[int] | Numbers, last: int | None
) -> Iterator[tuple[Records, NDArray[np.bool_]]]:
    """Each batch of packets, and which of them belong to the flows that start at `records`.

    An ARP message is in no flow, and stands for itself.
    """
    wanted = np.unique(np.asarray(records, np.int64))
    # Flows are numbered in the order of their first packets, so this stays sorted.
    flows, found, alone = np.zeros(len(wanted), np.int64), 0, 0
    connections, is_in_pieces = Connections(), False
    with open_content(source, MOST_GROWTH_OF_CAPTURES) as content:
        for batch in assigned_packets(Container(content), connections):
            opened = np.flatnonzero(_is_in(batch.openings["number"], wanted[found:]))
            flows[found : found + len(opened)] = connections.flows - len(batch.openings) + opened
            found += len(opened)
            own = batch.packets["skip"] == Skip.ARP.value
            own[own] = _is_in(batch.packets["number"][own], wanted)
            alone += int(own.sum())
            own[batch.packets["skip"] == 0] = _is_in(batch.members["flow"], flows[:found])
            yield batch.packets, own
            is_in_pieces |= bool((batch.packets["marks"][own] & IN_PIECES).any())
            if last and batch.packets["number"][-1] >= last and not is_in_pieces:
                break
    if found + alone < len(wanted):
        raise UsageError(_STARTS_NO_FLOW)


def _is_in(values: NDArray[np.generic], ordered: Numbers) -> NDArray[np.bool_]:
    return np.asarray(ordered.searchsorted(values, "right") > ordered.searchsorted(values))


def _runs(numbers: Numbers) -> list[Span]:
    firsts = numbers[np.diff(numbers, prepend=-1) > 1]
    lasts = numbers[np.diff(numbers, append=2**62) > 1]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def _among(runs: list[Span]) -> str:
    listed = ", ".join(str(first) if first == last else f"{first}..{last}" for first, last in runs)
    return f"frame.number in {{{listed}}}"


def _has_ports(packets: Records | np.void) -> NDArray[np.bool_]:
    return np.asarray(np.isin(packets["protocol"], (TCP, UDP)) & (packets["src_port"] != NO_PORT))


def _same_ends(packets: Records, first: np.void, *parts: str) -> NDArray[np.bool_]:
    def matching(pairs: dict[str, str]) -> NDArray[np.bool_]:
        tests = [packets[f"{a}_{p}"] == first[f"{b}_{p}"] for a, b in pairs.items() for p in parts]
        return np.asarray(np.all(tests, axis=0))

    return matching({"src": "src", "dst": "dst"}) | matching({"src": "dst", "dst": "src"})


def _alike(packets: Records, first: np.void) -> NDArray[np.bool_]:
    """Flows with the same ends follow one another, so one holds all these that lie within it."""
    alike = (packets["protocol"] == first["protocol"]) & (packets["version"] == first["version"])
    ends = _same_ends(packets, first, "high", "low", "port")
    return np.asarray(alike & ends & (packets["skip"] == 0))


def _might_match(packets: Records, first: np.void) -> NDArray[np.bool_]:
    """Between the flow's hosts: in a tunnel, or not plainly of another connection."""
    is_plain = _has_ports(packets) & (packets["skip"] == 0) & (packets["marks"] & TUNNEL == 0)
    is_other = packets["protocol"] != first["protocol"]
    if _has_ports(first):
        is_other |= ~_same_ends(packets, first, "high", "low", "port")
    outer = packets["outer"]
    return np.asarray(
        (_same_ends(packets, first, "high", "low") & ~(is_plain & is_other))
        | (_same_ends(outer, first, "high", "low") & (outer["tunnel"] > 0))
    )


def _description(first: np.void, is_wrapped: bool) -> Iterator[str]:
    """`#1` and the last term keep to outermost headers: not those in a tunnel or an ICMP error."""
    layer = "" if is_wrapped else "#1"
    is_version_4, protocol = first["version"] == 4, first["protocol"]
    family, other_family = ("ip", "ipv6") if is_version_4 else ("ipv6", "ip")
    transport = "tcp" if protocol == TCP else "udp"

    def end(role: str, side: str) -> str:
        text = f"{family}.{role}{layer} == {_address(first, side)}"
        if _has_ports(first):
            text += f" && {transport}.{role}port{layer} == {first[f'{side}_port']}"
        return text

    there = f"{end('src', 'src')} && {end('dst', 'dst')}"
    back = f"{end('src', 'dst')} && {end('dst', 'src')}"
    yield f"(({there}) || ({back}))"
    if is_wrapped:
        yield "!icmp && !icmpv6"
        return
    if not _has_ports(first):
        yield f"ip.proto#1 == {protocol}"
    yield f'frame.protocols matches "^((?!{other_family}:).)*{family}(:|$)"'
