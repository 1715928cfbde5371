"""The traffic log of a FortiGate, in its key=value form."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.protocols import ANY_ICMP
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.table import SO_FAR, feature_column
from forensic_ids.readers.arrays import to_arrow
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import firewalls as f
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, LineFormat, Values
from forensic_ids.readers.logs.fields import by_key
from forensic_ids.readers.logs.lines import matching
from forensic_ids.readers.logs.outcomes import first_that_holds, unless

_KEYS = """eventtime date time tz devid devname vd logid type subtype srcip srcport dstip dstport
proto action service duration sentpkt rcvdpkt sentbyte rcvdbyte"""
_COUNTERS = f.counters("ip", "sentpkt", "rcvdpkt", "sentbyte", "rcvdbyte")
# The last six digits of a log ID name the message.
_NO_SESSION, _STARTED, _STATISTICS = 7, 15, 20
_PINGS = {"ping": "icmp/8/0", "ping6": "icmp6/128/0"}


def _fields(lines: pa.Array) -> dict[str, pa.Array]:
    if (in_cells := matching(lines, r'^"\w+=')).any():  # as in FortiAnalyzer's CSV
        bare = pc.replace_substring_regex(lines, r'^"|"(?:,(?:"")?)*(?:,"|\s*$)', " ")
        lines = pc.if_else(to_arrow(in_cells), pc.replace_substring(bare, '""', '"'), lines)
    return by_key(lines, _KEYS.split())


def _icmp(cells: Cells, part: int) -> Floats:
    def number(service: str) -> float:
        found = re.fullmatch(r"icmp6?/(\d{1,3})/(\d{1,3})", _PINGS.get(service.lower(), service))
        return int(found[part]) if found else np.nan

    is_icmp = np.isin(cells.core("protocol"), ANY_ICMP)
    return np.where(is_icmp, cells.category("service").numbers(number), np.nan)


def is_running(log_id: Floats) -> Flags:
    """Whether the message is one of a session that has not ended."""
    return np.isin(log_id % 1e6, (_STARTED, _STATISTICS))


def _derive(cells: Cells) -> dict[str, Values]:
    sent, replies, _, reply_bytes = map(cells.number, _COUNTERS)
    is_open = is_running(cells.number("logid")) & f.is_one_of(cells, "action", "accept", "start")
    outcome = f.session_outcome(
        *(cells.core("protocol"), sent, replies, reply_bytes, "ip"),
        denied=f.is_one_of(cells, "action", "deny"),
        is_open=is_open,
        reset_by_server=f.is_one_of(cells, "action", "server-rst"),
    )
    device = pc.coalesce(cells.text("devid"), cells.text("devname"))
    return {
        **f.counts(cells, _COUNTERS),
        feature_column("dst_port"): d.destination_port(cells),
        "outcome": unless(outcome, (cells.number("logid") % 1e6 == _NO_SESSION, "partial")),
        "stage": first_that_holds((is_open, SO_FAR)),
        "sensor": d.together(device, cells.text("vd")),
        "icmp_type": _icmp(cells, 1),
        "icmp_code": _icmp(cells, 2),
    }


def _exclude(cells: Cells) -> dict[str, Flags]:
    other = ~f.is_one_of(cells, "type", "traffic") & ("type" in cells)
    within = f.is_one_of(cells, "action", "ip-conn", "dns")
    within |= f.is_one_of(cells, "subtype", "http-transaction")
    return {
        "an entry that is not from the traffic log, such as a UTM or system event": other,
        "a notice of a request or a failure within a session, not the session's record": within,
        **f.damaged(cells),
    }


FORTIGATE = Dialect(
    "fortigate",
    "a FortiGate firewall log",
    {
        **f.ENDS,
        **_COUNTERS,
        "eventtime": d.START,
        "date": d.DATE,
        "time": d.TIME_OF_DAY,
        "tz": d.ZONE,
        "duration": d.number("duration.rounded", d.SECONDS),
        "logid": d.helper("number", d.EVENT_KIND.reason),
        **dict.fromkeys(("devid", "devname", "vd"), d.SENSOR),
        **dict.fromkeys(("type", "subtype", "service"), d.EVENT_KIND),
        "action": d.FIREWALL_ACTION,
        "attack": d.UNUSED,
    },
    signatures=(("src", "dst", "sentbyte", "rcvdbyte"), ("logid", "type", "subtype", "vd")),
    aliases={"srcip": "src", "dstip": "dst", "srcport": "sport", "dstport": "dport"},
    lines=LineFormat(r'\blogid="*\d{10}"*[ ,]', _fields),
    others=d.UNUSED,
    optional_fields=tuple(_KEYS.split()),
    byte_basis="ip",
    cut="connection",
    details=("sensor", "stage", "icmp_type", "icmp_code"),
    notes=(
        "A FortiGate gives the time at which it logged a session. The start is that time minus "
        "the duration, which is in whole seconds and can include a wait for the session to expire.",
    ),
    epoch_times=True,
    time_resolution=1.0,
    time_lag=lambda cells: cells.number("duration"),
    derive=_derive,
    exclude=_exclude,
)
