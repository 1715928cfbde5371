import pytest

from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.synthesis.synthesize import synthesize
from tests.synthesis.flows import flows


@pytest.fixture(scope="session")
def train():
    return flows()


@pytest.fixture(scope="session")
def held_out():
    return flows((750, 350, 150), seed=1)


@pytest.fixture(scope="session")
def synthetic(train):
    return synthesize(train, SynthesisSettings(), seed=0)
