"""The rules of replay, on a small step. `test_whole_case` has the real ones."""

import dataclasses
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from forensic_ids.api.case import Case
from forensic_ids.custody.recorder import Output, recording
from forensic_ids.custody.runner import Runner
from forensic_ids.pipeline import registry
from forensic_ids.replay import reports
from forensic_ids.replay.comparison import compare
from tests.commands import fids, fids_json
from tests.record import building, forging
from tests.record.forging import invent, rewrite, statements

RESULT = "artifacts/analysis/0004-count/count.json"


@pytest.fixture(autouse=True)
def _small_step(monkeypatch):
    monkeypatch.setattr(registry, "STEPS", {"count": building.COUNT})
    monkeypatch.setattr(reports, "check_report", lambda workspace, entry: [])


@pytest.fixture
def counted(tmp_path):
    case = building.with_exhibits(tmp_path)
    with recording(case.workspace) as recorder:
        Runner(recorder).run_all(building.requests(case))
    return case.folder


def replayed(case, exits):
    forging.forget_heads()
    fids("verify", case)
    return fids_json("verify", case, "--replay", exits=exits)


def edit(case, **changes):
    edited = statements(case)
    edited[3]["predicate"] |= changes
    rewrite(case, edited)


def test_a_true_case_replays_without_being_written_to(case):
    before = forging.snapshot(case)
    result = replayed(case, 0)
    assert result["reproduced"] is True
    assert result["replay"][0]["outputs"] == {"count.json": "identical", "upper.txt": "identical"}
    assert result["replay"][0]["recorded_versions"] == result["replay"][0]["present_versions"]
    assert forging.snapshot(case) == before


def test_a_signed_but_invented_result(counted):
    invent(counted, counted / RESULT, b'{"count": 99, "of": 32}')
    assert "Entry 4 (count) gives a different count.json" in replayed(counted, 1)["problems"][0]


def test_other_bytes_with_the_same_content(counted):
    content = json.dumps(dict(reversed(json.loads((counted / RESULT).read_text()).items())))
    invent(counted, counted / RESULT, content.encode())
    assert replayed(counted, 0)["replay"][0]["outputs"]["count.json"] == "same content"


@pytest.mark.parametrize(
    ("excuse", "said"),
    [
        ({"versions": {"msgspec": "0.1"}}, "msgspec was 0.1"),
        ({"versions": {"source": "0" * 64}}, "another build of fids"),
        ({"versions": {"requirements": "0" * 64}}, "other libraries"),
        ({"versions": {"platform": "win32-AMD64"}}, "platform was win32"),
        ({"parameters": {"device": "cuda"}}, "GPU"),
    ],
)
def test_a_difference_across_versions_or_on_a_gpu_proves_nothing(counted, excuse, said):
    invent(counted, counted / RESULT, b"{}")
    recorded = statements(counted)[3]["predicate"]
    edit(counted, **{name: recorded[name] | changes for name, changes in excuse.items()})
    result = replayed(counted, 3)
    assert result["reproduced"] is None
    assert said in result["unchecked"][0]
    assert 4 in result["environments"][0]["entries"]


def test_an_unknown_step_is_named(counted):
    edit(counted, action="os.system")
    assert "Entry 4" in replayed(counted, 3)["unchecked"][0]


def test_an_invented_md5(counted):
    edited = statements(counted)
    edited[1]["predicate"]["parameters"]["md5"] = "0" * 32
    rewrite(counted, edited)
    assert "a wrong md5" in replayed(counted, 1)["problems"][0]


def test_an_invented_acquisition_hash(counted):
    edited = statements(counted)
    edited[1]["predicate"]["parameters"]["acquisition_hashes"] = {"sha256": "0" * 64}
    rewrite(counted, edited)
    assert "a wrong acquisition hash" in replayed(counted, 1)["problems"][0]


def test_a_steps_private_parameters_are_no_result(counted):
    record, step = Case(counted), dataclasses.replace(building.COUNT, private=("letter",))
    with recording(record.workspace) as recorder:
        request = building.requests(record, letter="invented")[0]
        Runner(recorder).run(dataclasses.replace(request, step=step))
    assert b"invented" not in (counted / "ledger.sqlite").read_bytes()
    replayed(counted, 0)
    with recording(record.workspace) as recorder:
        recorder.record("review", inputs={"findings.json": record.entries()[-1].outputs["private"]})
    assert "not the output of a step" in replayed(counted, 1)["problems"][0]


def test_parameters_are_untrusted(counted):
    edit(counted, parameters={"letter": ["x"], "run": "anything"})
    assert "does not follow from the record" in replayed(counted, 1)["problems"][0]


def test_a_result_under_an_entry_that_is_no_step(counted):
    edit(counted, step_version=None)
    assert "is not a step" in replayed(counted, 1)["problems"][0]


@pytest.mark.parametrize("action", ["report-inputs", "model-import", "note", "evidence-add"])
def test_an_outside_file_cited_as_a_result(counted, tmp_path, action):
    record, made_up = Case(counted), building.write(tmp_path / "made-up.json", "{}")
    if action == "evidence-add":
        record.add_evidence(made_up)
    with recording(record.workspace) as recorder:
        if action != "evidence-add":
            recorder.record(action, outputs={"x": Output(made_up, "artifacts/x.json")})
        smuggled = next(iter(record.entries()[-1].outputs.values()))
        recorder.record("review", inputs={"study.json": smuggled})
    assert "not the output of a step" in replayed(counted, 1)["problems"][-1]


def test_a_statement_passed_off_as_an_exhibit(counted):
    record = Case(counted)
    words = record.note("invented flows").outputs["private"]
    with recording(record.workspace) as recorder:
        Runner(recorder).run(
            dataclasses.replace(building.requests(record)[0], inputs={"exhibit": words})
        )
    assert "not an exhibit" in replayed(counted, 1)["problems"][0]


def test_withheld_or_deleted_evidence_cannot_be_replayed(case, tmp_path):
    record = Case(case)
    record.export_bundle(tmp_path / "whole.zip")
    record.export_bundle(tmp_path / "withheld.zip", withhold_evidence=True)
    record.dispose("E001", how="Destroyed", delete_copy=True)
    replayed(tmp_path / "whole.zip", 0)
    for path in (tmp_path / "withheld.zip", case):
        assert "E001 is not here" in replayed(path, 3)["unchecked"][0]


def test_tables_are_compared_by_content(tmp_path):
    def written(name, values, **options):
        labels = pa.array(["a", "b"] * (len(values) // 2)).dictionary_encode()
        pq.write_table(pa.table({"x": values, "y": labels}), tmp_path / name, **options)
        return tmp_path / name

    values = [float("nan"), None, *map(float, range(70_000))]
    table = written("a.parquet", values)
    regrouped = written("b.parquet", values, row_group_size=999, compression="zstd")
    assert compare(table, regrouped) == "same content"
    for other in ([*values[:-1], 69_999.000001], [None, *values[1:]], values[:-2]):
        assert compare(table, written("c.parquet", other)) == "different"
    assert compare(building.write(tmp_path / "d.parquet", "no table"), table) == "different"
