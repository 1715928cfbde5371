"""Undoing a body's compression, within limits."""

from collections.abc import Callable, Iterator
from typing import Any

import brotli
from zlib_ng import zlib_ng

from forensic_ids.readers.compression import zstd
from forensic_ids.readers.protocols.dissector import UnreadableError
from forensic_ids.readers.protocols.http.heads import Fields

# A body may grow to so many bytes plus so many times its size, by the stricter of these. The first
# lets any gzip stream pass.
_LIMITS = ((256 << 10, 1100), (64 << 20, 100))
_MOST_CODINGS = 3
_BLOCK = 16 << 10  # Input is taken in equal blocks, so that no result depends on the packets.
_STEP = 1 << 20
_ZSTD_WINDOW_BITS = 24
_NO_CODING = {b"", b"chunked", b"identity", b"none", b"binary", b"7bit", b"8bit", b"utf-8", b"utf8"}
_DAMAGED = "a compressed HTTP body that is damaged"
_UNKNOWN = "an HTTP body in an unknown coding"
_TOO_LARGE = "a compressed HTTP body that grows past the limit"
_ERRORS: tuple[Any, ...] = (zlib_ng.error, brotli.error, zstd.ZstdError)


def codings(fields: Fields) -> list[bytes]:
    """In the order in which they were applied."""
    named = b"%s,%s" % (fields.get(b"content-encoding", b""), fields.get(b"transfer-encoding", b""))
    return [it for it in map(bytes.strip, named.lower().split(b",")) if it not in _NO_CODING]


class _Zlib:
    """gzip, and deflate with or without its wrapper. A body that only claims to be gzip passes."""

    window = 32 << 10

    def __init__(self, gzip: bool) -> None:
        self._gzip, self._start, self._plain = gzip, b"", False
        self._stream: Any = None

    @property
    def ended(self) -> bool:
        return self._plain or bool(self._stream and self._stream.eof)

    def decode(self, data: bytes) -> Iterator[bytes]:
        while data and not self._plain:
            if not self._stream or self._stream.eof:
                data, self._start = self._start + data, b""
                if len(data) < 2:
                    self._start = data
                    return
                if not self._begin(data):
                    break
            yield self._stream.decompress(data, _STEP)
            while not self._stream.eof and (
                more := self._stream.decompress(self._stream.unconsumed_tail, _STEP)
            ):
                yield more
            data = self._stream.unused_data
        if self._plain:
            yield data

    def _begin(self, data: bytes) -> bool:
        gzip = data.startswith(b"\x1f\x8b")
        if self._stream and not gzip:
            return False
        wrapped = gzip or (data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0)
        self._plain = self._gzip and not wrapped
        self._stream = zlib_ng.decompressobj(32 + 15 if wrapped else -15)
        return not self._plain


class _Brotli:
    window = 16 << 20

    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    @property
    def ended(self) -> bool:
        return bool(self._stream.is_finished())

    def decode(self, data: bytes) -> Iterator[bytes]:
        while not self.ended and (more := self._stream.process(data, output_buffer_limit=_STEP)):
            data = b""
            yield more


class _Zstd:
    window = 1 << _ZSTD_WINDOW_BITS

    def __init__(self) -> None:
        self._stream: Any = None

    @property
    def ended(self) -> bool:
        return bool(self._stream and self._stream.eof)

    def decode(self, data: bytes) -> Iterator[bytes]:
        while data:
            if not self._stream or self._stream.eof:
                options: dict[int, int] = {
                    zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_BITS
                }
                self._stream = zstd.ZstdDecompressor(options=options)
            yield self._stream.decompress(data, _STEP)
            while not self._stream.eof and not self._stream.needs_input:
                yield self._stream.decompress(b"", _STEP)
            data = self._stream.unused_data


_Stage = _Zlib | _Brotli | _Zstd
_STAGES: dict[bytes, Callable[[], _Stage]] = {
    b"gzip": lambda: _Zlib(gzip=True),
    b"x-gzip": lambda: _Zlib(gzip=True),
    b"deflate": lambda: _Zlib(gzip=False),
    b"br": _Brotli,
    b"zstd": _Zstd,
}


class Decoder:
    """Where it can go no further, it raises UnreadableError."""

    def __init__(self, names: list[bytes]) -> None:
        known = len(names) <= _MOST_CODINGS and all(it in _STAGES for it in names)
        self._stages = [_STAGES[it]() for it in reversed(names)] if known else []
        self._waiting, self._taken, self._given = b"", 0, 0

    @property
    def held(self) -> int:
        return sum(min(it.window, self._given) + 2 * _BLOCK for it in self._stages)

    def decode(self, data: bytes) -> Iterator[bytes]:
        data = self._waiting + data
        end = len(data) - len(data) % _BLOCK
        self._waiting = data[end:]
        for start in range(0, end, _BLOCK):
            yield from self._block(data[start : start + _BLOCK])

    def flush(self, expect_end: bool) -> Iterator[bytes]:
        yield from self._block(self._waiting)
        if expect_end and not all(it.ended for it in self._stages):
            raise UnreadableError(_DAMAGED)

    def _block(self, data: bytes) -> Iterator[bytes]:
        if not self._stages:
            raise UnreadableError(_UNKNOWN)
        self._taken += len(data)
        most = min(free + growth * self._taken for free, growth in _LIMITS)
        try:
            yield from self._through(0, data, most)
        except _ERRORS:
            raise UnreadableError(_DAMAGED) from None

    def _through(self, stage: int, data: bytes, most: int) -> Iterator[bytes]:
        for part in self._stages[stage].decode(data):
            self._given += len(part)
            if self._given > most:
                raise UnreadableError(_TOO_LARGE)
            if stage + 1 == len(self._stages):
                yield part
            else:
                for start in range(0, len(part), _BLOCK):
                    yield from self._through(stage + 1, part[start : start + _BLOCK], most)
