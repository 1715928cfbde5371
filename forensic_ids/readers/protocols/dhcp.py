"""DHCP (RFC 2131) and DHCPv6 (RFC 8415). Each message gives a row, with its client as source."""

import struct
from collections.abc import Iterator

from forensic_ids.flows.content import Dhcp
from forensic_ids.flows.protocols import UDP
from forensic_ids.readers.protocols.dissector import Dissector, Sender, Talk, text
from forensic_ids.readers.protocols.dns.wire import name_at
from forensic_ids.readers.protocols.spelling import address

_REQUEST = 1
# The address that the client holds, the one that it is given, and its hardware address.
_CIADDR, _YIADDR, _CHADDR = slice(12, 16), slice(16, 20), slice(28, 34)
_SERVER_NAME, _BOOT_FILE, _COOKIE, _OPTIONS = slice(44, 108), slice(108, 236), slice(236, 240), 240
_MAGIC = b"\x63\x82\x53\x63"
_WITH_MACS = (b"\1\6", b"\6\6")  # Ethernet and IEEE 802, with addresses of six bytes
_PAD, _MASK, _ROUTERS, _HOST_NAME, _DOMAIN, _LEASE, _OVERLOAD = 0, 1, 3, 12, 15, 51, 52
_TYPE, _VENDOR, _FQDN, _END = 53, 60, 81, 255
_IN_WIRE_FORMAT = 4
_TYPES = """DISCOVER OFFER REQUEST DECLINE ACK NAK RELEASE INFORM FORCERENEW LEASEQUERY
LEASEUNASSIGNED LEASEUNKNOWN LEASEACTIVE""".split()  # noqa: SIM905

_V6_TYPES = """SOLICIT ADVERTISE REQUEST CONFIRM RENEW REBIND REPLY RELEASE DECLINE RECONFIGURE
INFORMATION-REQUEST""".split()  # noqa: SIM905
_V6_FROM_SERVER, _V6_RELAYED, _MOST_RELAYS = (2, 7, 10, 13), (12, 13), 32
_CLIENT_ID, _SERVER_ID, _IA_NA, _IA_ADDRESS, _RELAYED, _V6_VENDOR = 1, 2, 3, 5, 9, 16
_V6_FQDN, _LINK_ADDRESS = 39, 79
_V6_OPTION = struct.Struct(">HH")


class DhcpV4(Dissector):
    name, transports, opening = "dhcp", (UDP,), rb"[\1\2].[\0-\x10].{233}" + _MAGIC

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return Sender.CLIENT if data[0] == _REQUEST else Sender.SERVER

    def feed(self, from_client: bool, data: bytes) -> None:
        if data[_COOKIE] != _MAGIC or data[0] not in (1, 2):
            raise ValueError
        options, asks = _options(data), data[0] == _REQUEST
        if kind := options.get(_TYPE):
            row = Dhcp(_TYPES[kind[0] - 1] if 0 < kind[0] <= len(_TYPES) else f"TYPE{kind[0]}")
        else:
            row = Dhcp("BOOTREQUEST" if asks else "BOOTREPLY")
        if data[1:3] in _WITH_MACS and any(data[_CHADDR]):
            row.mac = data[_CHADDR].hex(":")
        if row.messages in ("ACK", "BOOTREPLY") and any(data[_YIADDR]):
            row.address = address(data[_YIADDR])
        elif row.messages in ("REQUEST", "INFORM", "RELEASE", "ACK") and any(data[_CIADDR]):
            row.address = address(data[_CIADDR])
        (_describe_client if asks else _describe_network)(row, options)
        self.talk.emit(self.talk.at(), row, asks != from_client)


def _options(data: bytes) -> dict[int, bytes]:
    """The parts of a repeated option are joined (RFC 3396). One that is cut short is left out."""
    found: dict[int, bytes] = {}

    def read(area: bytes) -> None:
        at = 0
        while at + 1 < len(area) and (code := area[at]) != _END:
            start, at = at + 2, at + 1 if code == _PAD else at + 2 + area[at + 1]
            if code != _PAD and at <= len(area):
                found[code] = found.get(code, b"") + area[start:at]

    read(data[_OPTIONS:])
    overload = int.from_bytes(found.get(_OVERLOAD, b"")[:1])
    for bit, field in ((1, _BOOT_FILE), (2, _SERVER_NAME)):
        if overload & bit:
            read(data[field])
    return found


def _describe_client(row: Dhcp, options: dict[int, bytes]) -> None:
    if full := options.get(_FQDN):
        name = _labels(full[3:]) if full[0] & _IN_WIRE_FORMAT else _text(full[3:])
        _take_fqdn(row, name)
    row.host_name = _text(options.get(_HOST_NAME)) or row.host_name
    row.vendor = _text(options.get(_VENDOR))


def _describe_network(row: Dhcp, options: dict[int, bytes]) -> None:
    row.domain = _text(options.get(_DOMAIN))
    if len(lease := options.get(_LEASE, b"")) == 4:
        row.lease_seconds = int.from_bytes(lease)
    if len(mask := options.get(_MASK, b"")) == 4:
        row.subnet_mask = address(mask)
    if routers := options.get(_ROUTERS):
        row.routers = [address(routers[at : at + 4]) for at in range(0, len(routers) - 3, 4)]


def _take_fqdn(row: Dhcp, full_name: str | None) -> None:
    host, _, domain = (full_name or "").rstrip(".").partition(".")
    row.host_name, row.domain = host or None, domain or None


def _text(value: bytes | None) -> str | None:
    return text((value or b"").rstrip(b"\0")) or None


def _labels(value: bytes) -> str | None:
    """A partial name lacks the final empty label."""
    try:
        return name_at(value + b"\0", 0)[0]
    except (IndexError, ValueError):
        return None


class DhcpV6(Dissector):
    """A DUID is the whole machine's, so only a relay's word gives the interface's MAC."""

    name, transports = "dhcpv6", (UDP,)
    opening = rb"[\1-\x0b]...\0.[\0-\5]|[\x0c\x0d][\0-\x20].{32}\0.[\0-\5]"

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        options = dict(_v6_options(_unwrapped(data)[0][4:]))
        duid = options.get(_CLIENT_ID) or options.get(_SERVER_ID, b"")
        if ":" not in talk.client_ip or len(duid) < 6 or not 1 <= int.from_bytes(duid[:2]) <= 4:
            return None
        return Sender.SERVER if data[0] in _V6_FROM_SERVER else Sender.CLIENT

    def feed(self, from_client: bool, data: bytes) -> None:
        data, mac = _unwrapped(data)
        row, asks = Dhcp(_V6_TYPES[data[0] - 1], mac), data[0] not in _V6_FROM_SERVER
        for code, value in _v6_options(data[4:]):
            if code == _V6_FQDN and asks:
                _take_fqdn(row, _labels(value[1:]))
            elif code == _V6_VENDOR and asks:
                row.vendor = _text(value[6 : 6 + int.from_bytes(value[4:6])])
            elif code == _IA_NA and row.messages in ("REPLY", "RENEW", "REBIND", "RELEASE"):
                for lease in (it for inner, it in _v6_options(value[12:]) if inner == _IA_ADDRESS):
                    (seconds,) = struct.unpack_from(">I", lease, 20)
                    if (asks or seconds) and not row.address:  # no time left withdraws it
                        row.address = address(lease[:16])
                        row.lease_seconds = None if asks else seconds
        self.talk.emit(self.talk.at(), row, asks != from_client)


def _unwrapped(data: bytes) -> tuple[bytes, str | None]:
    """The message within those of relays, and the client's MAC if the nearest gives it."""
    mac = None
    for _ in range(_MOST_RELAYS + 1):
        if 0 < data[0] <= len(_V6_TYPES):
            return data, mac
        if data[0] not in _V6_RELAYED:
            break
        options = dict(_v6_options(data[34:]))
        data, link = options.get(_RELAYED, b""), options.get(_LINK_ADDRESS, b"")
        mac = link[2:].hex(":") if len(link) == 8 and link.startswith(b"\0\1") else None
    raise ValueError


def _v6_options(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        code, size = _V6_OPTION.unpack_from(data, at)
        at += _V6_OPTION.size + size
        if at > len(data):
            raise ValueError
        yield code, data[at - size : at]
