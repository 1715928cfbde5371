import pytest

from tests.record import building


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test is a machine of its own."""
    monkeypatch.setenv("FIDS_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("FIDS_EXAMINER", raising=False)
    return tmp_path / "home"


@pytest.fixture
def case(tmp_path):
    return building.finished(tmp_path)


@pytest.fixture
def empty(tmp_path):
    return building.Case.create(tmp_path / "case", examiner="Examiner").folder
