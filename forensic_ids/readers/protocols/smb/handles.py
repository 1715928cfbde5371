"""What is done with an open file or pipe, in whichever version of SMB."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from forensic_ids.flows.content import Smb
from forensic_ids.readers.protocols.dissector import Place, Talk, wide_text
from forensic_ids.readers.protocols.framing import Pieces
from forensic_ids.readers.protocols.rpc.association import MALFORMED_RPC, Association, sender_of
from forensic_ids.readers.protocols.smb.transfer import FileContent
from forensic_ids.readers.protocols.statuses import (
    ACCESS_DENIED,
    BUFFER_OVERFLOW,
    END_OF_FILE,
    SUCCESS,
    status_name,
)

DISK, PIPE, PRINTER = "disk", "pipe", "printer"
MOST_PATH = 4096  # characters
MOST_OUTCOMES = 16  # different statuses of the reads and writes on one handle
RENAME, DISPOSITION, END = 10, 13, 20  # classes of file information, of MS-FSCC
CHANGES = {RENAME: RENAME, 65: RENAME, DISPOSITION: DISPOSITION, 64: DISPOSITION, END: END}

_USES_CONTENT = 0xF20C0027  # rights to read, write, run or give away, and the generic ones
_OPEN_ONLY, _FOLDER_ONLY, _DELETE_ON_CLOSE, _FOLDER = 1, 0x1, 0x1000, 0x10
_NORMAL = 0x80  # stands for no attributes
_EFFECTS = {0: "overwrite", 2: "create", 3: "overwrite"}

Outcome = Callable[[int | None], None]
"""Takes the status of the reply, or None if none was seen."""


@dataclass(slots=True)
class Tree:
    """`losses` counts the times that messages went unread, from the server and from the client."""

    losses: list[int]
    share: str | None = None
    type: str | None = None
    handles: "dict[bytes, Handle]" = field(default_factory=dict)

    def close(self) -> None:
        for handle in self.handles.values():
            handle.finish()
        self.handles.clear()


class Request(NamedTuple):
    talk: Talk
    place: Place
    user: str | None
    tree: Tree

    def row(self, action: str, path: str | None, status: int | None) -> Smb:
        tree = self.tree
        return Smb(action, tree.share, tree.type, path, user=self.user, status=status_name(status))

    def emit(self, action: str, path: str | None, status: int | None) -> None:
        self.talk.emit(self.place, self.row(action, path, status))

    def renamed(self, path: str | None, new_path: str, status: int | None) -> None:
        row = self.row("rename", path, status)
        row.new_path = new_path
        self.talk.emit(self.place, row)

    def limited(self, written: str) -> str:
        if len(written) > MOST_PATH:
            self.talk.problem(f"an SMB path was cut at {MOST_PATH:,} characters")
        return written[:MOST_PATH].rstrip("\0")

    def path(self, written: str, with_share: bool = False) -> str:
        """A DFS client puts the server and the share before the path."""
        path = self.limited(written).lstrip("\\")
        if with_share and self.tree.share:
            share, _, within = path.partition("\\")[2].partition("\\")
            if share.lower() == self.tree.share.rpartition("\\")[2].lower():
                return within
        return path


class Opened(NamedTuple):
    """What the server says of a file that it has opened."""

    key: bytes
    effect: int
    attributes: int
    size: int
    is_pipe: bool

    @property
    def type(self) -> str | None:
        """Samba describes a pipe as it does an empty file that has no attributes."""
        if self.is_pipe:
            return PIPE
        return DISK if self.size or self.effect in _EFFECTS or self.attributes & ~_NORMAL else None


class Handle:
    """Without a path, it was opened where the capture does not show."""

    key = b""  # its number, once the server has given one
    closed = _finished = False
    _deletion: Request | None = None
    _rpc: Association | None = None

    def __init__(self, request: Request, path: str | None) -> None:
        self.path, self.type, self.request = path, request.tree.type, request
        self._losses = request.tree.losses.copy()
        self._totals: dict[tuple[str, int | None], tuple[Request, Smb]] = {}
        self.content = FileContent()

    @property
    def held(self) -> int:
        return (
            1000 + len(self.path or "") + self.content.held + (self._rpc.held if self._rpc else 0)
        )

    def open(self, asked: Sequence[int], status: int | None, found: Opened | None) -> None:
        """An open that can only ask for attributes or list a folder gets no row, unless denied."""
        access, disposition, options = asked
        request, effect, folder = self.request, None, options & _FOLDER_ONLY
        if found:
            effect, folder = _EFFECTS.get(found.effect), found.attributes & _FOLDER
            self.type = self.type or found.type
            self.content.opened(found.size)
        creates = effect if found else disposition != _OPEN_ONLY
        if (access & _USES_CONTENT and not folder) or creates or status == ACCESS_DENIED:
            row = self._row(request, "open", status)
            row.operation = None if self.type == PIPE else effect
            request.talk.emit(request.place, row)
        if options & _DELETE_ON_CLOSE:
            self._delete(request, status)

    def write(self, request: Request, offset: int, size: int, pieces: Pieces) -> None:
        """The bytes have been carried, whatever the server will say to them."""
        if size and not self._to_pipe(request, request.place, True, offset, size, pieces):
            self._named(request).write(request.talk, request.place, offset, size, pieces)

    def written(self, request: Request, size: int, status: int | None, taken: int) -> None:
        self.content.unsure |= status is not None and (status != SUCCESS or taken != size)
        if size:
            self._count(request, "write", status, size if status is None else taken)

    def read(
        self,
        request: Request,
        offset: int,
        status: int | None,
        place: Place,
        size: int,
        data: Pieces,
    ) -> None:
        """The last three are those of the reply."""
        if size and not self._to_pipe(request, place, False, offset, size, data):
            self._named(request).read(request.talk, request.place, offset, size, data)
        if size or status not in (SUCCESS, END_OF_FILE):
            self._count(request, "read", SUCCESS if status == BUFFER_OVERFLOW else status, size)

    def set(self, request: Request, kind: int, value: bytes, name_at: int) -> Outcome:
        """`kind` is one of `CHANGES`. A new name starts at `name_at`, after its length."""
        if kind == RENAME:
            (size,) = struct.unpack_from("<I", value, name_at - 4)
            name = request.path(wide_text(value[name_at : name_at + size]))
            return lambda status: self._rename(request, name, status)
        if kind == END:
            return self.resize(struct.unpack_from("<Q", value)[0])
        if value[0] & 1:
            return lambda status: self._delete(request, status)
        return self._cancel_deletion

    def resize(self, size: int) -> Outcome:
        self.content.resize(size)
        return lambda status: self.content.resize_refused() if status else None

    def finish(self, size_at_close: int | None = None) -> None:
        if self._rpc:
            self._rpc.close()
        for request, row in self._totals.values():
            row.share_type = self.type
            request.talk.emit(request.place, row)
        if deleter := self._deletion:
            deleter.talk.emit(deleter.place, self._row(deleter, "delete", SUCCESS))
        if (content := self.content).begun:
            self.content = FileContent()
            if self.type != PIPE and (self.type or content.spread):
                content.unsure |= self._losses[True] != self.request.tree.losses[True]
                content.finish(self.closed, size_at_close)
        self._totals, self._deletion, self._finished = {}, None, True

    def _named(self, request: Request) -> FileContent:
        self.content.path, self.content.share = self.path, request.tree.share
        return self.content

    def _row(self, request: Request, action: str, status: int | None) -> Smb:
        row = request.row(action, self.path, status)
        row.share_type = self.type
        return row

    def _rename(self, request: Request, name: str, status: int | None) -> None:
        request.renamed(self.path, name, status)
        if status == SUCCESS:
            self.path = name

    def _delete(self, request: Request, status: int | None) -> None:
        """It takes effect when the file is closed, and can be taken back until then."""
        if status == SUCCESS and not self._finished:
            self._deletion = self._deletion or request
        else:
            request.talk.emit(request.place, self._row(request, "delete", status))

    def _cancel_deletion(self, status: int | None) -> None:
        if status == SUCCESS:
            self._deletion = None

    def _count(self, request: Request, action: str, status: int | None, size: int) -> None:
        if self._rpc:
            return
        if (key := (action, status)) not in self._totals:
            if len(self._totals) >= MOST_OUTCOMES:
                earliest, row = self._totals.pop(next(iter(self._totals)))
                earliest.talk.emit(earliest.place, row)
            self._totals[key] = request, self._row(request, action, status)
        if size:
            row = self._totals[key][1]
            row.bytes = (row.bytes or 0) + size
        if self._finished:  # this reply came after the reply to the close, or never
            self.finish()

    def _to_pipe(
        self, request: Request, place: Place, sent: bool, offset: int, size: int, pieces: Pieces
    ) -> bool:
        """Whether this is a pipe, which has then been given the data."""
        if not self._rpc:
            may_be = self.type == PIPE or not (self.type or offset or self.content.begun)
            if not (may_be and pieces and not pieces[0][0] and sender_of(pieces[0][1])):
                return self.type == PIPE
            self.type, self._losses = PIPE, request.tree.losses.copy()
            blank = self._row(request, "call", None)
            self._rpc = Association(request.talk, blank, _resume)
        rpc, position = self._rpc, 0
        try:
            if self._losses != request.tree.losses:
                self._losses = request.tree.losses.copy()
                rpc.close()
            for at, data in (*pieces, (size, b"")):
                if at > position:
                    rpc.gap(sent, at - position)
                if data:
                    rpc.feed(sent, data, place)
                position = at + len(data)
        except ValueError:
            request.talk.problem(MALFORMED_RPC)
            rpc.abandon()
            self._rpc = None
        return True


def _resume(data: bytes) -> int:
    return 0 if sender_of(data) else -1
