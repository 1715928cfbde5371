"""The plan of `validate`: from the reference to the entry that closes a study."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as with_fields

from forensic_ids.custody.runner import Request, Runner, Steps
from forensic_ids.custody.software import present_software
from forensic_ids.custody.steps import Step
from forensic_ids.detection.study.records import UNDER_SAMPLING, Design, Treatment
from forensic_ids.documents import read_json, to_plain
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.ledger.entries import Action
from forensic_ids.pipeline import validation_steps as study
from forensic_ids.pipeline.analysis import Files, examine
from forensic_ids.pipeline.basis import Basis, basis_of
from forensic_ids.pipeline.modelling import Seeded, build_model
from forensic_ids.pipeline.planning import ModelPlan, Plan
from forensic_ids.pipeline.settings import Settings
from forensic_ids.pipeline.validation_results import (
    CANARIES,
    FIDELITY,
    Closing,
    reference_files,
    still_holds,
    study_entries,
)
from forensic_ids.synthesis.settings import device, libraries, require

_PREPARED = ("train.parquet", "test.parquet", "origins.parquet")
_SEEDS = 2**31


def validate(runner: Runner, settings: Settings, model_id: str | None = None) -> None:
    """Follow the plan, and close the study with an entry unless the last one still stands."""
    workspace = runner.workspace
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


def plan_study(steps: Steps, basis: Basis, model_id: str | None) -> tuple[Closing, Files]:
    """The parameters and the inputs of the entry that closes the study."""
    settings, size = basis.settings, basis.settings.validation
    for name in (settings.synthesis.synthesizer, *size.generators):
        require(name)
    plan, files = examine(steps, basis)
    model, made = _model(steps, plan, files, settings, model_id)
    seeds = [(settings.analysis.seed + repeat) % _SEEDS for repeat in range(size.repeats)]

    inputs = {name: made[name] for name in _PREPARED}
    inputs |= {f"summary/{it}": files[f"summary/{it}"] for it in model.references}
    limits = study.Designing(seeds[0], size.max_rows, size.rare_share, size.most_left_out)
    made |= steps.run(Request(study.DESIGN, limits, inputs, "Designing the study"))
    design = read_json(steps.path(made["design.json"]), Design)

    units = dict(_units(design, made, settings, seeds))
    outputs = steps.run_all(units.values())
    results = {name: it[study.RESULT] for name, it in zip(units, outputs, strict=True)}
    results["design.json"] = made["design.json"]
    gathering = Request(study.GATHER, study.Gathering(size.folds), results, "Summing up the study")
    inputs = {**reference_files(model, files), **made, **results, **steps.run(gathering)}

    own_labels = [it.id for it in plan.exhibits if it.own_labels and it.id in model.references]
    generator = settings.synthesis.synthesizer
    return Closing(model.id, model.references, own_labels, generator, seeds, size), inputs


def _model(
    steps: Steps, plan: Plan, files: Files, settings: Settings, chosen: str | None
) -> tuple[ModelPlan, Files]:
    """The model to study, built as `analyze` builds it. One that judges an exhibit comes first."""
    own = {model.id: model for model in plan.models if not model.package}
    if not own:
        raise NotPossibleError(
            "The case has no labelled reference, so there is nothing to study. Add a flow table "
            "with benign and attack labels, or mark flows with `fids label`."
        )
    if chosen and chosen.upper() not in own:
        raise UsageError(f"This case trains no model {chosen}. It has: {', '.join(own)}.")
    judging = {exhibit.model for exhibit in plan.exhibits}
    reasons = []
    for name in [chosen.upper()] if chosen else sorted(own, key=lambda it: it not in judging):
        if not (reason := own[name].problem):
            made = build_model(steps, own[name], plan, files, settings)
            if "refusal.json" not in made:
                return own[name], made
            reason = read_json(steps.path(made["refusal.json"]), str)
        reasons.append(reason)
    raise NotPossibleError(f"The reference cannot be studied: {reasons[0]}.")


def _units(
    design: Design, made: Files, settings: Settings, seeds: list[int]
) -> Iterator[tuple[str, Request]]:
    size, synthesis, detector = settings.validation, settings.synthesis, settings.detector
    seed, folds, on = seeds[0], size.folds, device(synthesis.synthesizer)

    def unit(step: Step[Any], parameters: Seeded, title: str, *names: str) -> Request:
        used = (
            [parameters.synthesis.synthesizer] if isinstance(parameters, study.Generating) else []
        )
        used += size.baselines if step is study.GROWTH else ()
        needed = (*step.libraries, *(library for name in used for library in libraries(name)))
        inputs = {name: made[name] for name in names or ("rows.parquet",)}
        return Request(replace(step, libraries=needed), parameters, inputs, title)

    compared = (tuple(dict.fromkeys(size.classifiers)), size.classifier_rows)
    for each in seeds:
        for fold in range(folds):
            comparing = study.Comparing(each, synthesis, on, folds, fold, detector, *compared)
            title = f"Cross-validating: seed {each}, fold {fold + 1} of {folds}"
            yield f"fold/{each}-{fold}", unit(study.FOLD, comparing, title)

    shifting = study.Shifting(seed, synthesis, on, detector, size.max_rows)
    for number in design.left_out:
        title = f"Leaving out the class {design.classes[number].name}"
        yield (
            f"class/{number}",
            unit(study.SHIFT, with_fields(shifting, class_number=number), title),
        )
    for exhibit in design.exhibits:
        without, title = with_fields(shifting, exhibit=exhibit), f"Leaving out exhibit {exhibit}"
        yield f"by-exhibit/{exhibit}", unit(study.SHIFT, without, title, *_PREPARED)
    if design.by_time:
        yield "time/latest", unit(study.SHIFT, shifting, "Splitting by time", *_PREPARED)

    treatments = _treatments(settings)
    for fold in range(folds):
        trial = (seed, synthesis, on, folds, fold, size.trial_classifier, size.trial_rows)
        where = f"fold {fold + 1} of {folds}"
        if design.rare:
            growing = study.Growing(*trial, design.rare, treatments)
            yield f"growth/{fold}", unit(study.GROWTH, growing, f"Growing rare classes: {where}")
        if size.sample_counts:
            counting = study.Counting(*trial, tuple(sorted(set(size.sample_counts))))
            yield f"counts/{fold}", unit(study.COUNTS, counting, f"Varying sample counts: {where}")

    for name in dict.fromkeys((synthesis.synthesizer, *size.generators)):
        other = with_fields(synthesis, synthesizer=name)
        trying = study.Trying(seed, other, device(name), folds, 0, detector, size.trial_rows)
        yield f"generator/{name}", unit(study.GENERATOR, trying, f"Trying the generator {name}")

    held_out = ("reference.json", "test.parquet")
    names = (*held_out, "train.parquet", "synthetic.parquet")
    weighing = study.Weighing(seed, *compared)
    yield "reliance/all", unit(study.RELIANCE, weighing, "Weighing the features", *names)
    detectors = (*held_out, "importance.json", "detector.json", "real-detector.json")
    yield "shap/all", unit(study.SHAP, Seeded(seed), "Comparing SHAP values", *detectors)
    training, planting = ("reference.json", "train.parquet"), study.Generating(seed, synthesis, on)
    title = "Comparing synthetic rows with real ones"
    yield FIDELITY, unit(study.FIDELITY, Seeded(seed), title, *training, "synthetic.parquet")
    yield CANARIES, unit(study.CANARIES, planting, "Planting canary rows", *training)


def _treatments(settings: Settings) -> list[Treatment]:
    """None; the case's generator at every ratio; the baselines at the largest; all to the count."""
    size, generator = settings.validation, settings.synthesis.synthesizer
    ratios, treatments = sorted(set(size.ratios)), [Treatment()]
    for method in dict.fromkeys((generator, *size.baselines)):
        if method == UNDER_SAMPLING:
            treatments.append(Treatment(method))
        else:
            own = ratios if method == generator else ratios[-1:]
            treatments += [Treatment(method, percent=percent) for percent in own]
            treatments.append(Treatment(method, count=size.grow_to))
    return treatments
