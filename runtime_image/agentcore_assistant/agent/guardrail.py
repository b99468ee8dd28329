"""Applies the guardrail to a message that is to be stored without a call to the model."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentcore_assistant.settings.agent import GuardrailSettings

if TYPE_CHECKING:
    from mypy_boto3_bedrock_runtime import BedrockRuntimeClient


@dataclass(frozen=True)
class Guardrail:
    # Without settings, it allows everything.
    settings: GuardrailSettings | None
    bedrock: "BedrockRuntimeClient"

    async def allows(self, message: str) -> bool:
        """False if the guardrail would block or mask any of the message."""
        if self.settings is None:
            return True
        response = await asyncio.to_thread(
            self.bedrock.apply_guardrail,
            guardrailIdentifier=self.settings.id,
            guardrailVersion=self.settings.version,
            source="INPUT",
            content=[{"text": {"text": message}}],
        )
        return response["action"] == "NONE"
