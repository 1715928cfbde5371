"""An Isolation Forest (Liu, Ting and Zhou, 2008) on the size and duration of flows.

Trees are complete arrays: node n has the children 2n and 2n + 1, and the root is 1. A node that is
not split sends everything left, so that scoring needs no branch.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from forensic_ids.compiled import stage
from forensic_ids.flows.rows import Floats, Integers
from forensic_ids.flows.table import feature_column
from forensic_ids.model.features import batches, fill, gather

TREES, DEPTH = 100, 8
LEAVES = 1 << DEPTH

COUNTS = ("duration", "fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes")


@dataclass(frozen=True)
class Forest:
    """`cover` counts the sampled flows at each node, and `length` is each leaf's path length."""

    columns: list[str]
    medians: Floats
    feature: NDArray[np.uint8]
    threshold: NDArray[np.float32]
    cover: Integers
    length: Floats

    def encode(self, values: Floats) -> NDArray[np.float32]:
        return _logarithms(values, self.medians)

    def path_lengths(self, values: Floats) -> Floats:
        nodes, lengths = np.empty(TREES, np.uint64), np.empty(len(values))
        _walk(self.encode(values), self.feature, self.threshold, self.length, nodes, lengths)
        return lengths

    def score(self, path_lengths: Floats) -> Floats:
        """From 0 to 1. Ordinary flows score about 0.5 or less."""
        return np.exp2(-path_lengths / _usual_length(self.cover[0, 1]))


def fit_forest(flows: Path, seed: int) -> Forest | None:
    """None where the table has no size or duration that varies."""
    with pq.ParquetFile(flows) as table:
        names, count = table.schema_arrow.names, table.metadata.num_rows
    if count < 2:
        return None
    columns = list(COUNTS)
    for side in ("fwd", "bwd"):
        largest = [feature_column(f"{side}_{basis}_max") for basis in ("payload", "ip", "frame")]
        columns += [name for stem in largest for name in names if name.startswith(stem)][:1]

    return fit_on_sample(partial(_values_at, flows, columns), columns, count, seed)


def fit_on_sample(
    rows_at: Callable[[Integers], Floats], columns: list[str], count: int, seed: int
) -> Forest | None:
    """Each tree draws its own sample from `count` rows, which `rows_at` gives by position."""
    random = np.random.default_rng(seed)
    drawn = [random.choice(count, min(count, LEAVES), replace=False) for _ in range(TREES)]
    positions, places = np.unique(np.concatenate(drawn), return_inverse=True)
    sample = rows_at(positions)
    varies = np.fmax.reduce(sample) > np.fmin.reduce(sample)
    if not varies.any():
        return None
    sample = sample[:, varies]
    medians = np.nanmedian(sample, axis=0)
    points = _logarithms(sample, medians)[places]
    kept = [name for name, keep in zip(columns, varies, strict=True) if keep]
    return Forest(kept, medians, *_grow(points, random))


def path_lengths_of(flows: Path, forest: Forest) -> Floats:
    """Every flow's mean path length. The shorter it is, the more unusual the flow."""
    parts = (as_values(batch) for _, batch in batches(flows, forest.columns))
    return np.concatenate(list(map(forest.path_lengths, parts)))


def _values_at(flows: Path, columns: list[str], positions: Integers) -> Floats:
    """The rows at rising positions, with NaN for what is not given."""
    return as_values(gather(flows, columns, positions))


def as_values(table: pa.Table | pa.RecordBatch) -> Floats:
    return np.stack([np.asarray(column) for column in table.columns], axis=1, dtype=np.float64)


def _logarithms(values: Floats, medians: Floats) -> NDArray[np.float32]:
    """Sizes span many powers of ten, so the trees cut their logarithms."""
    return np.ascontiguousarray(np.log1p(np.maximum(fill(values, medians), 0)), np.float32)


def _grow(
    points: NDArray[np.float32], random: np.random.Generator
) -> tuple[NDArray[np.uint8], NDArray[np.float32], Integers, Floats]:
    """Grow all trees together, a level at a time. `points` holds each tree's sample in turn."""
    feature = np.zeros((TREES, LEAVES), np.uint8)
    threshold = np.full((TREES, LEAVES), np.inf, np.float32)
    cover = np.zeros((TREES, 2 * LEAVES), np.int64)
    depth = np.zeros((TREES, 2 * LEAVES))
    tree, node = np.repeat(np.arange(TREES), len(points) // TREES), np.ones(len(points), np.int64)
    for level in range(DEPTH):
        width = 1 << level
        here, below = slice(width, 2 * width), slice(2 * width, 4 * width)
        cell, cells = tree * width + node - width, np.arange(TREES * width)
        low = np.full((points.shape[1], len(cells)), np.finfo(np.float32).max, np.float32)
        high = np.zeros_like(low)
        for column, values in enumerate(points.T):
            np.minimum.at(low[column], cell, values)
            np.maximum.at(high[column], cell, values)
        chosen = np.argmax((1 + random.random(low.shape)) * (high > low), axis=0)
        least, most = low[chosen, cells], high[chosen, cells]
        cut = (least + random.random(len(cells)) * (most - least)).astype(np.float32)
        cut = np.where(most > least, np.minimum(cut, np.nextafter(most, 0)), np.inf)
        feature[:, here], threshold[:, here] = chosen.reshape(TREES, -1), cut.reshape(TREES, -1)
        depth[:, below] = np.repeat(depth[:, here] + np.isfinite(threshold[:, here]), 2, axis=1)
        node = 2 * node + (points[np.arange(len(points)), chosen[cell]] > cut[cell])
    np.add.at(cover, (tree, node), 1)
    for parent in range(LEAVES - 1, 0, -1):
        cover[:, parent] = cover[:, 2 * parent] + cover[:, 2 * parent + 1]
    return feature, threshold, cover, depth[:, LEAVES:] + _usual_length(cover[:, LEAVES:])


def _usual_length(count: Integers) -> Floats:
    """The mean path length in a tree grown on so many flows."""
    many = np.maximum(count, 2)
    estimate = 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many
    length: Floats = np.where(count > 2, estimate, count == 2)
    return length


@stage
def _walk(
    points: NDArray[np.float32],
    feature: NDArray[np.uint8],
    threshold: NDArray[np.float32],
    length: Floats,
    nodes: NDArray[np.uint64],
    totals: Floats,
) -> None:
    for row in range(len(points)):
        repeats = row > 0  # as the flows of a scan or a flood do
        for column in range(points.shape[1]):
            repeats = repeats and points[row, column] == points[row - 1, column]
        if repeats:
            totals[row] = totals[row - 1]
            continue
        for tree in range(TREES):
            nodes[tree] = 1
        for _ in range(DEPTH):  # the trees advance in step, so that the processor overlaps them
            for tree in range(TREES):
                node = nodes[tree]
                right = points[row, feature[tree, node]] > threshold[tree, node]
                nodes[tree] = node + node + np.uint64(right)
        total = 0.0
        for tree in range(TREES):
            total += length[tree, nodes[tree] - np.uint64(LEAVES)]
        totals[row] = total / TREES


def shap_values(forest: Forest, values: Floats) -> tuple[float, Floats]:
    """The expected path length, and what each of one flow's features adds to it.

    These are TreeSHAP's values. With seven features at most, every coalition can be enumerated.
    """
    point, count = forest.encode(values[None])[0], len(values)
    coalitions = np.arange(1 << count)
    known = (coalitions[:, None] >> np.arange(count) & 1).astype(bool)
    tree, node = np.arange(TREES), np.ones(TREES, np.int64)
    reach = np.ones((TREES, len(coalitions)))
    for _ in range(DEPTH):
        feature, cover = forest.feature[tree, node], forest.cover[tree, node]
        taken = 2 * node + (point[feature] > forest.threshold[tree, node])
        parent, side = np.nonzero(forest.cover[tree[:, None], 2 * node[:, None] + np.arange(2)])
        tree, node = tree[parent], 2 * node[parent] + side
        followed, share = node == taken[parent], forest.cover[tree, node] / cover[parent]
        reach = reach[parent] * np.where(
            known.T[feature[parent]], followed[:, None], share[:, None]
        )
    worth = (reach * forest.length[tree, node - LEAVES, None]).sum(axis=0) / TREES

    weights = np.array([1 / (count * math.comb(count - 1, others)) for others in range(count)])
    shap = np.empty(count)
    for column in range(count):
        without = coalitions[~known[:, column]]
        gain = worth[without | 1 << column] - worth[without]
        shap[column] = (weights[known[without].sum(axis=1)] * gain).sum()
    return float(worth[0]), shap
