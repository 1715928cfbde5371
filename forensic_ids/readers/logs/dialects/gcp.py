"""Google Cloud's VPC flow logs, with a record for each direction and each end that reports."""

import numpy as np
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.arrays import Categories, to_arrow
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import firewalls as f
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.source import fold

_FIELDS = {
    "connection.src_ip": "src",
    "connection.dest_ip": "dst",
    "connection.src_port": "sport",
    "connection.dest_port": "dport",
    "connection.protocol": "proto",
    **{name: fold(name) for name in ("start_time", "end_time", "reporter", "disposition")},
    **{name: fold(name) for name in ("packets_sent", "bytes_sent", "packets_dropped")},
}


def _derive(cells: Cells) -> dict[str, Values]:
    """A reply is reported by the same machine as its request, in the other role."""
    reporter = cells.category("reporter").renamed(str.upper)
    by_source = to_arrow(reporter.where(lambda it: it.startswith("SRC")))
    gateway = reporter.renamed(lambda it: "gateway" if it.endswith("GATEWAY") else None).to_arrow()
    sensor = d.together(pc.if_else(by_source, cells.text("src"), cells.text("dst")), gateway)
    packets = np.fmax(cells.number("packetssent"), cells.number("packetsdropped"))
    return {
        feature_column("fwd_packets"): packets,
        feature_column("dst_port"): d.destination_port(cells),
        "sensor": sensor,
        "estimated": np.ones(len(packets)),
        "_scope": Categories.of(sensor),
        "_blocked": f.is_one_of(cells, "disposition", "dropped").astype(float),
    }


def _exclude(cells: Cells) -> dict[str, Flags]:
    reported = f.is_one_of(cells, "reporter", "src", "dest", "src_gateway", "dest_gateway")
    return {
        "an entry without the reporter field that every flow record has": ~reported,
        **f.damaged(cells),
    }


GCP = Dialect(
    "gcp-vpc",
    "a Google Cloud VPC flow log",
    {
        **f.ENDS,
        "starttime": d.START,
        "endtime": d.END,
        "packetssent": d.number("fwd_packets"),
        "bytessent": d.number("fwd_payload_bytes"),
        "packetsdropped": d.helper("number", d.FIREWALL_ACTION.reason),
        "disposition": d.FIREWALL_ACTION,
        "reporter": d.SENSOR,
        "labels": d.UNUSED,
    },
    signatures=(("src", "dst", "reporter", "starttime"),),
    aliases={
        fold(envelope + field): name
        for field, name in _FIELDS.items()
        for envelope in ("", "jsonPayload.")
    },
    others=d.UNUSED,
    optional_fields=tuple(f"jsonPayload.{field}" for field in _FIELDS),
    byte_basis="payload",
    cut="interval",
    details=("sensor", "estimated"),
    notes=(
        "Google samples packets and estimates the counts from the sample, so short flows may be "
        "missing, or seen in one direction only.",
    ),
    joining="replies",
    derive=_derive,
    derived_features=("duration", "bwd_packets", "bwd_payload_bytes"),
    exclude=_exclude,
)
