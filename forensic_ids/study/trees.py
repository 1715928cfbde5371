"""Boosted trees that the study fits only to test them, so they need not see every feature."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xgboost

from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.grouping import grouped
from forensic_ids.model.boosters import predict, train_detector
from forensic_ids.model.settings import DetectorSettings


def fit_trees(train: Callable[[Rows], xgboost.Booster], rows: Rows) -> Callable[[Floats], Floats]:
    """Gives the scores that `train(rows)` would give, provided that it samples no features.

    A tree never splits on a constant feature, and of equal features it takes the first. Flow
    tables have many of both, and XGBoost spends as long on them as on any other.
    """
    kept = _distinct_features(rows.values)
    layout = replace(rows.layout, features=[rows.layout.features[at] for at in kept])
    booster = train(Rows(rows.values.take(kept, axis=1), rows.classes, layout))
    return lambda values: predict(booster, values.take(kept, axis=1))


def attack_scores(train: Rows, test: Rows, settings: DetectorSettings) -> Floats:
    """What a detector that learns from `train` makes of each test row."""
    return fit_trees(lambda rows: train_detector(rows, settings), train)(test.values)


def _distinct_features(values: Floats) -> list[int]:
    """The positions of those that vary and repeat no earlier one. There is at least one."""
    varying, sums = np.flatnonzero((values != values[0]).any(axis=0)).tolist(), values.sum(axis=0)
    kept = []
    for first, *others in grouped((sums[at], at) for at in varying).values():
        kept += [first, *(at for at in others if (values[:, at] != values[:, first]).any())]
    return sorted(kept) or [0]
