import gc
import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from xdist.scheduler import LoadGroupScheduling

from agentcore_local.clock import Clock
from agentcore_local.offline import go_offline
from tests.support.direct_calls import call_clouds_directly
from tests.support.shortcuts import speed_up_botocore, speed_up_moto

# The slow suites, which run only when named. The Makefile has a target for each.
collect_ignore = [
    "chat",
    "cli",
    "deploy",
    "engines",
    "examples",
    "faults",
    "features",
    "image",
    "install",
    "permissions",
    "release",
    "validators",
]

go_offline(os.environ)
speed_up_botocore()
speed_up_moto()
call_clouds_directly()
# botocore's models make each full collection slow, and its clients set off one after another.
gc.set_threshold(100_000, 20, 50)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


class _ByGroupOrFile(LoadGroupScheduling):
    """Keeps a file's tests on one worker, so that what they share is made once."""

    def _split_scope(self, nodeid):
        return super()._split_scope(nodeid).partition("::")[0]


def pytest_xdist_make_scheduler(config, log):
    return _ByGroupOrFile(config, log) if config.getvalue("dist") == "loadgroup" else None


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish():
    gc.freeze()  # The last collections would take seconds.


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def cloud(clock, monkeypatch):
    from agentcore_local.cloud import Cloud

    with Cloud(clock) as cloud:
        monkeypatch.setenv("AWS_ENDPOINT_URL", cloud.url)
        yield cloud


@pytest.fixture
def telegram(clock):
    from agentcore_local.telegram import Telegram

    with Telegram(clock) as telegram:
        yield telegram


@pytest.fixture(scope="session")
def sprout_out(tmp_path_factory):
    """Sprout's cloud assembly, synthesized once for all workers."""
    from tests.support.sprout import synthesize_once

    own = tmp_path_factory.getbasetemp()
    return synthesize_once(own.parent if "PYTEST_XDIST_WORKER" in os.environ else own)


@pytest.fixture(scope="session")
def agents_parent():
    from tests.support.forked_agents import Parent

    parent = Parent()
    yield parent
    parent.close()


@pytest.fixture(scope="module")
def warm_starts(agents_parent):
    """Forks each agent from a process that has done its imports, in place of a full start."""
    from agentcore_local.runtimes import Processes

    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux":
            patch.setattr(Processes, "_spawn", lambda *given: agents_parent.spawn(*given))
        yield


@pytest.fixture(scope="session")
def simulator():
    from tests.support.iam.simulator import Simulator

    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def sprout(sprout_out, cloud, telegram, simulator):
    """Sprout, deployed. Every AWS call that it makes is judged when the test ends."""
    from tests.support.sprout import deployed

    with deployed(sprout_out, cloud, telegram, simulator) as sprout:
        sprout.schedules.cancel_all()
        yield sprout
