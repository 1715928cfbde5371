"""A quick detector that tells the generator where detail matters."""

from dataclasses import dataclass

import numpy as np
import xgboost

from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.synthesis.boosting import boost

_ROWS = 40_000
_ROUNDS = 20
_GAIN_POWER = 0.35
_LEAST_WEIGHT = 0.1


@dataclass(frozen=True)
class Guide:
    """`weights` grows with each column's use to the detector, from a floor up to 1."""

    booster: xgboost.Booster
    weights: Floats

    def errors(self, groups: list[Floats], is_attack: bool) -> list[float]:
        """For each group of rows, the mean probability that the detector gives the wrong side."""
        scores = self.booster.inplace_predict(np.concatenate(groups, dtype=np.float32))
        wrong = 1 - scores if is_attack else scores
        parts = np.split(wrong, np.cumsum([len(group) for group in groups[:-1]], dtype=int))
        return [float(part.mean(dtype=np.float64)) for part in parts]


def fit_guide(train: Rows, seed: int) -> Guide:
    rows = train.take(np.random.default_rng(seed).permutation(len(train))[:_ROWS])
    booster = boost(rows.values, rows.is_attack, _ROUNDS, max_depth=6, eta=0.4)
    booster.set_param({"nthread": 1})
    gains = np.full(rows.values.shape[1], 1e-12)
    for name, gain in booster.get_score(importance_type="total_gain").items():
        gains[int(name[1:])] = gain
    weights = np.round((gains / gains.max()) ** _GAIN_POWER, 3)
    return Guide(booster, np.maximum(weights, _LEAST_WEIGHT))
