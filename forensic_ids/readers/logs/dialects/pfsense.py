"""The filterlog lines of pfSense and OPNsense."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.protocols import ICMP, TCP, UDP
from forensic_ids.readers.arrays import Categories
from forensic_ids.readers.logs import fields
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import firewalls as f
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, LineFormat, Values
from forensic_ids.readers.logs.outcomes import flags_from_letters

_IPV6_HEADER = 40  # which the length of an IPv6 packet leaves out
_ICMP_TYPES = {"reply": 0, "unreach": 3, "unreachproto": 3, "unreachport": 3, "needfrag": 3}
_ICMP_TYPES |= {"redirect": 5, "request": 8, "timexceed": 11, "paramprob": 12, "tstamp": 13}
_ICMP_TYPES |= {"tstampreply": 14, "maskreply": 18}
_ICMP_CODES = {"reply": 0, "request": 0, "unreachproto": 2, "unreachport": 3, "needfrag": 4}


def _fields(lines: pa.Array) -> dict[str, pa.Array]:
    places = fields.Places(lines, ",")
    is_six = Categories.of(places.at(8)).where("6".__eq__)
    protocol, length = places.at(np.where(is_six, 13, 15)), np.where(is_six, 14, 17)
    icmp, tcp, udp = (Categories.of(protocol).where(str(it).__eq__) for it in (ICMP, TCP, UDP))
    source_port, destination_port = (places.at(length + n, tcp | udp) for n in (3, 4))
    has_ports = fields.are_digits(source_port) & fields.are_digits(destination_port)
    header = fields.groups(places.at(0), fields.SYSLOG_HEADER)
    return {
        "logged": header["logged"],
        "host": pc.replace_substring(header["host"], "filterlog", ""),
        "interface": places.at(4),
        "action": places.at(6),
        "proto": protocol,
        "length": places.at(length),
        "src": places.at(length + 1),
        "dst": places.at(length + 2),
        "sport": fields.only(source_port, has_ports),
        "dport": fields.only(destination_port, has_ports),
        "tcp flags": places.at(length + 6, tcp & has_ports),
        "icmp message": places.at(length + 3, icmp),
    }


def _derive(cells: Cells) -> dict[str, Values]:
    flags = cells.category("tcpflags").numbers(lambda it: flags_from_letters(it.replace("W", "C")))
    message = cells.category("icmpmessage")
    icmp = (
        message.numbers(lambda word: _ICMP_TYPES.get(word, np.nan)),
        message.numbers(lambda word: _ICMP_CODES.get(word, np.nan)),
    )
    size = cells.number("length") + _IPV6_HEADER * cells.is_ipv6()
    blocked = f.is_one_of(cells, "action", "block", "reject")
    sensor = d.together(cells.text("host"), cells.text("interface"))
    return f.one_packet(cells, size, flags, icmp, blocked) | {"sensor": sensor}


PFSENSE = Dialect(
    "pfsense",
    "a pfSense or OPNsense filter log",
    {
        **f.ENDS,
        "logged": d.START,
        "action": d.FIREWALL_ACTION,
        "length": f.HEADER_FIELD,
        **dict.fromkeys(("host", "interface"), d.SENSOR),
        **dict.fromkeys(("tcpflags", "icmpmessage"), d.helper("category", f.HEADER_FIELD.reason)),
    },
    signatures=(("logged", "interface", "action", "src", "dst", "icmpmessage"),),
    lines=LineFormat(r",[\w.-]+,[^,]+,[a-z-]+,(?:in|out),[46],0x", _fields),
    others=d.UNUSED,
    byte_basis="ip",
    cut="interval",
    details=f.PACKET_DETAILS,
    notes=(f.PACKET_NOTE,),
    derive=_derive,
    derived_features=f.PACKET_FEATURES,
    exclude=f.damaged,
)
