"""Argus records, and the two research data sets that were made from them."""

import re

import numpy as np

from forensic_ids.flows.protocols import ANY_ICMP, TCP
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.table import LAST, feature_column
from forensic_ids.readers.arrays import Categories
from forensic_ids.readers.logs import outcomes
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values

_UNSW_FIELDS = """srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss
service Sload Dload Spkts Dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len Sjit
Djit Stime Ltime Sintpkt Dintpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd
is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm
ct_dst_sport_ltm ct_dst_src_ltm attack_cat Label"""
_BOT_IOT_FIELDS = """pkSeqID stime flgs proto saddr sport daddr dport pkts bytes state ltime seq dur
mean stddev smac dmac sum min max soui doui sco dco spkts dpkts sbytes dbytes rate srate drate
attack category subcategory"""
_NOT_IP = ("arp", "rarp", "llc", "lldp", "ipx/spx")
_SEQUENCE = d.unread("a sequence number")


def _headerless(cells: list[str]) -> tuple[str, ...] | None:
    """The full UNSW-NB15 and Bot-IoT files, whose column names are published apart."""
    for fields, address, time in ((_UNSW_FIELDS, 0, 28), (_BOT_IOT_FIELDS, 4, 1)):
        if len(cells) == len(names := fields.split()):
            row = f"{cells[address].strip()} {cells[time].strip()}"
            if re.fullmatch(r"[0-9a-f]*[.:][0-9a-f.:]+ \d{10}([.,]\d+)?", row):
                return tuple(names)
    return None


def _side_flags(state: Categories, side: int) -> Floats:
    """`ra -Z b` writes the TCP flags of each side, as in `S_RA`."""

    def flags(written: str) -> float:
        if "_" not in written:
            return np.nan
        return outcomes.flags_from_letters(written.split("_")[side] or "0")

    return state.numbers(flags)


def _outcome(cells: Cells, sent: Floats, replies: Floats) -> Categories:
    state, protocol = cells.category("state"), cells.core("protocol")
    forward = _side_flags(state, 0)
    by_flags = outcomes.from_flags(protocol, forward, _side_flags(state, 1), replies)
    tcp = protocol == TCP

    def in_state(*states: str) -> Flags:
        return state.where(lambda written: written.upper() in states)

    by_state = outcomes.first_that_holds(
        (tcp & cells.category("dir").where(lambda arrow: "?" in arrow), "partial"),
        (replies == 0, "unanswered"),
        (tcp & in_state("RST") & (replies == 1) & (sent == 1), "rejected"),
        (tcp & in_state("RST") & ~(replies > 2), None),  # refused twice, or opened and reset
        ((replies > 0) | in_state("CON", "FIN", "ACC", "CLO"), "answered"),
        (in_state("REQ", "INT"), "unanswered"),
    )
    codes = np.where(np.isnan(forward), by_state.codes + len(by_flags.values), by_flags.codes)
    return Categories(codes, [*by_flags.values, *by_state.values])


def _derive(cells: Cells) -> dict[str, Values]:
    n = cells.number
    replies = n("dpkts") if "dpkts" in cells else n("pkts") - n("spkts")
    reply_bytes = n("dbytes") if "dbytes" in cells else n("bytes") - n("sbytes")
    known_replies = np.where(np.isnan(replies) & (reply_bytes == 0), 0, replies)
    if "spkts" not in cells:
        known_replies = np.where(reply_bytes > 0, 1, known_replies)
    state, protocol = cells.category("state"), cells.core("protocol")
    # The source port of an ICMP record holds the code, and then the type.
    code, kind = np.divmod(
        np.where(np.isin(protocol, ANY_ICMP), cells.core("src_port"), np.nan), 256
    )
    return {
        "outcome": _outcome(cells, n("spkts"), known_replies),
        "sensor": cells.category("srcid"),
        "fwd_flags": outcomes.tcp_only(protocol, _side_flags(state, 0)),
        "bwd_flags": outcomes.tcp_only(protocol, _side_flags(state, 1)),
        "stage": state.renamed(lambda it: LAST if it.upper() in ("FIN", "RST", "CLO") else None),
        "icmp_type": kind,
        "icmp_code": code,
        feature_column("bwd_packets"): replies,
        feature_column("bwd_frame_bytes"): reply_bytes,
        feature_column("dst_port"): d.destination_port(cells),
    }


def _exclude(cells: Cells) -> dict[str, Flags]:
    protocol = cells.category("proto")
    return {
        "a status record of Argus": protocol.where(lambda name: name == "man"),
        "the traffic is not IP": protocol.where(lambda name: name in _NOT_IP),
    }


_COMMON = {
    "stime": d.START,
    "ltime": d.TIME,
    "saddr": d.SRC_IP,
    "sport": d.SRC_PORT,
    "daddr": d.DST_IP,
    "dport": d.DST_PORT,
    "dur": d.number("duration", d.SECONDS),
    "state": d.category("argus_state", d.state_name),
    "spkts": d.number("fwd_packets"),
    "dpkts": d.number("bwd_packets"),
    "pkts": d.number("packets"),
    "sbytes": d.number("fwd_frame_bytes"),
    "dbytes": d.number("bwd_frame_bytes"),
    "bytes": d.number("frame_bytes"),
    "rate": d.number("argus_rate"),
    "srate": d.number("fwd_argus_rate"),
    "drate": d.number("bwd_argus_rate"),
    "sttl": d.number("fwd_ttl"),
    "dttl": d.number("bwd_ttl"),
}
_ALIASES = d.spellings(
    """
stime: StartTime
ltime: LastTime
saddr: SrcAddr, srcip
daddr: DstAddr, dstip
dport: dsport
pkts: TotPkts
spkts: SrcPkts
dpkts: DstPkts
bytes: TotBytes
sbytes: SrcBytes
dbytes: DstBytes
srate: SrcRate
drate: DstRate
sinpkt: Sintpkt
dinpkt: Dintpkt
smean: smeansz
dmean: dmeansz
responsebodylen: res_bdy_len
"""
)

ARGUS = Dialect(
    "argus",
    "a log of Argus flow records",
    {
        **_COMMON,
        "ltime": d.END,
        "srcid": d.SENSOR,
        "proto": d.PROTOCOL,
        "dir": d.helper("category", "it says how sure Argus is of the direction"),
        "stos": d.number("fwd_tos"),
        "dtos": d.number("bwd_tos"),
    },
    signatures=(("stime", "saddr", "daddr", "sport", "dport", "proto"),),
    aliases=_ALIASES,
    others=d.UNUSED,
    byte_basis="frame",
    cut="interval",
    details=("sensor", "fwd_flags", "bwd_flags", "stage", "icmp_type", "icmp_code"),
    epoch_times=True,
    derive=_derive,
    derived_features=("duration", "bwd_packets", "bwd_frame_bytes"),
    exclude=_exclude,
)

UNSW_NB15 = Dialect(
    "unsw-nb15",
    "a table of the UNSW-NB15 data set",
    {
        **_COMMON,
        "id": d.ROW_NUMBER,
        "proto": d.PROTOCOL_NAME,
        "service": d.category("unsw_service", d.service_name),
        "sbytes": d.number("fwd_ip_bytes"),
        "dbytes": d.number("bwd_ip_bytes"),
        "stcpb": _SEQUENCE,
        "dtcpb": _SEQUENCE,
        **{
            letter + column: d.number(f"{side}_{key}", scale)
            for letter, side in (("s", "fwd"), ("d", "bwd"))
            for column, key, scale in (
                ("load", "argus_load", 1),
                ("loss", "argus_loss", 1),
                ("inpkt", "argus_gap", d.MILLISECONDS),
                ("jit", "argus_jitter", d.MILLISECONDS),
                ("win", "argus_window", 1),
                ("mean", "ip_mean.rounded", 1),
            )
        },
        "tcprtt": d.number("handshake_time", d.SECONDS),
        "synack": d.number("syn_to_synack_time", d.SECONDS),
        "ackdat": d.number("synack_to_ack_time", d.SECONDS),
        "transdepth": d.number("http_depth"),
        "responsebodylen": d.number("http_response_bytes"),
        "issmipsports": d.number("same_endpoints"),
        "isftplogin": d.number("ftp_login"),
        "ctftpcmd": d.number("ftp_command_flows"),
        "ctflwhttpmthd": d.number("http_method_flows"),
        "ctstatettl": d.number("state_and_ttl_class"),
        "ctsrvsrc": d.number("recent_same_service_source"),
        "ctsrvdst": d.number("recent_same_service_destination"),
        "ctdstltm": d.number("recent_same_destination"),
        "ctsrcltm": d.number("recent_same_source"),
        "ctsrcdportltm": d.number("recent_same_source_and_port"),
        "ctdstsportltm": d.number("recent_same_destination_source_port"),
        "ctdstsrcltm": d.number("recent_same_hosts"),
    },
    headerless=_headerless,
    signatures=(("sbytes", "ctsrvsrc"), ("sbytes", "ctstatettl"), ("sload", "smean", "transdepth")),
    aliases=_ALIASES,
    byte_basis="ip",
    epoch_times=True,
    derive=_derive,
)

BOT_IOT = Dialect(
    "bot-iot",
    "a table of the Bot-IoT data set",
    {
        **_COMMON,
        "pkseqid": d.ROW_NUMBER,
        "seq": _SEQUENCE,
        "proto": d.PROTOCOL_NAME,
        "flgs": d.category("argus_flags"),
        "subcategory": d.SECOND_LABEL,
        **dict.fromkeys(("smac", "dmac", "soui", "doui", "sco", "dco"), d.ADDRESS),
        "statenumber": d.number("bot_iot_state_code"),
        "protonumber": d.number("bot_iot_protocol_code"),
        "flgsnumber": d.number("bot_iot_flags_code"),
        **{
            name: d.number(f"merged_duration_{name}", d.SECONDS)
            for name in ("mean", "stddev", "sum", "min", "max")
        },
        "ninconnpsrcip": d.number("window_connections_source"),
        "ninconnpdstip": d.number("window_connections_destination"),
    },
    signatures=(("pkseqid", "stddev"), ("ninconnpsrcip", "ninconnpdstip")),
    aliases=_ALIASES,
    byte_basis="frame",
    epoch_times=True,
    derive=_derive,
)
