"""Telegram as a channel of the inbox."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from agentcore_assistant.aws import Aws
from agentcore_assistant.catalogue import translatable
from agentcore_assistant.clock import Clock
from agentcore_assistant.ids import chat_key, digest
from agentcore_assistant.inbox.bursts import Bursts
from agentcore_assistant.inbox.channel import (
    Address,
    Channel,
    ChatClosed,
    ChatMoved,
    FileTooLarge,
)
from agentcore_assistant.inbox.messages import Button, Message
from agentcore_assistant.settings.inbox import TELEGRAM_CHANNEL, AllowList, BotSettings
from agentcore_assistant.table import Table
from agentcore_assistant.telegram import render
from agentcore_assistant.telegram.access import Aliases, is_allowed
from agentcore_assistant.telegram.addressing import Identity, addresses, may_address_a_bot
from agentcore_assistant.telegram.bot import Bot, menu_of
from agentcore_assistant.telegram.chunks import to_plain
from agentcore_assistant.telegram.client import BotClient, TelegramError
from agentcore_assistant.telegram.typing_pauses import TypingPauses

# Telegram fetches a link to preview it, which would let a misled agent leak what it knows.
_NO_PREVIEW = {"is_disabled": True}
_PROGRESS_TIMEOUT_SECONDS = 2
_DRAFT_CHARACTERS = 20_000


class TelegramChannel(Channel):
    name = TELEGRAM_CHANNEL
    max_file_bytes = 49_000_000  # A bot can send up to 50 MB.
    group_help = translatable(
        "In a group, reply to one of my messages."
        " A mention reaches me only if I am an administrator or my privacy mode is off."
    )

    def __init__(
        self,
        bot: Bot,
        allow_list: AllowList,
        aliases: Aliases,
        bursts: Bursts,
        pauses: TypingPauses,
        names: Sequence[str],
    ) -> None:
        self._bot = bot
        self._allow_list = allow_list
        self._aliases = aliases
        self.bursts: Bursts = bursts
        self._pauses = pauses
        self._names = names

    @classmethod
    def if_present(
        cls, environ: Mapping[str, str], aws: Aws, clock: Clock, table: Table
    ) -> Self | None:
        settings = BotSettings.if_present(environ)
        if settings is None:
            return None
        allow_list = AllowList.from_environment(environ)
        bot = Bot(aws, settings, clock)
        return cls(
            bot,
            allow_list,
            Aliases(table),
            Bursts(table, clock),
            TypingPauses(table),
            settings.names,
        )

    def serves(self, chat_id: str) -> bool:
        return is_allowed(self._allow_list, int(chat_id))

    def render(self, markdown: str) -> list[str]:
        return render(markdown)

    def send(self, to: Address, chunk: str) -> None:
        self.send_with_buttons(to, chunk, ())

    def send_with_buttons(self, to: Address, chunk: str, buttons: Sequence[Button]) -> None:
        """Send HTML, or plain text if Telegram rejects the markup."""
        try:
            self._send_text(to, chunk, "HTML", buttons)
        except TelegramError as error:
            if error.status != 400:
                raise
            self._send_text(to, to_plain(chunk), None, buttons)

    def remove_buttons(self, message: Message) -> None:
        place = {"chat_id": int(message.chat_id), "message_id": int(message.message_id)}
        self._bot.client.call("editMessageReplyMarkup", seconds=_PROGRESS_TIMEOUT_SECONDS, **place)

    def set_menu(self, to: Address, commands: Mapping[str, str]) -> None:
        self._bot.client.call(
            "setMyCommands" if commands else "deleteMyCommands",
            seconds=_PROGRESS_TIMEOUT_SECONDS,
            scope={"type": "chat", "chat_id": int(to.chat_id)},
            commands=menu_of(commands) or None,
        )

    def send_file(self, to: Address, name: str, content: bytes) -> None:
        self._send(
            to,
            lambda client, at: client.upload(
                "sendDocument", **_place(at), document=(name, content)
            ),
        )

    def download(self, file_id: str) -> bytes:
        try:
            return self._bot.once(lambda client: client.download(file_id))
        except TelegramError as error:
            if "too big" in error.description:
                raise FileTooLarge from None
            raise

    def show_typing(self, to: Address) -> None:
        self._show("sendChatAction", to, action="typing")

    def pause_typing(self, to: Address, until: datetime) -> None:
        self._pauses.add(to.chat_id, until)

    def show_draft(self, to: Address, job_id: str, markdown: str) -> None:
        if int(to.chat_id) > 0:  # Groups have no drafts.
            draft_id = int(digest(job_id, length=7), 16) + 1
            for last in render(markdown[:_DRAFT_CHARACTERS])[-1:]:
                self._show("sendMessageDraft", to, draft_id=draft_id, text=last, parse_mode="HTML")

    def is_addressed(self, message: Message) -> bool:
        return not message.in_group or addresses(message, self._identity)

    def may_be_addressed(self, message: Message) -> bool:
        return may_address_a_bot(message)

    def is_from_administrator(self, message: Message) -> bool:
        # An anonymous administrator writes under the group's own id.
        if not message.in_group or message.sender_id == message.chat_id:
            return True
        chat_id, user_id = int(message.chat_id), int(message.sender_id or 0)
        if user_id <= 0:  # Someone writing as a channel.
            return False
        member = self._bot.once(
            lambda client: client.call("getChatMember", chat_id=chat_id, user_id=user_id)
        )
        return member["status"] in ("creator", "administrator")

    def erase(self, chat_id: str) -> None:
        self.bursts.erase(chat_key(self.name, chat_id))

    def first_id(self, chat_id: str) -> str:
        return str(self._aliases.first_id(int(chat_id)))

    def record_move(self, first_id: str, new_id: str) -> None:
        self._aliases.add(int(first_id), int(new_id))

    def archive_id(self, chat_id: str) -> int:
        return int(chat_id)

    @cached_property
    def _identity(self) -> Identity:
        me = self._bot.call("getMe")
        return Identity(me["id"], me["username"], (me["first_name"], *self._names))

    def _show(self, method: str, to: Address, **parameters: object) -> None:
        self._bot.client.call(method, seconds=_PROGRESS_TIMEOUT_SECONDS, **_place(to), **parameters)

    def _send_text(
        self, to: Address, text: str, parse_mode: str | None, buttons: Sequence[Button]
    ) -> None:
        self._send(
            to,
            lambda client, at: client.call(
                "sendMessage",
                **_place(at),
                text=text,
                parse_mode=parse_mode,
                link_preview_options=_NO_PREVIEW,
                reply_parameters=_quoting(at),
                reply_markup=_keyboard(buttons),
            ),
        )

    def _send(self, to: Address, call: Callable[[BotClient, Address], object]) -> None:
        """Translate errors for the inbox, and send to the main chat if the topic is gone."""
        try:
            self._bot.once(lambda client: call(client, to))
        except TelegramError as error:
            if error.migrate_to:
                raise ChatMoved(str(error.migrate_to)) from None
            if to.thread_id and error.topic_is_gone:
                self._send(replace(to, thread_id=None, reply_to=None), call)
            elif error.chat_is_closed:
                raise ChatClosed from None
            else:
                raise


def _place(to: Address) -> dict[str, Any]:
    return {"chat_id": int(to.chat_id), "message_thread_id": to.thread_id and int(to.thread_id)}


def _keyboard(buttons: Sequence[Button]) -> dict[str, Any] | None:
    """One button in each row, since a phone cuts off labels that share a row."""
    rows = [[{"text": button.label, "callback_data": button.data}] for button in buttons]
    return {"inline_keyboard": rows} if rows else None


def _quoting(to: Address) -> dict[str, Any] | None:
    if to.reply_to is None:
        return None
    return {"message_id": int(to.reply_to), "allow_sending_without_reply": True}
