"""One fold: every classifier trained on real, synthetic and mixed rows, and tested on real ones."""

from concurrent.futures import Future
from functools import partial

import numpy as np

from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.model.boosters import train_namer
from forensic_ids.model.records import FLAG_ABOVE
from forensic_ids.model.settings import DetectorSettings
from forensic_ids.progress import Progress
from forensic_ids.study.classifiers import binary, fit_classifier
from forensic_ids.study.metrics import count_classes, curves
from forensic_ids.study.records import DETECTOR, Scenario
from forensic_ids.study.runs import Run
from forensic_ids.study.settings import ClassifierName
from forensic_ids.study.splits import Split
from forensic_ids.study.threads import single_threaded_fits
from forensic_ids.study.trees import attack_scores, fit_trees
from forensic_ids.synthesis.quotas import mixed, thinned
from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.synthesis.synthesize import synthesize


def run_fold(
    split: Split,
    synthesis: SynthesisSettings,
    detector: DetectorSettings,
    classifiers: tuple[ClassifierName, ...],
    classifier_rows: int,
    seed: int,
    progress: Progress,
) -> list[Run]:
    """With one attack class, the multi-class task is the binary one, and is not run."""
    test, started = split.test, list[Future[list[Run]]]()
    with single_threaded_fits() as pool:

        def start(scenario: Scenario, rows: Rows) -> None:
            started.append(pool.submit(detector_runs, scenario, rows, test, detector, seed))
            few = thinned(rows, classifier_rows, seed)
            started.extend(
                pool.submit(_classifier_runs, it, scenario, few, test, seed) for it in classifiers
            )

        start("real", split.train)
        made = synthesize(split.train, synthesis, seed, lambda share: progress(share / 2)).rows
        start("mixed", mixed(split.train, made, seed))
        start("synthetic", made)
        runs = []
        for done, future in enumerate(started, 1):
            runs += future.result()
            progress(0.5 + done / len(started) / 2)
    return runs


def detector_runs(
    scenario: Scenario, train: Rows, test: Rows, settings: DetectorSettings, seed: int
) -> list[Run]:
    """The two stages that judge evidence: a row is given an attack's name only if it is flagged."""
    attack = attack_scores(train, test, settings)
    runs = [_binary_run(DETECTOR, scenario, len(train), test, attack)]
    if _several_attacks(test):
        namer = fit_trees(partial(train_namer, seed=seed), train.take(train.is_attack))
        which = namer(test.values)
        scores = np.column_stack([1 - attack, attack[:, None] * which])
        named = np.where(attack > FLAG_ABOVE, which.argmax(axis=1) + 1, 0)
        by_class = count_classes(test.classes, scores, named)
        runs.append(Run(DETECTOR, "multi-class", scenario, len(train), by_class))
    return runs


def _classifier_runs(
    name: ClassifierName, scenario: Scenario, train: Rows, test: Rows, seed: int
) -> list[Run]:
    attack = fit_classifier(name, binary(train), seed)(test.values)[:, 1]
    runs = [_binary_run(name, scenario, len(train), test, attack)]
    if _several_attacks(test):
        by_class = count_classes(test.classes, fit_classifier(name, train, seed)(test.values))
        runs.append(Run(name, "multi-class", scenario, len(train), by_class))
    return runs


def _binary_run(name: str, scenario: Scenario, trained: int, test: Rows, attack: Floats) -> Run:
    flagged = (attack > FLAG_ABOVE).astype(np.int64)
    by_class = count_classes(binary(test).classes, np.column_stack([-attack, attack]), flagged)
    return Run(name, "binary", scenario, trained, by_class, curves(test.is_attack, attack))


def _several_attacks(rows: Rows) -> bool:
    return len(rows.layout.class_names) > 2
