"""The one way in which fids trains XGBoost."""

from typing import Any

import xgboost
from numpy.typing import ArrayLike

from forensic_ids.flows.rows import Floats


def boost(
    values: Floats,
    targets: ArrayLike,
    rounds: int,
    weights: Floats | None = None,
    **parameters: Any,
) -> xgboost.Booster:
    options = {"objective": "binary:logistic", "tree_method": "hist", "verbosity": 0, **parameters}
    return xgboost.train(options, xgboost.DMatrix(values, targets, weight=weights), rounds)
