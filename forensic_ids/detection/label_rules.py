"""A labelling rule, and reading its conditions from what the examiner typed."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from ipaddress import ip_network
from pathlib import Path
from typing import Literal

from forensic_ids.detection.findings.wording import counted, listed, protocol_name
from forensic_ids.errors import UsageError
from forensic_ids.identifying import ClassName

Origin = Literal["examiner", "sensor alerts", "model-labelled"]

OUTLIER = "anomaly (model-labelled)"
MOST_INDICATOR_BYTES = 64 << 20
_IN_LINK = re.compile(r"(?:\w+://|(?!.*/))(?:([\d.]+)|\[([^\]]+)\])(?::\d+)?(?:/.*)?")
_PROTOCOLS = {"icmp": 1, "tcp": 6, "udp": 17, "icmpv6": 58}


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


def checked(rule: LabelRule) -> LabelRule:
    """The rule with its class in plain form, if its parts make sense together."""
    label = " ".join((rule.label or "").split())
    if rule.forest_seed is not None:
        if label or rule.conditions or rule.rest_benign:
            raise UsageError("--isolation-forest takes no class, condition or --rest.")
        return replace(rule, label=OUTLIER)
    if label and not rule.conditions:
        raise UsageError("Say which flows, with a condition such as --address or --port.")
    if not label and (rule.conditions or not rule.rest_benign):
        raise UsageError("Name the class of these flows: benign, or an attack such as port_scan.")
    if rule.since and rule.until:
        if bool(rule.since.tzinfo) != bool(rule.until.tzinfo):
            raise UsageError("Give --from and --until both with a zone, or both without.")
        if rule.since >= rule.until:
            raise UsageError("--from must be earlier than --until.")
    benign = label.casefold() in ("benign", "normal")
    return replace(rule, label="benign" if benign else label or None)


def _any(names: list[str]) -> str:
    return listed(names).replace(" and ", " or ")


def _armed(text: str) -> str:
    """Reports write 192.0.2[.]1, so that nobody follows it."""
    return re.sub(r"[\[(]([.:])[\])]", r"\1", text)


def network(text: str) -> str:
    """An address or a network, in its one spelling."""
    plain = re.sub(r"(?i)^::ffff:(?=[\d.]+$)", "", _armed(text.strip()))
    try:
        found = ip_network(plain, strict=False)
    except ValueError:
        raise UsageError(
            f"{text!r} is no address or network. Write it like 192.0.2.7 or 192.0.2.0/24."
        ) from None
    return str(found.network_address if found.num_addresses == 1 else found)


def port_range(text: str | int) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", str(text).strip())
    if not found or not int(found[1]) <= int(found[2] or found[1]) <= 65535:
        raise UsageError(f"{text!r} is no port or range. Write it like 22 or 6660-6669.")
    return int(found[1]), int(found[2] or found[1])


def protocol_number(text: str | int) -> int:
    name = str(text).strip().lower()
    if name.isdecimal() and int(name) < 256:
        return int(name)
    if name not in _PROTOCOLS:
        raise UsageError(f"{text!r} is no protocol. Give tcp, udp, icmp, icmpv6 or a number.")
    return _PROTOCOLS[name]


def time_of(text: str | datetime) -> datetime:
    """In UTC if it names a zone. Otherwise it is a time as an exhibit writes it."""
    try:
        time = datetime.fromisoformat(re.sub(r"(?i)\s*(utc|z)$", "Z", str(text).strip()))
        return time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError):
        raise UsageError(f"{text!r} is no time. Write it like 2024-03-01T14:05:00Z.") from None


def read_indicators(path: Path) -> tuple[list[str], int]:
    """The addresses and networks in a list or a table, and how many lines held none.

    A table with several on a line is refused, since the others may be the victims'.
    """
    if not path.is_file() or path.stat().st_size > MOST_INDICATOR_BYTES:
        raise UsageError(f"{path} must be a text file of at most {MOST_INDICATOR_BYTES >> 20} MB.")
    text = path.read_text("utf-8-sig", "replace")
    lines = [line.partition("#")[0].strip(" \t,;") for line in text.splitlines()]
    found, unused, several = set(), 0, len(list(filter(None, lines))) > 1
    for number, line in enumerate(lines, 1):
        held = set()
        for word in re.split(r"[\s,;|\"']+", _armed(line)):
            bare = _IN_LINK.fullmatch(word)
            with suppress(UsageError):
                held.add(network(bare[1] or bare[2] if bare else word))
        if len(held) > 1 and several:
            raise UsageError(
                f"Line {number} of {path.name} holds several addresses, and not all may be "
                "indicators. Give a file with one on each line."
            )
        found |= held
        unused += bool(line and not held)
    if not found:
        raise UsageError(
            f"{path.name} holds no address or network. Give UTF-8 text with one on each line; "
            "flow records hold no domain names or file hashes to match."
        )
    return sorted(found), unused
