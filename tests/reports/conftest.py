from pathlib import Path

import pytest

from tests.commands import fids_json
from tests.tools import need_pango


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    need_pango()
    done = fids_json("demo", tmp_path_factory.mktemp("demo") / "case")
    return done | {name: Path(done[name]) for name in ("case", "html", "pdf")}
