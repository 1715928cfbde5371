"""What a TCP connection and a UDP flow both offer their dissector."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import astuple

from forensic_ids.flows.content import Row, Service
from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.dissector import (
    MALFORMED,
    Dissector,
    Hash,
    Place,
    Talk,
    UnreadableError,
)
from forensic_ids.readers.protocols.ordering import Piece
from forensic_ids.readers.protocols.recognition import Recogniser
from forensic_ids.readers.protocols.results import Results

T = TypeVar("T")
End = tuple[str, int]
Factory = Callable[[Talk], Dissector]

FAILURES = (UnreadableError, *MALFORMED)
_MOST_EXPECTED = 1000


@dataclass
class Pair:
    """What the connections between two hosts share."""

    talks: int = 0  # that are open and have used it
    values: dict[type, Any] = field(default_factory=dict)
    expected: dict[End, Factory] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Context:
    results: Results
    recognise: Recogniser
    pairs: dict[frozenset[str], Pair] = field(default_factory=dict)


class Conversation(Talk):
    """Side 0 sent the flow's first packet, and `ends` are by side. `latest` is a time in ns."""

    __slots__ = (
        "_client", "_columns", "_context", "_ends", "_pair", "_piece", "_switch_at", "client_ip",
        "client_port", "dissector", "finished", "latest", "server_ip", "server_port",
    )  # fmt: skip
    _piece: Piece

    def __init__(self, context: Context, ends: tuple[End, End], sender: int) -> None:
        self._context, self._ends, self.finished, self.latest = context, ends, False, 0
        self.dissector: Dissector | None = None
        self._pair: Pair | None = None
        self._switch_at: int | None = None
        self._orient(sender)

    def at(self, offset: int = 0) -> Place:
        return self._piece.at(offset) if offset else self._piece.place

    def packet_starts(self) -> list[int]:
        return self._piece.packet_starts()

    def digest(self, place: Place) -> Hash:
        return self._context.results.digest(place)

    def emit(self, place: Place, row: Row, turned: bool = False) -> None:
        ends = self._columns
        if turned:
            ends = ends[2], ends[3], ends[0], ends[1], ends[4]
        self._context.results.rows[type(row)].append(place + ends + astuple(row))

    def problem(self, reason: str) -> None:
        self._context.results.problem(reason, self.at())

    def finish(self) -> None:
        self.finished = True

    def switch(self, offset: int) -> None:
        self._switch_at = offset

    def exchange_ends(self) -> None:
        self._orient(1 - self._client)

    def shared(self, kind: type[T]) -> T:
        values = self._joined_pair().values
        value: T = values[kind] if kind in values else values.setdefault(kind, kind())
        return value

    def expect(self, address: str, port: int, dissector: Factory) -> None:
        expected = self._joined_pair().expected
        expected[address, port] = dissector
        if len(expected) > _MOST_EXPECTED:
            del expected[next(iter(expected))]

    @property
    def held(self) -> int:
        return self.dissector.held if self.dissector else 0

    @property
    def is_open(self) -> bool:
        """Whether it is a TCP connection that neither a reset nor both ends have closed."""
        return False

    def close(self) -> None:
        self._close_dissector()
        self.finished = True
        if pair := self._pair:
            self._pair, pair.talks = None, pair.talks - 1
            if not pair.talks:
                del self._context.pairs[frozenset((self.client_ip, self.server_ip))]
                for value in pair.values.values():
                    if hasattr(value, "close"):
                        value.close()

    def _orient(self, client: int) -> None:
        self.client_ip, self.client_port = own = self._ends[client]
        self.server_ip, self.server_port = other = self._ends[1 - client]
        self._client, self._columns = client, (*own, *other, self.transport)

    def _start(self, factory: Factory, client: int) -> Dissector:
        if client != self._client:
            self._orient(client)
        self.dissector = dissector = factory(self)
        if dissector.is_service:
            self._context.results.rows[Service].append(
                (*self._piece.place, *self._columns, dissector.name)
            )
        return dissector

    def _failed(self, error: Exception) -> None:
        assert self.dissector
        malformed = f"a malformed {self.dissector.name.upper()} message"
        self.problem(str(error) if isinstance(error, UnreadableError) else malformed)
        self.finished |= self.transport == TCP

    def _close_dissector(self) -> None:
        if self.dissector:
            try:
                self.dissector.close()
            except FAILURES as error:
                self._failed(error)
            self.dissector = None

    def _joined_pair(self) -> Pair:
        if self._pair is None:
            hosts = frozenset((self.client_ip, self.server_ip))
            self._pair = self._context.pairs.setdefault(hosts, Pair())
            self._pair.talks += 1
        return self._pair
