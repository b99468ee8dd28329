from datetime import UTC, datetime

import pytest

from agentcore_assistant.protocol import Recorded
from agentcore_local.bedrock import Reply, ToolCall
from agentcore_local.calls import ServiceError
from tests.support.agent import answer_in

NOW = datetime(2090, 1, 2, 12, tzinfo=UTC)
WEEKLY = {"times": ["08:00"], "weekdays": ["sat"]}
DUE = {"origin": "reminder", "condition": "It has not rained"}


@pytest.fixture
def reminders(agent):
    agent.data().profile.update(time_zone="Asia/Seoul")
    return agent.data().reminders


def setting(text):
    return ToolCall("set_reminder", {"text": text, "repeat": WEEKLY})


def outage(_):
    raise ServiceError("ValidationException")


def test_a_reminder_is_set_in_the_users_zone_changed_listed_and_cancelled(reminders, use):
    result = use("set_reminder", text="Water", repeat=WEEKLY, condition="It is dry")
    (reminder,) = reminders.all()
    assert result.answer.reminders_changed
    assert "every Sat at 08:00 (Asia/Seoul); next Sat" in result.text

    use("set_reminder", id=reminder.id, at="2090-03-14T08:00")
    changed = reminders.get(reminder.id)
    assert (changed.text, changed.condition) == ("Water", "It is dry")
    assert changed.next_after(NOW) == datetime(2090, 3, 13, 23, tzinfo=UTC)
    use("set_reminder", id=reminder.id, text="Feed", condition="")
    assert reminders.all() == [changed.model_copy(update={"text": "Feed", "condition": None})]

    listed = use("list_reminders")
    assert reminder.id in listed.text
    assert not listed.answer.reminders_changed
    assert use("cancel_reminder", id=reminder.id).answer.reminders_changed
    assert use("cancel_reminder", id=reminder.id).failed
    assert not reminders.all()


def test_a_bad_time_is_refused_at_once(reminders, use):
    for arguments, cause in [
        ({}, "exactly one"),
        ({"at": "2090-01-01T08:00", "in_minutes": 5}, "exactly one"),
        ({"at": "0 8 * * *"}, "at: "),
        ({"at": "2090-01-01"}, "time of day"),
        ({"at": "2020-01-01T08:00"}, "never comes"),
        ({"repeat": {"times": ["08:00", "08:01"]}}, "5 minutes apart"),
        ({"repeat": {"times": ["08:00"], "until": "2020-01-01"}}, "never comes"),
        ({"repeat": {"times": ["08:00"], "count": 2}, "time_zone": "Mars"}, "IANA"),
        ({"repeat": {"times": ["08:00"], "days": ["sat"]}}, "repeat.days"),
        ({"id": "0badf00d"}, "no reminder with that id"),
    ]:
        result = use("set_reminder", text="Water", **arguments)
        assert result.failed
        assert cause in result.text
    assert not reminders.all()


def test_a_time_zone_is_never_guessed_but_one_set_in_the_same_turn_counts(agent, cloud, use):
    assert "time zone is unknown" in use("set_reminder", text="Water", repeat=WEEKLY).text
    cloud.bedrock.script(
        ToolCall("update_profile", {"time_zone": "Europe/Paris"}), setting("Water")
    )
    agent.ask("I live in Paris")
    assert [reminder.time_zone for reminder in agent.data().reminders.all()] == ["Europe/Paris"]


def test_after_a_move_repeating_reminders_and_new_times_are_in_the_new_zone(reminders, use):
    use("set_reminder", text="Water", repeat=WEEKLY, at="", id="", time_zone="")
    use("set_reminder", text="Call", at="2090-03-14T08:00")

    result = use("update_profile", time_zone="europe/paris")
    water, call = reminders.all()
    assert (water.time_zone, call.time_zone) == ("Europe/Paris", "Asia/Seoul")
    assert result.answer.reminders_changed
    assert "Call" in result.text

    use("set_reminder", id=call.id, at="2090-03-14T09:00")
    assert reminders.get(call.id).next_after(NOW) == datetime(2090, 3, 14, 8, tzinfo=UTC)


@pytest.mark.parametrize("from_format_1", [False, True])
def test_a_zone_that_was_named_stays_after_a_trip_there_and_back(reminders, use, from_format_1):
    use("set_reminder", text="Water", repeat=WEEKLY)
    use("set_reminder", text="Call", repeat=WEEKLY, time_zone="Europe/Paris")
    for reminder in reminders.all() if from_format_1 else ():
        reminders.put(reminder.model_copy(update={"follows_user": None}))

    use("update_profile", time_zone="Europe/Paris")
    use("update_profile", time_zone="Asia/Seoul")
    use("set_reminder", id=reminders.all()[1].id, repeat={"times": ["18:00"]})

    assert [reminder.time_zone for reminder in reminders.all()] == ["Asia/Seoul", "Europe/Paris"]


@pytest.mark.parametrize("zone", ["", "America/New_York"])
def test_minutes_from_now_need_no_zone_and_hold_when_the_clocks_go_back(agent, use, zone):
    agent.data().profile.update(time_zone=zone)
    sent_at = datetime(2090, 11, 5, 5, 45, tzinfo=UTC)
    use("set_reminder", {"sent_at": sent_at}, text="Tap off", in_minutes=30)
    (reminder,) = agent.data().reminders.all()
    assert reminder.next_after(NOW) == datetime(2090, 11, 5, 6, 15, tzinfo=UTC)


def test_a_due_reminder_is_written_with_memory_and_weather_and_teaches_nothing(
    agent, cloud, open_meteo, sent
):
    agent.remember("facts", "The tomatoes are in pots")
    cloud.bedrock.script(ToolCall("get_weather", {"place": "Seoul"}), "Time to water!")
    assert agent.ask("Water the tomatoes", **DUE).text == "Time to water!"
    assert all(part in sent() for part in ("in pots", "It has not rained", "rain mm", "due now"))
    assert cloud.calls_to("CreateEvent")[0].params["extractionMode"] == "SKIP"


@pytest.mark.parametrize("afterwards", ["Skipped it.", Reply(), outage])
def test_a_skipped_reminder_shows_and_stores_nothing(agent, cloud, afterwards):
    cloud.bedrock.script(Reply("It rained.", [ToolCall("skip_reminder")]), afterwards)
    events = agent.turn("Water the tomatoes", **DUE)
    answer = answer_in(events)
    assert (answer.skipped, answer.text) == (True, "")
    assert answer.usage
    assert events == [answer, Recorded(stored=False)]


def test_only_a_conditional_reminder_can_be_skipped(use):
    result = use("skip_reminder", {"origin": "reminder"})
    assert result.failed
    assert not result.answer.skipped
