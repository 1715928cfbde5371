"""Dividing a whole into parts."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from forensic_ids.flows.rows import Integers
from forensic_ids.progress import Progress


def apportion(total: int, weights: Integers) -> Integers:
    """Whole numbers that add up to `total`, each within one of its proportional part."""
    parts: Integers = np.diff(np.cumsum(weights) * total // weights.sum(), prepend=0)
    return parts


def parts_of(progress: Progress, weights: Iterable[float]) -> list[Progress]:
    """One reporter for each consecutive piece of the work."""
    edges = np.cumsum([0.0, *weights])

    def part(start: float, end: float) -> Progress:
        return lambda share: progress(float((start + share * (end - start)) / edges[-1]))

    return [part(start, end) for start, end in pairwise(edges)]
