"""Forgetting one fact: the code finds candidates, the model chooses, and the code deletes."""

from agentcore_assistant.data.forgetting.candidates import find_candidates
from agentcore_assistant.data.forgetting.deleting import delete_listed, delete_passages, sweep
from agentcore_assistant.data.forgetting.items import Candidates, Item, Passage

__all__ = [
    "Candidates",
    "Item",
    "Passage",
    "delete_listed",
    "delete_passages",
    "find_candidates",
    "sweep",
]
