"""Bedrock's Converse API, with its message rules and its prompt cache, in front of any model."""

from agentcore_local.bedrock.prompt import prompt_text
from agentcore_local.bedrock.service import BLOCKED, Bedrock, Reply, ToolCall

__all__ = ["BLOCKED", "Bedrock", "Reply", "ToolCall", "prompt_text"]
