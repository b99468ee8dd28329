"""Refuses props of an `Assistant` that cannot work."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from agentcore_assistant.settings.agent import EngineName
from agentcore_assistant.settings.skills import read_text
from agentcore_constructs.memory import AgentMemoryBase, IndexedKey


def persona_text(persona: str | Path) -> str:
    text = read_text(persona) if isinstance(persona, Path) else persona
    if not text.strip():
        raise ValueError("persona is empty. Say who the assistant is and how it should answer.")
    if isinstance(persona, str) and len(text.split()) == 1 and text.endswith((".md", ".txt")):
        raise ValueError(f"persona is the text {text!r}. To read that file, pass Path({text!r}).")
    return text


def check_engine(engine: str, openclaw_tools: Sequence[str]) -> None:
    if engine not in get_args(EngineName):
        raise ValueError(f"engine is {engine!r}. Choose one of {get_args(EngineName)}.")
    if openclaw_tools and engine != "openclaw":
        raise ValueError("openclaw_tools has no effect without engine='openclaw'.")


def check_memory(memory: AgentMemoryBase, name: str | None, keys: Sequence[IndexedKey]) -> None:
    if not isinstance(memory, AgentMemoryBase):
        raise TypeError(
            "An assistant must know its memory's namespaces. Describe the official Memory with "
            "AgentMemory.from_memory_attributes(...)."
        )
    if name is not None or keys:
        raise ValueError("name and indexed_keys describe a new memory. Set them on yours instead.")
    if variables := memory.settings.custom_variables:
        raise ValueError(
            f"The memory's namespaces use {', '.join(variables)}, for which a chat has no value. "
            "Use only {actorId} and {sessionId}."
        )
    # Raises if a namespace does not put all of an actor's records under one path.
    memory.settings.actor_scopes("anyone")
