"""Records the turns that Memory refused, from a schedule, so that their chat never waits."""

from dataclasses import dataclass
from datetime import timedelta

from agentcore_assistant.clock import Clock
from agentcore_assistant.ids import digest
from agentcore_assistant.inbox.chats import Chat
from agentcore_assistant.inbox.occurrences import RecordPointer
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.settings.metrics import Metric
from agentcore_assistant.telemetry import Telemetry

_EXPRESSION = "rate(5 minutes)"
# The chat waits while a pass runs, so many turns are recorded in several.
_PASS_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class LateRecording:
    access: DataAccess
    chat: Chat
    clock: Clock
    telemetry: Telemetry

    def schedule_if_needed(self) -> None:
        actor = self.chat.actor
        if self.access.exists and self.access.data(actor).unrecorded.all():
            pointer = RecordPointer(actor=actor)
            self.access.schedules.create(_schedule_name(actor), _EXPRESSION, "UTC", pointer)

    def run(self, actor: str) -> None:
        """Make one pass, and delete the schedule if no turn is left. /forget leaves none."""
        end = self.clock.now() + timedelta(seconds=_PASS_TIMEOUT_SECONDS)
        try:
            if actor == self.chat.actor:
                turns = self.access.data(actor).unrecorded
                for error in turns.flush(should_stop=lambda: self.clock.now() > end).values():
                    raise error
            self.access.schedules.delete(_schedule_name(actor))
        except Exception as error:  # The schedule fires again.
            self.telemetry.failure("turns still not recorded", error)
            self.telemetry.count(Metric.TURN_NOT_RECORDED)


def _schedule_name(actor: str) -> str:
    return f"record-{digest(actor)}"
