"""The entries of a zip archive: by its directory, or by their own headers if that is lost."""

import lzma
import mmap
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from forensic_ids.readers.archives.entries import (
    BLOCK,
    LINK,
    CutError,
    DamagedError,
    Entry,
    Limits,
    LockedError,
    UnreadableError,
)

_ENTRY, _END = b"PK\x03\x04", b"PK\x05\x06"
_MANY = 0xFFFF  # in place of a count of entries that needs more bits
_HEADER = struct.Struct("<6xH10xIIHH")  # flags, packed size, size, lengths of name and extras
_ENCRYPTED, _SIZES_FOLLOW, _UTF8 = 1, 8, 1 << 11
_IN_EXTRAS = 0xFFFFFFFF  # in place of a size that needs 64 bits
_UNICODE_PATH = b"up"
_AFTER_SIZES = re.compile(rb"PK\x07\x08.{12}(?:.{8})?(?=PK\x03\x04)", re.DOTALL)
_OF_OFFICE_FILES = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}
_MALFORMED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, OverflowError)
# zipfile unpacks all of the LZMA data that it reads at once, so it gets little at a time.
_STEPS = {zipfile.ZIP_STORED: BLOCK, zipfile.ZIP_DEFLATED: BLOCK, zipfile.ZIP_LZMA: 4096}
_DAMAGED = "It is damaged: it does not unpack to the content that the archive's checksum names."
_UNSUPPORTED = "It is packed in a way that fids cannot undo. Unpack a copy yourself, and add that."


def is_zip(start: bytes, path: Path) -> bool:
    """An office document is a zip too, but is read as one file."""
    if not start.startswith((_ENTRY, _END)):
        return False
    if archive := _with_directory(path):
        with archive:
            return _OF_OFFICE_FILES.isdisjoint(archive.namelist())
    return not start[_HEADER.size :].startswith((b"[Content_Types].xml", b"_rels/", b"mimetype"))


def _with_directory(path: Path) -> zipfile.ZipFile | None:
    try:
        archive = zipfile.ZipFile(path)
    except (*_MALFORMED, NotImplementedError):
        return None
    # In an archive that is cut, the directory that is found can be that of a zip inside it.
    listed = archive.infolist()
    begins = min((it.header_offset for it in listed), default=archive.start_dir)
    if begins == 0 and _stated_count(path) in (len(listed) & _MANY, _MANY):
        return archive
    archive.close()
    return None


def _stated_count(path: Path) -> int:
    """zipfile ignores it, so one damaged length in the directory would hide the entries after."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = data.rfind(_END)
        return int.from_bytes(data[end + 10 : end + 12], "little")


def zip_entries(path: Path, limits: Limits) -> Iterator[Entry]:
    if not (archive := _with_directory(path)):
        yield from _by_own_headers(path, limits)
        raise DamagedError("The archive is cut short, or its directory is damaged.")
    with archive:
        limits.check_count(len(archive.infolist()))
        limits.check_size(sum(info.file_size for info in archive.infolist()))
        for info in archive.infolist():
            encrypted = bool(info.flag_bits & _ENCRYPTED)
            content = partial(_streamed, path, info.header_offset)
            is_inside = info.header_offset < archive.start_dir  # or zipfile's seek can fail
            if info.compress_type in _STEPS and is_inside and not encrypted:
                content = partial(_unpacked, archive, info)
            link = LINK if stat.S_ISLNK(info.external_attr >> 16) else None
            if info.file_size or not info.filename.endswith(("/", "\\")):
                # `filename` differs between versions of Python.
                name = info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8 else "cp437")
                yield Entry(_name(name, info.extra), info.file_size, content, link, encrypted)


def _name(name: bytes, extras: bytes) -> str:
    """Many tools write UTF-8 without saying so, or put it in Info-ZIP's Unicode Path field."""
    at = extras.find(struct.pack("<BI", 1, zlib.crc32(name)))  # the field's version and checksum
    if at >= 4 and extras.startswith(_UNICODE_PATH, at - 4):
        name = extras[at + 5 : at + int.from_bytes(extras[at - 2 : at], "little")] or name
    name = name.partition(b"\0")[0]
    try:
        return name.decode()
    except UnicodeDecodeError:
        return name.decode("cp437")


def _by_own_headers(path: Path, limits: Limits) -> Iterator[Entry]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = count = 0
        while 0 <= (at := data.find(_ENTRY, at)) <= len(data) - _HEADER.size:
            limits.check_count(count := count + 1)
            flags, packed, size, name_length, extras = _HEADER.unpack_from(data, at)
            name_end = at + _HEADER.size + name_length
            name = _name(data[at + _HEADER.size : name_end], data[name_end : name_end + extras])
            if not name.endswith(("/", "\\")):
                content, size = partial(_streamed, path, at), size % _IN_EXTRAS
                yield Entry(name, size, content, encrypted=bool(flags & _ENCRYPTED))
            at = name_end + extras + packed % _IN_EXTRAS
            if flags & _SIZES_FOLLOW and not packed % _IN_EXTRAS:
                sizes = _AFTER_SIZES.search(data, at)
                at = sizes.end() if sizes else len(data)


def _unpacked(archive: zipfile.ZipFile, info: zipfile.ZipInfo, password: bytes) -> Iterator[bytes]:
    try:
        with archive.open(info) as member:
            assert isinstance(member, zipfile.ZipExtFile)
            yield from iter(partial(member.read1, _STEPS[info.compress_type]), b"")
    except NotImplementedError as error:
        raise UnreadableError(_UNSUPPORTED) from error
    except _MALFORMED as error:
        raise UnreadableError(_DAMAGED) from error


def _streamed(path: Path, offset: int, password: bytes) -> Iterator[bytes]:
    """zipfile lacks AES and Deflate64, needs the directory, and decrypts 30 times as slowly."""
    import stream_unzip

    with path.open("rb") as file:
        file.seek(min(offset, path.stat().st_size))
        try:
            blocks = iter(partial(file.read, 1 << 16), b"")
            _, _, content = next(stream_unzip.stream_unzip(blocks, password))
            yield from content
        except stream_unzip.PasswordError as error:
            raise LockedError from error
        except stream_unzip.TruncatedDataError as error:
            raise CutError from error
        except stream_unzip.UnsupportedFeatureError as error:
            raise UnreadableError(_UNSUPPORTED) from error
        except (stream_unzip.UnzipError, StopIteration, ValueError, LookupError) as error:
            raise UnreadableError(_DAMAGED) from error
