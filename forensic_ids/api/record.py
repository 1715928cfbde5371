"""The part of `Case` that keeps the record: evidence, custody, examiners and handing over."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from forensic_ids.audit.environments import Environment, environment_at
from forensic_ids.custody import events, examiners
from forensic_ids.custody import exhibits as held
from forensic_ids.custody.creation import create_case
from forensic_ids.custody.exhibits import Acquisition, Exhibit
from forensic_ids.custody.names import portable
from forensic_ids.custody.recorder import can_record, check_destination, deliver
from forensic_ids.custody.statements import checked_changes, for_the_record
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import to_json
from forensic_ids.errors import IntegrityError, UsageError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.ledger.heads import Head, head_of
from forensic_ids.ledger.keys import read_identity
from forensic_ids.progress import Watcher, no_watcher

if TYPE_CHECKING:
    import pandas as pd

    from forensic_ids.custody.intake import Taken

PathLike = str | Path
Ids = str | Iterable[str]


class CaseRecord:
    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        watcher: Watcher = no_watcher,
        key_home: Path | None = None,
    ) -> None:
        self.workspace = Workspace.find(folder, watcher=watcher, key_home=key_home)
        self.watcher = watcher

    @classmethod
    def create(
        cls,
        folder: PathLike,
        *,
        id: str | None = None,
        examiner: str | None = None,
        watcher: Watcher = no_watcher,
        key_home: Path | None = None,
    ) -> Self:
        """Make a case in a new or empty folder, and the examiner's key if there is none."""
        create_case(Path(folder), id, examiner, key_home)
        return cls(folder, watcher=watcher, key_home=key_home)

    @property
    def folder(self) -> Path:
        return self.workspace.root

    @property
    def id(self) -> str:
        return self.workspace.case_id

    @property
    def examiner(self) -> str:
        """Who opened the case."""
        return self.workspace.examiner

    @property
    def fingerprint(self) -> str:
        """The key that opened the case: what others give to `verify` as `trust`."""
        return self.workspace.chain().entries[0].key_id

    def add_evidence(
        self,
        *paths: PathLike | Iterable[PathLike],
        description: str | None = None,
        acquisition: Acquisition | None = None,
        sha256: str | None = None,
        hash_list: PathLike | None = None,
        in_place: bool = False,
        **statements: Any,
    ) -> list["Taken"]:
        """Take files and folders into custody. `statements` are as for `set_evidence`.

        A file that does not match its acquisition hash is recorded and refused: IntegrityError
        is raised once the others are in.
        """
        from forensic_ids.custody import hashlists, intake

        named = [
            Path(p) for each in paths for p in ([each] if isinstance(each, PathLike) else each)
        ]
        sources, skipped = intake.gather(named, self.folder)
        expected = hashlists.hashes_for(sources, Path(hash_list)) if hash_list else {}
        if sha256 is not None:
            if len(sources) > 1 or hash_list:
                raise UsageError("--sha256 is for one file. For several, give only --hash-list.")
            expected = {sources[0]: hashlists.stated_sha256(sha256)}
        changes = checked_changes({k: v for k, v in statements.items() if v is not None})
        said = intake.Consignment(
            description, acquisition or Acquisition(), changes, expected, in_place
        )
        with self.workspace.recording() as recorder:
            taken = intake.Intake(recorder, sources, said).take_all()
        if refused := [each for each in taken if each.outcome == "refused"]:
            lines = [f"{each.source} was refused: {each.reason}." for each in refused]
            lines.append("The refusal is on the record. Check the hash, or get a sound copy.")
            if others := [each.id for each in taken if each.id]:
                lines.append(f"The other files are in the case: {', '.join(others)}.")
            raise IntegrityError("\n".join(lines))
        return taken + skipped

    def set_evidence(self, ids: Ids, **statements: Any) -> Entry:
        """State what exhibits cannot say of themselves; None withdraws a statement.

        The names are those of `forensic_ids.custody.statements.Statements`.
        """
        if not statements:
            raise UsageError("Say what to set, such as --role or --timezone.")
        stated, worded = for_the_record(checked_changes(statements))
        with self.workspace.recording() as recorder:
            return recorder.record(
                Action.SET,
                parameters=stated,
                inputs=self._exhibit_files(ids),
                private=worded or None,
            )

    def exhibits(self) -> list[Exhibit]:
        return held.exhibits(self.workspace)

    def chain_of_custody(self, id: str) -> list[held.CustodyEvent]:
        return held.chains_of_custody(self.workspace)[self._named_exhibits(id)[0].id]

    def entries(self) -> Sequence[Entry]:
        return self.workspace.entries()

    def evidence(self) -> "pd.DataFrame":
        """The exhibits, one in each row."""
        return _table(
            ("id", "name", "role", "size", "sha256", "md5", "sha1", "received", "disposed"),
            (
                (e.id, e.name, e.role, e.size, e.file.sha256, e.md5, e.sha1, e.received, e.disposed)
                for e in self.exhibits()
            ),
        )

    def log(self) -> "pd.DataFrame":
        """The ledger, one entry in each row."""
        columns = [field.name for field in dataclasses.fields(Entry)]
        return _table(columns, ([getattr(e, name) for name in columns] for e in self.entries()))

    def transfer(
        self,
        ids: Ids,
        *,
        to: str,
        giver: str | None = None,
        purpose: str | None = None,
        where: str | None = None,
        when: str | None = None,
        authority: str | None = None,
    ) -> Entry:
        """Record that exhibits changed hands."""
        words = {"recipient": to, "from": giver, "purpose": purpose, "where": where}
        return self._state(Action.TRANSFER, {**words, "when": when, "authority": authority}, ids)

    def access(
        self, ids: Ids, *, purpose: str, by: str | None = None, when: str | None = None
    ) -> Entry:
        """Record that somebody looked at exhibits outside fids."""
        return self._state(Action.ACCESS, {"purpose": purpose, "by": by, "when": when}, ids)

    def note(self, text: str, ids: Ids = ()) -> Entry:
        """Record a note on the case, or on exhibits."""
        return self._state(Action.NOTE, {"note": text}, ids)

    def correct(self, seq: int, text: str) -> Entry:
        """Say what is wrong in an entry, which itself stays as it is."""
        entries = self.entries()
        if not 1 <= seq <= len(entries):
            raise UsageError(f"There is no entry {seq}: the ledger has 1 to {len(entries)}.")
        ids = held.exhibit_ids(entries[seq - 1])
        return self._state(Action.CORRECT, {"correction": text}, ids, corrects=seq)

    def dispose(
        self, ids: Ids, *, how: str, authority: str | None = None, delete_copy: bool = False
    ) -> Entry:
        """Record what became of exhibits, and leave them out of later analyses."""
        with self.workspace.recording(Action.DISPOSE) as recorder:
            words = {"manner": how, "authority": authority}
            return events.dispose(recorder, self._named_exhibits(ids), words, delete_copy)

    def locate(self, id: str, place: PathLike) -> Entry:
        """Find an exhibit that was registered in place, at a file or anywhere under a folder."""
        with self.workspace.recording(Action.LOCATE) as recorder:
            return events.locate(recorder, self._named_exhibits(id)[0], Path(place))

    def resume(self, reason: str) -> Entry:
        """Go on from a copy that lacks entries made on this machine, and record the gap."""
        with self.workspace.recording(Action.RESUME) as recorder:
            return events.resume(recorder, reason)

    def close(self, reason: str = "The examination is finished.") -> Entry:
        """Seal the case, if it verifies. After this it takes only custody entries and exports."""
        from forensic_ids.api.verification import verify

        with self.workspace.recording():
            if problems := verify(self.folder).problems:
                raise IntegrityError("\n".join([*problems, "So the case was not closed."]))
            return self._state(Action.CLOSE, {"reason": reason})

    def reopen(self, reason: str) -> Entry:
        with self.workspace.recording(Action.REOPEN):
            if not self.workspace.chain().closed:
                raise UsageError("The case is not closed.")
            return self._state(Action.REOPEN, {"reason": reason})

    def enrol(self, certificate: PathLike) -> Entry:
        """Let the holder of a certificate sign in this case."""
        identity = read_identity(Path(certificate))
        with self.workspace.recording() as recorder:
            return examiners.enrol(recorder, identity)

    def revoke(self, fingerprint: str, reason: str) -> Entry:
        """Bar a key from further entries. Those that it has signed stay valid."""
        with self.workspace.recording(Action.REVOKE) as recorder:
            return examiners.revoke(recorder, fingerprint, reason)

    def replace_key(self, reason: str, successor: str | None = None) -> Entry:
        """Change to a new key, or to the one on this machine with the fingerprint `successor`."""
        with self.workspace.recording() as recorder:
            return examiners.replace_key(recorder, reason, successor)

    def checkpoint(self, destination: PathLike, *, timestamp_url: str | None = None) -> Head:
        """Write the signed head, to keep outside the case.

        No entry records this: the checkpoint would not cover that entry.
        """
        path = check_destination(Path(destination))
        with self.workspace.recording(Action.EXPORT) as recorder:
            envelope, head = recorder.checkpoint(), head_of(self.workspace.chain())
        if timestamp_url:
            from forensic_ids.audit.timestamps import fetch_token

            token = fetch_token(timestamp_url, envelope.payload)
            envelope = msgspec.structs.replace(envelope, timestamp=token)
        deliver(to_json(envelope), path)
        return head

    def export_bundle(
        self, destination: PathLike, *, withhold_evidence: bool = False, allow_names: bool = False
    ) -> Entry:
        """Write the record as a BagIt zip; or only its ledger and shareable outputs.

        The second takes `allow_names` if the ledger has entries of release 0.1.0.
        """
        from forensic_ids.audit.bundles import check_withholdable, write_bundle

        with self.workspace.recording(Action.EXPORT) as recorder:
            if withhold_evidence and not allow_names:
                check_withholdable(self.entries())
            handed = [e for e in self.exhibits() if not (withhold_evidence or e.deleted)]
            return recorder.export(
                destination,
                "bundle",
                lambda path: write_bundle(recorder, path, withhold_evidence),
                inputs=events.as_inputs(handed),
                parameters={"evidence_withheld": withhold_evidence},
            )

    def export_environment(self, destination: PathLike, *, entry: int | None = None) -> Environment:
        """Write, for pip, the software that made the latest results, or those of one entry.

        It holds nothing from the evidence, so a verifier with no key gets it too, off the record.
        """
        path, environment = Path(destination), environment_at(self.entries(), entry)
        content = environment.as_requirements(portable(path.name)).encode()
        if not can_record(self.workspace):
            deliver(content, path)
            return environment
        with self.workspace.recording(Action.EXPORT) as recorder:
            recorder.export(path, "environment", lambda draft: draft.write_bytes(content))
        return environment

    def export_ledger(self, destination: PathLike) -> Entry:
        """Write the entries as DSSE envelopes."""
        from forensic_ids.audit.interchange import write_envelopes

        with self.workspace.recording(Action.EXPORT) as recorder:
            return recorder.export(destination, "ledger", partial(write_envelopes, self.workspace))

    def export_case_uco(self, destination: PathLike) -> Entry:
        """Write exhibits, custody and steps as CASE/UCO JSON-LD."""
        from forensic_ids.audit.interchange import write_case_uco

        with self.workspace.recording(Action.EXPORT) as recorder:
            return recorder.export(destination, "case-uco", partial(write_case_uco, self.workspace))

    def _state(
        self, action: str, words: Mapping[str, str | None], ids: Ids = (), **parameters: object
    ) -> Entry:
        with self.workspace.recording(action) as recorder:
            return events.stated(recorder, action, words, self._named_exhibits(ids), **parameters)

    def _exhibit_files(self, ids: Ids) -> dict[str, RecordedFile]:
        return events.as_inputs(self._named_exhibits(ids))

    def _named_exhibits(self, ids: Ids) -> list[Exhibit]:
        wanted = (ids,) if isinstance(ids, str) else tuple(ids)
        return held.select(self.exhibits(), wanted) if wanted else []


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(columns))
