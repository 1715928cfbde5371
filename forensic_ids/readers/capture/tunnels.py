"""The headers of tunnels. Each reader gives the link type of what is carried, and its start."""

import numpy as np

from forensic_ids.compiled import part, stage
from forensic_ids.flows.protocols import UDP
from forensic_ids.readers.capture.links import (
    AFTER_TYPE,
    AVS,
    ETHERNET,
    GENEVE,
    GRE,
    GTP,
    IPV4,
    IPV6,
    LINUX_VXLAN,
    MPLS,
    PPP,
    PPP_LINK,
    PRISM,
    RAW,
    TZSP,
    VXLAN_GPE,
    WIRELESS,
)
from forensic_ids.readers.capture.octets import byte, mix, short, step_inside, word
from forensic_ids.readers.capture.packets import (
    FIRST_FRAGMENT,
    IN_PIECES,
    LATER_FRAGMENT,
    MAY_BE_CUT,
    OBSCURE,
    Bytes,
    Records,
    Skip,
    Tunnel,
)

_BRIDGED, _ERSPAN, _ERSPAN_3 = 0x6558, 0x88BE, 0x22EB
_INVALID = -1


@part
def _link_of(kind: int) -> int:
    if kind in (IPV4, IPV6, MPLS):
        return AFTER_TYPE + kind
    return ETHERNET if kind == _BRIDGED else PPP_LINK if kind == PPP else _INVALID


@part
def _gre(frame: Bytes, at: int) -> tuple[Tunnel, int, int]:
    flags, kind = short(frame, at), short(frame, at + 2)
    is_pptp = flags & 0xEF7F == 0x2001 and kind == PPP
    if flags & 0x4FFF and not is_pptp:
        return Tunnel.GRE, _INVALID, at
    has_sequence = flags >> 12 & 1
    at += 4 * (1 + (flags >> 15) + (flags >> 13 & 1) + has_sequence + (flags >> 7 & 1))
    if kind == _ERSPAN and not has_sequence:  # type I has no header of its own
        return Tunnel.ERSPAN, ETHERNET, at
    if kind == _ERSPAN and byte(frame, at) >> 4 == 1:
        return Tunnel.ERSPAN, ETHERNET, at + 8
    if kind == _ERSPAN_3 and byte(frame, at) >> 4 == 2:
        carried, has_more = short(frame, at + 10) >> 10 & 31, byte(frame, at + 11) & 1
        link = ETHERNET if carried == 0 else RAW if carried == 2 else _INVALID
        return Tunnel.ERSPAN, link, at + 12 + 8 * has_more
    return Tunnel.GRE, _link_of(kind), at


@part
def _vxlan(frame: Bytes, at: int, port: int) -> tuple[Tunnel, int, int]:
    head, link = word(frame, at), _INVALID
    if head == 0x08000000 or head & 0xFFB70000 == 0x88000000:  # plain, or with a group policy
        link = ETHERNET
    elif port == VXLAN_GPE and head & 0xFDFFFFFC == 0x0C000000 and head & 3:
        link = ETHERNET if head & 3 == 3 else RAW
    return Tunnel.VXLAN, link if byte(frame, at + 7) == 0 else _INVALID, at + 8


@part
def _geneve(frame: Bytes, at: int) -> tuple[Tunnel, int, int]:
    is_valid = short(frame, at) & 0xC0BF == 0 and byte(frame, at + 7) == 0
    link = _link_of(short(frame, at + 2)) if is_valid else _INVALID
    return Tunnel.GENEVE, link, at + 8 + 4 * (byte(frame, at) & 63)


@part
def _tzsp(frame: Bytes, at: int) -> tuple[Tunnel, int, int]:
    if short(frame, at) not in (0x0100, 0x0101):
        return Tunnel.TZSP, _INVALID, at
    kind, at = short(frame, at + 2), at + 4
    while byte(frame, at) > 1 or byte(frame, at) == 0:  # tags and padding, until tag 1
        at += 2 + byte(frame, at + 1) if byte(frame, at) else 1
    for number, link in ((1, ETHERNET), (18, WIRELESS), (119, PRISM), (127, AVS)):
        if kind == number:
            return Tunnel.TZSP, link, at + 1
    return Tunnel.TZSP, _INVALID, at


@part
def _gtp(frame: Bytes, at: int) -> tuple[Tunnel, int, int]:
    flags = byte(frame, at)
    if short(frame, at) & 0xF8FF != 0x30FF or short(frame, at + 2) != short(frame, at - 4) - 16:
        return Tunnel.GTP_U, _INVALID, at
    at += 12 if flags & 7 else 8
    while flags & 4 and byte(frame, at - 1) > 0 and byte(frame, at) > 0:
        at += 4 * byte(frame, at)
    return Tunnel.GTP_U, RAW, at


@part
def _header(frame: Bytes, packet: np.void) -> tuple[Tunnel, int, int]:
    at, port = packet["body"] + packet["header"], packet["dst_port"]
    if packet["protocol"] == GRE:
        return _gre(frame, at)
    if packet["protocol"] != UDP:
        return Tunnel.IP_IN_IP, RAW, at
    if port == TZSP:
        return _tzsp(frame, at)
    if port == GTP:
        return _gtp(frame, at)
    packet["place"] = packet["place"] * 4099 + (word(frame, at + 4) >> 8)  # the virtual network
    if port in (LINUX_VXLAN, VXLAN_GPE):
        packet["marks"] |= OBSCURE
    return _geneve(frame, at) if port == GENEVE else _vxlan(frame, at, port)


@part
def _open(frame: Bytes, packet: np.void) -> Skip:
    if packet["marks"] & LATER_FRAGMENT:
        return Skip.MALFORMED
    tunnel, link, at = _header(frame, packet)
    is_first = packet["marks"] & FIRST_FRAGMENT
    end = packet["body"] + packet["payload"] + (0 if is_first else packet["header"])
    if link == _INVALID:
        is_cut = len(frame) < min(end, packet["body"] + 16)
        return Skip.LINK_TYPE if packet["protocol"] == UDP and not is_cut else Skip.MALFORMED
    outer = packet["outer"]
    if not outer["tunnel"]:
        outer["tunnel"], outer["version"] = tunnel.value, packet["version"]
        outer["src_high"], outer["src_low"] = packet["src_high"], packet["src_low"]
        outer["dst_high"], outer["dst_low"] = packet["dst_high"], packet["dst_low"]
    packet["view"] = mix(mix(packet["view"] + packet["src_low"] + tunnel.value) + packet["dst_low"])
    if is_first:
        packet["marks"] |= IN_PIECES
    if tunnel != Tunnel.IP_IN_IP and tunnel != Tunnel.GTP_U:  # these two carry no mirrors
        packet["marks"] |= MAY_BE_CUT
    step_inside(packet, link, at, end)
    return Skip.USED


@stage
def open_tunnels(data: Bytes, packets: Records) -> None:
    """Step inside each packet, or skip it: for its link type if it is plainly no tunnel."""
    for packet in packets:
        frame = data[packet["start"] : packet["start"] + packet["captured"]]
        packet["skip"] = _open(frame, packet).value
