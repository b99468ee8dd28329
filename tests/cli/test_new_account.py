"""What stops a first deploy in a new account, as `setup`, `deploy` and `doctor` meet it."""

import json
import re
from datetime import timedelta

import pytest
from botocore.utils import generate_login_cache_key
from click.testing import CliRunner

from agentcore_cli.group import assistant
from agentcore_local.calls import ServiceError
from agentcore_review import cost
from tests.support.account import Leftovers, Stack
from tests.support.sprout import MINUTE

UNATTENDED = ("--yes", "--token-file", "token.txt")
ATTENDED = ("--token-file", "token.txt", "--chat", 42, "--email", "me@example.com")
HAIKU, SONNET = "global.anthropic.claude-haiku-5-5", "global.anthropic.claude-sonnet-5-5"
OLDER = {
    "model_id": "global.anthropic.claude-haiku-4-5-20251001-v1:0",
    "vision_model_id": "global.anthropic.claude-sonnet-4-6",
}
OBSTACLES = [
    ({"verification": "pending"}, "not verified the account"),
    ({"verification": "blocked"}, "not verified the account"),
    ({"has_form": False}, "submit Anthropic's use case form"),
    ({"agreement": "PENDING"}, "agreement is pending"),
    ({"agreement": "NOT_AVAILABLE"}, "aws-marketplace:Subscribe"),
    ({"agreement": "ERROR"}, "payment method that AWS Marketplace accepts"),
    ({"closed": {"claude"}}, "closed to the account"),
    ({"has_token_quota": False}, "daily quota"),
]
AFTER_GRACE = OBSTACLES[2:6]
AGENT_QUOTA = "maxAgents limit exceeded (Service: BedrockAgentCoreControl, Status Code: 402)"
FAILED_EVENTS = [
    ("AWS::BedrockAgentCore::Memory", "DELETE_FAILED", "Memory is in transitional state CREATING"),
    ("AWS::BedrockAgentCore::Memory", "CREATE_FAILED", "Resource creation cancelled"),
    ("AWS::BedrockAgentCore::Runtime", "CREATE_FAILED", AGENT_QUOTA),
    ("AWS::CloudFormation::Stack", "CREATE_IN_PROGRESS", "User Initiated"),
    ("AWS::S3::Bucket", "CREATE_FAILED", "An earlier attempt"),
]


def fixes_in(output):
    return set(re.findall(r"Fix: (.*)", output))


def assert_nothing_was_made(project):
    assert not project.cloud.calls_to("CreateSecret")
    assert not project.cdk_runs("bootstrap")
    assert not project.answers


@pytest.fixture
def no_retries(monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)


def test_setup_calls_both_models(project, cloud):
    result = project.setup(*UNATTENDED)

    assert result.exit_code == 0, result.output
    assert [request["modelId"] for request in cloud.bedrock.requests] == [HAIKU, SONNET]
    assert not fixes_in(result.output)


@pytest.mark.parametrize(("state", "fix"), OBSTACLES)
def test_setup_stops_at_each_obstacle_with_its_own_fix(project, cloud, no_retries, state, fix):
    vars(cloud.model_access).update(state, grace=timedelta(0))
    project.cloudformation.bootstrap_version = None

    result = project.setup(*UNATTENDED)

    assert result.exit_code == 1
    [given] = fixes_in(result.output)
    assert fix in given
    assert_nothing_was_made(project)


def test_setup_warns_of_a_missing_form_while_calls_still_succeed(project, cloud):
    cloud.model_access.has_form = False

    result = project.setup(*UNATTENDED)

    assert result.exit_code == 0
    assert "may stop soon: this account has no use case form" in result.output


def test_closed_models_are_replaced_after_the_cost_is_shown(project, cloud):
    cloud.model_access.closed = {"5-5"}

    result = project.setup(*ATTENDED, typed="y\n")

    assert result.exit_code == 0, result.output
    assert project.answers.items() >= OLDER.items()
    assert f"a month costs about ${cost('cdk.out').usd:.2f} instead of" in result.output
    assert [request["modelId"] for request in cloud.bedrock.requests] == list(OLDER.values())


def test_only_the_closed_model_is_replaced(project, cloud):
    cloud.model_access.closed = {"sonnet-5-5"}

    assert project.setup(*UNATTENDED).exit_code == 0
    assert project.answers == {"vision_model_id": OLDER["vision_model_id"]}


def test_declining_the_older_models_stops_setup(project, cloud):
    cloud.model_access.closed = {"5-5"}

    assert project.setup(*ATTENDED, typed="n\n").exit_code == 1
    assert_nothing_was_made(project)


def test_a_model_that_the_owner_chose_is_not_replaced_unattended(project, cloud):
    cloud.model_access.closed = {"haiku-5-5"}

    assert project.setup(*UNATTENDED, "-c", f"model_id={HAIKU}").exit_code == 1


def test_a_replacement_stays_in_the_chosen_geography(project, cloud):
    cloud.model_access.closed = {"haiku-5-5"}
    project.saved.write_text(json.dumps({"model_id": HAIKU.replace("global", "eu")}))

    project.setup(*ATTENDED, typed="y\n")

    assert project.answers["model_id"] == OLDER["model_id"].replace("global", "eu")


def test_a_refused_model_does_not_hold_up_a_change_to_a_running_stack(project, cloud):
    project.start_running()
    cloud.model_access.verification = "blocked"

    assert project.setup("--yes", "--chat", 7).exit_code == 0


def test_credentials_that_may_only_deploy_are_enough(project, cloud):
    for operation in ("ConverseStream", "GetServiceQuota"):
        cloud.faults.fail(operation, "AccessDeniedException", times=None)

    result = project.setup(*UNATTENDED)

    assert result.exit_code == 0
    assert "quotas were not checked" in result.output


@pytest.mark.parametrize("code", ["L-F4575653", "L-81002DCC", "L-F83DDFE4"])
def test_a_quota_of_zero_stops_setup_with_the_remedy(project, cloud, code):
    cloud.quotas.values[code] = 0.0

    result = project.setup(*UNATTENDED)

    assert result.exit_code == 1
    assert code in result.output
    assert "Support case" in result.output
    assert_nothing_was_made(project)


def test_a_quota_with_no_value_of_the_accounts_own_is_the_default(project, cloud):
    cloud.faults.fail("GetServiceQuota", "NoSuchResourceException", times=None)

    assert "quota" not in project.setup(*UNATTENDED).output


def test_a_profile_from_aws_login_signs_the_requests(project, cloud, tmp_path):
    session = f"arn:aws:iam::{cloud.account}:user/owner"
    (tmp_path / "config").write_text(f"[default]\nlogin_session = {session}\n")
    token = {"accessKeyId": "signed-in", "secretAccessKey": "x", "sessionToken": "x"}
    token |= {"expiresAt": "2999-01-01T00:00:00Z", "accountId": cloud.account}
    cached = {"accessToken": token, "refreshToken": "x", "dpopKey": "x", "clientId": "x"}
    (tmp_path / f"{generate_login_cache_key(session)}.json").write_text(json.dumps(cached))
    environment = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
    environment |= {"AWS_CONFIG_FILE": "config", "AWS_LOGIN_CACHE_DIRECTORY": str(tmp_path)}

    arguments = ["setup", "--cdk", project.cdk, *UNATTENDED]
    result = CliRunner().invoke(assistant, arguments, env=environment)

    assert result.exit_code == 0, result.output
    assert {call.principal.name for call in cloud.calls} == {"signed-in"}


def failed_first_deploy(project, cloud):
    """It left a memory, a key, and a table that the app wants retained in any case."""
    resources = {
        "Memory": {"Type": "AWS::BedrockAgentCore::Memory"},
        "Key": {"Type": "AWS::KMS::Key"},
    }
    resources = {id: r | {"DeletionPolicy": "RetainExceptOnCreate"} for id, r in resources.items()}
    resources["Table"] = {"Type": "AWS::DynamoDB::Table", "DeletionPolicy": "Retain"}
    memory_id = cloud.memory.create_from({"Name": "Left", "EventExpiryDuration": 90})
    ids = {"Memory": cloud.memory.arn(memory_id), "Table": cloud.create_table("retained")}
    stack = Stack("Sprout", {"Resources": resources}, ids, [], "ROLLBACK_FAILED")
    stack.events = FAILED_EVENTS
    project.cloudformation.stacks.append(stack)
    return stack


def test_deploy_clears_a_failed_rollback_once_the_memory_can_be_deleted(project, cloud):
    stack, rest = failed_first_deploy(project, cloud), Leftovers(cloud)
    cloud.memory.status = "CREATING"
    project.meanwhile += [lambda: None, lambda: setattr(cloud.memory, "status", "ACTIVE")]

    result = project.deploy(*UNATTENDED, env={"CDK_FAILS": "deploy"})

    assert stack.status == "DELETE_COMPLETE", result.output
    assert (rest.memory_is_gone, rest.key_state) == (True, "PendingDeletion")
    assert cloud.client("dynamodb").list_tables()["TableNames"] == ["retained"]
    assert len(project.cdk_runs("deploy")) == 1


def test_a_deploy_that_rolls_back_gives_the_first_failure_and_its_remedy(project, cloud):
    def fail_once_cdk_has_run(_):
        if (project.folder / "failed").exists() and not project.cloudformation.stacks:
            project.cloudformation.stacks.append(
                Stack("Sprout", {}, status="ROLLBACK_FAILED", events=FAILED_EVENTS)
            )

    cloud.faults.on("DescribeStacks", fail_once_cdk_has_run)

    result = project.deploy(*UNATTENDED, env={"CDK_FAILS": "deploy"})

    assert result.exit_code == 1
    assert f"Runtime failed: {AGENT_QUOTA}. Open an AWS Support case" in result.output


def test_doctor_explains_a_failed_first_deploy(project, cloud):
    failed_first_deploy(project, cloud)

    result = project.run("doctor", "--stack", "Sprout")

    assert f"{AGENT_QUOTA}. Open an AWS Support case" in result.output


@pytest.mark.parametrize(("state", "fix"), OBSTACLES)
def test_doctor_gives_the_same_fixes(onlooker, no_retries, state, fix):
    vars(onlooker.cloud.model_access).update(state, grace=timedelta(0))

    result = onlooker.run("doctor", "--only", "models")

    [given] = fixes_in(result.output)
    assert fix in given
    assert result.exit_code == (0 if state.get("agreement") == "PENDING" else 1)


@pytest.mark.parametrize(("state", "fix"), AFTER_GRACE)
def test_doctor_says_wait_while_a_success_is_temporary(onlooker, state, fix):
    vars(onlooker.cloud.model_access).update(state)

    report = onlooker.passes("models")

    assert report.count("wait  models") == report.count(fix) == 2


def test_doctor_that_may_not_ask_about_access_trusts_only_a_late_success(doctor, cloud):
    cloud.faults.throw("GetUseCaseForModelAccess", ServiceError("AccessDenied"), times=None)
    assert "wait  models" in doctor.passes("models")

    cloud.clock.advance(16 * MINUTE)
    assert "2 passed" in doctor.passes("models")


def test_doctor_finds_a_quota_of_zero(doctor, cloud):
    assert "1 passed" in doctor.passes("quotas")

    cloud.quotas.values["L-3E5722B2"] = 0.0
    assert "0 for active sessions" in doctor.fails("quotas")
