"""Whether Telegram sends the bot's updates to this stack, and how that last went."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from agentcore_assistant.settings.inbox import AllowList
from agentcore_assistant.telegram.client import NoToken, TelegramError
from agentcore_assistant.telegram.menus import changed_menus
from agentcore_cli.deployed import Deployed
from agentcore_cli.doctor.findings import DOCTOR, Finding, failed, passed

# Telegram goes on reporting an error long after deliveries have recovered.
_RECENT = timedelta(minutes=15)


def check(deployed: Deployed, again: bool) -> Iterator[Finding]:
    if deployed.bot is None or deployed.deployment.webhook_url is None:
        yield passed("The assistant has no bot, and so needs no webhook.")
        return
    try:
        if again:
            deployed.register_webhook()
        info = deployed.bot.call("getWebhookInfo")
    except (NoToken, TelegramError) as error:
        if isinstance(error, TelegramError) and not error.token_is_refused:
            raise
        yield failed(
            "The secret holds no token that Telegram accepts.",
            "Store the token from @BotFather with `agentcore-assistant setup --new-token`.",
        )
        return
    if info["url"] != deployed.deployment.webhook_url:
        where = f"go to {info['url']}" if info["url"] else "go nowhere: no webhook is registered"
        yield failed(f"The bot's updates {where}.", f"Run `{DOCTOR} --register`.")
    else:
        yield _deliveries(info, deployed.account.clock.now())
    if changed := changed_menus(deployed.bot, deployed.menus):
        yield failed(
            f"The command menu at Telegram is not the stack's, in: {', '.join(changed)}.",
            f"Run `{DOCTOR} --register`.",
        )
    allow_list = AllowList.from_environment(deployed.environ)
    if not (allow_list.allowed_chats or allow_list.allow_every_chat):
        yield failed("No chat is on the allow-list.", "Add yours: `agentcore-assistant deploy`.")


def _deliveries(info: dict[str, Any], now: datetime) -> Finding:
    if "last_error_date" not in info:
        return passed("The webhook is registered, and Telegram reports no error.")
    at, message = datetime.fromtimestamp(info["last_error_date"], UTC), info["last_error_message"]
    waiting = info["pending_update_count"]
    error = f"{message!r} at {at:%Y-%m-%d %H:%M} UTC"
    if not waiting and now - at > _RECENT:
        return passed(f"The webhook is registered. Nothing has failed since {error}.")
    if "403" in message:
        fix = f"Telegram's copy of the secret is out of date. Run `{DOCTOR} --register`."
    elif "429" in message:
        fix = "The API is throttled. Raise the ingress's rate_limit."
    else:
        fix = "Read the webhook function's log and the API's access log from that time."
    return failed(f"Telegram got {error}, and holds {waiting} updates.", fix)
