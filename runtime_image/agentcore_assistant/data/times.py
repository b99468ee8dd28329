"""When a reminder is due, and a Scheduler expression that fires at least then.

Cron cannot say "every third day" or "the 31st, or else the last day", and Scheduler never fires at
a time that daylight saving skips. So an expression may fire too often, and `is_due` decides.
"""

from calendar import monthrange
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, pairwise, product, takewhile
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from dateutil import rrule
from pydantic import (
    ConfigDict,
    Field,
    model_validator,
)

from agentcore_assistant.data.time_fields import (
    WEEK,
    YEARS,
    ClockTime,
    LocalEnd,
    LocalTime,
    Weekday,
    optional,
)
from agentcore_assistant.settings.base import Schema

MIN_INTERVAL_MINUTES = 5
# The expression fires at every pairing of an hour with a minute.
MAX_FIRINGS_A_DAY = 96

_DAY = timedelta(days=1)
LAST = -1


@dataclass(frozen=True)
class Schedule:
    expression: str
    time_zone: str


def instant(local: datetime, zone: ZoneInfo) -> datetime:
    """A repeated time means the first of the two, and a skipped one moves on by the gap."""
    return local.replace(tzinfo=zone, fold=0).astimezone(UTC)


def _on_the_clock(moment: datetime, zone: ZoneInfo) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None, second=0, microsecond=0)


class Once(Schema):
    """One time only."""

    model_config = ConfigDict(extra="forbid")

    kind: Literal["once"] = "once"
    at: LocalTime = Field(
        description="Local date and time without an offset, such as 2027-03-14T08:00"
    )

    def next_after(self, moment: datetime, zone: ZoneInfo) -> datetime | None:
        due = instant(self.at, zone)
        return due if due > moment else None

    def is_due(self, fired: datetime, zone: ZoneInfo) -> bool:
        return abs(fired - instant(self.at, zone)) < timedelta(minutes=1)

    def schedule(self, zone: ZoneInfo, since: datetime) -> Schedule:
        return Schedule(f"at({instant(self.at, zone):%Y-%m-%dT%H:%M:%S})", "UTC")


def minutes_from(now: datetime, minutes: int, zone: str | None) -> tuple[Once, str]:
    """A one-off and the zone to store it with."""
    # Rounded to the nearest minute, which is as fine as a schedule gets.
    due = now.astimezone(UTC) + timedelta(minutes=minutes, seconds=30)
    # In the hour that the clocks repeat, a local time would mean its first pass.
    if zone is None or due.astimezone(ZoneInfo(zone)).fold:
        zone = "UTC"
    return Once(at=due.astimezone(ZoneInfo(zone)).replace(tzinfo=None)), zone


class Repeating(Schema):
    """Every day, unless other fields narrow it. The every_ fields count from `starting`."""

    # A misspelt field would otherwise turn a weekly reminder into a daily one.
    model_config = ConfigDict(extra="forbid")

    kind: Literal["repeating"] = "repeating"
    times: tuple[ClockTime, ...] = Field(
        min_length=1, max_length=24, description="Local times of day, such as 08:00"
    )
    weekdays: tuple[Weekday, ...] = Field(default=(), max_length=7)
    month_days: tuple[Annotated[int, Field(ge=1, le=31)], ...] = Field(
        default=(), max_length=31, description="In a shorter month, its last day counts instead"
    )
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field(
        default=(), max_length=12, description="Only in these months, where 1 is January"
    )
    nth: Literal[1, 2, 3, 4, -1] | None = optional(
        description="With weekdays: 1 is the first of them in the month, -1 the last"
    )
    every_days: int = Field(default=1, ge=1, le=366)
    every_weeks: int | None = optional(ge=1, le=104)
    every_months: int | None = optional(ge=1, le=120)
    every_years: int | None = optional(ge=1, le=20)
    starting: date | None = Field(default=None, description="The first day")
    until: LocalEnd | None = optional(description="The last day, or local time")

    @model_validator(mode="after")
    def _check_days(self) -> Self:
        steps = (self.every_days > 1, self.every_weeks, self.every_months, self.every_years)
        if sum(map(bool, steps)) > 1:
            raise ValueError("give only one of the every_ fields")
        if sum(map(bool, (self.weekdays, self.month_days, self.every_days > 1))) > 1:
            raise ValueError("give only one of weekdays, month_days and every_days")
        if self.every_weeks and (self.month_days or self.nth):
            raise ValueError("every_weeks cannot go with month_days or nth")
        if self.every_months and self.months:
            raise ValueError("give only one of every_months and months")
        if self.nth and not self.weekdays:
            raise ValueError("nth needs `weekdays`")
        if self.weekdays and not self.nth and (self.every_months or self.every_years):
            raise ValueError("weekdays needs `nth` to go with every_months or every_years")
        if self.starting is None and (self.interval > 1 or any(self._implied_by_start())):
            raise ValueError("an every_ field needs `starting`, the first day")
        if self.starting and self.starting.year not in YEARS:
            raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
        return self

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        minutes = sorted({at.hour * 60 + at.minute for at in self.times})
        gaps = (b - a for a, b in pairwise([*minutes, minutes[0] + 24 * 60]))
        if min(gaps) < MIN_INTERVAL_MINUTES:
            raise ValueError(f"times must be at least {MIN_INTERVAL_MINUTES} minutes apart")
        hours = {at.hour for at in self.times}
        if len(hours) * len({at.minute for at in self.times}) > MAX_FIRINGS_A_DAY:
            raise ValueError("these times use too many different minutes. Make two reminders")
        return self

    def next_after(self, moment: datetime, zone: ZoneInfo) -> datetime | None:
        # A time that daylight saving moves can overtake the ones after it.
        coming = islice(self._after(moment, zone), len(self.times))
        return min((instant(local, zone) for local in coming), default=None)

    def limited_to(self, count: int, now: datetime, zone: ZoneInfo) -> "Repeating":
        """The same rule, ending when it has been due `count` more times."""
        last = max(islice(self._after(now, zone), count), default=self.until)
        return Repeating.model_validate(dict(self) | {"until": last})

    def is_due(self, fired: datetime, zone: ZoneInfo) -> bool:
        # By the clock on the wall, so either pass through a repeated hour counts.
        local = _on_the_clock(fired, zone)
        near = takewhile(lambda due: due <= local, self._from(local.date() - _DAY))
        return any(_on_the_clock(instant(due, zone), zone) == local for due in near)

    def schedule(self, zone: ZoneInfo, since: datetime) -> Schedule:
        moved = list(self._moved_by_daylight_saving(zone, since.date()))
        times = {*self.times, *(actual.time() for _, actual in moved)}
        minutes, hours = listed(t.minute for t in times), listed(t.hour for t in times)
        crosses_midnight = any(day != actual.date() for day, actual in moved)
        days = "* * ?" if crosses_midnight else self.filled._cron_days()
        return Schedule(f"cron({minutes} {hours} {days} *)", zone.key)

    @property
    def interval(self) -> int:
        return self.every_weeks or self.every_months or self.every_years or self.every_days

    @property
    def weekday_numbers(self) -> list[int]:
        return sorted(set(map(WEEK.index, self.weekdays)))

    def _implied_by_start(self) -> Iterator[str]:
        """The fields that are left to the first day, as the weekday is in "every other week"."""
        if self.every_weeks and not self.weekdays:
            yield "weekdays"
        if (self.every_months or self.every_years) and not (self.weekdays or self.month_days):
            yield "month_days"
        if self.every_years and not self.months:
            yield "months"

    @property
    def filled(self) -> Self:
        day = self.starting or date.min
        values = {"weekdays": WEEK[day.weekday()], "month_days": day.day, "months": day.month}
        return self.model_copy(update={name: (values[name],) for name in self._implied_by_start()})

    def _after(self, moment: datetime, zone: ZoneInfo) -> Iterator[datetime]:
        first = moment.astimezone(zone).date() - _DAY
        return (local for local in self._from(first) if instant(local, zone) > moment)

    def _from(self, first: date) -> Iterator[datetime]:
        """The local times at which it is due, from a day on."""
        filled, start = self.filled, self.starting or first
        if self.interval == 1:
            start = max(start, first)
        elif self.every_days == 1:
            # Weeks, months and years are counted from the first day that fits.
            start = next(filled._days(start, 1))
        days = (day for day in filled._days(start, self.interval) if day >= first)
        due = (datetime.combine(day, at) for day in days for at in sorted(set(self.times)))
        return takewhile(lambda local: self.until is None or local <= self.until, due)

    def _days(self, start: date, interval: int) -> Iterator[date]:
        frequency: Literal[0, 1, 2, 3] = rrule.WEEKLY if self.every_weeks else rrule.DAILY
        if self.nth or self.month_days:
            frequency = rrule.YEARLY if self.every_years else rrule.MONTHLY
        rule = rrule.rrule(
            frequency,
            dtstart=datetime.combine(start, time()),
            interval=interval,
            wkst=rrule.MO,
            bymonth=self.months or None,
            bymonthday=(*self.month_days, LAST) if self.month_days else None,
            byweekday=[rrule.weekday(day, self.nth) for day in self.weekday_numbers] or None,
        )
        for day in rule:
            # A recurrence rule would skip a month that has no 31st.
            last = monthrange(day.year, day.month)[1]
            if not self.month_days or day.day in {min(number, last) for number in self.month_days}:
                yield day.date()

    def _cron_days(self) -> str:
        months = listed(self.months) or "*"
        if self.weekdays:
            return f"? {months} {','.join(day.upper() for day in WEEK if day in self.weekdays)}"
        last_days = range(28, max(self.month_days, default=0))
        return f"{listed([*self.month_days, *last_days]) or '*'} {months} ?"

    def _moved_by_daylight_saving(
        self, zone: ZoneInfo, since: date
    ) -> Iterator[tuple[date, datetime]]:
        """Each day of the next two years that skips one of the times, and when it is due then."""
        noons = (datetime.combine(since + count * _DAY, time(12), zone) for count in range(-2, 732))
        for before, after in pairwise(noons):
            if before.utcoffset() == after.utcoffset():
                continue
            for day, at in product((before.date(), after.date()), self.times):
                wanted = datetime.combine(day, at)
                if (actual := _on_the_clock(instant(wanted, zone), zone)) != wanted:
                    yield day, actual


def listed(numbers: Iterable[int], separator: str = ",") -> str:
    return separator.join(map(str, sorted(set(numbers))))
