"""File names as they travel between systems, and the litter that file managers leave."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

_UNPORTABLE = re.compile(r'[<>:"/\\|?*%]|^ | $|\.$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LITTER = {".ds_store", "thumbs.db", "desktop.ini", ".directory"}
_DOWNLOAD_MARK = re.compile(r"(.+)[:\uf03a]Zone\.Identifier")


def as_text(name: str | Path) -> str:
    """A name from the file system, with any bytes that are not UTF-8 spelled out."""
    return os.fsencode(name).decode(errors="backslashreplace")


def portable(name: str) -> str:
    """The nearest name that Windows, macOS, hash lists and zip files all keep as it is."""
    composed = unicodedata.normalize("NFC", name)
    plain = _UNPORTABLE.sub("_", "".join(c if c.isprintable() else "_" for c in composed))
    return f"_{plain}" if _DEVICE.match(plain) else plain


def respelled(name: str, found: Iterable[str]) -> list[str]:
    """The names that another system may have made of this one.

    Systems and zip tools differ in what they do to accents, colons and other scripts, but all keep
    plain letters, digits, dots and dashes.
    """
    pattern = re.sub(r"[^a-z0-9.-]+", "*", portable(name).lower())
    return [other for other in found if fnmatch.fnmatchcase(other.lower(), pattern)]


def is_litter(path: Path) -> bool:
    """Whether a file manager or a zip tool leaves such a file by itself."""
    if path.name.startswith("._") and len(path.name) > 2:  # macOS keeps a file's attributes there
        return "__MACOSX" in path.parts or _stands_beside(path, path.name[2:])
    if marked := _DOWNLOAD_MARK.fullmatch(path.name):
        return _stands_beside(path, marked[1])
    return path.name.lower() in _LITTER


def _stands_beside(path: Path, name: str) -> bool:
    return os.path.lexists(path.with_name(name)) if name not in (".", "..") else False
