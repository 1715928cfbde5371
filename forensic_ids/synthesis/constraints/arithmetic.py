"""Statements that may tie a flow's features together, in the catalogue's keys.

They are candidates: tools differ, so each is used only where the real rows obey it. A statement
sets or bounds the feature on its left, which only later statements then read. So one pass, in
this order, leaves a row that obeys them all.
"""

from collections.abc import Iterable, Iterator

SECOND_VERSIONS = ("repeated", "inflated")

_SIDES = ("fwd_", "bwd_")
_LAYERS = ("payload", "ip", "frame")
_FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr")
_PACKETS = "(fwd_packets + bwd_packets)"
_SECONDS = "(duration / 1e6)"


def candidates(names: Iterable[str]) -> Iterator[str]:
    yield from _counts()
    for layer in _LAYERS:
        for side in _SIDES:
            yield from _sizes_one_way(side, layer)
        yield from _sizes_both_ways(layer)
    yield from _times()
    yield from _rates()
    yield from _headers()
    yield "handshake_time == syn_to_synack_time + synack_to_ack_time"
    for name in names:
        if name.endswith("__repeated"):
            yield f"{name} == {name.removesuffix('__repeated')}"


def _counts() -> Iterator[str]:
    yield "bwd_packets >= 1 if fwd_packets == 0"
    yield "bwd_packets >= 2 - fwd_packets"
    yield f"packets == {_PACKETS}"
    yield "down_up_ratio == floor(bwd_packets / fwd_packets)"
    yield "down_up_ratio == bwd_packets / fwd_packets"
    for side in _SIDES:
        yield f"{side}subflow_packets == {side}packets"
        yield f"{side}subflow_packets <= {side}packets"
    for flag in _FLAGS:
        for side in _SIDES:
            yield f"{side}{flag}_packets <= {side}packets"
        yield f"{flag}_packets == fwd_{flag}_packets + bwd_{flag}_packets"
        yield f"{flag}_packets <= {_PACKETS}"


def _sizes_one_way(side: str, layer: str) -> Iterator[str]:
    """The extremes lead and the total follows, since packet sizes fall on a few exact values."""
    name, count = side + layer, f"{side}packets"
    yield f"{name}_max == 0 if {count} == 0"
    yield f"{name}_min <= {name}_max"
    yield f"{name}_min == {name}_max if {count} == 1"
    yield f"{name}_bytes == 0 if {count} == 0"
    yield f"{name}_bytes >= {name}_max + ({count} - 1) * {name}_min"
    yield f"{name}_bytes <= {name}_min + ({count} - 1) * {name}_max"
    if layer == "ip":
        yield f"{name}_bytes >= {side}payload_bytes + 20 * {count}"
        yield f"{name}_bytes >= 20 * {count}"
    yield from _mean(name, f"{name}_bytes", count)
    yield from _spread(name, count)
    if layer == "payload":
        yield f"{side}subflow_bytes == {name}_bytes"
        yield f"{side}subflow_bytes <= {name}_bytes"
        yield f"{side}data_packets <= {name}_bytes"
        yield f"{side}data_packets <= {count}"
        yield f"{side}data_packets <= {count} - 1"
        yield f"{side}data_packets == {count} if {name}_min > 0"
        yield f"{side}data_packets == {count} - 1 if {name}_min > 0"


def _sizes_both_ways(layer: str) -> Iterator[str]:
    fwd, bwd = f"fwd_{layer}", f"bwd_{layer}"
    total = f"({fwd}_bytes + {bwd}_bytes)"
    yield f"{layer}_bytes == {total}"
    yield f"{layer}_max == max({fwd}_max, {bwd}_max)"
    yield f"{layer}_min == min({fwd}_min, {bwd}_min) if bwd_packets > 0"
    yield f"{layer}_min == {fwd}_min if bwd_packets == 0"
    yield f"{layer}_min <= {layer}_max"
    yield f"{layer}_mean == {total} / {_PACKETS}"
    # CICFlowMeter enters the first packet twice, and no column says how large that packet was.
    yield f"{layer}_mean >= ({total} + {fwd}_min) / ({_PACKETS} + 1)"
    yield f"{layer}_mean <= ({total} + {fwd}_max) / ({_PACKETS} + 1)"
    yield from _mean_within_extremes(layer)
    yield f"{layer}_mean__inflated == {layer}_mean * ({_PACKETS} + 1) / {_PACKETS}"
    for count in (_PACKETS, f"({_PACKETS} + 1)"):
        yield from _spread(layer, count)
    yield f"{layer}_variance == {layer}_std ** 2"


def _times() -> Iterator[str]:
    gaps = f"({_PACKETS} - 1)"
    yield f"duration == 0 if {_PACKETS} == 1"
    yield "gap_total == duration"
    yield from _gaps("gap", "duration", gaps)
    for side, other in (_SIDES, _SIDES[::-1]):
        name, count = f"{side}gap", f"({side}packets - 1)"
        yield f"{name}_total >= {count} * gap_min if {count} > 0"
        yield f"{name}_total <= duration"
        yield f"{name}_total == 0 if {count} < 1"
        yield f"{name}_total == duration if {other}packets == 0"
        yield f"{name}_min >= gap_min if {count} > 0"
        for statistic in ("min", "max", "std"):
            yield f"{name}_{statistic} == gap_{statistic} if {other}packets == 0"
        yield from _gaps(name, f"{name}_total", count)
    yield "idle_max <= gap_max"
    for name in ("idle", "active"):
        yield f"{name}_max <= duration"
        yield f"{name}_min <= {name}_max"
        yield from _mean_within_extremes(name)
        yield f"{name}_std <= {name}_max - {name}_min"


def _gaps(name: str, total: str, count: str) -> Iterator[str]:
    """The total leads and the extremes follow, since it is bound to the flow's duration."""
    yield f"{name}_min == 0 if {count} < 1"
    yield f"{name}_min <= {total} / {count} if {count} > 0"
    yield f"{name}_min == {total} if {count} == 1"
    yield f"{name}_max <= {total}"
    yield f"{name}_max >= {name}_min"
    yield f"{name}_max >= {total} / {count} if {count} > 1"
    yield f"{name}_max >= ({total} - {name}_min) / ({count} - 1) if {count} > 1"
    yield f"{name}_max <= {total} - ({count} - 1) * {name}_min if {count} > 1"
    yield f"{name}_max == {total} if {count} < 2"
    yield from _mean_within_extremes(name)
    yield from _mean(name, total, count)
    yield from _spread(name, count)


def _mean(name: str, total: str, count: str) -> Iterator[str]:
    yield f"{name}_mean == {total} / {count} if {count} > 0"
    yield f"{name}_mean == 0 if {count} < 1"


def _mean_within_extremes(name: str) -> Iterator[str]:
    yield f"{name}_mean >= {name}_min"
    yield f"{name}_mean <= {name}_max"


def _spread(name: str, count: str) -> Iterator[str]:
    """Least when all values but the extremes are equal; most when all lie on the extremes."""
    above, below = f"({name}_max - {name}_mean)", f"({name}_mean - {name}_min)"
    between = f"({above} - {below}) ** 2 / max({count} - 2, 1)"
    least = f"sqrt(({above} ** 2 + {below} ** 2 + {between}) / ({count} - 1))"
    yield f"{name}_std >= {least} if {count} > 1"
    yield f"{name}_std <= {least} if 1 < {count} < 4"
    yield f"{name}_std <= sqrt({above} * {below} * {count} / ({count} - 1)) if {count} > 3"
    yield f"{name}_std == 0 if {count} < 2"


def _rates() -> Iterator[str]:
    yield f"packets_per_s == {_PACKETS} / {_SECONDS}"
    for side in _SIDES:
        yield f"{side}packets_per_s == {side}packets / {_SECONDS}"
        sent = f"{side}ip_bytes * ({side}packets - 1) / {side}packets"
        yield f"{side}argus_load == 8 * ceil({sent}) / {_SECONDS}"
        yield f"{side}argus_load == 0 if {side}packets == 0"
    yield f"argus_rate == ({_PACKETS} - 1) / {_SECONDS}"
    for layer in _LAYERS:
        yield f"{layer}_bytes_per_s == (fwd_{layer}_bytes + bwd_{layer}_bytes) / {_SECONDS}"


def _headers() -> Iterator[str]:
    for side in _SIDES:
        yield f"{side}header_bytes == 0 if {side}packets == 0"
        yield f"{side}header_bytes >= {side}packets * {side}header_min"
        yield f"{side}header_bytes == {side}header_min if {side}packets == 1"
