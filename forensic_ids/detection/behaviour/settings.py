"""The thresholds of the rules, and what each strength takes."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=2)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e15)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Levels(_Settings, frozen=True):
    """The least value for each strength. Below `low` there is no finding."""

    low: Positive
    medium: Positive
    high: Positive

    def __post_init__(self) -> None:
        if not self.low <= self.medium <= self.high:
            raise ValueError("low must not exceed medium, nor medium high")


class BehaviourSettings(_Settings, frozen=True):
    pass


class AnomalySettings(_Settings, frozen=True):
    leads: Annotated[int, msgspec.Meta(ge=0, le=100)] = 3
