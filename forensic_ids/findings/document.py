"""What findings.json holds beside the findings, and the drafts from which it is put together."""

from dataclasses import dataclass, field
from datetime import datetime

from forensic_ids.findings.records import Finding, HostCount, PortCount, Strength
from forensic_ids.identifying import HostName
from forensic_ids.traffic.records import FlowRef, Overlap, Traffic


@dataclass(frozen=True)
class Unexamined:
    """What the rules could not look for in an exhibit. `reason` is a whole sentence."""

    evidence: str
    reason: str


@dataclass(frozen=True)
class Numbered:
    """A later finding of this kind and subject that holds one of these flows is the same event."""

    id: str
    kind: str
    anchors: list[FlowRef]
    subject: str = ""

    @property
    def identity(self) -> tuple[str, str]:
        return self.kind, self.subject


@dataclass(frozen=True)
class Incident:
    """The findings that concern one host, or hosts that they link, in order of time.

    `hosts` are the inside hosts concerned, and any outside host that came in, the chief one first.
    `leads` are the other findings on those hosts, which are low and are not tied to these.
    `confirmed` says that the examiner has confirmed or made one of its findings.
    """

    id: str
    hosts: list[str]
    findings: list[str]
    strength: Strength
    leads: list[str]
    background: bool
    in_reference: bool
    confirmed: bool = False


@dataclass(frozen=True)
class Attempts:
    """The connections to one inside address from outside that show no sign of having got in."""

    target: str
    connections: int
    sources: int
    leading_ports: list[PortCount]
    first: datetime | None
    last: datetime | None


@dataclass(frozen=True)
class Peer:
    """A registered domain that was looked up or claimed, or else an address."""

    name: HostName | None
    ip: str | None
    connections: int


@dataclass(frozen=True)
class Talker:
    """A host that opened connections, and the first of its `peer_count` peers."""

    host: HostCount
    peers: list[Peer]
    peer_count: int


@dataclass(frozen=True)
class FindingsDocument:
    """Findings in order of importance. `notes` says all that limits them, in whole sentences."""

    findings: list[Finding]
    notes: list[str]
    unexamined: list[Unexamined]
    overlaps: list[Overlap]
    numbers: list[Numbered]
    unlisted: int = 0  # events that met a rule, but are past `most_of_a_kind`
    incidents: list[Incident] = field(default_factory=list)
    background: list[Attempts] = field(default_factory=list)
    talkers: list[Talker] = field(default_factory=list)


@dataclass(frozen=True)
class Drafts:
    """One step's findings. Its members.parquet names each by its position, as `id` does.

    `marks` holds, for each exhibit, the least hashes of its TCP connections.
    """

    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
    unexamined: list[Unexamined] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)
    traffic: list[Traffic] = field(default_factory=list)
    marks: dict[str, list[int]] = field(default_factory=dict)
    unlisted: int = 0
    background: list[Attempts] = field(default_factory=list)
    talkers: list[Talker] = field(default_factory=list)
