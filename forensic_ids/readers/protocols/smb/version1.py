"""The messages of SMB1 (MS-CIFS and MS-SMB), as Windows NT and its successors use them."""

from collections.abc import Callable
from struct import Struct, unpack_from

from forensic_ids.flows.content import Login
from forensic_ids.readers.protocols.framing import Message
from forensic_ids.readers.protocols.ntlm import response_kind, shows_secret
from forensic_ids.readers.protocols.smb import blocks
from forensic_ids.readers.protocols.smb.blocks import START, bytes_at, string_at
from forensic_ids.readers.protocols.smb.channel import UNASKED, Answer, Channel, Scope
from forensic_ids.readers.protocols.smb.handles import (
    CHANGES,
    DISK,
    DISPOSITION,
    END,
    PIPE,
    PRINTER,
    Handle,
    Opened,
    Request,
    Tree,
)
from forensic_ids.readers.protocols.spelling import user_and_domain
from forensic_ids.readers.protocols.statuses import BUFFER_OVERFLOW, MORE_PROCESSING, SUCCESS

MAGIC = b"\xffSMB"
_HEADER = Struct("<8xBIBH12xHHHH").unpack_from
_REPLY, _UNICODE, _DFS = 0x80, 0x8000, 0x1000
_TRANSACT_PIPE, _SET_FILE, _PASS_THROUGH, _PIPE_LENGTH_FIRST = 0x26, 8, 1000, 0xC
_LEVELS = {0x102: DISPOSITION, 0x104: END} | {_PASS_THROUGH + n: it for n, it in CHANGES.items()}
_SERVICES = {b"A:": DISK, b"IP": PIPE, b"LP": PRINTER}


class Version1:
    """Each method for a command reads its request, and returns what will read the reply.

    `at` is where the command's block starts. Its first byte counts the block's words, and that
    count tells the forms of a command apart.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel, self._hashes_passwords, self._lost = channel, True, [False, False]
        self._session = self._tree = self._flags = 0  # of the message being read
        self._latest: Handle | None = None  # opened earlier in the chain

    def lose(self, from_client: bool) -> None:
        """Numbers are soon used again, which goes unnoticed once both ends have lost messages."""
        self._lost[from_client] = True
        if all(self._lost):
            self._lost = [False, False]
            self._channel.close()

    def read(self, from_client: bool, message: Message) -> None:
        command, status, flags, self._flags, self._tree, process, self._session, number = _HEADER(
            message.data
        )
        if bool(flags & _REPLY) == from_client:
            return  # the server can ask for a lock back
        chain, self._latest = blocks.chain(command, message.data), None
        if not from_client:
            self._reply(message, (process, number), status, chain)
            return
        for index, (command, at) in enumerate(chain):
            if command in blocks.UNREAD:
                self._unread()
            elif reader := _COMMANDS.get(command):
                self._channel.ask((process, number, index, command), reader(self, message, at))

    def _reply(
        self, message: Message, key: tuple[int, int], last: int, chain: list[tuple[int, int]]
    ) -> None:
        channel, data = self._channel, message.data
        for index, (command, at) in enumerate(chain):
            status = last if index == len(chain) - 1 else SUCCESS
            if not channel.answer((*key, index, command), status, message, at):
                self._unasked(command, status, message, at)
            if command == blocks.NEGOTIATE and data[at] in (13, 17):
                self._hashes_passwords = bool(data[at + 3] & 2)
            elif command == blocks.SETUP and status == MORE_PROCESSING and data[at] == 4:
                token = message.part(bytes_at(data, at), unpack_from("<7xH", data, at)[0])
                channel.exchange(self._session).see(token, message.place)

    def _unasked(self, command: int, status: int, reply: Message, at: int) -> None:
        """A number that the reply gives out no longer means what it did."""
        channel = self._channel
        if command in (blocks.CONNECT, blocks.CREATE, blocks.OPEN, blocks.READ, blocks.WRITE):
            channel.talk.problem(UNASKED)
        if status == SUCCESS and command == blocks.SETUP:
            channel.users.pop(self._session, None)
        elif status == SUCCESS and command == blocks.CONNECT:
            channel.attach(scope := self._scope(), self._tree, Tree(scope.losses))
        elif status == SUCCESS and command in (blocks.CREATE, blocks.OPEN):
            key = reply.part(at + 5 + (command == blocks.CREATE), 2)
            channel.keep(Handle(self._request(reply), None), key)

    def _unread(self) -> None:
        self._channel.talk.problem("a rare SMB1 command that fids does not read")
        self._channel.lose(True)

    def _scope(self) -> Scope:
        return self._channel.scope(-1, fresh=True)

    def _request(self, message: Message) -> Request:
        return self._channel.request(message.place, self._scope(), self._session, self._tree)

    def _handle(self, request: Request, key: bytes) -> Handle:
        return self._latest or self._channel.handle(request, key)

    def _string(self, message: Message, at: int) -> tuple[str, int]:
        return string_at(message, at, bool(self._flags & _UNICODE))

    def _path(self, request: Request, message: Message, at: int) -> tuple[str, int]:
        name, end = self._string(message, at)
        return request.path(name, bool(self._flags & _DFS)), end

    def _setup(self, message: Message, at: int) -> Answer:
        channel, asked_as, data = self._channel, self._session, message.data
        start, (first, second) = bytes_at(data, at), unpack_from("<15xHH", data, at)
        if data[at] == 12:  # with extended security
            channel.exchange(asked_as).see(message.part(start, first), message.place)
        else:
            second = second if data[at] == 13 else 0  # the oldest form has one password
            account, after = self._string(message, start + first + second)
            user, domain = user_and_domain(account[:256], self._string(message, after)[0][:256])
            method, protocol = response_kind(user, first, second), "ntlm"
            secret = shows_secret(method)
            if secret and not self._hashes_passwords:
                method, protocol = "plaintext", "smb"
            login = Login(protocol, user, domain=domain, method=method, secret_seen=secret)
            channel.exchange(asked_as).attempt(login, message.place)
        outcome = channel.setting_up(asked_as)

        def answer(status: int | None, reply: Message, at: int) -> None:
            guest = status == SUCCESS and bool(reply.data[at + 5] & 1)
            outcome(self._session, status, guest)

        return answer

    def _connect(self, message: Message, at: int) -> Answer:
        channel, scope, data = self._channel, self._scope(), message.data
        share = self._string(message, bytes_at(data, at) + unpack_from("<7xH", data, at)[0])[0]
        asked = channel.connection(message.place, scope, self._session, share)

        def answer(status: int | None, reply: Message, at: int) -> None:
            request = asked
            if status is not None:  # the session may have been set up in the same chain
                request = asked._replace(user=channel.users.get(self._session))
            if status == SUCCESS:
                request.tree.type = _SERVICES.get(reply.part(bytes_at(reply.data, at), 2))
                channel.attach(scope, self._tree, request.tree)
            request.emit("connect", None, status)

        return answer

    def _logoff(self, message: Message, at: int) -> None:
        self._channel.users.pop(self._session, None)

    def _disconnect(self, message: Message, at: int) -> None:
        self._channel.disconnect(self._scope(), self._tree)

    def _create(self, message: Message, at: int) -> Answer:
        asked = unpack_from("<16xI16xII", message.data, at)
        return self._opening(message, at, asked, "<6x2sI32xI8xQH")

    def _open(self, message: Message, at: int) -> Answer:
        return self._opening(message, at, (1, 1, 0), "<5x2sH4xI2xH2xH")

    def _opening(self, message: Message, at: int, asked: tuple[int, ...], form: str) -> Answer:
        request, old = self._request(message), message.data[at] == 15
        path = self._path(request, message, bytes_at(message.data, at))[0]
        handle = self._latest = self._channel.opening(request, path)

        def answer(status: int | None, reply: Message, at: int) -> None:
            found = None
            if status == SUCCESS:
                key, *facts = unpack_from(form, reply.data, at)
                effect, attributes, size, kind = (facts[3] & 3, *facts[:3]) if old else facts
                found = Opened(key, effect, attributes, size, kind in (1, 2))
            self._channel.opened(handle, asked, status, found)

        return answer

    def _close(self, message: Message, at: int) -> Answer:
        handle = self._handle(self._request(message), message.part(at + 1, 2))
        self._channel.closing(handle)
        return lambda status, reply, at: self._channel.closed(handle)

    def _read(self, message: Message, at: int) -> Answer:
        data, request = message.data, self._request(message)
        key, offset = unpack_from("<5x2sI", data, at)
        offset |= unpack_from("<21xI", data, at)[0] << 32 if data[at] == 12 else 0
        handle = self._handle(request, key)

        def answer(status: int | None, reply: Message, at: int) -> None:
            size = start = high = 0
            if status in (SUCCESS, BUFFER_OVERFLOW) and reply.data[at] == 12:
                size, start, high = unpack_from("<11xHHH", reply.data, at)
            size |= high << 16
            pieces = reply.pieces(START + start, size)
            handle.read(request, offset, status, reply.place, size, pieces)

        return answer

    def _write(self, message: Message, at: int) -> Answer:
        data, request = message.data, self._request(message)
        if old := data[at] == 5:
            key, size, offset = unpack_from("<x2sHI", data, at)
            start, mode = bytes_at(data, at) + 3, 0
        else:
            key, offset, mode, high, size, start = unpack_from("<5x2sI4xH2xHHH", data, at)
            offset |= unpack_from("<25xI", data, at)[0] << 32 if data[at] == 14 else 0
            size, start = size | high << 16, start + START
        handle = self._handle(request, key)
        if old and not size:
            outcome = handle.resize(offset)
            return lambda status, reply, at: outcome(status)
        if mode & _PIPE_LENGTH_FIRST == _PIPE_LENGTH_FIRST and size >= 2 and handle.type != DISK:
            start, size = start + 2, size - 2
        handle.write(request, offset, size, message.pieces(start, size))

        def answer(status: int | None, reply: Message, at: int) -> None:
            low = high = 0
            if status == SUCCESS:
                low, high = unpack_from("<xHH" if old else "<5xH2xH", reply.data, at)
            handle.written(request, size, status, min(low | (0 if old else high << 16), size))

        return answer

    def _by_path(self, message: Message, at: int) -> Answer:
        request, creates = self._request(message), message.data[START + 4] == blocks.CREATE_FOLDER
        path = self._path(request, message, bytes_at(message.data, at) + 1)[0]

        def answer(status: int | None, reply: Message, at: int) -> None:
            row = request.row("open" if creates else "delete", path, status)
            row.operation = "create" if creates and status == SUCCESS else None
            request.talk.emit(request.place, row)

        return answer

    def _rename(self, message: Message, at: int) -> Answer:
        request = self._request(message)
        path, after = self._path(request, message, bytes_at(message.data, at) + 1)
        new_path = self._path(request, message, after + 1)[0]
        return lambda status, reply, at: request.renamed(path, new_path, status)

    def _transact(self, message: Message, at: int) -> Answer | None:
        if message.data[at] != 16:
            return None
        total, sent, start, function, key = unpack_from("<3xH18xHH2xH2s", message.data, at)
        if function != _TRANSACT_PIPE:
            return None
        request = self._request(message)
        handle = self._handle(request, key)
        handle.type = handle.type or PIPE
        handle.write(request, 0, max(total, sent), message.pieces(START + start, sent))

        def answer(status: int | None, reply: Message, at: int) -> None:
            done = status in (SUCCESS, BUFFER_OVERFLOW) and reply.data[at] >= 10
            total, size, start = unpack_from("<3xH8xHH", reply.data, at) if done else (0, 0, 0)
            pieces = reply.pieces(START + start, size)
            handle.written(request, sent, SUCCESS if done else status or None, sent * done)
            if done:
                handle.read(request, 0, status, reply.place, max(total, size), pieces)

        return answer

    def _transact2(self, message: Message, at: int) -> Answer | None:
        where, size, start, function = unpack_from("<21xHHH2xH", message.data, at)
        if function == 0:  # an open
            self._unread()
        if function != _SET_FILE:
            return None
        key, level = unpack_from("<2sH", message.data, START + where)
        if level not in _LEVELS:
            return None
        request, value = self._request(message), message.part(START + start, size)
        outcome = self._handle(request, key).set(request, _LEVELS[level], value, 12)
        return lambda status, reply, at: outcome(status)

    def _nt_transact(self, message: Message, at: int) -> None:
        if unpack_from("<37xH", message.data, at)[0] == 1:  # an open
            self._unread()


_COMMANDS: dict[int, Callable[[Version1, Message, int], Answer | None]] = {
    blocks.SETUP: Version1._setup,
    blocks.LOGOFF: Version1._logoff,
    blocks.CONNECT: Version1._connect,
    blocks.DISCONNECT: Version1._disconnect,
    blocks.CREATE: Version1._create,
    blocks.OPEN: Version1._open,
    blocks.CLOSE: Version1._close,
    blocks.READ: Version1._read,
    blocks.WRITE: Version1._write,
    blocks.OLD_WRITE: Version1._write,
    blocks.CREATE_FOLDER: Version1._by_path,
    blocks.DELETE: Version1._by_path,
    blocks.DELETE_FOLDER: Version1._by_path,
    blocks.RENAME: Version1._rename,
    blocks.TRANSACT: Version1._transact,
    blocks.TRANSACT2: Version1._transact2,
    blocks.NT_TRANSACT: Version1._nt_transact,
}
