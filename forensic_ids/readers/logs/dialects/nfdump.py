"""nfdump's exports of NetFlow and IPFIX records, and of a Cisco ASA's events."""

from dataclasses import replace

import numpy as np

from forensic_ids.flows.protocols import ANY_ICMP, SYN, UDP
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.table import FURTHER, feature_column
from forensic_ids.readers.arrays import Categories, combinations
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.outcomes import first_that_holds, flags_from_letters, tcp_only

_PATH = ("router", "exporter", "in", "out", "dir")
_SAMPLED = (
    "Some records are marked as sampled. The collector has already multiplied their counts by the "
    "sampling rate, so they are estimates, and short flows may be missing."
)


def _is_event(cells: Cells, *names: str) -> Flags:
    return cells.category("event").where(lambda name: name.upper() in names)


def _from_firewall(cells: Cells) -> Flags:
    return _is_event(cells, "CREATE", "UPDATE", "DELETE", "DENIED")


def _observe(cells: Cells) -> set[str]:
    events = _from_firewall(cells)
    found = {"events": events, "flows": ~events, "sampled": cells.number("sampled") > 0}
    return {clue for clue, rows in found.items() if rows.any()}


def _together(parts: list[Categories]) -> Categories:
    codes, combined, _ = combinations(parts)
    return Categories(codes, ["/" + "/".join(values) for values in combined])


def _counts(cells: Cells, basis: str) -> dict[str, Floats]:
    """nfdump writes 0 for whatever the exporter did not count."""
    n, found = cells.number, {}
    ended = _is_event(cells, "UPDATE", "DELETE")
    for side, packets, volume, counted in (
        ("fwd", n("ipkt"), n("ibyt"), ended | ~_from_firewall(cells)),
        ("bwd", n("opkt"), n("obyt"), ended),
    ):
        found[f"{side}_packets"] = np.where(packets > 0, packets, np.nan)
        known = counted | (packets > 0) | (volume > 0)
        found[f"{side}_{basis}_bytes"] = np.where(known, volume, np.nan)
    return {feature_column(key): values for key, values in found.items()}


def _derive(cells: Cells, basis: str) -> dict[str, Values]:
    protocol, n = cells.core("protocol"), cells.number
    flags = cells.category("flags").numbers(flags_from_letters)
    flags = np.where(_is_event(cells, "CREATE", "DENIED"), SYN, np.where(flags > 0, flags, np.nan))
    # In CSV the destination port holds the type and the code. One below 256 may be either.
    packed = cells.core("dst_port")
    packed = np.where((packed == 0) | (packed > 255), packed, np.nan)
    packed = np.where(np.isnan(n("icmptype")), packed, n("icmptype") * 256 + n("icmpcode"))
    kind, code = np.divmod(np.where(np.isin(protocol, ANY_ICMP), packed % 65536, np.nan), 256)
    # A collector numbers its exporters anew in each file, so only the address is a name.
    path = [name for name in _PATH if name != "exporter" or "router" not in cells]
    stage = cells.category("event").renamed({"UPDATE": FURTHER, "DELETE": FURTHER}.get)
    return {
        **_counts(cells, basis),
        feature_column("dst_port"): d.destination_port(cells),
        "outcome": first_that_holds(
            (_is_event(cells, "DENIED"), "rejected"),
            (n("obyt") > 0, "answered"),
            (_is_event(cells, "DELETE") & (protocol == UDP), "unanswered"),
        ),
        "sensor": _together([cells.category(name) for name in path]),
        "fwd_flags": tcp_only(protocol, flags),
        "stage": stage,
        "estimated": np.where(n("sampled") > 0, 1, np.nan),
        "icmp_type": kind,
        "icmp_code": code,
        "_scope": _together([cells.category("router"), cells.category("exporter")]),
        "_settled": _from_firewall(cells).astype(float),
    }


def _refine(names: list[str], clues: frozenset[str]) -> Dialect:
    dialect = _ASA if "events" in clues and "flows" not in clues else NFDUMP
    return replace(dialect, notes=(*dialect.notes, _SAMPLED)) if "sampled" in clues else dialect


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
        "flags": d.TCP_FLAGS,
        "ipkt": d.number("fwd_packets"),
        "ibyt": d.number("fwd_ip_bytes"),
        "opkt": d.number("bwd_packets"),
        "obyt": d.number("bwd_ip_bytes"),
        **dict.fromkeys(_PATH, d.SENSOR),
        **dict.fromkeys(("icmptype", "icmpcode"), d.ICMP_FIELD),
        "event": d.EVENT_KIND,
        "sampled": d.helper("number", d.ABOUT_THE_LOG),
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
router: ra, ip4_router, routerIP
in: input_snmp, input
out: output_snmp, output
dir: direction
"""
    ),
    others=d.UNUSED,
    optional_fields=(
        *("src4_addr", "dst4_addr", "src6_addr", "dst6_addr", "src_port", "dst_port"),
        *("tcp_flags", "out_packets", "out_bytes", "icmp_type", "icmp_code"),
    ),
    byte_basis="ip",
    cut="interval",
    details=("sensor", "fwd_flags", "bwd_flags", "stage", "estimated", "icmp_type", "icmp_code"),
    joining="replies",
    derive=lambda cells: _derive(cells, "ip"),
    derived_features=("duration", "bwd_packets", "bwd_ip_bytes"),
    observe=_observe,
    refine=_refine,
)

# An ASA counts payload, and gives the time of the event in place of the last packet's.
_ASA = replace(
    NFDUMP,
    description="an nfdump export of a firewall's events",
    columns={
        **NFDUMP.columns,
        "te": d.TIME,
        "tevent": d.END,
        "ibyt": d.number("fwd_payload_bytes"),
        "obyt": d.number("bwd_payload_bytes"),
    },
    byte_basis="payload",
    derive=lambda cells: _derive(cells, "payload"),
    derived_features=("duration", "bwd_packets", "bwd_payload_bytes"),
)
