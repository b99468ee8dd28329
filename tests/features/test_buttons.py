"""The buttons under a reminder and under /reminders."""

from agentcore_assistant.settings.inbox import AllowList
from tests.support.sprout import ADA, BEN, DAY, GROUP, HOUR, MINUTE

DAILY = {"text": "Water the ferns", "repeat": {"times": ["08:00"]}, "time_zone": "UTC"}


def due(sprout, chat=ADA):
    """A one-off that has just arrived."""
    sprout.use(chat, "set_reminder", text="Close the greenhouse", in_minutes=5)
    sprout.advance(6 * MINUTE)
    return sprout.telegram.sent(chat)[-1]


def press(sprout, sent, label, chat=ADA, **envelope):
    calls = len(sprout.model.requests)
    replies = sprout.send(sprout.telegram.chat(chat).press(sent, label, **envelope))
    assert len(sprout.model.requests) == calls
    return replies


def test_snooze_brings_a_reminder_back_once_however_often_it_is_pressed(sprout, telegram):
    reminder = due(sprout)
    first, second = (telegram.chat(ADA).press(reminder, "Snooze 1 hour") for _ in range(2))
    calls = len(sprout.model.requests)

    [reply] = sprout.send(first, first, second)

    assert "remind you again" in reply
    assert (reminder.buttons, len(sprout.model.requests)) == ({}, calls)
    sprout.advance(HOUR - 2 * MINUTE)
    assert len(telegram.sent(ADA)) == 3
    sprout.advance(DAY)
    assert len(telegram.sent(ADA)) == 4
    assert "Close the greenhouse" in sprout.prompt
    assert press(sprout, telegram.sent(ADA)[-1], "Done") == ["Marked as done."]
    assert sprout.schedules.all() == []


def test_buttons_and_cancelling_work_when_the_allowance_is_used_up(sprout, telegram):
    sprout.use(ADA, "set_reminder", **DAILY)
    sprout.worker.configure({"ALLOWANCE_CHAT_TURNS": "0"})
    sprout.advance(DAY)
    assert telegram.texts(ADA)[-1] == "Reminder: Water the ferns"
    press(sprout, telegram.sent(ADA)[-1], "Snooze 10 min")

    [listing] = sprout.say(ADA, "/reminders")
    by_button = press(sprout, telegram.sent(ADA)[-1], "Cancel 2: Water the ferns")
    id = listing.partition("2. ")[0].split()[-1]

    assert by_button == sprout.say(ADA, f"/reminders Cancel {id}") == ["Cancelled: Water the ferns"]
    assert sprout.schedules.all() == []


def test_in_a_group_only_the_maker_or_an_administrator_can_press(sprout, telegram):
    reminder = due(sprout, GROUP)
    assert "Only whoever set" in press(sprout, reminder, "Done", GROUP, sender=8)[0]
    assert "remind you" in press(sprout, reminder, "Snooze 1 hour", GROUP)[0]

    sprout.say(GROUP, "/reminders")
    listing, cancel = telegram.sent(GROUP)[-1], "Cancel 1: Close the greenhouse"
    assert "Only whoever set" in press(sprout, listing, cancel, GROUP, sender=8)[0]
    telegram.admins[GROUP].add(8)
    assert "Cancelled" in press(sprout, listing, cancel, GROUP, sender=8)[0]
    assert "no such reminder" in press(sprout, listing, cancel, GROUP, sender=8)[0]


def test_a_press_counts_only_in_its_own_allowed_chat(sprout, telegram):
    reminder = due(sprout)
    assert press(sprout, reminder, "Snooze 1 hour", BEN) == ["That button no longer works."]
    sprout.function("webhook").configure(AllowList(allowed_chats=(BEN,)).to_environment())
    assert press(sprout, reminder, "Snooze 1 hour") == []
    assert sprout.schedules.all() == []


def test_a_button_brings_nothing_back_after_forgetting(sprout):
    reminder = due(sprout)
    sprout.say(ADA, "/forget")
    sprout.say(ADA, "/forget confirm")
    assert press(sprout, reminder, "Snooze 1 hour") == ["That button no longer works."]
    assert "greenhouse" not in sprout.stored()
