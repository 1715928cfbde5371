"""Hashing, copying and placing files so that they outlast a crash."""

# For thousands of files, pathlib would take longer than the system does.
# ruff: noqa: PTH101, PTH103, PTH104, PTH112, PTH116, PTH120

import hashlib
import os
import shutil
import stat
from collections.abc import Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from forensic_ids.disk import flush
from forensic_ids.errors import UsageError

HAS_CHANGE_TIME = os.name != "nt"  # on Windows, st_ctime may be the time of creation

_FLUSHES_AT_ONCE = 32
_HASHED_AT_ONCE = 8 << 20  # after each block, a thread that hashes must wait for Python's lock


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(_HASHED_AT_ONCE):
            digest.update(block)
    return digest.hexdigest()


def identity(status: os.stat_result) -> tuple[int, ...]:
    """Changes whenever the file is written or replaced: the change time cannot be set back."""
    changed = status.st_ctime_ns if HAS_CHANGE_TIME else 0
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, changed


def by_hash(places: Iterable[Path], sizes: Container[object]) -> dict[str, Path]:
    """The files of the given sizes among some files and folders, by SHA-256."""
    found = {}
    for place in places:
        if not place.exists():
            raise UsageError(f"{place} does not exist.")
        for path in sorted(path for path, _ in walk(place)) if place.is_dir() else [place]:
            if path.is_file() and path.stat().st_size in sizes:
                found[sha256_of(path)] = path.resolve()
    return found


def sync(path: str | Path) -> None:
    """Flush a file, or a folder's list of names, to the disk. On Windows it must be writable."""
    if os.name == "nt" and os.path.isdir(path):
        return
    handle = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        flush(handle)
    finally:
        os.close(handle)


def sync_all(paths: Iterable[str | Path], root: Path) -> None:
    """Flush paths, and the folders from them up to `root`: at once, so that they share the wait."""
    wanted: dict[str, None] = {}
    outside = str(root.parent)
    for path in map(str, paths):
        while path not in wanted and path != outside:
            wanted[path], path = None, os.path.dirname(path)
    shares = [list(wanted)[start::_FLUSHES_AT_ONCE] for start in range(_FLUSHES_AT_ONCE)]
    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        list(pool.map(lambda share: list(map(sync, share)), filter(None, shares)))


def move(source: str | Path, target: str | Path) -> None:
    if not os.path.isdir(folder := os.path.dirname(target)):
        os.makedirs(folder, exist_ok=True)
    os.rename(source, target)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
        return
    if os.name == "nt" and path.is_file():  # Windows deletes no read-only file
        path.chmod(stat.S_IWRITE)
    path.unlink(missing_ok=True)


def walk(folder: Path) -> Iterator[tuple[Path, bool]]:
    """All but the folders under a folder, and whether each is a plain file. Follows no link."""
    pending = [folder]
    while pending:
        try:
            with os.scandir(pending.pop()) as listing:
                found = list(listing)
        except FileNotFoundError:  # another command's scratch folder
            continue
        for item in found:
            if item.is_dir(follow_symlinks=False):
                pending.append(Path(item))
            else:
                yield Path(item), item.is_file(follow_symlinks=False)


def make_read_only(path: str | Path) -> None:
    os.chmod(path, stat.S_IMODE(os.stat(path).st_mode) & 0o444)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Whether the lock was taken. The system frees it when its holder dies."""
    from filelock import FileLock, Timeout  # slow to import, and most commands only read

    lock = FileLock(path)
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


def check_new(destination: Path) -> None:
    if os.path.lexists(destination):
        raise UsageError(f"{destination} exists, and fids overwrites nothing. Give another name.")
    if not destination.parent.is_dir():
        raise UsageError(f"There is no folder {destination.parent}. Make it, or name another.")


@contextmanager
def delivering(source: Path, destination: Path) -> Iterator[None]:
    """Bring a file beside its destination, run the block, and only then give it its name."""
    tag = hashlib.sha256(os.fsencode(destination.name)).hexdigest()[:12]
    partial = destination.with_name(f".fids-partial-{tag}")  # so a second try clears the first
    try:
        partial.unlink(missing_ok=True)
        shutil.move(source, partial)
        sync(partial)
        check_new(destination)
        yield
        check_new(destination)
        partial.rename(destination)
    finally:
        partial.unlink(missing_ok=True)
