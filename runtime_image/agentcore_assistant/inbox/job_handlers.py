"""One handler for each kind of job. The steps that all kinds share are in `worker.py`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from agentcore_assistant import ids
from agentcore_assistant.catalogue import translate
from agentcore_assistant.inbox import jobs, texts
from agentcore_assistant.inbox.agent_call import Question
from agentcore_assistant.inbox.arrival import Arrival
from agentcore_assistant.inbox.channel import Address, Channel, FileTooLarge
from agentcore_assistant.inbox.chats import ChatState
from agentcore_assistant.inbox.languages import speaking
from agentcore_assistant.inbox.ledger import Reply
from agentcore_assistant.inbox.messages import Message
from agentcore_assistant.inbox.parts import Parts
from agentcore_assistant.inbox.preview import Preview
from agentcore_assistant.inbox.probe import probe
from agentcore_assistant.inbox.questions import question_for
from agentcore_assistant.inbox.retries import Attempt, JobFailure
from agentcore_assistant.inbox.services import Services
from agentcore_assistant.settings.metrics import Metric

J = TypeVar("J", bound=jobs.Job)

_NOTHING = Reply()


class JobHandler(Generic[J]):
    """What differs between kinds of job. A subclass must define `plan`."""

    # Sent to the job's address when the job is given up.
    failure_notice = ""
    # Whether there is something to send even when the agent cannot be called.
    has_fallback = False

    def __init__(self, job: J) -> None:
        self.job = job

    @contextmanager
    def running(self, services: Services, attempt: Attempt) -> Iterator[None]:
        """Surrounds the whole attempt, for work that need not wait for the lease."""
        yield

    def chat_key(self, channel: Channel | None) -> str:
        """The chat whose actor and allowance the job uses."""
        return self.job.chat_key

    def address(self, chat: ChatState) -> Address | None:
        """Where the reply goes. With the table down, `chat` is empty."""
        return None

    def plan(self, parts: Parts) -> Question | Reply:
        """Return a question for the agent, or do the job and return the reply."""
        raise NotImplementedError

    def ask(self, parts: Parts, question: Question) -> Reply:
        return parts.agent.ask(question)

    def before_sending(self, parts: Parts, reply: Reply) -> Reply:
        """Called on each attempt that has sent nothing of the reply yet. It may change it."""
        return reply

    def delivered(self, parts: Parts, reply: Reply) -> None:
        """Called when the last chunk of a reply has been sent."""

    def suspend(self, parts: Parts) -> None:
        """Called when the chat cannot or may not be sent to."""
        parts.reminders.suspend()

    def finish(self, parts: Parts) -> None:
        """Called last, after the turn is recorded."""

    def _suspend_if_not_served(self, parts: Parts) -> bool:
        not_served = parts.has_outbox and (parts.chat.state.blocked or not parts.is_allowed)
        if not_served:
            parts.telemetry.info("chat is no longer served")
            self.suspend(parts)
        return not_served


AnyJobHandler = JobHandler[Any]


def _address_of(message: Message) -> Address:
    return Address(
        message.chat_id, message.thread_id, message.message_id if message.in_group else None
    )


class _Incoming(JobHandler[jobs.Incoming]):
    @contextmanager
    def running(self, services: Services, attempt: Attempt) -> Iterator[None]:
        channel = services.channel_of(self.job.chat_key)
        if channel and channel.may_be_addressed(self.job.message):
            self.failure_notice = texts.FAILED
        with Arrival(self.job, services, attempt) as self._arrival:
            yield

    def address(self, chat: ChatState) -> Address:
        return _address_of(self.job.message)

    def plan(self, parts: Parts) -> Question | Reply:
        if parts.outbox is None:
            raise JobFailure("no_channel", retryable=False)
        if not parts.is_allowed:
            return _NOTHING
        parts.chat.change(blocked=False)
        messages = self._arrival.messages(parts.chat.actor, parts.allowance)
        if not messages or parts.fact_forgetting.has_missed(self.job, messages):
            return _NOTHING
        self.failure_notice = texts.FAILED
        if command := self.job.message.command:
            parts.language.read_profile()
            with speaking(parts.services.catalogue, self.job, parts.chat.state):
                return parts.commands(parts.outbox).run(self.job, command)
        return question_for(messages, parts)

    def ask(self, parts: Parts, question: Question) -> Reply:
        assert parts.outbox  # `plan` has checked.
        try:
            with Preview(parts.outbox.channel, parts.outbox.address, self.job.id) as preview:
                self._arrival.wait_for_session(parts.chat.actor)
                return parts.agent.ask(question, preview.add)
        except FileTooLarge:
            return Reply(text=translate(texts.TOO_LARGE))

    def delivered(self, parts: Parts, reply: Reply) -> None:
        if reply.from_agent:
            waited = parts.attempt.clock.now() - parts.attempt.queued_at
            parts.telemetry.measure({Metric.TURN_LATENCY: max(waited.total_seconds(), 0) * 1000})

    def finish(self, parts: Parts) -> None:
        self._arrival.release()
        parts.recordings.delete()
        if parts.outbox and (reply := parts.entry.progress.reply) and reply.text:
            parts.language.update(self.job.message, parts.outbox)


class _Press(JobHandler[jobs.Press]):
    failure_notice = texts.FAILED

    def address(self, chat: ChatState) -> Address:
        return _address_of(self.job.message)

    def plan(self, parts: Parts) -> Reply:
        if not (parts.outbox and parts.is_allowed and parts.access.exists):
            return _NOTHING
        parts.chat.change(blocked=False)
        return parts.reminder_controls(parts.outbox).press(self.job)


class _Prompt(JobHandler[jobs.Prompt]):
    failure_notice = texts.FAILED_PROMPT

    def chat_key(self, channel: Channel | None) -> str:
        """The stack may name a moved chat by its new id."""
        if channel is None or self.job.chat_id is None:
            return self.job.chat_key
        return ids.chat_key(channel.name, channel.first_id(self.job.chat_id))

    def address(self, chat: ChatState) -> Address | None:
        return Address(chat.moved_to or self.job.chat_id) if self.job.chat_id else None

    def plan(self, parts: Parts) -> Question | Reply:
        if self._suspend_if_not_served(parts):
            return _NOTHING
        return Question(self.job.text, self.job.origin, load_photos=lambda: self.job.photos)


class _ReminderDue(JobHandler[jobs.ReminderDue]):
    failure_notice = texts.FAILED_REMINDER
    has_fallback = True

    def address(self, chat: ChatState) -> Address:
        scheduled = chat.schedules.get(self.job.reminder_id)
        _, first_id = ids.split_chat_key(self.job.chat_key)
        return Address(chat.moved_to or first_id, scheduled.thread_id if scheduled else None)

    def plan(self, parts: Parts) -> Question | Reply:
        if self._suspend_if_not_served(parts):
            return _NOTHING
        return parts.reminders.question_for(self.job) or _NOTHING

    def ask(self, parts: Parts, question: Question) -> Reply:
        try:
            return parts.agent.ask(question)
        except Exception as error:
            parts.telemetry.failure("sending the plain reminder", error)
            parts.reminders.sync_after_failure()
            actions = parts.agent.actions_before(error)
            return Reply(text=texts.with_actions(question.fallback or "", actions))

    def before_sending(self, parts: Parts, reply: Reply) -> Reply:
        return parts.reminders.ready_to_send(self.job, reply, parts.entry)

    def suspend(self, parts: Parts) -> None:
        parts.reminders.suspend(self.job.schedule)

    def finish(self, parts: Parts) -> None:
        parts.reminders.note_sent(self.job, parts.entry.progress.delivered_at)


class _Migrated(JobHandler[jobs.Migrated]):
    def plan(self, parts: Parts) -> Reply:
        if channel := parts.services.channel_of(parts.chat.key):
            parts.chat.move_to(self.job.chat_id, channel)
        return _NOTHING


class _Membership(JobHandler[jobs.Membership]):
    def plan(self, parts: Parts) -> Reply:
        parts.chat.change(blocked=not self.job.present)
        if not self.job.present:
            self.suspend(parts)
        return _NOTHING


class _Sweep(JobHandler[jobs.Sweep]):
    def plan(self, parts: Parts) -> Reply:
        parts.forgetting.sweep(self.job.actor, self.job.below)
        return _NOTHING


class _Record(JobHandler[jobs.Record]):
    def plan(self, parts: Parts) -> Reply:
        parts.late_recording.run(self.job.actor)
        return _NOTHING


class _FinishDeletions(JobHandler[jobs.FinishDeletions]):
    def plan(self, parts: Parts) -> Reply:
        parts.deletion_sweep.run(self.job.actor)
        return _NOTHING


class _DeleteMemory(JobHandler[jobs.DeleteMemory]):
    def plan(self, parts: Parts) -> Reply:
        # The reply stays in the ledger, so it must not hold what was deleted.
        found = parts.fact_forgetting.delete_memory(self.job.entry_id) is not None
        return Reply(text=self.job.entry_id if found else "")


class _Forget(JobHandler[jobs.Forget]):
    def plan(self, parts: Parts) -> Reply:
        parts.forgetting.forget()
        return _NOTHING


class _SyncReminders(JobHandler[jobs.SyncReminders]):
    def plan(self, parts: Parts) -> Reply:
        parts.reminders.sync_schedules(force=True)
        return _NOTHING


class _Adopt(JobHandler[jobs.Adopt]):
    def plan(self, parts: Parts) -> Reply:
        parts.chat.become(self.job.generation)
        parts.late_recording.schedule_if_needed()
        parts.deletion_sweep.schedule_if_needed()
        parts.reminders.sync_schedules(force=True)
        return _NOTHING


class _Probe(JobHandler[jobs.Probe]):
    def plan(self, parts: Parts) -> Reply:
        probed = probe(parts.access, parts.chat, self.job.id, parts.services.voice)
        return Reply(text=probed.model_dump_json())


_HANDLERS: dict[type[jobs.Job], type[AnyJobHandler]] = {
    jobs.Incoming: _Incoming,
    jobs.Press: _Press,
    jobs.Prompt: _Prompt,
    jobs.ReminderDue: _ReminderDue,
    jobs.Migrated: _Migrated,
    jobs.Membership: _Membership,
    jobs.Sweep: _Sweep,
    jobs.Record: _Record,
    jobs.FinishDeletions: _FinishDeletions,
    jobs.DeleteMemory: _DeleteMemory,
    jobs.Forget: _Forget,
    jobs.SyncReminders: _SyncReminders,
    jobs.Adopt: _Adopt,
    jobs.Probe: _Probe,
}


def handler_for(job: jobs.Job) -> AnyJobHandler:
    return _HANDLERS[type(job)](job)
