"""One actor's events and records in one memory."""

from agentcore_assistant.memory.event_client import EventClient
from agentcore_assistant.memory.record_client import RecordClient


class MemoryClient(EventClient, RecordClient):
    """Errors of the service are raised as they are: an empty result always means nothing found."""
