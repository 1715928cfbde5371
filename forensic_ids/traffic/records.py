"""What is recorded of the traffic as a whole. `findings.records` says how times are given."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from forensic_ids.flows.summary import Times

Sight = Literal["one way", "no replies"]
"""Most TCP connections show one side going on alone; or nothing at all is answered."""


@dataclass(frozen=True)
class FlowRef:
    evidence: str
    record: int


@dataclass(frozen=True)
class Overlap:
    """`repeated_flows` of `evidence` were set aside, since `other` holds the same traffic.

    `other` may be the same exhibit. `bytes` are as `evidence` counts them.
    """

    evidence: str
    other: str
    repeated_flows: int
    packets: int | None = None
    bytes: int | None = None


@dataclass(frozen=True)
class Assembly:
    """How the flows of some exhibits became connections. `joined` of those have several flows."""

    evidence: list[str]
    flows: int
    connections: int
    joined: int
    overlaps: list[Overlap]
    sight: dict[str, Sight]


@dataclass(frozen=True)
class HostTraffic:
    ip: str
    flows_opened: int
    flows_received: int
    bytes_sent: int | None
    bytes_received: int | None


@dataclass(frozen=True)
class ServiceTraffic:
    """`name` is what usually runs on that port. Flow records cannot show that it did."""

    protocol: int | None
    port: int | None
    name: str | None
    flows: int
    bytes: int | None


@dataclass(frozen=True)
class Conversation:
    src_ip: str
    dst_ip: str
    flows: int
    fwd_bytes: int | None
    bwd_bytes: int | None


@dataclass(frozen=True)
class Traffic:
    """Exhibits that share a clock, a byte basis and a role. The lists hold the busiest.

    The lists and `activity` count connections, or flows in an analysis that assembled none.
    `activity` counts those that began in each `activity_step` seconds from `first`.
    """

    evidence: list[str]
    role: str
    times: Times
    byte_basis: str | None
    first: datetime | None
    last: datetime | None
    flows: int
    packets: int | None
    bytes: int | None
    host_count: int
    hosts: list[HostTraffic]
    services: list[ServiceTraffic]
    conversations: list[Conversation]
    activity_step: float | None
    activity: list[int]
    first_written: str | None = None
    last_written: str | None = None
    connections: int | None = None

    @property
    def unit(self) -> str:
        return "flow" if self.connections is None else "connection"

    @property
    def count(self) -> int:
        return self.flows if self.connections is None else self.connections


@dataclass(frozen=True)
class Overview:
    parts: list[Traffic]
