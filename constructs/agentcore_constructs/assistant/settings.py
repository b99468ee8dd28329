"""An assistant's settings, from CDK context: JSON in cdk.json, or text after `-c`."""

import json
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from aws_cdk import Duration, Stack
from aws_cdk.aws_secretsmanager import Secret
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from agentcore_assistant.settings.agent import EngineName
from agentcore_assistant.settings.data import DEFAULT_MESSAGE_DAYS
from agentcore_assistant.settings.deployment import SETTINGS_METADATA
from agentcore_constructs.assistant.assistant import (
    DEFAULT_MODEL_ID,
    DEFAULT_MONTHLY_BUDGET_USD,
    DEFAULT_VISION_MODEL_ID,
    Assistant,
)
from agentcore_constructs.assistant.setting_types import (
    ANY_CASE,
    ChatIds,
    Dollars,
    DollarsOrNone,
    Emails,
    KeptDataOrNone,
    SecretName,
    TimeZone,
    Words,
)
from agentcore_constructs.budget import BudgetScope
from agentcore_constructs.ingress.allowance import Allowance
from agentcore_constructs.ingress.bot import TelegramBot
from agentcore_constructs.runtime.assistant_artifact import Packaging
from constructs import Construct

SATURDAY_MORNING = "cron(0 8 ? * SAT *)"


class AssistantSettings(BaseModel):
    """What the owner of an assistant chooses, read from CDK context.

    `agentcore-assistant deploy` saves its answers under these keys, and reads them back from a
    deployed stack. Subclass it to add settings of your own.

    Example::

        settings = AssistantSettings.from_context(stack)
        settings.create_assistant(stack, name="coach", persona="You are a fitness coach.")

    :param allowed_chats: Telegram chat ids: a JSON list, or text with commas or spaces.
    :param alert_email: One address or several, for budget alerts and alarms.
    :param monthly_budget: US dollars, or `none` in a region without budgets.
    :param budget_scope: `account`, or `models` for models and AgentCore only.
    :param daily_chat_allowance: US dollars of model use a day, for each chat.
    :param daily_total_allowance: US dollars of model use a day, for all chats together.
    :param bot_token_secret: The name of the secret that holds the bot token. Without it,
        `<name>/telegram-bot-token`.
    :param message_days: How many days messages are kept, and can be searched.
    :param kept_data: The memory, table, bucket and key of a deleted stack, in place of new ones.
        `agentcore-assistant destroy` prints the value.
    :param model_id: The Bedrock model or inference profile for text.
    :param vision_model_id: The one for photos.
    :param voice: `false` turns off the transcription of recordings.
    :param voice_languages: The languages that are spoken, such as `ko-KR,en-US`.
    :param engine: `strands` or `openclaw`.
    :param artifact: `image`, or `zip`, which needs no Docker.
    :param weekly_prompt: Runs for each allowed chat on Saturdays at 08:00.
    :param time_zone: The IANA zone of that schedule and of the allowance's day. Any but UTC
        is also a new chat's.
    """

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    allowed_chats: ChatIds = []
    alert_email: Emails = []
    monthly_budget: DollarsOrNone = DEFAULT_MONTHLY_BUDGET_USD
    budget_scope: Annotated[BudgetScope, ANY_CASE] = BudgetScope.ACCOUNT
    daily_chat_allowance: Dollars = Allowance.chat_usd
    daily_total_allowance: Dollars = Allowance.total_usd
    bot_token_secret: SecretName = ""
    message_days: Annotated[int, Field(ge=3, le=3650)] = DEFAULT_MESSAGE_DAYS
    kept_data: KeptDataOrNone = None
    model_id: str = DEFAULT_MODEL_ID
    vision_model_id: str = DEFAULT_VISION_MODEL_ID
    voice: Annotated[bool, ANY_CASE] = True
    voice_languages: Words = []
    engine: Annotated[EngineName, ANY_CASE] = "strands"
    artifact: Annotated[Packaging, ANY_CASE] = "image"
    weekly_prompt: str = ""
    time_zone: TimeZone = "UTC"

    @classmethod
    def from_context(cls, scope: Construct) -> Self:
        """Read the settings, and report all mistakes at once. Null or "" means the default."""
        context = scope.node.get_all_context()
        mistakes = [
            f"{key}: there is no such setting. Did you mean {match[0]}?"
            for key in context.keys() - cls.model_fields.keys()
            if (match := get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0.85))
        ]
        given = {key: value for key, value in context.items() if value not in (None, "")}
        try:
            settings = cls.model_validate(given)
        except ValidationError as error:
            mistakes += map(_describe, error.errors())
        if mistakes:
            raise ValueError("\n  ".join(["The settings have mistakes:", *sorted(mistakes)]))
        return settings

    def create_assistant(
        self, scope: Construct, *, name: str, persona: str | Path, **props: Any
    ) -> Assistant:
        """Add a `TelegramBot` and an `Assistant` with these settings to the scope.

        :param name: Starts the memory's namespaces and the default name of the token's secret.
            It also wakes the bot in a group.
        :param persona: The system prompt: its text, or the `Path` of a file that holds it.
        :param props: Other props of `Assistant`, such as `skills` and `indexed_keys`.
        """
        secret_name = self.bot_token_secret or f"{name}/telegram-bot-token"
        token = Secret.from_secret_name_v2(scope, "Token", secret_name)
        bot = TelegramBot(scope, "Bot", token=token, allowed_chats=self.allowed_chats, names=[name])
        if "message_days" in self.model_fields_set:
            props = {"message_retention": Duration.days(self.message_days), **props}
        if self.time_zone != "UTC":  # Which is the default, and says nothing of where users are.
            props = {"time_zone": self.time_zone, **props}
        assistant = Assistant(
            scope,
            "Assistant",
            name=None if "memory" in props else name,
            persona=persona,
            bot=bot,
            model_id=self.model_id,
            vision_model_id=self.vision_model_id,
            voice=self.voice,
            voice_languages=self.voice_languages,
            engine=self.engine,
            artifact=self.artifact,
            allowance=Allowance(
                chat_usd=self.daily_chat_allowance,
                total_usd=self.daily_total_allowance,
                time_zone=self.time_zone,
            ),
            monthly_budget_usd=self.monthly_budget,
            budget_covers=self.budget_scope,
            alert_emails=self.alert_email,
            kept_data=self.kept_data,
            **props,
        )
        if self.weekly_prompt:
            for chat in sorted(set(self.allowed_chats)):
                assistant.cron.add_prompt(
                    f"Weekly{chat}",
                    prompt=self.weekly_prompt,
                    schedule=SATURDAY_MORNING,
                    time_zone=self.time_zone,
                    chat_id=chat,
                )
        Stack.of(scope).add_metadata(SETTINGS_METADATA, self._as_context())
        return assistant

    def _as_context(self) -> str:
        """The chosen settings as ASCII JSON, since GetTemplate turns other letters into "?"."""
        chosen = self.model_dump(mode="json", exclude_unset=True)
        return json.dumps(
            {key: "none" if value is None else value for key, value in chosen.items()}
        )


def _describe(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return f"{error['loc'][0]}: {error['ctx']['error']}"
    return f"{error['loc'][0]}: {error['msg']}, not {error['input']!r}."
