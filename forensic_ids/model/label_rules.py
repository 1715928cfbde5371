"""A labelling rule, and what the rules give in an exhibit."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from forensic_ids.flows.protocols import protocol_name
from forensic_ids.identifying import ClassName
from forensic_ids.wording import counted, listed

Origin = Literal["examiner", "sensor alerts", "model-labelled"]

OUTLIER = "anomaly (model-labelled)"


@dataclass(frozen=True)
class Alerted:
    """A connection on which a sensor raised an alert, with its span in Unix seconds."""

    connection: str
    start: float
    end: float


@dataclass(frozen=True)
class LabelRule:
    """A flow is marked if it meets every condition. Within a list, any one entry will do."""

    reason: str
    label: str | None = None
    addresses: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    destinations: list[str] = field(default_factory=list)
    indicators: list[str] = field(default_factory=list)
    other_indicator_lines: int = 0  # lines of the list that held no address
    ports: list[tuple[int, int]] = field(default_factory=list)
    protocol: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    signature: str | None = None  # part of an alert's text; empty for any alert
    alerts_from: str | None = None
    alerted: list[Alerted] = field(default_factory=list)
    forest_seed: int | None = None
    rest_benign: bool = False

    @property
    def origin(self) -> Origin:
        if self.forest_seed is not None:
            return "model-labelled"
        return "examiner" if self.signature is None else "sensor alerts"

    @property
    def times(self) -> Literal["utc", "as-written"] | None:
        """The clock that the rule's times are on, if it has any."""
        time = self.since or self.until
        return None if time is None else "utc" if time.tzinfo else "as-written"

    @property
    def conditions(self) -> list[str]:
        ports = [str(low) if low == high else f"{low}-{high}" for low, high in self.ports]
        alert = f"an alert that holds “{self.signature}”" if self.signature else "any alert"
        known = f"to or from a list of {counted(len(self.indicators), 'indicator')}"
        if self.other_indicator_lines:
            known += f" ({counted(self.other_indicator_lines, 'other line')} held no address)"
        phrases = [
            (self.addresses, f"to or from {_any(self.addresses)}"),
            (self.sources, f"from {_any(self.sources)}"),
            (self.destinations, f"to {_any(self.destinations)}"),
            (self.indicators, known),
            (self.protocol is not None, f"over {protocol_name(self.protocol)}"),
            (ports, f"to port {_any(ports)}"),
            (self.since, f"begun at or after {self.since and self.since.isoformat()}"),
            (self.until, f"begun before {self.until and self.until.isoformat()}"),
            (self.signature is not None, f"with {alert}"),
            (self.alerts_from, f"in {self.alerts_from}"),
        ]
        return [phrase for given, phrase in phrases if given]

    @property
    def description(self) -> str:
        if self.forest_seed is not None:
            return (
                "Model-labelled by an Isolation Forest: of the flows that no rule marks, those "
                f"among the most unusual 10% are “{self.label}”, and the others benign."
            )
        marked = f"Flows {', '.join(self.conditions)}: {self.label}. " if self.label else ""
        return (marked + "Flows that no rule marks: benign." * self.rest_benign).strip()


@dataclass(frozen=True)
class LabelSummary:
    """The flows of each class: in all, and by where the label came from."""

    classes: dict[ClassName, int]
    origins: dict[Origin, dict[ClassName, int]]
    unmarked: int


def _any(names: list[str]) -> str:
    return listed(names, 6, "or")
