"""The inbox's part in forgetting one fact: /memory delete, and the copies that jobs hold."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from agentcore_assistant.inbox.channel import Channel
from agentcore_assistant.inbox.chats import Chat
from agentcore_assistant.inbox.jobs import Incoming, Job
from agentcore_assistant.inbox.ledger import Entry
from agentcore_assistant.inbox.messages import Message
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.retries import Attempt
from agentcore_assistant.inbox.runtime import AgentRuntime
from agentcore_assistant.inbox.upkeep import DeletionSweep

if TYPE_CHECKING:
    from agentcore_assistant.data import ActorData

# Longer than a webhook takes to queue a message. One that is queued later was redriven.
_QUEUEING_TIME = timedelta(minutes=1)


@dataclass(frozen=True)
class FactForgetting:
    job: Job
    chat: Chat
    access: DataAccess
    entry: Entry
    sweep: DeletionSweep
    runtime: AgentRuntime
    channel: Channel | None
    attempt: Attempt

    def delete_memory(self, id: str) -> str | None:
        """Delete the entry of /memory that has this id. Returns its text, or None if none has."""
        # Imported here, since an ordinary turn does not load the data layer.
        from agentcore_assistant.data.forgetting import delete_listed
        from agentcore_assistant.inbox.memory_listing import entry_with_id

        data = self.access.data(self.chat.actor)
        entry = entry_with_id(data.known(), id)
        try:
            if entry:
                # The agent's process holds copies. No turn can start one while this job runs.
                self.runtime.stop_sessions(self.chat.actor, self.chat.state.runtime_session)
                # No model is there to say which failed messages state it.
                data.progress.purge()
                self._close_jobs(data, kept=())
                delete_listed(data, entry.records)
        finally:
            # Also without an entry, which an interrupted attempt may have hidden already.
            self.sweep.schedule_if_needed()
        return entry.text if entry else None

    def close_earlier_jobs(self) -> None:
        """Erase what they left in the table, and let no redrive bring a deleted fact back.

        A failed job stays open if its message is still kept, where the search has seen it.
        """
        data = self.access.data(self.chat.actor)
        failed = data.progress.all()
        self._close_jobs(data, kept={key for key in failed if failed[key].turn.message})

    def _close_jobs(self, data: "ActorData", kept: Container[str]) -> None:
        from agentcore_assistant.data.progress import progress_key

        def is_open(job_id: str) -> bool:
            return job_id == self.job.id or progress_key(job_id) in kept

        self.chat.change(forgot_at=self.chat.forgot_at_after(self.job.sent_at))
        needed = self.entry.erase_other_replies(is_open)
        data.media.delete_recordings(lambda recording: recording not in needed)
        if self.channel and self.channel.bursts:
            before = self.attempt.queued_at - _QUEUEING_TIME
            self.channel.bursts.release_failed(self.chat.key, is_open, before)

    def has_missed(self, job: Incoming, messages: Sequence[Message]) -> bool:
        """Whether a forgetting since this job failed could not search all that a redrive brings.

        It sees no photo, only a document's start, and nothing that failed with the table down.
        """
        forgot_at = self.chat.state.forgot_at
        if forgot_at is None or forgot_at < job.sent_at:
            return False
        if self.entry.progress.abandoned_by is None:
            return self.attempt.queued_at - (job.stored_at or job.sent_at) > _QUEUEING_TIME
        contents = (content for m in messages for content in (m, m.quote) if content)
        return any(file.kind in ("photo", "document") for c in contents for file in c.attachments)
