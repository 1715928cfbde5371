"""From a classifier's scores to counts and curves, and from folds to means and intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats
from sklearn.metrics import precision_recall_curve, roc_curve

from forensic_ids.detection.study.records import (
    FALSE_ALARM_RATES,
    RECALLS,
    ClassPerformance,
    Curves,
    Difference,
    Spread,
)
from forensic_ids.flows.rows import Flags, Floats, Integers


@dataclass(frozen=True)
class Tally:
    """One class on one test set: its `rows`, the rows `named` as it, and those that are both."""

    rows: int
    named: int
    right: int
    named_benign: int
    auc: float | None

    @property
    def precision(self) -> float | None:
        return self.right / self.named if self.named else None

    @property
    def recall(self) -> float | None:
        return self.right / self.rows if self.rows else None

    @property
    def f1(self) -> float | None:
        return 2 * self.right / (self.rows + self.named) if self.rows + self.named else None


def tally(truth: Integers, scores: Floats, named: Integers | None = None) -> list[Tally]:
    """Each class against the rest. A row is named by its highest score, unless `named` is given."""
    named = scores.argmax(axis=1) if named is None else named
    ranks = stats.rankdata(scores, axis=0)
    tallies = []
    for number in range(scores.shape[1]):
        own = truth == number
        rows, others = int(own.sum()), int((~own).sum())
        wins = float(ranks[own, number].sum()) - rows * (rows + 1) / 2
        tallies.append(
            Tally(
                rows,
                int(np.sum(named == number)),
                int(np.sum(named[own] == number)),
                int(np.sum(named[own] == 0)),
                wins / (rows * others) if rows and others else None,
            )
        )
    return tallies


def f1_macro(tallies: Iterable[Tally]) -> float | None:
    """Over the classes that have test rows."""
    return mean(each.f1 for each in tallies if each.rows)


def accuracy(tallies: Sequence[Tally]) -> float:
    return sum(each.right for each in tallies) / sum(each.rows for each in tallies)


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


def class_performance(name: str, folds: Sequence[Tally]) -> ClassPerformance:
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
