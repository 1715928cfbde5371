"""The one way in which fids trains XGBoost."""

from typing import Any

import xgboost
from numpy.typing import ArrayLike

from forensic_ids.flows.rows import Floats
from forensic_ids.interrupts import uninterrupted


def boost(
    values: Floats,
    targets: ArrayLike,
    rounds: int,
    weights: Floats | None = None,
    **parameters: Any,
) -> xgboost.Booster:
    options = {"objective": "binary:logistic", "tree_method": "hist", "verbosity": 0, **parameters}
    with uninterrupted():  # a Ctrl-C in this constructor's callbacks corrupts XGBoost's memory
        data = xgboost.QuantileDMatrix(
            values, targets, weight=weights, max_bin=options.get("max_bin")
        )
    return xgboost.train(options, data, rounds)
