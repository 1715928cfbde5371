import subprocess
import sys
import tomllib

import click
import msgspec
import pytest

from forensic_ids.casework.settings import Settings
from forensic_ids.cli.main import main
from tests.commands import fids, fids_json, new_case
from tests.usage.command_reference import commands


@pytest.mark.parametrize(("name", "command"), list(commands(main)), ids=lambda it: str(it)[:30])
def test_every_command_has_an_example_and_the_common_options(name, command):
    shown = fids(*name.split()[1:], "--help").stdout
    assert name in shown.partition("Example:")[2]
    if not isinstance(command, click.Group):
        assert "--json" in shown
        assert "--debug" in shown


@pytest.mark.parametrize("arguments", [["--help"], ["log"], ["verify"], ["status"]])
def test_light_commands_import_no_numeric_library(tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "forensic_ids", *arguments]
    done = subprocess.run(command, cwd=new_case(tmp_path / "c"), capture_output=True, text=True)
    assert done.returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"numpy", "pandas", "pyarrow", "numba", "duckdb"})
    assert "\x1b" not in done.stdout


def test_a_new_case_states_every_default(tmp_path):
    written = tomllib.loads((new_case(tmp_path / "case") / "case.toml").read_text())
    assert written["analysis"]["content"] is True
    written["case"]["id"], written["analysis"]["content"] = "", None
    defaults = msgspec.json.decode(msgspec.json.encode(Settings()))
    assert written | {"columns": {}} == defaults


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[detector]\ntres = 5\n[analisys]", ["detector.tres (did you mean trees?)", "analisys"]),
        ("[detector]\ntrees = 'many'", ["detector.trees", "int"]),
        ("[verdicts]\nmax_error_rate = 7", ["verdicts.max_error_rate"]),
        ("[synthesis]\nsynthesizer = 'magic'", ["magic", "copula-tree"]),
        ("[detector", ["not valid TOML"]),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, named):
    case = new_case(tmp_path / "case")
    (case / "case.toml").write_text(text)
    message = fids("analyze", "--case", case, exits=2).stderr
    assert all(part in message for part in named)


def test_status_leads_to_the_next_step(tmp_path):
    case = new_case(tmp_path / "case")
    assert "evidence add" in fids("status", "--case", case).stdout
    fids("evidence", "add", __file__, "--case", case)
    assert fids_json("status", "--case", case)["next_step"] == "fids analyze"


def test_doctor_fails_when_the_key_folder_cannot_be_made(tmp_path, monkeypatch):
    assert fids_json("doctor")["ok"]
    monkeypatch.setattr("os.access", lambda *_: False)
    assert "FIDS_HOME" in fids("doctor", exits=3).stdout


def test_the_shell_completes_commands(monkeypatch):
    assert "_FIDS_COMPLETE" in fids("completion", "bash").stdout
    for name, value in {
        "_FIDS_COMPLETE": "bash_complete",
        "COMP_WORDS": "fids ana",
        "COMP_CWORD": "1",
    }.items():
        monkeypatch.setenv(name, value)
    assert "analyze" in fids().stdout
