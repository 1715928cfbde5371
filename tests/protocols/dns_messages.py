"""Messages in the format of DNS, NetBIOS datagrams, and DHCP."""

import struct
from ipaddress import ip_address

A, NS, CNAME, SOA, NULL, PTR, MX, TXT, AAAA = 1, 2, 5, 6, 10, 12, 15, 16, 28
NB, SRV, NBSTAT, TKEY, AXFR, ANY = 32, 33, 33, 249, 252, 255
SAME_NAME = b"\xc0\x0c"


def name(text):
    """From a text with dots, or a list of labels. Bytes are taken as they are."""
    if isinstance(text, bytes):
        return text
    labels = text if isinstance(text, list) else [it.encode() for it in text.split(".") if it]
    return b"".join(bytes([len(it)]) + it for it in labels) + b"\0"


def record(owner, kind, data, ttl=60):
    return name(owner) + struct.pack(">HHIH", kind, 1, ttl, len(data)) + data


def address(owner, text, ttl=60):
    return record(owner, AAAA if ":" in text else A, ip_address(text).packed, ttl)


def message(questions=(), answers=(), extra=(), flags=0, number=7):
    head = struct.pack(">6H", number, flags, len(questions), len(answers), 0, len(extra))
    asked = [name(it) + struct.pack(">HH", kind, 1) for it, kind in questions]
    return b"".join([head, *asked, *answers, *extra])


def query(asked, kind=A, number=7):
    return message([(asked, kind)], flags=0x0100, number=number)


def reply(asked, *answers, kind=A, code=0, number=7):
    """A text among the answers is an address of the name. With no name, there is no question."""
    answers = [address(SAME_NAME, it) if isinstance(it, str) else it for it in answers]
    return message([] if asked is None else [(asked, kind)], answers, (), 0x8400 | code, number)


def framed(*messages):
    return b"".join(len(it).to_bytes(2) + it for it in messages)


def netbios(text, last=0):
    padded = text.encode().ljust(15) + bytes([last])
    return name([bytes(65 + half for it in padded for half in divmod(it, 16))])


def netbios_address(owner, text, group=False):
    return record(owner, NB, bytes([group << 7, 0]) + ip_address(text).packed)


def registration(text, own, last=0, group=False, opcode=5):
    extra = [netbios_address(SAME_NAME, own, group)]
    return message([(netbios(text, last), NB)], extra=extra, flags=opcode << 11)


def announcement(text, own):
    head = b"\x11\x02\0\1" + ip_address(own).packed + struct.pack(">3H", 138, 200, 0)
    return head + netbios(text, 0x20) + netbios("WORKGROUP", 0x1D) + b"\xffSMB\\MAILSLOT\\BROWSE\0"


def dhcp_options(options):
    return b"".join(bytes([code, len(value)]) + value for code, value in options) + b"\xff"


def dhcp(kind, options=(), held="0.0.0.0", yours="0.0.0.0", mac="08002700000a", file=b""):
    head = bytes([2 if kind in (2, 5, 6) else 1, 1, 6, 0]) + bytes(8)
    head += ip_address(held).packed + ip_address(yours).packed + bytes(8)
    head += bytes.fromhex(mac).ljust(80, b"\0") + file.ljust(128, b"\0")
    return head + b"\x63\x82\x53\x63" + dhcp_options([(53, bytes([kind])), *options])
