"""Everything that is kept for one actor, reached with that actor's credentials."""

from agentcore_assistant.data.actor import ActorData, Pinned
from agentcore_assistant.data.notes import Note
from agentcore_assistant.data.profile import Profile
from agentcore_assistant.data.reminders import Reminder, ReminderPlan, reminder_id
from agentcore_assistant.data.rows import Refused
from agentcore_assistant.data.times import Once, Repeating, Schedule

__all__ = [
    "ActorData",
    "Note",
    "Once",
    "Pinned",
    "Profile",
    "Refused",
    "Reminder",
    "ReminderPlan",
    "Repeating",
    "Schedule",
    "reminder_id",
]
