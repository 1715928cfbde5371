import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tools import need_pango
from tests.usage import command_reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_as_written(folder, *pages):
    """Run each block marked `bash` or `python`. Blocks marked `sh` install or need a cluster."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    programs = {"bash": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    printed = ""
    for page in pages:
        for kind, code in re.findall(r"(?s)```(bash|python)\n(.*?)```", (ROOT / page).read_text()):
            done = subprocess.run(
                [*programs[kind], code],
                cwd=folder,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
            assert "Warning" not in done.stderr
            printed += done.stdout
    return printed


def test_the_readme_and_the_first_case_run_as_written(tmp_path):
    need_pango()
    printed = run_as_written(tmp_path, "README.md", "docs/first-case.md", "docs/python.md")
    assert "Password guessing" in printed
    assert "verifies under a key that you trust" in printed
    assert list(tmp_path.glob("*/reports/*.pdf"))


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.page(), command_reference.__doc__


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
