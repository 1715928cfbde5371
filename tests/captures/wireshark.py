"""Asking tshark."""

import shutil
import subprocess

import pytest

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")


def tshark(path, *fields, where="", settings=()):
    """The first occurrence of each field, for each packet."""
    command = ["tshark", "-n", "-r", path, "-Y", where, "-T", "fields", "-E", "occurrence=f"]
    command += [f"-e{field}" for field in fields] + [f"-o{setting}" for setting in settings]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.split("\t") for line in done.stdout.splitlines()]
