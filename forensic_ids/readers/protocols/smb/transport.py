"""SMB's messages in a TCP connection, with or without a NetBIOS session (RFC 1002)."""

import re
from functools import partial

from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.dissector import MALFORMED, Dissector, Sender, Talk
from forensic_ids.readers.protocols.framing import Framer, Message, starts_a_packet
from forensic_ids.readers.protocols.smb import version1, version2
from forensic_ids.readers.protocols.smb.channel import Channel

_ENCRYPTED, _COMPRESSED = b"\xfdSMB", b"\xfcSMB"
_SESSION_REQUEST, _KEEP_ALIVE = 0x81, 0x85
_MESSAGE = rb"\0...(?:\xfeSMB\x40\0.{42}|\xffSMB.{28}|\xfdSMB.{38}\x01\0.{8})"
_STARTS = re.compile(b"SMB").finditer
_IS_MESSAGE = re.compile(_MESSAGE, re.DOTALL).match


def _measure(data: bytes | bytearray, at: int) -> int:
    if len(data) - at < 4:
        return 0
    size = 4 + (data[at + 1] << 16 | data[at + 2] << 8 | data[at + 3])
    if data[at]:
        if not _SESSION_REQUEST <= data[at] <= _KEEP_ALIVE or size > 1024:
            raise ValueError
    elif size >= 8:
        if len(data) - at < 8:
            return 0
        if data[at + 5 : at + 8] != b"SMB":
            raise ValueError
    return size


def _resume(channel: Channel, data: bytes) -> int:
    """A file can hold SMB messages too, so one within a packet must name a known session."""
    for start in (it.start() - 5 for it in _STARTS(data)):
        if start >= 0 and _IS_MESSAGE(data, start):
            session = int.from_bytes(data[start + 44 : start + 52], "little")
            if session in channel.scopes or starts_a_packet(channel.talk, start):
                return start
    return -1


class SmbOverTcp(Dissector):
    name, transports = "smb", (TCP,)
    opening = _MESSAGE + rb"|\x81\0\0.\x20[A-P]{32}"

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        if data[0] == _SESSION_REQUEST:
            return Sender.CLIENT
        if data[4:8] == _ENCRYPTED:
            return Sender.EITHER
        reply = data[13] & 0x80 if data[4:8] == version1.MAGIC else data[20] & 1
        return Sender.SERVER if reply else Sender.CLIENT

    def __init__(self, talk: Talk) -> None:
        self.talk, self._channel = talk, Channel(talk)
        resume = partial(_resume, self._channel)
        self._framers = Framer(talk, _measure, resume), Framer(talk, _measure, resume)
        self._smb1, self._smb2 = version1.Version1(self._channel), version2.Version2(self._channel)
        self._is_smb1 = False

    def feed(self, from_client: bool, data: bytes) -> None:
        for message in self._framers[from_client].cut(data):
            self._read(from_client, message)

    def gap(self, from_client: bool, size: int) -> None:
        framer = self._framers[from_client]
        if message := framer.gap(size):
            self._read(from_client, message)
        if framer.lost:
            self._lose(from_client)

    def close(self) -> None:
        try:
            for from_client in (True, False):
                if message := self._framers[from_client].gap():
                    self.talk.problem("the capture lacks the end of an SMB message")
                    self._read(from_client, message)
        finally:
            self._channel.close()

    @property
    def held(self) -> int:
        return self._framers[0].held + self._framers[1].held + self._channel.held

    def _read(self, from_client: bool, message: Message) -> None:
        magic = b"" if message.data[0] else message.data[4:8]
        try:
            if magic == version2.MAGIC:
                self._is_smb1 = False
                self._smb2.read(from_client, message, 4)
            elif magic == version1.MAGIC:
                self._is_smb1 = True
                self._smb1.read(from_client, message)
            elif magic == _ENCRYPTED:
                self.talk.problem("an SMB message is encrypted")
            elif magic == _COMPRESSED:
                self.talk.problem("an SMB message is compressed")
                self._lose(from_client)
            elif magic:
                raise ValueError
        except MALFORMED:
            if message.whole:
                self.talk.problem("a malformed SMB message")
            self._lose(from_client)

    def _lose(self, from_client: bool) -> None:
        self._channel.lose(from_client)
        if self._is_smb1:
            self._smb1.lose(from_client)
