"""The default generator: a Gaussian copula in each small cell of each class."""

import numpy as np

from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.synthesis.arrays import distinct, mid_ranks
from forensic_ids.synthesis.cells import cut_into_cells
from forensic_ids.synthesis.quotas import apportion


def draw(train: Rows, number: int, count: int, cell_rows: int, seed: int) -> Floats:
    random = np.random.default_rng([seed, number])
    values, repeats = distinct(train.values[train.classes == number])
    ranks = mid_ranks(values)
    cells = cut_into_cells(ranks, cell_rows)
    whole = (values == np.rint(values)).all(axis=0)
    coded = np.array([name in train.layout.categories for name in train.layout.features])
    made = []
    sizes = apportion(count, np.array([repeats[cell].sum() for cell in cells]))
    for cell, size in zip(cells, sizes, strict=True):
        centred = ranks[cell] - ranks[cell].mean(axis=0)
        scores = random.standard_normal((size, len(cell))) @ centred
        places = scores.argsort(axis=0).argsort(axis=0) + random.random(scores.shape)
        ordered = np.sort(np.repeat(values[cell], repeats[cell], axis=0), axis=0)
        at = np.clip(places / size * len(ordered) - 0.5, 0, len(ordered) - 1)
        at = np.where(coded, np.rint(at), at)
        low = np.take_along_axis(ordered, np.floor(at).astype(int), axis=0)
        high = np.take_along_axis(ordered, np.ceil(at).astype(int), axis=0)
        drawn = low + (high - low) * (at % 1)
        made.append(np.where(whole, np.rint(drawn), drawn))
    return np.concatenate(made)
