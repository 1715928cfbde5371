"""Reading a source once, into its hashes and, unless it stays in place, a checked copy."""

import hashlib
import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from forensic_ids.custody import files
from forensic_ids.errors import NotPossibleError
from forensic_ids.progress import Progress, no_progress

_BLOCK = 8 * 2**20
_MOST_PENDING = 16  # tasks, each of which holds a block in memory
_WRITERS = 4  # they mostly wait for the disk


@dataclass(frozen=True)
class HashedFile:
    hashes: dict[str, str]  # sha256, md5 and sha1
    size: int
    status: os.stat_result


def read_source(source: Path, copy: Path | None, progress: Progress = no_progress) -> HashedFile:
    digests, size = _new_digests(), 0
    pending: deque[Future[None]] = deque()
    if copy:
        copy.touch(exist_ok=False)
    with (
        _open_untouched(source) as reader,
        ThreadPoolExecutor(1) as slowest_hash,
        ThreadPoolExecutor(_WRITERS) as writers,
    ):
        status = os.fstat(reader.fileno())
        while size <= status.st_size and (block := reader.read(_BLOCK)):
            pending.append(slowest_hash.submit(digests["md5"].update, block))
            if copy:
                pending.append(writers.submit(_write_checked, copy, size, block))
            digests["sha256"].update(block)
            digests["sha1"].update(block)
            size += len(block)
            while len(pending) > _MOST_PENDING:
                pending.popleft().result()
            progress(0.99 * size / max(size, status.st_size))
        for task in pending:
            task.result()
    return _finished(source, digests, size, status)


def read_several(sources: Sequence[Path], copies: Sequence[Path | None]) -> list[HashedFile]:
    """Small files, each whole. All are written before any is flushed, so they share the wait."""
    readings, written = [], []
    with ExitStack() as stack:
        for source, copy in zip(sources, copies, strict=True):
            with _open_untouched(source) as reader:
                status = os.fstat(reader.fileno())
                content = reader.read(status.st_size + 1)
            digests = _new_digests()
            for digest in digests.values():
                digest.update(content)
            readings.append(_finished(source, digests, len(content), status))
            if copy:
                written.append((file := stack.enter_context(copy.open("x+b")), content))
                _write(file, 0, content)
        for file, content in written:
            _read_back(file, 0, content)
    return readings


def _new_digests() -> dict[str, Any]:
    return {name: hashlib.new(name, usedforsecurity=False) for name in ("sha256", "md5", "sha1")}


def _finished(
    source: Path, digests: dict[str, Any], size: int, status: os.stat_result
) -> HashedFile:
    unchanged = source.exists() and files.identity(source.stat()) == files.identity(status)
    if size != status.st_size or not unchanged:
        raise NotPossibleError(
            f"{source} changed or vanished while it was read, so it was not added. "
            "Stop whatever writes to it, then run the command again."
        )
    return HashedFile({name: it.hexdigest() for name, it in digests.items()}, size, status)


def _open_untouched(source: Path) -> BinaryIO:
    """Leave even the access time alone, where the system lets this user."""
    no_atime = getattr(os, "O_NOATIME", 0)
    try:
        return open(source, "rb", opener=lambda path, flags: os.open(path, flags | no_atime))
    except PermissionError:
        return source.open("rb")


def _write_checked(copy: Path, offset: int, block: bytes) -> None:
    with copy.open("r+b") as file:
        _write(file, offset, block)
        _read_back(file, offset, block)


def _write(file: BinaryIO, offset: int, block: bytes) -> None:
    file.seek(offset)
    file.write(block)
    file.flush()
    _drop_from_cache(file, offset, len(block))  # which starts the writing at once


def _read_back(file: BinaryIO, offset: int, block: bytes) -> None:
    """Put a block on the disk and drop it from the cache, so that the disk is what is read."""
    os.fsync(file.fileno())
    _drop_from_cache(file, offset, len(block))
    with open(file.fileno(), "rb", closefd=False) as afresh:  # or its buffer would answer
        afresh.seek(offset)
        if afresh.read(len(block)) != block:
            raise NotPossibleError(
                "A copy read back differently from its source, so that file was not added. "
                "Check the disk that holds the case."
            )


def _drop_from_cache(file: BinaryIO, offset: int, size: int) -> None:
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(file.fileno(), offset, size, os.POSIX_FADV_DONTNEED)
