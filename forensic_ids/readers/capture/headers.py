"""Reading each packet's link, IP and transport headers.

`frame` is always one packet's captured bytes, so no read can stray into its neighbour.
"""

import numpy as np

from forensic_ids.compiled import part, stage
from forensic_ids.flows.protocols import ACK, ICMP, ICMPV6, RST, SYN, TCP, UDP
from forensic_ids.readers.capture.echoes import echo_digest
from forensic_ids.readers.capture.links import (
    AFTER_TYPE,
    COOKED,
    COOKED_2,
    ETHERNET,
    GRE,
    IPV4,
    IPV6,
    MPLS,
    PPP,
    SNAP,
    TUNNEL_PORTS,
    WIRELESS,
)
from forensic_ids.readers.capture.octets import MISSING, byte, short, word
from forensic_ids.readers.capture.packets import (
    ACCEPTS,
    FIRST_FRAGMENT,
    FRAGMENT,
    FROM_WRAPPING,
    IN_PIECES,
    LATER_FRAGMENT,
    MAY_BE_CUT,
    NO_PORT,
    OBSCURE,
    OPENS,
    OVERSTATED,
    TUNNEL,
    Bytes,
    Records,
    Skip,
)

_CISCO_HDLC, _NFLOG, _PPPOE_LINK = 104, 239, 51
_LOOPBACK_LINKS = (0, 108)
_PPP_LINKS = (9, 50)
_RAW_LINKS = (12, 14, 101, 228, 229)

_PPPOE = 0x8864
_ARP = (0x0806, 0x8035)
_VLAN = (0x8100, 0x88A8, 0x9100)
_ANY_MPLS = (MPLS, 0x8848)
_LONGEST_802_3 = 1500
# Stand-ins for an EtherType.
_ANY_IP, _OTHER, _UNKNOWN_LINK = -2, -3, -4

_FRAGMENT_HEADER, _AUTHENTICATION = 44, 51
_EXTENSIONS = (0, 43, _FRAGMENT_HEADER, _AUTHENTICATION, 60)
_TUNNEL_PROTOCOLS = (4, 41, GRE)  # the first two are IP in IP and IPv6 in IP
# Each is answered by the next number: time stamp, information, mask; echo, router, neighbour.
_ICMP_REQUESTS = (13, 15, 17)
_ICMP6_REQUESTS = (128, 133, 135)
_ECHO, _ECHO_REPLY = 8, 0


@part
def _long(frame: Bytes, at: int) -> int:
    return word(frame, at) << 32 | word(frame, at + 4)


@part
def _nflog(frame: Bytes, packet: np.void) -> tuple[int, int]:
    if byte(frame, 0) not in (2, 10):
        return _OTHER, 0
    # Attributes are in the capturing host's byte order, and the first one's number is small.
    at, is_swapped = 4, short(frame, 6) > 0xFF
    while at + 4 <= len(frame):
        size, kind = short(frame, at), short(frame, at + 2)
        if is_swapped:
            size, kind = (size & 0xFF) << 8 | size >> 8, kind >> 8
        if kind == 9:
            # The kernel may have copied only the packet's start, and records no full length.
            if size >= 12:
                stated = short(frame, at + 6)
                if byte(frame, at + 4) >> 4 == 6:
                    stated = short(frame, at + 8) + 40
                packet["wire"] = max(packet["wire"], at + 4 + stated)
            return _ANY_IP, at + 4
        at += max(4, (size + 3) & ~3)
    return MISSING, at


@part
def _link_header(frame: Bytes, packet: np.void) -> tuple[int, int]:
    """The EtherType of what follows the link header, and where that starts."""
    link = packet["link"]
    if link == ETHERNET:
        return short(frame, 12), 14
    if link == COOKED:
        return short(frame, 14), 16
    if link == COOKED_2:
        packet["place"] = packet["place"] * 4099 + word(frame, 4)
        return short(frame, 0), 20
    if link in _RAW_LINKS:
        return _ANY_IP, 0
    if link in _LOOPBACK_LINKS:
        family = byte(frame, 0) | byte(frame, 3)
        return (_ANY_IP if family in (MISSING, 2, 10, 23, 24, 28, 30) else _OTHER), 4
    if link == _NFLOG:
        return _nflog(frame, packet)
    if link in _PPP_LINKS:
        return PPP, 2 if short(frame, 0) == 0xFF03 else 0
    if link == _PPPOE_LINK:
        return _PPPOE, 0
    if link == _CISCO_HDLC:
        return short(frame, 2), 4
    return (link - AFTER_TYPE if link >= AFTER_TYPE else _UNKNOWN_LINK), 0


@part
def _unwrap(frame: Bytes, packet: np.void) -> tuple[int, int]:
    """Pass the link header and all tags and labels."""
    kind, at = _link_header(frame, packet)
    while at < len(frame):
        if kind in _VLAN:
            packet["place"] = packet["place"] * 4099 + (short(frame, at) & 0xFFF)
            kind, at = short(frame, at + 2), at + 4
        elif kind in _ANY_MPLS:
            bottom, at = byte(frame, at + 2) & 1, at + 4
            if bottom and byte(frame, at) >> 4 == 0:  # a control word, then Ethernet
                kind, at = short(frame, at + 16), at + 18
            elif bottom:
                kind = _ANY_IP
        elif kind == _PPPOE:
            kind, at = PPP, at + 6
        elif kind == PPP:
            compressed = byte(frame, at) & 1
            carried = byte(frame, at) if compressed else short(frame, at)
            kind = _ANY_IP if carried in (0x21, 0x57) else MPLS if carried == 0x281 else _OTHER
            at += 2 - compressed
        elif 0 <= kind <= _LONGEST_802_3 and word(frame, at) == SNAP:
            kind, at = short(frame, at + 6), at + 8
        else:
            return kind, at
    return (kind if kind == _UNKNOWN_LINK else MISSING), at


@part
def _datagram_end(packet: np.void, start: int, size: int) -> int:
    """The IP length leaves out Ethernet padding. Segmentation offload leaves it at 0."""
    wire: int = max(packet["wire"], packet["captured"])
    if start + size > wire:
        packet["marks"] |= 0 if packet["marks"] & IN_PIECES else OVERSTATED
        if packet["marks"] & (IN_PIECES | MAY_BE_CUT):
            return start + size
    return min(start + size, wire) if size else wire


@part
def _mark_fragment(packet: np.void, datagram: int, offset: int, more: int) -> None:
    packet["datagram"], packet["fragment_offset"] = datagram, offset
    packet["marks"] |= LATER_FRAGMENT if offset else FIRST_FRAGMENT if more else 0


@part
def _ipv4(frame: Bytes, at: int, packet: np.void) -> tuple[Skip, int, int]:
    if at + 20 > len(frame):
        return Skip.SHORT, 0, 0
    header = (byte(frame, at) & 15) * 4
    if header < 20:
        return Skip.MALFORMED, 0, 0
    packet["hop_limit"], packet["protocol"] = byte(frame, at + 8), byte(frame, at + 9)
    packet["src_high"], packet["src_low"] = 0, word(frame, at + 12)
    packet["dst_high"], packet["dst_low"] = 0, word(frame, at + 16)
    piece = short(frame, at + 6)
    _mark_fragment(packet, short(frame, at + 4), (piece & 0x1FFF) * 8, piece & 0x2000)
    return Skip.USED, at + header, _datagram_end(packet, at, short(frame, at + 2))


@part
def _ipv6(frame: Bytes, at: int, packet: np.void) -> tuple[Skip, int, int]:
    if at + 40 > len(frame):
        return Skip.SHORT, 0, 0
    packet["src_high"], packet["src_low"] = _long(frame, at + 8), _long(frame, at + 16)
    packet["dst_high"], packet["dst_low"] = _long(frame, at + 24), _long(frame, at + 32)
    following, size = byte(frame, at + 6), short(frame, at + 4)
    packet["hop_limit"] = byte(frame, at + 7)
    at += 40
    end = at if size == 0 and following == 59 else _datagram_end(packet, at, size)
    while following in _EXTENSIONS and not packet["marks"] & LATER_FRAGMENT:
        if at + 8 > len(frame):
            return Skip.SHORT, 0, 0
        if following == _FRAGMENT_HEADER:
            piece, size = short(frame, at + 2), 8
            _mark_fragment(packet, word(frame, at + 4), piece & 0xFFF8, piece & 1)
        elif following == _AUTHENTICATION:
            size = (byte(frame, at + 1) + 2) * 4
        else:
            size = (byte(frame, at + 1) + 1) * 8
        following, at = byte(frame, at), at + size
    packet["protocol"] = following
    return Skip.USED, at, end


@part
def _tcp(frame: Bytes, at: int, size: int, packet: np.void) -> Skip:
    """`at` is where the header starts, or would: tiny fragments spread it over several packets."""
    offset, in_pieces = packet["fragment_offset"], packet["marks"] & FRAGMENT
    if offset > 8 or (in_pieces and offset + size < 14):
        return Skip.USED
    if size < 20 and not in_pieces:
        return Skip.MALFORMED
    if at + 14 > len(frame):
        return Skip.SHORT
    header, flags = (byte(frame, at + 12) >> 4) * 4, byte(frame, at + 13)
    if header < 20 or (header > size and not in_pieces):
        return Skip.MALFORMED
    packet["header"], packet["flags"] = header, flags
    packet["window"] = short(frame, at + 14)
    packet["sequence"], packet["acknowledged"] = word(frame, at + 4), word(frame, at + 8)
    if not flags & (ACK | RST):
        packet["marks"] |= OPENS
    elif flags & (SYN | RST) == SYN:
        packet["marks"] |= ACCEPTS
    return Skip.USED


@part
def _icmp(kind: int, code: int, packet: np.void) -> None:
    requests = _ICMP_REQUESTS if packet["protocol"] == ICMP else _ICMP6_REQUESTS
    if packet["protocol"] == ICMP and kind in (_ECHO, _ECHO_REPLY):
        counterpart, mark = _ECHO - kind, OPENS if kind == _ECHO else ACCEPTS
    elif kind in requests:
        counterpart, mark = kind + 1, OPENS
    elif kind - 1 in requests:
        counterpart, mark = kind - 1, ACCEPTS
    else:
        counterpart, mark = 256 + code, ACCEPTS
    packet["src_port"], packet["dst_port"] = kind, counterpart
    packet["icmp_code"] = code
    packet["marks"] |= mark


@part
def _transport(frame: Bytes, at: int, size: int, packet: np.void) -> Skip:
    """A fragment's `payload` still includes its share of the header."""
    protocol, skip = packet["protocol"], Skip.USED
    if protocol in _TUNNEL_PROTOCOLS:
        packet["marks"] |= TUNNEL
    if protocol in (TCP, UDP, ICMP, ICMPV6) and not packet["marks"] & LATER_FRAGMENT:
        if size < 8:
            return Skip.MALFORMED
        if at + 4 > len(frame):
            return Skip.SHORT
        if protocol in (ICMP, ICMPV6):
            _icmp(byte(frame, at), byte(frame, at + 1), packet)
            packet["echo"] = echo_digest(frame[at : at + size], protocol)
        else:
            packet["src_port"], packet["dst_port"] = short(frame, at), short(frame, at + 2)
        if protocol != TCP:
            packet["header"] = 8
        if protocol == UDP and 8 <= short(frame, at + 4) < size:
            size = short(frame, at + 4)
        if protocol == UDP and packet["dst_port"] in TUNNEL_PORTS:
            packet["marks"] |= TUNNEL
    if protocol == TCP:
        skip = _tcp(frame, at - packet["fragment_offset"], size, packet)
    packet["payload"] = size if packet["marks"] & FRAGMENT else size - packet["header"]
    return skip


@part
def _read(frame: Bytes, packet: np.void) -> Skip:
    kind, start = _unwrap(frame, packet)
    if kind == _UNKNOWN_LINK:
        return Skip.LINK_TYPE
    if kind == MISSING:
        return Skip.SHORT
    if kind not in (IPV4, IPV6, _ANY_IP):
        packet["body"] = start
        return Skip.ARP if kind in _ARP else Skip.NOT_IP
    packet["version"] = version = byte(frame, start) >> 4
    if version == 4 and kind != IPV6:
        skip, at, end = _ipv4(frame, start, packet)
    elif version == 6:
        skip, at, end = _ipv6(frame, start, packet)
    else:
        return Skip.NOT_IP if kind == _ANY_IP else Skip.MALFORMED
    if skip != Skip.USED:
        return skip
    packet["ip_size"], packet["body"] = end - start, at
    return _transport(frame, at, end - at, packet) if at <= end else Skip.MALFORMED


@part
def _is_wireless(frame: Bytes) -> bool:
    """Whether it is an 802.11 data frame, which Windows' pktmon passes off as Ethernet."""
    at = (30 if byte(frame, 1) & 3 == 3 else 24) + (2 if byte(frame, 0) == 0x88 else 0)
    return byte(frame, 0) & 0x7F == 8 and word(frame, at) == SNAP and short(frame, at + 4) == 0


@stage
def read_headers(data: Bytes, packets: Records) -> None:
    for packet in packets:
        packet["marks"] &= FROM_WRAPPING
        packet["flags"] = packet["header"] = packet["fragment_offset"] = packet["datagram"] = 0
        packet["src_port"] = packet["dst_port"] = NO_PORT
        packet["window"], packet["echo"] = -1, 0
        if packet["skip"] == Skip.USED.value:
            frame = data[packet["start"] : packet["start"] + packet["captured"]]
            packet["skip"] = _read(frame, packet).value
            if packet["skip"] and packet["link"] == ETHERNET and _is_wireless(frame):
                packet["link"], packet["skip"] = WIRELESS, Skip.LINK_TYPE.value
                packet["marks"] |= OBSCURE
