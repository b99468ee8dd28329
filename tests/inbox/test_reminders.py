import json
from datetime import timedelta
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import pytest

from agentcore_assistant.data import Once, ReminderPlan, Repeating
from agentcore_assistant.inbox import texts
from agentcore_assistant.protocol import Failed
from agentcore_assistant.settings.inbox import AllowList, SchedulerSettings
from agentcore_assistant.telegram.channel import TelegramChannel
from tests.support.worker import GROUP, caps, says

SEOUL = "Asia/Seoul"


def plan(when=None, **fields):
    when = when or Repeating(times=["08:00"])
    return ReminderPlan(**{"text": "Water *basil*", "time_zone": SEOUL, "when": when} | fields)


def tomorrow(clock):
    local = clock.now().astimezone(ZoneInfo(SEOUL)) + timedelta(days=1)
    return Once(at=local.replace(tzinfo=None))


def remind(own, wanted=None, chat=42, **envelope):
    """A turn in which the agent's tool writes a row."""
    reminder = own.data(f"tg_{chat}_1").reminders.create(wanted or plan(), write_id="write")
    confirm(own, chat, **envelope)
    return reminder


def confirm(own, chat=42, **envelope):
    own.agent = says("Set", reminders_changed=True)
    replies = own.say("@local_bot remind me", chat=chat, **envelope)
    own.agent = says("Time to water")
    return replies


def fire_when_due(own, reminder, schedule=None):
    due = reminder.next_after(own.clock.now())
    own.clock.advance_to(due)
    own.fire(schedule or own.schedules()[0], due)


def test_frequent_reminders_do_not_keep_a_conversation_open(own):
    reminder = remind(own, plan(Repeating(times=[f"{hour:02}:00" for hour in range(0, 24, 4)])))
    for _ in range(4):
        fire_when_due(own, reminder)
    own.say("Done")

    first, *_, last_reminder, answer = (request["conversation_id"] for request in own.requests)
    assert first != last_reminder
    assert answer == last_reminder


def test_a_reminder_is_scheduled_before_the_reply_and_arrives_after_a_restart(own, telegram, cloud):
    scheduled_by_then = []
    telegram.faults.on("sendMessage", lambda _: scheduled_by_then.append(len(own.schedules())))
    reminder = remind(own)
    (schedule,) = own.schedules()
    assert scheduled_by_then == [1]
    assert schedule["ScheduleExpression"] == "cron(0 8 * * ? *)"
    assert schedule["ScheduleExpressionTimezone"] == SEOUL
    pointer = json.loads(schedule["Target"]["Input"])
    assert set(pointer) == {"kind", "actor", "reminder_id", "schedule_arn", "scheduled_time"}

    own.configure()
    fire_when_due(own, reminder)

    assert telegram.texts(42) == ["Set", "Time to water"]
    assert (own.requests[-1]["origin"], own.requests[-1]["prompt"]) == ("reminder", reminder.text)
    assert "Water *basil*: every day at 08:00 (Asia/Seoul)" in own.say("/reminders")[0]
    assert len(cloud.calls_to("CreateSchedule")) == 1


def test_a_one_off_deletes_itself_and_its_row_goes_only_after_the_send(own, telegram, cloud, clock):
    reminder = remind(own, plan(tomorrow(clock)))
    assert cloud.calls_to("CreateSchedule")[0].params["ActionAfterCompletion"] == "DELETE"
    rows_by_then = []
    telegram.faults.on("sendMessage", lambda _: rows_by_then.append(own.data().reminders.all()))
    telegram.faults.fail("sendMessage", "Bad Gateway", status=502, times=4)

    fire_when_due(own, reminder)

    assert rows_by_then == [[reminder]] * 5
    assert telegram.texts(42) == ["Set", "Time to water"]
    assert own.say("/reminders") == [texts.NO_REMINDERS]


def test_changing_and_cancelling_move_the_schedule_and_silence_the_old_one(own, telegram):
    reminder = remind(own)
    (old,) = own.schedules()
    own.data().reminders.change(reminder.id, plan(Repeating(times=["08:00", "20:00"])))
    confirm(own)
    assert [schedule["ScheduleExpression"] for schedule in own.schedules()] == [
        "cron(0 8,20 * * ? *)"
    ]
    fire_when_due(own, reminder, old)

    own.data().reminders.cancel(reminder.id)
    confirm(own)
    assert (own.schedules(), telegram.texts(42)) == ([], ["Set"] * 3)


def test_a_firing_on_a_day_that_is_not_due_costs_nothing(own, clock):
    start = tomorrow(clock).at.date()
    reminder = remind(own, plan(Repeating(times=["08:00"], every_days=3, starting=start)))
    own.fire(own.schedules()[0], reminder.next_after(clock.now()) + timedelta(days=1))
    assert len(own.requests) == 1


def test_the_agent_may_skip_only_a_conditional_reminder(own, telegram):
    for condition in ("it has not rained", None):
        reminder = remind(own, plan(condition=condition))
        own.agent = says("", skipped=True)
        fire_when_due(own, reminder)
        assert own.requests[-1].get("condition") == condition
    assert telegram.texts(42) == ["Set", "Set", "Reminder: Water *basil*"]


@pytest.mark.parametrize("trouble", ["the model is down", "the cap is reached"])
def test_the_plain_text_is_delivered_when(own, telegram, trouble):
    reminder = remind(own, plan(condition="it is dry"))
    own.agent = lambda _: [Failed(reason="model_failed", retryable=True)]
    if trouble == "the cap is reached":
        own.configure(caps(chat_turns=0))
    fire_when_due(own, reminder)

    plain = "Reminder: Water *basil*\nI couldn't check its condition: it is dry"
    assert (telegram.texts(42), own.dead_letters()) == (["Set", plain], 0)
    assert len(own.requests) == (2 if trouble == "the model is down" else 1)


@pytest.mark.parametrize("how", ["blocked", "refused", "unlisted"])
def test_reminders_stop_for_a_chat_that_is_gone_and_resume_when_it_is_back(own, telegram, how):
    reminder = remind(own)
    if how == "blocked":
        own.deliver(telegram.chat(42).blocked())
    else:
        telegram.block(42) if how == "refused" else own.configure(AllowList())
        fire_when_due(own, reminder)
    assert (own.schedules(), telegram.texts(42)) == ([], ["Set"])

    telegram.unblock(42)
    own.configure(AllowList(allowed_chats=(42,)))
    own.say("/help")
    assert len(own.schedules()) == 1


def test_a_groups_reminder_follows_its_topic_and_its_migration(own, telegram):
    reminder = remind(own, chat=GROUP, topic=5)
    own.deliver(*telegram.chat(GROUP).migration(-200))
    own.configure(AllowList(allowed_chats=(-200,)))
    fire_when_due(own, reminder)
    assert [sent.params["message_thread_id"] for sent in telegram.sent(-200)] == [5]


def test_a_reminder_that_could_not_be_scheduled_is_admitted_and_tried_again(own, cloud, telegram):
    cloud.faults.fail("CreateSchedule", "AccessDeniedException", times=3)
    remind(own)
    assert (telegram.texts(42), own.schedules()) == (["Set", texts.NOT_SCHEDULED], [])
    own.say("anything")
    assert len(own.schedules()) == 1


def test_a_reminder_that_scheduler_refuses_holds_up_no_other(own, cloud, telegram):
    def is_at_eight(call):
        return call.params["ScheduleExpression"] == "cron(0 8 * * ? *)"

    cloud.faults.fail("CreateSchedule", "ValidationException", times=None, when=is_at_eight)
    remind(own)
    later = own.data().reminders.create(plan(Repeating(times=["20:00"])), write_id="later")
    confirm(own)
    fire_when_due(own, later)
    assert telegram.texts(42)[-2:] == [texts.NOT_SCHEDULED, "Time to water"]

    own.data().reminders.cancel(later.id)
    confirm(own)
    assert own.schedules() == []
    cloud.faults.clear()
    own.say("anything")
    assert len(own.schedules()) == 1


def test_a_schedule_whose_creation_seemed_to_fail_is_not_made_twice(own, cloud):
    cloud.faults.fail("CreateSchedule", "AccessDeniedException", after=True)
    remind(own)
    assert len(own.schedules()) == 1


def test_a_row_written_by_a_turn_that_then_failed_is_scheduled(own):
    own.data().reminders.create(plan(), write_id="write")
    own.agent = lambda _: [Failed(reason="timed_out", retryable=False)]
    assert (own.say("remind me"), len(own.schedules())) == ([texts.FAILED], 1)


def test_a_row_that_the_tools_would_refuse_gets_no_schedule(own):
    own.data().reminders.create(plan(), write_id="write")
    ((key, row),) = own.data().rows.items("")
    tampered = json.loads(row["body"])
    tampered["when"]["times"].append("08:01")
    own.table.put("tg_42_1", key, {"body": json.dumps(tampered)})
    confirm(own)
    assert own.schedules() == []


def test_kept_reminders_get_schedules_in_a_new_stack_even_if_overdue(own, cloud, clock):
    remind(own, plan(tomorrow(clock)))
    clock.advance(3 * 86400)
    cloud.client("scheduler").create_schedule_group(Name="new")
    own.change(SchedulerSettings, group_name="new")
    own.say("hi")
    (schedule,) = own.schedules()
    assert (
        schedule["ScheduleExpression"] > f"at({clock.now() - timedelta(minutes=1):%Y-%m-%dT%H:%M}"
    )
    own.fire(schedule)
    assert own.requests[-1]["origin"] == "reminder"


def test_a_dead_lettered_reminder_outlasts_the_forgetting_of_a_fact(own, telegram, monkeypatch):
    reminder = remind(own)
    own.agent = says("Water it before your surgery")
    with monkeypatch.context() as patch:
        patch.setattr(TelegramChannel, "send_with_buttons", Mock(side_effect=RuntimeError))
        fire_when_due(own, reminder)
    own.agent = says("Forgotten", keep="history")
    own.say("Forget my surgery")
    assert (own.dead_letters(), "surgery" in str(own.rows())) == (1, False)

    own.agent = says("Time to water")
    own.redrive()
    own.drain()
    assert telegram.texts(42)[-1].startswith("Time to water")


def test_a_dead_lettered_one_off_is_not_paid_for_or_sent_by_a_second_firing(own, monkeypatch):
    reminder = remind(own, plan(tomorrow(own.clock)))
    (schedule,) = own.schedules()
    with monkeypatch.context() as patch:
        patch.setattr(TelegramChannel, "send_with_buttons", Mock(side_effect=RuntimeError))
        fire_when_due(own, reminder)
    own.clock.advance(60)
    own.fire(schedule)
    own.redrive()
    own.drain()

    sent = [text for text in own.telegram.texts(42) if text.startswith("Time to water")]
    paid = [request for request in own.requests if "answered" not in request]
    assert (len(sent), len(paid), own.data().reminders.all()) == (1, 2, [])


def test_firings_that_waited_in_the_queue_are_one_message_that_says_it_is_late(own, clock):
    reminder = remind(own, plan(Repeating(times=[f"{hour:02d}:00" for hour in range(0, 24, 2)])))
    first = reminder.next_after(clock.now())
    clock.advance_to(first + timedelta(hours=7))
    for hours in (0, 2, 4, 6):
        own.fire(own.schedules()[0], first + timedelta(hours=hours))
    fire_when_due(own, reminder)

    late = texts.late_reminder(first.astimezone(ZoneInfo(SEOUL)))
    assert own.telegram.texts(42) == ["Set", f"Time to water\n\n{late}", "Time to water"]
    assert len(own.requests) == 3


def test_a_one_off_that_was_due_while_the_bot_was_blocked_says_when(own, telegram, clock):
    when = tomorrow(clock)
    remind(own, plan(when))
    own.deliver(telegram.chat(42).blocked())
    clock.advance(3 * 86400)
    own.deliver(telegram.chat(42).blocked(False))
    own.fire(own.schedules()[0])
    assert telegram.texts(42)[-1].endswith(texts.late_reminder(when.at))
