import aws_cdk as cdk
import pytest
from aws_cdk import aws_bedrockagentcore as official
from aws_cdk import aws_kms as kms

from agentcore_assistant.settings.inbox import AllowanceSettings, BotSettings, WorkerSettings
from agentcore_assistant.settings.models import TokenPrices
from agentcore_constructs import AgentArtifact, AgentRuntime, Allowance
from tests.support.ingress import RUNTIME_ARN, environment_of, new_bot, new_inbox, properties_of
from tests.support.synth import (
    actions_of,
    logical_id,
    new_app,
    new_stack,
    only,
    statements_allowing,
    template_of,
)

IMAGE = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/agent:1"
INVOKE = "bedrock-agentcore:InvokeAgentRuntime"


def our_runtime(stack):
    return AgentRuntime(stack, "Agent", artifact=AgentArtifact.from_image_uri(IMAGE))


def official_runtime(stack):
    artifact = official.AgentRuntimeArtifact.from_image_uri(IMAGE)
    return official.Runtime(stack, "Agent", agent_runtime_artifact=artifact)


def imported_runtime(stack):
    return AgentRuntime.from_arn(stack, "Agent", RUNTIME_ARN)


@pytest.mark.parametrize("make_runtime", [our_runtime, official_runtime, imported_runtime])
def test_the_worker_may_invoke_its_runtime_with_the_endpoint_and_no_other(make_runtime):
    stack = new_stack()
    inbox = new_inbox(stack, runtime=make_runtime(stack))
    template = template_of(stack)

    arn = WorkerSettings.from_environment(environment_of(template, inbox.worker)).runtime_arn
    (statement,) = statements_allowing(template, inbox.worker.role, INVOKE)
    assert statement["Resource"] == [arn, f"{arn}/runtime-endpoint/DEFAULT"]


@pytest.mark.parametrize("seconds", [10, 120, 840])
def test_time_limits_nest(seconds):
    stack = new_stack()
    inbox = new_inbox(stack, turn_timeout=cdk.Duration.seconds(seconds))
    template = template_of(stack)

    turn = WorkerSettings.from_environment(environment_of(template, inbox.worker)).turn_seconds
    worker = properties_of(template, inbox.worker.function)["Timeout"]
    assert seconds == turn < worker < properties_of(template, inbox.queue)["VisibilityTimeout"]
    assert worker <= 900


@pytest.mark.parametrize("seconds", [9, 841])
def test_a_turn_timeout_that_lambda_cannot_hold_is_refused(seconds):
    with pytest.raises(ValueError, match=f"turn_timeout is {seconds} seconds.*10 to 840"):
        new_inbox(new_stack(), turn_timeout=cdk.Duration.seconds(seconds))


def test_the_worker_takes_one_message_and_knows_when_the_queue_gives_up():
    stack = new_stack()
    inbox = new_inbox(stack)
    template = template_of(stack)

    source = only(template, "AWS::Lambda::EventSourceMapping")["Properties"]
    assert source["BatchSize"] == 1
    assert source["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    queue = properties_of(template, inbox.queue)
    settings = WorkerSettings.from_environment(environment_of(template, inbox.worker))
    assert queue["RedrivePolicy"]["maxReceiveCount"] == settings.max_receives
    assert queue["FifoQueue"]
    assert properties_of(template, inbox.dead_letter_queue)["FifoQueue"]


def test_the_table_outlives_the_stack_but_not_a_failed_first_deploy():
    stack = new_stack()
    inbox = new_inbox(stack)
    table = template_of(stack)["Resources"][logical_id(inbox.table)]

    assert (table["DeletionPolicy"], table["UpdateReplacePolicy"]) == (
        "RetainExceptOnCreate",
        "Retain",
    )


def test_without_a_bot_the_worker_reads_no_secret_and_assumes_no_role():
    stack = new_stack()
    inbox = new_inbox(stack)
    template = template_of(stack)

    services = {action.split(":")[0] for action in actions_of(template, inbox.worker.role)}
    assert services == {"bedrock-agentcore", "dynamodb", "logs", "sqs"}
    assert BotSettings.if_present(environment_of(template, inbox.worker)) is None


def test_a_customer_key_is_usable_only_through_the_table():
    stack = new_stack()
    inbox = new_inbox(stack, bot=new_bot(stack), encryption_key=kms.Key(stack, "Key"))

    (statement,) = statements_allowing(template_of(stack), inbox.worker.role, "kms:Decrypt")
    assert statement["Condition"]["StringEquals"]["kms:ViaService"].startswith("dynamodb.")


def test_a_runtime_in_another_stack_exports_nothing_that_changes_with_each_deploy():
    app = new_app()
    agents, chat = new_stack(app, "Agents"), new_stack(app, "Chat")
    new_inbox(chat, runtime=our_runtime(agents))

    exported = str(template_of(agents)["Outputs"])
    assert "AgentRuntimeArn" in exported
    assert "AgentRuntimeVersion" not in exported


def test_the_allowance_is_on_by_default_and_prices_the_named_models():
    stack = new_stack()
    haiku = "global.anthropic.claude-haiku-5-5"
    inbox = new_inbox(stack, model_ids=[haiku, "vendor.unheard-of-v1"])

    settings = AllowanceSettings.from_environment(environment_of(template_of(stack), inbox.worker))
    assert settings.chat_usd == Allowance().chat_usd
    assert list(settings.prices) == [haiku]
    assert settings.prices[haiku].output == 0.5 < settings.unknown_model_prices.output


def test_one_model_id_is_not_taken_for_a_list_of_letters():
    with pytest.raises(ValueError, match="not a list"):
        new_inbox(new_stack(), model_ids="global.anthropic.claude-haiku-5-5")


@pytest.mark.parametrize(
    "props",
    [{"chat_usd": 0}, {"total_usd": float("nan")}, {"chat_turns": 1.5}, {"total_turns": "9"}],
)
def test_an_allowance_that_caps_nothing_or_everything_is_refused(props):
    with pytest.raises(ValueError, match=f"Allowance {next(iter(props))} is .* above 0"):
        Allowance(**props)


def test_a_runtime_in_another_region_is_refused_at_synthesis_or_else_by_cloudformation():
    with pytest.raises(ValueError, match="Deploy this stack to eu-west-1"):
        new_inbox(new_stack(env=cdk.Environment(region="us-east-1")))

    anywhere = new_stack()
    new_inbox(anywhere)
    (rule,) = (body for name, body in template_of(anywhere)["Rules"].items() if "Region" in name)
    assert rule["Assertions"][0]["Assert"] == {"Fn::Equals": [{"Ref": "AWS::Region"}, "eu-west-1"]}


@pytest.mark.parametrize("key", ["us.amazon.nova-pro-v1:0", "amazon.nova-pro-v1:0"])
def test_the_allowance_takes_prices_for_an_unlisted_model(key):
    prices = TokenPrices(input=0.8, output=3.2)
    environment = (
        Allowance(prices={key: prices})._settings(["us.amazon.nova-pro-v1:0"]).to_environment()
    )
    assert (
        AllowanceSettings.from_environment(environment).prices["us.amazon.nova-pro-v1:0"] == prices
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [("email.py", "standard module"), ("my-app.py", "identifier"), ("app.txt", "Python file")],
)
def test_a_channel_that_the_worker_could_not_import_is_refused(tmp_path, name, cause):
    (tmp_path / name).touch()
    with pytest.raises(ValueError, match=cause):
        new_inbox(new_stack()).add_channel(tmp_path / name)
