"""Splits that keep rows with equal features on one side."""

import numpy as np

from forensic_ids.flows.rows import Flags, Floats, Integers, Rows
from forensic_ids.model.features import equal_groups


def _positions(rows: Rows, seed: int) -> Floats:
    """Spread each class's groups of equal rows evenly over (0, 1), in random order."""
    groups = equal_groups(rows.values)
    group_class = np.zeros(groups.max() + 1, dtype=np.int64)
    np.maximum.at(group_class, groups, rows.classes)
    position = np.empty(len(group_class))
    random = np.random.default_rng(seed)
    for number in np.unique(group_class):
        members = np.flatnonzero(group_class == number)
        position[members] = (random.permutation(len(members)) + 0.5) / len(members)
    return position[groups]


def held_out(rows: Rows, share: float, seed: int) -> Flags:
    """Mark that share of each class. A class too small to spare a row stays in training."""
    return _positions(rows, seed) < share


def folds(rows: Rows, count: int, seed: int) -> Integers:
    return (_positions(rows, seed) * count).astype(np.int64)
