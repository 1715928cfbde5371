"""What is recorded of the sites, files, logins, mail and alerts that matter most."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from forensic_ids.identifying import (
    Digest,
    FileName,
    HostName,
    TrafficText,
    Url,
    UserName,
)

FileSort = Literal["program", "archive", "document", "other", "web"]


@dataclass(frozen=True)
class First:
    """The earliest of the records that a row counts."""

    time: datetime | None
    evidence: str
    record: int
    src_ip: str | None
    dst_ip: str | None


@dataclass(frozen=True)
class Highlight:
    """`count` like records, between so many addresses. The table has `among` such rows in all."""

    count: int
    clients: int
    servers: int
    first: First
    among: int


@dataclass(frozen=True)
class Contacted(Highlight):
    """Connections. In `claimed` of them the name is not the one that the client had looked up."""

    name: HostName
    claimed: int


@dataclass(frozen=True)
class LookedUp(Highlight):
    name: HostName
    unknown: int  # replies that no such name exists


@dataclass(frozen=True)
class Carried(Highlight):
    """`source` is that of the first, without its query string."""

    sort: FileSort
    protocol: str
    direction: str | None
    name: FileName | None
    type: str | None
    size: int | None
    complete: bool | None
    sha256: Digest | None
    source: Url | None


@dataclass(frozen=True)
class Attempts(Highlight):
    user: UserName | None
    domain: HostName | None
    protocol: str
    success: bool | None


@dataclass(frozen=True)
class Message(Highlight):
    """The lists hold the first few."""

    sender: UserName | None
    recipients: list[UserName]
    recipient_count: int
    subject: TrafficText | None
    attachments: list[FileName]
    attachment_count: int
    accepted: bool | None


@dataclass(frozen=True)
class Alerts(Highlight):
    sensor: str
    signature: TrafficText | None
    category: TrafficText | None
    severity: int | None


@dataclass(frozen=True)
class Server:
    """The name under which an address was most often reached. Any look-up outranks a claim."""

    ip: str
    name: HostName
    is_claim: bool


@dataclass(frozen=True)
class Highlights:
    """`file_sorts` and `login_outcomes` count every record, listed or not.

    `ssh_guesses` counts the SSH sessions by what a sensor took the outcome of their login to be.
    """

    contacted: list[Contacted]
    looked_up: list[LookedUp]
    files: list[Carried]
    file_sorts: dict[FileSort, int]
    logins: list[Attempts]
    login_outcomes: dict[str, int]
    mail: list[Message]
    alerts: list[Alerts]
    servers: list[Server]
    ssh_guesses: dict[str, int] = field(default_factory=dict)
