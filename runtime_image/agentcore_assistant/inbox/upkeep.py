"""Work that Memory has refused. A schedule repeats it until none is left, so no turn waits."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, ClassVar

from agentcore_assistant.ids import digest
from agentcore_assistant.inbox.chats import Chat
from agentcore_assistant.inbox.occurrences import DeletionPointer, RecordPointer
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.settings.metrics import Metric
from agentcore_assistant.telemetry import Telemetry

if TYPE_CHECKING:
    from agentcore_assistant.data import ActorData

_EXPRESSION = "rate(5 minutes)"
# The chat waits while a pass runs, so many turns are recorded in several.
_PASS_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class _Upkeep(ABC):
    access: DataAccess
    chat: Chat
    telemetry: Telemetry

    # The start of its schedules' names, and their input.
    prefix: ClassVar[str]
    pointer: ClassVar[type[DeletionPointer | RecordPointer]]
    # What a failed pass logs and counts.
    failure: ClassVar[str]
    metric: ClassVar[Metric]

    def schedule_if_needed(self) -> None:
        actor = self.chat.actor
        if self.access.exists and self._is_needed(self.access.data(actor)):
            pointer = self.pointer(actor=actor)
            self.access.schedules.create(self._schedule_name(actor), _EXPRESSION, "UTC", pointer)

    def run(self, actor: str) -> None:
        """Make one pass, and delete the schedule if nothing is left, as after /forget."""
        try:
            if actor != self.chat.actor or self._make_pass(self.access.data(actor)):
                self.access.schedules.delete(self._schedule_name(actor))
        except Exception as error:  # The schedule fires again.
            self.telemetry.failure(self.failure, error)
            self.telemetry.count(self.metric)

    def _schedule_name(self, actor: str) -> str:
        return f"{self.prefix}-{digest(actor)}"

    @abstractmethod
    def _is_needed(self, data: "ActorData") -> bool: ...

    @abstractmethod
    def _make_pass(self, data: "ActorData") -> bool:
        """True if nothing is left."""


class LateRecording(_Upkeep):
    """Records the turns that wait for Memory."""

    prefix, pointer = "record", RecordPointer
    failure, metric = "turns still not recorded", Metric.TURN_NOT_RECORDED

    def _is_needed(self, data: "ActorData") -> bool:
        return bool(data.unrecorded.all())

    def _make_pass(self, data: "ActorData") -> bool:
        end = data.clock.now() + timedelta(seconds=_PASS_TIMEOUT_SECONDS)
        for error in data.unrecorded.flush(should_stop=lambda: data.clock.now() > end).values():
            raise error
        return True


class DeletionSweep(_Upkeep):
    """Finishes the pending deletions."""

    prefix, pointer = "delete", DeletionPointer
    failure, metric = "deletions still pending", Metric.MEMORY_FAILED

    def _is_needed(self, data: "ActorData") -> bool:
        return data.pinned().deletions.need_sweep

    def _make_pass(self, data: "ActorData") -> bool:
        # Imported here, since an ordinary turn does not load the data layer.
        from agentcore_assistant.data.forgetting import sweep

        return sweep(data)
