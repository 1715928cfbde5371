"""The cluster generator of Patel, Garg and Cherukuri, with the constants of their code."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from forensic_ids.flows.rows import Floats, Integers, Rows
from forensic_ids.progress import Progress
from forensic_ids.synthesis.generators.encoding import Encoding


def draw_clustered(train: Rows, counts: Integers, seed: int, progress: Progress) -> list[Floats]:
    encoding = Encoding.standard(train)
    made = []
    for number, count in enumerate(counts):
        points = encoding.encode(train.values[train.classes == number])
        draw = _attack if number else _benign
        random = np.random.default_rng([seed, number])
        made.append(encoding.decode(draw(points, count, random) if count else points[:0]))
        progress((number + 1) / len(counts))
    return made


def _benign(real: Floats, count: int, random: np.random.Generator) -> Floats:
    near_centre = _around_centres(real, 5, 0.5, count, random)
    near_row = random.choice(real, count) + random.normal(0, 0.2, near_centre.shape)
    return np.where(random.random((count, 1)) < 0.7, near_centre, near_row)


def _attack(real: Floats, count: int, random: np.random.Generator) -> Floats:
    near_centre = _around_centres(real, 3, 0.8, count, random)
    amplified = random.choice(real, count) * random.uniform(1.2, 1.7, (count, 1))
    return np.where(random.random((count, 1)) < 0.6, near_centre, amplified)


def _around_centres(
    real: Floats, clusters: int, noise: float, count: int, random: np.random.Generator
) -> Floats:
    model = KMeans(min(clusters, len(real)), random_state=random.integers(2**31))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        model.fit(real)
    centres: Floats = model.cluster_centers_[random.choice(model.labels_, count)]
    return centres + random.normal(0, noise, centres.shape)
