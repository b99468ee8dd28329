"""The example's channel, from outside the package, with the real agent and under its policies."""

import json

import pytest

from agentcore_local.bedrock import ToolCall, prompt_text
from agentcore_local.deployment import Assembly, LocalDeployment
from examples.custom_channel import receiver
from tests.support import ROOT
from tests.support.iam.policies import Policies
from tests.support.iam.requests import accesses_of
from tests.support.sprout import DAY
from tests.support.synth import synthesize_for_local


@pytest.fixture(scope="module")
def assembly():
    out = synthesize_for_local(ROOT / "examples/custom_channel/app.py")
    return Assembly.read(out)


class App:
    """The user's side of the channel."""

    def __init__(self, deployment):
        self.deployment, self._cloud, self._count = deployment, deployment.cloud, 0
        function = deployment.template.at("Receiver/Function").properties
        session = self._cloud.session(function["Role"].rpartition("/")[2])
        variables = function["Environment"]["Variables"]
        self._receive = receiver.create_handler(variables, session, self._cloud.clock)

    def say(self, user, text, id=None):
        self._count += 1
        self._receive({"user": user, "id": id or str(self._count), "text": text}, None)
        self.deployment.drain()
        return self.replies()

    def replies(self):
        sqs, url = self._cloud.client("sqs"), self.deployment.template.at("Replies").ref
        found = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages", [])
        for message in found:
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return [tuple(json.loads(message["Body"]).values()) for message in found]

    def prompt_for(self, user, text):
        self.say(user, text)
        return prompt_text(self._cloud.bedrock.requests[-1])


@pytest.fixture
def app(assembly, cloud, telegram, simulator):
    deployment = LocalDeployment(assembly, cloud, telegram)
    yield App(deployment)
    assert simulator.denied(Policies.of(deployment.template), accesses_of(deployment)) == []


def test_a_user_is_remembered_until_they_ask_to_be_forgotten(app, cloud):
    cloud.bedrock.script("Noted.")
    assert app.say("ann", "I love quince.", id="first") == [("ann", "Noted.")]
    cloud.clock.advance(600)
    assert app.say("ann", "I love quince.", id="first") == []
    assert "quince" in app.prompt_for("ann", "What do I love?")
    assert "quince" not in app.prompt_for("ann_1", "What do I love?")

    app.say("ann", "/forget")
    assert app.say("ann", "/forget confirm")[0][1].startswith("Done.")
    assert "quince" not in app.prompt_for("ann", "What do I love?")


def test_a_reminder_arrives_on_the_channel_where_it_was_set(app, cloud):
    reminder = ToolCall("set_reminder", {"text": "Stretch", "in_minutes": 30})
    cloud.bedrock.script(reminder, "Set.", "Time to stretch.")
    assert app.say("ann", "Remind me to stretch") == [("ann", "Set.")]
    app.deployment.advance(DAY)
    assert app.replies() == [("ann", "Time to stretch.")]
