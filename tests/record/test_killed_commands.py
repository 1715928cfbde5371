"""Real commands, killed at random moments and run at once. FIDS_THOROUGH=1 makes it 200 kills."""

import itertools
import os
import random
import subprocess
import sys
import time

import pytest

from forensic_ids import Case, verify
from forensic_ids.simulation import simulate_capture, simulate_reference
from tests.commands import fids

pytestmark = pytest.mark.slow

THOROUGH = bool(os.environ.get("FIDS_THOROUGH"))
KILLS = 200 if THOROUGH else 5
START_UP = 0.5  # seconds that a new process takes beyond the same command run in this one
MOST_TRIES = 5 if THOROUGH else 1


def evidence_in(folder):
    folder.mkdir()
    simulate_capture(folder / "office.pcap", seed=1, attacks=("port_scan",), minutes=20, hosts=2)
    if THOROUGH:
        simulate_reference(folder / "reference.csv", seed=1)
        (folder / "large.bin").write_bytes(random.Random(0).randbytes(60_000_000))
    return folder


def commands(folder, evidence):
    """Each with the file that it refuses to make twice, if there is one."""
    case = ["--case", folder / "case"]
    yield ["case", "init", folder / "case", "--examiner", "Examiner"], folder / "case/ledger.sqlite"
    yield ["evidence", "add", evidence, *case], None
    yield ["analyze", *case], None
    yield ["report", "--format", "both" if THOROUGH else "html", *case], None
    yield ["export", "bundle", "-o", folder / "case.zip", *case], folder / "case.zip"
    yield ["export", "flows", "-o", folder / "flows.csv", *case], folder / "flows.csv"


def launch(arguments):
    command = [sys.executable, "-m", "forensic_ids", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def killed(arguments, after):
    process = launch(arguments)
    try:
        _, errors = process.communicate(timeout=after)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
        return True
    assert process.returncode == 0, errors
    return False


def results(folder):
    entry = next(e for e in Case(folder / "case").entries() if e.action == "analysis")
    return {name: file.sha256 for name, file in entry.inputs.items()}


def test_kills_at_random_moments_lose_nothing(tmp_path):
    evidence, chance, takes = evidence_in(tmp_path / "in"), random.Random(1), []
    for arguments, _ in commands(tmp_path / "0", evidence):
        began = time.monotonic()
        fids(*arguments)
        takes.append(START_UP + time.monotonic() - began)
    kills = 0
    for folder in (tmp_path / str(number) for number in itertools.count(1)):
        for (arguments, product), seconds in zip(commands(folder, evidence), takes, strict=True):
            for _ in range(MOST_TRIES):
                if (product and product.exists()) or kills == KILLS:
                    break
                if not killed(arguments, chance.uniform(0.1, 1) * seconds):
                    break
                kills += 1
                if (folder / "case/ledger.sqlite").exists():
                    verify(folder / "case").require()
            if not (product and product.exists()):
                fids(*arguments)
        verify(folder / "case").require()
        verify(folder / "case.zip").require()
        assert results(folder) == results(tmp_path / "0")
        assert (folder / "flows.csv").read_bytes() == (tmp_path / "0/flows.csv").read_bytes()
        if kills == KILLS or not THOROUGH:
            break
    assert kills


def test_eight_different_commands_at_once(tmp_path):
    case, evidence = tmp_path / "case", evidence_in(tmp_path / "in")
    for arguments, _ in itertools.islice(commands(tmp_path, evidence), 3):
        fids(*arguments)
    running = [
        launch([*arguments, "--case", case])
        for arguments in (
            ["analyze", "--seed", 7],
            ["report", "--format", "html"] if THOROUGH else ["log"],
            ["evidence", "add", evidence],
            ["case", "note", "meanwhile"],
            ["case", "checkpoint", "-o", tmp_path / "checkpoint.json"],
            ["export", "bundle", "-o", tmp_path / "case.zip"],
            ["export", "ledger", "-o", tmp_path / "ledger.jsonl"],
            ["verify"],
        )
    ]
    errors = [process.communicate()[1] for process in running]
    assert [process.returncode for process in running] == [0] * 8, errors
    verify(case, checkpoint=tmp_path / "checkpoint.json").require()
    verify(tmp_path / "case.zip").require()
