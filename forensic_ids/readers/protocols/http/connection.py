"""Pairing each reply with its request."""

import re
from collections import deque

from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.dissector import Dissector, Sender, Talk
from forensic_ids.readers.protocols.http import heads
from forensic_ids.readers.protocols.http.bodies import Body
from forensic_ids.readers.protocols.http.exchange import Exchange
from forensic_ids.readers.protocols.http.framing import (
    UNKNOWN,
    UNTIL_CLOSED,
    HttpFramer,
    body_length,
)
from forensic_ids.readers.protocols.http.heads import Head
from forensic_ids.readers.protocols.http.logins import Logins, has_login

MOST_UNANSWERED = 1024
_MOST_EARLY = 64 << 10  # bytes that are sent into a tunnel before it is open
_TUNNEL_OPEN = re.compile(rb"(?i)\s*(?:connection|tunnel) established")
_UNPAIRED = "an HTTP reply cannot be paired with its request, since messages are missing"


class HttpConnection(Dissector):
    """Replies come in the order of the requests, so lost messages put the pairs in doubt.

    A client that waits for each reply falls back into step. For one that does not, requests and
    replies get rows of their own from then on.
    """

    name, transports, opening = "http", (TCP,), heads.OPENING

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return heads.sender(data, talk.midway)

    def __init__(self, talk: Talk) -> None:
        self.talk = talk
        self._requests, self._replies = HttpFramer(talk, True), HttpFramer(talk, False)
        self._uncounted = talk.midway  # requests that were never seen may still await replies
        self._unanswered: deque[Exchange | None] = deque()  # None stands for lost requests
        self._logins: Logins | None = None
        self._early: int | None = None  # what the client has sent since an unanswered CONNECT
        self._pipelined = self._unpaired = self._answered = False
        self._fed = 0  # the size of the client's latest data
        if talk.midway and talk.lost_only_the_clients_start():
            self._unanswered.append(None)

    @property
    def held(self) -> int:
        framers = self._requests, self._replies
        return sum(len(it.waiting) + (it.body.held if it.body else 0) for it in framers) + sum(
            it.request.size for it in self._unanswered if it and it.request
        )

    def feed(self, from_client: bool, data: bytes) -> None:
        if not from_client:
            if not self._unanswered and self._answers_an_open_head():
                self._requests.break_off(self)
            self._replies.feed(self, data)
        elif self._early is None:
            self._fed = len(data)
            self._requests.feed(self, data)
        else:
            self._defer(0, len(data))

    def gap(self, from_client: bool, size: int) -> None:
        if self._early is not None and (from_client or not self._replies.body):
            self._switch(0)
        else:
            (self._requests if from_client else self._replies).gap(self, size)

    def end(self, from_client: bool) -> None:
        (self._requests if from_client else self._replies).end(self)

    def close(self) -> None:
        self._requests.break_off(self)
        self._replies.break_off(self)
        self._give_up_waiting()
        if self._logins:
            self._logins.close()

    def on_head(self, framer: HttpFramer, head: Head, offset: int) -> None:
        if framer.from_client:
            self._request(head, offset)
        elif head.status >= 200 or head.status == 101:
            self._reply(head, offset)

    def on_lost(self, framer: HttpFramer, surely: bool) -> None:
        if not framer.from_client:
            self._unpaired |= self._pipelined
            self._give_up_waiting()
        elif self._pipelined or (surely and self._unanswered):
            self._unpaired = True
        elif not self._unanswered:
            self._unanswered.append(None)
        self._uncounted = True

    def _answers_an_open_head(self) -> bool:
        return self._requests.is_in_head and self._replies.is_idle and not self._pipelined

    def _request(self, head: Head, offset: int) -> None:
        exchange, unanswered = Exchange(self.talk, head.place, head), self._unanswered
        if unanswered and not self._unpaired:
            self._pipelined = True
            self._unpaired = self._uncounted or len(unanswered) >= MOST_UNANSWERED
            if self._uncounted:
                self._give_up_waiting()
        if self._unpaired:
            self._settle(exchange, None)
            exchange.end(False, None)
        else:
            unanswered.append(exchange)
        if not head.whole:
            exchange.end(True, None)
        elif head.method == "CONNECT":
            exchange.end(True, 0)
            self._requests.stopped, self._early = True, 0
            if offset < self._fed:
                self._defer(offset, self._fed - offset)
        elif length := body_length(head.fields, 0):
            self._requests.read_body(self, Body(self.talk, exchange, True, head, length), length)
        else:
            exchange.end(True, 0)

    def _reply(self, head: Head, offset: int) -> None:
        talk, status, requests = self.talk, head.status, self._requests
        if not self._answered:
            self._answered = True
            if (self._pipelined or self._unpaired) and not talk.saw_server_start():
                self.on_lost(self._replies, False)
        exchange = self._unanswered.popleft() if self._unanswered else None
        if exchange is None:
            exchange = Exchange(talk, head.place, None)
            if self._unpaired:
                talk.problem(_UNPAIRED)
        exchange.answer(head)
        self._settle(exchange, head)
        method, asked = exchange.row.method, exchange.request
        if requests.body and not requests.body.begun and asked and b"expect" in asked.fields:
            requests.body_may_be_absent = True
        if not head.whole:
            exchange.end(False, None)
            return
        connect = method == "CONNECT" or (not asked and _TUNNEL_OPEN.match(head.reason))
        if status == 101 or (connect and (status < 300 or self._early)):
            exchange.end(False, 0 if status < 300 else None)
            self._switch(offset)
            if status == 101 and b"tls" not in head.fields.get(b"upgrade", b"").lower():
                talk.finish()
            return
        if self._early == 0 and not self._unanswered:
            requests.stopped, self._early = False, None
        length = (
            0
            if method == "HEAD" or status in (204, 304)
            else body_length(head.fields, UNTIL_CLOSED)
        )
        if length:
            self._replies.read_body(self, Body(talk, exchange, False, head, length), length)
            # It may be the reply to a HEAD request.
            is_unsure = self._uncounted or not asked
            self._replies.body_may_be_absent = is_unsure and length != UNKNOWN
        else:
            exchange.end(False, 0)

    def _settle(self, exchange: Exchange, reply: Head | None) -> None:
        if exchange.request and has_login(exchange.request):
            self._logins = self._logins or Logins(self.talk)
            self._logins.see(exchange, reply)

    def _give_up_waiting(self) -> None:
        for exchange in filter(None, self._unanswered):
            self._settle(exchange, None)
            exchange.end(False, None)
        self._unanswered.clear()

    def _defer(self, offset: int, size: int) -> None:
        self._early = (self._early or 0) + size
        if self._early > _MOST_EARLY:
            self._switch(offset)
        else:
            self.talk.defer(offset)

    def _switch(self, offset: int) -> None:
        self._requests.stopped = self._replies.stopped = True
        self.talk.switch(offset)
