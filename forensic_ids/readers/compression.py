"""An exhibit's content, whether it is stored plain or compressed."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from forensic_ids.errors import DeclinedError

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_STREAM_ERRORS = (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)

_CODECS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b\x08", gzip.open),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", zstd.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}
_STEP = 1 << 18
_READ_AHEAD = 1 << 15

# The real logs that were measured grow at most 60 times. Packets can be all zeros, and grow more.
MOST_GROWTH, MOST_GROWTH_OF_CAPTURES = 500, 20_000
_FREE_BYTES = 16 << 20


def compression_of(path: Path) -> str | None:
    """gzip, zstd, bzip2 or xz, going by the file's first bytes. None for a plain file."""
    with path.open("rb") as file:
        start = file.read(10)
    return next((name for name, (magic, _) in _CODECS.items() if re.match(magic, start)), None)


class _ShortReads(io.BufferedReader):
    """Keeps a decompressor from reading far ahead, so that the position shows what it has used."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(min(size, _READ_AHEAD) if size and size > 0 else size)


class Content(io.RawIOBase):
    """A stream that ends where a compressed file is cut or damaged, and then says why.

    A read gives all the bytes asked for, unless the content ends first.
    """

    def __init__(self, path: Path, most_growth: int) -> None:
        self._most_growth, self._allowance, self._consumed = most_growth, _FREE_BYTES, 0
        self.compression = compression_of(path)
        self.damage: str | None = None
        self._size = path.stat().st_size
        self._file = _ShortReads(io.FileIO(path))
        self._stream = _CODECS[self.compression][1](self._file) if self.compression else self._file

    @property
    def share_read(self) -> float:
        return min(1.0, self._file.tell() / max(self._size, 1))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        if not self.compression:
            return self._file.readinto(view)
        filled = 0
        try:
            while filled < len(view) and not self.damage:
                count = self._stream.readinto1(view[filled : filled + _STEP])
                if not count:
                    break
                filled += count
                self._spend(count)
        except EOFError:
            self.damage = f"the {self.compression} stream is cut short"
        except _STREAM_ERRORS as error:
            self.damage = f"the {self.compression} stream is damaged"
            if isinstance(error, OSError) and error.errno:
                raise
        return filled

    def _spend(self, count: int) -> None:
        """Limit the expansion of each stretch of the file, not only that of the whole."""
        earned = (self._file.tell() - self._consumed) * self._most_growth
        most_saved = max(_FREE_BYTES, _READ_AHEAD * self._most_growth)
        self._allowance = min(self._allowance + earned, most_saved) - count
        self._consumed = self._file.tell()
        if self._allowance < 0:
            raise DeclinedError(
                f"Its {self.compression} stream unpacks to over {self._most_growth:,} times its "
                "size, far more than real evidence does. If you expect that, unpack a copy "
                "yourself and add the result."
            )

    def close(self) -> None:
        self._stream.close()
        self._file.close()
        super().close()


def plain_file(path: Path, scratch: Path) -> Path:
    """For a format that is not read from front to back: the file, or an unpacked copy of it."""
    with open_content(path) as content:
        if not content.compression:
            return path
        with (scratch / "unpacked").open("wb") as unpacked:
            shutil.copyfileobj(content, unpacked)
    return scratch / "unpacked"


def open_content(path: Path, most_growth: int = MOST_GROWTH) -> Content:
    """Open an exhibit for reading. Once the stream has ended, look at its `damage`."""
    return Content(path, most_growth)
