"""Registers the webhook and the commands on deploy, and removes the webhook on delete."""

from collections.abc import Mapping

import boto3

from agentcore_assistant.aws import Aws
from agentcore_assistant.catalogue import Catalogue
from agentcore_assistant.clock import SYSTEM_CLOCK, Clock
from agentcore_assistant.handlers.custom_resource import CustomResource, DeployFailure, Properties
from agentcore_assistant.handlers.entry import lambda_handler
from agentcore_assistant.settings.inbox import BotSettings, Registration
from agentcore_assistant.telegram.bot import Bot
from agentcore_assistant.telegram.client import NoToken, TelegramError
from agentcore_assistant.telegram.menus import Menus, SavedMenus, build_menus, set_menus
from agentcore_assistant.telegram.updates import UPDATE_KINDS
from agentcore_assistant.telegram.webhook_secret import WebhookSecret
from agentcore_assistant.telemetry import Telemetry


def register(bot: Bot, secret: WebhookSecret, url: str, menus: Menus) -> None:
    set_menus(bot, menus)
    # Last, since nothing is removed after a create that failed.
    with secret.replacing() as token:
        bot.call("setWebhook", url=url, secret_token=token, allowed_updates=UPDATE_KINDS)


def unregister(bot: Bot, url: str) -> None:
    """A replacement, or another stack, may have registered its own address since."""
    if bot.call("getWebhookInfo")["url"] == url:
        bot.call("deleteWebhook")


def create_handler(
    environ: Mapping[str, str], session: boto3.Session, clock: Clock = SYSTEM_CLOCK
) -> CustomResource:
    """The token is read afresh for each request: it may have been fixed since the last."""
    aws, settings = Aws(session), BotSettings.from_environment(environ)
    secret = WebhookSecret(environ, aws, clock)
    catalogue = Catalogue.from_environment(environ)

    def apply(properties: Properties) -> None:
        bot = Bot(aws, settings, clock)
        remedy = f"Put the token from @BotFather in the secret {settings.token_secret_id}"
        wanted = Registration.model_validate(properties)
        menus = build_menus(catalogue, with_data=wanted.data_commands)
        SavedMenus(environ, aws).save(menus)
        try:
            register(bot, secret, wanted.url, menus)
        except NoToken as error:
            raise DeployFailure(f"{error}. {remedy}") from None
        except TelegramError as error:
            if error.token_is_refused:
                raise DeployFailure(f"Telegram refused the bot token. {remedy}") from None
            raise DeployFailure(str(error)) from None

    def remove(properties: Properties) -> None:
        unregister(Bot(aws, settings, clock), Registration.model_validate(properties).url)

    return CustomResource(Telemetry.from_environment(environ), apply, remove)


handler = lambda_handler(create_handler)
