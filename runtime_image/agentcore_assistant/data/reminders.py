"""Reminder rows. The agent writes them, and the worker schedules those that are valid."""

import threading
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, StringConstraints

from agentcore_assistant.clock import Clock
from agentcore_assistant.data.ownership import Editor
from agentcore_assistant.data.rows import REMINDER, Moment, Refused, Rows
from agentcore_assistant.data.time_fields import optional
from agentcore_assistant.data.time_words import describe
from agentcore_assistant.data.times import Once, Repeating, Schedule
from agentcore_assistant.data.zones import TimeZone
from agentcore_assistant.ids import digest
from agentcore_assistant.protocol import Speaker
from agentcore_assistant.settings.base import Schema

MAX_REMINDERS = 25

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class ReminderPlan(Schema):
    text: Text = Field(description="What to remind the user of, fit to be sent as it is")
    when: Once | Repeating = Field(discriminator="kind")
    time_zone: TimeZone = Field(description="The user's IANA time zone, such as Asia/Seoul")
    condition: Text | None = Field(default=None, description="Send it only if this holds then")
    # Whether it moves to the user's next zone. False if they named its zone. Format 1 did not say.
    follows_user: bool | None = optional()

    @property
    def once(self) -> bool:
        return isinstance(self.when, Once)

    def next_after(self, moment: datetime) -> datetime | None:
        return self.when.next_after(moment, ZoneInfo(self.time_zone))

    def is_due(self, fired: datetime) -> bool:
        """Whether a firing of the schedule, at its scheduled time, is meant to be delivered."""
        return self.when.is_due(fired, ZoneInfo(self.time_zone))

    def describe(self) -> str:
        return f"{describe(self.when)} ({self.time_zone})"


class Reminder(ReminderPlan):
    id: str = Field(pattern=r"^[0-9a-f]{8}$")
    created_at: Moment
    made_by: Speaker | None = None

    def schedule(self) -> Schedule:
        """The same for as long as the row is, so it can be compared with what Scheduler holds."""
        return self.when.schedule(ZoneInfo(self.time_zone), self.created_at)


def reminder_id(write_id: str) -> str:
    return digest(write_id, length=8)


class Reminders:
    """Reading validates each row again, and never gives more than the cap, whoever wrote them."""

    def __init__(self, rows: Rows, clock: Clock, editor: Editor) -> None:
        self._editor = editor
        self._rows = rows
        self._clock = clock
        self._lock = threading.Lock()

    def all(self) -> list[Reminder]:
        rows = self._rows.all(REMINDER, Reminder)
        valid = [reminder for key, reminder in rows if key == REMINDER + reminder.id]
        return sorted(valid, key=lambda reminder: (reminder.created_at, reminder.id))[
            :MAX_REMINDERS
        ]

    def get(self, id: str) -> Reminder | None:
        return next(
            (reminder for reminder in self.all() if reminder.id == id.strip().lower()), None
        )

    def create(self, plan: ReminderPlan, *, write_id: str) -> Reminder:
        """A repeat with the same `write_id` replaces its own reminder and adds none."""
        id, now = reminder_id(write_id), self._clock.now()
        return self.put(self._planned(plan, id, now, self._editor.speaker))

    def change(self, id: str, plan: ReminderPlan) -> Reminder:
        current = self.get(id)
        if current is None:
            raise Refused(f"There is no reminder with the id {id!r}")
        self._editor.check(current.made_by, "reminder")
        return self.put(self._planned(plan, current.id, current.created_at, current.made_by))

    def cancel(self, id: str) -> bool:
        if not self._editor.is_administrator and (current := self.get(id)):
            self._editor.check(current.made_by, "reminder")
        return self._rows.delete(REMINDER + id.strip().lower())

    def put(self, reminder: Reminder) -> Reminder:
        with self._lock:
            if len({stored.id for stored in self.all()} | {reminder.id}) > MAX_REMINDERS:
                raise Refused(f"A chat can have {MAX_REMINDERS} reminders. Cancel one first")
            self._rows.put(REMINDER + reminder.id, reminder)
        return reminder

    def _planned(
        self, plan: ReminderPlan, id: str, created_at: datetime, made_by: Speaker | None
    ) -> Reminder:
        if plan.next_after(self._clock.now()) is None:
            local = self._clock.now().astimezone(ZoneInfo(plan.time_zone))
            raise Refused(f"That time never comes: it is now {local:%Y-%m-%d %H:%M} there")
        stored = {"id": id, "created_at": created_at, "made_by": made_by}
        return Reminder.model_validate(plan.model_dump() | stored)
