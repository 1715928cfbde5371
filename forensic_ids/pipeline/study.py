"""The plan of `validate`: from the reference to the entry that closes a study."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as with_fields

from forensic_ids.casework.artifacts import study as results
from forensic_ids.casework.artifacts.exhibits import SUMMARY
from forensic_ids.casework.artifacts.models import (
    BOOSTER,
    IMPORTANCE,
    OF_A_MODEL,
    ORIGINS,
    REAL_BOOSTER,
    REFERENCE,
    REFUSAL,
    SYNTHETIC_ROWS,
    TEST_ROWS,
    TRAIN_ROWS,
)
from forensic_ids.casework.basis import Basis, basis_of
from forensic_ids.casework.settings import Settings, load_settings, with_options
from forensic_ids.casework.study import Closing, reference_files, still_holds, study_entries
from forensic_ids.custody.artifacts import Artifact, Artifacts
from forensic_ids.custody.runner import Outputs, Request, Runner, Steps
from forensic_ids.custody.software import present_software
from forensic_ids.custody.steps import Step
from forensic_ids.documents import to_plain
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Action
from forensic_ids.model.roles import ModelPlan, Plan, own_models
from forensic_ids.pipeline import study_steps as study
from forensic_ids.pipeline.analysis import assign_roles
from forensic_ids.pipeline.archives import open_archives
from forensic_ids.pipeline.modelling import Seeded, build_model
from forensic_ids.study.design import treatments_of
from forensic_ids.synthesis.settings import device, libraries, require

ROWS_WORTH_PROCESSES = 2_000  # each takes seconds to load the libraries
_PREPARED = (TRAIN_ROWS, TEST_ROWS, ORIGINS)
_SEEDS = 2**31


def run_study(runner: Runner, model_id: str | None, **options: Any) -> None:
    """Follow the plan, and close the study with an entry unless the last one still stands."""
    workspace = runner.workspace
    settings = with_options(load_settings(workspace.root), **options)
    open_archives(runner)
    basis, last = basis_of(workspace, settings), next(reversed(study_entries(workspace)), None)
    closing, inputs = plan_study(runner, basis, model_id)
    same = last and (last.inputs, last.parameters) == (inputs, to_plain(closing))
    if not (last and same and still_holds(workspace, last)):
        runner.recorder.record(
            Action.VALIDATION,
            parameters=closing,
            inputs=inputs,
            private=basis.settings,
            software=present_software(),
        )


def plan_study(steps: Steps, basis: Basis, model_id: str | None) -> tuple[Closing, Outputs]:
    """The parameters and the inputs of the entry that closes the study."""
    settings, size = basis.settings, basis.settings.validation
    for name in (settings.synthesis.synthesizer, *size.generators):
        require(name)
    plan, files = assign_roles(steps, basis)
    model = _model(steps, files, plan, settings, model_id)
    made = Artifacts(steps.path, files.cite_plainly(model.id, *OF_A_MODEL))
    seeds = [(settings.analysis.seed + repeat) % _SEEDS for repeat in range(size.repeats)]
    inputs = made.cite(*_PREPARED) | files.cite_each(model.references, SUMMARY)
    limits = study.Designing(seeds[0], size.max_rows, size.rare_share, size.most_left_out)
    designing = Request(study.LAY_OUT, limits, inputs, "Designing the study")
    made.add(steps.run(designing), (results.DESIGN, results.STUDY_ROWS))
    parts = dict(_parts(made, settings, seeds))
    for result, outputs in zip(parts, steps.run_all(parts.values()), strict=True):
        made.add(outputs, [result])
    cited = made.cite(*parts, results.DESIGN)
    gathering = Request(study.GATHER, study.Gathering(size.folds), cited, "Summing up the study")
    made.add(steps.run(gathering), [results.STUDY])
    own_labels, generator = plan.with_own_labels(model.references), settings.synthesis.synthesizer
    closing = Closing(model.id, model.references, own_labels, generator, seeds, size)
    return closing, reference_files(files, model.references) | made.files


def _model(
    steps: Steps, files: Artifacts, plan: Plan, settings: Settings, chosen: str | None
) -> ModelPlan:
    """The model to study, built as `analyze` builds it. One that judges an exhibit comes first."""
    own = {model.id: model for model in plan.models if not model.package}
    judging, reasons = {exhibit.model for exhibit in plan.exhibits}, []
    offering = [it.id for it in plan.exhibits if it.offers_labels]
    for name in sorted(own_models(own, chosen, offering), key=lambda it: it not in judging):
        if not own[name].problem:
            build_model(steps, files, own[name], plan, settings)
        reasons.append(own[name].problem or files.optional(REFUSAL.of(name)))
        if not reasons[-1]:
            return own[name]
    raise NotPossibleError(f"The reference cannot be studied: {reasons[0]}.")


def _parts(
    made: Artifacts, settings: Settings, seeds: list[int]
) -> Iterator[tuple[Artifact[Any], Request]]:
    """Each part's result, with the request for it."""
    size, synthesis, detector = settings.validation, settings.synthesis, settings.detector
    design, seed = made.read(results.DESIGN), seeds[0]
    folds, on = size.folds, device(synthesis.synthesizer)

    def part(step: Step[Any], parameters: Seeded, title: str, *inputs: Artifact[Any]) -> Request:
        used: list[str] = list(size.baselines) if step is study.GROW else []
        if isinstance(parameters, study.Generating):
            used.append(parameters.synthesis.synthesizer)
        needed = (*step.libraries, *(library for name in used for library in libraries(name)))
        cited = made.cite(*inputs or [results.STUDY_ROWS])
        # PyTorch takes every core, or the one GPU.
        lengthy = design.rows >= ROWS_WORTH_PROCESSES and "torch" not in needed
        return Request(replace(step, libraries=needed, lengthy=lengthy), parameters, cited, title)

    compared = (tuple(dict.fromkeys(size.classifiers)), size.classifier_rows)
    for each in seeds:
        for fold in range(folds):
            comparing = study.Comparing(each, synthesis, on, folds, fold, detector, *compared)
            title = f"Cross-validating: seed {each}, fold {fold + 1} of {folds}"
            yield results.FOLD_RUNS.of(f"{each}-{fold}"), part(study.FOLD, comparing, title)
    shifting = study.Shifting(seed, synthesis, on, detector, size.max_rows)
    for number in design.left_out:
        without = with_fields(shifting, class_number=number)
        title = f"Leaving out the class {design.classes[number].name}"
        yield results.CLASS_SHIFT.of(str(number)), part(study.SHIFT, without, title)
    for exhibit in design.exhibits:
        without, title = with_fields(shifting, exhibit=exhibit), f"Leaving out exhibit {exhibit}"
        yield results.EXHIBIT_SHIFT.of(exhibit), part(study.SHIFT, without, title, *_PREPARED)
    if design.by_time:
        yield results.TIME_SHIFT, part(study.SHIFT, shifting, "Splitting by time", *_PREPARED)
    for fold in range(folds):
        trial = (seed, synthesis, on, folds, fold, size.trial_classifier, size.trial_rows)
        where = f"fold {fold + 1} of {folds}"
        if design.rare:
            growing = study.Growing(*trial, design.rare, treatments_of(size, synthesis.synthesizer))
            title = f"Growing rare classes: {where}"
            yield results.GROWTH_RUNS.of(str(fold)), part(study.GROW, growing, title)
        if size.sample_counts:
            counting = study.Counting(*trial, tuple(sorted(set(size.sample_counts))))
            title = f"Varying sample counts: {where}"
            yield results.COUNT_RUNS.of(str(fold)), part(study.VARY_COUNTS, counting, title)
    for name in dict.fromkeys((synthesis.synthesizer, *size.generators)):
        other, title = with_fields(synthesis, synthesizer=name), f"Trying the generator {name}"
        trying = study.Trying(seed, other, device(name), folds, 0, detector, size.trial_rows)
        yield results.GENERATOR_TRIAL.of(name), part(study.TRY_GENERATOR, trying, title)
    held_out, training, seeded = (REFERENCE, TEST_ROWS), (REFERENCE, TRAIN_ROWS), Seeded(seed)
    weighing, rows = study.Weighing(seed, *compared), (TRAIN_ROWS, SYNTHETIC_ROWS)
    yield results.RELIANCE, part(study.WEIGH, weighing, "Weighing the features", *held_out, *rows)
    boosters = (*held_out, IMPORTANCE, BOOSTER, REAL_BOOSTER)
    yield (
        results.SHAP_AGREEMENT,
        part(study.COMPARE_SHAP, seeded, "Comparing SHAP values", *boosters),
    )
    title = "Comparing synthetic rows with real ones"
    yield results.FULL_FIDELITY, part(study.COMPARE_ROWS, seeded, title, REFERENCE, *rows)
    planting = study.Generating(seed, synthesis, on)
    yield results.CANARIES, part(study.PLANT, planting, "Planting canary rows", *training)
