"""A group of flows as rows of the common flow table."""

import ipaddress
import socket
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forensic_ids.flows.capture.features import features, port
from forensic_ids.flows.capture.packets import Records
from forensic_ids.flows.capture.roles import OUTCOMES, openers, outcomes
from forensic_ids.flows.capture.tally import Tally
from forensic_ids.flows.table import CORE, feature_column


def flow_rows(openings: Records, totals: Tally, clock_offset: float) -> pa.Table:
    opener = openers(openings, totals)
    values = features(openings, totals, opener)
    untimed = totals.flows["has_untimed"]
    start = totals.flows["earliest"] // 1000 - round(clock_offset * 1e6)
    numbers = {
        "record": openings["number"],
        "last_record": totals.flows["last_number"],
        "start": start,
        "clock": start,
        "duration": values["duration"] / 1e6,
        "src_port": port(openings, opener),
        "dst_port": values["dst_port"],
        "protocol": openings["protocol"],
        "fwd_packets": values["fwd_packets"],
        "bwd_packets": values["bwd_packets"],
        "fwd_bytes": values["fwd_payload_bytes"],
        "bwd_bytes": values["bwd_payload_bytes"],
    }
    columns = {field.name: pa.nulls(len(openings), field.type) for field in CORE}
    for name, column in numbers.items():
        missing = untimed if name in ("start", "clock") else np.isnan(column)
        columns[name] = _numbers(column, missing, CORE.field(name).type)
    columns["src_ip"] = _addresses(openings, opener)
    columns["dst_ip"] = _addresses(openings, 1 - opener)
    columns["outcome"] = _texts([OUTCOMES[i] for i in outcomes(openings, totals, opener).tolist()])
    for key, column in values.items():
        columns[feature_column(key)] = _numbers(column, np.isnan(column), pa.float64())
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))


# These build arrays from buffers because `pa.array` imports pandas, which takes as long as
# reading a gigabyte of packets.
def _numbers(values: NDArray[Any], missing: NDArray[np.bool_], kind: pa.DataType) -> pa.Array:
    stored = "f8" if kind == pa.float64() else f"i{kind.byte_width}"
    valid = None
    if missing.any():
        values = np.where(missing, 0, values)
        valid = pa.py_buffer(np.packbits(~missing, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values, stored))
    return pa.Array.from_buffers(kind, len(values), [valid, data])


def _texts(texts: Sequence[str]) -> pa.Array:
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer("".join(texts).encode("ascii"))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def _addresses(openings: Records, side: NDArray[np.intp]) -> pa.Array:
    halves = [
        np.where(side, openings[f"dst_{half}"], openings[f"src_{half}"]) for half in ("high", "low")
    ]
    packed = np.stack(halves, axis=1).astype(">i8").view("V16").ravel().tolist()
    return _texts(
        [
            socket.inet_ntoa(address[12:]) if version == 4 else _ipv6_text(address)
            for address, version in zip(packed, openings["version"].tolist(), strict=True)
        ]
    )


def _ipv6_text(address: bytes) -> str:
    # C libraries differ only on addresses that start with 96 zero bits.
    if address.startswith(bytes(12)):
        return str(ipaddress.IPv6Address(address))
    return socket.inet_ntop(socket.AF_INET6, address)
