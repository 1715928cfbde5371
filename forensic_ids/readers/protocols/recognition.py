"""Telling a connection's protocol by its content, on any port."""

import re
from collections.abc import Iterable

from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.readers.protocols.dissector import (
    MALFORMED,
    OPENING_BYTES,
    Dissector,
    Sender,
    Talk,
)

Found = tuple[type[Dissector], Sender]


class Recogniser:
    def __init__(self, dissectors: Iterable[type[Dissector]]) -> None:
        known = [(it, re.compile(it.opening, re.DOTALL).match) for it in dissectors]
        self._known = {on: [it for it in known if on in it[0].transports] for on in (TCP, UDP)}
        openings = (b"(?:%s)" % it.opening for it, _ in self._known[TCP])
        self._any_over_tcp = re.compile(b"|".join([*openings, b"(?!)"]), re.DOTALL).match

    def __call__(self, data: bytes, talk: Talk) -> Found | None:
        for dissector, matches in self._known[talk.transport]:
            if matches(data):
                try:
                    if sender := dissector.recognise(data, talk):
                        return dissector, sender
                except MALFORMED:
                    continue
        return None

    def within(self, data: bytes, starts: Iterable[int], talk: Talk) -> tuple[int, Found] | None:
        """The first of these offsets in a TCP stream at which a protocol shows."""
        for start in starts:
            if self._any_over_tcp(data, start, start + OPENING_BYTES) and (
                found := self(data[start : start + OPENING_BYTES], talk)
            ):
                return start, found
        return None
