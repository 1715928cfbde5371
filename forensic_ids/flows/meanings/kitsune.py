"""Kitsune's running statistics, in the order of its published tables."""

from collections.abc import Iterator

from forensic_ids.flows.meanings.feature import Family, Feature

_Statistic = tuple[str, str, Family]

_COUNT: _Statistic = ("packet count", "packets", "count")
_MEAN: _Statistic = ("mean packet size", "bytes", "size")
_ONE_WAY: list[_Statistic] = [_COUNT, _MEAN, ("variance of packet size", "square bytes", "size")]
_TWO_WAY: list[_Statistic] = [
    _COUNT,
    _MEAN,
    ("spread of packet size", "bytes", "size"),
    ("magnitude of both directions' mean sizes", "bytes", "size"),
    ("magnitude of both directions' size variances", "square bytes", "size"),
    ("covariance of both directions' sizes", "square bytes", "size"),
    ("correlation of both directions' sizes", "", "size"),
]
_GAPS: list[_Statistic] = [
    ("count of gaps", "packets", "count"),
    ("mean gap", "seconds", "time"),
    ("variance of the gaps", "square seconds", "time"),
]
_GROUPS = [
    ("from the sender's MAC and IP address", _ONE_WAY),
    ("from the sender's IP address", _ONE_WAY),
    ("between the two hosts", _TWO_WAY),
    ("between the two hosts", _GAPS),
    ("between the two sockets", _TWO_WAY),
]
_HALF_LIVES = ("0.2", "0.33", "1", "10", "100")

KITSUNE_KEYS = tuple(f"kitsune_{position}" for position in range(115))


def kitsune_features() -> Iterator[Feature]:
    keys = iter(KITSUNE_KEYS)
    for scope, statistics in _GROUPS:
        for half_life in _HALF_LIVES:
            for statistic, unit, family in statistics:
                meaning = (
                    f"The {statistic} {scope}, up to this packet. An earlier packet's weight "
                    f"halves every {half_life} seconds."
                )
                name = f"recent {statistic} {scope} ({half_life} s half-life)"
                yield Feature(next(keys), name, meaning, unit, family)
