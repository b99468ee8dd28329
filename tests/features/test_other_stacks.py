"""A guardrail, and the ingress in front of someone else's agent, each under its own policies."""

from pathlib import Path

import pytest

from agentcore_local.bedrock import BLOCKED
from agentcore_local.deployment import Assembly, LocalDeployment
from agentcore_local.runtimes import Function
from tests.support.iam.policies import Policies
from tests.support.iam.requests import accesses_of
from tests.support.photos import picture
from tests.support.sprout import DAY
from tests.support.synth import synthesize_for_local


@pytest.fixture(scope="module")
def stacks():
    out = synthesize_for_local(Path(__file__).with_name("other_stacks.py"))
    return {assembly.stack_name: assembly for assembly in Assembly.read_all(out)}


def deliver(deployment, *updates):
    for update in updates:
        assert deployment.post(update) == 200
        deployment.drain()


def test_a_guardrail_blocks_one_message_and_not_the_next(stacks, cloud, telegram, simulator):
    deployment, chat = LocalDeployment(stacks["Guarded"], cloud, telegram), telegram.chat(42)
    cloud.bedrock.blocked_words = {"nightshade"}
    deliver(deployment, chat.text("I love nightshade"), chat.text("And roses?"))
    assert telegram.texts(42) == [BLOCKED, "Scripted reply."]
    accesses = accesses_of(deployment)
    assert "bedrock:ApplyGuardrail" in {access.action for access in accesses}
    assert simulator.denied(Policies.of(deployment.template), accesses) == []


def test_any_agent_gets_messages_and_schedules_but_no_credentials(
    stacks, cloud, telegram, simulator
):
    payloads = []

    def echo(payload, _):
        payloads.append(payload)
        return {"result": f"You said {payload['prompt']}"}

    deployment = LocalDeployment(stacks["Foreign"], cloud, telegram, agent=Function(echo))
    chat = telegram.chat(42)
    deliver(deployment, chat.text("hello"), *chat.album([picture()], "look"), chat.text("/usage"))
    telegram.migrate(-42, -1001)
    deployment.advance(DAY)
    assert telegram.texts(42)[:2] == ["You said hello", "You said look"]
    assert telegram.texts(-1001) == ["You said Report"]
    assert not any(payload.get("credentials") for payload in payloads)
    assert simulator.denied(Policies.of(deployment.template), accesses_of(deployment)) == []
