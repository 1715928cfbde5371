"""A case as a BagIt 1.0 bag (RFC 8493) in a zip file: writing one, and opening one."""

import hashlib
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from forensic_ids.audit.environments import environment_at, environments
from forensic_ids.audit.inventory import list_files
from forensic_ids.custody import files
from forensic_ids.custody.names import as_text, is_litter, portable
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.software import SOURCE
from forensic_ids.custody.workspace import BUNDLE_CONTENTS as CONTENTS
from forensic_ids.custody.workspace import BUNDLE_PAYLOAD as PAYLOAD
from forensic_ids.custody.workspace import UNNAMED, is_bag
from forensic_ids.documents import to_json
from forensic_ids.errors import IntegrityError, NotPossibleError
from forensic_ids.ledger import store
from forensic_ids.ledger.chain import deleted_copies
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.ledger.heads import Head, head_of
from forensic_ids.ledger.signing import Identity, open_document, sign_document

CONTENTS_TYPE = "application/vnd.forensic-ids.bundle+json"

_TAG_MANIFEST = "tagmanifest-sha256.txt"
_MOST_MEMBERS = 1_000_000
_ALWAYS_UNPACKED = 2**30  # bytes; beyond this, a zip may grow at most _MOST_GROWTH times
_MOST_GROWTH = 100


@dataclass(frozen=True)
class Contents:
    """Signed, so that nobody else can take a file out and call it withheld."""

    checkpoint: Head
    withheld: list[str]
    tag_files: dict[str, str]  # SHA-256 by name


def write_bundle(recorder: Recorder, path: Path, withhold: bool) -> None:
    workspace = recorder.workspace
    chain = workspace.chain()
    deleted = deleted_copies(chain.entries)
    ledger = path.with_name(f"{path.name}.sqlite")
    store.append(ledger, store.read(workspace.ledger))  # a new file, with nothing but the entries
    payload = {store.LEDGER: (ledger, files.sha256_of(ledger))}
    withheld = []
    for entry in chain.entries:
        for name, file in entry.outputs.items():
            if withhold and name not in entry.shareable:
                withheld.append(file.path)
            elif file not in deleted:
                folder, _, own = file.path.rpartition("/")
                own = workspace.file_name(file, entry) if own == UNNAMED else own
                payload[f"{folder}/{portable(own)}"] = workspace.checked_path(file), file.sha256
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
        **dict(_environment_files(chain.entries)),
    }
    contents = Contents(head_of(chain), withheld, _hashes(tags))
    tags[CONTENTS] = to_json(sign_document(contents, CONTENTS_TYPE, recorder.signer))
    tags[_TAG_MANIFEST] = _manifest(_hashes(tags))
    top = portable(path.stem)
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


def _environment_files(entries: Sequence[Entry]) -> Iterator[tuple[str, bytes]]:
    earlier, last = environments(entries)[:-1], environment_at(entries)
    named = {f"environment-{each.entries[0]:04}.txt": each for each in earlier}
    for name, environment in (named | {"environment.txt": last}).items():
        yield name, environment.as_requirements(name).encode()


def check_withholdable(entries: Sequence[Entry]) -> None:
    """Release 0.1.0, which recorded no source digest, put names from the evidence in the ledger."""
    telling = (Action.ADD, Action.RECEIPT, Action.SET)
    for entry in entries:
        if SOURCE not in entry.versions and (entry.is_step or entry.action in telling):
            raise NotPossibleError(
                f"Entry {entry.seq} was made by fids 0.1.0, whose entries can hold the names of "
                "files, columns and labels. Signed entries cannot be changed, so no bundle was "
                "written. Read them with `fids log --full`; if they may be handed over, add "
                "--allow-names."
            )


def _hashes(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}


def _manifest(hashes: Mapping[str, str]) -> bytes:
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
    if not listing.get(CONTENTS) or PAYLOAD in listing:
        raise IntegrityError(f"The bundle lacks {CONTENTS}, or its {PAYLOAD} folder.")
    signed = (folder / CONTENTS).read_bytes()
    bag = Bag(*open_document(signed, CONTENTS_TYPE, Contents), [], [])
    expected = {**bag.contents.tag_files, **_hashes({CONTENTS: signed})}
    expected |= _hashes({_TAG_MANIFEST: _manifest(expected)})
    for name, sha256 in expected.items():
        if not listing.get(name):
            bag.problems.append(f"Missing: {name}.")
        elif files.sha256_of(folder / name) != sha256:
            bag.problems.append(f"Changed: {name}.")
    for name in sorted(listing.keys() - expected.keys()):
        if name.startswith(f"{PAYLOAD}/"):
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
        member.filename = member.filename.replace("\\", "/")  # as some Windows tools write it
        name = member.filename.removesuffix("/")
        if name in seen or {"", ".", ".."} & set(name.split("/")):
            raise ValueError(f"it holds {name} twice, or outside its own folder")
        seen.add(name)
