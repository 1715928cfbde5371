"""The classifiers that the study compares, behind one interface."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xgboost
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from forensic_ids.flows.rows import Floats, Integers, Layout, Rows
from forensic_ids.study.settings import ClassifierName
from forensic_ids.study.trees import fit_trees
from forensic_ids.synthesis.boosting import boost

Scorer = Callable[[Floats], Floats]
"""Gives each row a score from 0 to 1 for each class. The highest names the row's class."""

_MOST_CATEGORIES = 20


def binary(rows: Rows) -> Rows:
    """The rows with every attack in one class."""
    layout = Layout(rows.layout.features, ["benign", "attack"], rows.layout.categories)
    return Rows(rows.values, rows.is_attack.astype(np.int64), layout)


def fit_classifier(name: ClassifierName, rows: Rows, seed: int) -> Scorer:
    """The rows hold at least two classes. One that they lack scores 0."""
    present, targets = np.unique(rows.classes, return_inverse=True)
    if name == "xgboost":
        score = fit_trees(lambda it: _boosted(it.values, targets, len(present)), rows)
    else:
        model = _estimator(name, rows, seed).fit(rows.values, targets)
        score = _squashed_margins(model) if name == "svm" else model.predict_proba

    def scores(values: Floats) -> Floats:
        given = score(values)
        every = np.zeros((len(values), len(rows.layout.class_names)))
        every[:, present] = given if given.ndim == 2 else np.column_stack([1 - given, given])
        return every

    return scores


def _boosted(values: Floats, targets: Integers, classes: int) -> xgboost.Booster:
    if classes == 2:
        return boost(values, targets, 100, max_depth=6, eta=0.1)
    # Each round grows one tree for each class, so there are fewer and longer steps.
    return boost(
        values, targets, 30, max_depth=6, eta=0.3, objective="multi:softprob", num_class=classes
    )


def _squashed_margins(model: Any) -> Scorer:
    return lambda rows: expit(model.decision_function(rows))


def _estimator(name: ClassifierName, rows: Rows, seed: int) -> Any:
    if name == "random-forest":
        return RandomForestClassifier(100, random_state=seed)
    if name == "mlp":
        model = MLPClassifier(
            (64, 32),
            batch_size=int(np.clip(len(rows) // 10, 2, 200)),
            learning_rate_init=0.003,
            max_iter=100,
            tol=0.001,
            n_iter_no_change=5,
            random_state=seed,
        )
    elif name == "svm":
        model = SVC(C=10, random_state=seed)
    else:
        model = KNeighborsClassifier(min(5, len(rows)), algorithm="brute")
    return make_pipeline(_scaling(rows.layout), model)


def _scaling(layout: Layout) -> Any:
    """Flow columns span many powers of ten, so distances are taken on a signed log scale."""
    coded = np.array([key in layout.categories for key in layout.features])
    one_hot = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    logged = make_pipeline(FunctionTransformer(np.arcsinh), StandardScaler())
    return make_column_transformer((logged, ~coded), (one_hot, coded))
