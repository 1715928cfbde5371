"""The messages of SMB 2 and 3 (MS-SMB2)."""

from collections.abc import Callable
from struct import Struct, unpack_from

from forensic_ids.readers.protocols.dissector import wide_text
from forensic_ids.readers.protocols.framing import Message
from forensic_ids.readers.protocols.smb.channel import UNASKED, Answer, Channel
from forensic_ids.readers.protocols.smb.handles import (
    CHANGES,
    DISK,
    PIPE,
    PRINTER,
    Handle,
    Opened,
    Request,
)
from forensic_ids.readers.protocols.statuses import (
    BUFFER_OVERFLOW,
    MORE_PROCESSING,
    PENDING,
    SUCCESS,
)

MAGIC = b"\xfeSMB"
MOST_COMPOUNDED = 256
_HEADER, _BODY = Struct("<4s4xIH2xIIQ4xIQ16x").unpack_from, 64
_REPLY, _ASYNC, _RELATED, _DFS = 0x1, 0x2, 0x4, 0x10000000
_SETUP, _LOGOFF, _CONNECT, _DISCONNECT, _CREATE, _CLOSE = 1, 2, 3, 4, 5, 6
_READ, _WRITE, _IOCTL, _SET_INFO = 8, 9, 11, 17
_BINDING, _GUEST_OR_NULL, _WITH_ATTRIBUTES, _FILE_INFO = 1, 3, 1, 1
_READ_RESPONSE, _IOCTL_RESPONSE = 17, 49  # the structure sizes, which tell them from an error
_SHARE_TYPES = {1: DISK, 2: PIPE, 3: PRINTER}
_TRANSCEIVE, _COPY_CHUNKS = 0x11C017, (0x1440F2, 0x1480F2)
_OTHER_WRITES = (0x980C8, 0x98268, 0x98344)  # zero a range, offloaded write, duplicate extents


class Version2:
    """Each method for a command reads its request, and returns what will read the reply."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._session = self._tree = self._flags = 0  # of the request being read
        self._latest: Handle | None = None  # to which a related request refers

    def read(self, from_client: bool, whole: Message, start: int) -> None:
        """Each operation of a compound is cut out, so that none can claim another's bytes."""
        message, at, self._latest = whole, start, None
        for _ in range(MOST_COMPOUNDED):
            magic, status, command, flags, step, number, tree, session = _HEADER(message.data, at)
            if magic != MAGIC or flags & _REPLY == from_client or 0 < step < _BODY:
                raise ValueError
            if step:
                message, at = whole.within(start, step), 0
            if from_client:
                if not flags & _RELATED:
                    self._session, self._tree, self._latest = session, tree, None
                if reader := _COMMANDS.get(command):
                    self._flags = flags
                    self._channel.ask((number, command), reader(self, message, at))
            elif status != PENDING or not flags & _ASYNC:
                self._reply(command, status, number, message, at)
            if not step:
                return
            start += step
            message = whole.within(start, _BODY)
            if not any(message.data[20:24]):
                message = whole.within(start, whole.size - start)
        self._channel.talk.problem(f"an SMB compound has over {MOST_COMPOUNDED} operations")
        self._channel.lose(from_client)

    def _reply(self, command: int, status: int, number: int, message: Message, at: int) -> None:
        channel = self._channel
        asked = channel.answer((number, command), status, message, at)
        if not asked and command in (_CONNECT, _CREATE, _READ, _WRITE):
            channel.talk.problem(UNASKED)
        if command == _SETUP and status == MORE_PROCESSING:
            session, start, size = unpack_from("<40xQ20xHH", message.data, at)
            channel.exchange(session).see(message.part(at + start, size), message.place)

    def _request(self, message: Message) -> Request:
        channel, session = self._channel, self._session
        return channel.request(message.place, channel.scope(session), session, self._tree)

    def _handle(self, request: Request, key: bytes) -> Handle:
        if not self._latest:
            self._latest = self._channel.handle(request, key)
        return self._latest

    def _setup(self, message: Message, at: int) -> Answer:
        channel, asked_as = self._channel, self._session
        flags, start, size = unpack_from("<2xB9xHH", message.data, at + _BODY)
        channel.exchange(asked_as).see(message.part(at + start, size), message.place)
        outcome = channel.setting_up(asked_as)

        def answer(status: int | None, reply: Message, at: int) -> None:
            session, guest = asked_as, 0
            if status == SUCCESS:
                session, guest = unpack_from("<40xQ18xH", reply.data, at)
                channel.scope(session, fresh=not flags & _BINDING)
            outcome(session, status, bool(guest & _GUEST_OR_NULL))

        return answer

    def _logoff(self, message: Message, at: int) -> Answer:
        channel, session = self._channel, self._session
        return lambda status, reply, at: channel.leave(session) if status == SUCCESS else None

    def _connect(self, message: Message, at: int) -> Answer:
        channel, scope = self._channel, self._channel.scope(self._session)
        start, size = unpack_from("<4xHH", message.data, at + _BODY)
        share = wide_text(message.part(at + start, size))
        request = channel.connection(message.place, scope, self._session, share)

        def answer(status: int | None, reply: Message, at: int) -> None:
            if status == SUCCESS:
                flags, number, kind = unpack_from("<16xI16xI26xB", reply.data, at)
                request.tree.type = _SHARE_TYPES.get(kind)
                if not flags & _ASYNC:
                    channel.attach(scope, number, request.tree)
            request.emit("connect", None, status)

        return answer

    def _disconnect(self, message: Message, at: int) -> Answer:
        channel, scope, tree = self._channel, self._channel.scope(self._session), self._tree
        return lambda status, reply, at: None if status else channel.disconnect(scope, tree)

    def _create(self, message: Message, at: int) -> Answer:
        *asked, start, size = unpack_from("<24xI8xIIHH", message.data, at + _BODY)
        request, name = self._request(message), wide_text(message.part(at + start, size))
        path = request.path(name, bool(self._flags & _DFS))
        handle = self._latest = self._channel.opening(request, path)

        def answer(status: int | None, reply: Message, at: int) -> None:
            found = None
            if status == SUCCESS:
                effect, times, end, attributes, key = unpack_from(
                    "<4xI32s8xQI4x16s", reply.data, at + _BODY
                )
                found = Opened(key, effect, attributes, end, not any(times))
            self._channel.opened(handle, asked, status, found)

        return answer

    def _close(self, message: Message, at: int) -> Answer:
        handle = self._handle(self._request(message), message.part(at + _BODY + 8, 16))
        self._channel.closing(handle)

        def answer(status: int | None, reply: Message, at: int) -> None:
            flags, size = (0, 0)
            if status == SUCCESS:
                flags, size = unpack_from("<2xH44xQ", reply.data, at + _BODY)
            self._channel.closed(handle, size if flags & _WITH_ATTRIBUTES else None)

        return answer

    def _read(self, message: Message, at: int) -> Answer:
        offset, key = unpack_from("<8xQ16s", message.data, at + _BODY)
        request = self._request(message)
        handle = self._handle(request, key)

        def answer(status: int | None, reply: Message, at: int) -> None:
            start = size = 0
            if status in (SUCCESS, BUFFER_OVERFLOW):
                form, start, size = unpack_from("<HBxI", reply.data, at + _BODY)
                size = size if form == _READ_RESPONSE else 0
            handle.read(request, offset, status, reply.place, size, reply.pieces(at + start, size))

        return answer

    def _write(self, message: Message, at: int) -> Answer:
        start, size, offset, key = unpack_from("<2xHIQ16s", message.data, at + _BODY)
        request = self._request(message)
        handle = self._handle(request, key)
        handle.write(request, offset, size, message.pieces(at + start, size))

        def answer(status: int | None, reply: Message, at: int) -> None:
            taken = unpack_from("<4xI", reply.data, at + _BODY)[0] if status == SUCCESS else 0
            handle.written(request, size, status, taken)

        return answer

    def _ioctl(self, message: Message, at: int) -> Answer | None:
        code, key, start, sent = unpack_from("<4xI16sII", message.data, at + _BODY)
        if code not in (_TRANSCEIVE, *_COPY_CHUNKS, *_OTHER_WRITES):
            return None
        request = self._request(message)
        handle = self._handle(request, key)
        if code == _TRANSCEIVE:
            handle.type = handle.type or PIPE
            handle.write(request, 0, sent, message.pieces(at + start, sent))
        else:
            handle.content.unsure = True

        def answer(status: int | None, reply: Message, at: int) -> None:
            start = size = 0
            done = (
                status in (SUCCESS, BUFFER_OVERFLOW) and reply.data[at + _BODY] == _IOCTL_RESPONSE
            )
            if done:
                start, size = unpack_from("<32xII", reply.data, at + _BODY)
            if code == _TRANSCEIVE:
                pieces = reply.pieces(at + start, size)
                handle.written(request, sent, SUCCESS if done else status, sent * done)
                if done:
                    handle.read(request, 0, status, reply.place, size, pieces)
            elif code in _COPY_CHUNKS and size:
                (copied,) = unpack_from("<8xI", reply.data, at + start)
                handle.written(request, copied, status, copied)

        return answer

    def _set_info(self, message: Message, at: int) -> Answer | None:
        about, kind, size, start, key = unpack_from("<2xBBIH6x16s", message.data, at + _BODY)
        if about != _FILE_INFO or kind not in CHANGES:
            return None
        request, value = self._request(message), message.part(at + start, size)
        outcome = self._handle(request, key).set(request, CHANGES[kind], value, 20)
        return lambda status, reply, at: outcome(status)

    def _note_file(self, message: Message, at: int) -> None:
        """A later request in the compound can refer to this one's file."""
        data = message.data
        if not self._flags & _RELATED and any(data[at + 20 : at + 24]):
            start = at + _BODY + _FILE_AT[data[at + 12]]
            self._handle(self._request(message), message.part(start, 16))


_FILE_AT = {7: 8, 10: 8, 14: 8, 15: 8, 16: 24}  # flush, lock, list, notify and query
_COMMANDS: dict[int, Callable[[Version2, Message, int], Answer | None]] = {
    _SETUP: Version2._setup,
    _LOGOFF: Version2._logoff,
    _CONNECT: Version2._connect,
    _DISCONNECT: Version2._disconnect,
    _CREATE: Version2._create,
    _CLOSE: Version2._close,
    _READ: Version2._read,
    _WRITE: Version2._write,
    _IOCTL: Version2._ioctl,
    _SET_INFO: Version2._set_info,
    **dict.fromkeys(_FILE_AT, Version2._note_file),
}
