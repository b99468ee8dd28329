"""When a schedule expression fires, written from EventBridge Scheduler's documentation."""

import calendar
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from zoneinfo import ZoneInfo

_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905
_WEEKDAYS = "SUN MON TUE WED THU FRI SAT".split()  # noqa: SIM905
_NUMBER_BY_NAME = {name: n for names in (_MONTHS, _WEEKDAYS) for n, name in enumerate(names, 1)}
_YEARS = (1970, 2199)
_EXPRESSION = re.compile(r"(at|cron|rate)\((.*)\)")
_RATE = re.compile(r"([1-9][0-9]*) (minute|hour|day)s?")


def next_firing(expression: str, zone: str, after: datetime, start: datetime) -> datetime | None:
    """The first firing later than `after`, or ValueError. A rate counts from `start`."""
    match = _EXPRESSION.fullmatch(expression)
    if match and match[1] == "at":
        once = datetime.strptime(match[2], "%Y-%m-%dT%H:%M:%S").replace(tzinfo=ZoneInfo(zone))
        return once.astimezone(UTC) if once > after else None
    if match and match[1] == "cron":
        return next((t for t in _cron_times(match[2], ZoneInfo(zone), after) if t > after), None)
    if match and (rate := _RATE.fullmatch(match[2])):
        period = timedelta(**{f"{rate[2]}s": int(rate[1])})
        return start + period * max((after - start) // period + 1, 0)
    raise ValueError(f"Invalid schedule expression {expression}")


def _cron_times(fields: str, zone: ZoneInfo, after: datetime) -> Iterator[datetime]:
    numeric = re.sub("[A-Z]{3}", lambda name: str(_NUMBER_BY_NAME.get(name[0])), fields.upper())
    minute, hour, month_day, month, weekday, year = numeric.split()
    if (month_day == "?") == (weekday == "?"):
        raise ValueError("Exactly one of day-of-month and day-of-week must be ?")
    times = sorted(product(_values(hour, 0, 23), _values(minute, 0, 59)))
    months, years = _values(month, 1, 12), _values(year, *_YEARS)
    day = after.astimezone(zone).date()
    while day.year <= max(years):
        is_day = _is_weekday(weekday, day) if month_day == "?" else _is_month_day(month_day, day)
        if is_day and day.month in months and day.year in years:
            for local in (datetime.combine(day, time(*moment), zone) for moment in times):
                # A time that the clocks skip never fires, and one that they repeat fires once.
                if local.astimezone(UTC).astimezone(zone).time() == local.time():
                    yield local.astimezone(UTC)
        day += timedelta(days=1)


def _values(field: str, low: int, high: int) -> set[int]:
    values: set[int] = set()
    for part in field.split(","):
        span, _, step = part.partition("/")
        first, _, last = span.replace("*", f"{low}-{high}").partition("-")
        start, end = int(first), int(last or (high if step else first))
        if not (low <= start <= high and low <= end <= high):
            raise ValueError(f"{part} is outside {low}-{high}")
        wrapped = [*range(start, high + 1), *range(low, end + 1)]
        values.update((range(start, end + 1) or wrapped)[:: int(step or 1)])
    return values


def _last_day(day: date) -> int:
    return calendar.monthrange(day.year, day.month)[1]


def _is_month_day(field: str, day: date) -> bool:
    field = field.replace("L", str(_last_day(day)))
    if not field.endswith("W"):
        return day.day in _values(field, 1, 31)
    working = [n for n in range(1, _last_day(day) + 1) if day.replace(day=n).weekday() < 5]
    return day.day == min(working, key=lambda n: abs(n - int(field[:-1])))


def _is_weekday(field: str, day: date) -> bool:
    number = day.isoweekday() % 7 + 1
    if "#" in field:
        return field == f"{number}#{(day.day + 6) // 7}"
    if field != "L" and field.endswith("L"):
        return field == f"{number}L" and day.day + 7 > _last_day(day)
    return number in _values(field.replace("L", "7"), 1, 7)
