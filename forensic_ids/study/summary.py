"""From the runs of single folds to means and deviations."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from forensic_ids.grouping import grouped
from forensic_ids.study.metrics import (
    accuracy,
    class_performance,
    difference,
    f1_macro,
    mean,
    spread,
)
from forensic_ids.study.records import (
    COMMON_CLASS_ROWS,
    DETECTOR,
    SCENARIOS,
    Curves,
    Design,
    Growth,
    Performance,
    SampleCount,
    Spread,
    Treatment,
)
from forensic_ids.study.runs import CountRun, GrowthRun, Run


def performance(runs: Sequence[Run], design: Design, folds: int) -> Iterator[Performance]:
    for (classifier, task), own in grouped(((it.classifier, it.task), it) for it in runs).items():
        names, common = ["benign", "attack"], []
        if task == "multi-class":
            names = [each.name for each in design.classes]
            common = [
                at for at, it in enumerate(design.classes) if it.distinct >= COMMON_CLASS_ROWS
            ]
        by_scenario = grouped((it.scenario, it) for it in own)
        f1 = {name: [f1_macro(it.by_class) for it in by_scenario[name]] for name in SCENARIOS}
        for scenario in SCENARIOS:
            by_class = [it.by_class for it in by_scenario[scenario]]
            yield Performance(
                classifier,
                task,
                scenario,
                round(float(np.mean([it.training_rows for it in by_scenario[scenario]]))),
                _defined(map(accuracy, by_class)),
                _defined(f1[scenario]),
                spread(f1_macro(fold[at] for at in common) for fold in by_class if len(common) > 1),
                None if scenario == "real" else difference(f1[scenario], f1["real"], folds),
                list(map(class_performance, names, zip(*by_class, strict=True))),
                _mean_curves([it.curves for it in by_scenario[scenario] if it.curves]),
            )


def missed(runs: Sequence[Run], design: Design) -> dict[str, Spread | None]:
    wanted = (DETECTOR, "multi-class", "synthetic")
    folds = [it.by_class for it in runs if (it.classifier, it.task, it.scenario) == wanted]
    return {
        each.name: spread(it[at].named_benign / it[at].rows for it in folds if it[at].rows)
        for at, each in enumerate(design.classes)
        if at and folds
    }


def growth(runs: Sequence[GrowthRun], design: Design, folds: int) -> Iterator[Growth]:
    by_treatment = grouped((it.treatment, it) for it in runs)
    rare = {
        treatment: [[it.by_class[at] for at in design.rare] for it in own]
        for treatment, own in by_treatment.items()
    }
    names = [design.classes[at].name for at in design.rare]
    for treatment, own in by_treatment.items():
        f1, untreated = ([f1_macro(fold) for fold in rare[it]] for it in (treatment, Treatment()))
        yield Growth(
            treatment,
            _defined(mean(each.recall for each in fold) for fold in rare[treatment]),
            _defined(f1),
            difference(f1, untreated, folds) if treatment.method else None,
            _defined(f1_macro(it.by_class) for it in own),
            list(map(class_performance, names, zip(*rare[treatment], strict=True))),
        )


def sample_counts(runs: Sequence[CountRun], design: Design) -> Iterator[SampleCount]:
    for (count, grown_to), own in grouped(((it.count, it.grown_to), it) for it in runs).items():
        classes = [
            class_performance(each.name, supplied)
            for at, each in enumerate(design.classes)
            if at and (supplied := [found for it in own if (found := it.by_class[at])])
        ]
        yield SampleCount(count, grown_to, classes)


def _defined(values: Iterable[float | None]) -> Spread:
    """For a figure that some fold must give, since the design chose what can be tested."""
    found = spread(values)
    assert found
    return found


def _mean_curves(folds: list[Curves]) -> Curves | None:
    if not folds:
        return None
    recall, precision = np.mean([(it.recall, it.precision) for it in folds], axis=0).round(5)
    return Curves(recall.tolist(), precision.tolist())
