from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from forensic_ids.documents import read_json, write_json
from forensic_ids.study.distributions import best_fit, compare_feature
from forensic_ids.study.fidelity import study_fidelity
from forensic_ids.study.fidelity_records import FidelityStudy
from forensic_ids.synthesis.audit.fidelity import ks_distance, measure_fidelity
from tests.synthesis.flows import flows, table

samples = st.lists(st.integers(-5, 20), min_size=1, max_size=60).map(np.array)


@given(samples, samples)
def test_ks_agrees_with_scipy(real, made):
    expected = stats.ks_2samp(real, made, method="exact").statistic
    assert ks_distance(real, made) == pytest.approx(expected)


def test_class_shares_do_not_count_as_poor_fidelity_but_swapped_classes_do(train):
    more_benign = train.joined(train.take(train.classes == 0))
    assert measure_fidelity(train, more_benign).mean_ks == pytest.approx(0)
    assert measure_fidelity(train, replace(train, classes=train.classes[::-1])).mean_ks > 0.4


def test_moments_and_wasserstein_agree_with_scipy():
    real, made = np.random.default_rng(0).lognormal([[0], [1]], 1, (2, 500))
    compared = compare_feature("x", real, made)
    assert compared.wasserstein == pytest.approx(stats.wasserstein_distance(real, made))
    assert compared.real.skewness == pytest.approx(stats.skew(real))
    assert compared.synthetic.kurtosis == pytest.approx(stats.kurtosis(made))
    fence = np.quantile(real, 0.75) + 1.5 * stats.iqr(real)
    assert compared.real.outlier_share == pytest.approx((real > fence).mean())


@pytest.mark.parametrize(
    ("family", "source"),
    [
        ("normal", stats.norm(-3, 2)),
        ("uniform", stats.uniform(2, 9)),
        ("exponential", stats.expon(5, 2)),
        ("gamma", stats.gamma(3)),
        ("log-normal", stats.lognorm(1.2)),
        ("Weibull", stats.weibull_min(0.5)),
    ],
)
def test_the_best_fit_is_the_true_family(family, source):
    assert best_fit(source.rvs(20_000, random_state=0)).family == family


def test_the_study_tells_faithful_rows_from_shuffled_columns(train, tmp_path):
    fresh = flows(seed=2)
    good = study_fidelity(train, fresh, 0, embed=False)
    shuffled = replace(fresh, values=np.random.default_rng(0).permuted(fresh.values, axis=0))
    bad = study_fidelity(train, shuffled, 0, embed=False)
    assert good.classifier_auc < 0.55 < 0.95 < bad.classifier_auc
    assert good.arithmetic.synthetic_share > 0.99 > 0.05 > bad.arithmetic.synthetic_share
    assert good.spearman.mean_difference < 0.05 < 0.2 < bad.spearman.mean_difference
    assert good.score > 90 > 70 > bad.score
    write_json(tmp_path / "study.json", good)
    assert read_json(tmp_path / "study.json", FidelityStudy) == good


def test_plots_get_their_data():
    study = study_fidelity(flows((40, 9, 1)), flows((60, 30, 10), seed=1), 0)
    assert len(study.tsne.real.x) == len(study.pca.projection.synthetic.y) == 50
    assert np.linalg.norm(study.pca.loadings, axis=1) == pytest.approx([1, 1], abs=0.001)
    assert [sum(main.real_shares) for main in study.main_features] == pytest.approx([1] * 7)


def test_what_cannot_be_measured_is_left_out():
    rows = table(constant=np.ones(4), size=np.arange(4))
    study = study_fidelity(rows, rows, 0)
    assert (study.pca, study.classifier_auc, study.arithmetic) == (None, None, None)
    assert study.score_parts == {"distributions": 1, "spread": 1}
