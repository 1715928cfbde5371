"""The two XGBoost stages: attack or not, and then which attack."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xgboost

from forensic_ids.flows.rows import Floats, Integers, Rows
from forensic_ids.model.settings import DetectorSettings
from forensic_ids.synthesis.boosting import boost

_NAMER_ROWS_EACH = 2000
_NAMER_ROUNDS = 25
_BROAD_ROUNDS = 100


def train_detector(rows: Rows, settings: DetectorSettings) -> xgboost.Booster:
    """Training draws no random numbers, so it takes no seed."""
    return boost(
        rows.values,
        rows.is_attack,
        settings.trees,
        max_depth=settings.depth,
        eta=settings.learning_rate,
    )


def train_broad_detector(rows: Rows, seed: int) -> xgboost.Booster:
    """Each tree sees only a few of the features, so an attack need not show in the best ones."""
    share = len(rows.layout.features) ** -0.5
    return boost(
        rows.values,
        rows.is_attack,
        _BROAD_ROUNDS,
        colsample_bytree=share,
        seed=seed,
        max_depth=4,
        eta=0.15,
        max_bin=64,
    )


def train_namer(rows: Rows, seed: int) -> xgboost.Booster:
    """Tell the attack classes apart. Output 0 is class 1."""
    random = np.random.default_rng(seed)
    classes = range(1, len(rows.layout.class_names))
    members = [rows.drawn_from(number, _NAMER_ROWS_EACH, random) for number in classes]
    attacks = rows.take(np.concatenate(members))
    return boost(
        attacks.values,
        attacks.classes - 1,
        _NAMER_ROUNDS,
        objective="multi:softprob",
        num_class=max(len(classes), 2),
        max_depth=5,
        eta=0.3,
    )


def load_booster(path: Path) -> xgboost.Booster:
    return booster_from(path.read_bytes())


def booster_from(saved: bytes) -> xgboost.Booster:
    return xgboost.Booster({"verbosity": 0}, model_file=bytearray(saved))


def save_booster(path: Path, booster: xgboost.Booster) -> None:
    path.write_bytes(booster.save_raw("json"))


def predict(booster: xgboost.Booster, values: Floats) -> Floats:
    return np.asarray(booster.inplace_predict(values), np.float64) if len(values) else np.empty(0)


@dataclass(frozen=True)
class Boosters:
    binary: xgboost.Booster
    namer: xgboost.Booster

    @classmethod
    def load(cls, binary: Path, namer: Path) -> Self:
        return cls(load_booster(binary), load_booster(namer))

    def scores(self, values: Floats) -> Floats:
        return predict(self.binary, values)

    def attack_classes(self, values: Floats) -> Integers:
        """The likeliest attack class of each row, given that it is an attack."""
        if not len(values):
            return np.empty(0, np.int64)
        return np.asarray(predict(self.namer, values).argmax(axis=1) + 1)
