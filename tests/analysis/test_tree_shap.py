import numpy as np
import pytest
import shap
from hypothesis import given, settings
from hypothesis import strategies as st

from forensic_ids.errors import NotPossibleError
from forensic_ids.model.explanation.tree_shap import TreeShap
from forensic_ids.synthesis.boosting import boost


def trained(seed, features, depth, rows=400):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, features)).round(1) * 10.0 ** random.integers(0, 9, features)
    signal = np.sin(3 * values / values.std(axis=0)).sum(axis=1) + random.normal(size=rows)
    return boost(values, signal > 0.3, 8, max_depth=depth, min_child_weight=0.1), values


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 6))
def test_values_equal_those_of_tree_explainer(seed, features, depth):
    booster, values = trained(seed, features, depth)
    expected = shap.TreeExplainer(booster).shap_values(values)
    assert np.abs(TreeShap(booster).values(values) - expected).max() < 1e-5


def test_a_rows_values_do_not_depend_on_the_rows_beside_it():
    booster, values = trained(0, 6, 6, rows=20_000)
    explainer = TreeShap(booster)
    assert (explainer.values(values)[-50:] == explainer.values(values[-50:])).all()


def test_a_model_with_no_split_explains_nothing():
    values = np.zeros((20, 3))
    assert not TreeShap(boost(values, np.arange(20) % 2, 3)).values(values).any()


def test_values_that_do_not_add_up_are_refused():
    booster, values = trained(0, 3, 3)
    explainer = TreeShap(booster)
    explainer.base += 0.01
    with pytest.raises(NotPossibleError, match="differ from the model's output"):
        explainer.values(values)
