"""A searchable copy of an actor's messages. Memory's events are the original."""

from agentcore_assistant.data.index.database import (
    END_OF_TIME,
    MessageDatabase,
    PastMessage,
    Period,
)
from agentcore_assistant.data.index.index import IndexCache, MessageIndex
from agentcore_assistant.data.index.journal import LastRecall, SavedPreferences
from agentcore_assistant.data.index.objects import IndexObjects
from agentcore_assistant.data.index.ranking import rank_messages

__all__ = [
    "END_OF_TIME",
    "IndexCache",
    "IndexObjects",
    "LastRecall",
    "MessageDatabase",
    "MessageIndex",
    "PastMessage",
    "Period",
    "SavedPreferences",
    "rank_messages",
]
