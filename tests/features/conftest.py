import pytest


@pytest.fixture(scope="module", autouse=True)
def _warm(warm_starts):
    pass
