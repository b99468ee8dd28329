"""The bot's command menus, one for each language.

A deploy saves them in the table. The operator's commands read them there, since a stack's own
translations are not on the operator's machine.
"""

from collections.abc import Mapping

from agentcore_assistant.aws import Aws
from agentcore_assistant.catalogue import Catalogue
from agentcore_assistant.inbox import texts
from agentcore_assistant.settings.inbox import LedgerSettings
from agentcore_assistant.settings.languages import ENGLISH
from agentcore_assistant.table import Table
from agentcore_assistant.telegram.bot import Bot, menu_of
from agentcore_assistant.telegram.webhook_secret import webhook_partition

Menus = dict[str, list[dict[str, str]]]

_SORT_KEY = "menus"


def build_menus(catalogue: Catalogue, *, with_data: bool) -> Menus:
    menus = {}
    for code in sorted({language.partition("_")[0] for language in catalogue.languages}):
        if len(code) == 2:  # Telegram knows no longer codes.
            with catalogue.speaking(code):
                menus[code] = menu_of(texts.commands(with_data=with_data))
    return menus


def set_menus(bot: Bot, menus: Menus) -> None:
    for code, menu in menus.items():
        bot.call("setMyCommands", commands=menu, language_code=_telegram_code(code))


def changed_menus(bot: Bot, menus: Menus) -> list[str]:
    """The languages for which Telegram has another menu."""
    return [
        code for code, menu in menus.items() if menu_of(_commands_at_telegram(bot, code)) != menu
    ]


class SavedMenus:
    def __init__(self, environ: Mapping[str, str], aws: Aws) -> None:
        self._table = Table(aws, LedgerSettings.from_environment(environ).table_name)
        self._key = webhook_partition(environ)

    def read(self) -> Menus:
        return dict((self._table.get(self._key, _SORT_KEY) or {}).get("menus", {}))

    def save(self, menus: Menus) -> None:
        self._table.update(self._key, _SORT_KEY, "SET #menus = :menus", values={"menus": menus})


def _commands_at_telegram(bot: Bot, code: str) -> dict[str, str]:
    menu = bot.call("getMyCommands", language_code=_telegram_code(code))
    return {entry["command"]: entry["description"] for entry in menu}


def _telegram_code(code: str) -> str:
    """The English menu serves every language that has none of its own."""
    return "" if code == ENGLISH else code
