"""A Gaussian copula over one cell. Arrays here have one row for each feature.

Matrix products see only whole numbers, so they are exact, on any processor and any number of
threads.
"""

from statistics import NormalDist

import numpy as np

from forensic_ids.flows.rows import Flags, Floats, Integers

_UNIT = 1024
_NORMAL_SCORES = np.rint([_UNIT * NormalDist().inv_cdf((at + 0.5) / _UNIT) for at in range(_UNIT)])


def latent_scores(ranks: Floats) -> Floats:
    """Normal scores of the cell's rows, with ties broken by what the other features suggest.

    Flow features are mostly ties. Left tied, they understate the dependence between features,
    and drawn rows mix traits that never occur together. Every feature given must vary.
    """
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    unit = np.rint(_UNIT * centred / np.sqrt((centred**2).sum(axis=1, keepdims=True)))
    correlation = unit @ unit.T / _UNIT**2
    np.fill_diagonal(correlation, 0)
    suggested = np.rint(_UNIT * correlation * correlation * correlation) @ unit
    places = _places(ranks * ranks.shape[1] + _places(suggested))
    scores: Floats = _NORMAL_SCORES[(2 * places + 1) * _UNIT // (2 * ranks.shape[1])]
    return scores


def draw_shares(scores: Floats, isolated: Flags, count: int, random: np.random.Generator) -> Floats:
    """Quantile levels with the cell's dependence, spread evenly over (0, 1) in each feature.

    Sums of the rows under random weights are nearly normal and have the rows' correlation, with
    no matrix to factor.
    Isolated rows would be redrawn nearly whole that way, so they get no weight, and a cell that
    is mostly such rows draws its features independently.
    """
    if isolated.mean() > 0.5:
        mixed = np.rint(_UNIT**2 * random.random((len(scores), count)))
    else:
        shared = scores[:, ~isolated]
        weights = random.integers(-127, 128, (shared.shape[1], count), np.int8)
        mixed = shared @ weights.astype(np.float64)
    return (_places(mixed) + random.random(count)) / count


def _places(whole_numbers: Floats) -> Integers:
    """Each value's position in its sorted row; equal values keep their order."""
    count = whole_numbers.shape[1]
    bits = count.bit_length()
    keys = (whole_numbers.astype(np.int64) << bits) + np.arange(count)
    keys.sort(axis=1)
    keys &= (1 << bits) - 1
    places: Integers = np.empty_like(keys)
    places[np.arange(len(keys))[:, None], keys] = np.arange(count)
    return places
