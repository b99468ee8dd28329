"""Schedules that put prompts in an inbox."""

import hashlib
import json
import re

from aws_cdk import Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_scheduler as scheduler

from agentcore_assistant.settings.inbox import (
    CHANNEL_PATTERN,
    CHAT_ID_PATTERN,
    TELEGRAM_CHANNEL,
    Occurrence,
    ScheduledPrompt,
    SchedulerSettings,
)
from agentcore_constructs.function import HandlerFunction
from agentcore_constructs.iam import allow, allow_wildcard, service_principal
from agentcore_constructs.ingress.bot import chat_id_of
from agentcore_constructs.ingress.dead_letters import dead_letter_queue
from agentcore_constructs.ingress.inbox import Inbox
from agentcore_constructs.validation import TOKEN
from agentcore_review.problems import enforce
from agentcore_review.rules.schedule import check_expression, check_time_zone
from agentcore_review.rules.shapes import string, within
from constructs import Construct

MAX_PROMPT_CHARACTERS = 8_000


class CronIngress(Construct):
    """Scheduled prompts. A schedule only enqueues, so a slow turn never counts as its failure.

    Example::

        cron = CronIngress(stack, "Cron", inbox=inbox)
        cron.add_prompt("Daily", prompt="What is on?", schedule="cron(0 8 * * ? *)", chat_id=42)

    :param inbox: Where the prompts run.
    :param max_retries: Scheduler's retries, 0 to 185.
    :param max_age: How long Scheduler retries: a minute to a day; by default an hour.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        inbox: Inbox,
        max_retries: int = 3,
        max_age: Duration | None = None,
    ) -> None:
        super().__init__(scope, id)
        max_age_seconds = (max_age or Duration.hours(1)).to_seconds()
        enforce(
            f"CronIngress {self.node.path!r}",
            within(0, 185, "retries")(max_retries, "max_retries"),
            within(60, 86_400, "seconds")(max_age_seconds, "max_age"),
        )
        self._inbox = inbox
        self._retries = scheduler.CfnSchedule.RetryPolicyProperty(
            maximum_retry_attempts=max_retries, maximum_event_age_in_seconds=max_age_seconds
        )
        self.dead_letter_queue = dead_letter_queue(self, fifo=False)
        # Scheduler invokes asynchronously and never sees the handler fail, so Lambda needs it too.
        self.handler = HandlerFunction(
            self,
            "Handler",
            module="cron",
            description="Enqueues what a schedule fires",
            timeout=Duration.seconds(30),
            dead_letter_queue=self.dead_letter_queue,
        )
        inbox.connect_sender(self.handler)

        self.group = scheduler.CfnScheduleGroup(self, "Group")
        self.role = iam.Role(
            self, "Role", assumed_by=service_principal(self, "scheduler", self.group.attr_arn)
        )
        allow(self.role, ["lambda:InvokeFunction"], [self.handler.function.function_arn])
        allow(self.role, ["sqs:SendMessage"], [self.dead_letter_queue.queue_arn])

    def add_prompt(
        self,
        id: str,
        *,
        prompt: str,
        schedule: str | scheduler.ScheduleExpression,
        time_zone: str | None = None,
        chat_id: int | str | None = None,
        channel: str | None = None,
    ) -> scheduler.CfnSchedule:
        """Run a prompt on a schedule.

        :param id: Unique in this construct. Without a chat, it names the prompt's own memory.
        :param prompt: Up to 8,000 characters. Scheduler's placeholders are not filled in. CDK
            tokens' values share 4 KB.
        :param schedule: `cron(...)` with six fields, `rate(...)`, `at(...)`, or a CDK
            `ScheduleExpression`.
        :param time_zone: An IANA name. By default the expression's own, or UTC.
        :param chat_id: An allowed chat, whose memory is used. Without one, the answer is sent
            nowhere.
        :param channel: That chat's channel. By default, Telegram.
        """
        if not isinstance(schedule, str):
            if time_zone is None and schedule.time_zone is not None:
                time_zone = schedule.time_zone.timezone_name
            schedule = schedule.expression_string
        prompt, schedule, time_zone = prompt.strip(), schedule.strip(), (time_zone or "UTC").strip()
        enforce(
            f"Scheduled prompt {id!r}",
            string(MAX_PROMPT_CHARACTERS)(prompt, "prompt"),
            check_expression(schedule),
            check_time_zone(time_zone),
        )
        channel = channel or TELEGRAM_CHANNEL
        prompt, variables = self._move_tokens(id, prompt)
        fired = ScheduledPrompt(
            name=id,
            prompt=prompt,
            chat_id=self._chat(channel, chat_id),
            channel=channel,
            variables=variables,
        )
        resource = scheduler.CfnSchedule(
            self,
            f"Prompt{id}",
            group_name=self.group.ref,
            schedule_expression=schedule,
            schedule_expression_timezone=time_zone,
            flexible_time_window=scheduler.CfnSchedule.FlexibleTimeWindowProperty(mode="OFF"),
            target=scheduler.CfnSchedule.TargetProperty(
                arn=self.handler.function.function_arn,
                role_arn=self.role.role_arn,
                input=_schedule_input(fired),
                retry_policy=self._retries,
                dead_letter_config=scheduler.CfnSchedule.DeadLetterConfigProperty(
                    arn=self.dead_letter_queue.queue_arn
                ),
            ),
        )
        # A rate fires at once, and the role's ARN alone does not wait for its policy.
        resource.node.add_dependency(self.role)
        return resource

    def _connect_scheduler(self, function: HandlerFunction) -> None:
        """Let a handler keep schedules of its own in this group, under this group's role."""
        schedules = Stack.of(self).format_arn(
            service="scheduler", resource="schedule", resource_name=f"{self.group.ref}/*"
        )
        actions = ["scheduler:CreateSchedule", "scheduler:DeleteSchedule"]
        allow_wildcard(function, actions, schedules, "Reminders are named when they are made.")
        allow(
            function,
            ["iam:PassRole"],
            [self.role.role_arn],
            {"StringEquals": {"iam:PassedToService": "scheduler.amazonaws.com"}},
        )
        function.configure(
            SchedulerSettings.model_validate(
                {
                    "group_name": self.group.ref,
                    "role_arn": self.role.role_arn,
                    "handler_arn": self.handler.function.function_arn,
                    "dead_letter_arn": self.dead_letter_queue.queue_arn,
                    "max_retries": self._retries.maximum_retry_attempts,
                    "max_age_seconds": self._retries.maximum_event_age_in_seconds,
                }
            )
        )

    def _move_tokens(self, id: str, prompt: str) -> tuple[str, tuple[str, ...]]:
        """Put each token in a variable of the handler. Gives the prompt with their names."""
        names: list[str] = []

        def move(token: re.Match[str]) -> str:
            # All names have one length, so that none is the start of another.
            digest = hashlib.sha256(f"{id}/{len(names)}".encode()).hexdigest()
            names.append(f"PROMPT_{digest[:12].upper()}")
            self.handler.function.add_environment(names[-1], token[0])
            return names[-1]

        return TOKEN.sub(move, prompt), tuple(names)

    def _chat(self, channel: str, chat_id: int | str | None) -> int | str | None:
        if channel == TELEGRAM_CHANNEL:
            return None if chat_id is None else self._served(chat_id_of(chat_id))
        chat = "" if chat_id is None else str(chat_id)
        if not (re.fullmatch(CHANNEL_PATTERN, channel) and re.fullmatch(CHAT_ID_PATTERN, chat)):
            raise ValueError(
                f"channel {channel!r} and chat_id {chat_id!r} name no chat. Give the channel's "
                "name, and an id of up to 40 letters, digits, hyphens and underscores."
            )
        return chat

    def _served(self, chat_id: int) -> int:
        bot = self._inbox.bot
        if bot is None or not bot.serves(chat_id):
            remedy = "Give the inbox a bot" if bot is None else "Add it to the bot's allowed_chats"
            raise ValueError(f"The answer could not be sent to chat {chat_id}. {remedy}.")
        return chat_id


def _schedule_input(occurrence: Occurrence) -> str:
    """JSON in which only our own placeholders are filled in, by Scheduler or by CloudFormation."""

    def encode(field: str, value: object) -> str:
        text = json.dumps(value, ensure_ascii=True)
        if field in Occurrence.model_fields:
            return text
        return text.replace("<", r"\u003c").replace("{{", r"\u007b\u007b")

    members = (f'"{field}":{encode(field, value)}' for field, value in occurrence if value != ())
    return "{" + ",".join(members) + "}"
