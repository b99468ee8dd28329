from concurrent.futures import ThreadPoolExecutor
from datetime import UTC

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError, ReadTimeoutError

from agentcore_assistant.aws import Aws, failure_kind, utc_session
from agentcore_assistant.memory import NewRecord
from agentcore_assistant.protocol import Credentials
from agentcore_assistant.table import ConditionFailed, Table
from tests.support.processes import eventually


def credentials_of(cloud, actor):
    keys = cloud.client("sts").assume_role(
        RoleArn=f"arn:aws:iam::{cloud.account}:role/data",
        RoleSessionName=actor,
        Tags=[{"Key": "actor", "Value": actor}],
    )["Credentials"]
    return Credentials(
        access_key_id=keys["AccessKeyId"],
        secret_access_key=keys["SecretAccessKey"],
        session_token=keys["SessionToken"],
    )


def test_actors_share_one_client_and_each_signs_as_itself(cloud, monkeypatch):
    cloud.create_table("rows")
    session, made = cloud.session(), []
    create = session.client
    monkeypatch.setattr(session, "client", lambda *a, **k: made.append(a) or create(*a, **k))
    aws = Aws(session)
    tables = {a: Table(aws.acting_as(credentials_of(cloud, a)), "rows") for a in ("u1", "u2")}

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda actor: tables[actor].get(actor, "x"), ["u1", "u2"] * 6))
    assert len(made) == 1
    Table(aws, "rows").get("own", "x")

    signers = {
        (call.params["Key"]["pk"]["S"], call.principal.tags.get("actor"))
        for call in cloud.calls_to("GetItem")
    }
    assert signers == {("u1", "u1"), ("u2", "u2"), ("own", None)}


def test_a_call_with_one_attempt_is_not_sent_again_after_a_time_out(cloud):
    cloud.create_table("rows")
    cloud.faults.hold("ListTables")

    with pytest.raises(ReadTimeoutError) as late:
        Aws(cloud.session()).client("dynamodb", read_seconds=0.2, attempts=1).list_tables()

    assert failure_kind(late.value) == "timed_out"
    assert len(eventually(lambda: cloud.calls_to("ListTables"))) == 1


@pytest.mark.parametrize(
    ("code", "status", "kind"),
    [
        ("ThrottledException", 429, "throttled"),
        ("ThrottlingException", 400, "throttled"),
        ("ProvisionedThroughputExceededException", 400, "throttled"),
        ("SlowDown", 503, "throttled"),
        ("AccessDeniedException", 400, "denied"),
        ("ExpiredToken", 400, "denied"),
        ("UnauthorizedException", 401, "denied"),
        ("ServiceException", 500, "other"),
    ],
)
def test_errors_are_told_apart(code, status, kind):
    response = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}

    assert failure_kind(ClientError(response, "Operation")) == kind


def test_an_unreachable_service_is_neither_denied_nor_slow():
    assert failure_kind(EndpointConnectionError(endpoint_url="http://localhost")) == "other"


def test_rows_are_plain_values_and_a_failed_condition_shows_what_it_found(cloud):
    cloud.create_table("rows")
    table = Table(Aws(cloud.session()), "rows")
    table.put("p", "a#1", {"state": "new", "usd": 0.1, "parts": [1, {"x": 0.5}]})
    table.put("p", "b#1", {})

    row = table.update("p", "a#1", "ADD #usd :usd, #count :one", values={"usd": 0.2, "one": 1})
    with pytest.raises(ConditionFailed) as failed:
        table.put("p", "a#1", {}, condition="attribute_not_exists(#pk)")

    assert (row["usd"], row["count"], row["parts"]) == (0.3, 1, [1, {"x": 0.5}])
    assert failed.value.item == row
    assert list(table.query("p", "a#")) == [row]
    assert (table.delete("p", "a#1"), table.delete("p", "a#1")) == (row, {})


def test_a_utc_session_reads_the_same_moments_as_botocore(cloud):
    cloud.create_secret("dated", "as a number")
    cloud.create_bucket(f"dated-as-text-{cloud.account}")
    session = utc_session(cloud.region)
    ours = session.client("secretsmanager", aws_access_key_id="admin", aws_secret_access_key="x")
    created = ours.describe_secret(SecretId="dated")["CreatedDate"]
    assert created.tzinfo is UTC
    assert (
        created == cloud.client("secretsmanager").describe_secret(SecretId="dated")["CreatedDate"]
    )
    assert (
        session.client("s3").list_buckets()["Buckets"]
        == cloud.client("s3").list_buckets()["Buckets"]
    )


def test_a_utc_session_reads_the_same_records_as_botocore(cloud, data):
    data.memory.create_records([NewRecord("Leeks"), NewRecord("파", "fact")], token="t")
    keys = {"aws_access_key_id": "admin", "aws_secret_access_key": "x"}
    clients = (
        utc_session(cloud.region).client("bedrock-agentcore", **keys),
        cloud.client("bedrock-agentcore"),
    )
    scope = {"memoryId": data.memory.settings.id, "namespacePath": "/", "maxResults": 1}
    for operation, request in (
        ("list_memory_records", scope),
        ("retrieve_memory_records", scope | {"searchCriteria": {"searchQuery": "leeks"}}),
    ):
        ours, theirs = (getattr(client, operation)(**request) for client in clients)
        assert ours["memoryRecordSummaries"]
        assert ours | {"ResponseMetadata": None} == theirs | {"ResponseMetadata": None}
