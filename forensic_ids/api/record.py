"""The part of `Case` that keeps the record: evidence, custody, examiners and handing over."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from forensic_ids.custody import exhibits as held
from forensic_ids.custody.exhibits import Acquisition, Exhibit
from forensic_ids.custody.statements import checked_changes
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import IntegrityError, UsageError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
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
        from forensic_ids.custody.creation import create_case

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
        changes = checked_changes(statements)
        with self.workspace.recording() as recorder:
            return recorder.record(
                Action.SET, parameters={"statements": changes}, inputs=self._exhibit_files(ids)
            )

    def exhibits(self) -> list[Exhibit]:
        return held.exhibits(self.workspace)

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

    def _exhibit_files(self, ids: Ids) -> Mapping[str, RecordedFile]:
        chosen = held.select(self.exhibits(), (ids,) if isinstance(ids, str) else tuple(ids))
        return {f"exhibit/{exhibit.id}": exhibit.file for exhibit in chosen}


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(columns))
