"""Acquisition hashes, as `sha256sum`, `md5sum`, `sha1sum` and `hashdeep` write them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from forensic_ids.errors import UsageError

_BY_LENGTH = {64: "sha256", 40: "sha1", 32: "md5"}
_PLAIN = re.compile(r"\\?(?P<hash>[0-9a-fA-F]+)[ \t][ *]?(?P<name>.+)")
_TAGGED = re.compile(r"\\?(?:SHA2?-?256|SHA1|MD5) ?\((?P<name>.+)\) ?= ?(?P<hash>[0-9a-fA-F]+)")
_LARGEST = 256 * 2**20

Hashes = dict[str, str]


def stated_sha256(text: str) -> Hashes:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise UsageError(f"{text} is not a SHA-256 hash, which has 64 hexadecimal digits.")
    return {"sha256": text.strip().lower()}


def hashes_for(sources: Sequence[Path], listing: Path) -> dict[Path, Hashes]:
    """Each source's line: the one whose path ends most like its own. All must have one."""
    by_name: dict[str, list[tuple[tuple[str, ...], Hashes]]] = {}
    for name, hashes in _read(listing):
        parts = PurePosixPath(name).parts
        by_name.setdefault(parts[-1] if parts else "", []).append((parts[::-1], hashes))
    found = {}
    for source in sources:
        if source.samefile(listing):
            continue
        own = source.absolute().parts[::-1]
        lines = [
            (_shared(own, parts), len(parts), hashes)
            for parts, hashes in by_name.get(source.name, [])
        ]
        if not lines:
            raise UsageError(f"{listing} has no hash for {source}. Add that file separately.")
        best = max((shared, shared == length) for shared, length, _ in lines)
        stated = {
            pair
            for shared, length, hashes in lines
            if (shared, shared == length) == best
            for pair in hashes.items()
        }
        found[source] = dict(sorted(stated))
        if len(found[source]) < len(stated):
            raise UsageError(f"{listing} has several hashes that could be meant for {source}.")
    return found


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(one), len(other)))


def _read(listing: Path) -> Iterator[tuple[str, Hashes]]:
    if not listing.is_file() or listing.stat().st_size > _LARGEST:
        raise UsageError(f"The hash list {listing} must be a file of at most 256 MB.")
    columns: list[str] = []
    text = listing.read_text("utf-8-sig", errors="surrogateescape")
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith("%%%% size,"):
            columns = line.removeprefix("%%%% ").split(",")
        if not line.strip() or line.startswith(("#", "%%%%")):
            continue
        name, hashes = _hashdeep_line(line, columns) if columns else _sum_line(line)
        if not hashes:
            raise UsageError(
                f"Line {number} of {listing} holds no SHA-256, SHA-1 or MD5 hash with a file "
                "name. Give a list as sha256sum or hashdeep writes it, in UTF-8."
            )
        yield name, hashes


def _hashdeep_line(line: str, columns: list[str]) -> tuple[str, Hashes]:
    cells = dict(zip(columns, line.split(",", len(columns) - 1), strict=False))
    hashes = {name: cells[name].lower() for name in _BY_LENGTH.values() if name in cells}
    well_formed = all(_BY_LENGTH.get(len(value)) == name for name, value in hashes.items())
    return cells.get("filename", "").replace("\\", "/"), hashes if well_formed else {}


def _sum_line(line: str) -> tuple[str, Hashes]:
    match = _TAGGED.fullmatch(line) or _PLAIN.fullmatch(line)
    if not match or len(match["hash"]) not in _BY_LENGTH:
        return "", {}
    if line.startswith("\\"):  # the name is escaped
        name = re.sub(r"\\(.)", lambda m: {"n": "\n", "r": "\r"}.get(m[1], m[1]), match["name"])
    else:
        name = match["name"].replace("\\", "/")
    return name, {_BY_LENGTH[len(match["hash"])]: match["hash"].lower()}
