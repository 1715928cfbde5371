import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from forensic_ids import Case
from forensic_ids.flows.rows import Layout, Rows
from forensic_ids.model.evaluation import measure
from forensic_ids.model.records import Rate
from forensic_ids.model.splitting import folds, held_out
from tests.analysis.tables import flows, saved
from tests.commands import fids, fids_json, new_case

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (bytes(range(256)) * 8, "not analysed"),
        (flows(1, {"PortScan": 80}).to_csv(index=False).encode(), "only one class"),
        (
            flows(1, {"BENIGN": 80, "PortScan": 3}).to_csv(index=False).encode(),
            "at least 10 of each",
        ),
    ],
    ids=["empty", "no table", "one class", "too few"],
)
def test_unusable_evidence_gets_its_cause_and_leaves_the_case_valid(tmp_path, content, cause):
    (tmp_path / "file.csv").write_bytes(content)
    case = new_case(tmp_path / "case", tmp_path / "file.csv")
    assert cause in fids("analyze", "--case", case, exits=3).output.lower()
    fids("verify", case)


def test_a_folder_that_is_no_case_and_a_case_with_no_evidence(tmp_path):
    assert "not a case" in fids("analyze", "--case", tmp_path, exits=2).stderr
    assert "no evidence" in fids("analyze", "--case", new_case(tmp_path / "c"), exits=3).stderr


def test_columns_that_give_the_label_away_are_left_out_and_named(tmp_path):
    table = flows(1).sort_values("Label", kind="stable")
    table["Ticket"] = np.arange(len(table)) * 3 + 11
    table["Outcome code"] = table.Label.map({"BENIGN": 7, "PortScan": 2, "DDoS": 4})
    table["Remark"] = [f"note {number}" for number in range(len(table))]
    case = new_case(
        tmp_path / "case", saved(tmp_path / "r.csv", table.sample(frac=1, random_state=0))
    )
    printed = fids("analyze", "--details", "--case", case).stdout
    spellings = fids_json("analyze", "--case", case)["models"][0]["reference"]["spellings"]
    assert [it["column"] for it in spellings] == ["Wait", "Pieces", "Bulk", "Noise"]
    assert all(name in printed for name in ("Ticket", "Outcome code", "Remark"))
    screen = " ".join(fids("analyze", "--case", case).stdout.split())
    assert "as leaks: Ticket (numbers or times the rows" in screen
    assert "Outcome code (restates the label" in screen


def test_an_all_benign_table_is_reference_only_beside_its_attacks(tmp_path):
    benign = [saved(tmp_path / f"b{seed}.csv", flows(seed, {"BENIGN": 100})) for seed in (1, 2)]
    case = new_case(tmp_path / "case", benign[0], saved(tmp_path / "a.csv", flows(3, {"DDoS": 90})))
    fids("evidence", "add", benign[1], "--case", case)
    roles = [it["role"] for it in fids_json("analyze", "--case", case)["evidence"]]
    assert roles == ["reference", "reference", "questioned"]


def test_a_model_that_errs_too_often_gives_no_verdict(tmp_path):
    reference = flows(1, {"BENIGN": 600})
    reference.loc[:299, "Label"] = "PortScan"
    questioned = flows(2, {"BENIGN": 200}).drop(columns="Label")
    files = saved(tmp_path / "r.csv", reference), saved(tmp_path / "q.csv", questioned)
    case = Case(new_case(tmp_path / "case", *files))
    assert "the limit is 10%" in case.analyze().evidence[1].no_verdict
    assert case.flows().verdict.isna().all()


def test_rows_of_a_generator_that_copies_stay_in_the_case(tmp_path):
    case = new_case(tmp_path / "case", saved(tmp_path / "r.csv", flows(1)))
    fids("analyze", "--synthesizer", "random-over", "--case", case)
    for kind, name in (("synthetic", "s.csv"), ("model", "m.zip")):
        refusal = fids("export", kind, "-o", tmp_path / name, "--case", case, exits=3)
        assert "--override-privacy" in refusal.stderr
        assert not (tmp_path / name).exists()
    fids("export", "synthetic", "-o", tmp_path / "s.csv", "--override-privacy", "--case", case)
    assert fids_json("log", "--case", case)["entries"][-1]["parameters"]["privacy_overridden"]


def test_an_export_names_the_small_class_that_it_left_out(tmp_path):
    table = flows(1, {"BENIGN": 3000, "DDoS": 2000, "PortScan": 12})
    case = new_case(tmp_path / "case", saved(tmp_path / "r.csv", table))
    fids("analyze", "--case", case)
    done = fids_json("export", "synthetic", "-o", tmp_path / "s.csv", "--case", case)
    assert list(done["left_out"]) == ["PortScan"]
    assert set(pd.read_csv(tmp_path / "s.csv").Label) == {"BENIGN", "DDoS"}


def test_a_large_reference_is_sampled_with_its_rare_class_whole(tmp_path):
    table = flows(1, {"BENIGN": 3000, "DDoS": 2000, "PortScan": 9})
    case = new_case(tmp_path / "case", saved(tmp_path / "r.csv", table))
    (case / "case.toml").write_text("[reference]\nmax_rows = 1000\nleave_out = ['noise']")
    reference = Case(case).analyze().models[0].reference
    sampled = {it.name: it.sampled for it in reference.classes}
    assert sampled["PortScan"] == 9
    assert 900 < sum(sampled.values()) < 1100
    assert [it.column for it in reference.left_out] == ["Noise", "Kind"]


def rows_of(pairs):
    values, classes = np.array(pairs).T
    return Rows(values[:, None].astype(float), classes, Layout(["x"], ["benign", "a", "b"], {}))


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 2)), min_size=1), st.integers(0, 99))
def test_equal_rows_fall_on_one_side_of_every_split(pairs, seed):
    rows = rows_of(pairs)
    for sides in (held_out(rows, 0.2, seed), folds(rows, 5, seed)):
        assert (pd.Series(sides).groupby(rows.values[:, 0]).nunique() == 1).all()


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 2))))
def test_scores_agree_with_scikit_learn(pairs):
    rows = rows_of([(0, 0), (1, 1), *pairs])
    flagged, truth = rows.values[:, 0] > 0, rows.is_attack
    scores = measure(flagged, rows, 1)
    assert scores.f1_macro == pytest.approx(metrics.f1_score(truth, flagged, average="macro"))
    assert scores.f1_weighted == pytest.approx(metrics.f1_score(truth, flagged, average="weighted"))
    assert scores.precision == pytest.approx(metrics.precision_score(truth, flagged))
    assert scores.recall == pytest.approx(metrics.recall_score(truth, flagged))
    assert list(vars(scores.confusion).values()) == list(
        metrics.confusion_matrix(truth, flagged).flat
    )


@given(st.integers(0, 500), st.integers(1, 500))
def test_intervals_agree_with_scipy(count, others):
    rate, expected = Rate.of(count, count + others), binomtest(count, count + others)
    assert (rate.low, rate.high) == pytest.approx(expected.proportion_ci(method="wilson"), abs=1e-6)


def test_a_flood_of_one_row_is_learned_and_an_unknown_one_is_not_cleared(tmp_path):
    def flood(wait, noise, label):
        row = {"Wait": wait, "Pieces": 12, "Bulk": 400, "Noise": noise, "Kind": "red"}
        return pd.DataFrame([row | {"Label": label}] * 4000)

    known, unknown = flood(3000, 80, "DoS"), flood(3000, 20, "Bot")
    case = Case(
        new_case(tmp_path / "case", saved(tmp_path / "r.csv", pd.concat([flows(1), known])))
    )
    questioned = pd.concat([flows(2), known, unknown])
    case.add_evidence(saved(tmp_path / "q.csv", questioned), role="questioned")
    case.analyze()
    verdicts = case.flows().groupby("label").verdict
    assert set(verdicts.get_group("DoS")) == {"malicious"}
    assert set(verdicts.get_group("Bot")) == {"outside_scope"}
    assert (verdicts.get_group("benign") == "not_flagged").mean() > 0.9
