"""Keeps a chat's schedules in step with the reminder rows that the agent writes."""

from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from agentcore_assistant.ids import digest
from agentcore_assistant.inbox import jobs, texts
from agentcore_assistant.inbox.agent_call import Question
from agentcore_assistant.inbox.buttons import reminder_buttons
from agentcore_assistant.inbox.chats import Chat, Scheduled
from agentcore_assistant.inbox.ledger import Entry, Reply, SentReminder
from agentcore_assistant.inbox.occurrences import ReminderPointer
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.retries import Attempt, JobFailure, failure_reason, is_outage
from agentcore_assistant.telemetry import Telemetry

if TYPE_CHECKING:
    from agentcore_assistant.data import ActorData, Reminder

_OUT_OF_DATE = ""
_SOONEST = timedelta(seconds=10)
_LATE = timedelta(minutes=5)


@dataclass(frozen=True)
class Reminders:
    access: DataAccess
    chat: Chat
    attempt: Attempt
    telemetry: Telemetry
    _: KW_ONLY
    # The topic in which new reminders will be sent.
    thread_id: str | None
    is_allowed: bool
    is_repeated: bool

    def sync_before(self, reply: Reply) -> bool:
        """Sync if rows may have changed. False if the reply may promise an unscheduled reminder."""
        # An earlier attempt may have written a row that this answer knows nothing of.
        maybe = reply.from_agent and self.is_repeated
        return self._sync_if(reply.reminders_changed, maybe=maybe) or not reply.reminders_changed

    def sync_after_failure(self) -> bool:
        """The agent's tools may have written a reminder before it failed. Never raises."""
        return self._sync_if(changed=False, maybe=True)

    def sync_schedules(self, *, force: bool = False) -> None:
        """Create and delete schedules to match the rows. `force` recreates existing ones too."""
        schedules, known = self.access.schedules, self.chat.state.schedules
        force |= self.chat.state.synced_with != schedules.identity
        self.chat.change(synced_with=_OUT_OF_DATE)
        wanted: dict[str, Scheduled] = {}
        refusal: Exception | None = None
        for reminder in self._data().reminders.all():
            name, before = self._schedule_name(reminder), known.get(reminder.id)
            scheduled = before or Scheduled(name=name, thread_id=self.thread_id)
            if scheduled.name != name:
                scheduled = scheduled.model_copy(update={"name": name, "taken_by": None})
            if (force or scheduled != before) and not scheduled.taken_by:
                try:
                    self._create(name, reminder)
                except Exception as error:
                    if is_outage(error):
                        raise
                    refusal = error  # It may last, so the other reminders must not wait for it.
            wanted[reminder.id] = scheduled
        for name in {old.name for old in known.values()} - {new.name for new in wanted.values()}:
            schedules.delete(name)
        synced_with = _OUT_OF_DATE if refusal else schedules.identity
        self.chat.change(schedules=wanted, synced_with=synced_with)
        if refusal:
            raise refusal

    def suspend(self, *also: str) -> None:
        """Delete the chat's schedules. The rows stay, to be scheduled when the chat is back."""
        names = {*also, *(scheduled.name for scheduled in self.chat.state.schedules.values())}
        if self.access.exists and names:
            freed = {
                id: scheduled.model_copy(update={"taken_by": None})
                for id, scheduled in self.chat.state.schedules.items()
            }
            self.chat.change(schedules=freed, synced_with=_OUT_OF_DATE)
            for name in names:
                self.access.schedules.delete(name)

    def question_for(self, job: jobs.ReminderDue) -> Question | None:
        reminder = self._reminder_of(job)
        if reminder is None:
            # Its row was changed or cancelled, another firing has it, or a crash hid the schedule.
            self.access.schedules.delete(job.schedule)
            self.sync_schedules()
            return None
        if not self._is_to_send(reminder, job):
            return None
        if reminder.once:
            self._take(job)
        fallback = texts.plain_reminder(reminder.text, reminder.condition)
        return Question(
            reminder.text,
            "reminder",
            reminder.condition,
            fallback=fallback,
            may_erase=False,
            speaker=reminder.made_by,
        )

    def ready_to_send(self, job: jobs.ReminderDue, reply: Reply, entry: Entry) -> Reply:
        """The reply with its buttons, and with a note if it is late."""
        reminder = self._reminder_of(job) if reply.text and not reply.says_it_is_late else None
        if reminder is None:
            return reply
        if not reply.buttons:
            reply = reply.model_copy(update={"buttons": reminder_buttons(job.id)})
            sent = SentReminder(
                text=reminder.text, time_zone=reminder.time_zone, made_by=reminder.made_by
            )
            entry.advance(reply=reply, sent_reminder=sent)
        # An overdue one-off is scheduled again, so its firing does not say when it was due.
        due = (reminder.once and reminder.next_after(reminder.created_at)) or job.sent_at
        if self.attempt.clock.now() - due < _LATE:
            return reply
        note = texts.late_reminder(due.astimezone(ZoneInfo(reminder.time_zone)))
        return reply.model_copy(update={"text": f"{reply.text}\n\n{note}", "says_it_is_late": True})

    def note_sent(self, job: jobs.ReminderDue, at: datetime | None) -> None:
        """Delete a reminder that has ended. Any other stands for the firings queued behind it."""
        reminder = self._reminder_of(job) if self._is_served else None
        schedules = self.chat.state.schedules
        if reminder is None:
            return
        before = schedules.get(reminder.id)
        following = None if reminder.once else reminder.next_after(job.sent_at)
        if following is None:
            self._data().reminders.cancel(reminder.id)
            if not reminder.once:  # Scheduler deletes a one-off's schedule itself.
                self.sync_schedules()
        elif at and following <= at and before and self._is_to_send(reminder, job):
            scheduled = before.model_copy(update={"sent_until": at})
            self.chat.change(schedules={**schedules, reminder.id: scheduled})

    def _take(self, job: jobs.ReminderDue) -> None:
        """If this job is dead-lettered, no other firing may pay for the reminder and send it."""
        schedules = self.chat.state.schedules
        scheduled = schedules.get(job.reminder_id) or Scheduled(name=job.schedule)
        if scheduled.name == job.schedule:
            taken = scheduled.model_copy(update={"taken_by": job.id})
            self.chat.change(schedules={**schedules, job.reminder_id: taken})

    def _is_to_send(self, reminder: "Reminder", job: jobs.ReminderDue) -> bool:
        scheduled = self.chat.state.schedules.get(reminder.id)
        if scheduled and scheduled.sent_until and job.sent_at <= scheduled.sent_until:
            return False
        return reminder.once or reminder.is_due(job.sent_at)

    @property
    def _is_served(self) -> bool:
        return self.is_allowed and not self.chat.state.blocked

    def _sync_if(self, changed: bool, *, maybe: bool) -> bool:
        if not (self.access.exists and self._is_served):
            return True
        is_stale = self.chat.state.synced_with not in (None, self.access.schedules.identity)
        try:
            if changed or maybe or is_stale:
                self.sync_schedules()
        except Exception as error:
            if changed and self.attempt.may_retry:
                # Not as an outage, which the reply would wait out.
                raise JobFailure(failure_reason(error), retryable=True) from error
            self.telemetry.failure("reminders not scheduled", error)
            return False
        return True

    def _data(self) -> "ActorData":
        return self.access.data(self.chat.actor)

    def _reminder_of(self, job: jobs.ReminderDue) -> "Reminder | None":
        scheduled = self.chat.state.schedules.get(job.reminder_id)
        if (
            scheduled
            and scheduled.name == job.schedule
            and scheduled.taken_by not in (None, job.id)
        ):
            return None
        reminder = self._data().reminders.get(job.reminder_id)
        return reminder if reminder and self._schedule_name(reminder) == job.schedule else None

    def _schedule_name(self, reminder: "Reminder") -> str:
        """Includes the current actor, so that the schedule of a forgotten one matches no row."""
        schedule, scheduler = reminder.schedule(), self.access.schedules.identity
        parts = self.chat.actor, reminder.id, schedule.expression, schedule.time_zone, scheduler
        return f"reminder-{digest(*parts)}"

    def _create(self, name: str, reminder: "Reminder") -> None:
        schedules, schedule = self.access.schedules, reminder.schedule()
        pointer = ReminderPointer(actor=self.chat.actor, reminder_id=reminder.id)
        soonest = self.attempt.clock.now() + _SOONEST
        if reminder.once and reminder.next_after(soonest) is None:  # It is overdue: send it now.
            schedules.create_once(name, soonest, pointer)
        else:
            schedules.create(name, schedule.expression, schedule.time_zone, pointer)
