"""The layout of an SMB1 message: a chain of commands, each with a block of words and of bytes."""

from struct import unpack_from

from forensic_ids.readers.protocols.dissector import text, wide_text
from forensic_ids.readers.protocols.framing import Message

START = 4  # of the header, from which offsets count
NEGOTIATE, SETUP, LOGOFF, CONNECT, DISCONNECT = 0x72, 0x73, 0x74, 0x75, 0x71
CREATE, OPEN, READ, WRITE, OLD_WRITE, CLOSE, LOCK = 0xA2, 0x2D, 0x2E, 0x2F, 0x0B, 0x04, 0x24
CREATE_FOLDER, DELETE_FOLDER, DELETE, RENAME = 0x00, 0x01, 0x06, 0x07
TRANSACT, TRANSACT2, NT_TRANSACT = 0x25, 0x32, 0xA0
UNREAD = frozenset(bytes.fromhex("02 03 0a 0e 0f 13 14 1a 1b 1d 1e 26 29 2a 2c 33 70 a5 c0 c1"))
"""Other ways to connect, to open or rename, and to move bytes."""

_CHAINING = {SETUP, LOGOFF, CONNECT, CREATE, OPEN, READ, WRITE, LOCK}
_FIRST_BLOCK, _NO_MORE, _MOST_CHAINED = START + 32, 0xFF, 16


def chain(command: int, data: bytes) -> list[tuple[int, int]]:
    """Each command of the message, with the offset of its block."""
    found = [(command, at := _FIRST_BLOCK)]
    while command in _CHAINING and data[at] >= 2 and (command := data[at + 1]) != _NO_MORE:
        following = START + unpack_from("<3xH", data, at)[0]
        if not at < following < len(data) or len(found) >= _MOST_CHAINED:
            break
        found.append((command, at := following))
    return found


def bytes_at(data: bytes, block: int) -> int:
    return block + 3 + 2 * data[block]


def string_at(message: Message, at: int, wide: bool) -> tuple[str, int]:
    """With the offset after it."""
    data = message.data
    if wide:
        at = end = at + at % 2
        while (end := data.find(b"\0\0", end)) >= 0 and end % 2:
            end += 1
    else:
        end = data.find(b"\0", at)
    if end < 0:
        if not message.whole:
            raise ValueError
        end = len(data)
    return (wide_text if wide else text)(data[at:end]), end + 1 + wide
