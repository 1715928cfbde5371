"""The steps from reference flows to a validated, explained model."""

from dataclasses import replace
from typing import Any

import msgspec
import pyarrow.parquet as pq

from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, MARKS, SUMMARY
from forensic_ids.casework.artifacts.models import (
    BOOSTER,
    CONFUSION,
    EVALUATION,
    EXAMPLES,
    FAMILIARITY,
    FIDELITY,
    IMPORTANCE,
    NAMER,
    OF_A_MODEL,
    ORIGINS,
    PRIVACY,
    REAL_BOOSTER,
    REFERENCE,
    REFUSAL,
    SYNTHESIS,
    SYNTHETIC_ROWS,
    TEST_ROWS,
    TRAIN_ROWS,
)
from forensic_ids.casework.settings import Settings
from forensic_ids.custody.artifacts import Artifact, Artifacts, Opaque, Readable
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.errors import NotPossibleError
from forensic_ids.flows.rows import Rows, read_rows, write_rows
from forensic_ids.model.features import filled
from forensic_ids.model.records import FLAG_ABOVE, Evaluation
from forensic_ids.model.reference import LabelledFlows, prepare_reference
from forensic_ids.model.roles import ModelPlan, Plan
from forensic_ids.model.settings import DetectorSettings, ReferenceSettings
from forensic_ids.synthesis.audit.fidelity import measure_fidelity
from forensic_ids.synthesis.audit.privacy import audit_privacy
from forensic_ids.synthesis.quotas import mixed
from forensic_ids.synthesis.settings import SynthesisSettings, device, libraries, require_device

TABLES = ("numpy", "pyarrow")
BOOSTING = (*TABLES, "xgboost")


class Seeded(Parameters, frozen=True):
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


def real_rows(files: Readable, which: Artifact[Opaque]) -> Rows:
    """The training or the held-out rows, with the training medians for what is missing."""
    return filled(read_rows(files.path(which)), files.read(REFERENCE).medians)


def _prepare(job: Job[Preparing]) -> None:
    chosen, marks = job.parameters, job.paths(MARKS)
    sources = [
        LabelledFlows(it, flows, job.read(SUMMARY.of(it)), it in chosen.own_labels, marks.get(it))
        for it, flows in job.paths(FLOW_TABLE).items()
    ]
    try:
        prepared = prepare_reference(sources, chosen.features, chosen.settings, chosen.seed)
    except NotPossibleError as reason:
        job.write(REFUSAL, str(reason))
        return
    write_rows(job.output(TRAIN_ROWS), prepared.train)
    write_rows(job.output(TEST_ROWS), prepared.test)
    pq.write_table(prepared.origins, job.output(ORIGINS))
    job.write(REFERENCE, prepared.account)


def _synthesize(job: Job[Synthesizing]) -> None:
    from forensic_ids.synthesis.synthesize import synthesize

    it = job.parameters
    require_device(it.settings.synthesizer, it.device)
    made = synthesize(real_rows(job, TRAIN_ROWS), it.settings, it.seed, job.progress)
    write_rows(job.output(SYNTHETIC_ROWS), made.rows)
    job.write(SYNTHESIS, made.account)


def _audit(job: Job[Seeded]) -> None:
    train, test = real_rows(job, TRAIN_ROWS), real_rows(job, TEST_ROWS)
    synthetic, account = read_rows(job.path(SYNTHETIC_ROWS)), job.read(SYNTHESIS)
    job.write(FIDELITY, measure_fidelity(train, synthetic))
    job.progress(0.3)
    job.write(PRIVACY, audit_privacy(train, test, synthetic, account, job.parameters.seed))


def _train(job: Job[Training]) -> None:
    from forensic_ids.model.boosters import save_booster, train_detector, train_namer

    synthetic = read_rows(job.path(SYNTHETIC_ROWS))
    save_booster(job.output(BOOSTER), train_detector(synthetic, job.parameters.settings))
    job.progress(0.5)
    save_booster(job.output(NAMER), train_namer(synthetic, job.parameters.seed))


def _evaluate(job: Job[Training]) -> None:
    from forensic_ids.model import boosters
    from forensic_ids.model.evaluation import measure, type_rates
    from forensic_ids.model.unknown_attacks import calibrate

    train, test = real_rows(job, TRAIN_ROWS), real_rows(job, TEST_ROWS)
    synthetic = read_rows(job.path(SYNTHETIC_ROWS))
    both = mixed(train, synthetic, job.parameters.seed)
    trained = boosters.Boosters.load(job.path(BOOSTER), job.path(NAMER))
    on_real = boosters.train_detector(train, job.parameters.settings)
    job.progress(0.25)
    on_both = boosters.train_detector(both, job.parameters.settings)
    real, made, mix = (
        measure(boosters.predict(booster, test.values) > FLAG_ABOVE, test, len(rows))
        for booster, rows in ((on_real, train), (trained.binary, synthetic), (on_both, both))
    )
    job.progress(0.5)
    settings, seed = job.parameters.settings, job.parameters.seed
    familiarity, unknown = calibrate(trained.binary, synthetic, train, test, settings, seed)
    if familiarity:
        job.output(FAMILIARITY).write_bytes(msgspec.json.encode(familiarity))
    job.write(EVALUATION, Evaluation(real, made, mix, *type_rates(trained, test), unknown))
    tables = {"real": real.confusion, "synthetic": made.confusion, "mixed": mix.confusion}
    job.write(CONFUSION, tables)
    boosters.save_booster(job.output(REAL_BOOSTER), on_real)


def _explain(job: Job[Seeded]) -> None:
    from forensic_ids.model.boosters import load_booster
    from forensic_ids.model.explanation.summary import explain_model
    from forensic_ids.model.explanation.tree_shap import TreeShap

    test, origins = read_rows(job.path(TEST_ROWS)), pq.read_table(job.path(ORIGINS))
    overall, examples = explain_model(
        TreeShap(load_booster(job.path(BOOSTER))),
        TreeShap(load_booster(job.path(REAL_BOOSTER))),
        test,
        origins.slice(len(origins) - len(test)),
        read_rows(job.path(SYNTHETIC_ROWS)),
        job.read(REFERENCE),
        job.parameters.seed,
    )
    job.write(IMPORTANCE, overall)
    job.write(EXAMPLES, examples)


PREPARE = Step("prepare", Preparing, _prepare, TABLES, private=("features", "settings"))
SYNTHESIZE = Step("synthesize", Synthesizing, _synthesize, (*BOOSTING, "numba", "scipy"))
AUDIT = Step("audit-synthetic", Seeded, _audit, (*BOOSTING, "numba", "scipy"))
TRAIN = Step("train", Training, _train, BOOSTING)
EVALUATE = Step("evaluate", Training, _evaluate, BOOSTING, shareable=(CONFUSION.file,))
EXPLAIN = Step("explain-model", Seeded, _explain, (*BOOSTING, "numba", "scipy"))
STEPS = (PREPARE, SYNTHESIZE, AUDIT, TRAIN, EVALUATE, EXPLAIN)


def build_model(
    steps: Steps, files: Artifacts, model: ModelPlan, plan: Plan, settings: Settings
) -> None:
    """Add every artifact of one model, or just its refusal."""
    seed, generator = settings.analysis.seed, settings.synthesis.synthesizer

    def run(step: Step[Any], parameters: Seeded, title: str, *used: Artifact[Any]) -> None:
        inputs = files.cite_plainly(model.id, *used)
        made = steps.run(Request(step, parameters, inputs, f"{title} {model.id}"))
        files.add(made, OF_A_MODEL, model.id)

    own_labels = plan.with_own_labels(model.references)
    preparing = Preparing(seed, model.features, own_labels, settings.reference)
    labelled = files.cite_each(model.references, FLOW_TABLE, SUMMARY, MARKS)
    title = f"Cleaning and splitting the labelled flows for {model.id}"
    files.add(steps.run(Request(PREPARE, preparing, labelled, title)), OF_A_MODEL, model.id)
    if REFUSAL.of(model.id) in files:
        return
    synthesize = replace(SYNTHESIZE, libraries=(*SYNTHESIZE.libraries, *libraries(generator)))
    synthesizing = Synthesizing(seed, settings.synthesis, device(generator))
    training, rows = Training(seed, settings.detector), (TRAIN_ROWS, TEST_ROWS, SYNTHETIC_ROWS)
    run(synthesize, synthesizing, "Synthesizing rows for", REFERENCE, TRAIN_ROWS)
    run(AUDIT, Seeded(seed), "Testing fidelity and privacy for", REFERENCE, *rows, SYNTHESIS)
    run(TRAIN, training, "Training", SYNTHETIC_ROWS)
    run(EVALUATE, training, "Evaluating", REFERENCE, *rows, BOOSTER, NAMER)
    held_out = (REFERENCE, TEST_ROWS, ORIGINS)
    run(EXPLAIN, Seeded(seed), "Explaining", *held_out, SYNTHETIC_ROWS, BOOSTER, REAL_BOOSTER)
