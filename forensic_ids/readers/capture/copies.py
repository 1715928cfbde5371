"""Setting aside packets that were captured more than once.

Packets are alike if they differ only in what forwarding changes. A packet is a copy of one like it
that came just before, if:

1. it was seen from another point of view, or is an 802.11 retry; or
2. they share an IP identifier that their sender does not use again; or
3. the packets around them all come the same number of times, as from a mirror port.

All else is the sender repeating itself. Rules 2 and 3 are applied exactly `_DELAY` packets later,
so that batches play no part.
"""

from collections.abc import Iterable, Iterator
from math import gcd

import numpy as np
from numpy.typing import NDArray

from forensic_ids.compiled import part, stage
from forensic_ids.flows.protocols import ICMP, ICMPV6, SYN, TCP, UDP
from forensic_ids.readers.capture.links import COOKED, COOKED_2, ETHERNET
from forensic_ids.readers.capture.octets import mix
from forensic_ids.readers.capture.packets import (
    FRAGMENT,
    LATER_FRAGMENT,
    NO_TIME,
    RETRY,
    SECOND,
    Bytes,
    Records,
    Skip,
    joined,
)

Words = NDArray[np.int64]

SAME_VIEW, SAME_VIEW_UNIDENTIFIED = SECOND // 100, SECOND // 500
OTHER_VIEW = SECOND  # an access point holds broadcasts back for some tenths of a second
MOST_SIGHTINGS = 16
_MOST_UNWITNESSED = 4
_REMEMBERED, _DELAY, _REACH = 1 << 13, 1 << 10, 1 << 8  # in packets
_FEWEST_WITNESSES, _MOST_WITNESSES = 3, 6
_LONGEST_CHAIN = 16

# A run is the packets that are alike, from one view, each soon after the last.
_SEEN = np.dtype(
    [
        ("digest", "i8"),
        ("time", "i8"),
        ("chain", "i8"),  # the row before it in the same slot
        ("like", "i8"),  # the last row like it, or 0
        ("rank", "i8"),  # in its run, from 0
        ("view", "i4"),
        ("hosts", "i4"),
        ("datagram", "u4"),
        ("first", "i4"),  # how many rows before it the run starts
        ("spare", "i4"),  # how many copies from other views are still credible
        ("size", "u1"),  # of the run, in its first row; otherwise 0
        ("sightings", "u1"),  # how often each packet of the run is taken to be captured
        ("recurs", "?"),  # another run is like it
    ],
    align=True,
)


def without_copies(batches: Iterable[tuple[Bytes, Records]]) -> Iterator[Records]:
    """The same packets in the same order, with the copies skipped."""
    seen, slots = np.zeros(_REMEMBERED, _SEEN), np.zeros(4 * _REMEMBERED, np.int64)
    held, row = None, _REMEMBERED  # so that row 0 is long forgotten
    for data, fresh in batches:
        words = np.ndarray(len(data) - 7, "<i8", data, strides=(1,))
        packets = fresh if held is None else joined([held, fresh])
        end = row + len(fresh)
        ready = _follow(words, packets, end - len(packets), row, end, seen, slots)
        held, row = joined([packets[ready:]]) if ready < len(packets) else None, end
        if ready:
            yield packets[:ready]
    if held is not None:
        _follow(words, held, row - len(held), row, row + _DELAY, seen, slots)
        yield held


@part
def _fold(digest: int, words: Words, at: int, end: int) -> int:
    """`words` has the eight bytes that start at each byte."""
    while at + 8 <= end:
        digest, at = mix(digest + words[at]), at + 8
    return mix(digest + (words[end - 8] >> 8 * (at + 8 - end))) if at < end else digest


@part
def _digest(words: Words, packet: np.void, hosts: int) -> int:
    """It leaves out the hop limit, the class of service, checksums and the options of a SYN."""
    protocol, is_piece = packet["protocol"], packet["marks"] & FRAGMENT
    digest = mix(hosts + (packet["datagram"] << 24 | packet["fragment_offset"] << 8 | protocol))
    digest = mix(digest + packet["ip_size"])
    at = packet["start"] + packet["body"]
    sent = at + packet["payload"] + (0 if is_piece else packet["header"])
    end = min(packet["start"] + packet["captured"], sent)
    if protocol == TCP and not packet["marks"] & LATER_FRAGMENT:
        digest = _fold(digest, words, at, min(end, at + 16))
        options = 0 if packet["flags"] & SYN else min(packet["header"], 44)
        return _fold(digest, words, at + 20, min(end, at + options))
    if protocol in (UDP, ICMP, ICMPV6) and not packet["marks"] & LATER_FRAGMENT:
        checksum = at + (6 if protocol == UDP else 2)
        # Where the payload was not captured, only the checksum tells one from another.
        if packet["datagram"] or end >= min(sent, at + 40):
            digest, at = _fold(digest, words, at, min(end, checksum)), checksum + 2
    return _fold(digest, words, at, min(end, at + (32 if packet["datagram"] else 256)))


@part
def _view(words: Words, packet: np.void) -> int:
    link, start = packet["link"], packet["start"]
    size = 12 if link in (ETHERNET, COOKED) else 20 if link == COOKED_2 else 0
    return _fold(mix(packet["view"] + packet["place"]), words, start, start + size) >> 32


@part
def _enter(words: Words, packet: np.void, row: int, seen: Records, slots: Words) -> None:
    """Apply rule 1, or else add the packet to a run."""
    hosts = mix(mix(packet["src_low"] + 3 * packet["src_high"]) + packet["dst_low"])
    hosts = mix(hosts + packet["dst_high"])
    digest, view, time = _digest(words, packet, hosts), _view(words, packet), packet["time"]
    slot = digest & len(slots) - 1
    like, steps = slots[slot], 0
    while row - like < _REMEMBERED and seen[like % _REMEMBERED]["digest"] != digest:
        steps += 1
        like = seen[like % _REMEMBERED]["chain"] if steps < _LONGEST_CHAIN else 0
    entry, last = seen[row % _REMEMBERED], seen[like % _REMEMBERED]
    entry["chain"], entry["spare"], entry["size"] = slots[slot], MOST_SIGHTINGS - 1, 1
    entry["recurs"], entry["sightings"] = False, 1
    if row - like < _REMEMBERED and abs(time - last["time"]) <= OTHER_VIEW:
        if (view != last["view"] or packet["marks"] & RETRY) and last["spare"]:
            last["spare"] -= 1
            packet["skip"], entry["size"] = Skip.COPY.value, 0
            return
        entry["like"], entry["spare"] = like, min(last["spare"] + entry["spare"], _REMEMBERED)
        if like == slots[slot]:
            entry["chain"] = last["chain"]
        first = seen[(like - last["first"]) % _REMEMBERED]
        is_recent = row - like + last["first"] < _REMEMBERED
        window = SAME_VIEW if packet["datagram"] else SAME_VIEW_UNIDENTIFIED
        if abs(time - last["time"]) <= window:
            entry["rank"], entry["size"] = last["rank"] + 1, 0
            entry["first"] = min(row - like + last["first"], _REMEMBERED)
            if is_recent:
                first["size"] = min(first["size"] + 1, MOST_SIGHTINGS + 1)
        else:
            entry["recurs"] = True
            first["recurs"] |= is_recent
    entry["digest"], entry["time"], entry["view"] = digest, time, view
    entry["hosts"], entry["datagram"], slots[slot] = hosts >> 32, packet["datagram"], row


@part
def _sightings(row: int, seen: Records) -> int:
    """By rules 2 and 3, for the run that starts at this row. 0 where nothing shows it."""
    own = seen[row % _REMEMBERED]
    # Of the nearest runs between the same hosts, in the same view, and anywhere: the greatest
    # common divisor of their sizes, and their number.
    of_hosts = of_view = of_any = hosts = in_view = anywhere = 0
    has_own_identifier = own["datagram"] > 0 and not own["recurs"]
    for step in range(2, 2 * _REACH):
        other = seen[(row + (step // 2 if step % 2 else -step // 2)) % _REMEMBERED]
        size = np.int64(other["size"])
        if not 0 < size <= MOST_SIGHTINGS or other["recurs"]:
            continue
        if anywhere < _MOST_WITNESSES:
            of_any, anywhere = gcd(of_any, size), anywhere + 1
        if other["view"] == own["view"] and in_view < _MOST_WITNESSES:
            of_view, in_view = gcd(of_view, size), in_view + 1
        if other["hosts"] == own["hosts"]:
            of_hosts, hosts = gcd(of_hosts, size), hosts + 1
            has_own_identifier &= other["datagram"] != own["datagram"]
            if hosts == _MOST_WITNESSES:
                break
    size = np.int64(own["size"])
    if has_own_identifier and size <= (MOST_SIGHTINGS if hosts else _MOST_UNWITNESSED):
        return int(size)
    common = gcd(of_hosts, size if size <= MOST_SIGHTINGS else 0)
    if hosts >= _FEWEST_WITNESSES:
        return common
    if in_view >= _FEWEST_WITNESSES:
        return gcd(common, of_view)
    return gcd(common, of_any) if anywhere >= _FEWEST_WITNESSES else 0


@stage
def _follow(
    words: Words, packets: Records, base: int, start: int, end: int, seen: Records, slots: Words
) -> int:
    """Take in the rows from `start` to `end`; `packets` begin at row `base`.

    Returns how many packets need wait no longer.
    """
    for row in range(start, end):
        entry = seen[row % _REMEMBERED]
        entry["like"] = entry["rank"] = entry["first"] = entry["size"] = 0
        if row - base < len(packets):
            packet = packets[row - base]
            if not packet["skip"] and packet["time"] != NO_TIME:
                _enter(words, packet, row, seen, slots)
        due = seen[(row - _DELAY) % _REMEMBERED]
        if due["like"] and row - due["like"] < _REMEMBERED:
            due["sightings"] = seen[due["like"] % _REMEMBERED]["sightings"]
        if due["rank"] == 1 and due["first"] < _REMEMBERED - _DELAY - _REACH:
            due["sightings"] = _sightings(row - _DELAY - due["first"], seen) or due["sightings"]
        if due["rank"] and due["rank"] % due["sightings"]:
            packets[row - _DELAY - base]["skip"] = Skip.COPY.value
    for row in range(max(base, end - _DELAY), end):
        if seen[row % _REMEMBERED]["rank"]:
            return row - base
    return len(packets)
