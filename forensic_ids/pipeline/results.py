"""Finding a case's latest complete analysis, and telling whether it still holds."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from forensic_ids.custody.exhibits import exhibits
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import to_json
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile


@dataclass(frozen=True)
class ExhibitFlows:
    id: str
    role: str
    flows: RecordedFile
    summary: RecordedFile
    scores: RecordedFile | None


@dataclass(frozen=True)
class Analysis:
    """The entry that closes an analysis. Its inputs name every artifact of that analysis."""

    entry: Entry

    @property
    def files(self) -> Mapping[str, RecordedFile]:
        return self.entry.inputs

    @property
    def exhibits(self) -> list[ExhibitFlows]:
        return exhibit_flows(self.entry.parameters["roles"], self.files)


def exhibit_flows(
    roles: Mapping[str, str], files: Mapping[str, RecordedFile]
) -> list[ExhibitFlows]:
    return [
        ExhibitFlows(
            it, role, files[f"flows/{it}"], files[f"summary/{it}"], files.get(f"scores/{it}")
        )
        for it, role in roles.items()
    ]


def basis(workspace: Workspace) -> str:
    """A digest of all that an analysis rests on: exhibits, statements, labels, imported models."""
    evidence = [(it.id, it.file.sha256, it.statements) for it in exhibits(workspace)]
    knowledge = [
        entry.seq
        for entry in workspace.entries()
        if entry.step_version is None and entry.action.startswith(("label", Action.MODEL_IMPORT))
    ]
    return hashlib.sha256(to_json([evidence, knowledge])).hexdigest()


def analyses(workspace: Workspace) -> list[Analysis]:
    return [Analysis(entry) for entry in workspace.entries() if entry.action == Action.ANALYSIS]


def latest_analysis(workspace: Workspace) -> Analysis:
    recorded = analyses(workspace)
    if not recorded:
        raise NotPossibleError("The case has not been analysed yet. Run `fids analyze` first.")
    if recorded[-1].entry.parameters["basis"] != basis(workspace):
        raise NotPossibleError(
            "The evidence, its statements or its labels have changed since the last analysis. "
            "Run `fids analyze` again."
        )
    return recorded[-1]
