"""Cutting a class's rows into small cells of rows that are alike."""

import numpy as np
from numpy.typing import NDArray

from forensic_ids.flows.rows import Integers

Ranks = NDArray[np.float32]

_COLUMNS_TRIED = 3
_ROWS_JUDGED = 1_024


def cut_into_cells(ranks: Ranks, least: int) -> list[Integers]:
    """Row numbers of each cell. None has under `least` rows, unless all the rows are fewer."""
    cells, pending = [], [np.arange(len(ranks))]
    while pending:
        rows = pending.pop()
        if len(rows) < 2 * least:
            cells.append(rows)
        else:
            left = _best_cut(ranks[rows], least)
            pending += [rows[left], rows[~left]]
    return cells


def _best_cut(ranks: Ranks, least: int) -> NDArray[np.bool_]:
    """The cut, along one column, that most reduces the variance of all columns."""
    step = -(-len(ranks) // _ROWS_JUDGED)
    judged = ranks[::step] - ranks[::step].mean(axis=0)
    covariance = judged.T @ judged
    explained = (covariance**2).sum(axis=0) / (covariance.diagonal() + 1e-9)
    tried = np.argsort(-explained, kind="stable")[:_COLUMNS_TRIED]
    count, margin = len(judged), -(-least // step)
    sizes = np.arange(margin, count - margin + 1)
    orders = np.argsort(judged[:, tried].T, axis=1, kind="stable")
    sums = np.cumsum(judged[orders], axis=1)[:, sizes - 1]
    gains = np.einsum("cij,cij->ci", sums, sums) / (sizes * (count - sizes))
    ordered = judged[orders, tried[:, None]]
    gains *= np.where(ordered[:, sizes - 1] < ordered[:, sizes], 1, 1e-6)
    best, size = np.unravel_index(gains.argmax(), gains.shape)
    column = ranks[:, tried[best]]
    left = column <= column[::step][orders[best, sizes[size] - 1]]
    if not least <= left.sum() <= len(ranks) - least:
        left[:] = False
        wanted = np.clip(sizes[size] * step, least, len(ranks) - least)
        left[np.argsort(column, kind="stable")[:wanted]] = True
    return left
