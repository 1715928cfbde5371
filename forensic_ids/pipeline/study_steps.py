"""The parts of the study. Each is a step, so a study resumes, replays and spreads.

A step's parameters hold only the settings that it uses, so a larger study reuses a smaller one.
"""

from itertools import chain
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from forensic_ids.casework.artifacts import models as of_model
from forensic_ids.casework.artifacts import study as results
from forensic_ids.casework.artifacts.exhibits import SUMMARY
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.flows.rows import Rows, read_rows, write_rows
from forensic_ids.model.settings import DetectorSettings
from forensic_ids.pipeline.modelling import BOOSTING, Seeded, real_rows
from forensic_ids.study import records
from forensic_ids.study.settings import ClassifierName
from forensic_ids.study.splits import Split, fold_split
from forensic_ids.synthesis.quotas import thinned
from forensic_ids.synthesis.settings import SynthesisSettings, require_device

_FITTING = (*BOOSTING, "numba", "scipy", "scikit-learn")


class Designing(Seeded, frozen=True):
    max_rows: int
    rare_share: float
    most_left_out: int


class Generating(Seeded, frozen=True):
    synthesis: SynthesisSettings
    device: str

    def generator(self) -> SynthesisSettings:
        """The settings, provided that the generator would run on the recorded device here."""
        require_device(self.synthesis.synthesizer, self.device)
        return self.synthesis


class OnFold(Generating, frozen=True):
    folds: int
    fold: int


class Comparing(OnFold, frozen=True):
    detector: DetectorSettings
    classifiers: tuple[ClassifierName, ...]
    classifier_rows: int


class Trying(OnFold, frozen=True):
    detector: DetectorSettings
    trial_rows: int


class Growing(OnFold, frozen=True):
    classifier: ClassifierName
    trial_rows: int
    rare: list[int]
    treatments: list[records.Treatment]


class Counting(OnFold, frozen=True):
    classifier: ClassifierName
    trial_rows: int
    counts: tuple[int, ...]


class Shifting(Generating, frozen=True):
    """Test on the class with that number, or on the exhibit, or else on the latest rows."""

    detector: DetectorSettings
    max_rows: int
    class_number: int | None = None
    exhibit: str | None = None


class Weighing(Seeded, frozen=True):
    classifiers: tuple[ClassifierName, ...]
    classifier_rows: int


class Gathering(Parameters, frozen=True):
    folds: int


def _all_rows(job: Job[Any]) -> Rows:
    """In the order of origins.parquet."""
    return read_rows(job.path(of_model.TRAIN_ROWS)).joined(read_rows(job.path(of_model.TEST_ROWS)))


def _split(job: Job[Any], most_training_rows: int | None = None) -> Split:
    on: OnFold = job.parameters
    split = fold_split(read_rows(job.path(results.STUDY_ROWS)), on.folds, on.fold, on.seed)
    return Split(thinned(split.train, most_training_rows or len(split.train), on.seed), split.test)


def _lay_out(job: Job[Designing]) -> None:
    from forensic_ids.study.design import design_study

    given, rows = job.parameters, _all_rows(job)
    sample, origins = thinned(rows, given.max_rows, given.seed), job.path(of_model.ORIGINS)
    times = [summary.times for summary in job.read_each(SUMMARY).values()]
    one_clock = "as-written" not in times or len(times) - times.count("none") == 1
    limits = (given.rare_share, given.most_left_out, given.seed)
    design = design_study(rows, sample, pq.read_table(origins), one_clock, *limits)
    write_rows(job.output(results.STUDY_ROWS), sample)
    job.write(results.DESIGN, design)


def _fold(job: Job[Comparing]) -> None:
    from forensic_ids.study.scenarios import run_fold

    it = job.parameters
    models = (it.generator(), it.detector, it.classifiers, it.classifier_rows)
    job.write(results.FOLD_RUNS, run_fold(_split(job), *models, it.seed, job.progress))


def _try_generator(job: Job[Trying]) -> None:
    from forensic_ids.study.generator_trial import try_generator
    from forensic_ids.synthesis.synthesize import synthesize

    it = job.parameters
    split = _split(job, it.trial_rows)
    made = synthesize(split.train, it.generator(), it.seed, job.progress)
    job.write(results.GENERATOR_TRIAL, try_generator(split, made, it.detector, it.seed))


def _grow(job: Job[Growing]) -> None:
    from forensic_ids.study.growth import grow_rare_classes

    it = job.parameters
    split = _split(job, it.trial_rows)
    runs = grow_rare_classes(split, it.rare, it.treatments, it.generator(), it.classifier, it.seed)
    job.write(results.GROWTH_RUNS, runs)


def _vary_counts(job: Job[Counting]) -> None:
    from forensic_ids.study.growth import vary_sample_count

    it, split = job.parameters, _split(job)
    benign = int(thinned(split.train, it.trial_rows, it.seed).class_counts()[0])
    runs = vary_sample_count(split, it.counts, benign, it.generator(), it.classifier, it.seed)
    job.write(results.COUNT_RUNS, runs)


def _shift(job: Job[Shifting]) -> None:
    from forensic_ids.study import shifts

    it = job.parameters
    if it.class_number is not None:
        rows = read_rows(job.path(results.STUDY_ROWS))
        subject = rows.layout.class_names[it.class_number]
        is_test = shifts.of_class(rows, it.class_number, it.seed)
    else:
        rows, origins = _all_rows(job), pq.read_table(job.path(of_model.ORIGINS))
        if it.exhibit:
            subject, is_test = it.exhibit, shifts.of_exhibit(origins, it.exhibit)
        else:
            subject, (rows, is_test) = "latest rows", shifts.latest(rows, origins)
    models = (it.max_rows, it.generator(), it.detector, it.seed)
    job.write(results.CLASS_SHIFT, shifts.measure_shift(subject, rows, is_test, *models))


def _weigh(job: Job[Weighing]) -> None:
    from forensic_ids.study.importance import reliance

    it, synthetic = job.parameters, read_rows(job.path(of_model.SYNTHETIC_ROWS))
    train, test = real_rows(job, of_model.TRAIN_ROWS), real_rows(job, of_model.TEST_ROWS)
    found = reliance(train, synthetic, test, it.classifiers, it.classifier_rows, it.seed)
    job.write(results.RELIANCE, found)


def _compare_shap(job: Job[Seeded]) -> None:
    from forensic_ids.model.boosters import load_booster
    from forensic_ids.model.explanation.tree_shap import TreeShap
    from forensic_ids.study.importance import likeness, shap_agreement

    overall = job.read(of_model.IMPORTANCE)
    weights = np.array([(each.real, each.synthetic) for each in overall.importance])
    real, synthetic = (
        TreeShap(load_booster(job.path(it))).values
        for it in (of_model.REAL_BOOSTER, of_model.BOOSTER)
    )
    test = real_rows(job, of_model.TEST_ROWS)
    by_class = shap_agreement(real, synthetic, test, job.parameters.seed)
    whole = records.ShapAgreement(None, overall.rows, likeness(*weights.T))
    job.write(results.SHAP_AGREEMENT, [whole, *by_class])


def _compare_rows(job: Job[Seeded]) -> None:
    from forensic_ids.study.fidelity import study_fidelity

    train, made = real_rows(job, of_model.TRAIN_ROWS), read_rows(job.path(of_model.SYNTHETIC_ROWS))
    job.write(results.FULL_FIDELITY, study_fidelity(train, made, job.parameters.seed))


def _plant(job: Job[Generating]) -> None:
    from forensic_ids.study.canaries import plant_canaries

    train, it = real_rows(job, of_model.TRAIN_ROWS), job.parameters
    job.write(results.CANARIES, plant_canaries(train, it.generator(), it.seed))


def _gather(job: Job[Gathering]) -> None:
    from forensic_ids.study import summary

    design, folds = job.read(results.DESIGN), job.parameters.folds
    runs = list(chain(*job.read_each(results.FOLD_RUNS).values()))
    growth = list(chain(*job.read_each(results.GROWTH_RUNS).values()))
    counts = list(chain(*job.read_each(results.COUNT_RUNS).values()))
    study = records.Study(
        design=design,
        performance=list(summary.performance(runs, design, folds)),
        missed=summary.missed(runs, design),
        growth=list(summary.growth(growth, design, folds)),
        sample_counts=list(summary.sample_counts(counts, design)),
        new_attacks=list(job.read_each(results.CLASS_SHIFT).values()),
        by_time=job.optional(results.TIME_SHIFT),
        by_exhibit=list(job.read_each(results.EXHIBIT_SHIFT).values()),
        reliance=job.read(results.RELIANCE),
        shap_agreement=job.read(results.SHAP_AGREEMENT),
        generators=list(job.read_each(results.GENERATOR_TRIAL).values()),
    )
    job.write(results.STUDY, study)


LAY_OUT = Step("study-design", Designing, _lay_out, ("numpy", "pyarrow"))
FOLD = Step("study-fold", Comparing, _fold, _FITTING)
TRY_GENERATOR = Step("study-generator", Trying, _try_generator, _FITTING)
GROW = Step("study-growth", Growing, _grow, _FITTING)
VARY_COUNTS = Step("study-sample-counts", Counting, _vary_counts, _FITTING)
SHIFT = Step("study-shift", Shifting, _shift, _FITTING)
WEIGH = Step("study-importance", Weighing, _weigh, _FITTING)
COMPARE_SHAP = Step("study-shap", Seeded, _compare_shap, _FITTING)
COMPARE_ROWS = Step("study-fidelity", Seeded, _compare_rows, _FITTING)
PLANT = Step("study-canaries", Generating, _plant, _FITTING)
GATHER = Step("study-summary", Gathering, _gather, ("numpy", "scipy"))
STEPS: tuple[Step[Any], ...] = (
    *(LAY_OUT, FOLD, TRY_GENERATOR, GROW, VARY_COUNTS, SHIFT),
    *(WEIGH, COMPARE_SHAP, COMPARE_ROWS, PLANT, GATHER),
)
