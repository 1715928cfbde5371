"""How closely each feature's synthetic values follow the real ones, class by class."""

from dataclasses import dataclass

import numpy as np

from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.identifying import ClassName, FeatureKey


@dataclass(frozen=True)
class ClassFidelity:
    """`ks` has one Kolmogorov-Smirnov distance for each of `Fidelity.features`."""

    name: ClassName
    real_rows: int
    synthetic_rows: int
    mean_ks: float
    ks: list[float]


@dataclass(frozen=True)
class Fidelity:
    """`feature_ks` and `mean_ks` weigh each class by its real rows, so quotas do not move them."""

    mean_ks: float
    features: list[FeatureKey]
    feature_ks: list[float]
    classes: list[ClassFidelity]


def measure_fidelity(train: Rows, synthetic: Rows) -> Fidelity:
    classes = []
    for number, name in enumerate(train.layout.class_names):
        real, made = (rows.values[rows.classes == number] for rows in (train, synthetic))
        if len(real) and len(made):
            ks = [ks_distance(*pair) for pair in zip(real.T, made.T, strict=True)]
            classes.append(ClassFidelity(name, len(real), len(made), float(np.mean(ks)), ks))
    by_feature = np.average(
        [each.ks for each in classes], axis=0, weights=[each.real_rows for each in classes]
    )
    return Fidelity(float(by_feature.mean()), train.layout.features, by_feature.tolist(), classes)


def ks_distance(real: Floats, made: Floats) -> float:
    """The widest gap between the two empirical distribution functions."""
    values, counts = np.unique(real, return_counts=True)
    made = np.sort(made)
    through = np.cumsum(counts)
    above = through / len(real) - np.searchsorted(made, values, "right") / len(made)
    below = np.searchsorted(made, values, "left") / len(made) - (through - counts) / len(real)
    return float(max(above.max(), below.max()))
