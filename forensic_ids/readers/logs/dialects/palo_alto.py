"""The traffic log of a Palo Alto firewall, as its CSV export or as syslog."""

import numpy as np
import pyarrow as pa

from forensic_ids.flows.protocols import ICMP
from forensic_ids.flows.rows import Flags
from forensic_ids.flows.table import SO_FAR, feature_column
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import firewalls as f
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, LineFormat, Values
from forensic_ids.readers.logs.fields import Places
from forensic_ids.readers.logs.outcomes import first_that_holds

# Each version of PAN-OS has only added fields at the end.
_PLACES = {
    "Serial Number": 2,
    "Type": 3,
    "Threat/Content Type": 4,
    "Source Address": 7,
    "Destination Address": 8,
    "Application": 14,
    "Virtual System": 15,
    "Repeat Count": 23,
    "Source Port": 24,
    "Destination Port": 25,
    "IP Protocol": 29,
    "Action": 30,
    "Bytes Sent": 32,
    "Bytes Received": 33,
    "Start Time": 35,
    "Elapsed Time": 36,
    "Packets Sent": 44,
    "Packets Received": 45,
    "Session End Reason": 46,
}
_COUNTERS = f.counters("frame", "packetssent", "packetsreceived", "bytessent", "bytesreceived")
_ECHO_REQUEST = 8


def _fields(lines: pa.Array) -> dict[str, pa.Array]:
    places = Places(lines, ",")
    return {name: places.at(place) for name, place in _PLACES.items()}


def _derive(cells: Cells) -> dict[str, Values]:
    protocol, is_open = cells.core("protocol"), f.is_one_of(cells, "subtype", "start")
    sessions = np.fmax(cells.number("repeatcount"), 1)
    sent, replies, _, reply_bytes = (cells.number(name) / sessions for name in _COUNTERS)
    stopped = cells.category("action").where(lambda action: action.lower() not in ("allow", ""))
    is_ping = (protocol == ICMP) & f.is_one_of(cells, "application", "ping")
    return {
        **f.counts(cells, _COUNTERS),
        feature_column("dst_port"): d.destination_port(cells),
        "outcome": f.session_outcome(
            *(protocol, sent, replies, reply_bytes, "frame"),
            denied=stopped | f.is_one_of(cells, "subtype", "drop", "deny"),
            is_open=is_open,
            reset_by_server=f.is_one_of(cells, "sessionendreason", "tcp-rst-from-server"),
        ),
        "stage": first_that_holds((is_open, SO_FAR)),
        "sensor": d.together(cells.text("serial"), cells.text("virtualsystem")),
        "icmp_type": np.where(is_ping, _ECHO_REQUEST, np.nan),
    }


def _exclude(cells: Cells) -> dict[str, Flags]:
    other = ~f.is_one_of(cells, "type", "traffic") & ("type" in cells)
    return {
        "an entry that is not from the traffic log, such as a threat": other,
        **f.damaged(cells),
    }


def _remarks(cells: Cells) -> dict[str, Flags]:
    sentence = (
        "Records with a repeat count stand for several similar sessions within five seconds. Each "
        "is one flow, with the ports of one session and the counts of all"
    )
    return {sentence: cells.number("repeatcount") > 1}


PALO_ALTO = Dialect(
    "palo-alto",
    "a Palo Alto firewall log",
    {
        **f.ENDS,
        **_COUNTERS,
        "starttime": d.START,
        "elapsedtime": d.number("duration.rounded", d.SECONDS),
        "repeatcount": d.helper("number", d.ABOUT_THE_LOG),
        **dict.fromkeys(("serial", "virtualsystem"), d.SENSOR),
        **dict.fromkeys(("type", "subtype", "application"), d.EVENT_KIND),
        **dict.fromkeys(("action", "sessionendreason"), d.FIREWALL_ACTION),
        "category": d.UNUSED,
    },
    signatures=(
        ("receivetime", "serial", "type", "subtype"),
        ("src", "dst", "repeatcount", "starttime", "bytessent"),
    ),
    aliases=d.spellings(
        """
serial: Serial Number
subtype: Threat/Content Type
src: Source Address, Source IP
dst: Destination Address, Destination IP
sport: Source Port
dport: Destination Port
proto: IP Protocol, Protocol
application: app
virtualsystem: vsys
repeatcount: repeatcnt
starttime: start
elapsedtime: Elapsed Time (sec), elapsed
packetssent: pkts_sent
packetsreceived: pkts_received
"""
    ),
    lines=LineFormat(
        r",\d{4}[-/]\d\d[-/]\d\d[ T][\d:.Z+-]+,[\w-]*,(?:TRAFFIC|THREAT|SYSTEM|CONFIG|HIP-?MATCH|"
        r"GLOBALPROTECT|USERID|DECRYPTION|AUTH\w*|CORRELATION|IPTAG|GTP|SCTP|START|END),[\w-]*,\d*,",
        _fields,
    ),
    others=d.UNUSED,
    byte_basis="frame",
    cut="connection",
    details=("sensor", "stage", "icmp_type"),
    derive=_derive,
    exclude=_exclude,
    remarks=_remarks,
)
