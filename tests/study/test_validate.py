from dataclasses import replace
from importlib.util import find_spec

import pandas as pd
import pytest

from forensic_ids import Case
from forensic_ids.errors import NotPossibleError
from forensic_ids.reporting.study import study_part
from forensic_ids.study.records import Difference
from forensic_ids.study.sentences import conclusions
from tests.commands import fids, fids_json, new_case
from tests.reports.reading import text_of
from tests.study.references import case_with, resize, table

pytestmark = pytest.mark.slow

MIX = {"benign": 250, "Flood": 60, "Twin": 60, "Quiet": 60}
PLAIN = {"benign": 80, "Flood": 40}


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """Two days of traffic. Only the second has Odd, a class of three rows."""
    days = (
        table(MIX, 1, "2025-03-01"),
        table({"benign": 120, "Flood": 30, "Odd": 3}, 2, "2025-03-02"),
    )
    parts = {"classifiers": ["svm", "mlp"], "generators": ["random-over"], "baselines": ["smote"]}
    case = case_with(tmp_path_factory.mktemp("study"), *days, sample_counts=[2, 20], **parts)
    return case, fids("validate", "--case", case.folder)


def test_every_part_is_printed_and_no_library_warns(studied):
    _, printed = studied
    for words in ("all 583 distinct rows", "MLP (64, 32)", "smote, to 30 rows", "canaries"):
        assert words in printed.stdout
    assert "Not done" not in printed.stdout
    assert "Warning" not in printed.output


def test_a_new_attack_is_missed_unless_it_is_like_a_known_one(studied):
    study = studied[0].validation().study
    missed = {it.subject: it.synthetic.missed_new for it in study.new_attacks}
    assert (missed["Quiet"].total, missed["Twin"].total) == (60, 60)
    assert missed["Quiet"].value > 0.9 > 0.1 > missed["Twin"].value
    assert study.missed["Quiet"].mean < 0.1
    assert "over half for 1 of 4 classes: Quiet" in studied[1].stdout


def test_classes_that_cannot_be_told_apart_are_flagged_but_not_named(studied):
    study = studied[0].validation().study
    assert study.of("detector", "binary")["synthetic"].f1_macro.mean > 0.95
    for run in study.of("detector", "multi-class").values():
        f1 = {it.name: it.f1.mean for it in run.classes}
        assert f1["Twin"] < 0.65 < 0.9 < f1["Quiet"]


def test_later_rows_and_other_exhibits_are_tested_apart(studied):
    study = studied[0].validation().study
    assert (study.by_time.training_rows, study.by_time.test_rows) == (408, 175)
    assert study.by_time.new_classes == ["Odd"]
    sizes = [(it.subject, it.test_rows, it.new_classes) for it in study.by_exhibit]
    assert sizes == [("E001", 430, ["Quiet", "Twin"]), ("E002", 153, ["Odd"])]


def test_a_generator_that_copies_is_shown_to_leak(studied):
    own, copier = studied[0].validation().study.generators
    assert (own.generator, copier.generator) == ("copula-tree", "random-over")
    assert own.real_f1 == copier.real_f1
    assert own.distance.high < 0.75 < copier.distance.low
    assert (own.copies.value, copier.copies.value) == (0, 1)


def test_a_sample_count_is_given_only_for_classes_that_have_the_rows(studied):
    runs = studied[0].validation().study.sample_counts
    assert [(it.count, it.grown_to) for it in runs] == [(2, None), (2, 20), (20, None)]
    assert [it.name for it in runs[-1].classes] == ["Flood", "Quiet", "Twin"]


@pytest.mark.parametrize(
    ("gain", "mixing", "growing"),
    [
        ((0.02, 0.01, 0.03), "ones helped", "helped in 4 of the 4"),
        ((0.02, -0.01, 0.05), "ones did not help", "did not help measurably in any"),
        ((-0.02, -0.03, -0.01), "ones did harm", "did measurable harm in 4"),
    ],
)
def test_augmentation_helps_only_if_its_interval_says_so(studied, gain, mixing, growing):
    result, gain = studied[0].validation(), Difference(*gain)
    study = replace(
        result.study,
        performance=[replace(it, against_real=gain) for it in result.study.performance],
        growth=[replace(it, gain=gain) for it in result.study.growth],
    )
    said = " ".join(conclusions(replace(result, study=study)))
    assert mixing in said
    assert growing in said


def test_the_tables_hold_the_studys_figures(studied):
    case, _ = studied
    tables, study = case.validation_tables(), case.validation().study
    assert all(len(each) for each in tables.values())
    by_run = tables["performance"].set_index(["classifier", "task", "scenario"])
    assert len(by_run) == 3 * 2 * 3
    expected = study.of("svm", "binary")["mixed"].f1_macro.mean
    assert by_run.loc[("svm", "binary", "mixed"), "f1_macro_mean"] == expected


def test_the_report_carries_the_study_and_all_of_it_replays(studied):
    case, _ = studied
    before = len(case.entries())
    case.analyze()
    assert "synthesize" not in [it.action for it in case.entries()[before:]]
    page = text_of(fids_json("report", "--format", "html", "--case", case.folder)["html"])
    assert "the method that made model M1" in page
    assert all(line in page for line in conclusions(case.validation()))
    for figure in ("False alarms", "Class balance", "Q-Q", "Synthetic minus real", "t-SNE: real"):
        assert figure in page
    fids("verify", case.folder, "--replay")


def test_parts_that_ran_in_other_processes_replay_in_this_one(tmp_path, monkeypatch):
    case = case_with(tmp_path, table(PLAIN))
    monkeypatch.setattr("forensic_ids.pipeline.study.ROWS_WORTH_PROCESSES", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    with monkeypatch.context() as here:
        here.setattr("forensic_ids.study.scenarios.run_fold", None)
        case.validate()
    fids("verify", case.folder, "--replay")


def test_a_study_resumes_grows_and_is_not_repeated(tmp_path):
    case = case_with(tmp_path, table(PLAIN))

    def interrupt(title, share):
        if "fold 2 of 2" in title:
            raise KeyboardInterrupt

    def actions_of_a_run():
        before = len(Case(case.folder).entries())
        fids("validate", "--case", case.folder)
        return [it.action for it in Case(case.folder).entries()[before:]]

    with pytest.raises(KeyboardInterrupt):
        Case(case.folder, watcher=interrupt).validate()
    with pytest.raises(NotPossibleError, match="no validation study yet"):
        case.validation()
    assert actions_of_a_run().count("study-fold") == 1
    assert actions_of_a_run() == []
    resize(case, repeats=2)
    assert actions_of_a_run() == ["study-fold", "study-fold", "study-summary", "validation"]
    part = study_part(Case(case.folder).workspace)
    assert (part.result.seeds, [it.seeds for it in part.earlier]) == ([0, 1], [[0]])


def test_only_a_change_to_the_reference_makes_a_study_stale(tmp_path):
    case = case_with(tmp_path, table(PLAIN))
    case.analyze()
    case.validate()
    assert case.results().models  # the analysis still holds

    def part_after_adding(name, added):
        added.to_csv(tmp_path / name, index=False)
        fids("evidence", "add", tmp_path / name, "--case", case.folder)
        fids("analyze", "--case", case.folder)
        return study_part(Case(case.folder).workspace)

    assert part_after_adding("q.csv", table(PLAIN, 5).drop(columns="Label")).result.covers == "M1"
    fids("analyze", "--seed", 9, "--case", case.folder)
    result = Case(case.folder).validation()
    assert (result.covers, result.not_covered) == (None, ["M1"])
    assert part_after_adding("r.csv", table(PLAIN, 6)).result is None
    page = text_of(fids_json("report", "--format", "html", "--case", case.folder)["html"])
    assert "its labels have changed since" in page
    assert "What the study found" not in page


def test_the_smallest_reference_is_studied_and_told_what_it_lacks(tmp_path):
    tiny = table({"benign": 10, "Flood": 10})
    everything = {"classifiers": ["knn", "mlp", "svm"], "generators": ["adasyn", "cluster"]}
    case = case_with(tmp_path, tiny, folds=5, sample_counts=[50], **everything)
    printed = fids("validate", "--case", case.folder).stdout
    for reason in ("only one attack class", "has no times", "from one exhibit", "under 3%"):
        assert reason in printed
    assert "no attack class has 50 training rows" in printed
    case.analyze()
    assert "Not done" in text_of(
        fids_json("report", "--format", "html", "--case", case.folder)["html"]
    )


def test_a_flood_of_one_row_is_counted_once_and_never_tested_in_a_fold(tmp_path):
    flood = table({"Odd": 1})
    case = case_with(tmp_path, pd.concat([table(PLAIN), *[flood] * 400]))
    study = case.validate().study
    assert (study.design.rows, study.design.rare) == (121, [])
    assert study.missed["Odd"] is None
    assert [it.synthetic.missed_new.total for it in study.new_attacks if it.subject == "Odd"] == [1]
    assert "testing 1 of the distinct rows" in study.design.omitted[0].part


def test_a_case_with_nothing_to_study_says_what_to_do(tmp_path):
    case = case_with(tmp_path, table(PLAIN).drop(columns="Label"))
    assert "no labelled reference" in fids("validate", "--case", case.folder, exits=3).stderr
    table({"benign": 50, "Flood": 4}).to_csv(tmp_path / "few.csv", index=False)
    few = new_case(tmp_path / "few", tmp_path / "few.csv")
    assert "4 distinct attack rows" in fids("validate", "--case", few, exits=3).stderr
    assert "It has: M1" in fids("validate", "--model", "M7", "--case", few, exits=2).stderr


@pytest.mark.skipif(bool(find_spec("sdv")), reason="the sdv extra is installed")
def test_a_missing_extra_is_named_before_any_work(tmp_path):
    case = case_with(tmp_path, table(PLAIN), generators=["ctgan"])
    before = len(case.entries())
    assert ".[sdv]" in fids("validate", "--case", case.folder, exits=3).stderr
    assert len(Case(case.folder).entries()) == before


@pytest.mark.sdv
def test_a_gan_is_studied_as_any_generator_is(tmp_path):
    pytest.importorskip("torch")
    case = case_with(tmp_path, table(PLAIN), generators=["cgan"])
    with (case.folder / "case.toml").open("a") as settings:
        settings.write("\n[synthesis]\nepochs = 2\n")
    trial = case.validate().study.generators[1]
    assert (trial.generator, trial.epochs) == ("cgan", 2)
    assert "torch" in [it for it in case.entries() if it.action == "study-generator"][1].versions
