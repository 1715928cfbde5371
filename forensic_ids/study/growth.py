"""What more rows do for an attack class, be they real or synthetic."""

from collections.abc import Iterator, Sequence

import numpy as np

from forensic_ids.flows.rows import Integers, Rows
from forensic_ids.study.classifiers import fit_classifier
from forensic_ids.study.metrics import count_classes
from forensic_ids.study.records import UNDER_SAMPLING, Treatment
from forensic_ids.study.runs import ClassCounts, CountRun, GrowthRun
from forensic_ids.study.settings import ClassifierName
from forensic_ids.study.splits import Split
from forensic_ids.study.threads import single_threaded_fits
from forensic_ids.synthesis.quotas import sample_classes
from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.synthesis.synthesize import generate


def grow_rare_classes(
    split: Split,
    rare: Sequence[int],
    treatments: Sequence[Treatment],
    synthesis: SynthesisSettings,
    classifier: ClassifierName,
    seed: int,
) -> list[GrowthRun]:
    with single_threaded_fits() as pool:
        started = [
            pool.submit(_fit_and_test, classifier, rows, split.test, seed)
            for rows in treated(split.train, rare, treatments, synthesis, seed)
        ]
        return [GrowthRun(it, run.result()) for it, run in zip(treatments, started, strict=True)]


def treated(
    train: Rows,
    rare: Sequence[int],
    treatments: Sequence[Treatment],
    synthesis: SynthesisSettings,
    seed: int,
) -> Iterator[Rows]:
    """The training rows under each treatment. Each generator is fitted once."""
    real = train.class_counts()
    growing = np.isin(np.arange(len(real)), rare) & (real > 0)

    def added(treatment: Treatment) -> Integers:
        if treatment.percent:
            return np.where(growing, -(-real * treatment.percent // 100), 0)
        return np.where(growing, np.maximum((treatment.count or 0) - real, 0), 0)

    made: dict[str, Rows] = {}
    for treatment in treatments:
        method = treatment.method
        if method == UNDER_SAMPLING and growing.any():
            yield generate(method, train, np.minimum(real, real[growing].max()), synthesis, seed)
        elif method and added(treatment).any():
            if method not in made:
                most = np.max([added(it) for it in treatments if it.method == method], axis=0)
                made[method] = generate(method, train, most, synthesis, seed)
            yield train.joined(sample_classes(made[method], added(treatment), seed))
        else:
            yield train


def vary_sample_count(
    split: Split,
    counts: Sequence[int],
    benign_rows: int,
    synthesis: SynthesisSettings,
    classifier: ClassifierName,
    seed: int,
) -> list[CountRun]:
    """Cut every attack class to each count; then grow it, from those rows, to the largest."""
    have, top = split.train.class_counts(), max(counts)
    attacks = range(1, len(have))
    with single_threaded_fits() as pool:
        started = {}
        for count in sorted(count for count in counts if count <= have[1:].max()):
            few = sample_classes(
                split.train, np.array([benign_rows, *[count] * len(attacks)]), seed
            )
            treatments = [Treatment(), Treatment(synthesis.synthesizer, count=top)]
            treatments = treatments[: 1 if count == top else 2]
            versions = treated(few, attacks, treatments, synthesis, seed)
            for treatment, rows in zip(treatments, versions, strict=True):
                run = pool.submit(_fit_and_test, classifier, rows, split.test, seed)
                started[count, treatment.count] = run
        return [
            CountRun(
                count,
                grown_to,
                [
                    it if rows >= count else None
                    for it, rows in zip(run.result(), have, strict=True)
                ],
            )
            for (count, grown_to), run in started.items()
        ]


def _fit_and_test(
    classifier: ClassifierName, train: Rows, test: Rows, seed: int
) -> list[ClassCounts]:
    return count_classes(test.classes, fit_classifier(classifier, train, seed)(test.values))
