"""Exact SHAP values for a binary XGBoost model of depth six or less.

These are the path-dependent values of Lundberg et al. (2020). A tree's values depend only on
which way a row goes at each of its splits. Those answers fit one 64-bit word, and real traffic
gives few different words, so each word is worked out once and then looked up.
"""

import json
import math
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numba
import numpy as np
import xgboost
from numpy.typing import NDArray

from forensic_ids.errors import NotPossibleError
from forensic_ids.flows.rows import Floats

_DEPTH = 6
_BLOCK_ROWS = 8192
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_CHECKED_ROWS = 32
_TOLERANCE = 1e-3


class _Forest(NamedTuple):
    """Indexed by tree, then by split or leaf. A slot is one feature on a leaf's path."""

    splits: NDArray[np.int64]
    split_feature: NDArray[np.int64]
    split_threshold: NDArray[np.float32]
    used: NDArray[np.int64]  # how many features the tree uses
    used_feature: NDArray[np.int64]
    leaves: NDArray[np.int64]
    slots: NDArray[np.int64]
    slot_position: NDArray[np.int64]  # among the tree's used features
    slot_splits: NDArray[np.uint64]  # the path's splits on that feature, as bits
    slot_turns: NDArray[np.uint64]  # of those, where the path goes left
    values: NDArray[np.float32]  # by tree, leaf, set of slots that the row follows, slot


class TreeShap:
    def __init__(self, booster: xgboost.Booster) -> None:
        self._booster = booster
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        self._forest = _flatten(model["trees"])
        self.base = float(self._reference(np.zeros((1, booster.num_features())))[0, -1])

    def values(self, rows: Floats) -> Floats:
        """Log-odds for each row and feature. `rows` must hold no NaN.

        Every row must add up to the model's output, and a sample must equal XGBoost's own.
        """
        values = np.zeros(rows.shape)
        if not len(rows):
            return values

        def work(start: int) -> None:
            block = slice(start, start + _BLOCK_ROWS)
            _attribute(np.ascontiguousarray(rows[block].T, np.float32), self._forest, values[block])

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(work, range(0, len(rows), _BLOCK_ROWS)))
        margins = self._booster.inplace_predict(rows, predict_type="margin")
        sample = slice(None, None, max(1, len(rows) // _CHECKED_ROWS))
        error = max(
            np.abs(self.base + values.sum(axis=1) - margins).max(),
            np.abs(values[sample] - self._reference(rows[sample])[:, :-1]).max(),
        )
        _require_small(error, "the model's output")
        return values

    def cross_check(self, rows: Floats) -> None:
        """Raise unless the shap library agrees. It is slow to load, so this is once a model."""
        with warnings.catch_warnings(action="ignore"):
            import shap

            expected = shap.TreeExplainer(self._booster).shap_values(rows)
        _require_small(np.abs(self.values(rows) - expected).max(), "the shap library's")

    def _reference(self, rows: Floats) -> Floats:
        return np.asarray(self._booster.predict(xgboost.DMatrix(rows), pred_contribs=True))


def _require_small(error: float, yardstick: str) -> None:
    if not error <= _TOLERANCE:
        raise NotPossibleError(
            f"SHAP values differ from {yardstick} by {error:.2g} log-odds, so they were not "
            "used. Please report this, with the output of `fids doctor`."
        )


def _flatten(trees: list[dict[str, Any]]) -> _Forest:
    count, width = len(trees), 1 << _DEPTH
    whole, by_node, by_slot = (count,), (count, width), (count, width, _DEPTH)
    forest = _Forest(
        splits=np.zeros(whole, np.int64),
        split_feature=np.zeros(by_node, np.int64),
        split_threshold=np.zeros(by_node, np.float32),
        used=np.zeros(whole, np.int64),
        used_feature=np.zeros(by_node, np.int64),
        leaves=np.zeros(whole, np.int64),
        slots=np.zeros(by_node, np.int64),
        slot_position=np.zeros(by_slot, np.int64),
        slot_splits=np.zeros(by_slot, np.uint64),
        slot_turns=np.zeros(by_slot, np.uint64),
        values=np.zeros((count, width, width, _DEPTH), np.float32),
    )
    covers, outputs = np.ones(by_slot), np.zeros(by_node)
    for number, tree in enumerate(trees):
        _walk(number, tree, forest, covers, outputs)
    for size in range(1, _DEPTH + 1):
        at = forest.slots == size
        shapley = _shapley(covers[at][:, :size]) * outputs[at][:, None, None]
        forest.values[at, : 1 << size, :size] = shapley
    return forest


def _walk(t: int, tree: dict[str, Any], forest: _Forest, covers: Floats, outputs: Floats) -> None:
    used: dict[int, int] = {}
    pending: list[tuple[int, dict[int, tuple[int, int, float]]]] = [(0, {})]
    while pending:
        node, path = pending.pop()
        if tree["left_children"][node] < 0:
            leaf = forest.leaves[t]
            forest.leaves[t] += 1
            forest.slots[t, leaf], outputs[t, leaf] = len(path), tree["split_conditions"][node]
            for slot, (feature, (splits, turns, cover)) in enumerate(path.items()):
                at = t, leaf, slot
                forest.slot_position[at], covers[at] = used[feature], cover
                forest.slot_splits[at], forest.slot_turns[at] = splits, turns
            continue
        split, feature = int(forest.splits[t]), tree["split_indices"][node]
        forest.splits[t] += 1
        forest.split_feature[t, split] = feature
        forest.split_threshold[t, split] = tree["split_conditions"][node]
        forest.used_feature[t, used.setdefault(feature, len(used))] = feature
        splits, turns, cover = path.get(feature, (0, 0, 1.0))
        for left, side in enumerate(("right_children", "left_children")):
            child = tree[side][node]
            share = tree["sum_hessian"][child] / tree["sum_hessian"][node]
            step = splits | 1 << split, turns | left << split, cover * share
            pending.append((child, {**path, feature: step}))
    forest.used[t] = len(used)


def _shapley(covers: Floats) -> Floats:
    """Each slot's Shapley value in reaching a leaf, for every set of slots that a row follows.

    The weighted sum over coalitions is the integral over (0, 1) of a polynomial of degree
    below six, which three Gauss-Legendre points give exactly.
    """
    size = covers.shape[1]
    follows = (np.arange(1 << size)[:, None] >> np.arange(size)) & 1
    gain = follows[None] - covers[:, None]
    total = np.zeros(gain.shape)
    for point, weight in zip(*np.polynomial.legendre.leggauss(math.ceil(_DEPTH / 2)), strict=True):
        factors = covers[:, None] + gain * (point + 1) / 2
        total += weight / 2 * factors.prod(axis=2, keepdims=True) / factors
    return np.asarray(total * gain)


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def _attribute(columns: NDArray[np.float32], forest: _Forest, out: Floats) -> None:
    rows = columns.shape[1]
    capacity = 4 * _BLOCK_ROWS
    words = np.empty(rows, np.uint64)
    seen_word = np.empty(capacity, np.uint64)
    seen_at = np.empty(capacity, np.int32)
    known = np.empty((rows, 1 << _DEPTH), np.float32)
    for t in range(len(forest.splits)):
        for row in range(rows):
            words[row] = 0
        for split in range(forest.splits[t]):
            column, threshold = (
                columns[forest.split_feature[t, split]],
                forest.split_threshold[t, split],
            )
            for row in range(rows):
                words[row] |= np.uint64(column[row] < threshold) << np.uint64(split)
        for place in range(capacity):
            seen_at[place] = -1
        distinct, used, features = 0, forest.used[t], forest.used_feature[t]
        for row in range(rows):
            word = words[row]
            place = int(np.int64(word * _SCRAMBLE >> np.uint64(40))) % capacity
            while seen_at[place] >= 0 and seen_word[place] != word:
                place = (place + 1) % capacity
            if seen_at[place] < 0:
                seen_word[place], seen_at[place] = word, distinct
                for position in range(used):
                    known[distinct, position] = 0
                for leaf in range(forest.leaves[t]):
                    slots, follows = forest.slots[t, leaf], 0
                    for slot in range(slots):
                        turns = word & forest.slot_splits[t, leaf, slot]
                        follows |= int(turns == forest.slot_turns[t, leaf, slot]) << slot
                    for slot in range(slots):
                        position = forest.slot_position[t, leaf, slot]
                        known[distinct, position] += forest.values[t, leaf, follows, slot]
                distinct += 1
            at = seen_at[place]
            for position in range(used):
                out[row, np.uint64(features[position])] += known[at, position]


with suppress(RuntimeError):  # no cache folder can be written
    _attribute.enable_caching()
