"""Reading a source once, into its hashes and, unless it stays in place, a checked copy."""

import hashlib
import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from forensic_ids.custody import files
from forensic_ids.errors import NotPossibleError
from forensic_ids.progress import Progress, no_progress

_BLOCK = 2**20
_BLOCKS_AHEAD = 256  # MD5 is the slowest: it catches up while the copy is flushed and read back


@dataclass(frozen=True)
class Reading:
    hashes: dict[str, str]  # sha256, md5 and sha1
    size: int
    status: os.stat_result


def read_source(source: Path, copy: Path | None, progress: Progress = no_progress) -> Reading:
    sha256 = hashlib.sha256()
    md5, sha1 = hashlib.md5(usedforsecurity=False), hashlib.sha1(usedforsecurity=False)
    pending: deque[Future[None]] = deque()
    size = 0
    with ExitStack() as stack:
        reader = stack.enter_context(_open_untouched(source))
        writer = stack.enter_context(copy.open("xb")) if copy else None
        beside = stack.enter_context(ThreadPoolExecutor(1))
        status = os.fstat(reader.fileno())
        while size <= status.st_size and (block := reader.read(_BLOCK)):
            pending.append(beside.submit(md5.update, block))
            if len(pending) > _BLOCKS_AHEAD:
                pending.popleft().result()
            sha256.update(block)
            sha1.update(block)
            if writer:
                writer.write(block)
            size += len(block)
            progress(0.8 * size / max(size, status.st_size))
        unchanged = source.exists() and files.identity(source.stat()) == files.identity(status)
        if size != status.st_size or not unchanged:
            raise NotPossibleError(
                f"{source} changed or vanished while it was read, so it was not added. "
                "Stop whatever writes to it, then run the command again."
            )
        if copy and writer:
            _flush(writer)
            if files.sha256_of(copy) != sha256.hexdigest():
                raise NotPossibleError(
                    f"The copy of {source} read back differently, so it was not added. "
                    "Check the disk that holds the case."
                )
    hashes = {"sha256": sha256.hexdigest(), "md5": md5.hexdigest(), "sha1": sha1.hexdigest()}
    return Reading(hashes, size, status)


def _open_untouched(source: Path) -> BinaryIO:
    """Leave even the access time alone, where the system lets this user."""
    no_atime = getattr(os, "O_NOATIME", 0)
    try:
        return open(source, "rb", opener=lambda path, flags: os.open(path, flags | no_atime))
    except PermissionError:
        return source.open("rb")


def _flush(writer: BinaryIO) -> None:
    """Put the copy on the disk and drop it from memory, so that the disk is what is read back."""
    writer.flush()
    os.fsync(writer.fileno())
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(writer.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
