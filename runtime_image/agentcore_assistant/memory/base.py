"""What the clients for events and for records share."""

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from agentcore_assistant.aws import pages
from agentcore_assistant.settings.memory import (
    MemorySettings,
    Variables,
)

if TYPE_CHECKING:
    from mypy_boto3_bedrock_agentcore import BedrockAgentCoreClient

PAGE_SIZE = 100

Item = TypeVar("Item")


class BaseClient:
    def __init__(
        self,
        settings: MemorySettings,
        client: "BedrockAgentCoreClient",
        actor_id: str,
        *,
        variables: Variables | None = None,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        if not actor_id:
            raise ValueError("An actor id is required: without one, users would share a memory")
        self.settings = settings
        self.actor_id = actor_id
        self._client = client
        self._variables = variables or {}
        self._sleep = sleep

    def _pages(self, operation: Callable[..., Any], **request: Any) -> Iterator[Any]:
        request |= {"memoryId": self.settings.id, "maxResults": PAGE_SIZE}
        return pages(operation, {"nextToken": "nextToken"}, **request)


def last_of(items: list[Item], count: int | None) -> list[Item]:
    return items if count is None else items[max(len(items) - count, 0) :]
