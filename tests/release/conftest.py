"""Puts what each released format stored into today's Sprout.

Commit 78ef2ae saved the files in v1/, and b285860 those in v2/, running on the stand-ins. They are
never edited.
"""

import json
from datetime import datetime

import pytest

from agentcore_local.cloud import Cloud
from tests.support.release import ACCOUNT, V1, V2, Release


@pytest.fixture(scope="module", autouse=True)
def _warm(warm_starts):
    pass


@pytest.fixture(params=[V1, V2], ids=lambda folder: folder.name)
def samples(request):
    return request.param


@pytest.fixture
def clock(clock, samples):
    """Starts at the moment when the samples were saved."""
    saved_at = datetime.fromisoformat(json.loads((samples / "stored.json").read_text())["saved_at"])
    clock.advance((saved_at - clock.now()).total_seconds())
    return clock


@pytest.fixture
def cloud(clock, monkeypatch):
    """Has the samples' account, which the names of schedules depend on."""
    with Cloud(clock, account=ACCOUNT) as cloud:
        monkeypatch.setenv("AWS_ENDPOINT_URL", cloud.url)
        yield cloud


@pytest.fixture
def release(sprout, samples):
    return Release(sprout, samples)
