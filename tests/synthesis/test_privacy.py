from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from forensic_ids.documents import read_json, write_json
from forensic_ids.study.canaries import plant_canaries
from forensic_ids.synthesis.audit.membership import lower_is_member, nearest, rank_space
from forensic_ids.synthesis.audit.privacy import Privacy, audit_privacy
from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.synthesis.synthesize import synthesize
from tests.synthesis.flows import flows


@pytest.fixture
def audit(train, held_out, synthetic):
    """Audits any rows as though the default generator had made them."""
    return lambda rows: audit_privacy(train, held_out, rows, synthetic.account, 0)


def test_the_default_generator_passes_and_its_audit_is_a_document(audit, synthetic, tmp_path):
    privacy = audit(synthetic.rows)
    assert privacy.passed
    assert all(each.may_leave for each in privacy.classes)
    write_json(tmp_path / "privacy.json", privacy)
    assert read_json(tmp_path / "privacy.json", Privacy) == privacy


def test_fresh_rows_from_the_same_source_score_chance(audit):
    privacy = audit(flows(seed=2))
    assert privacy.passed
    for auc in (privacy.distance, privacy.density):
        assert auc.value == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_fail_even_under_noise(audit, train, noise):
    shaken = np.random.default_rng(0).normal(1, noise, train.values.shape)
    privacy = audit(replace(train, values=train.values * shaken))
    assert privacy.distance.low > 0.9
    assert privacy.density.low > 0.9
    assert [each.refusal for each in privacy.classes] == ["failed"] * 3


def test_a_few_copies_among_fresh_rows_fail_by_exact_matches(audit, train):
    privacy = audit(flows(seed=2).joined(train.take(np.arange(0, len(train), 24))))
    assert "reproduced exactly" in privacy.reason
    assert privacy.matches.training > privacy.matches.held_out == 0


def test_one_copied_class_is_named(audit, train):
    fresh = flows(seed=2)
    privacy = audit(fresh.take(fresh.classes < 2).joined(train.take(train.classes == 2)))
    assert privacy.classes[2].distance.low > 0.9
    assert not privacy.classes[2].may_leave


def test_repeated_rows_count_once(train, held_out, synthetic, audit):
    repeated = held_out.joined(held_out.take(np.zeros(5000, int)))
    again = audit_privacy(train, repeated, synthetic.rows, synthetic.account, 0)
    assert again == audit(synthetic.rows)


def test_rows_that_the_generator_never_saw_are_no_members(train, held_out):
    result = synthesize(train, SynthesisSettings("random-over", train_total_n=300), 0)
    privacy = audit_privacy(train, held_out, result.rows, result.account, 0)
    assert sum(each.training_rows for each in privacy.classes) == 300
    assert privacy.membership_auc > 0.99


def test_a_class_too_small_to_hide_in_stays_while_the_others_leave(held_out):
    train = flows((1500, 700, 30))
    result = synthesize(train, SynthesisSettings(), 0)
    privacy = audit_privacy(train, held_out, result.rows, result.account, 0)
    assert [each.refusal for each in privacy.classes] == [None, None, "too_small"]


def test_nothing_leaves_untested(train, held_out, synthetic):
    privacy = audit_privacy(
        train, held_out.take(np.arange(3)), synthetic.rows, synthetic.account, 0
    )
    assert privacy.membership_auc is None
    assert not privacy.passed
    assert not any(each.may_leave for each in privacy.classes)


def test_canaries_tell_a_copier_from_the_default(train):
    assert plant_canaries(train, SynthesisSettings(coarsening_tries=0), 0).passed
    copier = plant_canaries(train, SynthesisSettings("random-over"), 0)
    assert copier.reproduced > 0
    assert not copier.passed


def test_auc_agrees_with_scikit_learn_and_its_interval_covers_chance():
    random = np.random.default_rng(0)
    members, outsiders = random.integers(10, size=300), random.integers(12, size=80)
    expected = roc_auc_score([0] * 300 + [1] * 80, np.concatenate([members, outsiders]))
    assert lower_is_member(members, outsiders).value == pytest.approx(expected)
    aucs = [lower_is_member(random.random(200), random.random(50)).auc() for _ in range(1000)]
    assert np.mean([auc.low < 0.5 < auc.high for auc in aucs]) == pytest.approx(0.95, abs=0.02)


def test_nearest_distances_are_exact(train, held_out):
    points, among = rank_space(train.values, held_out.values)
    assert (nearest(points, among) == cdist(points, among).min(axis=1)).all()
    others = np.sort(cdist(points, points), axis=1)[:, 1]
    assert (nearest(points, points, np.arange(len(points))) == others).all()


def test_values_next_to_zero_give_finite_places():
    made = np.array([[0.0], [1e-320], [1.0]])
    targets, _ = rank_space(made, np.array([[5e-321], [0.5]]))
    assert np.isfinite(targets).all()


def test_the_outcome_says_of_each_class_whether_it_passed(audit, train, synthetic):
    clean = audit(synthetic.rows)
    assert clean.outcome.startswith("The synthetic rows of every class passed the privacy audit")
    first, second, third = clean.classes
    classes = [
        first,
        replace(second, may_leave=False, refusal="failed", reason="rows were reproduced"),
        replace(third, may_leave=False, refusal="too_small"),
    ]
    mixed = replace(clean, classes=classes).outcome
    assert f"rows of the class {first.name} passed the privacy audit" in mixed
    assert f"rows of the class {second.name} failed it: rows were reproduced." in mixed
    assert f"rows of the class {third.name} could not pass" in mixed
    for none_passed in (replace(clean, classes=classes[1:]), audit(train)):
        assert none_passed.outcome.startswith("No synthetic rows passed the privacy audit")
