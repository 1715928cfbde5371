import statistics

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sklearn

from forensic_ids.errors import NotPossibleError
from forensic_ids.flows.rows import Layout, Rows
from forensic_ids.model.boosters import predict, train_detector
from forensic_ids.model.settings import DetectorSettings
from forensic_ids.model.splitting import folds
from forensic_ids.study import metrics
from forensic_ids.study.classifiers import binary, fit_classifier
from forensic_ids.study.growth import treated
from forensic_ids.study.importance import likeness, shuffled_weights
from forensic_ids.study.records import FALSE_ALARM_RATES, RECALLS, Treatment
from forensic_ids.study.settings import CLASSIFIERS
from forensic_ids.study.splits import fold_split, unseen_test_rows
from forensic_ids.study.threads import single_threaded_fits
from forensic_ids.study.trees import fit_trees
from forensic_ids.synthesis.quotas import thinned
from forensic_ids.synthesis.settings import SynthesisSettings
from tests.study.references import rows

MIX = {"benign": 120, "Flood": 60, "Quiet": 60}


def test_class_figures_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=300)
    scores = (random.random((300, 4)) + 0.4 * np.eye(4)[truth]).round(1)  # with many ties
    tallies, named = metrics.count_classes(truth, scores), scores.argmax(axis=1)
    ours = [[getattr(it, name) for it in tallies] for name in ("precision", "recall", "f1", "rows")]
    assert np.allclose(ours, sklearn.precision_recall_fscore_support(truth, named))
    areas = [sklearn.roc_auc_score(truth == at, scores[:, at]) for at in range(4)]
    assert [it.auc for it in tallies] == pytest.approx(areas)
    assert metrics.accuracy(tallies) == pytest.approx(sklearn.accuracy_score(truth, named))
    assert metrics.f1_macro(tallies) == pytest.approx(
        sklearn.f1_score(truth, named, average="macro")
    )


def test_a_class_with_no_test_row_has_no_figure_and_does_not_lower_the_mean():
    tallies = metrics.count_classes(np.array([0, 1]), np.eye(3)[:2])
    assert (tallies[2].precision, tallies[2].recall, tallies[2].f1, tallies[2].auc) == (None,) * 4
    assert metrics.f1_macro(tallies) == 1


def test_curves_hold_only_what_a_threshold_reaches():
    # Ten benign rows; half the attacks score above them all, and half above eight of them.
    found = metrics.curves(np.arange(14) > 9, np.array([*range(10), 7.5, 7.5, 20, 20]))
    assert found.recall == [1 if rate >= 0.2 else 0.5 for rate in FALSE_ALARM_RATES]
    assert found.precision == pytest.approx([1 if it <= 0.5 else 4 / 6 for it in RECALLS])


def test_the_interval_of_a_difference_is_wider_than_for_independent_runs():
    new, old = [0.93, 0.91, 0.95, 0.92, 0.94], [0.90, 0.90, 0.91, 0.91, 0.90]
    plain, found = stats.ttest_rel(new, old).confidence_interval(), metrics.difference(new, old, 5)
    assert found.mean == pytest.approx(0.026)
    assert found.high - found.low == pytest.approx((plain.high - plain.low) * (1 + 5 / 4) ** 0.5)
    assert metrics.difference([0.9, None], [0.8, 0.7], 2) is None


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_classifier_learns_and_keeps_the_place_of_a_missing_class(name):
    train, test = rows(MIX), rows(MIX, seed=1)
    lacking = train.take(train.classes != 1)
    with single_threaded_fits():
        scores, without = (fit_classifier(name, it, 0)(test.values) for it in (train, lacking))
    assert (scores.argmax(axis=1) == test.classes).mean() > 0.95
    assert not without[:, 1].any()
    assert (without.argmax(axis=1) == test.classes)[test.classes != 1].mean() > 0.95


def test_trees_score_the_same_without_constant_and_repeated_features():
    given, seen = rows({"benign": 150, "Flood": 60, "Twin": 60}), []
    wait, bulk, _ = given.values.T
    values = np.column_stack([wait * 0, wait.round(), bulk, wait.round(), wait.round()[::-1]])
    train = Rows(values, (given.classes == 1).astype(int), Layout([*"abcde"], ["no", "yes"], {}))
    test = np.random.default_rng(0).permuted(values, axis=0)  # in which the two differ

    def detector(learned):
        seen.append(learned.layout.features)
        return train_detector(learned, DetectorSettings(trees=10))

    assert (fit_trees(detector, train)(test) == predict(detector(train), test)).all()
    assert seen[0] == ["b", "c", "e"]


def test_a_category_is_no_number_to_a_classifier_that_measures_distance():
    codes = np.repeat([0.0, 1, 2], [10, 10, 11])[:, None]
    layout = Layout(["kind"], ["benign", "attack"], {"kind": ["a", "b", "c"]})
    score = fit_classifier("svm", Rows(codes, (codes[:, 0] == 1).astype(int), layout), 0)
    known, unknown, further = score(np.array([[1.0], [3], [9]]))[:, 1]
    assert known > 0.5 > unknown == further


def test_every_row_is_tested_once_and_never_beside_its_equal():
    once = rows(MIX)
    twice = once.joined(Rows(once.values, np.where(once.classes == 1, 2, 1), once.layout))
    splits = [fold_split(twice, 5, fold, 3) for fold in range(5)]
    assert sum(len(it.test) for it in splits) == len(twice)
    for it in splits:
        assert not set(map(tuple, it.train.values)) & set(map(tuple, it.test.values))
    assert not unseen_test_rows(twice, np.arange(len(twice)) < len(once)).any()


def test_a_missing_value_takes_the_median_of_its_own_folds_training_rows():
    given = rows(MIX)
    is_test = folds(given, 3, 0) == 0
    given.values[is_test, 0] = 1e9
    given.values[np.flatnonzero(is_test)[0], 0] = np.nan
    filled = fold_split(given, 3, 0, 0).test.values[0, 0]
    assert filled == statistics.median_low(given.values[~is_test, 0])


def test_folds_that_would_leave_no_attack_to_learn_from_are_refused():
    with pytest.raises(NotPossibleError, match="too few rows of each class"):
        fold_split(rows({"benign": 30, "Flood": 1, "Quiet": 1}), 5, 2, 0)


def test_a_sample_meets_its_cap_and_keeps_small_classes_whole():
    counts = thinned(rows({"benign": 3000, "Flood": 1000, "Odd": 7}), 400, 0).class_counts()
    assert (counts.sum(), counts[2]) == (400, 7)
    assert 2 < counts[0] / counts[1] < 3


def test_only_rare_classes_grow_and_by_the_stated_amount():
    train = rows({"benign": 200, "Flood": 80, "Odd": 20})
    treatments = [
        *(Treatment(), Treatment("copula-tree", percent=10), Treatment("copula-tree", count=50)),
        *(Treatment("smote", percent=100), Treatment("smote", count=5), Treatment("random-under")),
    ]
    versions = treated(train, [2], treatments, SynthesisSettings(), 0)
    expected = [[200, 80, size] for size in (20, 22, 50, 40, 20)] + [[20, 20, 20]]
    assert [it.class_counts().tolist() for it in versions] == expected


def test_importance_finds_the_feature_that_decides():
    given = binary(rows({"benign": 100, "Quiet": 100}))
    weights = shuffled_weights(fit_classifier("knn", given, 0), given.values, 0)
    assert weights[1] > 0.9


def test_likeness_is_spearmans_and_an_unused_feature_never_leads():
    first, second = np.array([5.0, 3, 0, 0, 1]), np.array([2.0, 4, 0, 0, 0])
    found = likeness(first, second)
    assert found.spearman == pytest.approx(stats.spearmanr(first, second).statistic)
    assert (found.leading, found.leading_in_common) == (3, 2)
