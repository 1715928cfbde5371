"""What a dissector is, and all that it may ask of its connection."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import ClassVar, Protocol, TypeVar

from forensic_ids.flows.content import Row

T = TypeVar("T")

Place = tuple[int, int, int]
"""The capture's position among those read, the packet's number in it, and its time in ns."""

OPENING_BYTES = 64
MALFORMED = (IndexError, ValueError, struct.error)


class UnreadableError(Exception):
    """The rest of a connection cannot be read. The message is counted, so it quotes nothing."""


class Sender(Enum):
    CLIENT = auto()
    SERVER = auto()
    EITHER = auto()  # then the end that opened the connection is the client


class Hash(Protocol):
    def update(self, data: bytes, /) -> None: ...

    def hexdigest(self) -> str: ...


class Talk(ABC):
    """One TCP connection or UDP flow. Until it is recognised, its client is the sender.

    A *turn* is all that one end sends before the other sends anything.
    """

    __slots__ = ()

    client_ip: str
    client_port: int
    server_ip: str
    server_port: int
    transport: int
    midway: bool  # the capture lacks the opening of this TCP connection
    before: bytes  # while a TCP connection is being recognised: the start of the turn before
    just_before: bytes  # and the end of that turn

    @abstractmethod
    def at(self, offset: int = 0) -> Place:
        """The packet that held this byte of the data that is being fed."""

    def saw_server_start(self) -> bool:
        """Whether the server's SYN was seen. If not, its first bytes may be lost with no gap."""
        return False

    def lost_only_the_clients_start(self) -> bool:
        """Bytes of the client are missing before these, and the server has not answered them."""
        return False

    @abstractmethod
    def packet_starts(self) -> list[int]:
        """The offsets in the data that is being fed at which a packet begins."""

    @abstractmethod
    def digest(self, place: Place) -> Hash:
        """A new SHA-256, for the file whose row will have this place."""

    @abstractmethod
    def emit(self, place: Place, row: Row, turned: bool = False) -> None:
        """Record the row as it now stands. `turned` makes the server its source."""

    @abstractmethod
    def problem(self, reason: str) -> None:
        """Count something that could not be read, and go on. The reason quotes nothing."""

    @abstractmethod
    def finish(self) -> None:
        """Feed the dissector nothing more, and close it."""

    @abstractmethod
    def switch(self, offset: int) -> None:
        """Close the dissector, and recognise anew from this byte on, as after STARTTLS.

        Over UDP the whole datagram is offered again, so it must be none that this dissector knows.
        """

    def defer(self, offset: int) -> None:  # noqa: B027
        """Keep the client's TCP data from this byte on, for the dissector after a `switch`."""

    @abstractmethod
    def exchange_ends(self) -> None:
        """Make the server the client, as for a connection on which a server calls back."""

    @abstractmethod
    def shared(self, kind: type[T]) -> T:
        """The one value of this type for all connections between these two hosts.

        If it has a `close` method, that is called when the last of them has been closed.
        If it has `held`, that counts against the limit on memory.
        """

    @abstractmethod
    def expect(self, address: str, port: int, dissector: "Callable[[Talk], Dissector]") -> None:
        """The next TCP connection between these hosts that has this end for its server."""


class Dissector(ABC):
    """It is fed each direction in order, and a reply after what it replies to.

    TCP data is cut anywhere, and the rows must not depend on where. Over UDP, each datagram is fed
    whole. Running off the end of a message needs no check: the errors in `MALFORMED` count as a
    malformed message, which ends a TCP connection's reading or skips one datagram.
    """

    name: str  # of the service, in lower case; `__init__` may choose it
    is_service: ClassVar[bool] = True  # if not, the connection is not named after it
    transports: ClassVar[tuple[int, ...]] = ()
    opening: ClassVar[bytes] = b"(?!)"
    """A regular expression with no named group, for bytes with which it can be recognised."""

    def __init__(self, talk: Talk) -> None:
        self.talk = talk

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        """Who sent data that matches `opening`, or None if it is something else after all.

        The data is a datagram, or up to `OPENING_BYTES` that one end sent in its turn. With fewer,
        it is asked again when there are more. What came before that turn is never fed.
        """
        return Sender.EITHER

    @abstractmethod
    def feed(self, from_client: bool, data: bytes) -> None: ...

    def gap(self, from_client: bool, size: int) -> None:
        """So many bytes are not in the capture. They have been counted."""
        self.talk.finish()

    def end(self, from_client: bool) -> None:  # noqa: B027
        """That end has closed its direction with a FIN, and all before it has been fed."""

    def close(self) -> None:  # noqa: B027
        """Emit what is still open. This is called once, also after an error."""

    @property
    def held(self) -> int:
        """Roughly the bytes that it keeps, if that can be more than a few thousand."""
        return 0


def text(data: bytes) -> str:
    """Bytes that are not UTF-8 are spelled out, so nothing is lost or guessed."""
    return data.decode("utf-8", "backslashreplace")


def wide_text(data: bytes) -> str:
    return data.decode("utf-16-le", "backslashreplace")
