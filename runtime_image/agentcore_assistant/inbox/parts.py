"""Builds the parts that one attempt works with, and gives each only what it needs."""

from dataclasses import dataclass
from functools import cached_property

from agentcore_assistant.inbox import jobs
from agentcore_assistant.inbox.agent_call import AgentCall
from agentcore_assistant.inbox.allowance import Allowance
from agentcore_assistant.inbox.buttons import ReminderControls
from agentcore_assistant.inbox.chats import Chat
from agentcore_assistant.inbox.commands import Commands
from agentcore_assistant.inbox.forgetting import Forgetting
from agentcore_assistant.inbox.languages import ChatLanguage
from agentcore_assistant.inbox.ledger import Entry
from agentcore_assistant.inbox.one_fact import FactForgetting
from agentcore_assistant.inbox.outbox import Outbox
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.reminders import Reminders
from agentcore_assistant.inbox.retries import Attempt
from agentcore_assistant.inbox.services import Services
from agentcore_assistant.inbox.upkeep import DeletionSweep, LateRecording
from agentcore_assistant.inbox.voice import Recordings
from agentcore_assistant.telemetry import Telemetry


@dataclass
class Parts:
    """Only the worker's own steps and the job handlers see this. No part does."""

    services: Services
    job: jobs.Job
    attempt: Attempt
    entry: Entry
    chat: Chat
    allowance: Allowance
    access: DataAccess
    outbox: Outbox | None

    @property
    def telemetry(self) -> Telemetry:
        return self.services.telemetry.for_turn(self.job.id)

    @property
    def has_outbox(self) -> bool:
        """Without one, the reply stays in the ledger for whoever queued the job."""
        return self.outbox is not None

    @property
    def is_allowed(self) -> bool:
        return self.outbox is None or self.outbox.is_allowed

    @cached_property
    def agent(self) -> AgentCall:
        return AgentCall(
            self.services.runtime,
            self.access,
            self.chat,
            self.allowance,
            self.attempt,
            self.telemetry,
            thread_id=self.outbox.address.thread_id if self.outbox else None,
            turn_id=self.job.id,
            sent_at=self.job.sent_at,
            is_repeated=self.is_repeated,
        )

    @cached_property
    def reminders(self) -> Reminders:
        return Reminders(
            self.access,
            self.chat,
            self.attempt,
            self.telemetry,
            thread_id=self.outbox.address.thread_id if self.outbox else None,
            is_allowed=self.is_allowed,
            is_repeated=self.is_repeated,
        )

    @cached_property
    def forgetting(self) -> Forgetting:
        return Forgetting(
            self.job,
            self.chat,
            self.access,
            self.entry,
            self.reminders,
            self.services.runtime,
            self.services.channel_of(self.chat.key),
            self.attempt,
            self.telemetry,
        )

    @cached_property
    def fact_forgetting(self) -> FactForgetting:
        return FactForgetting(
            self.job,
            self.chat,
            self.access,
            self.entry,
            self.deletion_sweep,
            self.services.runtime,
            self.services.channel_of(self.chat.key),
            self.attempt,
        )

    @cached_property
    def recordings(self) -> Recordings:
        return Recordings(
            self.job.id,
            self.services.voice,
            self.access,
            self.chat.actor,
            self.allowance,
            self.entry,
            self.attempt,
            self.telemetry,
        )

    @property
    def late_recording(self) -> LateRecording:
        return LateRecording(self.access, self.chat, self.telemetry)

    @property
    def deletion_sweep(self) -> DeletionSweep:
        return DeletionSweep(self.access, self.chat, self.telemetry)

    @property
    def language(self) -> ChatLanguage:
        return ChatLanguage(self.services.catalogue, self.chat, self.access)

    def reminder_controls(self, outbox: Outbox) -> ReminderControls:
        return ReminderControls(self.chat, self.access, self.entry, outbox)

    def commands(self, outbox: Outbox) -> Commands:
        return Commands(
            self.chat,
            self.allowance,
            self.access,
            self.forgetting,
            self.fact_forgetting,
            self.reminder_controls(outbox),
            outbox,
            self.attempt,
        )

    @property
    def is_repeated(self) -> bool:
        """True after a failed receive, or a redrive from the dead-letter queue."""
        return self.attempt.receive > 1 or self.entry.progress.abandoned_by is not None
