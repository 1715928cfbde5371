"""Listing an archive's members, and unpacking them one at a time. No name is used as a path."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from forensic_ids.errors import DeclinedError, NotPossibleError
from forensic_ids.listings import Listing, Member
from forensic_ids.readers.archives.entries import (
    CutError,
    DamagedError,
    Entry,
    Limits,
    LockedError,
    UnreadableError,
)
from forensic_ids.readers.archives.tars import is_tar, tar_entries
from forensic_ids.readers.archives.zips import is_zip, zip_entries
from forensic_ids.readers.compression import open_content

_LONGEST_NAME = 1000
_BLOCKS_TRIED = 16
_LITTER = re.compile(r"(^|/)(__MACOSX/|(\.DS_Store|Thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
_LEFT_BY_A_TOOL = "A file manager or a zip tool left it there, and it is not read."
_LOCKED = "It is encrypted, and needs a password. Give it with `fids evidence set ID --password`."
_NEVER_UNPACKED = {
    rb"\x00\x05\x16\x07": _LEFT_BY_A_TOOL,  # the attributes of a file, from macOS
    rb"MZ.{,62}\x00|\x7fELF|[\xce\xcf]\xfa\xed\xfe": "It is a program, which is never unpacked.",
}
_COMPRESSED = re.compile(rb"\x1f\x8b\x08|\x28\xb5\x2f\xfd|BZh|\xfd7zXZ")
_GROWTH_OF_THE_COMPRESSED = 25  # what such a member is taken to unpack to in its turn


def archive_format(path: Path) -> str | None:
    """Such as "zip" or "tar (gzip)", by the content. None for any other file."""
    with suppress(DeclinedError), open_content(path) as content:
        start = content.read(512)
        if not content.compression and is_zip(start, path):
            return "zip"
        if is_tar(start):
            return f"tar ({content.compression})" if content.compression else "tar"
    return None


def list_members(path: Path, passwords: Sequence[str]) -> Listing:
    """Hash every member, and write none. An archive past a limit is given no members."""
    kind, limits = archive_format(path) or "unknown", Limits(path.stat().st_size)
    members: list[Member] = []
    try:
        for number, entry in enumerate(_entries(path, limits), 1):
            members.append(_examined(number, entry, passwords, limits))
    except DeclinedError as refusal:
        return Listing(kind, [], str(refusal))
    except DamagedError as damage:
        return Listing(kind, members, str(damage))
    return Listing(kind, members, None if members else "The archive holds no files.")


def unpack(
    path: Path, members: Iterable[Member], passwords: Sequence[str], folder: Path
) -> Iterator[tuple[Member, Path]]:
    """Write these listed members into the folder, each when it is asked for, in one pass."""
    wanted, limits = {it.number: it for it in members}, Limits(path.stat().st_size)
    entries = enumerate(_entries(path, limits), 1)
    while wanted:
        number, entry = next(entries)
        if member := wanted.pop(number, None):
            copy = folder / str(number)
            if _examined(number, entry, passwords, limits, copy).sha256 != member.sha256:
                raise NotPossibleError(
                    f"Member {number} does not unpack to its recorded hash here."
                )
            yield member, copy


def password_fits(path: Path, password: str) -> bool | None:
    """Whether it opens a member, as far as that member's start shows. None if none is encrypted."""
    fits = None
    with suppress(DeclinedError, DamagedError):
        zipped = archive_format(path) == "zip"
        for entry in zip_entries(path, Limits(path.stat().st_size)) if zipped else ():
            if entry.encrypted:
                fits = False
                with suppress(LockedError, UnreadableError):
                    with suppress(CutError):
                        list(islice(entry.content(password.encode()), _BLOCKS_TRIED))
                    return True
    return fits


def _entries(path: Path, limits: Limits) -> Iterator[Entry]:
    return (zip_entries if archive_format(path) == "zip" else tar_entries)(path, limits)


def _examined(
    number: int, entry: Entry, passwords: Sequence[str], limits: Limits, copy: Path | None = None
) -> Member:
    member = Member(number, entry.name[:_LONGEST_NAME], entry.size, passed_over=entry.no_file)
    if entry.no_file:
        return member
    outcome = replace(member, passed_over=_LOCKED, locked=True)
    for key in [it.encode() for it in passwords] if entry.encrypted else [b""]:
        try:
            if copy is None:
                return _hashed(member, entry.content(key), limits, len)
            with copy.open("wb") as file:
                return _hashed(member, entry.content(key), limits, file.write)
        except LockedError:
            continue
        except UnreadableError as cause:
            # One wrong password in 256 passes ZipCrypto's own check, and gives noise.
            doubt = " A wrong password can cause that too." if key else ""
            outcome = replace(member, passed_over=f"{cause}{doubt}", locked=bool(key))
    return outcome


def _hashed(
    member: Member, blocks: Iterable[bytes], limits: Limits, write: Callable[[bytes], object]
) -> Member:
    digest, size, start, cut = hashlib.sha256(), 0, b"", False
    try:
        for block in blocks:
            start += block[: 64 - len(start)]
            limits.spend(
                len(block) * (_GROWTH_OF_THE_COMPRESSED if _COMPRESSED.match(start) else 1)
            )
            digest.update(block)
            write(block)
            size += len(block)
    except CutError:
        cut = True
    reasons = (why for magic, why in _NEVER_UNPACKED.items() if re.match(magic, start, re.DOTALL))
    passed_over = _LEFT_BY_A_TOOL if _LITTER.search(member.name) else next(reasons, None)
    if cut and not size:
        return replace(member, passed_over="The archive ends before any of its content.", cut=True)
    return replace(member, size=size, sha256=digest.hexdigest(), passed_over=passed_over, cut=cut)
