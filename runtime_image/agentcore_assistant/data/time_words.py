"""When a reminder is due, in the user's language."""

from agentcore_assistant.catalogue import translate, translate_plural
from agentcore_assistant.catalogue.dates import (
    format_date,
    format_moment,
    format_month,
    format_time,
    format_weekday,
)
from agentcore_assistant.data.time_fields import END_OF_DAY
from agentcore_assistant.data.times import LAST, Once, Repeating, listed


def describe(when: Once | Repeating) -> str:
    if isinstance(when, Once):
        return translate("on {moment}", moment=format_moment(when.at))
    rule = _days(when)
    if months := when.filled.months:
        names = ", ".join(map(format_month, sorted(set(months))))
        rule = translate("{rule} in {months}", rule=rule, months=names)
    times = ", ".join(map(format_time, sorted(set(when.times))))
    rule = translate("{rule} at {times}", rule=rule, times=times)
    if when.starting:
        rule = translate("{rule} from {date}", rule=rule, date=format_date(when.starting))
    if until := when.until:
        end = format_date(until) if until.time() == END_OF_DAY else format_moment(until)
        rule = translate("{rule} until {date}", rule=rule, date=end)
    return rule


def _days(when: Repeating) -> str:
    filled, count = when.filled, when.interval
    names = ", ".join(map(format_weekday, filled.weekday_numbers))
    if when.nth:
        ordinals = translate("first,second,third,fourth,last").split(",")
        nth = ordinals[LAST if when.nth == LAST else when.nth - 1]
        days = translate("on the {nth} {weekdays} of the month", nth=nth, weekdays=names)
    elif filled.month_days:
        days = translate("on day {days} of the month", days=listed(filled.month_days, ", "))
    elif names and count == 1:
        days = translate("every {weekdays}", weekdays=names)
    elif names:
        days = translate_plural(
            "every {count} week on {days}", "every {count} weeks on {days}", count, days=names
        )
    elif count == 1:
        days = translate("every day")
    else:
        days = translate_plural("every {count} day", "every {count} days", count)
    if when.every_months and count > 1:
        return translate_plural(
            "every {count} month {days}", "every {count} months {days}", count, days=days
        )
    if when.every_years and count > 1:
        return translate_plural(
            "every {count} year {days}", "every {count} years {days}", count, days=days
        )
    return days
