"""Suricata's eve.json: its flow events, and the alerts that belong to them."""

import numpy as np

from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Role, Values
from forensic_ids.readers.logs.outcomes import from_flags

_OPTIONAL = """flow_id src_ip src_port dest_ip dest_port proto app_proto direction flow.start
flow.end flow.pkts_toserver flow.pkts_toclient flow.bytes_toserver flow.bytes_toclient
tcp.tcp_flags_ts tcp.tcp_flags_tc alert.signature"""
_COUNTS = (
    ("flowpktstoserver", "fwd_packets"),
    ("flowpktstoclient", "bwd_packets"),
    ("flowbytestoserver", "fwd_frame_bytes"),
    ("flowbytestoclient", "bwd_frame_bytes"),
)


def _hexadecimal(written: str) -> float:
    try:
        return int(written, 16) % 256
    except ValueError:
        return np.nan


def _derive(cells: Cells) -> dict[str, Values]:
    forward, backward = (
        cells.category(name).numbers(_hexadecimal) for name in ("tcptcpflagsts", "tcptcpflagstc")
    )
    replies = cells.number("flowpktstoclient")
    is_alert = cells.category("eventtype").where(lambda kind: kind == "alert")
    outcome = from_flags(cells.core("protocol"), forward, backward, replies)
    to_client: Floats = cells.category("direction").numbers(lambda way: way == "to_client")
    # Before version 7 an alert does not say whether its source is the client or the server.
    unoriented = is_alert & ~cells.category("direction").where(bool)
    return {
        **{feature_column(k): np.where(unoriented, np.nan, cells.number(n)) for n, k in _COUNTS},
        "outcome": outcome,
        "alerts": cells.category("alertsignature").renamed(lambda text: " ".join(text.split())),
        feature_column("fwd_tcp_flags"): forward,
        feature_column("bwd_tcp_flags"): backward,
        "_flow_id": cells.category("flowid"),
        "_is_alert": is_alert.astype(float),
        "_to_client": to_client,
    }


def _exclude(cells: Cells) -> dict[str, Flags]:
    other = cells.category("eventtype").where(lambda kind: kind not in ("flow", "alert"))
    return {"an event that is neither a flow nor an alert": other}


SURICATA = Dialect(
    "suricata-eve",
    "a Suricata event log",
    {
        "timestamp": Role("time", "logged", reason="a time"),
        "flowid": d.helper("category", "an identifier"),
        "eventtype": d.helper("category", "it names the kind of event"),
        "direction": d.helper("category", "it belongs to an alert"),
        "alertsignature": d.helper("category", "it belongs to an alert"),
        "srcip": d.SRC_IP,
        "srcport": d.SRC_PORT,
        "destip": d.DST_IP,
        "destport": d.DST_PORT,
        "proto": d.PROTOCOL,
        "appproto": d.category("suricata_service", d.service_name),
        "flowstart": d.START,
        "flowend": d.END,
        **{name: d.number(key) for name, key in _COUNTS},
        "tcptcpflagsts": d.helper("category", "it is read as a number"),
        "tcptcpflagstc": d.helper("category", "it is read as a number"),
    },
    signatures=tuple(("timestamp", "eventtype", name) for name in ("flowid", "stats")),
    others=d.UNUSED,
    optional_fields=tuple(_OPTIONAL.split()),
    byte_basis="frame",
    joining="alerts",
    derive=_derive,
    derived_features=("duration", "fwd_tcp_flags", "bwd_tcp_flags"),
    exclude=_exclude,
)
