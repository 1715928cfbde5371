"""AWS VPC flow logs: a record for each direction, interface and interval."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.arrays import as_text
from forensic_ids.readers.logs.cells import addresses
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.outcomes import flags_from_letters, tcp_only

_FIELDS = """version account-id interface-id srcaddr dstaddr srcport dstport protocol packets
bytes start end action log-status"""


def _headerless(cells: list[str]) -> tuple[str, ...] | None:
    """The default format. An export from CloudWatch puts its own time in front."""
    for names in (_FIELDS.split(), ["logged", *_FIELDS.split()]):
        if len(cells) == len(names) and re.fullmatch(r"eni-\w+", cells[-12]) and cells[-14] == "2":
            return tuple(names)
    return None


def _true_ends(cells: Cells) -> dict[str, Values]:
    """`srcaddr` and `dstaddr` can be the interface's own address, and not the packet's."""

    def given(name: str) -> pa.Array:
        return as_text(addresses(cells.category(name).to_arrow())[0])

    ends: dict[str, Values] = {}
    if "pktsrcaddr" in cells:
        ends["src_ip"] = pc.coalesce(given("pktsrcaddr"), given("srcaddr"))
    if "pktdstaddr" in cells:
        meant, reached = given("pktdstaddr"), given("dstaddr")
        ends["dst_ip"] = pc.coalesce(meant, reached)
        ends["gateway"] = pc.if_else(pc.not_equal(meant, reached), reached, None)
    return ends


def _derive(cells: Cells) -> dict[str, Values]:
    flags = cells.category("tcpflags").numbers(flags_from_letters)
    return {
        **_true_ends(cells),
        feature_column("dst_port"): d.destination_port(cells),
        "sensor": cells.category("interfaceid"),
        "fwd_flags": tcp_only(cells.core("protocol"), flags),
        "_scope": cells.category("interfaceid"),
        "_blocked": cells.category("action").numbers(lambda action: action.upper() == "REJECT"),
    }


def _exclude(cells: Cells) -> dict[str, Flags]:
    status = cells.category("logstatus")
    return {
        "no traffic in the interval (NODATA)": status.where(lambda text: text == "NODATA"),
        "AWS lost records in the interval (SKIPDATA)": status.where(lambda t: t == "SKIPDATA"),
    }


VPC = Dialect(
    "aws-vpc",
    "an AWS VPC flow log",
    {
        "interfaceid": d.SENSOR,
        **dict.fromkeys(("srcaddr", "pktsrcaddr"), d.SRC_IP),
        **dict.fromkeys(("dstaddr", "pktdstaddr"), d.DST_IP),
        "srcport": d.SRC_PORT,
        "dstport": d.DST_PORT,
        "protocol": d.PROTOCOL,
        "packets": d.number("fwd_packets"),
        "bytes": d.number("fwd_ip_bytes"),
        "start": d.START,
        "end": d.END,
        "action": d.FIREWALL_ACTION,
        "logstatus": d.helper("category", d.ABOUT_THE_LOG),
        "tcpflags": d.TCP_FLAGS,
        "type": d.UNUSED,
    },
    headerless=_headerless,
    signatures=tuple(
        (f"{kind}srcaddr", f"{kind}dstaddr", "start", name)
        for kind in ("", "pkt")
        for name in ("action", "logstatus", "interfaceid")
    ),
    others=d.UNUSED,
    byte_basis="ip",
    cut="interval",
    details=("sensor", "fwd_flags", "bwd_flags", "gateway"),
    notes=(
        "AWS gives the bounds of an aggregation interval, which can lie up to 60 seconds from the "
        "first and last packet. Times and durations can be off by that much.",
    ),
    epoch_times=True,
    time_resolution=60.0,
    joining="replies",
    derive=_derive,
    derived_features=("duration.interval", "bwd_packets", "bwd_ip_bytes"),
    exclude=_exclude,
)
