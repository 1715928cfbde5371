"""A message's body on its way through decoding to the files in it."""

from collections.abc import Iterator

from forensic_ids.readers.protocols.dissector import Talk, UnreadableError
from forensic_ids.readers.protocols.http.codings import Decoder, codings
from forensic_ids.readers.protocols.http.exchange import Exchange
from forensic_ids.readers.protocols.http.files import BodyFile
from forensic_ids.readers.protocols.http.heads import Fields, Head
from forensic_ids.readers.protocols.http.multipart import Multipart, Sink, boundary
from forensic_ids.readers.protocols.http.ranges import UNKNOWN_SPAN, content_range


class Body:
    """`length` is negative where the head does not give it."""

    __slots__ = ("_decoder", "_exchange", "_failed", "_sink", "_size", "_talk", "_upload", "begun")

    def __init__(
        self, talk: Talk, exchange: Exchange, upload: bool, head: Head, length: int
    ) -> None:
        self._talk, self._exchange, self._upload = talk, exchange, upload
        self._size, self._failed, self.begun = 0, False, False
        self._decoder: Decoder | None = None
        fields, place = head.fields, head.place
        ranged = not upload and head.status == 206
        in_bytes = b"content-range" in fields and fields[b"content-range"][:5].lower() == b"bytes"
        partial = ranged or (in_bytes and (upload or head.status == 200))
        span = (content_range(fields) or UNKNOWN_SPAN) if partial else None
        if (b"content-encoding" in fields or b"transfer-encoding" in fields) and (
            names := codings(fields)
        ):
            if span and (span.start or span.end != span.total):
                span = UNKNOWN_SPAN  # It counts the compressed bytes, and not the file's.
            else:
                self._decoder, span, length = Decoder(names), None, -1
        size = length if length >= 0 else None
        self._sink: Sink = BodyFile(talk, exchange, place, upload, fields, size, span)
        if (upload or ranged) and (mark := boundary(fields.get(b"content-type", b""))):

            def part(own: Fields) -> Sink:
                within = (content_range(own) or UNKNOWN_SPAN) if partial else None
                return BodyFile(talk, exchange, place, upload, own, None, within, fields)

            self._sink = Multipart(talk, mark, part, self._sink)

    @property
    def held(self) -> int:
        return self._sink.held + (self._decoder.held if self._decoder else 0)

    def write(self, data: bytes) -> None:
        self.begun = True
        if not self._decoder:
            self._size += len(data)
            self._sink.write(data)
        elif not self._failed:
            self._take(self._decoder.decode(data))

    def skip(self, size: int) -> None:
        self.begun = True
        if not self._decoder:
            self._size += size
            self._sink.skip(size)
        elif not self._failed:
            self._take(self._decoder.flush(expect_end=False))
            self._give_up()

    def finish(self, ended: bool) -> None:
        """`ended` says that its end was seen."""
        if self._decoder and self.begun and not self._failed:
            self._take(self._decoder.flush(expect_end=ended))
            if not ended and not self._size:
                self._give_up()
        self._sink.finish(ended and not self._failed)
        known = not self._failed and (ended or self.begun)
        self._exchange.end(self._upload, self._size if known else None)

    def _take(self, parts: Iterator[bytes]) -> None:
        try:
            for part in filter(None, parts):
                self._size += len(part)
                self._sink.write(part)
        except UnreadableError as error:
            self._talk.problem(str(error))
            self._give_up()

    def _give_up(self) -> None:
        self._failed = True
        self._sink.skip(0)  # so that the file has its row
