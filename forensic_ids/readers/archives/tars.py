"""The entries of a tar archive, plain or compressed, in one pass."""

import io
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

from forensic_ids.readers.archives.entries import BLOCK, LINK, CutError, DamagedError, Entry, Limits
from forensic_ids.readers.compression import MOST_GROWTH_OF_CAPTURES, Content, open_content

_LONGEST_HEADER = 1 << 20
_MALFORMED = (tarfile.TarError, ValueError, LookupError, OverflowError, RecursionError)


def is_tar(start: bytes) -> bool:
    """By the checksum of the first header, since the oldest tars have no magic number."""
    try:
        tarfile.TarInfo.frombuf(start[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    # A packet can imitate the rest of a header, but no capture begins like a padded name.
    return b"\0" not in start[:100].rstrip(b"\0")


class _Forward:
    """All that tarfile needs of a file. It never goes back, so time stays linear."""

    def __init__(self, content: Content, limits: Limits) -> None:
        self._reader, self._limits, self._position = io.BufferedReader(content), limits, 0
        self.last, self.ended = b"", False

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def read(self, count: int) -> bytes:
        if not 0 <= count <= _LONGEST_HEADER:
            raise tarfile.ReadError
        self.last = self._reader.read(count)
        self.ended = len(self.last) < count
        self._position += len(self.last)
        self._limits.check_size(self._position)
        return self.last

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError
        while self._position < position and self.read(min(BLOCK, position - self._position)):
            pass


def tar_entries(path: Path, limits: Limits) -> Iterator[Entry]:
    """An entry's content can be read only until the next is asked for."""
    with open_content(path, MOST_GROWTH_OF_CAPTURES) as content:
        stream = _Forward(content, limits)
        try:
            yield from _entries(stream, limits)
            whole = stream.last == bytes(tarfile.BLOCKSIZE)
        except _MALFORMED:
            whole = False
        more = False
        while whole and (rest := stream.read(BLOCK)):  # a compressed stream's checksum comes last
            more = more or rest.count(0) < len(rest)
    if content.damage:
        raise DamagedError(f"The archive is not whole: {content.damage}.")
    if more:
        raise DamagedError("More data follows the end of the archive, and was not read.")
    if not whole and stream.ended:
        raise DamagedError("The archive is cut short.")
    if not whole:
        raise DamagedError("A header in the archive is damaged, and nothing after it was read.")


def _entries(stream: _Forward, limits: Limits) -> Iterator[Entry]:
    claimed = 0
    with tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8") as archive:
        for count, info in enumerate(archive, 1):
            if info.size < 0:
                raise tarfile.ReadError
            limits.check_count(count)
            limits.check_size(claimed := claimed + info.size)
            no_file = None if info.isreg() else "It is a device or a pipe, and has no content."
            if not info.isdir():
                name = info.name.encode(errors="surrogateescape").decode(errors="backslashreplace")
                content = partial(_content, archive, info, stream)
                yield Entry(
                    name, info.size, content, LINK if info.issym() or info.islnk() else no_file
                )


def _content(
    archive: tarfile.TarFile, info: tarfile.TarInfo, stream: _Forward, password: bytes
) -> Iterator[bytes]:
    if info.issparse():
        try:
            yield from iter(partial(cast(IO[bytes], archive.extractfile(info)).read, BLOCK), b"")
        except _MALFORMED as error:
            raise CutError from error
        return
    # tarfile would drop the last block of an entry that is cut.
    stream.seek(info.offset_data)
    while left := info.offset_data + info.size - stream.tell():
        yield stream.read(min(BLOCK, left))
        if stream.ended:
            raise CutError
