import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` takes the same time whether or not the real data is at hand."""
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    """Keys and remembered heads never touch the developer's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIDS_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("FIDS_PASSPHRASE", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real captures and data sets."""
    folder = Path(os.environ.get("FIDS_DATA", Path(__file__).parents[2] / "shared")).resolve()
    if not (folder / "formats").is_dir():
        pytest.skip(f"no real data in {folder}: set FIDS_DATA")
    return folder
