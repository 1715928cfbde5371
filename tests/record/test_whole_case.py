"""Replay of a real analysis and report, and of what a key's holder can make of them."""

import json
import platform
import shutil
import zipfile
from importlib import metadata

import pyarrow.parquet as pq
import pytest

from forensic_ids import Case, verify
from forensic_ids.custody.recorder import recording
from forensic_ids.custody.software import digest_of, source_digest
from forensic_ids.simulation import simulate_capture
from tests.commands import fids
from tests.record import forging


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    captures = [folder / "10.20.0.1.pcap", folder / "quiet.pcap"]
    simulate_capture(captures[0], seed=1, attacks=("port_scan",), minutes=20, hosts=2)
    simulate_capture(captures[1], seed=2, attacks=(), minutes=20, hosts=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIDS_HOME", str(folder / "home"))
        case = Case.create(folder / "case", examiner="Examiner")
        case.add_evidence(captures, simulated=True)
        case.analyze()
        case.report(format="html")
    return folder


@pytest.fixture
def case(made, tmp_path, home):
    shutil.copytree(made / "home/keys", home / "keys")
    return Case(shutil.copytree(made / "case", tmp_path / "case"))


def problems(case):
    forging.forget_heads()
    verify(case.folder).require()
    return "\n".join(verify(case.folder, replay=True).problems)


def latest(case, action):
    return next(entry for entry in reversed(case.entries()) if entry.action == action)


def test_a_bundle_replays_to_identical_bytes_with_no_key(case, tmp_path, home):
    case.export_bundle(tmp_path / "case.zip")
    shutil.rmtree(home)
    result = verify(tmp_path / "case.zip", replay=True)
    assert (result.problems, result.unchecked, result.reproduced) == ([], [], True)
    assert {match for step in result.replay for match in step.outputs.values()} == {"identical"}


def test_an_invented_finding(case):
    path = case.workspace.checked_path(latest(case, "analysis").inputs["findings.json"])
    forging.invent(
        case.folder, path, json.dumps(json.loads(path.read_text()) | {"findings": []}).encode()
    )
    assert "gives a different findings.json" in problems(case)


def test_an_invented_count_of_labelled_flows(case):
    case.label("port_scan", port=22, reason="Seen")
    assert problems(case) == ""
    edited = forging.statements(case.folder)
    edited[latest(case, "label").seq - 1]["predicate"]["parameters"]["matched"]["E001"] += 1
    forging.rewrite(case.folder, edited)
    assert "`matched` is not what its plan leads to" in problems(case)


def test_the_environment_is_pinned_in_its_export_and_in_a_bundle(case, tmp_path, home):
    case.export_bundle(tmp_path / "case.zip")
    shutil.unpack_archive(tmp_path / "case.zip", tmp_path / "out")
    shutil.rmtree(home)
    fids("export", "environment", "-o", tmp_path / "environment.txt", "--case", case.folder)
    text = (tmp_path / "environment.txt").read_text()
    assert text == (tmp_path / "out/case/environment.txt").read_text()
    pins = dict(line.split("==") for line in text.splitlines() if not line.startswith("#"))
    for name in ("numpy", "llvmlite", "weasyprint", "tinycss2"):
        assert pins[name] == metadata.version(name)
    assert "pytest" not in pins
    assert f"# python: {platform.python_version()}" in text
    assert f"# source digest: {source_digest()}" in text


def test_a_hostile_ledger_puts_no_option_into_the_environment(case, tmp_path):
    edited = forging.statements(case.folder)
    pins = ["--index-url=elsewhere", "numpy==2\n--pre", "numpy==2.1"]
    versions = {"requirements": digest_of(pins), "python": "3\n--pre"}
    edited[-1]["predicate"] |= {"requirements": pins, "versions": versions}
    forging.rewrite(case.folder, edited)
    case.export_environment(tmp_path / "environment.txt")
    lines = (tmp_path / "environment.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == ["numpy==2.1"]


def test_true_steps_cited_for_the_wrong_exhibit(case):
    true = latest(case, "analysis")
    swapped = {**true.inputs, "flows/E001": true.inputs["flows/E002"]}
    with recording(case.workspace) as recorder:
        settings = case.workspace.private(true, dict)
        recorder.record("analysis", parameters=true.parameters, inputs=swapped, private=settings)
    assert "what it cites as flows/E001" in problems(case)


def test_a_withholding_bundle_holds_no_address_of_the_evidence(case, tmp_path):
    addresses = set()
    for path in case.folder.glob("artifacts/analysis/*-read/flows.parquet"):
        for column in pq.read_table(path, columns=["src_ip", "dst_ip"]):
            addresses |= set(column.to_pylist())
    assert len(addresses) > 5
    case.note(f"Look at {min(addresses)}")
    case.export_bundle(tmp_path / "case.zip", withhold_evidence=True)
    with zipfile.ZipFile(tmp_path / "case.zip") as archive:
        content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    assert [address for address in addresses if address.encode() in content] == []
    assert verify(tmp_path / "case.zip")
