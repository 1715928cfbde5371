"""Equal rows and ranks."""

import numpy as np
from numpy.typing import NDArray

from forensic_ids.flows.rows import Floats, Integers


def row_keys(values: Floats) -> NDArray[np.uint64]:
    """A 64-bit hash of each row. Two of a million distinct rows collide once in 10^7 tables."""
    keys = np.empty(len(values), np.uint64)
    salts = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    for start in range(0, len(values), 2048):
        bits = (values[start : start + 2048] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        for _ in range(2):
            bits ^= bits >> np.uint64(32)
            bits *= salts
        keys[start : start + 2048] = bits.sum(axis=1)
    return keys


def distinct(values: Floats) -> tuple[Floats, Integers]:
    """Each different row once, and how often it occurs."""
    _, first, repeats = np.unique(row_keys(values), return_index=True, return_counts=True)
    return values[first], repeats


def mid_ranks(values: Floats) -> NDArray[np.float32]:
    """Each value's place in its column, between 0 and 1. Equal values share their mean place."""
    ranks = np.empty(values.shape[::-1], np.float32)
    for column, out in zip(np.ascontiguousarray(values.T), ranks, strict=True):
        _, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        out[:] = ((np.cumsum(counts) - counts / 2) / len(column))[which]
    return np.ascontiguousarray(ranks.T)
