from pathlib import Path

import pytest

from tests.commands import fids_json


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    done = fids_json("demo", tmp_path_factory.mktemp("demo") / "case")
    return done | {name: Path(done[name]) for name in ("case", "html", "pdf")}
