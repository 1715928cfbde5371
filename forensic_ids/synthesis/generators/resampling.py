"""Baselines from imbalanced-learn. They repeat or interpolate real rows."""

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from threadpoolctl import threadpool_limits

from forensic_ids.flows.rows import Flags, Floats, Integers, Rows
from forensic_ids.progress import Progress
from forensic_ids.synthesis.generators.encoding import Encoding

_NEIGHBOURS = 5


def draw_resampled(
    name: str, train: Rows, counts: Integers, seed: int, progress: Progress
) -> list[Floats]:
    encoding = Encoding.standard(train)
    # The samplers insist on a second class. It gets one far-off point, which none of them uses.
    points = encoding.encode(train.values)
    points = np.vstack([points, points.max(axis=0) + 1e6])
    made = []
    with threadpool_limits(1):
        for number, count in enumerate(counts):
            own = np.append(train.classes == number, False)
            state = int(np.random.default_rng([seed, number]).integers(2**31))
            if not count:
                made.append(train.values[:0])
            elif name in ("smote", "adasyn") and own.sum() > 1:
                made.append(encoding.decode(_interpolated(name, points, own, count, state)))
            else:
                made.append(train.values[_repeated(name, own, count, state)])
            progress((number + 1) / len(counts))
    return made


def _repeated(name: str, own: Flags, count: int, state: int) -> Integers:
    positions = np.arange(len(own))[:, None]
    chosen: Integers
    if name == "random-under":
        sampler = RandomUnderSampler(
            sampling_strategy={1: min(count, own.sum())}, random_state=state
        )
        chosen = sampler.fit_resample(positions, own.astype(int))[0][:, 0]
        return chosen[own[chosen]]
    sampler = RandomOverSampler(sampling_strategy={1: own.sum() + count}, random_state=state)
    chosen = sampler.fit_resample(positions, own.astype(int))[0][len(own) :, 0]
    return chosen


def _interpolated(name: str, points: Floats, own: Flags, count: int, state: int) -> Floats:
    real = int(own.sum())
    neighbours = min(_NEIGHBOURS, real - 1)
    made: Floats
    if name == "adasyn":
        # It rounds each row's part of the total, so it is asked for more than is needed.
        sampler = ADASYN(
            sampling_strategy={1: 2 * real + count}, n_neighbors=neighbours, random_state=state
        )
        try:
            made = sampler.fit_resample(points, own.astype(int))[0][len(points) :]
            return np.random.default_rng(state).permutation(made)[:count]
        except RuntimeError:
            pass  # No row borders on another class, so all weigh the same, which is SMOTE.
    sampler = SMOTE(sampling_strategy={1: real + count}, k_neighbors=neighbours, random_state=state)
    made = sampler.fit_resample(points, own.astype(int))[0][len(points) :]
    return made
