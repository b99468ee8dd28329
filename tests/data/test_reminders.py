import json
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from agentcore_assistant.data import Refused, Reminder, ReminderPlan, Schedule
from agentcore_assistant.data.time_words import describe
from agentcore_assistant.table import Table

NEW_YEAR = datetime(2027, 1, 1, tzinfo=UTC)


def plan(zone="Asia/Seoul", **when):
    kind = "once" if "at" in when else "repeating"
    return ReminderPlan(text="Water", when={"kind": kind, **when}, time_zone=zone)


def reminder(zone="Asia/Seoul", **when):
    return Reminder(**dict(plan(zone, **when)), id="0123abcd", created_at=NEW_YEAR)


def occurrences(reminder, start, days):
    moment = start
    while (moment := reminder.next_after(moment)) and moment < start + timedelta(days=days):
        yield moment


def firings(schedule, start, days):
    """Scheduler as documented: a skipped time never fires, and a repeated one fires once."""
    minutes, hours, month_days, months, weekdays, year = schedule.expression[5:-1].split()
    assert year == "*"
    assert [month_days, weekdays].count("?") == 1
    zone, seen = ZoneInfo(schedule.time_zone), set()
    for step in range(1, days * 48):
        moment = start + step * timedelta(minutes=30)
        local = moment.astimezone(zone).replace(tzinfo=None, fold=0)
        fields = [(minutes, local.minute), (hours, local.hour), (month_days, local.day)]
        if local not in seen and all(
            field in "*?" or str(value) in field.split(",")
            for field, value in [*fields, (months, local.month), (weekdays, f"{local:%a}".upper())]
        ):
            seen.add(local)
            yield moment


@pytest.mark.parametrize(
    ("zone", "when", "count"),
    [
        ("America/New_York", {"times": ["02:30"]}, 365),
        ("America/New_York", {"times": ["01:30"]}, 365),
        ("America/New_York", {"times": ["02:00", "03:00"]}, 729),
        ("Europe/Paris", {"times": ["02:30", "18:00"], "weekdays": ["sun"]}, 104),
        ("Australia/Lord_Howe", {"times": ["02:00"]}, 365),
        ("America/Santiago", {"times": ["00:00"], "weekdays": ["sun"]}, 52),
        ("America/Nuuk", {"times": ["23:30"], "weekdays": ["sat"]}, 52),
        ("Asia/Kolkata", {"times": ["08:00"], "month_days": [31]}, 12),
        ("Europe/Paris", {"times": ["08:00"], "every_days": 3, "starting": "2027-12-02"}, 10),
        ("Asia/Seoul", {"times": ["08:00"], "month_days": [1, 15], "months": [4, 5]}, 4),
        ("America/New_York", {"times": ["02:30", "03:00"], "until": "2027-03-31"}, 180),
        ("Asia/Seoul", {"times": ["10:00", "10:30"], "weekdays": ["sat"], "nth": -1}, 24),
        ("Asia/Seoul", {"times": ["10:00"], "every_weeks": 2, "starting": "2027-01-06"}, 26),
        ("Asia/Seoul", {"times": ["10:00"], "every_months": 3, "starting": "2027-01-31"}, 4),
    ],
)
def test_a_year_of_firings_delivers_each_occurrence_once(zone, when, count):
    repeating = reminder(zone, **when)

    fired = firings(repeating.schedule(), NEW_YEAR, 365)
    delivered = [moment for moment in fired if repeating.is_due(moment)]

    assert delivered == list(occurrences(repeating, NEW_YEAR, 365))
    assert len(delivered) == count


@pytest.mark.parametrize(
    ("when", "days", "description"),
    [
        (
            {"weekdays": ["sat"], "nth": 1},
            "2027-01-02 2027-02-06 2027-03-06",
            "on the first Sat of the month at 10:00",
        ),
        (
            {"every_weeks": 2, "weekdays": ["mon"], "starting": "2027-01-06"},
            "2027-01-11 2027-01-25 2027-02-08",
            "every 2 weeks on Mon at 10:00 from 2027-01-06",
        ),
        (
            {"every_months": 3, "starting": "2026-11-30"},
            "2027-02-28 2027-05-30 2027-08-30",
            "every 3 months on day 30 of the month at 10:00 from 2026-11-30",
        ),
        (
            {"every_months": 2, "weekdays": ["sun"], "nth": -1, "starting": "2027-02-01"},
            "2027-02-28 2027-04-25 2027-06-27",
            "every 2 months on the last Sun of the month at 10:00 from 2027-02-01",
        ),
        (
            {"every_years": 10, "starting": "2028-02-29"},
            "2028-02-29 2038-02-28 2048-02-29",
            "every 10 years on day 29 of the month in Feb at 10:00 from 2028-02-29",
        ),
        ({"until": "2027-01-02"}, "2027-01-01 2027-01-02", "every day at 10:00 until 2027-01-02"),
    ],
)
def test_an_everyday_rule_is_due_on_the_days_that_it_describes(when, days, description):
    repeating = reminder(times=["10:00"], **when)

    due = islice(occurrences(repeating, NEW_YEAR, 10_000), 3)

    assert [f"{moment:%F}" for moment in due] == days.split()
    assert describe(repeating.when) == description


def test_a_count_leaves_out_the_times_that_have_passed():
    rule = plan(times=["08:00", "20:00"], starting="2027-01-01").when  # It is 09:00 in Seoul.
    limited = rule.limited_to(3, NEW_YEAR, ZoneInfo("Asia/Seoul"))
    assert describe(limited).endswith("until Sat 2027-01-02 at 20:00")


def test_local_time_holds_across_daylight_saving_and_a_skipped_time_moves_on():
    days = occurrences(reminder("America/New_York", times=["2:30"]), NEW_YEAR + timedelta(71), 3)

    assert [f"{day:%m-%d %H:%M}" for day in days] == ["03-13 07:30", "03-14 07:30", "03-15 06:30"]


def test_plain_plans_give_plain_expressions_and_descriptions():
    weekly = reminder(times=["08:00"], weekdays=["Saturday", "MON"])
    skipped = reminder("Europe/Paris", at="2027-03-28T02:30")

    assert weekly.schedule() == Schedule("cron(0 8 ? * MON,SAT *)", "Asia/Seoul")
    assert weekly.describe() == "every Mon, Sat at 08:00 (Asia/Seoul)"
    assert skipped.schedule() == Schedule("at(2027-03-28T01:30:00)", "UTC")
    assert skipped.is_due(datetime(2027, 3, 28, 1, 30, tzinfo=UTC))
    assert not skipped.is_due(datetime(2027, 3, 28, 2, 30, tzinfo=UTC))


@pytest.mark.parametrize(
    ("when", "reason"),
    [
        ({"times": ["08:00", "08:04"]}, "5 minutes apart"),
        ({"times": ["23:59", "00:01"]}, "5 minutes apart"),
        ({"times": [f"{n}:{n:02}" for n in range(10)]}, "too many different minutes"),
        ({"times": ["08:00"], "nth": 1}, "nth needs"),
        ({"times": ["08:00"], "every_months": 1}, "needs `starting`"),
        ({"times": ["08:00"], "every_months": 1, "weekdays": ["mon"]}, "needs `nth`"),
        ({"times": ["08:00"], "every_weeks": 2, "every_years": 1}, "only one of"),
        ({"times": ["08:00"], "until": "next week"}, "until"),
        ({"times": ["0 8 * * *"]}, "valid time"),
        ({"times": ["08:00+09:00"]}, "without an offset"),
        ({"times": ["08:00"], "weekdays": ["mon"], "month_days": [1]}, "only one of"),
        ({"times": ["08:00"], "weekday": ["mon"]}, "weekday"),
        ({"times": ["08:00"], "every_days": 3}, "needs `starting`"),
        ({"at": "2027-03-01T08:00Z"}, "timezone"),
        ({"at": "2027-03-01"}, "time of day"),
        ({"at": "9999-12-31T23:59"}, "year"),
    ],
)
def test_a_bad_time_is_refused_with_its_reason(when, reason):
    with pytest.raises(ValueError, match=reason):
        plan(**when)


def test_reminders_are_created_once_changed_and_cancelled(stores, data):
    data.reminders.create(plan(times=["08:00"]), write_id="t1#0")
    created = data.reminders.create(plan(times=["08:00"]), write_id="t1#0")
    assert stores.of("u1").reminders.all() == [created]

    changed = data.reminders.change(created.id, plan(times=["09:00"]))
    assert data.reminders.get(created.id) == changed != created

    assert data.reminders.cancel(created.id)
    assert not data.reminders.cancel(created.id)
    with pytest.raises(Refused, match="no reminder"):
        data.reminders.change(created.id, plan(times=["09:00"]))


def test_a_time_in_the_past_is_refused(data):
    with pytest.raises(Refused, match="it is now"):
        data.reminders.create(plan(at="2020-01-01T08:00"), write_id="t1#0")


def test_rows_that_break_the_rules_or_the_cap_are_never_given_out(stores, data):
    table = Table(stores.aws, stores.data.table_name)
    good = reminder(times=["08:00"]).model_dump(mode="json")
    too_often = {"kind": "repeating", "times": ["08:00", "08:01"]}
    table.put("u1", "reminder#0123abcd", {"body": json.dumps(good | {"when": too_often})})
    table.put("u1", "reminder#elsewhere", {"body": json.dumps(good)})
    table.put("u1", "reminder#../x", {"body": json.dumps(good | {"id": "../x"})})
    table.put("u1", "reminder#number", {"body": 7})
    assert data.reminders.all() == []

    for id in (f"{number:08}" for number in range(27)):
        table.put("u1", f"reminder#{id}", {"body": json.dumps(good | {"id": id})})
    assert len(data.reminders.all()) == 25
    assert data.reminders.get("00000026") is None
    with pytest.raises(Refused, match="25 reminders"):
        data.reminders.create(plan(times=["08:00"]), write_id="t1#0")
