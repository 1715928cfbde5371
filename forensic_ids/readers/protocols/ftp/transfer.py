"""What a data connection carried, joined with what the commands and replies say of it.

Either connection can be the first to end, so the file is recorded when both have had their say.
"""

import re

from forensic_ids.flows.content import DOWNLOAD, UPLOAD, File
from forensic_ids.readers.protocols.carried import Carried
from forensic_ids.readers.protocols.dissector import Dissector, Talk
from forensic_ids.readers.protocols.spelling import base_name

_STATED_SIZE = re.compile(rb"\((\d{1,18}) bytes\)\.?$").search
_UNIQUE_NAME = b"FILE: "  # RFC 1123, in the first reply to STOU


class Transfer:
    """One data connection. The client opens it if it is `passive`."""

    def __init__(self, passive: bool) -> None:
        self.passive = passive
        self.row = File("ftp", None)  # its direction is the command's, and None for a listing
        self.begun = False  # by the server's word
        self.is_part = False  # it resumes or appends, or its bytes are encoded
        self.broken_off = False  # or it was not seen from its start to its end
        self.unique_name = b""
        self.carried: Carried | None = None
        self.direction: str | None = None  # of the bytes
        self.size = self._stated_size = 0
        self._replied = self._ended = False

    def begin(self, words: bytes) -> None:
        self.begun = True
        if self.row.direction == UPLOAD and words.startswith(_UNIQUE_NAME):
            self.unique_name = words.removeprefix(_UNIQUE_NAME)
        elif self.row.direction == DOWNLOAD and (found := _STATED_SIZE(words)):
            self._stated_size = int(found[1])

    def replied(self, path: str | None) -> None:
        self.row.source, self._replied = path, True
        self.row.name = base_name(path or "")
        self._record()

    def ended(self) -> None:
        self._ended = True
        self._record()

    def _record(self) -> None:
        if not (self._replied and self._ended and self.carried):
            return
        carried, self.carried = self.carried, None
        if self.direction != self.row.direction:
            return
        if self.is_part:
            carried.finish(None)
        elif self._stated_size > self.size:
            carried.finish(self._stated_size)
        else:
            carried.finish(None if self.broken_off else self.size)


class DataConnection(Dissector):
    name = "ftp-data"

    def __init__(self, transfer: Transfer, talk: Talk) -> None:
        super().__init__(talk)
        self._transfer, self._seen_to_its_end = transfer, False
        if not transfer.passive:
            talk.exchange_ends()

    @property
    def held(self) -> int:
        return self._transfer.carried.held if self._transfer.carried else 0

    def feed(self, from_client: bool, data: bytes) -> None:
        if carried := self._carrying(from_client, len(data)):
            carried.write(data)

    def gap(self, from_client: bool, size: int) -> None:
        if carried := self._carrying(from_client, size):
            carried.skip(size)

    def end(self, from_client: bool) -> None:
        if self._direction(from_client) == self._transfer.direction:
            self._seen_to_its_end = True
            self.talk.finish()

    def close(self) -> None:
        self._transfer.broken_off |= self.talk.midway or not self._seen_to_its_end
        self._transfer.ended()

    def _direction(self, from_client: bool) -> str:
        return UPLOAD if from_client else DOWNLOAD

    def _carrying(self, from_client: bool, size: int) -> Carried | None:
        """None for bytes that go against the first."""
        transfer = self._transfer
        if transfer.direction is None:
            transfer.direction = self._direction(from_client)
            transfer.carried = Carried(self.talk, self.talk.at(), transfer.row)
        if transfer.direction != self._direction(from_client):
            return None
        transfer.size += size
        return transfer.carried
