"""Connections in the Elastic Common Schema, as documents or as Kibana's CSV.

The schema does not say what a byte count includes or what a record covers. The name of the data
set does, so that selects the variant.
"""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from forensic_ids.flows.protocols import ANY_ICMP
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.summary import ByteBasis
from forensic_ids.flows.table import SO_FAR, feature_column
from forensic_ids.readers.arrays import Categories, present
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import firewalls as f
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.dialects.fortigate import is_running
from forensic_ids.readers.logs.dialects.zeek import ZEEK
from forensic_ids.readers.logs.outcomes import OUTCOMES, first_that_holds, unless
from forensic_ids.readers.logs.source import fold

_BASES: dict[ByteBasis, str] = {
    "ip": r"zeek\.connection|fortinet.*|aws\.vpcflow|netflow.*",
    "frame": r"panw.*|suricata.*|(network_traffic\.)?flow",
    "payload": r"gcp\.vpcflow",
}
_ONE_WAY = r"(aws|gcp)\.vpcflow|netflow.*"
_PACKETS = r"iptables.*|pfsense.*"
_NO_CONNECTIONS = (
    r"(zeek|corelight)\.(?!conn(ection)?$).*|network_traffic\.(?!flow$).*|"
    r"(.*\.)?(dns|http|tls|ssl|icmp|dhcpv4|alert|access|auth|security)"
)
_LOG_TYPES = ("suricataeveeventtype", "panwpanostype", "fortinetfirewalltype")
_DENIED = r"(?i)den(y|ied)|drop|block|reject"
# The canonical names of Zeek's own fields, so that its states are read in one place.
_ALIASES = """
src: source.ip
dst: destination.ip
sport: source.port
dport: destination.port
proto: network.transport
ipproto: network.iana_number
origpkts: source.packets
resppkts: destination.packets
connstate: zeek.connection.state, connection.state
history: zeek.connection.history, connection.history
dataset: event.dataset
eventtype: event.type
interface: aws.vpcflow.interface_id
observer: observer.name, observer.hostname
"""
_OPTIONAL = """event.start event.end event.duration source.port destination.port source.bytes
destination.bytes source.packets destination.packets"""


def _of_dataset(cells: Cells, pattern: str) -> Flags:
    names = Categories.of(pc.coalesce(cells.text("dataset"), cells.text("datastreamdataset")))
    return names.where(lambda name: re.fullmatch(pattern, name))


def _observe(cells: Cells) -> set[str]:
    n = cells.number
    two_way = (n("resppkts") >= 0) | (n("destinationbytes") >= 0)
    counted = two_way | (n("origpkts") >= 0) | (n("sourcebytes") >= 0)
    found: dict[str, Flags] = {basis: _of_dataset(cells, it) for basis, it in _BASES.items()}
    found["no basis"] = counted & ~np.any([*found.values()], axis=0)
    found["one way"] = ~two_way & (counted | _of_dataset(cells, _ONE_WAY))
    found["two ways"] = two_way
    found["packets"] = _of_dataset(cells, _PACKETS)
    found["intervals"] = _of_dataset(cells, _ONE_WAY)
    found["no start"] = ~present(cells.text("eventstart")) & ~_of_dataset(cells, ".*conn(ection)?")
    return {clue for clue, rows in found.items() if rows.any()}


def _time_lag(cells: Cells) -> Floats:
    """Elastic gives the time of a FortiGate's log entry as the start."""
    return np.where(_of_dataset(cells, "fortinet.*"), cells.number("eventduration") / 1e9, 0)


def _derive(cells: Cells, basis: ByteBasis | None) -> dict[str, Values]:
    assert ZEEK.derive
    n, as_zeek = cells.number, ZEEK.derive(cells)
    protocol, by_state = as_zeek["protocol"], as_zeek["outcome"]
    assert isinstance(protocol, np.ndarray) and isinstance(by_state, Categories)
    denied = np.any(
        [
            cells.category(it).where(re.compile(_DENIED).search)
            for it in ("eventtype", "eventaction")
        ],
        axis=0,
    )
    is_open = f.is_one_of(cells, "flowfinal", "false")
    is_open |= f.is_one_of(cells, "eventaction", "flow_started", "flow-creation")
    is_open |= _of_dataset(cells, "fortinet.*") & is_running(n("eventcode"))
    outcome = f.session_outcome(
        *(protocol, n("origpkts"), n("resppkts"), n("destinationbytes"), basis),
        denied=denied,
        is_open=is_open,
    )
    has_state = present(cells.text("connstate"))
    sent = cells.category("iptablestcpflags"), cells.category("pfsensetcpflags")
    follows = np.any([it.where(lambda flags: re.search("A|^[FR]", flags)) for it in sent], axis=0)
    of_zeek = _of_dataset(cells, "zeek.*") | has_state
    icmp_type = np.fmax(n("icmptype"), np.where(of_zeek, cells.core("src_port"), np.nan))
    return {
        "protocol": protocol,
        feature_column("protocol"): protocol,
        feature_column("dst_port"): d.destination_port(cells),
        "outcome": unless(
            outcome,
            (follows, "partial"),
            *((has_state & by_state.where(name.__eq__), name) for name in OUTCOMES),
        ),
        "stage": first_that_holds((is_open, SO_FAR)),
        "icmp_type": np.where(np.isin(protocol, ANY_ICMP) & (icmp_type < 256), icmp_type, np.nan),
        "sensor": (sensor := d.together(*map(cells.text, ("dataset", "observer", "interface")))),
        "_scope": Categories.of(sensor),
        "_blocked": denied.astype(float),
    }


def _exclude(cells: Cells) -> dict[str, Flags]:
    other = _of_dataset(cells, _NO_CONNECTIONS) | f.is_one_of(cells, "eventkind", "alert", "metric")
    for name in _LOG_TYPES:
        other |= ~f.is_one_of(cells, name, "", "-", "flow", "traffic")
    other |= cells.category("eventcategory").where(lambda it: it.strip("-") and "network" not in it)
    return {"an event that does not describe a connection": other | ~cells.has_ends()}


def _refine(names: list[str], clues: frozenset[str]) -> Dialect:
    bases = [basis for basis in _BASES if basis in clues]
    basis = bases[0] if len(bases) == 1 and "no basis" not in clues else None
    dialect, notes = _variant(basis), []
    if not basis and clues & {"one way", "two ways"}:
        notes.append("The export does not show whether its byte counts include headers.")
    if "no start" in clues:
        notes.append(
            "Where a record has no event.start, its @timestamp is used as the start, though "
            "some sources log a connection when it ends."
        )
    # Kibana's formats give milliseconds, and Security Onion seconds, where the schema has ns.
    if d.SIZES_WITH_UNITS in clues or "connectionstate" in map(fold, names):
        unread = d.unread("the export does not show its unit")
        dialect = replace(dialect, columns={**dialect.columns, "eventduration": unread})
        notes.append(
            "The field event.duration was not read, because the export does not show its unit."
        )
    if "packets" in clues or "intervals" in clues or "one way" in clues:
        dialect = replace(dialect, cut="unknown" if "two ways" in clues else "interval")
    if "one way" in clues and not clues & {"two ways", "packets"}:
        replies = ("bwd_packets", *[f"bwd_{basis}_bytes"] * bool(basis))
        derived = (*dialect.derived_features, *replies)
        dialect = replace(dialect, joining="replies", derived_features=derived)
    return replace(dialect, notes=tuple(notes))


def _variant(basis: ByteBasis | None) -> Dialect:
    columns = {
        "sourcebytes": d.byte_count("size", "fwd", basis),
        "destinationbytes": d.byte_count("size", "bwd", basis),
    }
    return replace(ECS, columns={**ECS.columns, **columns}, byte_basis=basis, derive=_DERIVE[basis])


_DERIVE = {basis: partial(_derive, basis=basis) for basis in (*_BASES, None)}

ECS = Dialect(
    "ecs",
    "a log in Elastic's field names (ECS)",
    {
        **f.ENDS,
        "ipproto": d.helper("number", "it repeats the protocol"),
        "eventstart": d.START,
        "timestamp": d.LOGGED,
        "eventend": d.END,
        "eventduration": d.number("duration", 1e-3),
        "origpkts": d.number("fwd_packets"),
        "resppkts": d.number("bwd_packets"),
        "sourcebytes": d.byte_count("size", "fwd", None),
        "destinationbytes": d.byte_count("size", "bwd", None),
        "connstate": d.category("zeek_state", d.state_name),
        "icmptype": f.HEADER_FIELD,
        "eventcode": d.helper("number", d.EVENT_KIND.reason),
        **dict.fromkeys(("history", "iptablestcpflags", "pfsensetcpflags"), d.EVENT_KIND),
        **dict.fromkeys(
            ("eventkind", "eventcategory", "eventtype", "flowfinal", *_LOG_TYPES), d.EVENT_KIND
        ),
        **dict.fromkeys(("dataset", "datastreamdataset", "observer", "interface"), d.SENSOR),
        "eventaction": d.FIREWALL_ACTION,
        "labels": d.UNUSED,
    },
    signatures=tuple(
        ("source.ip", "destination.ip", name)
        for name in ("@timestamp", "event.start", "source.bytes", "network.transport")
    ),
    aliases=d.spellings(_ALIASES),
    others=d.UNUSED,
    optional_fields=tuple(_OPTIONAL.split()),
    cut="connection",
    details=("sensor", "stage", "icmp_type"),
    decimal_mark=".",
    time_lag=_time_lag,
    derive=_DERIVE[None],
    derived_features=("duration",),
    exclude=_exclude,
    observe=_observe,
    refine=_refine,
)
