"""The steps from reference flows to a validated, explained model."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import pyarrow.parquet as pq

from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Step
from forensic_ids.detection.features import filled
from forensic_ids.detection.records import FLAG_ABOVE, Evaluation, Reference
from forensic_ids.detection.reference import LabelledFlows, prepare_reference
from forensic_ids.detection.settings import DetectorSettings, ReferenceSettings
from forensic_ids.documents import read_json, write_json
from forensic_ids.errors import NotPossibleError
from forensic_ids.flows.rows import Rows, read_rows, write_rows
from forensic_ids.flows.table import ReadSummary
from forensic_ids.ledger.entries import RecordedFile
from forensic_ids.pipeline.planning import ModelPlan, Plan
from forensic_ids.pipeline.settings import Settings
from forensic_ids.synthesis.settings import SynthesisSettings, device, libraries, require_device

TABLES = ("numpy", "pyarrow")
BOOSTING = (*TABLES, "xgboost")


class Seeded(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seed: int


class Preparing(Seeded, frozen=True):
    features: list[str]
    own_labels: list[str]
    settings: ReferenceSettings


class Synthesizing(Seeded, frozen=True):
    settings: SynthesisSettings
    device: str


class Training(Seeded, frozen=True):
    settings: DetectorSettings


def real_rows(inputs: Mapping[str, Path], name: str) -> Rows:
    """The training or the held-out rows, with the training medians for what is missing."""
    return filled(read_rows(inputs[name]), read_json(inputs["reference.json"], Reference).medians)


def _prepare(job: Job[Preparing]) -> None:
    chosen = job.parameters
    sources = [
        LabelledFlows(
            exhibit,
            flows,
            read_json(job.inputs[f"summary/{exhibit}"], ReadSummary),
            exhibit in chosen.own_labels,
            job.inputs.get(f"marks/{exhibit}"),
        )
        for exhibit, flows in job.inputs_under("flows").items()
    ]
    try:
        prepared = prepare_reference(sources, chosen.features, chosen.settings, chosen.seed)
    except NotPossibleError as reason:
        write_json(job.out / "refusal.json", str(reason))
        return
    write_rows(job.out / "train.parquet", prepared.train)
    write_rows(job.out / "test.parquet", prepared.test)
    pq.write_table(prepared.origins, job.out / "origins.parquet")
    write_json(job.out / "reference.json", prepared.account)


def _synthesize(job: Job[Synthesizing]) -> None:
    from forensic_ids.synthesis.synthesize import synthesize

    require_device(job.parameters.settings.synthesizer, job.parameters.device)
    train = real_rows(job.inputs, "train.parquet")
    made = synthesize(train, job.parameters.settings, job.parameters.seed, job.progress)
    write_rows(job.out / "synthetic.parquet", made.rows)
    write_json(job.out / "synthesis.json", made.account)


def _audit(job: Job[Seeded]) -> None:
    from forensic_ids.synthesis.account import SynthesisAccount
    from forensic_ids.synthesis.fidelity import measure_fidelity
    from forensic_ids.synthesis.privacy import audit_privacy

    train, test = (real_rows(job.inputs, name) for name in ("train.parquet", "test.parquet"))
    synthetic = read_rows(job.inputs["synthetic.parquet"])
    account = read_json(job.inputs["synthesis.json"], SynthesisAccount)
    write_json(job.out / "fidelity.json", measure_fidelity(train, synthetic))
    job.progress(0.3)
    privacy = audit_privacy(train, test, synthetic, account, job.parameters.seed)
    write_json(job.out / "privacy.json", privacy)


def _train(job: Job[Training]) -> None:
    from forensic_ids.detection.detector import save_booster, train_detector, train_namer

    synthetic = read_rows(job.inputs["synthetic.parquet"])
    save_booster(job.out / "detector.json", train_detector(synthetic, job.parameters.settings))
    job.progress(0.5)
    save_booster(job.out / "namer.json", train_namer(synthetic, job.parameters.seed))


def _evaluate(job: Job[Training]) -> None:
    from forensic_ids.detection import detector as boosted
    from forensic_ids.detection.evaluation import measure, type_precision
    from forensic_ids.synthesis.quotas import mixed

    train, test = (real_rows(job.inputs, name) for name in ("train.parquet", "test.parquet"))
    synthetic = read_rows(job.inputs["synthetic.parquet"])
    both = mixed(train, synthetic, job.parameters.seed)
    detector = boosted.Detector.load(job.inputs["detector.json"], job.inputs["namer.json"])
    on_real = boosted.train_detector(train, job.parameters.settings)
    job.progress(0.4)
    on_both = boosted.train_detector(both, job.parameters.settings)
    real, made, mix = (
        measure(boosted.predict(booster, test.values) > FLAG_ABOVE, test, len(rows))
        for booster, rows in ((on_real, train), (detector.binary, synthetic), (on_both, both))
    )
    evaluation = Evaluation(real, made, mix, type_precision(detector, test))
    write_json(job.out / "evaluation.json", evaluation)
    tables = {"real": real.confusion, "synthetic": made.confusion, "mixed": mix.confusion}
    write_json(job.out / "confusion.json", tables)
    boosted.save_booster(job.out / "real-detector.json", on_real)


def _explain(job: Job[Seeded]) -> None:
    from forensic_ids.detection.detector import load_booster
    from forensic_ids.explanation.summary import explain_model
    from forensic_ids.explanation.tree_shap import TreeShap

    test, origins = (
        read_rows(job.inputs["test.parquet"]),
        pq.read_table(job.inputs["origins.parquet"]),
    )
    overall, examples = explain_model(
        TreeShap(load_booster(job.inputs["detector.json"])),
        TreeShap(load_booster(job.inputs["real-detector.json"])),
        test,
        origins.slice(len(origins) - len(test)),
        read_rows(job.inputs["synthetic.parquet"]),
        read_json(job.inputs["reference.json"], Reference),
        job.parameters.seed,
    )
    write_json(job.out / "importance.json", overall)
    write_json(job.out / "examples.json", examples)


PREPARE = Step("prepare", Preparing, _prepare, TABLES, private=("features", "settings"))
SYNTHESIZE = Step("synthesize", Synthesizing, _synthesize, (*BOOSTING, "numba", "scipy"))
AUDIT = Step("audit-synthetic", Seeded, _audit, (*BOOSTING, "numba", "scipy"))
TRAIN = Step("train", Training, _train, BOOSTING)
EVALUATE = Step("evaluate", Training, _evaluate, BOOSTING, shareable=("confusion.json",))
EXPLAIN = Step("explain-model", Seeded, _explain, (*BOOSTING, "numba", "scipy"))
STEPS = (PREPARE, SYNTHESIZE, AUDIT, TRAIN, EVALUATE, EXPLAIN)


def prepare(
    steps: Steps,
    model: ModelPlan,
    plan: Plan,
    files: Mapping[str, RecordedFile],
    settings: Settings,
) -> dict[str, RecordedFile]:
    names = [f"{kind}/{it}" for it in model.references for kind in ("flows", "summary", "marks")]
    own_labels = [it.id for it in plan.exhibits if it.own_labels and it.id in model.references]
    parameters = Preparing(settings.analysis.seed, model.features, own_labels, settings.reference)
    inputs = {name: files[name] for name in names if name in files}
    title = f"Cleaning and splitting the reference for {model.id}"
    return dict(steps.run(Request(PREPARE, parameters, inputs, title)))


def build_model(
    steps: Steps,
    model: ModelPlan,
    plan: Plan,
    files: Mapping[str, RecordedFile],
    settings: Settings,
) -> dict[str, RecordedFile]:
    """Every file of one model by its name, or just refusal.json."""

    made = prepare(steps, model, plan, files, settings)
    if "refusal.json" in made:
        return made
    seed, real = settings.analysis.seed, ("reference.json", "train.parquet", "test.parquet")
    training, synthetic = Training(seed, settings.detector), "synthetic.parquet"
    generator = libraries(settings.synthesis.synthesizer)
    synthesizing = Synthesizing(seed, settings.synthesis, device(settings.synthesis.synthesizer))
    synthesize = replace(SYNTHESIZE, libraries=(*SYNTHESIZE.libraries, *generator))

    def run(step: Step[Any], parameters: Seeded, title: str, *inputs: str) -> None:
        request = Request(step, parameters, {n: made[n] for n in inputs}, f"{title} {model.id}")
        made.update(steps.run(request))

    run(synthesize, synthesizing, "Synthesizing rows for", *real[:2])
    run(AUDIT, Seeded(seed), "Testing fidelity and privacy for", *real, synthetic, "synthesis.json")
    run(TRAIN, training, "Training", synthetic)
    run(EVALUATE, training, "Evaluating", *real, synthetic, "detector.json", "namer.json")
    held_out = ("reference.json", "test.parquet", "origins.parquet")
    detectors = ("detector.json", "real-detector.json")
    run(EXPLAIN, Seeded(seed), "Explaining", *held_out, synthetic, *detectors)
    return made
