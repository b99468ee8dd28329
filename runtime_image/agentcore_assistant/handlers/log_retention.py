"""Sets the retention of a log group that the runtime may or may not have created yet."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import boto3

from agentcore_assistant.aws import Aws, ignoring
from agentcore_assistant.clock import SYSTEM_CLOCK, Clock
from agentcore_assistant.handlers.custom_resource import CustomResource, Properties
from agentcore_assistant.handlers.entry import lambda_handler
from agentcore_assistant.settings.logs import LogRetention
from agentcore_assistant.telemetry import Telemetry

if TYPE_CHECKING:
    from mypy_boto3_logs import CloudWatchLogsClient


_PAUSES = (1, 2, 4, 8)


def create_handler(
    environ: Mapping[str, str], session: boto3.Session, clock: Clock = SYSTEM_CLOCK
) -> CustomResource:
    """A delete leaves the group alone: its logs explain a failed deploy, and they expire."""

    def apply(properties: Properties) -> None:
        wanted = LogRetention.model_validate(properties)
        logs: CloudWatchLogsClient = Aws(session).client("logs", attempts=5)
        for pause in _PAUSES:
            # The runtime is creating the same group at this moment. botocore does not retry that.
            with ignoring("OperationAbortedException"):
                return _set_retention(logs, wanted)
            clock.sleep(pause)
        return _set_retention(logs, wanted)

    return CustomResource(
        Telemetry.from_environment(environ),
        apply,
        physical_id=lambda properties: LogRetention.model_validate(properties).log_group_name,
    )


def _set_retention(logs: "CloudWatchLogsClient", wanted: LogRetention) -> None:
    with ignoring("ResourceAlreadyExistsException"):
        logs.create_log_group(logGroupName=wanted.log_group_name)
    if wanted.days is None:
        logs.delete_retention_policy(logGroupName=wanted.log_group_name)
    else:
        logs.put_retention_policy(logGroupName=wanted.log_group_name, retentionInDays=wanted.days)


handler = lambda_handler(create_handler)
