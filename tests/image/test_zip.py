"""Sprout with `-c artifact=zip`, for ARM64 and for this machine. Run by `make test-image`."""

import json
import sys
from dataclasses import replace
from zipfile import ZipFile

from agentcore_local.deployment import Assembly, LocalDeployment
from agentcore_local.server import free_port
from tests.image.turn import agent_environment, complete_a_turn
from tests.support.assets import zips_of
from tests.support.iam.platform import platform_accesses
from tests.support.iam.policies import Policies
from tests.support.processes import BUILD, serving
from tests.support.synth import only

AARCH64 = b"\xb7\x00"


def agent_zip(assembly):
    template = json.loads((assembly / "Sprout.template.json").read_text())
    runtime = only(template, "AWS::BedrockAgentCore::Runtime")["Properties"]
    code = runtime["AgentRuntimeArtifact"]["CodeConfiguration"]
    return zips_of(assembly)[code["Code"]["S3"]["Prefix"]], code["EntryPoint"][0]


def test_the_zip_completes_a_turn_with_nothing_but_the_standard_library(cloud, tmp_path):
    archive, entry_point = agent_zip(BUILD / "host-zip")
    with ZipFile(archive) as zipped:
        zipped.extractall(tmp_path / "task")
    port = free_port()
    environment = agent_environment(cloud, port)
    command = [sys.executable, "-S", "-B", tmp_path / "task" / entry_point]

    with serving(command, port, tmp_path / "log", env=environment, cwd="/"):
        complete_a_turn(cloud, environment)


def test_the_role_can_load_the_zip_and_no_other_asset(cloud, telegram, simulator):
    sprout = LocalDeployment(Assembly.read(BUILD / "arm-zip"), cloud, telegram)
    policies, accesses = Policies.of(sprout.template), platform_accesses(sprout)
    (load,) = (access for access in accesses if access.action == "s3:GetObject")
    bucket = load.resource.partition("/")[0]
    assets = [replace(load, resource=f"{bucket}/{key}") for key in zips_of(BUILD / "arm-zip")]

    assert simulator.denied(policies, accesses) == []
    assert simulator.allowed(policies, assets) == [load]
    granted = {
        action for statement in policies.identity[load.caller] for action in statement["Action"]
    }
    needed = {access.action for access in accesses if access.caller == load.caller}
    assert granted - needed == {"bedrock:InvokeModelWithResponseStream"}


def test_every_library_in_the_zips_for_aws_is_for_arm():
    archives = zips_of(BUILD / "arm-zip").values()

    assert len(archives) == 2
    for archive in archives:
        with ZipFile(archive) as zipped:
            libraries = [name for name in zipped.namelist() if name.endswith(".so")]
            assert {zipped.read(name)[18:20] for name in libraries} == {AARCH64}
