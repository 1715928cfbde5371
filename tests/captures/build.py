"""Packets and capture files, built byte by byte with nothing from the reader."""

import ipaddress
import struct
from dataclasses import dataclass

FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32
EPOCH = 1_700_000_000
CLIENT, SERVER = ("10.0.0.1", 40000), ("10.0.0.2", 80)
CLIENT_6, SERVER_6 = ("2001:db8::1", 40000), ("2001:db8::2", 80)


def ip(source, target, protocol, body, *, identity=0, offset=0, more=False, length=None):
    """With an `identity`, an IPv6 packet gets a fragment header."""
    addresses = ipaddress.ip_address(source).packed + ipaddress.ip_address(target).packed
    if len(addresses) == 8:
        length = 20 + len(body) if length is None else length
        piece = more << 13 | offset // 8
        head = struct.pack(">BBHHHBBH", 0x45, 0, length, identity, piece, 64, protocol, 0)
        return head + addresses + body
    if identity:
        protocol, body = 44, struct.pack(">BBHI", protocol, 0, offset | more, identity) + body
    length = len(body) if length is None else length
    return struct.pack(">IHBB", 6 << 28, length, protocol, 64) + addresses + body


def tcp_segment(source, target, flags, size=0, *, seq=0, ack=0, window=1000, options=0):
    fields = source[1], target[1], seq, ack, 20 + options << 2, flags, window, 0
    return struct.pack(">HHIIBBHI", *fields) + b"\1" * options + bytes(size)


def tcp(source, target, flags, size=0, **fields):
    return ip(source[0], target[0], 6, tcp_segment(source, target, flags, size, **fields))


def udp_datagram(source, target, size):
    return struct.pack(">4H", source[1], target[1], 8 + size, 0) + bytes(size)


def udp(source, target, size=10):
    return ip(source[0], target[0], 17, udp_datagram(source, target, size))


def icmp(source, target, kind, code=0, body=bytes(32)):
    return ip(source, target, 58 if ":" in source else 1, struct.pack(">BB6x", kind, code) + body)


def fragments(source, target, protocol, body, size, identity=7):
    return [
        ip(
            *(source, target, protocol, body[at : at + size]),
            identity=identity,
            offset=at,
            more=at + size < len(body),
        )
        for at in range(0, len(body), size)
    ]


def connection(client=CLIENT, server=SERVER, seq=100):
    """Eight packets: five with 30 bytes from the client, and three with 500 back."""
    return [
        tcp(client, server, SYN, seq=seq),
        tcp(server, client, SYN | ACK, seq=seq * 7, ack=seq + 1),
        tcp(client, server, ACK),
        tcp(client, server, ACK | PSH, 30),
        tcp(server, client, ACK | PSH, 500),
        tcp(client, server, FIN | ACK),
        tcp(server, client, FIN | ACK),
        tcp(client, server, ACK, seq=seq + 32),
    ]


def _by_version(packet, four, six):
    return four if packet[0] >> 4 == 4 else six


def _typed(packet):
    return _by_version(packet, b"\x08\x00", b"\x86\xdd") + packet


def _ppp(packet):
    return _by_version(packet, b"\x00\x21", b"\x00\x57") + packet


def _pppoe(packet):
    return struct.pack(">BBHH", 0x11, 0, 1, len(packet) + 2) + _ppp(packet)


def _nflog(packet, order):
    prefix = struct.pack(order + "HH", 6, 10) + b"x\0\0\0"
    payload = struct.pack(order + "HH", 4 + len(packet), 9) + packet + bytes(-len(packet) % 4)
    return bytes([_by_version(packet, 2, 10), 0, 0, 0]) + prefix + payload


def ethernet(packet, tags=b""):
    return (b"\0\0\x0c\0\0\1" * 2 + tags + _typed(packet)).ljust(60, b"\xee")


def wireless(packet, kind=0x88, flags=1, quality=0, gap=b"", sender=1):
    """An 802.11 frame. `gap` comes between its header and the LLC header."""
    head = bytes([kind, flags, 0, 0, *b"\2\0\0\0\0\x09\2\0\0\0\0", sender]) + bytes(8)
    head += bytes(6 * (flags & 3 == 3)) + (bytes([quality, 0]) if kind & 0x80 else b"")
    return head + gap + b"\xaa\xaa\3\0\0\0" + _typed(packet)


def radiotap(frame, flags=0):
    """With two words of fields, so that the timer needs padding."""
    return struct.pack("<HHII4xQB", 0, 25, 0x80000003, 0, 2**64 - 1, flags) + frame


def _pktap(frame, link=1):
    return struct.pack("<III24sI68x", 108, 1, link, b"en0", 1) + frame


_LABELS = b"\x88\x47\x00\x01\x00\x40\x00\x02\x01\x40"
LINKS = {
    "ethernet": (1, ethernet),
    "vlan": (1, lambda p: ethernet(p, b"\x81\x00\x00\x05")),
    "qinq": (1, lambda p: ethernet(p, b"\x88\xa8\x00\x05\x81\x00\x00\x06")),
    "mpls": (1, lambda p: bytes(12) + _LABELS + p),
    "pseudowire": (1, lambda p: bytes(12) + _LABELS + bytes(4) + ethernet(p)),
    "pppoe": (1, lambda p: bytes(12) + b"\x81\x00\x00\x05\x88\x64" + _pppoe(p)),
    "snap": (1, lambda p: bytes(12) + b"\x05\xdc\xaa\xaa\x03\0\0\0" + _typed(p)),
    "cooked": (113, lambda p: struct.pack(">HHH8x", 0, 1, 6) + _typed(p)),
    "cooked2": (276, lambda p: _typed(p)[:2] + struct.pack(">HIHBB8x", 0, 2, 1, 0, 6) + p),
    "raw": (101, lambda p: p),
    "null": (0, lambda p: struct.pack("<I", _by_version(p, 2, 30)) + p),
    "loop": (108, lambda p: struct.pack(">I", _by_version(p, 2, 24)) + p),
    "nflog": (239, lambda p: _nflog(p, "<")),
    "nflog-big-endian": (239, lambda p: _nflog(p, ">")),
    "ppp": (9, lambda p: b"\xff\x03" + _ppp(p)),
    "pppoe-link": (51, _pppoe),
    "hdlc": (104, lambda p: b"\x0f\x00" + _typed(p)),
    "802.11": (105, lambda p: wireless(p, kind=8)),
    "802.11-four-addresses": (105, lambda p: wireless(p, flags=0x83, gap=bytes(4))),
    "radiotap": (127, lambda p: radiotap(wireless(p, gap=bytes(2)) + b"\xee" * 4, 0x30)),
    "prism": (119, lambda p: struct.pack("<II136x", 0x44, 144) + wireless(p)),
    "avs": (163, lambda p: struct.pack(">II56x", 0x80211001, 64) + wireless(p)),
    "ppi": (192, lambda p: struct.pack("<HHI", 0, 8, 105) + wireless(p)),
    "pktap": (258, lambda p: _pktap(ethernet(p))),
    "pktap-macos": (149, lambda p: _pktap(p, 12)),
    "pktmon": (1, wireless),
}

TUNNEL_ENDS, TUNNEL_ENDS_6 = ("10.9.0.1", "10.9.0.2"), ("2001:db8:9::1", "2001:db8:9::2")


def over_udp(port, body):
    return 17, struct.pack(">4H", 50000, port, 8 + len(body), 0) + body


def _gre(flags, kind, body):
    options = bytes(4 * (flags & 0xB080).bit_count())
    return 47, struct.pack(">HH", flags, kind) + options + body


def _gtp(packet):
    return struct.pack(">BBHI3xB4B", 0x34, 255, len(packet) + 8, 1, 0x85, 1, 0, 9, 0) + packet


def _pptp(packet):
    return 47, struct.pack(">4H2I", 0x3081, 0x880B, len(packet) + 2, 1, 0, 0) + _ppp(packet)


_NETWORK = b"\0\0\7\0"
_ERSPAN_3 = b"\x20" + bytes(10) + b"\1" + bytes(8)
# Each turns an IP packet into the protocol and the body of the packet that carries it.
TUNNELS = {
    "vxlan": lambda p: over_udp(4789, b"\x08\0\0\0" + _NETWORK + ethernet(p)),
    "vxlan-linux": lambda p: over_udp(8472, b"\x88\0\0\5" + _NETWORK + ethernet(p)),
    "vxlan-gpe": lambda p: over_udp(4790, bytes([12, 0, 0, _by_version(p, 1, 2)]) + _NETWORK + p),
    "geneve": lambda p: over_udp(6081, b"\1\0\x65\x58" + _NETWORK + bytes(4) + ethernet(p)),
    "gre": lambda p: _gre(0, _by_version(p, 0x0800, 0x86DD), p),
    "gre-options": lambda p: _gre(0xB000, _by_version(p, 0x0800, 0x86DD), p),
    "gre-ethernet": lambda p: _gre(0x2000, 0x6558, ethernet(p)),
    "gre-ppp": _pptp,
    "erspan-1": lambda p: _gre(0, 0x88BE, ethernet(p)),
    "erspan-2": lambda p: _gre(0x1000, 0x88BE, b"\x10" + bytes(7) + ethernet(p)),
    "erspan-3": lambda p: _gre(0x1000, 0x22EB, _ERSPAN_3 + ethernet(p)),
    "tzsp": lambda p: over_udp(37008, b"\1\0\0\1\0\x0a\1\xc0\1" + ethernet(p)),
    "tzsp-802.11": lambda p: over_udp(37008, b"\1\0\0\x12\1" + wireless(p)),
    "ip-in-ip": lambda p: (_by_version(p, 4, 41), p),
    "gtp-u": lambda p: over_udp(2152, _gtp(p)),
}


def tunnelled(packet, tunnel, ends=TUNNEL_ENDS):
    """An IP packet inside another. `tunnel` is a key of TUNNELS."""
    return ip(*ends, *TUNNELS[tunnel](packet))


def doubled(packets, delay=8e-6, copies=1):
    """Timed packets as a mirror port gives them."""
    repeated = [(time + n * delay, packet) for time, packet in packets for n in range(copies + 1)]
    return sorted(repeated, key=lambda pair: pair[0])


def timed(packets, start=0.0, step=0.001):
    return [(start + step * number, packet) for number, packet in enumerate(packets)]


def _ticks(time, per_second):
    return EPOCH * per_second + round(time * per_second)


def pcap(packets, link="ethernet", order="<", nano=False, snap=262144):
    """`packets` pair seconds since EPOCH with IP packets. `link` is a key or value of LINKS."""
    number, wrap = LINKS.get(link, link)
    magic, per_second = (0xA1B23C4D, 10**9) if nano else (0xA1B2C3D4, 10**6)
    parts = [struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, snap, number)]
    for time, packet in packets:
        frame = wrap(packet)
        fields = *divmod(_ticks(time, per_second), per_second), len(frame[:snap]), len(frame)
        parts += [struct.pack(order + "4I", *fields), frame[:snap]]
    return b"".join(parts)


@dataclass
class Section:
    """One section of a pcapng file. Each method adds a block."""

    order: str = "<"

    def __post_init__(self):
        self.data, self._interfaces = b"", []
        self.block(0x0A0D0D0A, struct.pack(self.order + "IHHq", 0x1A2B3C4D, 1, 0, -1))

    def block(self, kind, body):
        body += bytes(-len(body) % 4)
        size = struct.pack(self.order + "I", len(body) + 12)
        self.data += struct.pack(self.order + "I", kind) + size + body + size
        return self

    def interface(self, link="ethernet", resolution=6, offset=0):
        number, wrap = LINKS.get(link, link)
        per_second = 2 ** (resolution & 0x7F) if resolution & 0x80 else 10**resolution
        self._interfaces.append((wrap, per_second, offset))
        options = struct.pack(self.order + "HHB3xHHqI", 9, 1, resolution, 14, 8, offset, 0)
        return self.block(1, struct.pack(self.order + "HHI", number, 0, 0) + options)

    def packets(self, packets, interface=0):
        wrap, per_second, offset = self._interfaces[interface]
        for time, packet in packets:
            frame, ticks = wrap(packet), _ticks(time, per_second) - offset * per_second
            fields = interface, *divmod(ticks, 2**32), len(frame), len(frame)
            self.block(6, struct.pack(self.order + "5I", *fields) + frame)
        return self

    def timeless(self, packet):
        frame = self._interfaces[0][0](packet)
        return self.block(3, struct.pack(self.order + "I", len(frame)) + frame)


def medley():
    """A little of everything that makes a flow hard to tell from its neighbours."""
    asker, resolver = ("10.0.0.1", 5000), ("10.0.0.2", 5001)
    asker_6, resolver_6 = (CLIENT_6[0], 5000), (SERVER_6[0], 5001)
    turn = [
        tcp(CLIENT, SERVER, ACK, 5),
        udp(asker, resolver),
        icmp(SERVER[0], CLIENT[0], 3, 3, udp(asker, resolver)),
        tcp(SERVER_6, CLIENT_6, ACK, 9),
        icmp(CLIENT[0], SERVER[0], 8),
        icmp("10.9.9.9", CLIENT[0], 11, 0, tcp(CLIENT, SERVER, ACK)),
        icmp(SERVER[0], CLIENT[0], 0),
        icmp(CLIENT_6[0], SERVER_6[0], 128),
        ip(CLIENT[0], SERVER[0], 4, tcp(CLIENT, SERVER, ACK)),
        ip(CLIENT[0], SERVER[0], 41, tcp(CLIENT_6, SERVER_6, ACK)),
        ip(CLIENT[0], SERVER[0], 41, udp(asker_6, resolver_6)),
        tunnelled(tcp(CLIENT, SERVER, ACK, 1), "vxlan-linux"),
        tunnelled(tunnelled(udp(asker, (SERVER[0], 9)), "gre"), "erspan-2", TUNNEL_ENDS_6),
        ip(*TUNNEL_ENDS, *over_udp(4789, b"no tunnel")),
        ip(CLIENT[0], SERVER[0], 6, tcp_segment(CLIENT, SERVER, ACK)[:12] + bytes(8)),
        udp(resolver_6, asker_6),
        tcp((CLIENT[0], 80), (SERVER[0], 40000), ACK),
    ]
    pieces = fragments(asker[0], resolver[0], 17, udp_datagram(asker, resolver, 100), 48)
    pieces_6 = fragments(asker_6[0], resolver_6[0], 17, udp_datagram(asker_6, resolver_6, 99), 48)
    return timed([*turn, *pieces, *turn, *pieces_6[::-1], *turn, *connection(), *turn])
