"""A TCP connection's way from its ordered bytes to a dissector."""

from typing import final

from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.bare_programs import SEARCHED, find_program
from forensic_ids.readers.protocols.conversation import FAILURES, Context, Conversation, End
from forensic_ids.readers.protocols.dissector import OPENING_BYTES, Place, Sender
from forensic_ids.readers.protocols.ordering import Ordering, Piece

# An unknown protocol is given up after so many turns, or bytes from its opening.
_MOST_TURNS, _MOST_UNKNOWN = 16, 1 << 16
_PACKETS_TRIED = 256  # in each turn of a connection that was joined midway
_TURN_END, _SIZE_OF_A_PIECE = 256, 2000  # bytes
_OPENING_LOST = "the first bytes of a connection are not in the capture"
BOTH_SIDES = 3


@final
class TcpConnection(Conversation):
    """`opener` is the side that sent the SYN, if that is known.

    `closing`, `syn_seen` and `_lost` have a bit for each side: that it has ended or reset, that its
    SYN was seen, and that bytes of it were missing before the protocol was recognised.
    """

    __slots__ = (
        "_deferred", "_losses", "_lost", "_opener", "_opening", "_tried", "_turn", "_turn_end",
        "_turn_start", "_turns", "_unknown", "before", "closing", "just_before", "midway",
        "ordering", "syn_seen",
    )  # fmt: skip
    transport = TCP

    def __init__(
        self,
        context: Context,
        ends: tuple[End, End],
        sender: int,
        opener: int | None,
        ordering: Ordering,
        midway: bool,
    ) -> None:
        Conversation.__init__(self, context, ends, sender)
        self._opener, self.ordering, self.midway, self._turn = opener, ordering, midway, -1
        self.before = self._turn_start = self.just_before = self._turn_end = b""
        self.closing = self.syn_seen = self._lost = self._losses = 0
        self._turns = self._unknown = self._tried = 0
        self._opening: tuple[Piece, ...] | None = ()
        self._deferred: list[Piece] | None = None

    def saw_server_start(self) -> bool:
        return bool(self.syn_seen >> (1 - self._client) & 1)

    def lost_only_the_clients_start(self) -> bool:
        return self._lost == 1 << self._client and self._turns == 1 and self._turn == self._client

    def defer(self, offset: int) -> None:
        self._deferred = self._deferred or []
        self._deferred.append(self._piece.after(offset))

    @property
    def held(self) -> int:
        waiting = self.ordering.held + len(self._deferred or ()) * _SIZE_OF_A_PIECE
        if pair := self._pair:
            waiting += sum(getattr(it, "held", 0) for it in pair.values.values()) // pair.talks
        return waiting + (self.dissector.held if self.dissector else 0)

    @property
    def is_open(self) -> bool:
        return self.closing != BOTH_SIDES

    def take_up_if_expected(self, first: Piece) -> None:
        """Start the dissector that another connection chose for this one, as FTP does."""
        if not (pair := self._context.pairs.get(frozenset((self.client_ip, self.server_ip)))):
            return
        for side, end in enumerate(self._ends):
            if self._opener != side and (factory := pair.expected.pop(end, None)):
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
        try:
            self.dissector.feed(side == self._client, piece.data)
        except FAILURES as error:
            self._failed(error)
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
        try:
            self.dissector.gap(side == self._client, size)
        except FAILURES as error:
            self._failed(error)
        if self._switch_at is not None:
            self._start_over()
            self.lose(side, size, place)

    def end(self, side: int) -> None:
        if self.dissector and not self.finished:
            try:
                self.dissector.end(side == self._client)
            except FAILURES as error:
                self._failed(error)
        # What it shares with other connections is kept for a while, for those that follow.
        self.finished |= self.ordering.has_ended and not (self._pair or self._deferred)

    def close(self) -> None:
        if not self.finished:
            self.ordering.flush(self)
        if self._deferred:
            self._start_over()
        Conversation.close(self)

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
        earlier, unsearched = self._turn_start, SEARCHED - self._unknown
        self._unknown += len(piece.data)
        self._turn_end = (self._turn_end + piece.data[-_TURN_END:])[-_TURN_END:]
        if side != self._client:
            self._orient(side)
        recognise, found = self._context.recognise, None
        pieces = (*(self._opening or ()), piece)
        if self._opening is not None:
            start = self._turn_start + piece.data[: OPENING_BYTES - len(self._turn_start)]
            self._turn_start = start
            found = recognise(start, self)
            is_short = len(start) < OPENING_BYTES and not found
            self._opening = (*self._opening, piece.after(0)) if is_short else None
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
        elif unsearched > 0 and not self.midway:
            self._seek_program(side, piece, earlier, unsearched)

    def _seek_program(self, side: int, piece: Piece, earlier: bytes, most: int) -> None:
        if found := find_program(piece.data, earlier, most):
            self._piece, self._opening = piece.after(found[0]), None
            self._start(found[1], self._client_side(side, Sender.EITHER))
            self.deliver(side, self._piece)

    def _client_side(self, side: int, sender: Sender) -> int:
        if sender is not Sender.EITHER:
            return side if sender is Sender.CLIENT else 1 - side
        if self._opener is not None:
            return self._opener
        return int(self._ends[1][1] > self._ends[0][1])  # the one with the higher port
