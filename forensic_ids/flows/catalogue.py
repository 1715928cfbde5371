"""The feature catalogue: for each key, the true meaning and unit of the values.

Two sources share a key only where both agree. A key is one of:

- a defined feature, such as `payload_mean`;
- a defined feature and a tool's departure from it, such as `payload_mean.first_twice`;
- `column.` and the name of a column whose meaning is unknown.
"""

from dataclasses import replace
from functools import cache

from forensic_ids.flows.meanings.feature import Feature
from forensic_ids.flows.meanings.packets import packet_features

__all__ = ["Feature", "describe", "is_known", "unknown_key"]

_UNKNOWN = "column."


@cache
def _defined() -> dict[str, Feature]:
    return {feature.key: feature for feature in packet_features()}


def unknown_key(column: str) -> str:
    return _UNKNOWN + column


def is_known(key: str) -> bool:
    """Whether the catalogue knows what the feature means."""
    return key.partition(".")[0] in _defined()


def describe(key: str) -> Feature:
    if not is_known(key):
        name = key.removeprefix(_UNKNOWN)
        meaning = "A column of the source whose meaning and unit fids does not know."
        return Feature(key, f"column “{name}”", meaning, "", "other")
    return replace(_defined()[key.partition(".")[0]], key=key)
