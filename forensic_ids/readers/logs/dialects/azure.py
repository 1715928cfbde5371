"""The flow tuples of Azure's NSG flow logs, versions 1 and 2, and of its VNet flow logs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.protocols import SYN
from forensic_ids.flows.table import FURTHER, feature_column
from forensic_ids.readers.arrays import Categories
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import firewalls as f
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, LineFormat, Values
from forensic_ids.readers.logs.fields import Places, are_digits, only
from forensic_ids.readers.logs.outcomes import first_that_holds, tcp_only

_COUNTS = ("packets sent", "bytes sent", "packets received", "bytes received")
_COUNTERS = f.counters("frame", "packetssent", "packetsreceived", "bytessent", "bytesreceived")
_PROTOCOLS = {"T": "6", "U": "17"}


def _fields(lines: pa.Array) -> dict[str, pa.Array]:
    """A VNet tuple has a protocol number, and its state in the place of NSG's decision."""
    places = Places(lines, ",")
    protocol = places.at(5)
    of_vnet = are_digits(protocol)
    state = places.at(np.where(of_vnet, 7, 8))
    return {
        **{name: places.at(at) for at, name in enumerate(("time", "src", "dst", "sport", "dport"))},
        "proto": Categories.of(protocol).renamed(lambda it: _PROTOCOLS.get(it, it)).to_arrow(),
        "decision": pc.coalesce(only(places.at(7), ~of_vnet), state),
        "flow state": state,
        **{name: places.at(at) for at, name in enumerate(_COUNTS, 9)},
        "mac": pa.nulls(len(lines), pa.string()),
    }


def _derive(cells: Cells) -> dict[str, Values]:
    protocol, denied = cells.core("protocol"), f.is_one_of(cells, "decision", "d")
    goes_on = f.is_one_of(cells, "flowstate", "c", "e")
    sent, replies, _, reply_bytes = map(cells.number, _COUNTERS)
    # An update counts only what is new, so it can show a reply but never the lack of one.
    answered = f.session_outcome(
        protocol, sent, replies, reply_bytes, "frame", denied=denied, is_open=goes_on
    ).where("answered".__eq__)
    return {
        **{
            feature_column(role.feature or ""): np.where(goes_on, cells.number(name), np.nan)
            for name, role in _COUNTERS.items()
        },
        feature_column("dst_port"): d.destination_port(cells),
        "outcome": first_that_holds((denied, "rejected"), (answered, "answered")),
        "stage": first_that_holds((goes_on, FURTHER)),
        "fwd_flags": tcp_only(protocol, np.where(goes_on, np.nan, SYN)),
        "sensor": cells.category("mac"),
    }


AZURE = Dialect(
    "azure-flow",
    "an Azure NSG or VNet flow log",
    {
        **f.ENDS,
        **_COUNTERS,
        "time": d.START,
        "decision": d.FIREWALL_ACTION,
        "flowstate": d.EVENT_KIND,
        "mac": d.SENSOR,
    },
    signatures=(("time", "src", "dst", "decision", "flowstate", "mac"),),
    lines=LineFormat(r"^\d{9,13},[\w.:]+,[\w.:]+,\d*,\d*,\w{1,3},[IO],[A-E]\b", _fields),
    others=d.UNUSED,
    byte_basis="frame",
    cut="interval",
    details=("sensor", "fwd_flags", "stage"),
    notes=(
        "Azure logs the start of a connection without counts. Each later tuple counts what has "
        "passed since the one before, and has the time of that update.",
    ),
    epoch_times=True,
    derive=_derive,
    exclude=f.damaged,
)
