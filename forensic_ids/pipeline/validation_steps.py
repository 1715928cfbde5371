"""The units of the validation study. Each is a step, so a study resumes, replays and spreads.

A step's parameters hold only the settings that it uses, so a larger study reuses a smaller one.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow.parquet as pq

from forensic_ids.custody.steps import Job, Step
from forensic_ids.detection.settings import DetectorSettings
from forensic_ids.detection.study import records
from forensic_ids.detection.study.settings import ClassifierName
from forensic_ids.detection.study.splits import Split, fold_split, thinned
from forensic_ids.documents import read_json, write_json
from forensic_ids.explanation.records import GlobalExplanation
from forensic_ids.flows.rows import Rows, read_rows, write_rows
from forensic_ids.flows.table import ReadSummary
from forensic_ids.pipeline.modelling import BOOSTING, Seeded, real_rows
from forensic_ids.synthesis.settings import SynthesisSettings, require_device

T = TypeVar("T")

RESULT = "result.json"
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


class Gathering(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    folds: int


def _all_rows(inputs: Mapping[str, Path]) -> Rows:
    """In the order of origins.parquet."""
    return read_rows(inputs["train.parquet"]).joined(read_rows(inputs["test.parquet"]))


def _split(job: Job[Any], most_training_rows: int | None = None) -> Split:
    on: OnFold = job.parameters
    split = fold_split(read_rows(job.inputs["rows.parquet"]), on.folds, on.fold, on.seed)
    return Split(thinned(split.train, most_training_rows or len(split.train), on.seed), split.test)


def _design(job: Job[Designing]) -> None:
    from forensic_ids.detection.study.design import design_study

    given, rows = job.parameters, _all_rows(job.inputs)
    sample, origins = thinned(rows, given.max_rows, given.seed), job.inputs["origins.parquet"]
    times = [read_json(path, ReadSummary).times for path in job.inputs_under("summary").values()]
    one_clock = "as-written" not in times or len(times) - times.count("none") == 1
    limits = (given.rare_share, given.most_left_out, given.seed)
    design = design_study(rows, sample, pq.read_table(origins), one_clock, *limits)
    write_rows(job.out / "rows.parquet", sample)
    write_json(job.out / "design.json", design)


def _fold(job: Job[Comparing]) -> None:
    from forensic_ids.detection.study.scenarios import run_fold

    it = job.parameters
    models = (it.generator(), it.detector, it.classifiers, it.classifier_rows)
    write_json(job.out / RESULT, run_fold(_split(job), *models, it.seed, job.progress))


def _try_generator(job: Job[Trying]) -> None:
    from forensic_ids.detection.study.generators import try_generator
    from forensic_ids.synthesis.synthesize import synthesize

    it = job.parameters
    split = _split(job, it.trial_rows)
    made = synthesize(split.train, it.generator(), it.seed, job.progress)
    write_json(job.out / RESULT, try_generator(split, made, it.detector, it.seed))


def _grow(job: Job[Growing]) -> None:
    from forensic_ids.detection.study.growth import grow_rare_classes

    it = job.parameters
    split = _split(job, it.trial_rows)
    runs = grow_rare_classes(split, it.rare, it.treatments, it.generator(), it.classifier, it.seed)
    write_json(job.out / RESULT, runs)


def _count(job: Job[Counting]) -> None:
    from forensic_ids.detection.study.growth import vary_sample_count

    it, split = job.parameters, _split(job)
    benign = int(thinned(split.train, it.trial_rows, it.seed).class_counts()[0])
    runs = vary_sample_count(split, it.counts, benign, it.generator(), it.classifier, it.seed)
    write_json(job.out / RESULT, runs)


def _shift(job: Job[Shifting]) -> None:
    from forensic_ids.detection.study import shifts

    it = job.parameters
    if it.class_number is not None:
        rows = read_rows(job.inputs["rows.parquet"])
        subject = rows.layout.class_names[it.class_number]
        is_test = shifts.of_class(rows, it.class_number, it.seed)
    else:
        rows, origins = _all_rows(job.inputs), pq.read_table(job.inputs["origins.parquet"])
        if it.exhibit:
            subject, is_test = it.exhibit, shifts.of_exhibit(origins, it.exhibit)
        else:
            subject, (rows, is_test) = "latest rows", shifts.latest(rows, origins)
    models = (it.max_rows, it.generator(), it.detector, it.seed)
    write_json(job.out / RESULT, shifts.measure_shift(subject, rows, is_test, *models))


def _weigh(job: Job[Weighing]) -> None:
    from forensic_ids.detection.study.importance import reliance

    it, synthetic = job.parameters, read_rows(job.inputs["synthetic.parquet"])
    train, test = (real_rows(job.inputs, name) for name in ("train.parquet", "test.parquet"))
    found = reliance(train, synthetic, test, it.classifiers, it.classifier_rows, it.seed)
    write_json(job.out / RESULT, found)


def _agree(job: Job[Seeded]) -> None:
    from forensic_ids.detection.detector import load_booster
    from forensic_ids.detection.study.importance import likeness, shap_agreement
    from forensic_ids.explanation.tree_shap import TreeShap

    overall = read_json(job.inputs["importance.json"], GlobalExplanation)
    weights = np.array([(each.real, each.synthetic) for each in overall.importance])
    real, synthetic = (
        TreeShap(load_booster(job.inputs[name])).values
        for name in ("real-detector.json", "detector.json")
    )
    test = real_rows(job.inputs, "test.parquet")
    by_class = shap_agreement(real, synthetic, test, job.parameters.seed)
    whole = records.ShapAgreement(None, overall.rows, likeness(*weights.T))
    write_json(job.out / RESULT, [whole, *by_class])


def _compare_rows(job: Job[Seeded]) -> None:
    from forensic_ids.synthesis.fidelity_study import study_fidelity

    train, made = real_rows(job.inputs, "train.parquet"), read_rows(job.inputs["synthetic.parquet"])
    write_json(job.out / RESULT, study_fidelity(train, made, job.parameters.seed))


def _plant(job: Job[Generating]) -> None:
    from forensic_ids.synthesis.canaries import plant_canaries

    train, it = real_rows(job.inputs, "train.parquet"), job.parameters
    write_json(job.out / RESULT, plant_canaries(train, it.generator(), it.seed))


def _gather(job: Job[Gathering]) -> None:
    from forensic_ids.detection.study import summary
    from forensic_ids.detection.study.growth import CountRun, GrowthRun
    from forensic_ids.detection.study.scenarios import Run

    def each(part: str, kind: type[T]) -> list[T]:
        return [read_json(path, kind) for path in job.inputs_under(part).values()]

    def joined(part: str, kind: type[list[T]]) -> list[T]:
        return [item for items in each(part, kind) for item in items]

    design, folds = read_json(job.inputs["design.json"], records.Design), job.parameters.folds
    runs = joined("fold", list[Run])
    study = records.Study(
        design=design,
        performance=list(summary.performance(runs, design, folds)),
        missed=summary.missed(runs, design),
        growth=list(summary.growth(joined("growth", list[GrowthRun]), design, folds)),
        sample_counts=list(summary.sample_counts(joined("counts", list[CountRun]), design)),
        new_attacks=each("class", records.Shift),
        by_time=next(iter(each("time", records.Shift)), None),
        by_exhibit=each("by-exhibit", records.Shift),
        reliance=joined("reliance", list[records.Reliance]),
        shap_agreement=joined("shap", list[records.ShapAgreement]),
        generators=each("generator", records.GeneratorTrial),
    )
    write_json(job.out / "study.json", study)


DESIGN = Step("study-design", Designing, _design, ("numpy", "pyarrow"))
FOLD = Step("study-fold", Comparing, _fold, _FITTING)
GENERATOR = Step("study-generator", Trying, _try_generator, _FITTING)
GROWTH = Step("study-growth", Growing, _grow, _FITTING)
COUNTS = Step("study-sample-counts", Counting, _count, _FITTING)
SHIFT = Step("study-shift", Shifting, _shift, _FITTING)
RELIANCE = Step("study-importance", Weighing, _weigh, _FITTING)
SHAP = Step("study-shap", Seeded, _agree, _FITTING)
FIDELITY = Step("study-fidelity", Seeded, _compare_rows, _FITTING)
CANARIES = Step("study-canaries", Generating, _plant, _FITTING)
GATHER = Step("study-summary", Gathering, _gather, ("numpy", "scipy"))
STEPS: tuple[Step[Any], ...] = (
    *(DESIGN, FOLD, GENERATOR, GROWTH, COUNTS),
    *(SHIFT, RELIANCE, SHAP, FIDELITY, CANARIES, GATHER),
)
