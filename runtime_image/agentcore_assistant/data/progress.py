"""The progress of turns that have no answer yet, from which another attempt resumes.

A turn has one row, and one more for each tool call. They are deleted when it is answered.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, JsonValue

from agentcore_assistant.clock import Clock
from agentcore_assistant.data.rows import PROGRESS, Moment, Rows, parsed
from agentcore_assistant.ids import digest
from agentcore_assistant.protocol import Action
from agentcore_assistant.settings.base import Schema

# As long as a dead letter can wait to be sent again.
RETENTION = timedelta(days=14)

ERASED = "(The details were erased, because the user asked to forget something.)"


class OpenTurn(Schema):
    conversation_id: str
    at: Moment
    # What the user said, for later turns' history. Empty if it must not be shown there.
    message: str = Field(default="", repr=False)

    def erased(self) -> Self:
        return self.model_copy(update={"message": ""})


class Step(Schema):
    """One tool call. The calls of one model response share a `round`."""

    round: int
    # Rows are written in order, so a round is whole only if its last call is there.
    ends_round: bool = True
    tool: str
    # None once they are erased.
    arguments: dict[str, JsonValue] | None = Field(repr=False)
    # What the model wrote with the round's calls. Only the first of them has it.
    text: str = Field(default="", repr=False)
    state: Literal["waiting", "started", "done", "failed"] = "waiting"
    result: str = Field(default="", repr=False)
    # What the call changed, or may have changed.
    action: Action | None = None
    # The names of the turn's flags that were set when the call ended.
    flags: tuple[str, ...] = ()

    def erased(self) -> Self:
        """The call without anything that was said. It still shows that the call was made."""
        blank = {"summary": f"Ran {self.tool}", "values": {}}
        action = self.action and self.action.model_copy(update=blank)
        return self.model_copy(
            update={"arguments": None, "text": "", "result": ERASED, "action": action}
        )


@dataclass
class Progress:
    turn: OpenTurn
    steps: list[Step] = field(default_factory=list)
    # The rows that are known to be in the table, by key.
    saved: dict[str, OpenTurn | Step] = field(default_factory=dict)

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(step.action for step in self.steps if step.action)


def progress_key(turn_id: str, position: int | None = None) -> str:
    """The sort key of a turn's row, or of one of its steps."""
    return f"{PROGRESS}{digest(turn_id)}#{'' if position is None else f'{position:04d}'}"


class ProgressStore:
    def __init__(self, rows: Rows, clock: Clock) -> None:
        self._rows = rows
        self._clock = clock

    def all(self) -> dict[str, Progress]:
        """Every open turn, by its `progress_key`."""
        return self._read(PROGRESS)

    def actions(self, turn_id: str) -> tuple[Action, ...]:
        """What a turn's tools did, for a caller that lost the agent before it could say."""
        found = self._read(progress_key(turn_id)).values()
        return tuple(action for progress in found for action in progress.actions)

    def save(self, key: str, row: OpenTurn | Step) -> None:
        self._rows.put(key, row, expires=self._clock.now() + RETENTION)

    def delete(self, turn_key: str) -> None:
        # The turn's own row goes first, since its steps are not read without it.
        for key, _ in self._rows.items(turn_key):
            self._rows.delete(key)

    def purge(self, turn_keys: Container[object] | None = None) -> None:
        """Erase these turns' messages, or all, and every step's text. A retry repeats no step."""
        for key, item in self._rows.items(PROGRESS):
            if key.endswith("#") and turn_keys is not None and key not in turn_keys:
                continue
            row = parsed(item, OpenTurn) if key.endswith("#") else parsed(item, Step)
            if row is None:
                self._rows.delete(key)
            elif row != row.erased():
                self.save(key, row.erased())

    def _read(self, prefix: str) -> dict[str, Progress]:
        found: dict[str, Progress] = {}
        for key, item in self._rows.items(prefix):
            turn_key = key.rstrip("0123456789")
            if key == turn_key and (turn := parsed(item, OpenTurn)):
                found[key] = Progress(turn, saved={key: turn})
            elif turn_key in found and (step := parsed(item, Step)):
                found[turn_key].steps.append(step)
                found[turn_key].saved[key] = step
        for progress in found.values():
            # Half a round changed nothing, and resuming from it would lose its other calls.
            while progress.steps and not progress.steps[-1].ends_round:
                progress.steps.pop()
        return found
