"""What each type of resource becomes on the stand-ins. Other types get only a name."""

import json
import secrets
import uuid
from collections.abc import Callable, Mapping

from agentcore_local.cloud import Cloud
from agentcore_local.deployment.template import Resource

Attributes = Mapping[str, str]

_QUEUE_ATTRIBUTES = (
    "ContentBasedDeduplication",
    "DeduplicationScope",
    "FifoQueue",
    "FifoThroughputLimit",
    "MessageRetentionPeriod",
    "RedrivePolicy",
    "VisibilityTimeout",
)


def provision(cloud: Cloud, resource: Resource) -> Attributes:
    create = _CREATORS.get(resource.type)
    return create(cloud, resource) if create else {}


def _arn(cloud: Cloud, service: str, resource: str) -> str:
    return f"arn:aws:{service}:{cloud.region}:{cloud.account}:{resource}"


def _api(cloud: Cloud, api: Resource) -> Attributes:
    name = api.name.rpartition("-")[2]
    return {"Ref": name, "ApiEndpoint": f"https://{name}.execute-api.invalid"}


def _bucket(cloud: Cloud, bucket: Resource) -> Attributes:
    # Bucket names are global, in moto too.
    name = cloud.create_bucket(f"{bucket.name[-50:].lower()}-{cloud.account}")
    return {"Ref": name, "Arn": f"arn:aws:s3:::{name}"}


def _function(cloud: Cloud, function: Resource) -> Attributes:
    return {"Arn": _arn(cloud, "lambda", f"function:{function.name}")}


def _guardrail(cloud: Cloud, guardrail: Resource) -> Attributes:
    name = guardrail.name.rpartition("-")[2]
    arn = _arn(cloud, "bedrock", f"guardrail/{name}")
    return {"Ref": arn, "GuardrailArn": arn, "GuardrailId": name, "Version": "DRAFT"}


def _key(cloud: Cloud, key: Resource) -> Attributes:
    key_id = str(uuid.uuid5(uuid.NAMESPACE_URL, key.name))
    return {"Ref": key_id, "Arn": _arn(cloud, "kms", f"key/{key_id}")}


def _log_group(cloud: Cloud, group: Resource) -> Attributes:
    return {"Arn": _arn(cloud, "logs", f"log-group:{group.name}:*")}


def _memory(cloud: Cloud, memory: Resource) -> Attributes:
    memory_id = cloud.memory.create_from(memory.properties)
    arn = cloud.memory.arn(memory_id)
    return {"Ref": arn, "MemoryArn": arn, "MemoryId": memory_id}


def _queue(cloud: Cloud, queue: Resource) -> Attributes:
    given = {key: queue.properties[key] for key in _QUEUE_ATTRIBUTES if key in queue.properties}
    attributes = {key: v if isinstance(v, str) else json.dumps(v) for key, v in given.items()}
    name = queue.name + (".fifo" if given.get("FifoQueue") else "")
    url = cloud.client("sqs").create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
    return {"Ref": url, "QueueName": name, "Arn": _arn(cloud, "sqs", name)}


def _role(cloud: Cloud, role: Resource) -> Attributes:
    return {"Arn": f"arn:aws:iam::{cloud.account}:role/{role.name}"}


def _schedule(cloud: Cloud, schedule: Resource) -> Attributes:
    created = cloud.client("scheduler").create_schedule(
        **{"Name": schedule.name} | schedule.properties
    )
    return {"Arn": created["ScheduleArn"]}


def _schedule_group(cloud: Cloud, group: Resource) -> Attributes:
    created = cloud.client("scheduler").create_schedule_group(Name=group.name)
    return {"Arn": created["ScheduleGroupArn"]}


def _secret(cloud: Cloud, secret: Resource) -> Attributes:
    arn = cloud.create_secret(secret.name, secrets.token_hex(32))
    return {"Ref": arn, "Arn": arn}


def _table(cloud: Cloud, table: Resource) -> Attributes:
    schema, attributes = table.properties["KeySchema"], table.properties["AttributeDefinitions"]
    keys = {key["AttributeName"] for key in schema}
    key = table.properties.get("SSESpecification", {}).get("KMSMasterKeyId")
    encryption = {"Enabled": True, "SSEType": "KMS", "KMSMasterKeyId": key}
    created = cloud.client("dynamodb").create_table(
        TableName=table.name,
        KeySchema=schema,
        AttributeDefinitions=[
            attribute for attribute in attributes if attribute["AttributeName"] in keys
        ],
        BillingMode="PAY_PER_REQUEST",
        **({"SSESpecification": encryption} if key else {}),
    )
    return {"Arn": created["TableDescription"]["TableArn"]}


def _topic(cloud: Cloud, topic: Resource) -> Attributes:
    arn = cloud.client("sns").create_topic(Name=topic.name)["TopicArn"]
    return {"Ref": arn, "TopicArn": arn, "TopicName": topic.name}


_CREATORS: dict[str, Callable[[Cloud, Resource], Attributes]] = {
    "AWS::ApiGatewayV2::Api": _api,
    "AWS::Bedrock::Guardrail": _guardrail,
    "AWS::Bedrock::GuardrailVersion": lambda *_: {"Version": "1"},
    "AWS::BedrockAgentCore::Memory": _memory,
    "AWS::DynamoDB::Table": _table,
    "AWS::IAM::Role": _role,
    "AWS::KMS::Key": _key,
    "AWS::Lambda::Function": _function,
    "AWS::Logs::LogGroup": _log_group,
    "AWS::S3::Bucket": _bucket,
    "AWS::SNS::Topic": _topic,
    "AWS::SQS::Queue": _queue,
    "AWS::Scheduler::Schedule": _schedule,
    "AWS::Scheduler::ScheduleGroup": _schedule_group,
    "AWS::SecretsManager::Secret": _secret,
}
