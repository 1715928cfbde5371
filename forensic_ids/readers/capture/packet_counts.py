"""What became of every packet, and what the examiner should know about the capture."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.flows.summary import Skipped
from forensic_ids.readers.capture.container import Container, Stop
from forensic_ids.readers.capture.packets import (
    AGGREGATE,
    IN_PIECES,
    LATER_FRAGMENT,
    MAY_BE_CUT,
    NO_PORT,
    NO_TIME,
    OVERSTATED,
    TUNNEL,
    TUNNEL_NAMES,
    Records,
    Skip,
)
from forensic_ids.wording import listed

_REASONS = {
    Skip.NOT_A_PACKET: "a pcapng record that is not a network packet",
    Skip.NO_INTERFACE: "from an interface that the file does not describe",
    Skip.LINK_TYPE: "further link types that fids does not read",
    Skip.ARP: "ARP, which is not IP",
    Skip.NOT_IP: "neither IPv4 nor IPv6",
    Skip.SHORT: "captured too short to hold its headers",
    Skip.MALFORMED: "malformed IP or transport header",
    Skip.COPY: "a copy of a packet that was captured more than once",
    Skip.LATER_PIECE: "a later fragment of a tunnel's packet or of an 802.11 frame",
    Skip.ENCRYPTED: "an encrypted 802.11 frame",
    Skip.NO_DATA: "an 802.11 management, control or empty frame",
    Skip.MALFORMED_FRAME: "an 802.11 frame that was received damaged",
}
_LINK_NAMES = {
    187: "Bluetooth",
    189: "USB",
    195: "802.15.4",
    197: "ERF",
    201: "Bluetooth",
    220: "USB",
    227: "CAN bus",
    249: "USB",
}
_LINKS_NAMED = 10

_REMARKS = {
    "late": "Packets with an earlier time than the one before them: {}. "
    "Each flow's packets were put in time order.",
    "untimed": "Packets with no usable time: {}. Their flows have no start, duration or timing.",
    "tunnel": "Packets that look like a tunnel, but hold no IP packet that could be read: {}. "
    "Their flows are between the tunnel's ends; what they carry was not examined.",
    "cut": "Packets of which a tunnel carried only the start, as a mirror may send them: {}. "
    "Sizes come from their headers.",
    "aggregate": "802.11 frames that hold several packets (A-MSDU): {}. Only the first packet of "
    "each was read, so counts and sizes are too low.",
    "orphan": "Fragments whose first fragment is missing: {}. They form flows without ports.",
    "overstated": "Packets whose IP header states more bytes than the frame had: {}. "
    "The frame's length was used.",
}


@dataclass
class _Count:
    packets: int
    first: int


@dataclass
class PacketCounts:
    """With `reads_arp`, ARP is in no flow and is not skipped, since it is read as content."""

    reads_arp: bool = False
    arp: int = 0
    read: int = 0
    used: int = 0
    snapped: int = 0
    untimed: int = 0
    timed_arp: int = 0
    _last_time: int = NO_TIME
    _skipped: dict[str, _Count] = field(default_factory=dict)
    _remarks: dict[str, _Count] = field(default_factory=dict)
    _tunnels: Counter[int] = field(default_factory=Counter)
    _unread_links: set[int] = field(default_factory=set)

    def add(self, packets: Records) -> None:
        skips, numbers, marks = packets["skip"].copy(), packets["number"], packets["marks"].copy()
        used = skips == 0
        self.read += len(packets)
        self.used += int(np.count_nonzero(used))
        is_short = (packets["captured"] < packets["wire"]) & (marks & IN_PIECES == 0)
        self.snapped += int(np.count_nonzero(used & is_short))
        if not used.all():
            is_arp = (skips == Skip.ARP.value) & self.reads_arp
            self.arp += int(np.count_nonzero(is_arp))
            self.timed_arp += int(np.count_nonzero(is_arp & (packets["time"] != NO_TIME)))
            self._add_skips(packets.compress(~(used | is_arp)))
        times, timed = packets["time"].copy(), numbers
        if (untimed := times == NO_TIME).any():
            self.untimed += int(np.count_nonzero(used & untimed))
            _count(self._remarks, "untimed", numbers[used & untimed])
            times, timed = times[~untimed], numbers[~untimed]
        times = np.concatenate([[self._last_time], times])
        self._last_time = times[-1]
        _count(self._remarks, "late", timed[times[1:] < times[:-1]])
        if (tunnels := packets["outer"]["tunnel"]).any():
            counts = np.bincount(tunnels[skips != Skip.LATER_PIECE.value])
            self._tunnels.update(dict(enumerate(counts.tolist())))
        if (marks & (TUNNEL | OVERSTATED | AGGREGATE | LATER_FRAGMENT)).any():
            self._add_oddities(packets, marks * used)

    def _add_skips(self, packets: Records) -> None:
        skips, numbers = packets["skip"], packets["number"]
        unread = skips == Skip.LINK_TYPE.value
        for link in sorted(set(packets["link"][unread].tolist()))[:_LINKS_NAMED]:
            if link in self._unread_links or len(self._unread_links) < _LINKS_NAMED:
                self._unread_links.add(link)
                named = unread & (packets["link"] == link)
                _count(self._skipped, _link_reason(link), numbers[named])
                skips[named] = Skip.USED
        for skip in set(skips.tolist()) - {Skip.USED}:
            _count(self._skipped, _REASONS[skip], numbers[skips == skip])

    def _add_oddities(self, packets: Records, marks: NDArray[np.uint16]) -> None:
        numbers, length = packets["number"], marks & (OVERSTATED | MAY_BE_CUT)
        _count(self._remarks, "tunnel", numbers[marks & TUNNEL > 0])
        _count(self._remarks, "aggregate", numbers[marks & AGGREGATE > 0])
        _count(self._remarks, "overstated", numbers[length == OVERSTATED])
        _count(self._remarks, "cut", numbers[length == OVERSTATED | MAY_BE_CUT])
        later = packets.compress(marks & LATER_FRAGMENT)
        orphans = (later["src_port"] == NO_PORT) & np.isin(later["protocol"], (TCP, UDP))
        _count(self._remarks, "orphan", later["number"][orphans])

    def skipped(self, stop: Stop | None) -> list[Skipped]:
        skipped = [Skipped(why, it.packets, it.first) for why, it in self._skipped.items()]
        if stop and stop.inside_record:
            skipped.append(Skipped(stop.cause, 1, self.read + 1))
        return sorted(skipped, key=lambda skip: skip.first_record)

    def notes(self, container: Container) -> list[str]:
        notes = []
        if container.joined_after:
            notes.append(
                "This is several pcap files joined end to end. Packets are numbered through them "
                f"all, but Wireshark reads no further than packet {container.joined_after}."
            )
        if stop := container.stop:
            notes.append(
                f"Reading stopped after packet {self.read:,}, at byte {stop.position:,} of the "
                f"capture: {stop.cause}. Whatever follows was not examined."
            )
        if self.arp:
            notes.append(
                f"ARP packets, which are read as content and are in no flow: {self.arp:,}."
            )
        if self.snapped:
            notes.append(
                f"Packets captured only in part: {self.snapped:,}. Sizes come from their headers."
            )
        kinds = [(kind, count) for kind, count in sorted(self._tunnels.items()) if kind and count]
        if kinds:
            counts = listed(f"{count:,} from {TUNNEL_NAMES[kind]}" for kind, count in kinds)
            notes.append(
                f"Packets taken out of tunnels: {counts}. Their flows are between the addresses "
                "inside, which are as the tunnel's sender gave them."
            )
        for key, text in _REMARKS.items():
            if count := self._remarks.get(key):
                notes.append(text.format(f"{count.packets:,} (first: packet {count.first})"))
        return notes

    def why_no_flows(self, container: Container) -> str:
        if self._unread_links:
            reason = _link_reason(min(self._unread_links))
            return (
                f"Its packets have {reason}. Convert it to Ethernet or raw IP and add the result."
            )
        if self.read:
            reasons = "; ".join(f"{it.count:,} {it.reason}" for it in self.skipped(container.stop))
            if _REASONS[Skip.ENCRYPTED] in self._skipped:
                return (
                    f"None of its packets can be read ({reasons}). Decrypt a copy with "
                    "airdecap-ng and the network's key, and add that."
                )
            return f"None of its packets belongs to an IP flow ({reasons})."
        if container.stop:
            return f"No packet could be read: {container.stop.cause}. Acquire the file again."
        return "The capture holds no packets."


def _count(counts: dict[str, _Count], key: str, numbers: Records) -> None:
    if len(numbers):
        counts.setdefault(key, _Count(0, int(numbers[0]))).packets += len(numbers)


def why_skipped(packet: np.void) -> str:
    if packet["skip"] == Skip.LINK_TYPE.value:
        return _link_reason(packet["link"])
    return _REASONS[packet["skip"]]


def _link_reason(link: int) -> str:
    name = f" ({_LINK_NAMES[link]})" if link in _LINK_NAMES else ""
    return f"link type {link}{name}, which fids does not read"
