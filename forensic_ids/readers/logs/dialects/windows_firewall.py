"""Windows Firewall's pfirewall.log: allowed connections, and dropped packets."""

import numpy as np
import pyarrow as pa

from forensic_ids.flows.rows import Flags
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import firewalls as f
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, LineFormat, Values
from forensic_ids.readers.logs.fields import Places
from forensic_ids.readers.logs.outcomes import flags_from_letters

# Later versions only add fields at the end.
_FIELDS = """date time action protocol src-ip dst-ip src-port dst-port size tcpflags tcpsyn tcpack
tcpwin icmptype icmpcode"""


def _fields(lines: pa.Array) -> dict[str, pa.Array]:
    places = Places(lines, " ")
    return {name: places.at(place) for place, name in enumerate(_FIELDS.split())}


def _flags(written: str) -> float:
    """The two flags of congestion control are written as 1 and 2."""
    return flags_from_letters(written.replace("1", "C").replace("2", "E"))


def _derive(cells: Cells) -> dict[str, Values]:
    flags = cells.category("tcpflags").numbers(_flags)
    icmp = cells.number("icmptype"), cells.number("icmpcode")
    dropped = f.is_one_of(cells, "action", "drop")
    size = np.where(dropped, cells.number("size"), np.nan)
    return f.one_packet(cells, size, flags, icmp, dropped, opens=~dropped)


def _exclude(cells: Cells) -> dict[str, Flags]:
    return {
        "Windows lost records here (INFO-EVENTS-LOST)": f.is_one_of(
            cells, "action", "info-events-lost"
        ),
        "the end of a connection, with no counts": f.is_one_of(cells, "action", "close"),
        **f.damaged(cells),
    }


WINDOWS_FIREWALL = Dialect(
    "windows-firewall",
    "a Windows Firewall log",
    {
        **f.ENDS,
        "date": d.DATE,
        "time": d.TIME_OF_DAY,
        "action": d.FIREWALL_ACTION,
        "tcpflags": d.TCP_FLAGS,
        **dict.fromkeys(("size", "icmptype", "icmpcode"), f.HEADER_FIELD),
    },
    signatures=(("date", "time", "action", "src", "dst", "tcpflags", "tcpsyn"),),
    aliases=d.spellings(
        """
src: src-ip
dst: dst-ip
sport: src-port
dport: dst-port
proto: protocol
"""
    ),
    lines=LineFormat(
        r"^[\s\x00]*\d{4}-\d\d-\d\d \d\d:\d\d:\d\d "
        r"(?:ALLOW|DROP|OPEN|OPEN-INBOUND|CLOSE|INFO-EVENTS-LOST) \S+ [-\w.:%]+ [-\w.:%]+ [-\d]+ ",
        _fields,
    ),
    others=d.UNUSED,
    byte_basis="ip",
    cut="connection",
    details=("fwd_flags", "icmp_type", "icmp_code"),
    notes=(
        "Windows logs the start of an allowed connection, and each packet that it drops. It does "
        "not log a connection's counts, or whether it was answered.",
    ),
    derive=_derive,
    derived_features=f.PACKET_FEATURES,
    exclude=_exclude,
)
