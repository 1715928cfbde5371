"""NetFlow tables in nProbe's field names, such as the NF-* research data sets."""

from dataclasses import replace

import numpy as np

from forensic_ids.flows.protocols import ANY_ICMP
from forensic_ids.readers.logs import outcomes
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.source import fold

# Where a flow has a duration, the NF-*-v2 tables often hold this number less that duration.
_WRAP_MILLISECONDS = 2**32 // 1000
_LONGEST_MILLISECONDS = 130_000


def _derive(cells: Cells) -> dict[str, Values]:
    n, protocol = cells.number, cells.core("protocol")
    written = n("flowdurationmilliseconds")
    unwrapped = _WRAP_MILLISECONDS - written
    wrapped = (unwrapped >= 0) & (unwrapped <= _LONGEST_MILLISECONDS)
    replies, forward, backward = n("outpkts"), n("clienttcpflags"), n("servertcpflags")
    if "clienttcpflags" not in cells:
        forward = n("tcpflags")
        backward = outcomes.reply_flags(forward, n("inpkts"), replies)
    values: dict[str, Values] = {
        "outcome": outcomes.from_flags(protocol, forward, backward, replies),
        "fwd_flags": outcomes.tcp_only(protocol, np.where(forward > 0, forward % 256, np.nan)),
        "bwd_flags": outcomes.tcp_only(protocol, n("servertcpflags") % 256),
        "icmp_type": np.where(np.isin(protocol, ANY_ICMP), n("icmptype") // 256 % 256, np.nan),
        "icmp_code": np.where(np.isin(protocol, ANY_ICMP), n("icmptype") % 256, np.nan),
    }
    if "flowdurationmilliseconds" in cells:
        values["duration"] = np.where(wrapped, unwrapped, written) / 1000
    return values


def _refine(names: list[str], clues: frozenset[str]) -> Dialect:
    """The examiner chooses the fields of a template, so the table may count one direction."""
    held, dialect = set(map(fold, names)), NPROBE
    if "flowdurationmilliseconds" not in held:
        ended = {**dialect.columns, "flowendmilliseconds": d.END}
        dialect = replace(dialect, columns=ended, notes=(), derived_features=("duration",))
    if "outpkts" not in held and held & {"firstswitched", "flowstartmilliseconds"}:
        derived = (*dialect.derived_features, "bwd_packets", "bwd_ip_bytes")
        dialect = replace(dialect, joining="replies", derived_features=derived)
    return dialect


_PLAIN = """
l7proto ndpi_protocol
inbytes fwd_ip_bytes
inpkts fwd_packets
outbytes bwd_ip_bytes
outpkts bwd_packets
tcpflags tcp_flags
clienttcpflags fwd_tcp_flags
servertcpflags bwd_tcp_flags
minttl ttl_min
maxttl ttl_max
longestflowpkt ip_max
shortestflowpkt ip_min
minippktlen ip_min.nprobe
maxippktlen ip_max.nprobe
srctodstsecondbytes fwd_nprobe_second_bytes
dsttosrcsecondbytes bwd_nprobe_second_bytes
retransmittedinbytes fwd_retransmitted_bytes
retransmittedinpkts fwd_retransmitted_packets.nprobe
retransmittedoutbytes bwd_retransmitted_bytes
retransmittedoutpkts bwd_retransmitted_packets.nprobe
srctodstavgthroughput fwd_nprobe_throughput
dsttosrcavgthroughput bwd_nprobe_throughput
numpktsupto128bytes packets_to_128
numpkts128to256bytes packets_to_256
numpkts256to512bytes packets_to_512
numpkts512to1024bytes packets_to_1024
numpkts1024to1514bytes packets_to_1514
tcpwinmaxin fwd_window_max
tcpwinmaxout bwd_window_max
icmptype icmp_type_and_code
icmpipv4type icmp_type.zero_if_absent
dnsquerytype dns_query_type
dnsttlanswer dns_answer_ttl
ftpcommandretcode ftp_return_code
"""

NPROBE = Dialect(
    "netflow-table",
    "a NetFlow table in nProbe's field names",
    {
        "ipv4srcaddr": d.SRC_IP,
        "ipv6srcaddr": d.SRC_IP,
        "ipv4dstaddr": d.DST_IP,
        "ipv6dstaddr": d.DST_IP,
        "l4srcport": d.SRC_PORT,
        "l4dstport": d.DST_PORT,
        "protocol": d.PROTOCOL,
        "flowstartmilliseconds": d.START,
        "flowendmilliseconds": d.TIME,
        "flowdurationmilliseconds": d.number("duration.wrapped", d.MILLISECONDS),
        "durationin": d.number("fwd_gap_total.whole_milliseconds", d.MILLISECONDS),
        "durationout": d.number("bwd_gap_total.whole_milliseconds", d.MILLISECONDS),
        "dnsqueryid": d.unread("a random identifier"),
        "dataset": d.ORIGIN,
        **{name: d.number(key) for name, key in map(str.split, _PLAIN.strip().splitlines())},
    },
    signatures=tuple(("inbytes", "inpkts", name) for name in ("outpkts", "l4dstport")),
    aliases={"firstswitched": "flowstartmilliseconds", "lastswitched": "flowendmilliseconds"},
    byte_basis="ip",
    notes=(
        "In these tables a duration just under 4,294,967 ms is a wrapped counter. The flow's "
        "duration is then taken to be the difference; the feature keeps the number as written.",
    ),
    cut="interval",
    details=("fwd_flags", "bwd_flags", "icmp_type", "icmp_code"),
    derive=_derive,
    refine=_refine,
)
