"""One loopback endpoint that real boto3 can use as an AWS account."""

import itertools
import os
import re
import secrets
from pathlib import Path
from typing import Any

import boto3
import botocore.session
from botocore import xform_name
from botocore.config import Config
from botocore.loaders import create_loader

from agentcore_assistant.aws import Aws
from agentcore_assistant.settings.data import PARTITION_KEY, SORT_KEY
from agentcore_local.bedrock import Bedrock
from agentcore_local.calls import Call, ServiceError, invalid
from agentcore_local.clock import Clock
from agentcore_local.emulator import Emulator
from agentcore_local.endpoint import Endpoint
from agentcore_local.faults import Hook
from agentcore_local.memory import Memory
from agentcore_local.new_account import ModelAccess, Quotas
from agentcore_local.offline import OFFLINE
from agentcore_local.runtimes import Runtimes
from agentcore_local.server import Request, Response
from agentcore_local.sts import Sts
from agentcore_local.transcribe import Transcribe
from agentcore_local.wire.requests import Parsed, parse
from agentcore_local.wire.responses import error_response, result_response
from agentcore_local.wire.shapes import violations

ADMIN = "admin"

_NO_USER_CONFIGURATION: dict[str, Any] = {
    name: (None, None, value, None)
    for name, value in [
        ("profile", None),
        ("config_file", os.devnull),
        ("credentials_file", os.devnull),
        ("use_dualstack_endpoint", False),
        ("use_fips_endpoint", False),
    ]
}
# The session token of our credentials. Only this process and its children know it.
_TOKEN = secrets.token_hex(16)
# moto takes any character, but SQS takes only those of XML.
_NOT_FOR_SQS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LOADER = create_loader()
_ACCOUNTS = itertools.count(100_000_000_001)


def _ignore(_: Call) -> None:
    pass


class Cloud(Endpoint):
    """An empty account. Memory is kept in `database` if one is given.

    A `private` one refuses credentials that it did not hand out, which keeps out the machine's
    other users.
    """

    region = OFFLINE["AWS_REGION"]

    def __init__(
        self,
        clock: Clock | None = None,
        database: Path | None = None,
        account: str = "",
        *,
        private: bool = False,
    ) -> None:
        super().__init__(clock)
        self.checks_responses = True
        self._private = private
        self.account = account or str(next(_ACCOUNTS))
        arn_prefix = f"arn:aws:bedrock-agentcore:{self.region}:{self.account}"
        self.memory = Memory(arn_prefix, self.clock, database)
        self.runtimes = Runtimes(arn_prefix)
        self.bedrock = Bedrock(self.clock)
        self.model_access = ModelAccess(self.bedrock, self.clock)
        self.quotas = Quotas()
        self.transcribe = Transcribe(lambda: self.client("s3"))
        self._sts = Sts(self.account, self.clock)
        self._emulator = Emulator(self.account, self.region, self.clock)
        self._watchers: dict[str, tuple[Hook, Hook]] = {}
        self._admin = Aws(self.session())
        self._stand_ins: dict[str, list[object]] = {
            "bedrock-agentcore": [self.memory.data_plane, self.runtimes],
            "bedrock-agentcore-control": [self.memory],
            "bedrock": [self.model_access],
            "bedrock-runtime": [self.model_access, self.bedrock],
            "service-quotas": [self.quotas],
            "sts": [self._sts],
            "transcribe": [self.transcribe],
        }

    def close(self) -> None:
        super().close()
        self.runtimes.close()
        self.memory.close()
        self._emulator.close()

    def serve(self, service: str, stand_in: object) -> None:
        """Answer each operation for which `stand_in` has a method, named as boto3's is."""
        self._stand_ins.setdefault(service, []).insert(0, stand_in)

    def watch(self, operation: str, *, check: Hook = _ignore, done: Hook) -> None:
        """Add to what moto does: `check` may refuse a call, and `done` follows its success."""
        self._watchers[operation] = check, done

    def environment(self, principal: str = ADMIN) -> dict[str, str]:
        return OFFLINE | {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": principal,
            "AWS_SESSION_TOKEN": _TOKEN,
        }

    def session(self, principal: str = ADMIN) -> boto3.Session:
        core = botocore.session.Session(_NO_USER_CONFIGURATION)
        core.register_component("data_loader", _LOADER)
        create_client = core.create_client

        def create_local_client(*args: Any, **options: Any) -> Any:
            direct = (options.get("config") or Config()).merge(Config(proxies={}))
            options.update(endpoint_url=self.url, config=direct)
            return create_client(*args, **options)

        core.create_client = create_local_client  # type: ignore[method-assign]
        return boto3.Session(
            principal, "local", _TOKEN, region_name=self.region, botocore_session=core
        )

    def client(self, service: str) -> Any:
        return self._admin.client(service, read_seconds=60, attempts=1)

    def create_table(self, name: str) -> str:
        keys = {PARTITION_KEY: "HASH", SORT_KEY: "RANGE"}
        self.client("dynamodb").create_table(
            TableName=name,
            KeySchema=[{"AttributeName": key, "KeyType": kind} for key, kind in keys.items()],
            AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
            BillingMode="PAY_PER_REQUEST",
        )
        return name

    def create_bucket(self, name: str) -> str:
        s3 = self.client("s3")
        s3.create_bucket(Bucket=name)
        s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
        return name

    def create_queue(self, name: str) -> str:
        attributes = {"FifoQueue": "true"} if name.endswith(".fifo") else {}
        return str(
            self.client("sqs").create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
        )

    def create_secret(self, name: str, value: str) -> str:
        return str(
            self.client("secretsmanager").create_secret(Name=name, SecretString=value)["ARN"]
        )

    def respond(self, request: Request) -> Response:
        parsed = parse(request)
        if parsed is None:
            return Response(404, body=b'{"message": "Not a signed request to a known operation"}')
        operation = parsed.operation
        principal = self._sts.principal(parsed.access_key)
        call = Call(principal, operation.service_model.service_name, operation.name, parsed.params)
        return self._perform(
            call,
            lambda: self._dispatch(call, parsed, request),
            lambda error: error_response(operation, error),
        )

    def _dispatch(self, call: Call, parsed: Parsed, request: Request) -> Response:
        token = request.headers.get("X-Amz-Security-Token")
        if self._private and token != _TOKEN and not self._sts.has_issued(parsed.access_key):
            raise ServiceError("UnrecognizedClientException", "The security token is invalid", 403)
        self._sts.refuse_expired(parsed.access_key)
        operation = parsed.operation
        shape = operation.input_shape
        if shape and (broken := list(violations(shape, call.params))):
            raise invalid(f"{len(broken)} validation error(s) detected: {'; '.join(broken)}")
        for stand_in in self._stand_ins.get(call.service, ()):
            if method := getattr(stand_in, xform_name(call.operation), None):
                return result_response(operation, method(call), checked=self.checks_responses)
        if call.operation == "SendMessage" and _NOT_FOR_SQS.search(call.params["MessageBody"]):
            raise ServiceError("InvalidMessageContents", "Invalid binary character", 400)
        check, done = self._watchers.get(call.operation, (_ignore, _ignore))
        check(call)
        response = self._emulator.respond(operation, request)
        if response.status >= 400:
            call.error = _error_code(response)
        else:
            done(call)
        return response


def _error_code(response: Response) -> str:
    assert isinstance(response.body, bytes)
    code = re.search(rb'(?:"__type": ?"(?:[^"#]*#)?|<Code>)([^"<]+)', response.body)
    return (
        code[1].decode() if code else response.headers.get("x-amzn-errortype", str(response.status))
    )
