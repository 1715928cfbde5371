"""The types of the detectors' settings."""

from typing import Annotated

import msgspec

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e15)]
Seconds = Annotated[float, msgspec.Meta(ge=1, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Ports = tuple[Annotated[int, msgspec.Meta(ge=0, le=65535)], ...]
RISING = object()
Levels = Annotated[tuple[Positive, Positive, Positive], RISING]
"""The least value for low, medium and high. Below the first there is no finding."""
Shares = Annotated[tuple[Share, Share, Share], RISING]


def about(remark: str) -> msgspec.Meta:
    """The comment that a setting gets in case.toml."""
    return msgspec.Meta(description=remark)


class SettingsTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class AnomalySettings(SettingsTable, frozen=True):
    """These stand apart from `detectors.anomaly`, which is slow to import."""

    leads_per_exhibit: Annotated[int, msgspec.Meta(ge=0, le=100)] = 3
    leads: Annotated[int, msgspec.Meta(ge=0, le=1_000)] = 10
    least_score: Share = 0.65
    least_flows: Annotated[int, msgspec.Meta(ge=10)] = 100
