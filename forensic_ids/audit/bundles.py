"""Opening a bundle: a case as a BagIt 1.0 bag (RFC 8493), in a zip file or unpacked."""

import hashlib
import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from forensic_ids.audit.inventory import list_files
from forensic_ids.custody import files
from forensic_ids.custody.names import as_text, is_litter
from forensic_ids.custody.workspace import is_bag
from forensic_ids.custody.zipped import BUNDLE_CONTENTS, BUNDLE_PAYLOAD, ZIP_DAMAGE, most_unpacked
from forensic_ids.errors import IntegrityError, NotPossibleError
from forensic_ids.ledger.heads import Head
from forensic_ids.ledger.signing import Identity, open_document

CONTENTS_TYPE = "application/vnd.forensic-ids.bundle+json"

TAG_MANIFEST = "tagmanifest-sha256.txt"
_MOST_MEMBERS = 1_000_000


@dataclass(frozen=True)
class Contents:
    """Signed, so that nobody else can take a file out and call it withheld."""

    checkpoint: Head
    withheld: list[str]
    tag_files: dict[str, str]  # SHA-256 by name


def hashes_of(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}


def manifest_of(hashes: Mapping[str, str]) -> bytes:
    return "".join(f"{sha256}  {name}\n" for name, sha256 in sorted(hashes.items())).encode()


@dataclass(frozen=True)
class Bag:
    """The signed contents and their signer, with what was found around the payload."""

    contents: Contents
    signer: Identity
    problems: list[str]
    litter: list[str]


def open_bag(folder: Path) -> Bag:
    listing = list_files(folder)
    if not listing.get(BUNDLE_CONTENTS) or BUNDLE_PAYLOAD in listing:
        raise IntegrityError(f"The bundle lacks {BUNDLE_CONTENTS}, or its {BUNDLE_PAYLOAD} folder.")
    signed = (folder / BUNDLE_CONTENTS).read_bytes()
    bag = Bag(*open_document(signed, CONTENTS_TYPE, Contents), [], [])
    expected = {**bag.contents.tag_files, **hashes_of({BUNDLE_CONTENTS: signed})}
    expected |= hashes_of({TAG_MANIFEST: manifest_of(expected)})
    for name, sha256 in expected.items():
        if not listing.get(name):
            bag.problems.append(f"Missing: {name}.")
        elif files.sha256_of(folder / name) != sha256:
            bag.problems.append(f"Changed: {name}.")
    for name in sorted(listing.keys() - expected.keys()):
        if name.startswith(f"{BUNDLE_PAYLOAD}/"):
            continue
        if listing[name] and is_litter(folder / name):
            bag.litter.append(as_text(name))
        else:
            bag.problems.append(f"Unrecorded: {as_text(name)}.")
    return bag


def unpack(path: Path, folder: Path) -> Path:
    """Unpack a zip as plain files under an empty folder, and return its top folder."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _check_members(path, members, shutil.disk_usage(folder).free)
            archive.extractall(folder, members)
    except (*ZIP_DAMAGE, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise IntegrityError(f"{path.name} is changed or damaged: {error}") from error
    inside = [each for each in folder.iterdir() if not _is_all_litter(each)]
    if len(inside) > 1 and any(map(is_bag, inside)):
        beside = min(each.name for each in inside if each != next(filter(is_bag, inside)))
        raise IntegrityError(f"Unrecorded: {beside}, beside the bag.")
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def _is_all_litter(path: Path) -> bool:
    held = (file for file, _ in files.walk(path)) if path.is_dir() else [path]
    return all(map(is_litter, held))


def _check_members(path: Path, members: list[zipfile.ZipInfo], free: int) -> None:
    size = sum(member.file_size for member in members)
    if len(members) > _MOST_MEMBERS or size > most_unpacked(path):
        raise NotPossibleError(
            f"{path.name} unpacks to {len(members):,} files and {size:,} bytes, far more than a "
            "bundle of its size does. If you expect that, unpack it yourself and verify the folder."
        )
    if size > free:
        raise NotPossibleError(
            f"{path.name} needs {size:,} bytes of scratch space. Set TMPDIR to a larger disk."
        )
    seen = set()
    for member in members:
        member.filename = member.filename.replace("\\", "/")  # as some Windows tools write it
        name = member.filename.removesuffix("/")
        if name in seen or {"", ".", ".."} & set(name.split("/")):
            raise ValueError(f"it holds {name} twice, or outside its own folder")
        seen.add(name)
