import hashlib
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import forensic_ids
from tests.analysis.tables import flows, saved
from tests.commands import fids, fids_json, new_case

QUESTIONED = {
    "E002": lambda: flows(2),
    "E003": lambda: flows(3, shift=0.9),
    "E004": lambda: flows(4, {"DDoS": 300}),
    "E005": lambda: flows(5, {"BENIGN": 20}),
    "E006": lambda: flows(6).drop(columns="Wait"),
    "E007": lambda: flows(7)[["Noise", "Kind", "Label"]],
}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    case = new_case(folder / "case", saved(folder / "reference.csv", flows(1)))
    files = [saved(folder / f"{name}.csv", make()) for name, make in QUESTIONED.items()]
    fids("evidence", "add", *files, "--role", "questioned", "--case", case)
    (case / "case.toml").write_text("[reference]\ntext_columns = ['Kind']")
    fids("analyze", "--case", case)
    return case


@pytest.fixture(scope="module")
def result(case):
    return fids_json("analyze", "--case", case)


@pytest.fixture(scope="module")
def verdicts(case):
    fids("export", "flows", "-o", case.parent / "flows.csv", "--case", case)
    return dict(list(pd.read_csv(case.parent / "flows.csv").groupby("evidence")))


def test_the_json_has_the_fields_that_scripts_rely_on(result):
    first = result["evidence"][0]
    assert (first["id"], first["role"]) == ("E001", "reference")
    assert (first["records_read"], first["records_used"], first["records_skipped"]) == (
        1200,
        1200,
        0,
    )
    assert all(result["evaluation"][it]["f1_macro"] > 0.98 for it in ("real", "synthetic", "mixed"))
    assert 0 < result["fidelity"]["mean_ks"] < 0.05
    assert 0.4 < result["privacy"]["membership_auc"] < 0.62
    assert {"id", "kind", "strength", "src_ip", "dst_ip", "dst_port", "flows"} <= set(
        result["findings"][0]
    )


def test_a_second_analysis_records_nothing(case, result):
    before = len(fids_json("log", "--case", case)["entries"])
    assert fids_json("analyze", "--case", case) == result
    assert len(fids_json("log", "--case", case)["entries"]) == before


def test_traffic_like_the_reference_is_judged_and_named(verdicts):
    table = verdicts["E002"]
    assert list(table.record) == list(range(2, 1202))
    attacks, benign = table[table.label != "benign"], table[table.label == "benign"]
    assert (attacks.verdict == "malicious").mean() > 0.97
    assert (benign.verdict == "not_flagged").mean() > 0.95
    assert (attacks.attack_type == attacks.label).mean() > 0.9
    assert table[["start", "src_ip", "fwd_bytes"]].isna().all().all()


def test_foreign_traffic_is_never_cleared(verdicts):
    assert set(verdicts["E003"].verdict) == {"outside_scope"}


def test_an_exhibit_of_one_known_attack_stays_in_scope(verdicts):
    assert (verdicts["E004"].verdict == "malicious").mean() > 0.95


def test_too_few_flows_to_check_are_outside_scope(verdicts):
    assert set(verdicts["E005"].verdict) == {"outside_scope"}


def test_fewer_shared_features_give_a_model_with_its_own_error_rates(result, verdicts):
    first, second = result["models"]
    assert result["evidence"][5]["model"] == second["id"]
    assert len(second["reference"]["layout"]["features"]) == 4
    assert second["evaluation"]["synthetic"]["false_negative_rate"]["total"] == 100
    assert second["explanation"] != first["explanation"]
    assert (verdicts["E006"].verdict == "malicious").mean() > 0.3


def test_too_few_shared_features_give_no_verdict(result, verdicts):
    assert "only 2 of its features" in result["evidence"][6]["no_verdict"]
    assert verdicts["E007"].verdict.isna().all()


def test_a_flow_is_explained_from_its_own_values(case, verdicts):
    row = verdicts["E004"].query("verdict == 'malicious'").iloc[0]
    story = fids_json("explain", f"E004:{row.record}", "--case", case)
    told, source = story["explanation"], QUESTIONED["E004"]().iloc[row.record - 2]
    total = told["base"] + told["rest"] + sum(part["shap"] for part in told["contributions"])
    assert 1 / (1 + np.exp(-total)) == pytest.approx(row.score, abs=1e-5)
    wait = next(part for part in told["contributions"] if "wait" in part["feature"].lower())
    assert wait["value"] == f"{source.Wait:,.0f}"
    assert "above the benign range" in wait["sentence"]
    assert "log-odds" in fids("explain", f"E004:{row.record}", "--case", case).stdout
    assert str(source.Wait) in story["original"]


@pytest.mark.parametrize("name", ["E001:0", "E099:2", "nonsense"])
def test_an_unknown_flow_is_a_usage_error(case, name):
    assert "Error" in fids("explain", name, "--case", case, exits=2).stderr


def test_synthetic_rows_leave_under_the_references_own_names(case, tmp_path):
    fids("export", "synthetic", "-o", tmp_path / "s.parquet", "--override-privacy", "--case", case)
    made, real = pd.read_parquet(tmp_path / "s.parquet"), flows(1)
    assert list(made.columns) == list(real.columns)
    assert set(made.Label) == set(real.Label)
    assert set(made.Kind) == set(real.Kind)
    medians = [table.groupby("Label").Wait.median() for table in (made, real)]
    assert np.allclose(*medians, rtol=0.1)


def test_a_package_judges_in_another_case_as_it_did_at_home(case, verdicts, tmp_path):
    package, home = tmp_path / "model.zip", forensic_ids.Case(case)
    home.export_model(package, override_privacy=True)
    other = new_case(tmp_path / "other")
    fids("evidence", "add", case.parent / "E002.csv", "--role", "questioned", "--case", other)
    fids("model", "import", package, "--trust", "0" * 64, "--case", other, exits=1)
    content = bytearray(package.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "changed.zip").write_bytes(content)
    fids("model", "import", tmp_path / "changed.zip", "--case", other, exits=1)
    fids("model", "import", case / "case.toml", "--case", other, exits=2)
    fids("model", "import", package, "--trust", home.fingerprint, "--case", other)
    assert fids_json("analyze", "--case", other)["models"][0]["origin"]["case_id"] == "2027-001"
    assert list(forensic_ids.Case(other).flows().verdict) == list(verdicts["E002"].verdict)
    fids("report", "--format", "html", "--case", other)
    assert fids_json("verify", other, "--replay")["reproduced"]


@pytest.mark.slow
def test_artifacts_are_identical_on_one_thread_and_on_two(tmp_path):
    files = (
        saved(tmp_path / "r.csv", flows(1)),
        saved(tmp_path / "q.csv", flows(2).drop(columns="Label")),
    )
    hashes = []
    for threads in "12":
        case = new_case(tmp_path / threads, *files)
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
        command = [sys.executable, "-m", "forensic_ids", "analyze", "--case", case]
        subprocess.run(command, env=os.environ | limits, check=True, capture_output=True)
        made = (case / "artifacts/analysis").glob("*/*")
        hashes.append({p.relative_to(case): hashlib.sha256(p.read_bytes()).digest() for p in made})
    assert any(path.name == "scores.parquet" for path in hashes[0])
    assert hashes[0] == hashes[1]
