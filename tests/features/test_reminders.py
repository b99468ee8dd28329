"""Reminders, from the tool through the table and Scheduler to the chat."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from agentcore_assistant.settings.inbox import AllowList
from agentcore_local.bedrock import ToolCall
from tests.support.sprout import ADA, BEN, DAY, HOUR, MINUTE

DAILY = {"text": "Water the ferns", "repeat": {"times": ["08:00"]}, "time_zone": "Asia/Seoul"}


def local_times(messages, zone):
    sent = (
        datetime.fromtimestamp(delivery.message["date"], ZoneInfo(zone)) for delivery in messages
    )
    return [f"{moment:%H:%M}" for moment in sent]


def test_a_reminder_arrives_at_local_time_written_with_memory_in_view(sprout, telegram):
    sprout.say(ADA, "I only use rainwater")
    sprout.use(ADA, "set_reminder", **DAILY)
    sprout.agent.kill()
    sprout.model.script("Ferns, with rainwater!")
    sprout.advance(DAY)
    assert telegram.texts(ADA)[2:] == ["Ferns, with rainwater!"]
    assert local_times(telegram.sent(ADA)[2:], "Asia/Seoul") == ["08:00"]
    assert "Water the ferns" in sprout.prompt
    assert "I only use rainwater" in sprout.prompt
    assert "ferns" not in str(sprout.schedules.all())


def test_a_reminder_keeps_its_hour_across_daylight_saving(sprout, telegram, clock):
    # The clocks go forward on the Sunday from 8 to 14 March.
    clock.advance_to(datetime(clock.now().year + 1, 3, 7, tzinfo=UTC))
    sprout.use(ADA, "set_reminder", **DAILY | {"time_zone": "America/New_York"})
    sprout.advance(8 * DAY)
    assert local_times(telegram.sent(ADA)[1:], "America/New_York") == ["08:00"] * 8


def test_a_one_off_fires_once_even_if_delivered_twice_and_leaves_nothing(sprout, telegram, clock):
    sprout.use(ADA, "set_reminder", text="Close the greenhouse", in_minutes=30)
    assert "Close the greenhouse" in sprout.say(ADA, "/reminders")[0]
    [schedule] = sprout.schedules.all()
    clock.advance_to(schedule.due)
    sprout.schedules.deliver(schedule)
    sprout.drain()
    clock.advance(10 * MINUTE)
    sprout.advance(DAY)
    assert len(telegram.sent(ADA)) == 3
    assert sprout.schedules.all() == []
    assert "no reminders" in sprout.say(ADA, "/reminders")[0]


def test_a_reminder_can_be_changed_and_cancelled(sprout, telegram):
    [id] = re.findall(r"id (\w+)", sprout.use(ADA, "set_reminder", **DAILY))
    sprout.use(ADA, "set_reminder", id=id, repeat={"times": ["19:30"]})
    sprout.advance(DAY)
    assert local_times(telegram.sent(ADA)[2:], "Asia/Seoul") == ["19:30"]
    sprout.use(ADA, "cancel_reminder", id=id)
    assert sprout.schedules.all() == []


def test_a_reminder_with_a_count_ends_and_leaves_nothing(sprout, telegram):
    sprout.use(ADA, "set_reminder", **DAILY | {"repeat": {"times": ["8:00", "8:20"], "count": 3}})
    sprout.advance(4 * DAY)
    times = local_times(telegram.sent(ADA)[1:], "Asia/Seoul")
    assert (len(times), set(times)) == (3, {"08:00", "08:20"})
    assert sprout.schedules.all() == []
    assert "no reminders" in sprout.say(ADA, "/reminders")[0]


def test_a_reminder_that_is_too_frequent_is_refused_to_the_model(sprout):
    hasty = DAILY | {"repeat": {"times": ["08:00", "08:01"]}}
    assert sprout.use(ADA, "set_reminder", **hasty).startswith("ERROR")
    assert sprout.schedules.all() == []


def test_a_conditional_reminder_is_skipped_after_a_look_at_the_weather(sprout, telegram):
    sprout.use(ADA, "set_reminder", **DAILY, condition="it has not rained")
    weather = ToolCall("get_weather", {"place": "Seoul"})
    sprout.model.script(weather, ToolCall("skip_reminder"), "Skipped.")
    sprout.advance(DAY)
    assert "it has not rained" in sprout.prompt
    assert sprout.weather.queries
    assert len(telegram.sent(ADA)) == 1
    sprout.advance(DAY)
    assert len(telegram.sent(ADA)) == 2


def test_the_plain_text_is_delivered_when_the_model_is_down(sprout, telegram, cloud):
    sprout.use(ADA, "set_reminder", text="Close the greenhouse", in_minutes=5)
    cloud.faults.fail("ConverseStream", "AccessDeniedException", times=None)
    sprout.advance(HOUR)
    assert telegram.texts(ADA)[1:] == ["Reminder: Close the greenhouse"]


def test_reminders_stop_for_a_chat_that_blocked_the_bot_or_left_the_list(sprout, telegram):
    for chat in (ADA, BEN):
        sprout.use(chat, "set_reminder", **DAILY)
    telegram.block(ADA)
    sprout.worker.configure(AllowList(allowed_chats=(ADA,)).to_environment())
    sprout.advance(DAY)
    assert (len(telegram.sent(ADA)), len(telegram.sent(BEN))) == (1, 1)
    assert sprout.schedules.all() == []
