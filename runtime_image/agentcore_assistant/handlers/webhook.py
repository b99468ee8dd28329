"""Receives Telegram's updates. It checks, enqueues and answers, and never holds the bot token."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import boto3

from agentcore_assistant.aws import Aws
from agentcore_assistant.catalogue import Catalogue
from agentcore_assistant.clock import SYSTEM_CLOCK, Clock
from agentcore_assistant.handlers.entry import Handler, lambda_handler
from agentcore_assistant.inbox.bursts import Bursts
from agentcore_assistant.settings import inbox
from agentcore_assistant.table import Table
from agentcore_assistant.telegram.access import Aliases
from agentcore_assistant.telegram.intake import Intake, Method
from agentcore_assistant.telegram.typing_pauses import TypingPauses
from agentcore_assistant.telegram.updates import parse_update
from agentcore_assistant.telegram.webhook_secret import WebhookSecret
from agentcore_assistant.telemetry import Telemetry

_SECRET_HEADER = "x-telegram-bot-api-secret-token"


def create_handler(
    environ: Mapping[str, str], session: boto3.Session, clock: Clock = SYSTEM_CLOCK
) -> Handler:
    aws, telemetry = Aws(session), Telemetry.from_environment(environ)
    secret = WebhookSecret(environ, aws, clock)
    table = Table(aws, inbox.LedgerSettings.from_environment(environ).table_name)
    intake = Intake(
        aws,
        inbox.QueueSettings.from_environment(environ).queue_url,
        inbox.AllowList.from_environment(environ),
        Aliases(table),
        Bursts(table, clock),
        TypingPauses(table),
        clock,
        telemetry,
        Catalogue.from_environment(environ),
    )

    def answer(event: dict[str, Any]) -> dict[str, Any]:
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        presented = headers.get(_SECRET_HEADER, "")
        if not presented or not secret.matches(presented):
            return _response(403)
        body = event.get("body") or ""
        try:
            update = parse_update(base64.b64decode(body) if event.get("isBase64Encoded") else body)
        except ValueError as error:
            # Telegram would send it again for a day, and hold back the updates behind it.
            telemetry.failure("unreadable update", error)
            return _response(200)
        return _response(200, update and intake.accept(update))

    def handle(event: dict[str, Any], _: Any) -> dict[str, Any]:
        try:
            return answer(event)
        except Exception as error:
            telemetry.failure("update not accepted", error)
            return _response(503)

    return handle


def _response(status: int, method: Method | None = None) -> dict[str, Any]:
    if method is None:
        return {"statusCode": status, "body": ""}
    headers = {"Content-Type": "application/json"}
    return {"statusCode": status, "headers": headers, "body": json.dumps(method)}


handler = lambda_handler(create_handler)
