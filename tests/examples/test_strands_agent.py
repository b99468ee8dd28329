"""examples/strands_agent with the real Strands and AgentCore libraries. `make test-examples`."""

import json
import os

import boto3
import pytest

from agentcore_assistant.aws import Aws
from agentcore_assistant.credentials import ActorCredentials
from agentcore_assistant.settings.memory import MemorySettings
from examples.strands_agent import backend

ANN = "0a1b2c3d-0000-4000-8000-00000000000a"
BOB = "0a1b2c3d-0000-4000-8000-00000000000b"


@pytest.fixture
def example(deploy, cloud):
    example = deploy("strands_agent")
    [function] = (
        function.properties
        for function in example.template.resources("AWS::Lambda::Function")
        if function.properties["Handler"] == "backend.handler"
    )
    environ = function["Environment"]["Variables"]
    session = cloud.session(function["Role"].rpartition("/")[2])
    handle = backend.create_handler(environ, session)
    example.users = ActorCredentials.from_environment(environ, Aws(session))

    def post(user, body, conversation="c1"):
        """The event that API Gateway sends once it has verified a token."""
        event = {
            "requestContext": {"authorizer": {"jwt": {"claims": {"sub": user}}}},
            "pathParameters": {"conversation": conversation},
            "body": json.dumps(body),
        }
        return handle(event, None)

    example.post = post
    example.say = lambda user, text, *where: post(user, {"message": text}, *where)["body"]
    return example


def agent_of(actor, session, **config):
    from strands import Agent
    from strands.models import BedrockModel

    from agentcore_assistant.adapters.strands import ActorSessionManager

    memory = ActorSessionManager(MemorySettings.from_environment(), session, actor, "c1", **config)
    model = BedrockModel(
        model_id=os.environ["MODEL_ID"],
        guardrail_id=os.environ["GUARDRAIL_ID"],
        guardrail_version="DRAFT",
    )
    return Agent(model=model, session_manager=memory, callback_handler=None)


def test_every_route_needs_a_token_from_the_pool(example):
    [authorizer] = example.template.resources("AWS::ApiGatewayV2::Authorizer")
    [pool] = example.template.resources("AWS::Cognito::UserPool")
    [route] = example.template.resources("AWS::ApiGatewayV2::Route")

    assert (route.properties["AuthorizationType"], route.properties["AuthorizerId"]) == (
        "JWT",
        authorizer.ref,
    )
    assert authorizer.properties["JwtConfiguration"]["Issuer"].endswith(pool.ref)


def test_a_conversation_goes_on_where_it_stopped(example):
    assert json.loads(example.say(ANN, "I keep bees.")) == {"answer": "Scripted reply."}
    example.say(ANN, "How many hives?")

    assert "I keep bees." in example.prompt
    assert example.denied() == []


def test_a_new_conversation_recalls_what_was_extracted(example):
    example.say(ANN, "I keep bees.")
    example.wait_for_extraction()

    example.say(ANN, "Do I keep bees?", "c2")

    assert "I keep bees." in example.prompt
    assert example.denied() == []


def test_the_user_comes_from_the_token_and_not_from_the_body(example):
    example.say(ANN, "I keep bees in Lyon.")
    example.wait_for_extraction()

    example.post(BOB, {"message": "Where do I keep bees?", "actor": ANN})

    assert "Lyon" not in example.prompt
    assert example.denied() == []


@pytest.mark.parametrize(("body", "where"), [({}, "c1"), ([], "c1"), ({"message": "Hi"}, "a b")])
def test_a_malformed_request_is_told_the_right_form(example, body, where):
    assert example.post(ANN, body, where)["statusCode"] == 400


def test_what_the_guardrail_blocks_is_never_stored(example, cloud):
    cloud.bedrock.blocked_words = {"hunter2"}

    example.say(ANN, "My password is hunter2.")
    example.wait_for_extraction()

    assert "redacted" in example.stored()
    assert "hunter2" not in example.stored()
    assert example.denied() == []


def test_a_message_that_was_stored_at_once_is_redacted_by_deleting_it(example, cloud):
    cloud.bedrock.blocked_words = {"hunter2"}

    agent_of(ANN, example.users.session(ANN), batch_size=1)("My password is hunter2.")

    assert cloud.calls_to("DeleteEvent")
    assert "hunter2" not in repr(cloud.memory.events(example.variables["MEMORY_ID"]))
    assert example.denied() == []


def test_a_second_users_credentials_are_denied_every_call(example):
    agent_of(ANN, example.users.session(BOB))("I keep bees.")
    assert example.allowed_on_memory() == []


def test_the_agents_own_role_is_denied_every_call(example):
    agent_of(ANN, boto3.Session())("I keep bees.")
    assert example.allowed_on_memory() == []
