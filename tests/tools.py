"""Outside programs. A test that needs one is skipped where it is absent, and CI has them all."""

import shutil
import subprocess

import pytest

from forensic_ids.errors import NotPossibleError
from forensic_ids.reporting.typesetting import pdf_library


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def need_pango():
    try:
        pdf_library()
    except NotPossibleError:
        pytest.skip("Pango is not installed")


def tool(*command):
    need(command[0])
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
