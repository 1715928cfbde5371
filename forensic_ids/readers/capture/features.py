"""The catalogue's features, from a group's totals. NaN stands for what a flow does not have."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forensic_ids.flows.meanings.packets import TCP_FLAGS
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.flows.rows import Floats
from forensic_ids.readers.capture.packets import Records
from forensic_ids.readers.capture.totals import (
    ACTIVE,
    GAP,
    IDLE,
    PAYLOAD,
    SIDE_GAP,
    SIDE_PAYLOAD,
    Totals,
)

Named = Iterator[tuple[str, NDArray[Any]]]

_PER_MICROSECOND, _PER_SECOND = 1e3, 1e9


def port(openings: Records, side: NDArray[np.intp]) -> Floats:
    ports = np.where(side, openings["dst_port"], openings["src_port"])
    return np.where(np.isin(openings["protocol"], (TCP, UDP)) & (ports >= 0), ports, np.nan)


def features(openings: Records, totals: Totals, opener: NDArray[np.intp]) -> dict[str, Floats]:
    rows = np.arange(len(opener))
    flows = totals.flows
    # Multiplying by `timed` blanks whatever rests on the clock, where a packet has no time.
    timed = np.where(flows["has_untimed"], np.nan, 1.0)
    span = (flows["latest"] - flows["earliest"]) * timed
    seconds = np.where(span > 0, span / _PER_SECOND, np.nan)
    payload = totals.series[:, PAYLOAD]

    values = {
        "dst_port": port(openings, 1 - opener),
        "protocol": openings["protocol"],
        "duration": span / _PER_MICROSECOND,
        "payload_variance": _variance(payload),
        "payload_bytes_per_s": payload["total"] / seconds,
        "ip_min": flows["ip_min"],
        "ip_max": flows["ip_max"],
        **dict(_sizes("", payload, seconds)),
        **dict(_flags("", totals.sides["flags"][:, 0] + totals.sides["flags"][:, 1])),
    }
    for name, index in (("gap", GAP), ("active", ACTIVE), ("idle", IDLE)):
        values.update(_times(name, totals.series[:, index], timed))
    for bit, flag in enumerate(TCP_FLAGS):
        values[f"first_packet_{flag}"] = flows["first_flags"] >> bit & 1
    for name, side in (("fwd", opener), ("bwd", 1 - opener)):
        payload = totals.series.take(rows * totals.series.shape[1] + SIDE_PAYLOAD + side)
        gaps = totals.series.take(rows * totals.series.shape[1] + SIDE_GAP + side)
        values.update(_sizes(f"{name}_", payload, seconds))
        values.update(_times(f"{name}_gap", gaps, timed))
        values[f"{name}_gap_total"] = gaps["total"] * timed / _PER_MICROSECOND
        values[f"{name}_subflow_packets"] = payload["count"] * timed / (flows["pauses"] + 1)
        values[f"{name}_subflow_bytes"] = payload["total"] * timed / (flows["pauses"] + 1)
        values.update(_side(name, totals.sides.take(rows * 2 + side), payload["count"] > 0, timed))
    forward = values["fwd_packets"]
    values["down_up_ratio"] = values["bwd_packets"] / np.where(forward > 0, forward, np.nan)
    return {key: np.ascontiguousarray(column, np.float64) for key, column in values.items()}


def _per(total: NDArray[Any], count: NDArray[Any]) -> Floats:
    shares = np.zeros(len(total))
    np.divide(total, count, out=shares, where=count > 0)
    return shares


def _variance(series: Records) -> Floats:
    return _per(series["squares"], series["count"] - 1)


def _statistics(name: str, series: Records) -> Named:
    yield f"{name}_min", series["min"]
    yield f"{name}_max", series["max"]
    yield f"{name}_mean", _per(series["total"], series["count"])
    yield f"{name}_std", np.sqrt(_variance(series))


def _sizes(scope: str, payload: Records, seconds: Floats) -> Named:
    yield f"{scope}packets", payload["count"]
    yield f"{scope}packets_per_s", payload["count"] / seconds
    yield f"{scope}payload_bytes", payload["total"]
    yield from _statistics(f"{scope}payload", payload)


def _times(name: str, series: Records, timed: Floats) -> Named:
    for key, column in _statistics(name, series):
        yield key, column * timed / _PER_MICROSECOND


def _flags(scope: str, counts: NDArray[np.uint32]) -> Named:
    yield f"{scope}tcp_flags", np.packbits(counts > 0, bitorder="little")
    for bit, flag in enumerate(TCP_FLAGS):
        yield f"{scope}{flag}_packets", counts[:, bit]


def _side(name: str, side: Records, has_sent: NDArray[np.bool_], timed: Floats) -> Named:
    for key in ("data_packets", "ip_bytes", "header_bytes", "header_min"):
        yield f"{name}_{key}", side[key]
    yield (
        f"{name}_initial_window",
        np.where(has_sent & (side["window"] >= 0), side["window"], np.nan),
    )
    yield from _flags(f"{name}_", side["flags"])
    yield f"{name}_bulk_bytes", _per(side["bulk_bytes"], side["bulks"]) * timed
    yield f"{name}_bulk_packets", _per(side["bulk_packets"], side["bulks"]) * timed
    yield f"{name}_bulk_rate", _per(side["bulk_bytes"], side["bulk_time"] / _PER_SECOND) * timed
