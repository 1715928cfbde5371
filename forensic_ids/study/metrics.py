"""From a classifier's scores to counts and curves, and from folds to means and intervals."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import stats
from sklearn.metrics import precision_recall_curve, roc_curve

from forensic_ids.flows.rows import Flags, Floats, Integers
from forensic_ids.measures import auc
from forensic_ids.study.records import (
    FALSE_ALARM_RATES,
    RECALLS,
    ClassPerformance,
    Curves,
    Difference,
    Spread,
)
from forensic_ids.study.runs import ClassCounts


def count_classes(
    truth: Integers, scores: Floats, named: Integers | None = None
) -> list[ClassCounts]:
    """Each class against the rest. A row is named by its highest score, unless `named` is given."""
    named = scores.argmax(axis=1) if named is None else named
    counts = []
    for number, column in enumerate(scores.T):
        own = truth == number
        counts.append(
            ClassCounts(
                int(own.sum()),
                int(np.sum(named == number)),
                int(np.sum(named[own] == number)),
                int(np.sum(named[own] == 0)),
                auc(column[own], column[~own]),
            )
        )
    return counts


def f1_macro(by_class: Iterable[ClassCounts]) -> float | None:
    """Over the classes that have test rows."""
    return mean(each.f1 for each in by_class if each.rows)


def accuracy(by_class: Sequence[ClassCounts]) -> float:
    return sum(each.right for each in by_class) / sum(each.rows for each in by_class)


def curves(is_attack: Flags, scores: Floats) -> Curves | None:
    """Each point is one that a threshold really reaches; none is interpolated."""
    if is_attack.all() or not is_attack.any():
        return None
    alarms, caught, _ = roc_curve(is_attack, scores, drop_intermediate=False)
    precision, recall, _ = precision_recall_curve(is_attack, scores)
    return Curves(
        caught[np.searchsorted(alarms, FALSE_ALARM_RATES, "right") - 1].tolist(),
        precision[::-1][np.searchsorted(recall[::-1], RECALLS)].tolist(),
    )


def mean(values: Iterable[float | None]) -> float | None:
    found = spread(values)
    return found.mean if found else None


def spread(values: Iterable[float | None]) -> Spread | None:
    given = [value for value in values if value is not None]
    if not given:
        return None
    deviation = float(np.std(given, ddof=1)) if len(given) > 1 else None
    return Spread(float(np.mean(given)), deviation, len(given))


def class_performance(name: str, folds: Sequence[ClassCounts]) -> ClassPerformance:
    return ClassPerformance(
        name,
        spread(each.precision for each in folds),
        spread(each.recall for each in folds),
        spread(each.f1 for each in folds),
        spread(each.auc for each in folds),
    )


def difference(
    new: Sequence[float | None], old: Sequence[float | None], folds: int
) -> Difference | None:
    """Folds share training rows, so the t interval is widened by the test-to-training ratio."""
    pairs = zip(new, old, strict=True)
    change = spread(a - b for a, b in pairs if a is not None and b is not None)
    if change is None or change.deviation is None:
        return None
    error = change.deviation * (1 / change.folds + 1 / (folds - 1)) ** 0.5
    reach = round(float(stats.t.ppf(0.975, change.folds - 1)), 6) * error
    return Difference(change.mean, change.mean - reach, change.mean + reach)
