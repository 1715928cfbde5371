"""A case as a BagIt 1.0 bag (RFC 8493) in a zip file: writing one, and opening one."""

import hashlib
import ipaddress
import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from forensic_ids.audit.inventory import list_files
from forensic_ids.custody import files
from forensic_ids.custody.exhibits import deleted_copies
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import to_json
from forensic_ids.errors import IntegrityError, NotPossibleError
from forensic_ids.ledger import store
from forensic_ids.ledger.entries import Action
from forensic_ids.ledger.heads import Head, head_of
from forensic_ids.ledger.signing import Identity, open_document, sign_document

CONTENTS_TYPE = "application/vnd.forensic-ids.bundle+json"
CONTENTS = "contents.json"
PAYLOAD = "data"

_TAG_MANIFEST = "tagmanifest-sha256.txt"
_MOST_MEMBERS = 1_000_000
_ALWAYS_UNPACKED = 2**30  # bytes; beyond this, a zip may grow at most _MOST_GROWTH times
_MOST_GROWTH = 100
_ADDRESS_LIKE = re.compile(
    r"(?<![\d.])\d+(?:\.\d+){3}(?!\.?\d)|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]+"
)


@dataclass(frozen=True)
class Contents:
    """Signed, so that nobody else can take a file out and call it withheld."""

    checkpoint: Head
    withheld: list[str]
    tag_files: dict[str, str]  # SHA-256 by name


def write_bundle(recorder: Recorder, path: Path, withhold: bool) -> None:
    workspace = recorder.workspace
    chain = workspace.chain()
    as_bundled = Workspace(workspace.root)
    as_bundled.bundled = True
    deleted = deleted_copies(chain.entries)
    ledger = path.with_name(f"{path.name}.sqlite")
    store.append(ledger, store.read(workspace.ledger))  # a new file, with nothing but the entries
    payload = {store.LEDGER: (ledger, files.sha256_of(ledger))}
    withheld = []
    for entry in chain.entries:
        if withhold and entry.action not in (Action.INIT, Action.ENROL):
            _refuse_addresses(f"Entry {entry.seq}", to_json(entry.parameters))
        for name, file in entry.outputs.items():
            if withhold and name not in entry.shareable:
                withheld.append(file.path)
            elif file not in deleted:
                source = workspace.checked_path(file)
                if withhold:
                    _refuse_addresses(file.path, source.read_bytes())
                payload[str(as_bundled.stored_path(file, entry))] = source, file.sha256
    size = sum(source.stat().st_size for source, _ in payload.values())
    tags = {
        "bagit.txt": b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        "bag-info.txt": (
            f"Bagging-Date: {datetime.now(UTC):%Y-%m-%d}\nPayload-Oxum: {size}.{len(payload)}\n"
            f"External-Identifier: {workspace.case_id}\n"
        ).encode(),
        "manifest-sha256.txt": _manifest(
            {f"{PAYLOAD}/{name}": sha256 for name, (_, sha256) in payload.items()}
        ),
        "checkpoint.json": to_json(recorder.checkpoint()),
        "withheld.txt": "".join(f"{name}\n" for name in withheld).encode(),
    }
    contents = Contents(head_of(chain), withheld, _hashes(tags))
    tags[CONTENTS] = to_json(sign_document(contents, CONTENTS_TYPE, recorder.signer))
    tags[_TAG_MANIFEST] = _manifest(_hashes(tags))
    top = path.stem if files.is_portable(path.stem) and path.stem.strip(".") else "bundle"
    with zipfile.ZipFile(path, "x", strict_timestamps=False) as archive:
        for name, content in tags.items():
            archive.writestr(_member(f"{top}/{name}"), content)
        for name, (source, _) in payload.items():
            with (
                source.open("rb") as reader,
                archive.open(_member(f"{top}/{PAYLOAD}/{name}"), "w", force_zip64=True) as writer,
            ):
                shutil.copyfileobj(reader, writer, 2**20)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name, datetime.now(UTC).timetuple()[:6])
    member.external_attr = (stat.S_IFREG | 0o644) << 16
    return member


def _refuse_addresses(what: str, content: bytes) -> None:
    """The last guard: nothing should put an address there, but a label's text can."""
    for text in _ADDRESS_LIKE.findall(content.decode(errors="replace")):
        try:
            ipaddress.ip_address(text)
        except ValueError:
            continue
        raise NotPossibleError(
            f"{what} holds what reads as an address, {text}, so no bundle that withholds the "
            "evidence was written. Hand over a checkpoint, or the whole bundle."
        )


def _hashes(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}


def _manifest(hashes: Mapping[str, str]) -> bytes:
    return "".join(f"{sha256}  {name}\n" for name, sha256 in sorted(hashes.items())).encode()


def is_bag(folder: Path) -> bool:
    """A bundle that has lost one of its files is still a bundle, and a damaged one."""
    marks = ("bagit.txt", CONTENTS, f"{PAYLOAD}/{store.LEDGER}")
    return sum(os.path.lexists(folder / mark) for mark in marks) > 1


def open_bag(bag: Path) -> tuple[Contents, Identity, list[str]]:
    """The signed contents, their signer, and what is wrong with the files around the payload."""
    listing = list_files(bag)
    if not listing.get(CONTENTS) or PAYLOAD in listing:
        raise IntegrityError(f"The bundle lacks {CONTENTS}, or its {PAYLOAD} folder.")
    signed = (bag / CONTENTS).read_bytes()
    contents, signer = open_document(signed, CONTENTS_TYPE, Contents)
    expected = {**contents.tag_files, **_hashes({CONTENTS: signed})}
    expected |= _hashes({_TAG_MANIFEST: _manifest(expected)})
    return contents, signer, list(_tag_problems(bag, listing, expected))


def _tag_problems(bag: Path, listing: dict[str, bool], expected: dict[str, str]) -> Iterator[str]:
    for name, sha256 in expected.items():
        if not listing.get(name):
            yield f"Missing: {name}."
        elif files.sha256_of(bag / name) != sha256:
            yield f"Changed: {name}."
    for name in sorted(listing.keys() - expected.keys()):
        if not name.startswith(f"{PAYLOAD}/"):
            yield f"Unrecorded: {files.as_text(name)}."


def unpack(path: Path, folder: Path) -> Path:
    """Unpack a zip as plain files under an empty folder, and return its top folder."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _check_members(path, members, shutil.disk_usage(folder).free)
            archive.extractall(folder)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        FileExistsError,
        IsADirectoryError,
        NotADirectoryError,
    ) as error:
        raise IntegrityError(f"{path.name} is changed or damaged: {error}") from error
    inside = list(folder.iterdir())
    if len(inside) > 1 and any(map(is_bag, inside)):
        beside = min(each.name for each in inside if each != next(filter(is_bag, inside)))
        raise IntegrityError(f"Unrecorded: {beside}, beside the bag.")
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def _check_members(path: Path, members: list[zipfile.ZipInfo], free: int) -> None:
    size = sum(member.file_size for member in members)
    allowed = max(_ALWAYS_UNPACKED, _MOST_GROWTH * path.stat().st_size)
    if len(members) > _MOST_MEMBERS or size > allowed:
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
        name = member.filename.removesuffix("/")
        if name in seen or {"", ".", ".."} & set(name.split("/")) or "\\" in name:
            raise ValueError(f"it holds {name} twice, or outside its own folder")
        seen.add(name)
