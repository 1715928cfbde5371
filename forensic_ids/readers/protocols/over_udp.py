"""A UDP flow's way from its datagrams to a dissector."""

from typing import final

from forensic_ids.flows.protocols import UDP
from forensic_ids.readers.protocols.conversation import FAILURES, Context, Conversation, End
from forensic_ids.readers.protocols.dissector import Sender
from forensic_ids.readers.protocols.ordering import Piece

_MOST_DATAGRAMS = 4  # before an unknown protocol is given up
_MOST_FRAGMENTS, _SIZE_OF_A_FRAGMENT = 256, 2000


@final
class UdpFlow(Conversation):
    __slots__ = ("_fragments", "_tried")
    transport, midway, before, just_before = UDP, False, b"", b""

    def __init__(self, context: Context, ends: tuple[End, End], sender: int) -> None:
        Conversation.__init__(self, context, ends, sender)
        self._fragments: dict[tuple[int, int], dict[int, tuple[Piece, int]]] | None = None
        self._tried = 0

    @property
    def held(self) -> int:
        pieces = sum(map(len, self._fragments.values())) if self._fragments else 0
        return pieces * _SIZE_OF_A_FRAGMENT + (self.dissector.held if self.dissector else 0)

    def datagram(self, side: int, piece: Piece, missing: int) -> None:
        self._piece = piece
        if missing:
            self.problem("a datagram was captured only in part")
        if (dissector := self.dissector) is None:
            if side != self._client:
                self._orient(side)
            if not (found := self._context.recognise(piece.data, self)):
                self._tried += 1
                self.finished = self._tried >= _MOST_DATAGRAMS
                return
            dissector = self._start(found[0], 1 - side if found[1] is Sender.SERVER else side)
        try:
            dissector.feed(side == self._client, piece.data)
        except FAILURES as error:
            self._failed(error)
        if self._switch_at is not None:
            self._close_dissector()
            self._switch_at, self._tried = None, 0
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
        if self._fragments:
            self._drop_fragments()
        Conversation.close(self)

    def _drop_fragments(self) -> None:
        while self._fragments:
            self._fragments.popitem()
            self.problem("fragments of a datagram are not in the capture")
