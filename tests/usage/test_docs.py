import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tools import need_pango
from tests.usage import command_reference

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?s)```(bash|python)\n(.*?)```\n(?:\n```text\n(.*?)```)?")
END_OF_BLOCK = "<end of block>"


def run_as_written(folder, page):
    """Run a page's `bash` or `python` blocks as one script, and check the excerpt after each.

    Blocks marked `sh` or `console` are not run: they install, or need a cluster or other evidence.
    """
    text = (ROOT / page).read_text()
    blocks = BLOCK.findall(text)
    assert text.count("```text") == sum(bool(excerpt) for _, _, excerpt in blocks)
    (kind,) = {kind for kind, _, _ in blocks}
    program, mark = {
        "bash": (["bash", "-euo", "pipefail", "-c"], f"echo '{END_OF_BLOCK}'\n"),
        "python": ([sys.executable, "-c"], f"print('{END_OF_BLOCK}')\n"),
    }[kind]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*program, mark.join(code for _, code, _ in blocks)],
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{page}\n{done.stdout}\n{done.stderr}"
    assert "Warning" not in done.stderr
    for (_, code, excerpt), printed in zip(blocks, done.stdout.split(END_OF_BLOCK), strict=True):
        assert is_excerpt(excerpt, printed), f"{page}: {code}\nprints this instead:\n{printed}"


def is_excerpt(excerpt, printed):
    """Spacing is free, and `…` stands for any cut."""
    pieces = (re.escape(" ".join(piece.split())) for piece in excerpt.split("…"))
    return re.search("".join(f"(?>.*?{piece})" for piece in pieces), " ".join(printed.split()))


def anchors(page):
    """Those that GitHub gives to the page's headings."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.slow
def test_the_readme_and_the_investigation_run_and_print_what_they_show(tmp_path):
    need_pango()
    for page in ("README.md", "docs/investigation.md", "docs/python.md"):
        run_as_written(tmp_path, page)
    assert (tmp_path / "office/reports/report-001.pdf").is_file()
    assert not (tmp_path / "other-side").exists()


def test_an_excerpt_must_have_the_same_words_in_the_same_order():
    assert is_excerpt("one\n  two … four", "zero one two three four five")
    assert not is_excerpt("one three", "one two three")
    assert not is_excerpt("three … one", "one two three")


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.page(), command_reference.__doc__


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_docs_list_every_file_that_verification_imports():
    section = (ROOT / "docs/verifying.md").read_text().split("## The code that decides")[1]
    plain, with_replay = section.split("\n## ")[0].split("With `--replay`")
    package, reached, waiting = ROOT / "forensic_ids", set(), ["api/verification.py"]
    while waiting:
        reached.add(name := waiting.pop())
        for node in ast.walk(ast.parse((package / name).read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("forensic_ids."):
                stem = node.module.removeprefix("forensic_ids.").replace(".", "/")
                named = {f"{stem}.py", *(f"{stem}/{it.name}.py" for it in node.names)}
                waiting += [it for it in named - reached if (package / it).is_file()]
        # The first is for --replay, and the second for `timestamp`.
        waiting = [
            it for it in waiting if it not in ("replay/replaying.py", "exports/timestamps.py")
        ]
    assert set(re.findall(r"`([\w/]+\.py)`", plain)) == reached
    replaying = {f"replay/{path.name}" for path in package.glob("replay/[a-z]*.py")}
    assert replaying <= set(re.findall(r"`([\w/]+\.py)`", with_replay))
