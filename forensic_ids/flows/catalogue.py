"""The feature catalogue: for each key, the true meaning and unit of the values.

Two sources share a key only where both agree. A key is one of:

- a defined feature, such as `payload_mean`;
- a defined feature and a tool's departure from it, such as `payload_mean.first_twice`;
- `column.` and the name of a column whose meaning is unknown.
"""

from dataclasses import replace
from functools import cache

from forensic_ids.flows.meanings.departures import DEPARTURES
from forensic_ids.flows.meanings.feature import Feature
from forensic_ids.flows.meanings.kitsune import kitsune_features
from forensic_ids.flows.meanings.packets import packet_features
from forensic_ids.flows.meanings.sensors import sensor_features

_UNKNOWN = "column."


@cache
def _defined() -> dict[str, Feature]:
    features = (*packet_features(), *sensor_features(), *kitsune_features())
    return {feature.key: feature for feature in features}


def unknown_key(column: str) -> str:
    return _UNKNOWN + column


def column_of(key: str) -> str:
    return key.removeprefix(_UNKNOWN)


def is_known(key: str) -> bool:
    """Whether the catalogue knows what the feature means."""
    base, dot, departure = key.partition(".")
    return base in _defined() and (not dot or departure in DEPARTURES)


def describe(key: str) -> Feature:
    if not is_known(key):
        name = column_of(key)
        meaning = "A column of the source whose meaning and unit fids does not know."
        return Feature(key, f"column “{name}”", meaning, "", "other")
    base, _, departure = key.partition(".")
    feature = _defined()[base]
    if not departure:
        return feature
    words, sentence = DEPARTURES[departure]
    name, meaning = f"{feature.name} ({words})", f"{feature.meaning} {sentence}"
    return replace(feature, key=key, name=name, meaning=meaning)
