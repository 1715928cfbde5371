"""A case as a BagIt 1.0 bag (RFC 8493) in a zip file. `audit.bundles` opens one."""

import shutil
import stat
import zipfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from forensic_ids.audit.bundles import CONTENTS_TYPE, TAG_MANIFEST, Contents, hashes_of, manifest_of
from forensic_ids.audit.environments import Environment, environment_at, environments
from forensic_ids.custody import files
from forensic_ids.custody.events import as_inputs
from forensic_ids.custody.exhibits import exhibits
from forensic_ids.custody.names import portable
from forensic_ids.custody.recorder import Recorder, can_record, deliver, recording
from forensic_ids.custody.software import SOURCE
from forensic_ids.custody.workspace import UNNAMED, Workspace
from forensic_ids.custody.zipped import BUNDLE_CONTENTS, BUNDLE_PAYLOAD, BUNDLE_WITHHELD
from forensic_ids.documents import to_json
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger import store
from forensic_ids.ledger.chain import deleted_copies
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.ledger.heads import head_of
from forensic_ids.ledger.signing import sign_document


def export_bundle(recorder: Recorder, path: Path, withhold: bool, allow_names: bool) -> Entry:
    if withhold and not allow_names:
        _check_withholdable(recorder.workspace.entries())
    handed = [it for it in exhibits(recorder.workspace) if not (withhold or it.deleted)]
    return recorder.export(
        path,
        "bundle",
        lambda draft: write_bundle(recorder, draft, withhold),
        inputs=as_inputs(handed),
        parameters={"evidence_withheld": withhold},
    )[0]


def export_environment(workspace: Workspace, path: Path, seq: int | None) -> Environment:
    """It holds nothing from the evidence, so a verifier with no key gets it too, off the record."""
    environment = environment_at(workspace.entries(), seq)
    content = environment.as_requirements(portable(path.name)).encode()
    if can_record(workspace):
        with recording(workspace, Action.EXPORT) as recorder:
            recorder.export(path, "environment", lambda draft: draft.write_bytes(content))
    else:
        deliver(content, path)
    return environment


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
        "manifest-sha256.txt": manifest_of(
            {f"{BUNDLE_PAYLOAD}/{name}": sha256 for name, (_, sha256) in payload.items()}
        ),
        "checkpoint.json": to_json(recorder.checkpoint()),
        BUNDLE_WITHHELD: "".join(f"{name}\n" for name in withheld).encode(),
        **dict(_environment_files(chain.entries)),
    }
    contents = Contents(head_of(chain), withheld, hashes_of(tags))
    tags[BUNDLE_CONTENTS] = to_json(sign_document(contents, CONTENTS_TYPE, recorder.signer))
    tags[TAG_MANIFEST] = manifest_of(hashes_of(tags))
    top = portable(path.stem)
    with zipfile.ZipFile(path, "x", strict_timestamps=False) as archive:
        for name, content in tags.items():
            archive.writestr(_member(f"{top}/{name}"), content)
        for name, (source, _) in payload.items():
            with (
                source.open("rb") as reader,
                archive.open(
                    _member(f"{top}/{BUNDLE_PAYLOAD}/{name}"), "w", force_zip64=True
                ) as writer,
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


def _check_withholdable(entries: Sequence[Entry]) -> None:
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
