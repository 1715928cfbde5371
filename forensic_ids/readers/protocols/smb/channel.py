"""One connection's sessions, shares and unanswered requests, in whichever version of SMB."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from forensic_ids.readers.protocols.dissector import MALFORMED, Place, Talk
from forensic_ids.readers.protocols.framing import Message
from forensic_ids.readers.protocols.ntlm import NtlmExchange
from forensic_ids.readers.protocols.smb.handles import PIPE, Handle, Opened, Request, Tree
from forensic_ids.readers.protocols.statuses import MORE_PROCESSING, SUCCESS, status_name

MOST_PENDING, MOST_HANDLES, MOST_TREES, MOST_SESSIONS = 16_384, 16_384, 1024, 1024
_NO_REPLY = Message((0, 0, 0), b"", 0)
UNASKED = "the request for an SMB reply is not in the capture"

K = TypeVar("K")
V = TypeVar("V")

Answer = Callable[[int | None, Message, int], None]
"""Takes a reply's status, its message and its offset in that, or else None and `_NO_REPLY`."""


@dataclass(slots=True)
class Scope:
    """Where shares and files are numbered: an SMB2 session, or a whole SMB1 connection."""

    trees: dict[int, Tree] = field(default_factory=dict)
    losses: list[int] = field(default_factory=lambda: [0, 0])
    channels: int = 0

    def close(self) -> None:
        for tree in self.trees.values():
            tree.close()
        self.trees.clear()


class _Scopes(dict[tuple[str, int], Scope]):
    """By server and session, since SMB 3 spreads a session over several connections."""


class Channel:
    def __init__(self, talk: Talk) -> None:
        self.talk = talk
        self._pending: dict[Hashable, Answer] = {}
        self.scopes: dict[int, Scope] = {}
        self.users: dict[int, str | None] = {}
        self._exchanges: dict[int, NtlmExchange] = {}
        self._unnumbered: set[Handle] = set()  # whose open or close awaits its reply

    @property
    def held(self) -> int:
        trees = [tree for scope in self.scopes.values() for tree in scope.trees.values()]
        handles = sum(handle.held for tree in trees for handle in tree.handles.values())
        handles += sum(handle.held for handle in self._unnumbered)
        return handles + 1000 * (len(trees) + len(self._pending))

    def ask(self, key: Hashable, answer: Answer | None) -> None:
        """An earlier request with the same key has had no reply."""
        pending = self._pending
        if key in pending or (answer and len(pending) >= MOST_PENDING):
            pending.pop(key if key in pending else next(iter(pending)))(None, _NO_REPLY, 0)
        if answer:
            pending[key] = answer

    def answer(self, key: Hashable, status: int, reply: Message, at: int) -> bool:
        """Whether it was asked for."""
        if answer := self._pending.pop(key, None):
            try:
                answer(status, reply, at)
            except MALFORMED:
                answer(None, _NO_REPLY, 0)
                raise
        return bool(answer)

    def scope(self, number: int, fresh: bool = False) -> Scope:
        """`fresh` says that it starts here, and so is no other connection's."""
        if (scope := self.scopes.get(number)) is None:
            if self._is_full(self.scopes, MOST_SESSIONS, "sessions"):
                self.leave(next(iter(self.scopes)))
            shared, key = self.talk.shared(_Scopes), (self.talk.server_ip, number)
            if fresh or key not in shared:
                shared[key] = Scope()
            scope = self.scopes[number] = shared[key]
            scope.channels += 1
        return scope

    def leave(self, number: int) -> None:
        self.users.pop(number, None)
        if scope := self.scopes.pop(number, None):
            scope.channels -= 1
            if not scope.channels:
                scope.close()
                shared, key = self.talk.shared(_Scopes), (self.talk.server_ip, number)
                if shared.get(key) is scope:
                    del shared[key]

    def request(self, place: Place, scope: Scope, session: int, tree: int) -> Request:
        known = scope.trees.get(tree) or self.attach(scope, tree, Tree(scope.losses))
        return Request(self.talk, place, self.users.get(session), known)

    def attach(self, scope: Scope, number: int, tree: Tree) -> Tree:
        if number in scope.trees:
            scope.trees.pop(number).close()
        elif self._is_full(scope.trees, MOST_TREES, "shares"):
            scope.trees.pop(next(iter(scope.trees))).close()
        scope.trees[number] = tree
        return tree

    def connection(self, place: Place, scope: Scope, session: int, share: str) -> Request:
        """A request to connect to a share."""
        request = Request(self.talk, place, self.users.get(session), Tree(scope.losses))
        request.tree.share = request.limited(share)
        request.tree.type = PIPE if request.tree.share.upper().endswith("\\IPC$") else None
        return request

    def disconnect(self, scope: Scope, number: int) -> None:
        if tree := scope.trees.pop(number, None):
            for handle in tree.handles.values():
                handle.closed = True
            tree.close()

    def handle(self, request: Request, key: bytes) -> Handle:
        return request.tree.handles.get(key) or self.keep(Handle(request, None), key)

    def keep(self, handle: Handle, key: bytes) -> Handle:
        handles, handle.key = handle.request.tree.handles, key
        if key in handles:
            handles.pop(key).finish()
        elif self._is_full(handles, MOST_HANDLES, "open files"):
            handles.pop(next(iter(handles))).finish()
        if not handle.closed:
            handles[key] = handle
        return handle

    def opening(self, request: Request, path: str) -> Handle:
        self._unnumbered.add(handle := Handle(request, path))
        return handle

    def opened(
        self, handle: Handle, asked: Sequence[int], status: int | None, found: Opened | None
    ) -> None:
        handle.open(asked, status, found)
        if found:
            self.keep(handle, found.key)
        if not handle.closed:
            self._unnumbered.discard(handle)
            if not found:
                handle.finish()

    def closing(self, handle: Handle) -> None:
        handle.closed, handles = True, handle.request.tree.handles
        if handles.get(handle.key) is handle:
            del handles[handle.key]
        self._unnumbered.add(handle)

    def closed(self, handle: Handle, size: int | None = None) -> None:
        self._unnumbered.discard(handle)
        handle.finish(size)

    def exchange(self, session: int) -> NtlmExchange:
        if session not in self._exchanges:
            if len(self._exchanges) >= MOST_SESSIONS:
                self._exchanges.pop(next(iter(self._exchanges))).conclude(None)
            self._exchanges[session] = NtlmExchange(self.talk)
        return self._exchanges[session]

    def setting_up(self, asked_as: int) -> Callable[[int, int | None, bool], None]:
        """Call it when a request's token has been seen. Its login, if any, awaits only its reply.

        The result takes the session's number in the reply, the status, and whether it is a guest's.
        """
        exchange = self.exchange(asked_as)
        if login := exchange.login:
            del self._exchanges[asked_as]

        def outcome(session: int, status: int | None, guest: bool) -> None:
            if login and status == MORE_PROCESSING:
                self.exchange(session).conclude(None)
                self._exchanges[session] = exchange
            elif login:
                success = None if status is None else status == SUCCESS
                exchange.conclude(success, status_name(status or None), guest)
            if status == SUCCESS:
                if len(self.users) >= MOST_SESSIONS:
                    del self.users[next(iter(self.users))]
                self.users[session] = login.user if login and login.success else None

        return outcome

    def lose(self, from_client: bool) -> None:
        """Messages of that end may have gone unread."""
        for scope in self.scopes.values():
            scope.losses[from_client] += 1

    def close(self) -> None:
        for answer in self._pending.values():
            answer(None, _NO_REPLY, 0)
        for exchange in self._exchanges.values():
            exchange.conclude(None)
        for number in list(self.scopes):
            self.leave(number)
        self._pending, self._exchanges, self.users = {}, {}, {}

    def _is_full(self, table: dict[K, V], most: int, what: str) -> bool:
        if full := len(table) >= most:
            self.talk.problem(f"an SMB client had over {most:,} {what} at once")
        return full
