"""A case's latest study, read from its artifacts, and whether it still holds."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from forensic_ids.casework.analysis import standing_analysis
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, LABELS, MARKS, SUMMARY
from forensic_ids.casework.artifacts.models import BOOSTER, PLAN, PRIVACY
from forensic_ids.casework.artifacts.study import CANARIES, FULL_FIDELITY, STUDY
from forensic_ids.casework.basis import basis_of, changes, recorded_basis
from forensic_ids.casework.summary import is_model_labelled, marked_among
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.study.result import StudyResult
from forensic_ids.study.settings import StudySettings


class Closing(msgspec.Struct, frozen=True):
    """The parameters of the entry that closes a study. Its inputs name the study's artifacts."""

    model: str
    references: list[str]
    own_labels: list[str]
    synthesizer: str
    seeds: list[int]
    settings: StudySettings


def study_entries(workspace: Workspace) -> list[Entry]:
    return [entry for entry in workspace.entries() if entry.action == Action.VALIDATION]


def closing_of(entry: Entry) -> Closing:
    return msgspec.convert(entry.parameters, Closing)


def reference_files(files: Artifacts, references: Sequence[str]) -> dict[str, RecordedFile]:
    """The flows and labels that a model rests on."""
    return files.cite_each(references, FLOW_TABLE, SUMMARY, MARKS, LABELS)


def still_holds(workspace: Workspace, entry: Entry) -> bool:
    """Once a later analysis has been made, that shows whether the reference is the same."""
    closing, analysis = closing_of(entry), standing_analysis(workspace)
    if not analysis or analysis.entry.seq < entry.seq:
        then = recorded_basis(workspace, entry)
        now = replace(basis_of(workspace, then.settings), indicator_lists=then.indicator_lists)
        return not any(changes(then, now))
    plan, references = analysis.files.read(PLAN), closing.references
    studied, analysed = (
        {name: file.sha256 for name, file in reference_files(files, references).items()}
        for files in (files_of(workspace, entry), analysis.files)
    )
    same_model = any(model.references == references for model in plan.models)
    return (
        same_model
        and studied == analysed
        and plan.with_own_labels(references) == closing.own_labels
    )


def files_of(workspace: Workspace, entry: Entry) -> Artifacts:
    return Artifacts(workspace.checked_path, dict(entry.inputs))


def current_study(workspace: Workspace) -> StudyResult:
    entries = study_entries(workspace)
    if not entries:
        raise NotPossibleError("The case has no validation study yet. Run `fids validate` first.")
    if not still_holds(workspace, entries[-1]):
        raise NotPossibleError(
            "The evidence, its statements or its labels have changed since the last study. Run "
            "`fids validate` again; it reuses every part that the change leaves as it was."
        )
    return read_study(workspace, entries[-1])


def read_study(workspace: Workspace, entry: Entry) -> StudyResult:
    closing, files = closing_of(entry), files_of(workspace, entry)
    detectors = {}
    if analysis := standing_analysis(workspace):
        for model in BOOSTER.owners(analysis.files.names()):
            detectors[model] = analysis.files[BOOSTER.of(model)].sha256 == files[BOOSTER].sha256
    return StudyResult(
        entry=entry.seq,
        references=closing.references,
        model_labelled=is_model_labelled(files, closing.references),
        synthesizer=closing.synthesizer,
        seeds=closing.seeds,
        settings=closing.settings,
        covers=next((model for model, same in detectors.items() if same), None),
        not_covered=[model for model, same in detectors.items() if not same],
        study=files.read(STUDY),
        fidelity=files.read(FULL_FIDELITY),
        privacy=files.read(PRIVACY),
        canaries=files.read(CANARIES),
        marked=marked_among(files, closing.references),
    )
