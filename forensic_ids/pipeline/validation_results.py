"""A case's latest validation study, read from its artifacts, and whether it still holds."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from forensic_ids.custody.workspace import Workspace
from forensic_ids.detection.label_rules import LabelSummary
from forensic_ids.detection.study.records import Study
from forensic_ids.detection.study.settings import ValidationSettings
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.pipeline.basis import basis_of, changes, recorded_basis
from forensic_ids.pipeline.planning import ModelPlan, Plan
from forensic_ids.pipeline.results import Analysis, analyses, outdated_because
from forensic_ids.pipeline.summary import Artifacts
from forensic_ids.synthesis.canaries import Canaries
from forensic_ids.synthesis.fidelity_records import FidelityStudy
from forensic_ids.synthesis.privacy import Privacy

FIDELITY, CANARIES = "fidelity-study.json", "canaries.json"


class Closing(msgspec.Struct, frozen=True):
    """The parameters of the entry that closes a study. Its inputs name the study's artifacts."""

    model: str
    references: list[str]
    own_labels: list[str]
    synthesizer: str
    seeds: list[int]
    settings: ValidationSettings


@dataclass(frozen=True)
class Validation:
    """`covers` names the current analysis's model that was studied, and `not_covered` the rest.

    Both are empty where the case has no current analysis.
    """

    entry: int
    references: list[str]
    model_labelled: bool
    synthesizer: str
    seeds: list[int]
    settings: ValidationSettings
    covers: str | None
    not_covered: list[str]
    study: Study
    fidelity: FidelityStudy
    privacy: Privacy
    canaries: Canaries


def study_entries(workspace: Workspace) -> list[Entry]:
    return [entry for entry in workspace.entries() if entry.action == Action.VALIDATION]


def closing_of(entry: Entry) -> Closing:
    return msgspec.convert(entry.parameters, Closing)


def reference_files(model: ModelPlan, files: Mapping[str, RecordedFile]) -> dict[str, RecordedFile]:
    """The flows and labels that a model rests on."""
    kinds = ("flows", "summary", "marks", "labels")
    names = (f"{kind}/{exhibit}" for exhibit in model.references for kind in kinds)
    return {name: files[name] for name in names if name in files}


def still_holds(workspace: Workspace, entry: Entry) -> bool:
    """Once a later analysis has been made, that shows whether the reference is the same."""
    closing, analysis = closing_of(entry), _current_analysis(workspace)
    if not analysis or analysis.entry.seq < entry.seq:
        then = recorded_basis(workspace, entry)
        return not any(changes(then, basis_of(workspace, then.settings)))
    plan = Artifacts.of(workspace, analysis.files).read("plan.json", Plan)
    trusted = [it.id for it in plan.exhibits if it.own_labels and it.id in closing.references]
    return trusted == closing.own_labels and any(
        _hashes(model, analysis.files) == _hashes(model, entry.inputs)
        for model in plan.models
        if model.references == closing.references
    )


def latest_validation(workspace: Workspace) -> Validation:
    entries = study_entries(workspace)
    if not entries:
        raise NotPossibleError("The case has no validation study yet. Run `fids validate` first.")
    if not still_holds(workspace, entries[-1]):
        raise NotPossibleError(
            "The evidence, its statements or its labels have changed since the last study. Run "
            "`fids validate` again; it reuses every part that the change leaves as it was."
        )
    return read_validation(workspace, entries[-1])


def read_validation(workspace: Workspace, entry: Entry) -> Validation:
    closing, files = closing_of(entry), Artifacts.of(workspace, entry.inputs)
    analysis = _current_analysis(workspace)
    detectors = {
        name.split("/")[1]: file.sha256 == entry.inputs["detector.json"].sha256
        for name, file in (analysis.files.items() if analysis else ())
        if name.endswith("/detector.json")
    }
    marks = (files.optional(f"labels/{exhibit}", LabelSummary) for exhibit in closing.references)
    return Validation(
        entry=entry.seq,
        references=closing.references,
        model_labelled=any(each and "model-labelled" in each.origins for each in marks),
        synthesizer=closing.synthesizer,
        seeds=closing.seeds,
        settings=closing.settings,
        covers=next((model for model, same in detectors.items() if same), None),
        not_covered=[model for model, same in detectors.items() if not same],
        study=files.read("study.json", Study),
        fidelity=files.read(FIDELITY, FidelityStudy),
        privacy=files.read("privacy.json", Privacy),
        canaries=files.read(CANARIES, Canaries),
    )


def _current_analysis(workspace: Workspace) -> Analysis | None:
    last = next(reversed(analyses(workspace)), None)
    return last if last and not outdated_because(workspace, last) else None


def _hashes(model: ModelPlan, files: Mapping[str, RecordedFile]) -> dict[str, str]:
    return {name: file.sha256 for name, file in reference_files(model, files).items()}
