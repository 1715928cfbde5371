"""A table whose columns are keys of the feature catalogue, in the catalogue's units."""

import numpy as np

from forensic_ids.flows.meanings.packets import packet_features
from forensic_ids.flows.protocols import ACK, PSH, RST, SYN
from forensic_ids.readers.logs import outcomes
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.source import fold


def _derive(cells: Cells) -> dict[str, Values]:
    bits = {"syn": SYN, "rst": RST, "psh": PSH, "ack": ACK}
    flags = np.sum([bit * np.sign(cells.number(f"{n}packets")) for n, bit in bits.items()], axis=0)
    sent, replies = cells.number("fwdpackets"), cells.number("bwdpackets")
    backward = outcomes.reply_flags(flags, sent, replies)
    return {"outcome": outcomes.from_flags(cells.core("protocol"), flags, backward, replies)}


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
    byte_basis="payload",
    derive=_derive,
)
