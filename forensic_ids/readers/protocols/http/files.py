"""The file in a body, or in one part of it: its name, and whether it may be hashed."""

import re
from urllib.parse import unquote_to_bytes

from forensic_ids.flows.attack_text import attack_in_form
from forensic_ids.flows.content import DOWNLOAD, UPLOAD, File
from forensic_ids.readers import masking
from forensic_ids.readers.protocols.carried import START, Carried
from forensic_ids.readers.protocols.dissector import Place, Talk, text
from forensic_ids.readers.protocols.file_types import JSON, PLAIN, SOAP, TEXT_TYPES, XML, file_type
from forensic_ids.readers.protocols.http.exchange import Exchange
from forensic_ids.readers.protocols.http.heads import Fields
from forensic_ids.readers.protocols.http.ranges import (
    Assemblies,
    Assembly,
    Span,
    validator,
)

GUESSABLE = 512  # bytes, below which an unnamed upload could be found by trying
SMALL_REPLY = 16 << 10
_STRUCTURED = (JSON, XML, SOAP)
_FILE_NAME = re.compile(rb'(?i)(?:^|[;\s])filename\s*=\s*(?:"((?:\\"|[^"])*)"|([^;]*))')
_ENCODED_NAME = re.compile(rb"(?i)(?:^|[;\s])filename\*\s*=\s*\"?[\w-]*'[\w-]*'([^;\"\s]+)")
_FIELD_NAME = re.compile(rb'(?i)[;\s]name\s*=\s*"?([^";]*)')


def given_name(disposition: bytes) -> str | None:
    """Browsers send a Windows path with its backslashes as they are, which `email` would drop."""
    if found := _ENCODED_NAME.search(disposition):
        return _last_part(unquote_to_bytes(found[1]))
    if found := _FILE_NAME.search(disposition):
        return _last_part((found[1] or found[2] or b"").replace(b'\\"', b'"'))
    return None


def _last_part(path: bytes) -> str | None:
    return text(path.replace(b"\\", b"/").rpartition(b"/")[2].strip()) or None


class BodyFile:
    """`fields` are those of the message, or of the part if `outer` has the message's.

    With a `span`, it is only that range of the file.
    """

    __slots__ = (
        "_assembly", "_carried", "_exchange", "_fields", "_length", "_named", "_outer", "_place",
        "_position", "_span", "_talk", "_upload",
    )  # fmt: skip

    def __init__(
        self,
        talk: Talk,
        exchange: Exchange,
        place: Place,
        upload: bool,
        fields: Fields,
        length: int | None,
        span: Span | None,
        outer: Fields | None = None,
    ) -> None:
        self._talk, self._exchange, self._place, self._upload = talk, exchange, place, upload
        self._fields, self._outer, self._span, self._named = fields, outer, span, False
        self._position, self._length = (span.start, span.total) if span else (0, length)
        self._carried: Carried | None = None
        self._assembly: Assembly | None = None

    @property
    def held(self) -> int:
        sharing = self._assembly.writers if self._assembly else 1
        return self._carried.held // sharing if self._carried else 0

    def write(self, data: bytes) -> None:
        carried = self._carried or self._open(len(data))
        if self._span or self._assembly:
            carried.write_at(self._position, data)
        else:
            carried.write(data)
        self._position += len(data)

    def skip(self, size: int) -> None:
        carried = self._carried or self._open(size)
        self._position += size
        end = self._span.end if self._span else self._length
        if not self._assembly or self._position != end:  # A download that lacks its end may resume.
            carried.skip(size)

    def finish(self, ended: bool) -> None:
        if not (carried := self._carried):
            return
        position, span = self._position, self._span
        if span and (position > span.end or (ended and position < span.end)):
            carried.spoil()
        if self._assembly:
            self._talk.shared(Assemblies).leave(self._assembly)
            self._assembly = None
        else:
            self._record(carried, position if ended and not span else self._length)

    def _open(self, first: int) -> Carried:
        talk, exchange, span, size = self._talk, self._exchange, self._span, self._length
        row = File("http", UPLOAD if self._upload else DOWNLOAD, self._name())
        row.source = exchange.url()
        if claimed := self._fields.get(b"content-type"):
            row.claimed_type = text(claimed.rstrip())
        self._carried = carried = Carried(talk, self._place, row)
        may_lack = size and first != size and not self._upload and exchange.row.status in (200, 206)
        if size and may_lack and row.source and (tag := validator(self._outer or self._fields)):
            assemblies = talk.shared(Assemblies)
            key = (talk.client_ip, talk.server_port, row.source, size, tag)
            adds = span and (span.start or span.end < size)
            if not (assembly := assemblies.find(key, self._position) if adds else None):
                assemblies.begin(assembly := Assembly(key, carried, size, self._record))
            assembly.writers += 1
            self._assembly, self._carried = assembly, assembly.carried
        elif self._position:
            carried.spoil()
        return self._carried

    def _name(self) -> str | None:
        """The path names a file that is fetched or PUT, and not an error page or a form."""
        exchange = self._exchange
        if disposition := self._fields.get(b"content-disposition"):
            if name := given_name(disposition):
                self._named = True
                return name
            field = _FIELD_NAME.search(disposition) if self._upload else None
            if field and masking.is_secret_name(field[1]):
                exchange.note_secret()
        if self._upload:
            names_it = exchange.row.method == "PUT" and self._outer is None
        else:
            names_it = (exchange.row.status or 0) < 300
        return exchange.last_part() if names_it else None

    def _record(self, carried: Carried, size: int | None) -> None:
        carried.row.type = file_type(carried.start)
        if self._upload and "form-urlencoded" in (carried.row.claimed_type or "").lower():
            self._exchange.row.form_holds = attack_in_form(carried.start)
        judge = self._upload_is_secret if self._upload else self._reply_is_secret
        carried.finish(size, not self._named and judge(carried, size or self._position))

    def _upload_is_secret(self, carried: Carried, size: int) -> bool:
        row = carried.row
        if row.type and row.type not in TEXT_TYPES:
            return False
        if masking.body_has_secret(bytes(carried.start)):
            self._exchange.note_secret()
            return True
        if self._outer is not None or "form-" in (row.claimed_type or "").lower():
            return True
        unsearched = size > START and row.type is not None
        return not row.name and (size < GUESSABLE or unsearched)

    def _reply_is_secret(self, carried: Carried, size: int) -> bool:
        structured = carried.row.type in _STRUCTURED
        if size > SMALL_REPLY or not (structured or carried.row.type == PLAIN):
            return False
        if masking.reply_has_secret(bytes(carried.start), structured):
            self._exchange.row.secret_seen = True
            return True
        return size < GUESSABLE and self._exchange.asks_for_token()
