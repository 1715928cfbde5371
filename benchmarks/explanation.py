"""Exact SHAP for flagged flows, against shap.TreeExplainer."""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.cases import CICIDS, case_of, fids
from benchmarks.measure import Row, against, run

_PROGRAM = """
import sys, numpy as np, xgboost
booster, rows = xgboost.Booster(model_file=sys.argv[1]), np.load(sys.argv[2])
{}
np.save(sys.argv[3], values[::100])
"""
_OURS = """from forensic_ids.model.explanation.tree_shap import TreeShap
values = TreeShap(booster).values(rows)"""
_THEIRS = "import shap\nvalues = shap.TreeExplainer(booster).shap_values(rows)"


def _flagged_rows(case, count: int) -> tuple[object, np.ndarray]:
    """Real attack rows that the model flags, each made distinct by up to 5% in its times."""
    from forensic_ids.flows.catalogue import describe
    from forensic_ids.flows.rows import read_rows
    from forensic_ids.model.boosters import load_booster, predict

    files = {path.name: path for path in case.glob("artifacts/analysis/*/*")}
    real, random = read_rows(files["train.parquet"]), np.random.default_rng(0)
    whole = real.is_attack & ~np.isnan(real.values).any(axis=1)
    values = random.choice(real.values[whole], int(count * 1.1))
    for position, key in enumerate(real.layout.features):
        if describe(key).family in ("time", "rate"):
            values[:, position] *= random.uniform(0.95, 1.05, len(values))
    flagged = values[predict(load_booster(files["detector.json"]), values) > 0.5][:count]
    return files["detector.json"], flagged.astype(np.float32)


def rows(scale: float = 1.0) -> Iterator[Row]:
    with case_of(*CICIDS) as case:
        fids(case, "analyze")
        model, flagged = _flagged_rows(case, int(500_000 * scale))
        given, ours_file, their_file = (case.parent / f"{it}.npy" for it in ("rows", "a", "b"))
        np.save(given, flagged)
        ours = run(sys.executable, "-c", _PROGRAM.format(_OURS), model, given, ours_file)
        peer = run(sys.executable, "-c", _PROGRAM.format(_THEIRS), model, given, their_file)
        np.testing.assert_allclose(np.load(ours_file), np.load(their_file), atol=1e-4)
    yield against(
        f"Exact SHAP, {len(flagged):,} flagged flows", ours, "`shap.TreeExplainer`", peer, 4
    )
