"""Finds the data that an assistant's deleted stack kept, from CloudFormation's record of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import click

from agentcore_assistant.aws import Aws
from agentcore_assistant.settings.data import DataSettings
from agentcore_assistant.settings.deployment import KeptData
from agentcore_assistant.settings.memory import MemorySettings
from agentcore_cli.account import Account
from agentcore_cli.deployed import is_named
from agentcore_cli.errors import choice_needed
from agentcore_cli.remote_inbox import RemoteInbox
from agentcore_cli.stacks import deleted_stacks, stack_resources
from agentcore_cli.template import Template

KEPT_DATA_SETTING = "kept_data"


@dataclass(frozen=True)
class Removed:
    """Can be read as a `Deployed` can. It has no worker, so it can run no job."""

    account: Account
    name: str
    environ: dict[str, str]

    @classmethod
    def all_in(cls, account: Account, stack_name: str) -> list[Self]:
        """Those of the newest deleted stack of this name whose data still exists."""
        for stack_id in deleted_stacks(account, stack_name):
            if found := [kept for kept in cls._described(account, stack_id) if kept.data]:
                return found
        return []

    @classmethod
    def find(cls, account: Account, stack_name: str, assistant: str | None) -> Self:
        found = cls.all_in(account, stack_name)
        chosen = [kept for kept in found if assistant is None or is_named(kept.name, assistant)]
        if len(chosen) == 1:
            return chosen[0]
        if not found:
            raise click.ClickException(
                f"Found no data kept by a stack named {stack_name} in {account.region}. A deleted "
                "stack is known for 90 days. Check --stack, --region and --profile."
            )
        raise choice_needed("its assistants", (f"--assistant {kept.name}" for kept in found))

    @classmethod
    def _described(cls, account: Account, stack_id: str) -> list[Self]:
        body = account.template(stack_id)
        if not isinstance(body, dict) or not (template := Template(body)).outputs:
            return []
        # A memory's physical id is its ARN, where the worker has its id.
        ids = {
            summary["LogicalResourceId"]: summary["PhysicalResourceId"].rpartition("/")[2]
            for summary in stack_resources(account, stack_id)
            if summary["ResourceStatus"] == "DELETE_SKIPPED" and "PhysicalResourceId" in summary
        }
        return [
            cls(account, logical_id.rpartition("InboxWorker")[0], _resolved(variables, ids))
            for logical_id, variables in template.workers.items()
        ]

    @property
    def aws(self) -> Aws:
        return self.account.aws

    @property
    def inbox(self) -> RemoteInbox:
        table = DataSettings.from_environment(self.environ).table_name
        return RemoteInbox(self.aws, table, queue_url="", clock=self.account.clock)

    @cached_property
    def data(self) -> KeptData | None:
        """The value of the `kept_data` setting. None unless memory, table and bucket were kept."""
        try:
            places = DataSettings.from_environment(self.environ)
            memory = MemorySettings.from_environment(self.environ)
        except LookupError:
            return None
        dynamodb = self.aws.client("dynamodb")
        try:
            table = dynamodb.describe_table(TableName=places.table_name)["Table"]
        except dynamodb.exceptions.ResourceNotFoundException:
            return None
        if table["TableStatus"] == "DELETING":
            return None
        return KeptData(
            memory_id=memory.id,
            table_name=places.table_name,
            bucket_name=places.bucket_name,
            key_arn=table["SSEDescription"]["KMSMasterKeyArn"],
        )


def _resolved(variables: dict[str, Any], ids: dict[str, str]) -> dict[str, str]:
    """The variables that are plain text or name a kept resource."""
    resolved = {}
    for name, value in variables.items():
        match value:
            case str():
                resolved[name] = value
            case {"Ref": id} | {"Fn::GetAtt": [id, "MemoryId"]} if id in ids:
                resolved[name] = ids[id]
    return resolved
