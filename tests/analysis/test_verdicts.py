"""What the model may say of an exhibit, given its own errors."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import nbinom

from forensic_ids import Case
from forensic_ids.flows.rows import Layout, Rows
from forensic_ids.model.cells import Cells
from forensic_ids.model.false_alarms import most_false_alarms
from forensic_ids.model.familiarity import Limits
from forensic_ids.model.pooling import ENOUGH_FLOWS, judged_together
from forensic_ids.model.scope import Scored, fit_scopes, fold_of, own_foreignness
from forensic_ids.model.settings import VerdictSettings
from tests.analysis.tables import QUICK, flows, saved
from tests.commands import fids, new_case

pytestmark = pytest.mark.slow


def ordinary(seed, rows):
    return flows(seed, {"BENIGN": rows})


def like_scans(seed, rows):
    """Ordinary flows that no model can tell from scans."""
    return flows(seed, {"PortScan": rows}).assign(Label="BENIGN")


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    reference = [flows(1, {"BENIGN": 3000, "PortScan": 700, "DDoS": 700}), like_scans(2, 15)]
    case = Case(new_case(folder / "case", saved(folder / "r.csv", pd.concat(reference))))
    (case.folder / "case.toml").write_text(QUICK)
    unknown = ordinary(7, 30).assign(Label="Bot", Noise=np.linspace(5, 20, 30))
    for name, parts in {
        "E002": [ordinary(3, 3000), like_scans(4, 26)],
        "E003": [ordinary(5, 3000), like_scans(4, 26), flows(6, {"DDoS": 90})],
        "E004": [ordinary(8, 2970), unknown],
    }.items():
        case.add_evidence(saved(folder / f"{name}.csv", pd.concat(parts)), role="questioned")
    (hours := folder / "hours").mkdir()
    for hour in range(4):
        saved(hours / f"{hour}.csv", flows(10 + hour, {"BENIGN": 40, "DDoS": 10}))
    saved(hours / "4.csv", flows(20, {"BENIGN": 30, "DDoS": 10}, shift=0.9))
    case.add_evidence(hours, role="questioned")
    return case


@pytest.fixture(scope="module")
def result(case):
    return case.analyze()


@pytest.fixture(scope="module")
def printed(case, result):
    return " ".join(fids("analyze", "--details", "--case", case.folder).stdout.split())


def model_findings(result, exhibit):
    found = (it for it in result.findings if it.kind == "model")
    return [(it.attack_type, it.flows) for it in found if it.exhibits[0].evidence == exhibit]


def test_false_alarms_get_no_name_and_make_no_finding(case, result, printed):
    judgement = result.evidence[1].judgement
    assert judgement.malicious >= 26
    assert "PortScan" in result.models[0].nameable
    assert (judgement.attack_types, model_findings(result, "E002")) == ({}, [])
    assert case.flows("E002").attack_type.isna().all()
    expected = result.evaluation.synthetic.false_positive_rate.high * 3026
    assert f"false alarms alone would flag about {expected:.0f} of these flows" in printed
    assert "precision" not in printed


def test_a_rare_attack_is_named_and_the_false_alarms_beside_it_are_not(result, printed):
    [(name, found)] = model_findings(result, "E003")
    assert (name, found) == ("DDoS", pytest.approx(90, abs=3))
    assert list(result.evidence[2].judgement.attack_types) == ["DDoS"]
    assert "Attack types beyond the false alarms in E003" in printed


def test_a_rare_unknown_attack_is_not_cleared(case, result):
    verdicts = case.flows("E004").groupby("label").verdict
    assert (verdicts.get_group("Bot") == "not_flagged").mean() <= 0.2
    assert (verdicts.get_group("benign") == "outside_scope").mean() <= 0.05


def test_small_files_are_judged_together_but_a_foreign_one_is_not_let_in(result):
    *own, foreign = (it.judgement for it in result.evidence[4:])
    assert all(it.not_flagged >= 34 and it.attack_types["DDoS"] >= 8 for it in own)
    assert len(own) == 4
    assert foreign.not_flagged == 0


def test_the_report_gives_the_models_own_figures(case, result):
    measured = result.evaluation.unknown_attacks
    assert 0 < measured.benign_refused.value <= 0.05
    assert {name: rate.total for name, rate in measured.cleared.items()} == {
        "DDoS": 500,
        "PortScan": 500,
    }
    page = case.report("html").html.read_text("utf-8")
    assert f"That test set aside {measured.benign_refused.value:.1%} of the" in page
    assert "were left out of training in turn (2 in all)" in page


def test_a_package_cannot_lose_its_test_of_each_flow(case, result, tmp_path):
    case.export_model(tmp_path / "whole.zip", override_privacy=True)
    with (
        zipfile.ZipFile(tmp_path / "whole.zip") as whole,
        zipfile.ZipFile(tmp_path / "cut.zip", "w") as cut,
    ):
        for name in set(whole.namelist()) - {"familiarity.json"}:
            cut.writestr(name, whole.read(name))
    refusal = fids("model", "import", tmp_path / "cut.zip", "--case", case.folder, exits=1)
    assert "familiarity.json in cut.zip has changed" in refusal.stderr


def test_a_poor_generator_refuses_no_repeated_ordinary_flow_and_lets_in_no_foreign_one():
    random = np.random.default_rng(0)

    def benign(values):
        return Rows(values, np.zeros(len(values), int), Layout(["a", "b"], ["benign"], {}))

    def in_scope(values, allowance, familiar=True):
        each = np.ones(len(values), bool)
        folds = fold_of(np.arange(len(values)))
        scored = Scored(benign(values), each * 0.1, each & familiar, ~each, folds)
        [scope] = fit_scopes(scored, [len(values)], synthetic, allowance, VerdictSettings(), 0)
        return scope.check(scored)[0].mean()

    def day(copies):
        return np.vstack([random.random((300, 2)), np.full((copies, 2), 1.01)])

    synthetic, own = benign(random.random((2000, 2))), day(200)
    allowance = own_foreignness(benign(day(20)), synthetic, 0)
    assert in_scope(own, 0) < 0.65
    assert in_scope(own, allowance) > 0.95
    assert in_scope(own + 2, allowance, familiar=np.arange(500) % 2 == 0) == 0


@given(st.floats(0.001, 1e6), st.sampled_from([1e-2, 1e-3, 1e-6]))
def test_the_limit_on_false_alarms_agrees_with_scipy(mean, chance):
    variance = 3 * mean + (0.45 * mean) ** 2
    expected = nbinom.isf(chance, mean**2 / (variance - mean), mean / variance)
    assert most_false_alarms(mean, chance) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("rows", [60, 150, 400, 3000])
def test_limits_from_any_number_of_rows_refuse_few_fresh_ones(rows):
    random = np.random.default_rng(0)
    fresh = random.normal(size=(3, 4000))
    refused = [1 - Limits.of(random.normal(size=(3, rows))).admit(fresh).mean() for _ in range(30)]
    assert 0.01 < np.mean(refused) < 0.04


def test_distances_are_exact_whatever_the_values_and_their_order():
    values = np.random.default_rng(0).lognormal(3, 4, (600, 40)) * np.resize([1, -1, 0], 40)
    cells, extremes = Cells.fit(values), np.full((2, 40), 3e38) * [[1], [-1]]
    tried = np.vstack([values, extremes])
    distances = cells.distances(tried)
    assert (distances == [cells.distances(row[None])[0] for row in tried]).all()
    assert distances[-2:].min() > distances[:-2].max()


@given(st.lists(st.integers(1, 3000), max_size=30), st.integers(0, 30))
def test_each_exhibit_is_judged_once_and_only_with_small_relatives(sizes, related):
    sizes = {f"E{number:03}": size for number, size in enumerate(sizes)}
    family = list(sizes)[:related]
    halves = [family[: related // 2 + 1], family[related // 2 :]]
    sets = [together for together, _ in judged_together(sizes, halves)]
    assert sorted(it for together in sets for it in together) == list(sizes)
    small = {it for it in family if sizes[it] < ENOUGH_FLOWS}
    enough = min(ENOUGH_FLOWS, sum(sizes[it] for it in small))
    for together in sets:
        if small.intersection(together):
            assert small.issuperset(together)
            assert enough <= sum(sizes[it] for it in together) < 3 * ENOUGH_FLOWS
        else:
            assert len(together) == 1
