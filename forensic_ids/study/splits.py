"""Samples and splits of the reference. Whatever is fitted sees the training side alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forensic_ids.errors import NotPossibleError
from forensic_ids.flows.rows import Flags, Rows
from forensic_ids.model.features import equal_groups, filled, medians_of
from forensic_ids.model.splitting import folds


@dataclass(frozen=True)
class Split:
    train: Rows
    test: Rows

    @classmethod
    def of(cls, train: Rows, test: Rows) -> Self:
        """Both sides with the training medians for what is missing."""
        medians = medians_of(train.values)
        return cls(filled(train, medians), filled(test, medians))


def fold_split(rows: Rows, count: int, fold: int, seed: int) -> Split:
    is_test = (folds(rows, count, seed) == fold) & testable(rows)
    train = rows.take(~is_test)
    if not is_test.any() or train.is_attack.all() or not train.is_attack.any():
        raise NotPossibleError(
            f"The reference has too few rows of each class to be cut into {count} folds. Add "
            "labelled rows, or join its attack classes into fewer."
        )
    return Split.of(train, rows.take(is_test))


def unseen_test_rows(rows: Rows, is_test: Flags) -> Flags:
    """Each test row once, except those whose features also occur among the training rows."""
    groups = equal_groups(rows.values)
    return is_test & first_copies(rows) & ~np.isin(groups, groups[~is_test])


def first_copies(rows: Rows) -> Flags:
    """A prepared reference repeats a row that dominates its class. This marks each row once."""
    pairs = equal_groups(rows.values) * len(rows.layout.class_names) + rows.classes
    return np.isin(np.arange(len(rows)), np.unique(pairs, return_index=True)[1])


def testable(rows: Rows) -> Flags:
    """A repeated row stays in training in every fold, as it does for the model itself."""
    groups = equal_groups(rows.values)
    return ~np.isin(groups, groups[~first_copies(rows)])
