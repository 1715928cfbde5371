"""What became of every packet, and what the examiner should know about the capture."""

from dataclasses import dataclass, field

import numpy as np

from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.flows.summary import Skipped
from forensic_ids.readers.capture.container import Container, Stop
from forensic_ids.readers.capture.packets import (
    LATER_FRAGMENT,
    NO_PORT,
    NO_TIME,
    OVERSTATED,
    TUNNEL,
    Records,
    Skip,
)

_REASONS = {
    Skip.NOT_A_PACKET: "a pcapng record that is not a network packet",
    Skip.NO_INTERFACE: "from an interface that the file does not describe",
    Skip.LINK_TYPE: "further link types that fids does not read",
    Skip.ARP: "ARP, which is not IP",
    Skip.NOT_IP: "neither IPv4 nor IPv6",
    Skip.SHORT: "captured too short to hold its headers",
    Skip.MALFORMED: "malformed IP or transport header",
}
_LINK_NAMES = {
    105: "802.11 wireless",
    119: "802.11 wireless with Prism headers",
    127: "802.11 wireless with radiotap headers",
    187: "Bluetooth",
    189: "USB",
    192: "PPI",
    195: "802.15.4",
    197: "ERF",
    201: "Bluetooth",
    220: "USB",
    227: "CAN bus",
    249: "USB",
}
_WIRELESS = {105, 119, 127}
_LINKS_NAMED = 10

_REMARKS = {
    "late": "Packets with an earlier time than the one before them: {}. "
    "Each flow's packets were put in time order.",
    "untimed": "Packets with no usable time: {}. Their flows have no start, duration or timing.",
    "tunnel": "Packets that look like a tunnel (GRE, IP in IP, VXLAN, Geneve or GTP): {}. "
    "Their flows are between the tunnel's ends; the traffic inside was not examined.",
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
    read: int = 0
    used: int = 0
    snapped: int = 0
    untimed: int = 0
    _last_time: int = NO_TIME
    _skipped: dict[str, _Count] = field(default_factory=dict)
    _remarks: dict[str, _Count] = field(default_factory=dict)
    _unread_links: set[int] = field(default_factory=set)

    def add(self, packets: Records) -> None:
        skips, numbers, marks = packets["skip"].copy(), packets["number"], packets["marks"].copy()
        used = skips == Skip.USED
        self.read += len(packets)
        self.used += int(used.sum())
        self.snapped += int((used & (packets["captured"] < packets["wire"])).sum())
        unread = skips == Skip.LINK_TYPE
        for link in np.unique(packets["link"][unread])[:_LINKS_NAMED].tolist():
            if link in self._unread_links or len(self._unread_links) < _LINKS_NAMED:
                self._unread_links.add(link)
                named = unread & (packets["link"] == link)
                _count(self._skipped, _link_reason(link), numbers[named])
                skips[named] = Skip.USED
        for skip in np.unique(skips[skips != Skip.USED]).tolist():
            _count(self._skipped, _REASONS[skip], numbers[skips == skip])
        timed = packets["time"] != NO_TIME
        times = np.concatenate([[self._last_time], packets["time"][timed]])
        self._last_time = times[-1]
        self.untimed += int((used & ~timed).sum())
        _count(self._remarks, "late", numbers[timed][times[1:] < times[:-1]])
        _count(self._remarks, "untimed", numbers[used & ~timed])
        _count(self._remarks, "tunnel", numbers[used & (marks & TUNNEL > 0)])
        _count(self._remarks, "overstated", numbers[used & (marks & OVERSTATED > 0)])
        later = packets[used & (marks & LATER_FRAGMENT > 0)]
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
        if self.snapped:
            notes.append(
                f"Packets captured only in part: {self.snapped:,}. Sizes come from their headers."
            )
        for key, text in _REMARKS.items():
            if count := self._remarks.get(key):
                notes.append(text.format(f"{count.packets:,} (first: packet {count.first})"))
        return notes

    def why_no_flows(self, container: Container) -> str:
        if self._unread_links:
            link = min(self._unread_links)
            advice = "Convert it to Ethernet or raw IP"
            if link in _WIRELESS:
                advice += " (airdecap-ng does so, and decrypts it)"
            return f"Its packets have {_link_reason(link)}. {advice} and add the result."
        if self.read:
            reasons = "; ".join(f"{it.count:,} {it.reason}" for it in self.skipped(container.stop))
            return f"None of its packets belongs to an IP flow ({reasons})."
        if container.stop:
            return f"No packet could be read: {container.stop.cause}. Acquire the file again."
        return "The capture holds no packets."


def _count(counts: dict[str, _Count], key: str, numbers: Records) -> None:
    if len(numbers):
        counts.setdefault(key, _Count(0, int(numbers[0]))).packets += len(numbers)


def _link_reason(link: int) -> str:
    name = f" ({_LINK_NAMES[link]})" if link in _LINK_NAMES else ""
    return f"link type {link}{name}, which fids does not read"
