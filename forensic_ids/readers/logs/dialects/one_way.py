"""Logs with a record for each direction: nfdump's exports and AWS VPC flow logs."""

import re

import numpy as np

from forensic_ids.flows.protocols import TCP
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.outcomes import flags_from_letters

_FLAGS = d.helper("category", "it is read as a number")
_EXPORTER = d.helper("category", d.ORIGIN.reason)
_VPC_FIELDS = """version account-id interface-id srcaddr dstaddr srcport dstport protocol packets
bytes start end action log-status"""


def _tcp_flags(cells: Cells) -> Floats:
    flags = cells.category("flags").numbers(flags_from_letters)
    return np.where(cells.core("protocol") == TCP, flags, np.nan)


def _derive_nfdump(cells: Cells) -> dict[str, Values]:
    # nfdump writes 0 for the reverse direction also where the exporter did not count it.
    two_way = cells.number("opkt") > 0
    flags = _tcp_flags(cells)
    return {
        feature_column("bwd_packets"): np.where(two_way, cells.number("opkt"), np.nan),
        feature_column("bwd_ip_bytes"): np.where(two_way, cells.number("obyt"), np.nan),
        "fwd_flags": np.where(flags == 0, np.nan, flags),
        "_scope": cells.category("exporter"),
        feature_column("dst_port"): d.destination_port(cells),
        "_blocked": np.zeros(len(flags)),
    }


NFDUMP = Dialect(
    "nfdump",
    "an nfdump export of NetFlow records",
    {
        "ts": d.START,
        "te": d.END,
        "td": d.number("duration", d.SECONDS),
        "sa": d.SRC_IP,
        "da": d.DST_IP,
        "src6addr": d.SRC_IP,
        "dst6addr": d.DST_IP,
        "sp": d.SRC_PORT,
        "dp": d.DST_PORT,
        "pr": d.PROTOCOL,
        "flags": _FLAGS,
        "ipkt": d.number("fwd_packets"),
        "ibyt": d.number("fwd_ip_bytes"),
        "opkt": d.number("bwd_packets"),
        "obyt": d.number("bwd_ip_bytes"),
        "exporter": _EXPORTER,
        "label": d.UNUSED,
        "type": d.UNUSED,
    },
    signatures=(
        ("ts", "sa", "da", "ipkt", "ibyt", "pr"),
        ("ts", "src6addr", "dst6addr", "ipkt", "ibyt", "pr"),
    ),
    aliases=d.spellings(
        """
ts: first, t_first, firstSeen
te: last, t_last, lastSeen
td: duration
sa: src4_addr, srcAddr
da: dst4_addr, dstAddr
sp: src_port
dp: dst_port
pr: proto
flags: flg, tcp_flags
ipkt: in_packets, packets
ibyt: in_bytes, bytes
opkt: out_packets
obyt: out_bytes
exporter: exid, export_sysid
"""
    ),
    others=d.UNUSED,
    optional_fields=(
        *("src4_addr", "dst4_addr", "src6_addr", "dst6_addr", "src_port", "dst_port"),
        *("tcp_flags", "out_packets", "out_bytes"),
    ),
    byte_basis="ip",
    cut="interval",
    details=("sensor", "fwd_flags", "bwd_flags"),
    joining="replies",
    derive=_derive_nfdump,
    derived_features=("duration", "bwd_packets", "bwd_ip_bytes"),
)


def _headerless(cells: list[str]) -> tuple[str, ...] | None:
    """The default format. An export from CloudWatch puts its own time in front."""
    for names in (_VPC_FIELDS.split(), ["logged", *_VPC_FIELDS.split()]):
        if len(cells) == len(names) and re.fullmatch(r"eni-\w+", cells[-12]) and cells[-14] == "2":
            return tuple(names)
    return None


def _derive_vpc(cells: Cells) -> dict[str, Values]:
    flags = _tcp_flags(cells)
    return {
        "fwd_flags": flags,
        "_scope": cells.category("interfaceid"),
        feature_column("dst_port"): d.destination_port(cells),
        "_blocked": cells.category("action").numbers(lambda action: action.upper() == "REJECT"),
    }


def _exclude_vpc(cells: Cells) -> dict[str, Flags]:
    status = cells.category("logstatus")
    return {
        "no traffic in the interval (NODATA)": status.where(lambda text: text == "NODATA"),
        "AWS lost records in the interval (SKIPDATA)": status.where(lambda t: t == "SKIPDATA"),
    }


VPC = Dialect(
    "aws-vpc",
    "an AWS VPC flow log",
    {
        "interfaceid": _EXPORTER,
        "srcaddr": d.SRC_IP,
        "dstaddr": d.DST_IP,
        "srcport": d.SRC_PORT,
        "dstport": d.DST_PORT,
        "protocol": d.PROTOCOL,
        "packets": d.number("fwd_packets"),
        "bytes": d.number("fwd_ip_bytes"),
        "start": d.START,
        "end": d.END,
        "action": d.helper("category", "it is the firewall's decision"),
        "logstatus": d.helper("category", "it is about the log itself"),
        "flags": _FLAGS,
        "type": d.UNUSED,
    },
    headerless=_headerless,
    signatures=tuple(
        ("srcaddr", "dstaddr", "start", name) for name in ("action", "logstatus", "interfaceid")
    ),
    aliases={"tcpflags": "flags"},
    others=d.UNUSED,
    byte_basis="ip",
    notes=(
        "AWS gives the bounds of an aggregation interval, which can lie up to 60 seconds from the "
        "first and last packet. Times and durations are only that exact.",
    ),
    epoch_times=True,
    time_resolution=60.0,
    cut="interval",
    details=("sensor", "fwd_flags", "bwd_flags"),
    joining="replies",
    derive=_derive_vpc,
    derived_features=("duration.interval", "bwd_packets", "bwd_ip_bytes"),
    exclude=_exclude_vpc,
)
