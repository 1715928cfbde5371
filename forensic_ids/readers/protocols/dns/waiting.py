"""The questions of one connection that have no reply yet."""

from collections import OrderedDict

from forensic_ids.flows.content import Dns
from forensic_ids.readers.protocols.dissector import Place, Talk

MOST_IDENTIFIERS, MOST_ALIKE = 10_000, 32  # and so many questions with one identifier
_SIZE_OF_ONE = 600

Key = tuple[int, bool]
"""A message's identifier, and whether the question came from the connection's server."""


class Waiting:
    """A question that can wait no longer is emitted without an answer."""

    __slots__ = ("_asked", "_talk", "held")

    def __init__(self, talk: Talk) -> None:
        self._talk, self.held = talk, 0
        self._asked: OrderedDict[Key, list[tuple[Place, Dns]]] = OrderedDict()

    def add(self, key: Key, place: Place, row: Dns) -> None:
        self.held += _SIZE_OF_ONE
        if alike := self._asked.get(key):
            alike.append((place, row))
            if len(alike) > MOST_ALIKE:
                self._give_up(key, [alike.pop(0)])
        else:
            self._asked[key] = [(place, row)]
            if len(self._asked) > MOST_IDENTIFIERS:
                self._give_up(*self._asked.popitem(last=False))

    def has(self, key: Key) -> bool:
        return key in self._asked

    def take(self, key: Key, name: str | None, kind: str | None) -> tuple[Place, Dns] | None:
        """The latest question that fits. None for the name or the type fits any.

        Were it the earliest, one lost reply would shift all the later answers of a client that
        keeps its identifier.
        """
        alike = self._asked.get(key, [])
        index = len(alike)
        while index:
            row = alike[index := index - 1][1]
            if (name is None or name == row.query) and (kind is None or row.type in (kind, "ANY")):
                self.held -= _SIZE_OF_ONE
                if len(alike) == 1:
                    del self._asked[key]
                return alike.pop(index)
        return None

    def close(self) -> None:
        while self._asked:
            self._give_up(*self._asked.popitem(last=False))

    def _give_up(self, key: Key, questions: list[tuple[Place, Dns]]) -> None:
        for place, row in questions:
            self.held -= _SIZE_OF_ONE
            self._talk.emit(place, row, key[1])
