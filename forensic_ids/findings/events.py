"""An event: what a rule, the model or the forest says about some traffic, and how strongly."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from forensic_ids.findings.records import (
    MOST_DETAILED,
    MOST_LISTED,
    STRENGTHS,
    Detail,
    Measurement,
    Plot,
    Stage,
    Strength,
    Technique,
)
from forensic_ids.wording import without_query


@dataclass(frozen=True)
class Parties:
    """Phrases for a headline, each as far as the records give it."""

    source: str  # 10.0.0.5, or 12 hosts
    target: str  # 10.0.0.9, or 3 hosts
    service: str  # TCP port 22 of 10.0.0.9
    route: str  # " from 10.0.0.5 to TCP port 22 of 10.0.0.9", " to port 22", or nothing
    flow: str  # E001:12, the representative


@dataclass(frozen=True)
class Limit:
    """A reason, in a whole sentence, why an event can be no stronger than `strength`."""

    strength: Strength
    reason: str


Drawing = Literal["ports", "hosts", "count", "packets", "bytes"]
Unit = Literal["connection", "flow"]
Holding = Literal["names", "users", "macs", "urls", "digests", "texts"]


@dataclass(frozen=True)
class Event:
    """Its connections or flows are those that a table of members lists under `number`.

    The headline and the remarks quote the traffic only through `wording.in_quotes`, and only what
    is also among the `details`.
    """

    number: int
    headline: Callable[[Parties], str]
    measurements: list[Measurement]
    innocent_explanations: Sequence[str]
    plot: Plot | Drawing | None
    technique: Technique | None = None
    limits: list[Limit] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    attack_type: str | None = None
    kind: str = ""  # a rule's events get it from the catalogue
    details: list[Detail] = field(default_factory=list)
    stage: Stage | None = None  # a rule's events get the rule's, unless they have their own
    background: bool = False  # set by `detectors.background`
    attempts_only: bool = False  # nothing shows that the source got in
    relayed: bool = False  # the destinations only passed it on, as a resolver or a proxy does
    true_sources: Sequence[str] | None = None  # where the records' own are forged; may be empty
    subject: str = ""  # as in a finding
    stated_strength: Strength | None = None  # where no measurement decides it

    @property
    def strength(self) -> Strength | None:
        earned = self.stated_strength or grade(self.measurements)
        if earned is None:
            return None
        return max([earned, *(limit.strength for limit in self.limits)], key=STRENGTHS.index)

    @property
    def binding_limits(self) -> list[str]:
        earned = STRENGTHS.index(grade(self.measurements) or "low")
        return [
            f"{limit.reason} So the strength is at most {limit.strength}."
            for limit in self.limits
            if STRENGTHS.index(limit.strength) > earned
        ]


def grade(measurements: Iterable[Measurement]) -> Strength | None:
    """The highest strength whose thresholds, and those of every strength below it, are all met."""
    earned = None
    for strength in reversed(STRENGTHS):
        for measured in measurements:
            threshold = measured.thresholds.get(strength, measured.value)
            beyond = measured.value - threshold
            if beyond < 0 if measured.comparison == "at least" else beyond > 0:
                return earned
        earned = strength
    return earned


def strongest(*ways: Measurement) -> Measurement:
    """Of several ways to meet a rule, the first that earns most."""
    return min(ways, key=lambda it: (*STRENGTHS, None).index(grade([it])))


def at_least(
    name: str, value: float, unit: str, levels: Sequence[float | None], factor: float = 1
) -> Measurement:
    """`levels` are for low, medium and high; None or 0 asks nothing."""
    thresholds = {
        strength: float(level * factor)
        for strength, level in zip(reversed(STRENGTHS), levels, strict=True)
        if level
    }
    return Measurement(name, float(value), unit, "at least", thresholds)


def at_most(name: str, value: float, unit: str, for_medium: float) -> Measurement:
    return Measurement(name, float(value), unit, "at most", {"medium": float(for_medium)})


def noted(name: str, value: float, unit: str = "") -> Measurement:
    return Measurement(name, float(value), unit)


def details(*rows: tuple[str, Holding, Iterable[str | None] | None]) -> list[Detail]:
    """Those of (label, what it holds, values) that have a value. A URL loses its query."""
    made = []
    for label, holding, given in rows:
        texts = (without_query(it) if holding == "urls" else it for it in given or () if it)
        if values := list(dict.fromkeys(texts)):
            most = MOST_LISTED if holding in ("names", "urls", "digests") else MOST_DETAILED
            made.append(Detail(label, len(values), **{holding: values[:most]}))
    return made


def limits(*candidates: tuple[object, Strength, str]) -> list[Limit]:
    """Those of (applies, strength, reason) that apply."""
    return [Limit(strength, reason) for applies, strength, reason in candidates if applies]
