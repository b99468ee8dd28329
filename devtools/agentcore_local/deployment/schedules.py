"""Fires the schedules that moto only stores."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfoNotFoundError

from agentcore_local.calls import Call, Document, invalid
from agentcore_local.cloud import Cloud
from agentcore_local.deployment.event_source import queue_url
from agentcore_local.deployment.expressions import next_firing
from agentcore_local.deployment.functions import Function

ASYNCHRONOUS_ATTEMPTS = 3

# The service takes a one-off that is only just past, and runs it at once.
_GRACE = timedelta(minutes=1)


@dataclass
class Schedule:
    """`definition` holds the parameters of CreateSchedule."""

    definition: Document
    created: datetime
    due: datetime | None = None

    @property
    def key(self) -> tuple[str, str]:
        return _key(self.definition)

    def plan(self, after: datetime) -> None:
        zone = self.definition.get("ScheduleExpressionTimezone", "UTC")
        start = self.definition.get("StartDate", self.created)
        self.due = next_firing(self.definition["ScheduleExpression"], zone, after, start)


def _key(params: Document) -> tuple[str, str]:
    return params.get("GroupName", "default"), params["Name"]


class Schedules:
    def __init__(self, cloud: Cloud, function_at: Callable[[str], Function | None]) -> None:
        self._cloud = cloud
        self._function_at = function_at
        self._schedules: dict[tuple[str, str], Schedule] = {}
        cloud.watch("CreateSchedule", check=self._planned, done=self._add)
        cloud.watch(
            "DeleteSchedule", done=lambda call: self._schedules.pop(_key(call.params), None)
        )

    def all(self) -> list[Schedule]:
        return list(self._schedules.values())

    def restore(self, definition: Document, due: datetime) -> None:
        """Bring back a schedule from an earlier run, even one whose time has passed."""
        self._cloud.client("scheduler").create_schedule(**definition)
        self._schedules[_key(definition)].due = due

    def cancel_all(self) -> None:
        for group, name in list(self._schedules):
            self._cloud.client("scheduler").delete_schedule(GroupName=group, Name=name)

    def first_due(self, until: datetime) -> Schedule | None:
        due = [
            (schedule.due, schedule.key)
            for schedule in self.all()
            if schedule.due and schedule.due <= until
        ]
        return self._schedules.get(min(due)[1]) if due else None

    def fire(self, schedule: Schedule) -> None:
        """Deliver the occurrence that is due, and plan the first one that is still to come."""
        self.deliver(schedule)
        assert schedule.due
        schedule.plan(max(schedule.due, self._cloud.clock.now()))
        if schedule.due is None and schedule.definition.get("ActionAfterCompletion") == "DELETE":
            group, name = schedule.key
            scheduler = self._cloud.client("scheduler")
            with suppress(scheduler.exceptions.ResourceNotFoundException):
                scheduler.delete_schedule(GroupName=group, Name=name)

    def deliver(self, schedule: Schedule) -> None:
        """Invoke the target asynchronously: Lambda retries it, and then dead-letters the event."""
        target, cloud = schedule.definition["Target"], self._cloud
        arn = f"arn:aws:scheduler:{cloud.region}:{cloud.account}:schedule/{'/'.join(schedule.key)}"
        event = target.get("Input", "{}")
        for name, value in {
            "schedule-arn": arn,
            "scheduled-time": f"{schedule.due:%Y-%m-%dT%H:%M:%SZ}",
            "execution-id": uuid.uuid4().hex[:16],
            "attempt-number": "1",
        }.items():
            event = event.replace(f"<aws.scheduler.{name}>", value)
        if (function := self._function_at(target["Arn"])) is None:
            return
        for _ in range(ASYNCHRONOUS_ATTEMPTS):
            with suppress(Exception):
                function.invoke(json.loads(event))
                return
        if function.dead_letter_arn:
            url = queue_url(cloud, function.dead_letter_arn)
            cloud.client("sqs").send_message(QueueUrl=url, MessageBody=event)

    def _planned(self, call: Call) -> Schedule:
        now = self._cloud.clock.now()
        schedule = Schedule(call.params, now)
        is_cron = call.params["ScheduleExpression"].startswith("cron")
        try:
            schedule.plan(now if is_cron else now - _GRACE)
        except (ValueError, ZoneInfoNotFoundError) as error:
            raise invalid(f"Invalid schedule: {error}") from error
        return schedule

    def _add(self, call: Call) -> None:
        if call.params.get("State") != "DISABLED":
            self._schedules[_key(call.params)] = self._planned(call)
