"""Answered turns that Memory has refused. They wait in the actor's rows until it is back."""

from collections.abc import Callable
from datetime import timedelta

from botocore.exceptions import ClientError
from pydantic import Field

from agentcore_assistant.aws import error_code
from agentcore_assistant.clock import Clock
from agentcore_assistant.data.index import LastRecall, MessageIndex
from agentcore_assistant.data.pace import CONVERSATION_WRITES, Pace
from agentcore_assistant.data.rows import UNRECORDED, Rows
from agentcore_assistant.ids import digest
from agentcore_assistant.memory import MemoryClient, Turn
from agentcore_assistant.memory.events import WRITTEN, Event
from agentcore_assistant.settings.base import Schema

# As long as a dead letter is kept. The owner's alarm is on for all of that time.
RETENTION = timedelta(days=14)
# These may concern one turn alone. It is still kept, since an inactive memory says the same.
_REJECTIONS = ("ValidationException", "InvalidInputException")


class UnrecordedTurn(Schema):
    turn_id: str
    event: Event = Field(repr=False)

    @property
    def turn(self) -> Turn:
        return Turn(self.event.at, self.event.messages, digest(self.turn_id))


class UnrecordedTurns:
    def __init__(
        self, rows: Rows, memory: MemoryClient, messages: MessageIndex, pace: Pace, clock: Clock
    ) -> None:
        self._rows = rows
        self._memory = memory
        self._messages = messages
        self._pace = pace
        self._clock = clock

    def add(self, turn_id: str, event: Event) -> None:
        row = UnrecordedTurn(turn_id=turn_id, event=event)
        self._rows.put(_key(turn_id), row, expires=self._clock.now() + RETENTION)

    def all(self) -> list[UnrecordedTurn]:
        """Oldest first."""
        rows = self._rows.all(UNRECORDED, UnrecordedTurn)
        valid = (row for key, row in rows if key == _key(row.turn_id))
        return sorted(valid, key=lambda row: (row.event.at, row.event.metadata.get(WRITTEN, "")))

    def delete(self, turn_id: str) -> None:
        self._rows.delete(_key(turn_id))

    def flush(self, should_stop: Callable[[], bool] = lambda: False) -> dict[str, Exception]:
        """Move the turns to Memory and the index. Raises if either is down.

        Returns why each turn that is left was not moved, by turn id.
        """
        recorded: dict[str, set[str | None]] = {}
        left: dict[str, Exception] = {}
        for row in self.all():
            if should_stop():
                left[row.turn_id] = TimeoutError()
                continue
            conversation = row.event.conversation_id
            # A write that seemed to fail may have worked, and a client token lasts only a while.
            if conversation not in recorded:
                recorded[conversation] = {turn.key for turn in self._memory.restore(conversation)}
            try:
                if row.turn.key not in recorded[conversation]:
                    self._pace.wait(CONVERSATION_WRITES, conversation)
                    self._memory.record_event(row.turn_id, row.event)
            except ClientError as error:
                if error_code(error) not in _REJECTIONS:
                    raise
                left[row.turn_id] = error
                continue
            self._messages.add(conversation, row.turn, LastRecall())
            self.delete(row.turn_id)
        return left


def _key(turn_id: str) -> str:
    return UNRECORDED + digest(turn_id)
