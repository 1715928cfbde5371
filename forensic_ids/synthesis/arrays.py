"""Equal rows, kinds of column, and whole parts of a total."""

import numpy as np
from numpy.typing import NDArray

from forensic_ids.flows.rows import Flags, Floats, Integers, Layout


def row_keys(values: NDArray[np.floating]) -> NDArray[np.uint64]:
    """A 64-bit hash of each row. Two of a million distinct rows collide once in 10^7 tables."""
    keys = np.empty(len(values), np.uint64)
    salts = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    for start in range(0, len(values), 2048):
        bits = (values[start : start + 2048] + np.float64(0)).view(np.uint64)  # -0 becomes 0
        for _ in range(2):
            bits ^= bits >> np.uint64(32)
            bits *= salts
        keys[start : start + 2048] = bits.sum(axis=1)
    return keys


def distinct(values: Floats) -> Floats:
    return values[np.unique(row_keys(values), return_index=True)[1]]


def match_keys(values: Floats) -> NDArray[np.uint64]:
    """Rows match if they agree to about seven digits: a copy with rounding noise is a copy."""
    with np.errstate(over="ignore"):
        return row_keys(values.astype(np.float32))


def whole_columns(values: Floats) -> Flags:
    return np.array([bool((column == np.rint(column)).all()) for column in values.T])


def category_columns(layout: Layout) -> Flags:
    return np.array([key in layout.categories for key in layout.features])


def apportion(total: int, weights: Integers) -> Integers:
    """Whole numbers that add up to `total`, each within one of its proportional part."""
    parts: Integers = np.diff(np.cumsum(weights) * total // weights.sum(), prepend=0)
    return parts
