import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids.errors import UsageError
from forensic_ids.synthesis.arrays import row_keys
from forensic_ids.synthesis.quotas import mixed, resolve
from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.synthesis.synthesize import synthesize
from tests.synthesis.flows import table


def test_the_four_quotas_are_kept_and_accounted_for(train):
    settings = SynthesisSettings(
        normal_n=900, attack_n_each=120, train_attack_min_each=250, train_total_n=800
    )
    result = synthesize(train, settings, 0)
    fitted = [each.rows_fitted for each in result.account.classes]
    assert result.rows.class_counts().tolist() == [900, 120, 120]
    assert sum(fitted) == 800
    assert min(fitted[1:]) >= 250


@pytest.mark.parametrize(
    ("real", "benign_share"),
    [([100, 5000, 3], 0.6), ([8000, 2000], 0.8), ([199_000, 1000], 0.9), ([25, 25], 0.6)],
)
def test_automatic_quotas_are_mostly_benign_and_grow_rare_classes(real, benign_share):
    _, counts = resolve(np.array(real), SynthesisSettings())
    assert counts[0] / counts.sum() == pytest.approx(benign_share, abs=0.001)
    assert counts[-1] >= min(10 * real[-1], 300)


def test_a_class_with_no_rows_gets_none():
    _, counts = resolve(np.array([50, 0, 50]), SynthesisSettings(attack_n_each=40))
    assert counts.tolist() == [60, 0, 40]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train_attack_min_each": 300, "train_total_n": 400}, "Raise the first"),
        ({"attack_n_each": 900_000}, "the limit is"),
        ({"synthesizer": "gan"}, "Choose one of: copula-tree"),
    ],
)
def test_impossible_settings_say_what_to_change(train, settings, message):
    with pytest.raises(UsageError, match=message):
        synthesize(train, SynthesisSettings(**settings), 0)


@given(*[st.tuples(*[st.integers(20, 2000)] * 3)] * 2)
def test_mixed_rows_keep_the_synthetic_class_shares(real_counts, quota):
    real, made = (
        table(np.repeat([0, 1, 2], counts), x=np.zeros(sum(counts)))
        for counts in (real_counts, quota)
    )
    counts = mixed(real, made, 0).class_counts()
    assert counts / counts.sum() == pytest.approx(np.array(quota) / sum(quota), abs=0.02)


def test_mixed_rows_hold_every_real_row_under_automatic_quotas(train, synthetic):
    both = mixed(train, synthetic.rows, 0)
    assert np.isin(row_keys(train.values), row_keys(both.values)).all()
    assert len(both) > 1.5 * len(train)
