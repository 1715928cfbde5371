"""A table whose columns are keys of the feature catalogue, in the catalogue's units."""

import numpy as np

from forensic_ids.flows.logs import outcomes
from forensic_ids.flows.logs.dialects import dialect as d
from forensic_ids.flows.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.flows.logs.source import Floats, fold
from forensic_ids.flows.meanings.packets import packet_features


def _derive(cells: Cells) -> dict[str, Values]:
    def flags(side: str) -> Floats:
        bits = {"syn": outcomes.SYN, "rst": outcomes.RST, "ack": outcomes.ACK}
        seen = [bit * np.sign(cells.number(f"{side}{flag}packets")) for flag, bit in bits.items()]
        total: Floats = np.sum(seen, axis=0)
        return total

    protocol, replies = cells.core("protocol"), cells.number("bwdpackets")
    return {"outcome": outcomes.from_flags(protocol, flags("fwd"), flags("bwd"), replies)}


NATIVE = Dialect(
    "fids-table",
    "a table of fids's own features",
    {
        **{fold(feature.key): d.number(feature.key) for feature in packet_features()},
        "start": d.START,
        "srcip": d.SRC_IP,
        "srcport": d.SRC_PORT,
        "dstip": d.DST_IP,
        "dstport": d.DST_PORT,
        "protocol": d.PROTOCOL,
    },
    signatures=(("fwdpackets", "fwdpayloadbytes", "fwdipbytes", "gapmean"),),
    byte_basis="ip",
    derive=_derive,
)
