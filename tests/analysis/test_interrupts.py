import signal
import subprocess
import sys

import pytest

from forensic_ids import Case
from tests.analysis.tables import flows, saved
from tests.commands import fids, new_case

CTRL_C_WHILE_TRAINING = """
import signal, xgboost
from forensic_ids.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
real = xgboost.Booster.update
def interrupted(*arguments, **options):
    signal.raise_signal(signal.SIGINT)
    return real(*arguments, **options)
xgboost.Booster.update = interrupted
main()
"""


@pytest.mark.slow
def test_ctrl_c_inside_xgboost_exits_130_and_loses_nothing(tmp_path):
    case = new_case(tmp_path / "case", saved(tmp_path / "reference.csv", flows(1)))
    command = [sys.executable, "-c", CTRL_C_WHILE_TRAINING, "analyze", "--case", case]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (130, False)
    assert Case(case).analyze().models


@pytest.mark.parametrize("instead", [RuntimeError("Query interrupted"), None])
def test_ctrl_c_that_a_library_turns_into_something_else(tmp_path, monkeypatch, instead):
    def status(case):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if instead:
                raise instead from None

    monkeypatch.setattr(Case, "status", status)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        fids("status", "--case", new_case(tmp_path / "case"), exits=130)
    finally:
        signal.signal(signal.SIGINT, before)
