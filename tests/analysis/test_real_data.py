import pandas as pd
import pytest

from forensic_ids import Case
from tests.commands import new_case


def assert_synthetic_training_keeps_up(evaluation, least):
    assert evaluation.synthetic.f1_macro >= least
    for scores in (evaluation.synthetic, evaluation.mixed):
        assert scores.f1_macro >= evaluation.real.f1_macro - 0.01


@pytest.mark.slow
def test_a_2017_model_judges_its_own_network_and_clears_no_other(shared, tmp_path):
    files = sorted((shared / "data/cicids2017").glob("*.gz"))
    rows = pd.concat(pd.read_csv(it, dtype=str, encoding="utf-8-sig") for it in files)
    rows = rows.drop_duplicates().sample(frac=1, random_state=0)
    rows[3000:].to_csv(tmp_path / "reference.csv", index=False)
    rows[:3000].to_csv(tmp_path / "fresh.csv", index=False)
    case = Case(new_case(tmp_path / "case", tmp_path / "reference.csv"))
    case.add_evidence(
        tmp_path / "fresh.csv", shared / "data/cse-cic-ids2018.csv.gz", role="questioned"
    )
    assert_synthetic_training_keeps_up(case.analyze().evaluation, 0.99)
    assert (case.flows("E002").verdict == "outside_scope").mean() <= 0.05
    foreign = case.flows("E003").query("label != 'benign'")
    assert foreign.verdict.notna().all()
    assert (foreign.verdict == "not_flagged").mean() <= 0.02


@pytest.mark.slow
def test_unsw_nb15(shared, tmp_path):
    result = Case(new_case(tmp_path / "case", shared / "data/unsw-nb15.csv.gz")).analyze()
    assert_synthetic_training_keeps_up(result.evaluation, 0.95)
    columns = {it.column for it in result.models[0].reference.spellings}
    assert columns.isdisjoint({"id", "label", "attack_cat"})
