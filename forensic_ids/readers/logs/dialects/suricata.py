"""Suricata's eve.json: its flow events, and the alerts that belong to them."""

from dataclasses import replace
from functools import partial

import numpy as np

from forensic_ids.flows.protocols import ACK, TCP
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.table import SO_FAR, feature_column
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.outcomes import from_flags, has, tcp_only, unless

NO_FLOW = "an event that is neither a flow nor an alert"

_OPTIONAL = """flow_id src_ip src_port dest_ip dest_port proto app_proto direction flow.start
flow.end flow.pkts_toserver flow.pkts_toclient flow.bytes_toserver flow.bytes_toclient
flow.state tcp.tcp_flags tcp.tcp_flags_ts tcp.tcp_flags_tc icmp_type icmp_code alert.signature
netflow.start netflow.end netflow.pkts netflow.bytes"""
_EVENTS = ("flow", "netflow", "alert")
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


def _of_any_event(cells: Cells) -> dict[str, Values]:
    return {
        "alerts": cells.category("alertsignature").renamed(lambda text: " ".join(text.split())),
        "stage": cells.category("eventtype").renamed({"alert": SO_FAR}.get),
        "sensor": cells.category("host"),
        "icmp_type": cells.number("icmptype") % 256,
        "icmp_code": cells.number("icmpcode") % 256,
    }


def _derive_netflow(cells: Cells) -> dict[str, Values]:
    flags = cells.category("tcptcpflags").numbers(_hexadecimal)
    return {
        **_of_any_event(cells),
        "fwd_flags": tcp_only(cells.core("protocol"), flags),
        "_scope": cells.category("flowid"),
    }


def _derive(cells: Cells) -> dict[str, Values]:
    forward, backward = (
        cells.category(name).numbers(_hexadecimal) for name in ("tcptcpflagsts", "tcptcpflagstc")
    )
    protocol, replies = cells.core("protocol"), cells.number("flowpktstoclient")
    is_alert = cells.category("eventtype").where(lambda kind: kind == "alert")
    # An ICMP error about a flow counts among its replies, but sets no flag and leaves it new.
    is_new = cells.category("flowstate").where(lambda state: state == "new")
    only_errors = np.where(protocol == TCP, (backward == 0) & ~has(forward, ACK), is_new)
    outcome = unless(
        from_flags(protocol, forward, backward, replies), (only_errors & (replies > 0), "rejected")
    )
    to_client: Floats = cells.category("direction").numbers(lambda way: way == "to_client")
    # Before version 7 an alert does not say whether its source is the client or the server.
    unoriented = is_alert & ~cells.category("direction").where(bool)
    return {
        **{feature_column(k): np.where(unoriented, np.nan, cells.number(n)) for n, k in _COUNTS},
        "outcome": outcome,
        **_of_any_event(cells),
        "fwd_flags": tcp_only(protocol, forward),
        "bwd_flags": tcp_only(protocol, backward),
        feature_column("fwd_tcp_flags"): forward,
        feature_column("bwd_tcp_flags"): backward,
        "_flow_id": cells.category("flowid"),
        "_is_alert": is_alert.astype(float),
        "_to_client": to_client,
    }


def _ties(cells: Cells) -> dict[str, Values]:
    return {"uid": cells.text("flowid"), "service": cells.category("appproto").renamed(d.services)}


def _exclude(cells: Cells, kinds: tuple[str, ...]) -> dict[str, Flags]:
    kind = cells.category("eventtype")
    return {
        NO_FLOW: kind.where(lambda it: it not in _EVENTS),
        "a netflow event, in a log that has flow events": kind.where(lambda it: it not in kinds),
    }


def _observe(cells: Cells) -> set[str]:
    kinds = cells.category("eventtype")
    return {f"{kind} events" for kind in _EVENTS if kinds.where(kind.__eq__).any()}


def _refine(names: list[str], clues: frozenset[str]) -> Dialect:
    """Suricata can log a flow as one event, as a netflow event each way, or as both."""
    if "netflow events" not in clues:
        return SURICATA
    return _BOTH if "flow events" in clues else _NETFLOW


_COMMON = {
    "timestamp": d.LOGGED,
    "flowid": d.helper("category", "an identifier"),
    "eventtype": d.EVENT_KIND,
    "host": d.SENSOR,
    "alertsignature": d.helper("category", "it belongs to an alert"),
    "srcip": d.SRC_IP,
    "srcport": d.SRC_PORT,
    "destip": d.DST_IP,
    "destport": d.DST_PORT,
    "proto": d.PROTOCOL,
    "appproto": d.category("suricata_service", d.service_name),
    **dict.fromkeys(("icmptype", "icmpcode"), d.ICMP_FIELD),
}

SURICATA = Dialect(
    "suricata-eve",
    "a Suricata event log",
    {
        **_COMMON,
        "direction": d.helper("category", "it belongs to an alert"),
        "flowstart": d.START,
        "flowend": d.END,
        "flowstate": d.helper("category", "it decides the outcome"),
        **{name: d.number(key) for name, key in _COUNTS},
        "tcptcpflagsts": d.TCP_FLAGS,
        "tcptcpflagstc": d.TCP_FLAGS,
    },
    signatures=tuple(("timestamp", "eventtype", name) for name in ("flowid", "stats")),
    others=d.UNUSED,
    optional_fields=tuple(_OPTIONAL.split()),
    byte_basis="frame",
    cut="connection",
    details=("sensor", "fwd_flags", "bwd_flags", "stage", "icmp_type", "icmp_code"),
    ties=d.Ties(("uid", "service"), _ties),
    joining="alerts",
    derive=_derive,
    derived_features=("duration", "fwd_tcp_flags", "bwd_tcp_flags"),
    exclude=partial(_exclude, kinds=_EVENTS),
    observe=_observe,
    refine=_refine,
)
_BOTH = replace(SURICATA, exclude=partial(_exclude, kinds=("flow", "alert")))
_NETFLOW = replace(
    SURICATA,
    description="a Suricata log of netflow events",
    columns={
        **_COMMON,
        "netflowstart": d.START,
        "netflowend": d.END,
        "netflowpkts": d.number("fwd_packets"),
        "netflowbytes": d.number("fwd_frame_bytes"),
        "tcptcpflags": d.TCP_FLAGS,
    },
    joining="replies",
    derive=_derive_netflow,
    derived_features=("duration", "bwd_packets", "bwd_frame_bytes"),
)
