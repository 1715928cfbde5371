"""One connection's way from its bytes to a dissector."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import astuple

from forensic_ids.flows.content import Row, Service
from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.dissector import (
    OPENING_BYTES,
    Dissector,
    Hash,
    Place,
    Sender,
    Talk,
    UnreadableError,
)
from forensic_ids.readers.protocols.ordering import Ordering, Piece
from forensic_ids.readers.protocols.recognition import MALFORMED, Recogniser
from forensic_ids.readers.protocols.results import Results

T = TypeVar("T")
End = tuple[str, int]
Factory = Callable[[Talk], Dissector]

# An unknown protocol is given up after so many turns or datagrams, or bytes from its opening.
_MOST_TURNS, _MOST_DATAGRAMS, _MOST_UNKNOWN = 16, 4, 1 << 16
_PACKETS_TRIED = 256  # in each turn of a connection that was joined midway
_MOST_EXPECTED, _MOST_FRAGMENTS = 1000, 256
_TURN_END = 256  # bytes
_OPENING_LOST = "the first bytes of a connection are not in the capture"


@dataclass
class Pair:
    """What the connections between two hosts share."""

    talks: int = 0
    values: dict[type, Any] = field(default_factory=dict)
    expected: dict[End, Factory] = field(default_factory=dict)


@dataclass(frozen=True)
class Context:
    results: Results
    recognise: Recogniser
    pairs: dict[frozenset[str], Pair] = field(default_factory=dict)


class Conversation(Talk):
    """`ends` are by side. `opener` is the side that sent the SYN, if that is known."""

    dissector: Dissector | None = None
    finished = midway = False
    closing = 0  # a bit for each side that has ended or reset it
    rooted = 0  # a bit for each side that has sent bytes, and whose SYN was seen
    latest = 0  # the time of its last bytes
    before = _turn_start = just_before = _turn_end = b""
    ordering: Ordering
    _piece: Piece
    _pair: Pair | None = None
    _switch_at: int | None = None
    _deferred: list[Piece] | None = None
    _lost = 0  # a bit for each side of which bytes were missing before it was recognised
    _turn, _turns, _unknown, _tried, _losses = -1, 0, 0, 0, 0
    _opening: tuple[Piece, ...] | None = ()
    _fragments: dict[tuple[int, int], dict[int, tuple[Piece, int]]] | None = None

    def __init__(
        self, context: Context, ends: tuple[End, End], transport: int, opener: int | None
    ) -> None:
        self._context, self._ends, self._opener = context, ends, opener
        self.transport = transport
        self._orient(0)

    def at(self, offset: int = 0) -> Place:
        return self._piece.at(offset)

    def saw_server_start(self) -> bool:
        return bool(self.rooted >> (1 - self._client) & 1)

    def lost_only_the_clients_start(self) -> bool:
        return self._lost == 1 << self._client and self._turns == 1 and self._turn == self._client

    def packet_starts(self) -> list[int]:
        return self._piece.packet_starts()

    def digest(self, place: Place) -> Hash:
        return self._context.results.digest(place)

    def emit(self, place: Place, row: Row, turned: bool = False) -> None:
        ends = self._ends[1 - self._client] + self._ends[self._client] if turned else self._columns
        self._context.results.rows[type(row)].append((*place, *ends, self.transport, *astuple(row)))

    def problem(self, reason: str) -> None:
        self._context.results.problem(reason, self.at())

    def finish(self) -> None:
        self.finished = True

    def switch(self, offset: int) -> None:
        self._switch_at = offset

    def defer(self, offset: int) -> None:
        self._deferred = self._deferred or []
        self._deferred.append(self._piece.after(offset))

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
        waiting = self.ordering.held if self.transport == TCP else 0
        pieces = sum(map(len, (self._fragments or {}).values())) * 2000
        waiting += len(self._deferred or ()) * 2000
        return waiting + pieces + (self.dissector.held if self.dissector else 0)

    def take_up_if_expected(self, first: Piece) -> None:
        pair = self._context.pairs.get(frozenset((self.client_ip, self.server_ip)))
        for side, end in enumerate(self._ends if pair else ()):
            if pair and self._opener != side and (factory := pair.expected.pop(end, None)):
                self._piece = first
                self._start(factory, 1 - side)
                return

    def deliver(self, side: int, piece: Piece) -> None:
        if self.finished:
            return
        self._piece = piece
        if self.dissector is None:
            self._seek(side, piece)
            return
        self._call(self.dissector.feed, side == self._client, piece.data)
        if (offset := self._switch_at) is not None:
            self._start_over()
            if offset < len(piece.data):
                self.deliver(side, piece.after(offset))

    def lose(self, side: int, size: int, place: Place) -> None:
        if self.finished:
            return
        if self.dissector is None:
            self.midway, self._opening, self._turn_end = True, None, b""
            if not (self._turns or self._losses):
                self._context.results.problem(_OPENING_LOST, place)
            self._losses, self._lost = self._losses + 1, self._lost | 1 << side
            self.finished = self._losses > _PACKETS_TRIED and not self._unknown
            return
        name = self.dissector.name.upper()
        self._context.results.problem(f"bytes of {name} traffic are not in the capture", place)
        self._call(self.dissector.gap, side == self._client, size)
        if self._switch_at is not None:
            self._start_over()
            self.lose(side, size, place)

    def end(self, side: int) -> None:
        if self.dissector and not self.finished:
            self._call(self.dissector.end, side == self._client)

    def datagram(self, side: int, piece: Piece, missing: int) -> None:
        self._piece = piece
        if missing:
            self.problem("a datagram was captured only in part")
        if self.dissector is None:
            self._turns += 1
            self._orient(side)
            if not (found := self._context.recognise(piece.data, self)):
                self.finished = self._turns >= _MOST_DATAGRAMS
                return
            self._start(found[0], 1 - side if found[1] is Sender.SERVER else side)
        if self.dissector:
            self._call(self.dissector.feed, side == self._client, piece.data)
        if self._switch_at is not None:
            self._close_dissector()
            self._switch_at, self._turns = None, 0
            self.datagram(side, piece, 0)

    def fragment(self, side: int, offset: int, datagram: int, piece: Piece, missing: int) -> None:
        """The first fragment's `missing` says how much the others hold."""
        self._piece, self._fragments = piece, self._fragments or {}
        if sum(map(len, self._fragments.values())) >= _MOST_FRAGMENTS:
            self._drop_fragments()
        pieces = self._fragments.setdefault((side, datagram), {})
        pieces.setdefault(offset, (piece.after(0), missing))
        if 0 in pieces:
            whole, data = pieces[0][0], b""
            for start in sorted(pieces):
                if 0 <= start <= len(data):
                    data += pieces[start][0].data[len(data) - start :]
            if len(data) >= (size := len(whole.data) + pieces[0][1]):
                del self._fragments[side, datagram]
                whole.data = data[:size]
                self.datagram(side, whole, 0)

    def close(self) -> None:
        if self.transport == TCP and not self.finished:
            self.ordering.flush(self)
        if self._deferred:
            self._start_over()
        self._drop_fragments()
        self._close_dissector()
        self.finished = True
        if pair := self._pair:
            self._pair, pair.talks = None, pair.talks - 1
            if not pair.talks:
                del self._context.pairs[frozenset((self.client_ip, self.server_ip))]
                for value in pair.values.values():
                    getattr(value, "close", int)()

    def _start_over(self) -> None:
        self._close_dissector()
        client, deferred, self._deferred = self._client, self._deferred or (), None
        self._switch_at, self._opener, self._turn = None, client, -1
        self._unknown, self._turn_start, self._turn_end = 0, b"", b""
        for piece in deferred:
            self.deliver(client, piece)

    def _seek(self, side: int, piece: Piece) -> None:
        """Try the start of each turn. Where the opening is missing, try each packet's start too."""
        if side != self._turn:
            self._turn, self._turns, self._opening, self._tried = side, self._turns + 1, (), 0
            self.before, self._turn_start = self._turn_start, b""
            self.just_before, self._turn_end = self._turn_end, b""
        if self._turns > _MOST_TURNS or (self._unknown > _MOST_UNKNOWN and not self.midway):
            self.finished = True
            return
        self._unknown += len(piece.data)
        self._turn_end = (self._turn_end + piece.data[-_TURN_END:])[-_TURN_END:]
        self._orient(side)
        recognise, found = self._context.recognise, None
        pieces = (*(self._opening or ()), piece)
        if self._opening is not None:
            start = self._turn_start + piece.data[: OPENING_BYTES - len(self._turn_start)]
            self._turn_start = start
            found = recognise(start, self)
            self._opening = pieces if len(start) < OPENING_BYTES else None
        if not found and self.midway and self._tried < _PACKETS_TRIED:
            starts = piece.packet_starts()[: _PACKETS_TRIED - self._tried]
            self._tried += len(starts)
            if within := recognise.within(piece.data, starts, self):
                pieces, found = (piece.after(within[0]),), within[1]
        if found:
            self._piece, self._opening = pieces[0], None
            self._start(found[0], self._client_side(side, found[1]))
            for each in pieces:
                self.deliver(side, each)

    def _client_side(self, side: int, sender: Sender) -> int:
        if sender is not Sender.EITHER:
            return side if sender is Sender.CLIENT else 1 - side
        return int(self._ends[1][1] > self._ends[0][1]) if self._opener is None else self._opener

    def _orient(self, client: int) -> None:
        self._client, self._columns = client, self._ends[client] + self._ends[1 - client]
        self.client_ip, self.client_port, self.server_ip, self.server_port = self._columns

    def _start(self, factory: Factory, client: int) -> None:
        self._orient(client)
        self.dissector = factory(self)
        self.emit(self.at(), Service(self.dissector.name))

    def _call(self, method: Callable[..., None], *arguments: object) -> None:
        try:
            method(*arguments)
            return
        except UnreadableError as error:
            self.problem(str(error))
        except MALFORMED:
            assert self.dissector
            self.problem(f"a malformed {self.dissector.name.upper()} message")
        self.finished |= self.transport == TCP

    def _close_dissector(self) -> None:
        if self.dissector:
            self._call(self.dissector.close)
            self.dissector = None

    def _drop_fragments(self) -> None:
        while self._fragments:
            self._fragments.popitem()
            self.problem("fragments of a datagram are not in the capture")

    def _joined_pair(self) -> Pair:
        if self._pair is None:
            hosts = frozenset((self.client_ip, self.server_ip))
            self._pair = self._context.pairs.setdefault(hosts, Pair())
            self._pair.talks += 1
        return self._pair
