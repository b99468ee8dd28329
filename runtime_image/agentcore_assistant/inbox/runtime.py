"""Calls the AgentCore runtime once, and within a deadline."""

import io
import time
from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import urllib3
from botocore.exceptions import ReadTimeoutError

from agentcore_assistant.aws import Aws, ignoring
from agentcore_assistant.ids import runtime_session_id
from agentcore_assistant.inbox.answers import read_events
from agentcore_assistant.protocol import (
    HEARTBEAT_SECONDS,
    Failed,
    PrepareRequest,
    TurnEvent,
    TurnRequest,
)
from agentcore_assistant.settings.inbox import WorkerSettings

if TYPE_CHECKING:
    from mypy_boto3_bedrock_agentcore import BedrockAgentCoreClient

# On top of the turn's own time: for a microVM to start, and for the turn to be recorded.
GRACE_SECONDS = 20.0
# Enough for a microVM to start, and the notice still goes out within the minute.
SILENCE_TIMEOUT_SECONDS = 5 * HEARTBEAT_SECONDS
PREPARE_TIMEOUT_SECONDS = 8
MAX_RESPONSE_BYTES = 32 * 1024 * 1024
TIMED_OUT = "no_answer_in_time"


class _TooLarge(Exception):
    pass


class AgentRuntime:
    def __init__(self, aws: Aws, settings: WorkerSettings, *, has_heartbeat: bool) -> None:
        self._aws = aws
        self._arn = settings.runtime_arn
        self._version = settings.runtime_version
        self.turn_seconds = settings.turn_seconds
        whole_call = self.turn_seconds + GRACE_SECONDS
        self._silence = min(whole_call, SILENCE_TIMEOUT_SECONDS) if has_heartbeat else whole_call
        # One attempt: the call has no idempotency token, so a retry could run a turn twice.
        self._client: BedrockAgentCoreClient = aws.client(
            "bedrock-agentcore", read_seconds=self._silence, attempts=1
        )

    def session_of(self, actor: str) -> str:
        return runtime_session_id(actor, self._version)

    def invoke(self, session_id: str, request: TurnRequest) -> Generator[TurnEvent, None, None]:
        """Events as they arrive. A turn that ran out of time may have run, and is not retried."""
        deadline = time.monotonic() + request.seconds + GRACE_SECONDS
        try:
            response = self._client.invoke_agent_runtime(
                agentRuntimeArn=self._arn,
                runtimeSessionId=session_id,
                contentType="application/json",
                accept="text/event-stream, application/json, text/plain",
                payload=request.model_dump_json(exclude_none=True).encode(),
            )
            with closing(response["response"]) as body:
                stream = io.BufferedReader(_UnbufferedBody(body, deadline, self._silence))
                text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
                yield from read_events(response.get("contentType", ""), text)
        except (TimeoutError, ReadTimeoutError, urllib3.exceptions.ReadTimeoutError):
            yield Failed(reason=TIMED_OUT, retryable=False)
        except _TooLarge:
            yield Failed(reason="response_too_large", retryable=False)

    def prepare(self, session_id: str, request: PrepareRequest) -> None:
        """Returns once the session is running."""
        client: BedrockAgentCoreClient = self._aws.client(
            "bedrock-agentcore", read_seconds=PREPARE_TIMEOUT_SECONDS, attempts=1
        )
        response = client.invoke_agent_runtime(
            agentRuntimeArn=self._arn,
            runtimeSessionId=session_id,
            contentType="application/json",
            payload=request.model_dump_json(exclude_none=True).encode(),
        )
        response["response"].read()

    def stop_sessions(self, actor: str, last_used: str | None) -> None:
        """The actor's last turn may have run in the session of an earlier deploy."""
        current = self.session_of(actor)
        for session in {current, last_used or current}:
            self.stop(session)

    def stop(self, session_id: str) -> None:
        """End a microVM, and with it whatever its process holds."""
        client: BedrockAgentCoreClient = self._aws.client("bedrock-agentcore")
        with ignoring("ResourceNotFoundException"):
            client.stop_runtime_session(agentRuntimeArn=self._arn, runtimeSessionId=session_id)


class _UnbufferedBody(io.RawIOBase):
    """Bytes as soon as they arrive. botocore's own reads wait for a buffer to fill."""

    def __init__(self, body: Any, deadline: float, silence: float) -> None:
        self._body = body
        self._response: urllib3.HTTPResponse = body.__enter__()
        self._deadline = deadline
        self._silence = silence

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        if not self._response.isclosed():
            self._body.set_socket_timeout(min(seconds, self._silence))
        data = self._response.read1(len(buffer))
        if self._response.tell() > MAX_RESPONSE_BYTES:
            raise _TooLarge
        buffer[: len(data)] = data
        return len(data)
