"""A model package: a signed zip with which another case can judge flows without the reference."""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from forensic_ids.custody.recorder import Output, Recorder
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Step
from forensic_ids.documents import to_json, write_json
from forensic_ids.errors import IntegrityError, UsageError
from forensic_ids.identifying import ClassName
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.ledger.signing import Signer, open_document, sign_document
from forensic_ids.pipeline.basis import Basis

PACKAGE_TYPE = "application/vnd.forensic-ids.model+json"
PACKAGE_FILES = (
    "detector.json",
    "namer.json",
    "reference.json",
    "evaluation.json",
    "synthesis.json",
    "fidelity.json",
    "privacy.json",
    "importance.json",
    "synthetic.parquet",
)
MOST_BYTES = 2 << 30
_MANIFEST = "manifest.json"
_FORMAT = 1


@dataclass(frozen=True)
class Provenance:
    case_id: str
    model_labelled: bool
    simulated: bool
    classes_left_out: list[ClassName]
    privacy_overridden: bool


@dataclass(frozen=True)
class Origin(Provenance):
    examiner: str
    fingerprint: str


@dataclass(frozen=True)
class _Manifest:
    format: int
    provenance: Provenance
    sha256: dict[str, str]


class Unpacking(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


def write_package(
    path: Path, files: Mapping[str, Path], provenance: Provenance, signer: Signer
) -> None:
    contents = {name: files[name].read_bytes() for name in PACKAGE_FILES}
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    manifest = sign_document(_Manifest(_FORMAT, provenance, hashes), PACKAGE_TYPE, signer)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {_MANIFEST: to_json(manifest), **contents}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def read_package(path: Path) -> tuple[Origin, dict[str, bytes]]:
    """Who signed it, and its files, each checked against the signed manifest."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise UsageError(f"{path.name} unpacks to more than {MOST_BYTES >> 30} GB.")
            envelope = archive.read(_MANIFEST)
            try:
                contents = {name: archive.read(name) for name in PACKAGE_FILES}
            except (KeyError, zipfile.BadZipFile, zlib.error) as error:
                raise IntegrityError(f"{path.name} is changed or damaged: {error}") from error
    except (KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(
            f"{path.name} is not a model package. `fids export model` makes one."
        ) from error
    manifest, signer = open_document(envelope, PACKAGE_TYPE, _Manifest)
    if manifest.format != _FORMAT:
        raise UsageError(f"{path.name} is of format {manifest.format}. Upgrade fids to read it.")
    for name, content in contents.items():
        if hashlib.sha256(content).hexdigest() != manifest.sha256.get(name):
            raise IntegrityError(f"{name} in {path.name} has changed since it was signed.")
    stated = vars(manifest.provenance)
    return Origin(**stated, examiner=signer.name, fingerprint=signer.fingerprint), contents


def import_package(recorder: Recorder, package: Path, trust: str | None) -> tuple[Entry, Origin]:
    if not package.is_file():
        raise UsageError(f"There is no file {package}.")
    with recorder.workspace.scratch() as scratch:
        copy = Path(shutil.copyfile(package, scratch / package.name))
        origin, _ = read_package(copy)
        if trust and trust.lower().replace(":", "") != origin.fingerprint:
            raise IntegrityError(f"{package.name} is signed by {origin.fingerprint}, not {trust}.")
        place = f"artifacts/models/{recorder.next_seq:04}-package.zip"
        parameters = {"signer": origin.fingerprint, "signer_trusted": bool(trust)}
        entry = recorder.record(
            Action.MODEL_IMPORT, parameters=parameters, outputs={"package": Output(copy, place)}
        )
    return entry, origin


def _unpack(job: Job[Unpacking]) -> None:
    origin, contents = read_package(job.inputs["package"])
    write_json(job.out / "origin.json", origin)
    for name, content in contents.items():
        (job.out / name).write_bytes(content)


UNPACK = Step("unpack-model", Unpacking, _unpack)


def unpack_all(steps: Steps, basis: Basis) -> dict[str, Mapping[str, RecordedFile]]:
    """Each imported package's files, by the start of its hash."""
    return {
        package.sha256[:12]: steps.run(
            Request(UNPACK, Unpacking(), {"package": package}, "Opening a model package")
        )
        for package in basis.imported_models
    }
