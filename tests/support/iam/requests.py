"""From a recorded call to the authorizations that AWS makes for it, key use included.

Written from the Service Authorization Reference, with no look at the policies under test.
"""

import re
from dataclasses import replace

from agentcore_assistant.settings.data import INDEX_PREFIX
from agentcore_local.cloud import ADMIN
from tests.support.iam.simulator import Access

AGENTCORE = "bedrock-agentcore"
MEMORY_KEY_USE = ("Decrypt", "DescribeKey", "GenerateDataKey")


def accesses_of(deployment):
    """For every call but those of the test itself and of the operator."""
    translate = Translator(deployment)
    return [
        Access(call.principal.name, action, resource, _tags(call.principal) | context)
        for call in list(deployment.cloud.calls)
        if call.principal.name != ADMIN
        for action, resource, context in translate(call)
    ]


def _tags(principal):
    return {f"aws:PrincipalTag/{key}": value for key, value in principal.tags.items()}


class Translator:
    """A method for each service, which yields (action, resource, condition keys)."""

    def __init__(self, deployment):
        self._cloud = deployment.cloud
        self._by_name = {
            name: resource
            for resource in deployment.template.resources()
            for name in (resource.ref, resource.attribute("MemoryId"))
        }

    def __call__(self, call):
        return getattr(self, call.service.replace("-", "_"))(call, call.params)

    def _arn(self, service, resource):
        return f"arn:aws:{service}:{self._cloud.region}:{self._cloud.account}:{resource}"

    def _key_use(self, key, service, *operations):
        via = {"kms:ViaService": f"{service}.{self._cloud.region}.amazonaws.com"}
        for operation in operations if key else ():
            yield f"kms:{operation}", key, via

    def bedrock_agentcore(self, call, params):
        action = f"{AGENTCORE}:{call.operation}"
        if arn := params.get("agentRuntimeArn"):
            yield action, arn, {}
            yield action, f"{arn}/runtime-endpoint/{params.get('qualifier', 'DEFAULT')}", {}
            if "runtimeUserId" in params:
                yield f"{action}ForUser", arn, {}
            return
        memory = self._by_name[params["memoryId"]]
        for entry in params.get("records", [params]):
            keys = {name: entry.get(name) for name in ("actorId", "sessionId", "namespacePath")}
            keys["namespace"] = entry.get("namespace") or next(
                iter(entry.get("namespaces", ())), None
            )
            keys["sourceNamespace"] = next(iter(entry.get("sourceNamespaces", ())), None)
            yield action, memory.ref, {f"{AGENTCORE}:{k}": v for k, v in keys.items() if v}
        key = memory.properties.get("EncryptionKeyArn")
        yield from self._key_use(key, AGENTCORE, *MEMORY_KEY_USE)

    bedrock_agentcore_control = bedrock_agentcore

    def bedrock_runtime(self, call, params):
        if guardrail := params.get("guardrailConfig", params).get("guardrailIdentifier"):
            name = f"guardrail/{guardrail.rpartition('/')[2]}"
            yield "bedrock:ApplyGuardrail", self._arn("bedrock", name), {}
        if call.operation == "ApplyGuardrail":
            return
        suffix = {"Converse": "", "ConverseStream": "WithResponseStream"}[call.operation]
        action, region = f"bedrock:InvokeModel{suffix}", self._cloud.region
        scope, model = re.fullmatch(r"(global\.)?(anthropic\..*)", params["modelId"]).groups()
        profile = self._arn("bedrock", f"inference-profile/{params['modelId']}")
        through = {"bedrock:InferenceProfileArn": profile} if scope else {}
        yield action, f"arn:aws:bedrock:{region}::foundation-model/{model}", through
        if scope:
            yield action, profile, {}
            yield action, f"arn:aws:bedrock:::foundation-model/{model}", through

    def dynamodb(self, call, params):
        table = self._by_name[params["TableName"]]
        partition = params.get("Key") or params.get("Item") or {"pk": _queried_partition(params)}
        yield (
            f"dynamodb:{call.operation}",
            table.arn,
            {"dynamodb:LeadingKeys": [partition["pk"]["S"]]},
        )
        key = table.properties.get("SSESpecification", {}).get("KMSMasterKeyId")
        yield from self._key_use(key, "dynamodb", "Decrypt")

    def s3(self, call, params):
        bucket = self._by_name[params["Bucket"]]
        listings = {"ListObjectsV2": "s3:ListBucket", "ListObjectVersions": "s3:ListBucketVersions"}
        if action := listings.get(call.operation):
            yield action, bucket.arn, {"s3:prefix": params.get("Prefix", "")}
            return
        verb = {"HeadObject": "GetObject", "DeleteObjects": "DeleteObject"}.get(call.operation)
        verb = verb or call.operation
        for target in params["Delete"]["Objects"] if "Delete" in params else [params]:
            yield (
                f"s3:{verb}{'Version' * ('VersionId' in target)}",
                f"{bucket.arn}/{target['Key']}",
                {},
            )
        # Only to a caller that may list the whole bucket is a missing key sure to be no 403.
        # The index takes either answer as "missing", which tests/data/test_index.py checks.
        if call.error in ("NoSuchKey", "404") and not params["Key"].startswith(INDEX_PREFIX):
            yield "s3:ListBucket", bucket.arn, {}
        [rule] = bucket.properties["BucketEncryption"]["ServerSideEncryptionConfiguration"]
        key = rule["ServerSideEncryptionByDefault"].get("KMSMasterKeyID")
        needed = {"GetObject": ["Decrypt"], "PutObject": ["GenerateDataKey"]}.get(verb, [])
        yield from self._key_use(key, "s3", *needed)

    def transcribe(self, call, params):
        action = f"transcribe:{call.operation}"
        if call.operation != "StartTranscriptionJob":
            name = f"transcription-job/{params['TranscriptionJobName']}"
            yield action, self._arn("transcribe", name), {}
            return
        yield action, "*", {f"transcribe:{k}": params[k] for k in ("OutputBucketName", "OutputKey")}
        # The service reads the audio and writes the transcript as its caller.
        bucket, _, key = params["Media"]["MediaFileUri"].removeprefix("s3://").partition("/")
        yield from self.s3(replace(call, operation="GetObject"), {"Bucket": bucket, "Key": key})
        output = {"Bucket": params["OutputBucketName"], "Key": params["OutputKey"]}
        yield from self.s3(replace(call, operation="PutObject"), output)

    def sqs(self, call, params):
        yield f"sqs:{call.operation}", self._by_name[params["QueueUrl"]].arn, {}

    def secretsmanager(self, call, params):
        secret = self._cloud.client("secretsmanager").describe_secret(SecretId=params["SecretId"])
        yield f"secretsmanager:{call.operation}", secret["ARN"], {}
        yield from self._key_use(secret.get("KmsKeyId"), "secretsmanager", "Decrypt")

    def sts(self, call, params):
        tags = {tag["Key"]: tag["Value"] for tag in params.get("Tags", ())}
        context = {f"aws:RequestTag/{key}": value for key, value in tags.items()}
        context |= {"aws:TagKeys": list(tags)} if tags else {}
        for operation in [call.operation, *["TagSession"] * bool(tags)]:
            yield f"sts:{operation}", params["RoleArn"], context

    def scheduler(self, call, params):
        name = f"schedule/{params.get('GroupName', 'default')}/{params['Name']}"
        yield f"scheduler:{call.operation}", self._arn("scheduler", name), {}
        if target := params.get("Target"):
            yield (
                "iam:PassRole",
                target["RoleArn"],
                {"iam:PassedToService": "scheduler.amazonaws.com"},
            )

    def logs(self, call, params):
        group = self._arn("logs", f"log-group:{params['logGroupName']}:log-stream:")
        yield f"logs:{call.operation}", group, {}


def _queried_partition(params):
    names = params.get("ExpressionAttributeNames", {})
    equalities = re.findall(r"([#\w]+) *= *(:\w+)", params["KeyConditionExpression"])
    [value] = (value for name, value in equalities if names.get(name, name) == "pk")
    return params["ExpressionAttributeValues"][value]
