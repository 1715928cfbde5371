"""What is recorded of the content as a whole, and of the hosts that it shows."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from forensic_ids.flows.summary import Unparsed
from forensic_ids.identifying import HostName, Mac, TrafficText, UserName
from forensic_ids.wording import counted

InsideBecause = Literal["stated", "private", "local link", "sensor", "most traffic"]

NOUNS = {
    "dns": "name look-up",
    "http": "HTTP request",
    "tls": "TLS handshake",
    "certificates": "certificate",
    "ssh": "SSH session",
    "files": "file",
    "logins": "login attempt",
    "smb": "SMB or RPC operation",
    "ftp": "FTP command",
    "mail": "mail message",
    "alerts": "sensor alert",
    "dhcp": "DHCP message",
    "arp": "ARP message",
    "own_names": "announcement of a name",
}
PLURALS = {"own_names": "announcements of names"}


def counted_records(kind: str, count: int) -> str:
    return counted(count, NOUNS[kind], PLURALS.get(kind, ""))


@dataclass(frozen=True)
class Dissection:
    """The captures of each of `chains` follow each other in time, and were read as one."""

    chains: list[list[str]]
    unparsed: list[Unparsed]


@dataclass(frozen=True)
class RecordCount:
    """`repeats` were set aside, since another exhibit says the same more fully.

    `unlinked` of the `records` have no connection in the evidence.
    """

    kind: str
    records: int
    repeats: int
    unlinked: int


@dataclass(frozen=True)
class Shown:
    """Where the evidence first shows something in one way, such as DHCP, and when it last does."""

    how: str
    evidence: str
    record: int
    first: datetime | None
    last: datetime | None
    count: int


@dataclass(frozen=True)
class Name:
    name: HostName
    shown: list[Shown]


@dataclass(frozen=True)
class User:
    user: UserName
    domain: HostName | None
    shown: list[Shown]


@dataclass(frozen=True)
class Machine:
    """One holder of an address. Names and users come best attested first.

    Without a `mac`, the evidence cannot tell whether the address passed between machines.
    """

    mac: Mac | None
    maker: TrafficText | None
    shown: list[Shown]
    names: list[Name]
    users: list[User]

    @property
    def name(self) -> HostName | None:
        return self.names[0].name if self.names else None

    @property
    def first(self) -> datetime | None:
        return min((it.first for it in self.shown if it.first), default=None)

    @property
    def last(self) -> datetime | None:
        return max((it.last for it in self.shown if it.last), default=None)


@dataclass(frozen=True)
class Host:
    """An inside address. `macs`, `names` and `users` are those of all its `machines`."""

    ip: str
    macs: list[Mac]
    names: list[HostName]
    users: list[UserName]
    first: datetime | None
    last: datetime | None
    opened: int  # connections
    received: int
    inside_because: InsideBecause
    machines: list[Machine]


def holder(host: Host, first: datetime | None, last: datetime | None) -> Machine | None:
    """The one machine that held the address in this span. None if several may have."""
    machines = host.machines
    if len(machines) > 1 and first and last:
        since = [(it.first, it) for it in machines if it.first and it.first <= last]
        latest = max((began for began, _ in since if began <= first), default=None)
        machines = [it for began, it in since if began == latest or (it.last or began) >= first]
    return machines[0] if len(machines) == 1 else None


@dataclass(frozen=True)
class Inside:
    """Hosts that are taken to be inside for one reason. `networks` are the first few."""

    because: InsideBecause
    hosts: int
    networks: list[str]


@dataclass(frozen=True)
class Content:
    """What was read of the questioned evidence beyond its flows. `is_read` is the setting."""

    is_read: bool
    counts: list[RecordCount] = field(default_factory=list)
    unparsed: list[Unparsed] = field(default_factory=list)
    inside: list[Inside] = field(default_factory=list)

    @property
    def informs(self) -> bool:
        """Whether it tells a rule anything that the flows and the settings do not."""
        return bool(self.counts) or any(
            it.because not in ("private", "stated") for it in self.inside
        )

    @property
    def host_count(self) -> int:
        return sum(it.hosts for it in self.inside)
