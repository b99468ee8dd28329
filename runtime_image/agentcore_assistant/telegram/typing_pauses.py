"""The chats that get no answer for now, to which the webhook must not show "typing"."""

from datetime import datetime

from agentcore_assistant.settings.data import ALIAS_PARTITION, EXPIRY_ATTRIBUTE
from agentcore_assistant.table import Table

_SORT_KEY = "typing"


class TypingPauses:
    """The rows are beside the aliases, which the worker may write and the webhook may read."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, chat_id: str, until: datetime) -> None:
        row = {EXPIRY_ATTRIBUTE: int(until.timestamp())}
        self._table.put(ALIAS_PARTITION + chat_id, _SORT_KEY, row)

    def is_paused(self, chat_id: str, now: datetime) -> bool:
        row = self._table.get(ALIAS_PARTITION + chat_id, _SORT_KEY)
        # DynamoDB can keep a row for days after it has expired.
        return row is not None and now.timestamp() < row[EXPIRY_ATTRIBUTE]
