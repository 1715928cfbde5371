"""The tables that `fids export flows` and `fids export connections` write."""

from dataclasses import replace
from typing import get_args

import numpy as np

from forensic_ids.flows.summary import ByteBasis
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.outcomes import OUTCOMES

_ICMP = {"icmptype": "icmp_type", "icmpcode": "icmp_code"}
_MIXED = (
    "Its rows do not all say that they count bytes in the same way, so it is not known whether "
    "the byte counts include headers."
)


def _derive(cells: Cells) -> dict[str, Values]:
    return {
        "outcome": cells.category("outcome").renamed(lambda it: it if it in OUTCOMES else None),
        "sensor": cells.category("evidence"),
        feature_column("dst_port"): d.destination_port(cells),
        **{detail: cells.number(name) % 256 for name, detail in _ICMP.items()},
    }


def _observe(cells: Cells) -> set[str]:
    bases = cells.category("bytebasis")
    counted = ~np.isnan(cells.number("fwdbytes")) | ~np.isnan(cells.number("bwdbytes"))
    found = {basis: bases.where(basis.__eq__) for basis in get_args(ByteBasis)}
    found["no basis"] = ~np.any([*found.values()], axis=0)
    return {clue for clue, rows in found.items() if (rows & counted).any()}


def _refine(names: list[str], clues: frozenset[str]) -> Dialect:
    bases = [basis for basis in get_args(ByteBasis) if basis in clues]
    basis = bases[0] if len(bases) == 1 and "no basis" not in clues else None
    sizes = {f"{side}bytes": d.byte_count("number", side, basis) for side in ("fwd", "bwd")}
    return replace(
        FIDS_EXPORT,
        columns={**FIDS_EXPORT.columns, **sizes},
        byte_basis=basis,
        cut="connection" if "connection" in names else "unknown",
        notes=(_MIXED,) if bases and not basis else (),
    )


FIDS_EXPORT = Dialect(
    "fids-export",
    "a table of flows or connections that fids exported",
    {
        "evidence": d.SENSOR,
        "start": d.START,
        "startaswritten": d.LOGGED,
        "duration": d.number("duration", d.SECONDS),
        "srcip": d.SRC_IP,
        "srcport": d.SRC_PORT,
        "dstip": d.DST_IP,
        "dstport": d.DST_PORT,
        "protocol": d.PROTOCOL,
        "fwdpackets": d.number("fwd_packets"),
        "bwdpackets": d.number("bwd_packets"),
        "bytebasis": d.helper("category", d.ABOUT_THE_LOG),
        "outcome": d.helper("category", "fids worked it out from other fields"),
        "alerts": d.ALERTS,
        "label": d.LABEL,
        **dict.fromkeys(_ICMP, d.ICMP_FIELD),
        **dict.fromkeys(("score", "verdict", "attacktype"), d.unread("it is a model's verdict")),
    },
    signatures=(("srcip", "dstip", "fwdbytes", "bytebasis"),),
    aliases={"time": "start"},
    others=d.UNUSED,
    details=("sensor", *_ICMP.values()),
    derive=_derive,
    observe=_observe,
    refine=_refine,
)
