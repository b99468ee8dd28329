"""The one place that makes AWS clients and tells their errors apart."""

import copy
import gzip
import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

import boto3
import botocore.credentials
import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectTimeoutError, ReadTimeoutError
from botocore.loaders import JSONFileLoader
from botocore.utils import parse_timestamp

from agentcore_assistant.protocol import Credentials

FailureKind = Literal["denied", "throttled", "timed_out", "other"]

_TIME_FIELDS = frozenset(("createdAt", "timestamp", "dateTimeValue"))
_signer: ContextVar[botocore.credentials.Credentials] = ContextVar("signer")


def utc_session(region: str | None) -> boto3.Session:
    """A session that gives times in UTC, and needs less time and memory than boto3's own."""
    core = botocore.session.get_session()
    core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_utc_time)
    core.get_component("data_loader").file_loader = _PlainLoader()
    for operation in ("RetrieveMemoryRecords", "ListMemoryRecords"):
        core.register(f"before-parse.bedrock-agentcore.{operation}", _parse_records)
    return boto3.Session(botocore_session=core, region_name=region)


class _PlainLoader(JSONFileLoader):
    """Reads the services' models as plain dicts without their help texts, to save memory."""

    def load_file(self, file_path: str) -> Any:
        for path, opener in ((f"{file_path}.json", open), (f"{file_path}.json.gz", gzip.open)):
            if Path(path).is_file():
                with opener(path, "rb") as file:
                    return json.load(file, object_hook=_without_help)
        return None


def _without_help(node: dict[str, Any]) -> dict[str, Any]:
    # A shape may have a member of that name, which is not a string.
    if isinstance(node.get("documentation"), str):
        node["documentation"] = ""
    return node


def _utc_time(value: str | float) -> datetime:
    return parse_timestamp(value) if isinstance(value, str) else datetime.fromtimestamp(value, UTC)


def _parse_records(**event: Any) -> None:
    """botocore walks its model for each field, and a turn reads thousands of fields."""
    response = event["response_dict"]
    if response["status_code"] != 200:
        return
    page = json.loads(response["body"])
    for record in page.get("memoryRecordSummaries") or ():
        for fields in (record, *filter(None, (record.get("metadata") or {}).values())):
            for name, value in list(fields.items()):
                if value is None:
                    del fields[name]
                elif name in _TIME_FIELDS:
                    fields[name] = _utc_time(value)
    event["customized_response_dict"].update(page)
    response["body"] = b"{}"


class Aws:
    """Clients of one session, each made once. Keep it for the life of the process."""

    def __init__(self, session: boto3.Session) -> None:
        self._session = session
        self._credentials: botocore.credentials.Credentials | None = None
        self._clients: dict[tuple[str, float, int, bool], Any] = {}
        self._lock = threading.Lock()  # Clients are thread-safe, but sessions are not.

    def acting_as(self, credentials: Credentials | None) -> Self:
        """A view that signs with these credentials. All such views share their connections."""
        if credentials is None:
            return self
        view = copy.copy(self)
        view._credentials = botocore.credentials.Credentials(
            credentials.access_key_id, credentials.secret_access_key, credentials.session_token
        )
        return view

    def client(self, service: str, *, read_seconds: float = 10, attempts: int = 3) -> Any:
        """`attempts` counts the first one too: pass 1 for a call that must never run twice."""
        key = (service, read_seconds, attempts, self._credentials is not None)
        with self._lock:
            if key not in self._clients:
                self._clients[key] = self._create(*key)
        client = self._clients[key]
        return client if self._credentials is None else _SignedAs(client, self._credentials)

    def _create(self, service: Any, read_seconds: float, attempts: int, shared: bool) -> Any:
        config = Config(
            connect_timeout=min(read_seconds, 3),
            read_timeout=read_seconds,
            retries={"mode": "standard", "total_max_attempts": attempts},
            tcp_keepalive=True,
            # Checking a whole conversation on every turn is slow, and Bedrock does it anyway.
            parameter_validation=service != "bedrock-runtime",
        )
        if not shared:
            return self._session.client(service, config=config)
        # Keys that open nothing, so that no slip can fall back on the process's own role.
        client = self._session.client(
            service, config=config, aws_access_key_id="none", aws_secret_access_key="none"
        )
        client.meta.events.register("before-call", _sign_as_caller)
        return client


class _SignedAs:
    """A shared client's operations, signed with one caller's credentials."""

    def __init__(self, client: Any, credentials: botocore.credentials.Credentials) -> None:
        self._client = client
        self._credentials = credentials

    def __getattr__(self, operation: str) -> Callable[..., Any]:
        method = getattr(self._client, operation)

        def call(**parameters: Any) -> Any:
            token = _signer.set(self._credentials)
            try:
                return method(**parameters)
            finally:
                _signer.reset(token)

        return call


def _sign_as_caller(context: dict[str, Any], **_: Any) -> None:
    context.setdefault("signing", {})["request_credentials"] = _signer.get()


def pages(
    operation: Callable[..., Any], follow: Mapping[str, str], **parameters: Any
) -> Iterator[Any]:
    """Every page of a listing. `follow` maps a page's markers to the next request's parameters."""
    markers: dict[str, Any] = {}
    while True:
        page = operation(**parameters, **markers)
        yield page
        markers = {name: page[marker] for marker, name in follow.items() if page.get(marker)}
        if not markers:
            return


def error_code(error: BaseException) -> str:
    return error.response.get("Error", {}).get("Code", "") if isinstance(error, ClientError) else ""


@contextmanager
def ignoring(code: str) -> Iterator[None]:
    """For an error which says that the work is already done."""
    try:
        yield
    except ClientError as error:
        if error_code(error) != code:
            raise


def failure_kind(error: BaseException) -> FailureKind:
    if isinstance(error, TimeoutError | ReadTimeoutError | ConnectTimeoutError):
        return "timed_out"
    if not isinstance(error, ClientError):
        return "other"
    code = error_code(error)
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    if status == 429 or code.startswith(("Throttl", "SlowDown", "ProvisionedThroughput")):
        return "throttled"
    if status in (401, 403) or code.startswith(("AccessDenied", "ExpiredToken")):
        return "denied"
    return "other"
