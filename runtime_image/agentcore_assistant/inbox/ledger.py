"""How far each job has come, so that a retry resumes where the last attempt stopped.

A row moves from leased to answered, to delivered chunk by chunk, to done.
"""

import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from pydantic import AwareDatetime

from agentcore_assistant.inbox.jobs import Job, ReminderDue
from agentcore_assistant.inbox.messages import Button
from agentcore_assistant.protocol import Action, Keep, Speaker, Usage
from agentcore_assistant.settings.base import Schema
from agentcore_assistant.settings.data import CHAT_PARTITION, EXPIRY_ATTRIBUTE, SORT_KEY
from agentcore_assistant.table import ConditionFailed, Table

# Longer than a dead letter lives, so that a redrive finds its job's row.
KEPT = timedelta(days=15)
_TURN = "turn#"
_DELIVERED = ("delivered", "done")


class Reply(Schema):
    """What to send, which may be nothing, and what is then left to do."""

    text: str = ""
    buttons: tuple[Button, ...] = ()
    # Names of the actor's files, which follow the text.
    files: tuple[str, ...] = ()
    from_agent: bool = False
    # The turn was a reminder or a scheduled prompt, which no person had just written.
    scheduled: bool = False
    usage: tuple[Usage, ...] = ()
    reminders_changed: bool = False
    awaits_recording: bool = False
    keep: Keep = "all"
    deletions_pending: bool = False
    # Recorded in place of `text`, for a message that is kept without an answer.
    record_as: str | None = None
    # The user's, as the agent knows it after the turn.
    time_zone: str | None = None
    language: str | None = None
    says_it_is_late: bool = False
    # Where the turn belongs. By the time of a redrive the chat may be in another.
    conversation: str | None = None

    @property
    def forgot(self) -> bool:
        """Whether the turn deleted a fact, so that only a placeholder is kept of it."""
        return self.keep == "history"


class SentReminder(Schema):
    """What a reminder's buttons need. Its own row may be gone by the time one is pressed."""

    text: str
    time_zone: str
    made_by: Speaker | None = None
    # The job of the press that was acted on.
    pressed_in: str | None = None


class Progress(Schema):
    state: Literal["leased", "answered", "delivered", "done"] = "leased"
    reply: Reply | None = None
    attempts: int = 0
    # The ids of the recordings whose transcription has been started and charged.
    recordings: tuple[str, ...] = ()
    chunks_sent: int = 0
    delivered_at: AwareDatetime | None = None
    # The turn was charged and recorded while its reply waited for the channel.
    settled: bool = False
    # The queue message that gave up. After a redrive the job comes in another, and runs again.
    abandoned_by: str | None = None
    failure: str | None = None
    # What the tools did before the failure, until the user is told.
    actions: tuple[Action, ...] = ()
    not_scheduled: bool = False
    notified: bool = False
    sent_reminder: SentReminder | None = None

    @property
    def is_delivered(self) -> bool:
        return self.state in _DELIVERED

    @property
    def has_told_user(self) -> bool:
        return self.is_delivered or self.notified


class Duplicate(Exception):
    """The job is done already, or another copy of it came first."""


class Busy(Exception):
    """Another worker holds the lease for this same copy."""


class Entry:
    """A job's row. Every write fails once a later attempt has taken the lease."""

    def __init__(self, table: Table, job: Job, holder: str, progress: Progress) -> None:
        self._table = table
        self._job = job
        self._holder = holder
        self.progress = progress

    @classmethod
    def lease(cls, table: Table, job: Job, receive: int, until: datetime, now: datetime) -> Self:
        """The queue hands a message out again only when the last attempt is over.

        A later receive therefore takes the lease at once, and no failure has to release it.
        """
        holder = uuid.uuid4().hex
        try:
            row = table.update(
                *_key(job),
                "SET #ticket = :ticket, #holder = :holder, #receive = :receive,"
                f" #leased_until = :until, #{EXPIRY_ATTRIBUTE} = :expiry,"
                " #is_reminder = :is_reminder ADD #attempts :one",
                condition="attribute_not_exists(#ticket) OR (#ticket = :ticket AND"
                " (#receive < :receive OR #leased_until < :now OR #holder = :holder"
                " OR attribute_exists(#abandoned_by)))",
                values={
                    "ticket": job.ticket,
                    "holder": holder,
                    "is_reminder": isinstance(job, ReminderDue),
                    "one": 1,
                    "receive": receive,
                    "now": now.timestamp(),
                    "until": until.timestamp(),
                    "expiry": int((now + KEPT).timestamp()),
                },
            )
        except ConditionFailed as refusal:
            found = refusal.item or {}
            if found.get("ticket") != job.ticket or found.get("state") == "done":
                raise Duplicate from None
            raise Busy from None
        return cls(table, job, holder, Progress.model_validate(row))

    def advance(self, **fields: Any) -> None:
        """Update `progress` and the row. `progress` changes even if the write fails."""
        self.progress = self.progress.model_copy(update=fields)
        self._table.update(
            *_key(self._job),
            "SET " + ", ".join(f"#{name} = :{name}" for name in fields),
            condition="#holder = :holder",
            values={**self.progress.model_dump(mode="json"), "holder": self._holder},
        )

    def sent_reminder(self, job_id: str) -> SentReminder | None:
        """The reminder that another job of this chat sent, unless it has expired or was erased."""
        row = self._table.get(_key(self._job)[0], _TURN + job_id)
        return Progress.model_validate(row or {}).sent_reminder

    def note_press(self, job_id: str, sent: SentReminder) -> None:
        """Mark that reminder as dealt with by this job."""
        with suppress(ConditionFailed):  # It has just expired.
            self._table.update(
                _key(self._job)[0],
                _TURN + job_id,
                "SET #sent_reminder = :sent",
                condition="attribute_exists(#ticket)",
                values={"sent": sent.model_dump(mode="json") | {"pressed_in": self._job.id}},
            )

    def erase_other_replies(self, may_redrive: Callable[[str], bool] = lambda _: False) -> set[str]:
        """Erase the chat's stored replies, and close the failed jobs that no redrive may run.

        A reminder that is still owed starts again instead: its job holds no text, only an id.
        Returns the recordings of the jobs that stay open.
        """
        (partition, own), recordings = _key(self._job), set()
        for row in self._table.query(partition, _TURN):
            has_text = row.get("reply") or row.get("sent_reminder")
            if row[SORT_KEY] == own or (not has_text and may_redrive(row[SORT_KEY][len(_TURN) :])):
                recordings.update(row.get("recordings", ()))
            elif has_text or row.get("state") != "done":
                is_owed = row.get("is_reminder") and row.get("state") not in _DELIVERED
                with suppress(ConditionFailed):  # It has just expired.
                    self._table.update(
                        partition,
                        row[SORT_KEY],
                        "SET #state = :state"
                        " REMOVE #reply, #actions, #sent_reminder, #chunks_sent, #settled",
                        condition="attribute_exists(#ticket)",
                        values={"state": "leased" if is_owed else "done"},
                    )
        return recordings


def progress_of(table: Table, job: Job) -> Progress:
    return Progress.model_validate(table.get(*_key(job)) or {})


def _key(job: Job) -> tuple[str, str]:
    return CHAT_PARTITION + job.chat_key, _TURN + job.id
