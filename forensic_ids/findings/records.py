"""What a finding holds.

A time is aware when it is UTC, and naive when it is one exhibit's own clock. A naive time may hold
the reader's guess at the hour or the date, so it serves only for order and spans: what is shown is
the source's own text, in the field that ends in `_written`.
An address stands in a field of its own, or plain in a sentence.
"""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from forensic_ids.flows.indicators import Indicator
from forensic_ids.flows.summary import Times
from forensic_ids.identifying import (
    ClassName,
    Digest,
    FreeText,
    GuessableHash,
    HostName,
    Mac,
    Sentence,
    TrafficText,
    Url,
    UserName,
)
from forensic_ids.traffic.records import FlowRef
from forensic_ids.wording import quoted

Strength = Literal["high", "medium", "low"]
Stage = Literal[
    "probing",
    "break-in",
    "download",
    "control",
    "data out",
    "disruption",
    "alert",
    "indicator",
    "examiner",
]
"""Where a finding stands in the story of an incident."""
Decision = Literal["confirmed", "dismissed"]

STRENGTHS: tuple[Strength, ...] = ("high", "medium", "low")
# Every other kind is that of a behaviour rule.
MODEL, ANOMALY, INDICATOR, EXAMINER = "model", "anomaly", "indicator", "examiner"
MOST_LISTED = 1000
MOST_DETAILED = 10
FORGING_MAC = "Hardware address that made the claim"  # the label of a detail
OF_THE_RULES = (
    "A strength says how far a finding passed its rule's thresholds, not how likely an attack is. "
    "The rules' error rates were measured on known cases, and may not hold here."
)


@dataclass(frozen=True)
class Measurement:
    """One measured value, and what each strength takes of it. The unit `share` runs from 0 to 1."""

    name: str
    value: float
    unit: str
    comparison: Literal["at least", "at most"] = "at least"
    thresholds: dict[Strength, float] = field(default_factory=dict)

    @property
    def value_text(self) -> str:
        return self._written(self.value)

    @property
    def threshold_text(self) -> str:
        """Such as "at least 15 (low), 100 (high)". Empty for a value that decides nothing."""
        steps: dict[float, Strength] = {}
        for strength in reversed(STRENGTHS):
            if strength in self.thresholds:
                steps.setdefault(self.thresholds[strength], strength)
        listed = ", ".join(f"{self._written(v)} ({strength})" for v, strength in steps.items())
        return f"{self.comparison} {listed}" if steps else ""

    def _written(self, value: float) -> str:
        if self.unit == "share":
            return f"{int(round(value * 1000, 6)) / 10:g}%"  # 99.99% must not read as 100%
        number = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return f"{number} {self.unit}".rstrip()


@dataclass(frozen=True)
class Technique:
    """The MITRE ATT&CK technique that a finding is consistent with."""

    id: str
    name: str


@dataclass(frozen=True)
class Detail:
    """Some of what the records behind a finding say. One list holds the first of `total` values."""

    label: str
    total: int
    names: list[HostName] = field(default_factory=list)
    users: list[UserName] = field(default_factory=list)
    macs: list[Mac] = field(default_factory=list)
    urls: list[Url] = field(default_factory=list)
    digests: list[Digest] = field(default_factory=list)
    texts: list[TrafficText] = field(default_factory=list)

    @property
    def values(self) -> list[str]:
        return [*self.names, *self.users, *self.macs, *self.urls, *self.digests, *self.texts]

    @property
    def shown(self) -> list[str]:
        """The first few, defanged."""
        return [quoted(it, 200) for it in self.values[:MOST_DETAILED]]


@dataclass(frozen=True)
class HostCount:
    """`name` is an inside machine's own, or one that the clients looked up or only claimed.

    `mac` and `users` are those of the one machine that held an inside address at the time.
    """

    ip: str
    flows: int
    name: HostName | None = None
    name_is: Literal["own", "looked up", "claimed"] | None = None
    inside: bool = False
    mac: Mac | None = None
    users: list[UserName] = field(default_factory=list)

    @property
    def label(self) -> str:
        if not self.name:
            return self.ip
        return f"{self.ip} ({self.before_name}{quoted(self.name)})"

    @property
    def before_name(self) -> str:
        """A claim is the client's, so the words must not suggest that the server made it."""
        return {"looked up": "looked up as ", "claimed": "addressed as "}.get(
            self.name_is or "", ""
        )


@dataclass(frozen=True)
class PortCount:
    port: int
    flows: int


@dataclass(frozen=True)
class Volume:
    """Bytes on one basis: payload, ip, frame, or None where the source does not say."""

    basis: str | None
    fwd_bytes: int | None
    bwd_bytes: int | None


@dataclass(frozen=True)
class Source:
    """The part of one exhibit that lies behind a finding. members.parquet lists every record."""

    evidence: str
    flows: int
    first_record: int
    last_record: int


@dataclass(frozen=True)
class SampleFlow:
    evidence: str
    record: int
    time: datetime | None
    src_ip: str | None
    src_port: int | None
    dst_ip: str | None
    dst_port: int | None
    protocol: int | None
    duration: float | None
    packets: int | None
    bytes: int | None
    outcome: str | None
    time_written: str | None = None
    community_id: GuessableHash | None = None


@dataclass(frozen=True)
class Plot:
    """At most a few hundred points, under a caption that says what was left out.

    intervals, ports, hosts: points; x is seconds after the finding's first time.
    activity: bars that start at x and are `step` seconds wide.
    shap: one bar of length y for each of `names`, the largest first; x is empty.
    """

    kind: Literal["intervals", "ports", "hosts", "activity", "shap"]
    caption: str
    x_label: str
    y_label: str
    x: list[float]
    y: list[float]
    step: float | None = None
    names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Contact:
    """The first connection in the evidence, of any kind, between two hosts of a finding."""

    time: datetime
    src_ip: str
    dst_ip: str
    flow: FlowRef


@dataclass(frozen=True)
class Flagged:
    """The flows of a rule's finding that the model flagged too. SHAP explains `representative`."""

    flows: int
    attack_type: ClassName | None
    representative: FlowRef


@dataclass(frozen=True)
class Verdict:
    """What an examiner decided about a finding, why, and in which ledger entry."""

    decision: Decision
    note: FreeText
    examiner: str
    time: datetime
    seq: int


@dataclass(frozen=True)
class Finding:
    """`src_ip`, `dst_ip`, `dst_port` and `protocol` are None where there are many, or none.

    `flows` counts the flows that it rests on, and `connections` what they make up. That is None for
    the model's findings, which speak of flows. The lists and `records` are in the same `unit`.
    `first` and `last` are the starts of the first and the last; `end` is when the last ended.
    `digest` is the SHA-256 of its records, and of all else but `id`, `in_reference` and names.
    `addresses` and `names` are those at both ends, up to `MOST_LISTED` of each.
    `said` names the first of the `said_count` look-ups, requests or other records that it rests on.
    `loose` of those have no connection in the evidence, and stand in `records` for one.
    `relayed`: the destinations only passed the traffic on, as a resolver or a proxy does.
    `background`: attempts from outside, with no sign that any got in.
    `subject` keeps apart the numbers of findings of one kind that rest on the same flows.
    `indicators` are the first that an examiner's own finding gives, and others have none here.

    The fields from `title` on are the examiner's, and are added when an analysis is read.
    `lapsed` is a review made before the finding changed, and `found_as` the kind before a review
    corrected it. `chosen_by` is the query or the list of records behind an examiner's own finding.
    """

    id: str
    kind: str
    strength: Strength
    headline: Sentence
    src_ip: str | None
    dst_ip: str | None
    dst_port: int | None
    protocol: int | None
    source_count: int
    destination_count: int
    port_count: int
    leading_sources: list[HostCount]
    leading_destinations: list[HostCount]
    leading_ports: list[PortCount]
    times: Times
    first: datetime | None
    last: datetime | None
    end: datetime | None
    flows: int
    fwd_packets: int | None
    bwd_packets: int | None
    volumes: list[Volume]
    measurements: list[Measurement]
    remarks: list[Sentence]  # further facts, and why the strength was held down; whole sentences
    innocent_explanations: list[str]
    technique: Technique | None
    attack_type: ClassName | None
    exhibits: list[Source]
    records: list[SampleFlow]
    representative: FlowRef
    plot: Plot | None
    digest: GuessableHash
    in_reference: bool = False  # all its exhibits are reference
    first_written: str | None = None
    last_written: str | None = None
    connections: int | None = None
    addresses: list[str] = field(default_factory=list)
    names: list[HostName] = field(default_factory=list)
    details: list[Detail] = field(default_factory=list)
    said: list[FlowRef] = field(default_factory=list)
    said_count: int = 0
    loose: int = 0
    relayed: bool = False
    background: bool = False
    stage: Stage | None = None
    first_contact: Contact | None = None
    flagged: Flagged | None = None
    subject: GuessableHash = ""
    indicators: list[Indicator] = field(default_factory=list)
    further_indicators: int = 0
    title: FreeText | None = None
    verdict: Verdict | None = None
    lapsed: Verdict | None = None
    found_as: str | None = None
    chosen_by: FreeText | None = None

    @property
    def is_confirmed(self) -> bool:
        return bool(self.verdict and self.verdict.decision == "confirmed")

    @property
    def is_dismissed(self) -> bool:
        return bool(self.verdict and self.verdict.decision == "dismissed")

    @property
    def origin(self) -> str:
        """The kind as it was found, which says what measured it."""
        return self.found_as or self.kind

    @property
    def statement(self) -> str:
        """What happened: in the examiner's words where there are any."""
        return f"In the examiner's words: “{self.title}”" if self.title else self.named_headline

    @property
    def verdict_text(self) -> str:
        """The decision with its note, in whole sentences. Empty if there has been no review."""
        if not (verdict := self.verdict or self.lapsed):
            return ""
        done = f"The examiner {verdict.decision} this finding"
        if self.lapsed:
            done += " before it changed, so that review no longer holds"
        elif self.origin == EXAMINER and self.is_confirmed:
            done = "This is the examiner's own finding"
        return f"{done}. Note: “{verdict.note}”" if verdict.note else f"{done}."

    @property
    def named_headline(self) -> str:
        """With a name beside each address that has one."""
        labels = {it.ip: it.label for it in (*self.leading_sources, *self.leading_destinations)}
        return re.sub(r"[\w.:-]*\w", lambda word: labels.pop(word[0], word[0]), self.headline)

    @property
    def explained_flow(self) -> FlowRef | None:
        """The flow for which the model's verdict is explained, if the model flagged any."""
        if self.origin == MODEL:
            return self.representative
        return self.flagged.representative if self.flagged else None

    @property
    def unit(self) -> str:
        return "record" if self.loose else "flow" if self.connections is None else "connection"

    @property
    def count(self) -> int:
        return self.loose + (self.flows if self.connections is None else self.connections)


def is_stand_in(time: datetime | None) -> bool:
    """Where a source gives no date or no year, its own clock runs in the 1970s."""
    return bool(time and not time.tzinfo and time.year < 1980)


def without_stand_in_dates(finding: Finding) -> Finding:
    if not is_stand_in(finding.first):
        return finding
    records = [replace(it, time=None) for it in finding.records]
    return replace(finding, first=None, last=None, end=None, records=records)
