"""What is done with an open file or pipe, in whichever version of SMB."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from forensic_ids.flows.content import DOWNLOAD, UPLOAD, File, Smb
from forensic_ids.readers.protocols.carried import Carried
from forensic_ids.readers.protocols.dissector import Place, Talk
from forensic_ids.readers.protocols.framing import Pieces
from forensic_ids.readers.protocols.ntlm import wide_text
from forensic_ids.readers.protocols.rpc.association import Association, sender_of
from forensic_ids.readers.protocols.smb.transfer import Transfer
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

_LARGEST = 1 << 62
_USES_CONTENT = 0xF20C0027  # rights to read, write, run or give away, and the generic ones
_OPEN_ONLY, _FOLDER_ONLY, _DELETE_ON_CLOSE, _FOLDER = 1, 0x1, 0x1000, 0x10
_EFFECTS = {0: "overwrite", 2: "create", 3: "overwrite"}
_EVERYTHING = 1 << 25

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
        tree, outcome = self.tree, status_name(status)
        return Smb(action, tree.share, tree.type, path, None, None, None, None, self.user, outcome)

    def emit(self, action: str, path: str | None, status: int | None) -> None:
        self.talk.emit(self.place, self.row(action, path, status))

    def renamed(self, path: str | None, new_path: str, status: int | None) -> None:
        row = self.row("rename", path, status)
        row.new_path = new_path
        self.talk.emit(self.place, row)

    def path(self, written: str, with_share: bool = False) -> str:
        """A DFS client puts the server and the share before the path."""
        if len(written) > MOST_PATH:
            self.talk.problem(f"an SMB path was cut at {MOST_PATH:,} characters")
        path = written[:MOST_PATH].rstrip("\0").lstrip("\\")
        if with_share and self.tree.share:
            share, _, within = path.partition("\\")[2].partition("\\")
            if share.lower() == self.tree.share.rpartition("\\")[2].lower():
                return within
        return path


class Opened(NamedTuple):
    """What the server says of a file that it has opened."""

    effect: int
    attributes: int
    size: int
    is_pipe: bool


class Handle:
    """Without a path, it was opened where the capture does not show."""

    size: int | None = None  # that the file has now
    closed = False
    _announced = _changed = _in_doubt = _mixed = _spread = False
    _deletion: Request | None = None
    _rpc: Association | None = None

    def __init__(self, request: Request, path: str | None) -> None:
        self.path, self.type, self._request = path, request.tree.type, request
        self._losses = request.tree.losses.copy()
        self._totals: dict[tuple[str, int | None], tuple[Request, Smb]] = {}
        self._transfers: dict[str, Transfer] = {}

    @property
    def held(self) -> int:
        own = 1000 + len(self.path or "") + (self._rpc.held if self._rpc else 0)
        return own + sum(it.held for it in self._transfers.values())

    def open(
        self, access: int, disposition: int, options: int, status: int | None, found: Opened | None
    ) -> None:
        """An open that can only ask for attributes or list a folder gets no row, unless denied."""
        request, effect, folder = self._request, None, options & _FOLDER_ONLY
        if found:
            effect, folder = _EFFECTS.get(found.effect), found.attributes & _FOLDER
            self.type = self.type or (PIPE if found.is_pipe else DISK)
            self._resize(max(found.size, self.size or 0) if self._changed else found.size)
        if options & _DELETE_ON_CLOSE:
            self._delete(request, status)
        uses = access & _USES_CONTENT and not folder
        creates = effect if found else disposition != _OPEN_ONLY
        if uses or creates or status == ACCESS_DENIED:
            row = self._row(request, "open", status)
            row.operation = None if self.type == PIPE else effect
            request.talk.emit(request.place, row)

    def write(self, request: Request, offset: int, size: int, pieces: Pieces) -> None:
        """The bytes have been carried, whatever the server will say to them."""
        if not self._to_pipe(request, True, offset, size, pieces) and size:
            self._changed = True
            self._in_doubt |= sum(len(it) for _, it in pieces) < size or offset >= _LARGEST
            self._carry(request, UPLOAD, offset, pieces)
            if self.size is None or offset + size > self.size:
                self._announced = False
                self._resize(None if self.size is None else offset + size)

    def written(self, request: Request, size: int, status: int | None, taken: int) -> None:
        self._in_doubt |= status is not None and (status != SUCCESS or taken != size)
        if size:
            self._count(request, "write", status, size if status is None else taken)

    def read(
        self, request: Request, offset: int, status: int | None, size: int, pieces: Pieces
    ) -> None:
        """`size` is that of the data in the reply."""
        if size and not self._to_pipe(request, False, offset, size, pieces):
            self._mixed |= self._changed or (self.size is not None and offset + size > self.size)
            self._carry(request, DOWNLOAD, offset, pieces)
        if size or status not in (SUCCESS, END_OF_FILE):
            self._count(request, "read", SUCCESS if status == BUFFER_OVERFLOW else status, size)

    def changed_unseen(self) -> None:
        """The server has altered the file with bytes that did not pass."""
        self._changed = self._in_doubt = True

    def set(self, request: Request, kind: int, value: bytes, name_at: int) -> Outcome:
        """`kind` is one of `CHANGES`. A new name starts at `name_at`, after its length."""
        if kind == RENAME:
            (size,) = struct.unpack_from("<I", value, name_at - 4)
            name = request.path(wide_text(value[name_at : name_at + size]))
            return lambda status: self._rename(request, name, status)
        if kind == END:
            return self.set_size(struct.unpack_from("<Q", value)[0])
        if value[0] & 1:
            return lambda status: self._delete(request, status)
        return self._spare

    def set_size(self, size: int) -> Outcome:
        self._changed = self._announced = True
        self._resize(size)
        if upload := self._transfers.get(UPLOAD):
            upload.truncate(size)

        def outcome(status: int | None) -> None:
            if status:
                self.size, self._in_doubt = None, True

        return outcome

    def finish(self, size: int | None = None) -> None:
        """`size` is what the server gave on closing it."""
        if self._rpc:
            self._rpc.abandon()
        for request, row in self._totals.values():
            row.share_type = self.type
            request.talk.emit(request.place, row)
        if request_to_delete := self._deletion:
            row = self._row(request_to_delete, "delete", SUCCESS)
            request_to_delete.talk.emit(request_to_delete.place, row)
        if self.type != PIPE and (self.type or self._spread):  # a pipe's offsets are all zero
            for direction, transfer in self._transfers.items():
                transfer.settle()
                transfer.carried.finish(self._whole_size(direction, transfer, size))
        self._totals, self._transfers, self._deletion = {}, {}, None

    def _whole_size(self, direction: str, transfer: Transfer, at_close: int | None) -> int | None:
        """None where the bytes that passed may never have been the file's at one time."""
        if direction == DOWNLOAD:
            changed = self._changed or (self.size is not None and at_close not in (None, self.size))
            size = None if self._mixed or changed else self.size or at_close
        else:
            size = at_close or (self.size if self.closed or self._announced else None)
            unseen = self._losses[True] != self._request.tree.losses[True]
            if (self._in_doubt or unseen or transfer.altered) and transfer.fills(size):
                size = None
        return size if size is not None and transfer.extent <= size < _LARGEST else None

    def _resize(self, size: int | None) -> None:
        self.size = size if size is not None and size < _LARGEST else None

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
        if status == SUCCESS:
            self._deletion = self._deletion or request
        else:
            request.talk.emit(request.place, self._row(request, "delete", status))

    def _spare(self, status: int | None) -> None:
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

    def _carry(self, request: Request, direction: str, offset: int, pieces: Pieces) -> None:
        if not (transfer := self._transfers.get(direction)):
            path, share = self.path, request.tree.share
            row = File("smb", direction, path.rpartition("\\")[2] if path else None)
            row.source = f"{share}\\{path}" if share and path else path
            transfer = Transfer(Carried(request.talk, request.place, row))
            self._transfers[direction] = transfer
        self._spread |= offset > 0
        transfer.add(offset, pieces)

    def _to_pipe(
        self, request: Request, sent: bool, offset: int, size: int, pieces: Pieces
    ) -> bool:
        """Whether this is a pipe, which has then been given the data."""
        if not self._rpc:
            may_be = self.type == PIPE or (self.type is None and not offset and not self._transfers)
            if not (may_be and pieces and not pieces[0][0] and sender_of(pieces[0][1])):
                return self.type == PIPE
            self.type, self._losses = PIPE, request.tree.losses.copy()
            first, path = request._replace(tree=Tree([], request.tree.share, PIPE)), self.path
            self._rpc = Association(request.talk, lambda: first.row("call", path, None), _resume)
        rpc, position, place = self._rpc, 0, request.place
        if self._losses != request.tree.losses:
            self._losses = request.tree.losses.copy()
            rpc.gap(True, _EVERYTHING, place)
            rpc.gap(False, _EVERYTHING, place)
        try:
            for at, data in (*pieces, (size, b"")):
                if at > position:
                    rpc.gap(sent, at - position, place)
                if data:
                    rpc.feed(sent, data, place)
                position = at + len(data)
        except ValueError:
            request.talk.problem("a malformed DCE_RPC message")
            rpc.abandon()
            self._rpc = None
        return True


def _resume(data: bytes) -> int:
    return 0 if sender_of(data) else -1
