"""A group of flows as rows of the common flow table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forensic_ids.flows.table import CORE, feature_column
from forensic_ids.readers.capture.addresses import address_text
from forensic_ids.readers.capture.features import features, port
from forensic_ids.readers.capture.packets import Bytes, Records
from forensic_ids.readers.capture.roles import OUTCOMES, openers, outcomes
from forensic_ids.readers.capture.totals import Totals


def flow_rows(openings: Records, totals: Totals, clock_offset: float) -> pa.Table:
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
    columns["src_ip"] = _texts(*address_text(openings, opener))
    columns["dst_ip"] = _texts(*address_text(openings, 1 - opener))
    columns["outcome"] = _chosen(OUTCOMES, outcomes(openings, totals, opener))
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


def _texts(bounds: NDArray[np.int32], characters: Bytes) -> pa.Array:
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(characters)]
    return pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)


def _chosen(choices: Sequence[str], positions: NDArray[np.int64]) -> pa.Array:
    padded = np.array(choices, "S")[positions]
    bounds = np.concatenate([[0], np.strings.str_len(padded).cumsum()]).astype(np.int32)
    characters = padded.view(np.uint8)
    return _texts(bounds, characters[characters > 0])
