"""One entry of the feature catalogue."""

from dataclasses import dataclass
from typing import Literal

Family = Literal["size", "time", "rate", "count", "flags", "other"]

MICROSECONDS = "microseconds"
DIRECTIONS = {"fwd": "from the initiator", "bwd": "from the responder"}


@dataclass(frozen=True)
class Feature:
    key: str
    name: str  # plain language, fit for the middle of a sentence
    meaning: str
    unit: str  # empty for a code, a category or a pure number
    family: Family
    shortcut: str | None = None  # why a model could learn the test bed from it, not the attack
    indicator: str | None = None  # what unusual values can mean to an examiner
