"""Reading a source once, into its hashes and, unless it stays in place, a checked copy."""

import hashlib
import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from forensic_ids.custody import files
from forensic_ids.errors import NotPossibleError
from forensic_ids.progress import Progress, no_progress

_BLOCK = 8 * 2**20
_MOST_PENDING = 16  # tasks, each of which holds a block in memory
_WRITERS = 4  # they mostly wait for the disk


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
    if copy:
        copy.touch(exist_ok=False)
    with (
        _open_untouched(source) as reader,
        ThreadPoolExecutor(1) as slowest_hash,
        ThreadPoolExecutor(_WRITERS) as writers,
    ):
        status = os.fstat(reader.fileno())
        while size <= status.st_size and (block := reader.read(_BLOCK)):
            pending.append(slowest_hash.submit(md5.update, block))
            if copy:
                pending.append(writers.submit(_write_checked, copy, size, block))
            sha256.update(block)
            sha1.update(block)
            size += len(block)
            while len(pending) > _MOST_PENDING:
                pending.popleft().result()
            progress(0.99 * size / max(size, status.st_size))
        for task in pending:
            task.result()
    unchanged = source.exists() and files.identity(source.stat()) == files.identity(status)
    if size != status.st_size or not unchanged:
        raise NotPossibleError(
            f"{source} changed or vanished while it was read, so it was not added. "
            "Stop whatever writes to it, then run the command again."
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


def _write_checked(copy: Path, offset: int, block: bytes) -> None:
    """Put a block on the disk and drop it from the cache, so that the disk is what is read back."""
    with copy.open("r+b") as file:
        file.seek(offset)
        file.write(block)
        file.flush()
        os.fsync(file.fileno())
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), offset, len(block), os.POSIX_FADV_DONTNEED)
    with copy.open("rb") as file:
        file.seek(offset)
        if file.read(len(block)) != block:
            raise NotPossibleError(
                "A copy read back differently from its source, so that file was not added. "
                "Check the disk that holds the case."
            )
