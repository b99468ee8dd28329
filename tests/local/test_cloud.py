"""The endpoint itself: recording, principals, faults, and the services that moto provides."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError, ConnectionClosedError

from agentcore_local.calls import Principal
from agentcore_local.cloud import Cloud

KEY = {"pk": {"S": "a"}, "sk": {"S": "b"}}


def assume(cloud, **options):
    arn = f"arn:aws:iam::{cloud.account}:role/Data"
    issued = cloud.client("sts").assume_role(RoleArn=arn, RoleSessionName="test", **options)
    return cloud.session(issued["Credentials"]["AccessKeyId"]).client("sts")


def test_a_call_is_recorded_with_the_parameters_that_boto3_was_given(cloud):
    cloud.create_table("table")
    item = KEY | {"data": {"B": b"\x00\xff"}}
    cloud.session("Worker").client("dynamodb").put_item(TableName="table", Item=item)
    [call] = cloud.calls_to("PutItem")
    assert (call.principal.name, call.service, call.error) == ("Worker", "dynamodb", None)
    assert call.params == {"TableName": "table", "Item": item}
    assert call.started < call.ended


def test_s3_operations_on_one_path_are_told_apart(cloud):
    s3, at = cloud.client("s3"), {"Bucket": cloud.create_bucket("files")}
    cloud.calls.clear()
    version = s3.put_object(**at, Key="u1/텃밭 a+b.md", Body=b"text")["VersionId"]
    assert s3.get_object(**at, Key="u1/텃밭 a+b.md")["Body"].read() == b"text"
    assert s3.head_object(**at, Key="u1/텃밭 a+b.md")["ContentLength"] == 4
    assert s3.list_objects_v2(**at, Prefix="u1/")["KeyCount"] == 1
    s3.list_object_versions(**at, Prefix="u1/")
    doomed = {"Objects": [{"Key": "u1/텃밭 a+b.md", "VersionId": version}]}
    s3.delete_objects(**at, Delete=doomed)
    with pytest.raises(s3.exceptions.NoSuchKey):
        s3.get_object(**at, Key="u1/텃밭 a+b.md")
    assert " ".join(call.operation for call in cloud.calls) == (
        "PutObject GetObject HeadObject ListObjectsV2 ListObjectVersions DeleteObjects GetObject"
    )
    assert cloud.calls[5].params["Delete"] == doomed
    assert cloud.calls[6].error == "NoSuchKey"


def test_assumed_credentials_carry_their_role_and_tags_until_they_expire(cloud, clock):
    sts = assume(cloud, Tags=[{"Key": "actor", "Value": "u1"}], DurationSeconds=900)
    sts.get_caller_identity()
    assert cloud.calls[-1].principal == Principal("Data", {"actor": "u1"})
    clock.advance(900)
    with pytest.raises(ClientError, match="ExpiredToken"):
        sts.get_caller_identity()


def test_each_cloud_starts_empty_and_frees_its_bucket_names():
    for _ in range(2):
        with Cloud() as cloud:
            assert cloud.client("dynamodb").list_tables()["TableNames"] == []
            cloud.create_table("table")
            cloud.create_bucket("taken")


def test_closing_one_cloud_leaves_the_objects_of_another(cloud):
    s3, place = cloud.client("s3"), {"Bucket": cloud.create_bucket("kept"), "Key": "file"}
    s3.put_object(**place, Body=b"text")
    with Cloud() as other:
        other.create_bucket("closed")
    assert s3.get_object(**place)["Body"].read() == b"text"


def test_a_handler_on_one_client_hears_nothing_of_another(cloud):
    """The tests' clients share their trees of handlers until one changes its own."""
    session, heard = cloud.session(), []
    first, second = session.client("sts"), session.client("sts")
    first.meta.events.register("before-call.sts", lambda **_: heard.append("call"))
    for client in (first, second, session.client("sts"), cloud.client("sts")):
        client.get_caller_identity()
    assert heard == ["call"]


def test_of_many_conditional_writes_exactly_one_wins(cloud):
    cloud.create_table("table")
    put = {"TableName": "table", "Item": KEY, "ConditionExpression": "attribute_not_exists(pk)"}
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(cloud.client("dynamodb").put_item, **put) for _ in range(8)]
    assert sum(attempt.exception() is None for attempt in attempts) == 1
    errors = {call.error for call in cloud.calls_to("PutItem")}
    assert errors == {None, "ConditionalCheckFailedException"}


def test_queue_visibility_and_deduplication_follow_the_clock(cloud, clock):
    sqs, at = cloud.client("sqs"), {"QueueUrl": cloud.create_queue("inbox.fifo")}
    message = {"MessageBody": "a", "MessageGroupId": "g", "MessageDeduplicationId": "1"}

    def received():
        batch = sqs.receive_message(**at, MaxNumberOfMessages=10, VisibilityTimeout=60)
        return len(batch.get("Messages", ()))

    sqs.send_message(**at, **message)
    sqs.send_message(**at, **message)
    assert (received(), received()) == (1, 0)
    clock.advance(301)
    sqs.send_message(**at, **message)
    assert received() == 2


def test_patterns_are_enforced_on_emulated_services_too(cloud):
    with pytest.raises(ClientError, match=r"ValidationException.*'Name'.*pattern"):
        cloud.client("scheduler").create_schedule_group(Name="has space")


def test_a_fault_hits_only_the_calls_that_it_names(cloud):
    secret = cloud.create_secret("token", "value")
    cloud.faults.fail("GetSecretValue", "InternalServiceError", skip=1, times=2)
    with ThreadPoolExecutor(1) as pool:
        for _ in range(4):
            pool.submit(cloud.client("secretsmanager").get_secret_value, SecretId=secret)
    errors = [call.error for call in cloud.calls_to("GetSecretValue")]
    assert errors == [None, "InternalServiceError", "InternalServiceError", None]


def test_a_fault_after_the_operation_leaves_its_effect(cloud):
    table = cloud.create_table("table")
    cloud.faults.disconnect("PutItem", after=True)
    with pytest.raises(ConnectionClosedError):
        cloud.client("dynamodb").put_item(TableName=table, Item=KEY)
    assert cloud.client("dynamodb").get_item(TableName=table, Key=KEY)["Item"] == KEY


def test_a_held_call_waits_for_its_release(cloud):
    release = cloud.faults.hold("GetCallerIdentity")
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(cloud.client("sts").get_caller_identity)
        with pytest.raises(TimeoutError):
            answer.result(0.05)
        release.set()
    assert answer.result()["Account"] == cloud.account


def test_a_stand_in_whose_response_breaks_the_model_is_caught(cloud):
    class Broken:
        def get_caller_identity(self, call):
            return {"Arn": "short"}

    cloud.serve("sts", Broken())
    with pytest.raises(ClientError, match="own response is invalid"):
        cloud.client("sts").get_caller_identity()


def test_a_private_cloud_refuses_credentials_without_its_token():
    with Cloud(private=True) as cloud:
        keys = {"aws_access_key_id": "admin", "aws_secret_access_key": "local"}
        outsider = cloud.session().client("bedrock-runtime", **keys)
        with pytest.raises(ClientError, match="UnrecognizedClientException"):
            outsider.converse(modelId="m", messages=[{"role": "user", "content": [{"text": "Hi"}]}])
        assert cloud.client("sts").get_caller_identity()["UserId"] == "admin"
