"""The run-time package by itself, from a git URL. Run by `make test-install`."""

import tomllib

import pytest

from tests.support import ROOT
from tests.support.processes import run

pytestmark = pytest.mark.timeout(600)

# Lambda takes a zip of 50 MB directly, and 250 MB unpacked.
MAX_BYTES = 50 * 1024**2

PROGRAM = """
from agentcore_assistant.memory import MemoryClient
from agentcore_assistant.credentials import ActorCredentials
from agentcore_assistant.settings.memory import MemorySettings

agentcore = ActorCredentials.from_environment().session("ann").client("bedrock-agentcore")
memory = MemoryClient(MemorySettings.from_environment(), agentcore, "ann")
memory.record_turn("c1", "t1", "I keep bees.", "Noted.")
print(memory.restore("c1")[0].user)
"""


@pytest.fixture(scope="module")
def python(repository, install, tmp_path_factory):
    url = f"git+{repository.as_uri()}#subdirectory=runtime_image"
    return install(tmp_path_factory.mktemp("light"), url)


@pytest.fixture(scope="module")
def packages(python):
    (folder,) = python.parents[1].glob("lib/*/site-packages")
    return folder


def test_it_brings_none_of_our_other_packages_and_no_cdk(packages):
    ours = {path.name for path in packages.glob("agentcore_*") if not path.suffix}

    assert ours == {"agentcore_assistant"}
    assert not any((packages / name).exists() for name in ("aws_cdk", "constructs", "jsii"))


def test_it_fits_a_lambda_function(packages):
    assert sum(path.stat().st_size for path in packages.rglob("*")) < MAX_BYTES


def test_its_client_stores_a_turn_as_one_user(python, cloud, tmp_path):
    role = {"ACTOR_ROLE_ARN": f"arn:aws:iam::{cloud.account}:role/Users"}
    environment = cloud.environment() | cloud.memory.create().to_environment() | role

    assert "I keep bees." in run(python, "-c", PROGRAM, env=environment, cwd=tmp_path)


def test_it_has_the_version_of_the_main_distribution():
    main, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]["version"]
        for folder in (ROOT, ROOT / "runtime_image")
    )
    assert light == main
