import json
import threading
from types import SimpleNamespace

import pytest

from agentcore_assistant.handlers import log_retention
from agentcore_assistant.handlers.custom_resource import CustomResource, DeployFailure
from agentcore_assistant.telemetry import Telemetry
from agentcore_local.server import LoopbackServer, Response

TELEMETRY = Telemetry("test")
GROUP = "/aws/bedrock-agentcore/runtimes/agent-0123456789-DEFAULT"
IDS = {"StackId": "stack", "RequestId": "request", "LogicalResourceId": "Resource"}


@pytest.fixture
def send():
    """Invoke a handler as CloudFormation does, and return its answer."""
    requests, statuses = [], []

    def receive(request):
        requests.append(request)
        return Response(statuses.pop(0) if statuses else 200)

    def send(handler, kind, properties=None, physical_id=None, seconds=60, refusals=()):
        statuses.extend(refusals)
        event = {"RequestType": kind, "ResponseURL": f"{server.url}/a%7Cb?Signature=x%2B", **IDS}
        event |= {"ResourceProperties": {"ServiceToken": "arn", **(properties or {})}}
        event |= {"PhysicalResourceId": physical_id} if physical_id else {}
        handler(event, SimpleNamespace(get_remaining_time_in_millis=lambda: seconds * 1000))
        request = requests[-1]
        assert (request.method, request.target) == ("PUT", "/a%7Cb?Signature=x%2B")
        assert request.headers["Content-Type"] == ""
        assert len(request.body) <= 4096
        assert not statuses
        return json.loads(request.body)

    server = LoopbackServer(receive)
    yield send
    server.close()


def failing(error):
    def fail(_):
        raise error

    return fail


def test_the_physical_id_survives_an_update_so_that_no_delete_follows(send):
    applied, removed = [], []
    handler = CustomResource(TELEMETRY, applied.append, removed.append)

    created = send(handler, "Create", {"url": "a"})
    updated = send(handler, "Update", {"url": "b"}, created["PhysicalResourceId"])
    deleted = send(handler, "Delete", {"url": "b"}, updated["PhysicalResourceId"])

    assert created == updated == deleted
    assert created.items() >= {"Status": "SUCCESS", **IDS}.items()
    assert [properties["url"] for properties in applied + removed] == ["a", "b", "b"]


def test_a_failed_create_says_why_and_its_rollback_removes_nothing(send):
    removed = []
    error = DeployFailure("The token is wrong. " + "🙂" * 5000)
    handler = CustomResource(TELEMETRY, failing(error), removed.append)

    created = send(handler, "Create")
    deleted = send(handler, "Delete", physical_id=created["PhysicalResourceId"])

    assert (created["Status"], deleted["Status"], removed) == ("FAILED", "SUCCESS", [])
    assert created["Reason"].startswith("The token is wrong.")


def test_an_unexpected_error_is_answered_without_its_message(send, capsys):
    answer = send(CustomResource(TELEMETRY, failing(KeyError("123:secret"))), "Update", {}, "same")

    assert (answer["Status"], answer["PhysicalResourceId"]) == ("FAILED", "same")
    assert "KeyError" in answer["Reason"]
    assert "secret" not in answer["Reason"] + capsys.readouterr().out


def test_a_failure_never_blocks_a_delete(send):
    handler = CustomResource(TELEMETRY, print, failing(RuntimeError()))

    assert send(handler, "Delete", physical_id="Resource")["Status"] == "SUCCESS"


def test_work_that_hangs_is_answered_before_lambda_stops_it(send):
    release = threading.Event()
    answer = send(CustomResource(TELEMETRY, lambda _: release.wait()), "Create", seconds=5.01)
    release.set()

    assert answer["Status"] == "FAILED"
    assert "did not finish" in answer["Reason"]


def test_the_answer_is_sent_again_after_a_server_error(send):
    answer = send(CustomResource(TELEMETRY, lambda _: None), "Create", refusals=[503])

    assert answer["Status"] == "SUCCESS"


def retention_in(cloud):
    (group,) = cloud.client("logs").describe_log_groups()["logGroups"]
    return group["logGroupName"], group.get("retentionInDays")


@pytest.mark.parametrize("exists", [True, False])
def test_retention_is_set_whether_or_not_the_runtime_made_the_group_first(send, cloud, exists):
    if exists:
        cloud.client("logs").create_log_group(logGroupName=GROUP)
    handler = log_retention.create_handler({}, cloud.session())
    properties = {"log_group_name": GROUP, "days": "30"}

    answer = send(handler, "Create", properties)
    assert (answer["Status"], answer["PhysicalResourceId"]) == ("SUCCESS", GROUP)
    send(handler, "Delete", properties, GROUP)
    assert retention_in(cloud) == (GROUP, 30)
    send(handler, "Update", {"log_group_name": GROUP}, GROUP)
    assert retention_in(cloud) == (GROUP, None)


@pytest.mark.parametrize("operation", ["CreateLogGroup", "PutRetentionPolicy"])
def test_a_log_group_that_the_runtime_is_creating_is_waited_for(send, cloud, clock, operation):
    cloud.faults.fail(operation, "OperationAbortedException", times=2)
    handler = log_retention.create_handler({}, cloud.session(), clock)

    answer = send(handler, "Create", {"log_group_name": GROUP, "days": "30"})

    assert (answer["Status"], retention_in(cloud)) == ("SUCCESS", (GROUP, 30))


def test_a_denial_by_aws_reaches_whoever_deploys(send, cloud):
    cloud.faults.fail("PutRetentionPolicy", "AccessDeniedException")
    handler = log_retention.create_handler({}, cloud.session())

    answer = send(handler, "Create", {"log_group_name": GROUP, "days": "30"})

    assert answer["Status"] == "FAILED"
    assert "AccessDeniedException" in answer["Reason"]
