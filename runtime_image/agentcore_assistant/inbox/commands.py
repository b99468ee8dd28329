"""The chat commands. None calls a model, so all of them work when the allowance is used up."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from agentcore_assistant.catalogue import translate
from agentcore_assistant.inbox import texts
from agentcore_assistant.inbox.allowance import Allowance
from agentcore_assistant.inbox.buttons import ReminderControls
from agentcore_assistant.inbox.chats import Chat, ForgetRequest
from agentcore_assistant.inbox.forgetting import Forgetting
from agentcore_assistant.inbox.jobs import Incoming
from agentcore_assistant.inbox.ledger import Reply
from agentcore_assistant.inbox.messages import Command
from agentcore_assistant.inbox.one_fact import FactForgetting
from agentcore_assistant.inbox.outbox import Outbox
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.retries import Attempt, with_retries

_UPLOAD_SECONDS = 40
_TIME_TO_CONFIRM = timedelta(minutes=5)
_DELETE = re.compile(r"delete(?:\s+(\S+))?", re.IGNORECASE)
_DELETED_CHARACTERS = 300
_CONFIRMATIONS = ("confirm", "yes")


@dataclass(frozen=True)
class Commands:
    """Each command is a method that returns its reply, or just its text in Markdown."""

    chat: Chat
    allowance: Allowance
    access: DataAccess
    forgetting: Forgetting
    fact_forgetting: FactForgetting
    reminders: ReminderControls
    outbox: Outbox
    attempt: Attempt

    def run(self, job: Incoming, command: Command) -> Reply:
        reply = self._run(job, command)
        return reply if isinstance(reply, Reply) else Reply(text=reply)

    def _run(self, job: Incoming, command: Command) -> str | Reply:
        if command.name not in self._offered:
            # In a group it may be meant for another bot.
            return (
                "" if job.message.in_group and not command.bot else translate(texts.UNKNOWN_COMMAND)
            )
        if command.name in ("export", "forget") and not self._is_from_administrator(job):
            return translate(texts.ADMINISTRATORS_ONLY)
        methods: dict[str, Callable[[Incoming, str], str | Reply]] = {
            "start": self._help,
            "help": self._help,
            "new": self._new,
            "usage": self._usage,
            "memory": self._memory,
            "reminders": self._reminders,
            "export": self._export,
            "forget": self._forget,
        }
        return methods[command.name](job, command.argument)

    @property
    def _offered(self) -> dict[str, str]:
        return texts.commands(with_data=self.access.exists)

    def _help(self, job: Incoming, argument: str) -> str:
        listed = "\n".join(f"/{name}: {purpose}" for name, purpose in self._offered.items())
        welcome = translate(texts.WELCOME)
        in_groups = translate(self.outbox.channel.group_help) if job.message.in_group else ""
        return f"{welcome} {in_groups}\n\n{listed}"

    def _new(self, job: Incoming, argument: str) -> str:
        self.chat.end_conversation(job.message.thread_id)
        return translate(texts.NEW_CONVERSATION)

    def _usage(self, job: Incoming, argument: str) -> str:
        allowance, spent = self.allowance, self.allowance.spent_by_chat
        if allowance.caps is None:
            return translate(texts.NO_CAP)
        lines = [
            translate(
                "Today this chat has used {answers} of {max_answers} answers,"
                " and {cost} of {max_cost}.",
                answers=spent.turns,
                max_answers=allowance.caps.chat_turns,
                cost=f"${spent.usd:.4f}",
                max_cost=f"${allowance.caps.chat_usd:.2f}",
            )
        ]
        if allowance.is_used_up:
            lines.append(translate(texts.USED_UP))
        return " ".join([*lines, texts.resets_in(*allowance.next_reset)])

    def _memory(self, job: Incoming, argument: str) -> str:
        # Imported here, since an ordinary turn does not load the data layer.
        from agentcore_assistant.inbox.memory_listing import listing

        if match := _DELETE.fullmatch(argument.strip()):
            return self._delete_memory(job, match[1] or "")
        data = self.access.data(self.chat.actor)
        profile = data.profile.get()
        return listing(profile, data.known(), argument, data.profile.with_defaults(profile).zone)

    def _delete_memory(self, job: Incoming, id: str) -> str:
        if not self._is_from_administrator(job):
            return translate(texts.ADMINISTRATORS_ONLY)
        text = self.fact_forgetting.delete_memory(id)
        if text is None:
            return translate(
                "No memory has that id. `/memory` shows the id at the end of each line."
            )
        return translate(
            "Deleted: {text}\n\nEarlier messages and summaries may still say it. To delete"
            " those too, ask me to forget it.",
            text=texts.literal(" ".join(text.split())[:_DELETED_CHARACTERS]),
        )

    def _is_from_administrator(self, job: Incoming) -> bool:
        ask = partial(self.outbox.channel.is_from_administrator, job.message)
        return with_retries(ask, self.attempt.clock)

    def _reminders(self, job: Incoming, argument: str) -> Reply:
        return self.reminders.command(job.message, argument)

    def _export(self, job: Incoming, argument: str) -> str:
        from agentcore_assistant.data.archive import export_lines

        channel, actor = self.outbox.channel, self.chat.actor
        if not channel.max_file_bytes:
            return translate(texts.EXPORT_NO_FILES)
        chat_id = channel.archive_id(job.message.chat_id)
        chats = {} if chat_id is None else {actor: chat_id}
        content = io.BytesIO()
        for line in export_lines([self.access.data(actor)], chats=chats):
            content.write(line)
            is_late = self.attempt.seconds_left < _UPLOAD_SECONDS
            if is_late or content.tell() > channel.max_file_bytes:
                return translate(texts.EXPORT_TOO_LARGE)
        self.outbox.send_file(f"export-{job.sent_at:%Y-%m-%d}.jsonl", content.getvalue())
        return translate(texts.EXPORTED)

    def _forget(self, job: Incoming, argument: str) -> str:
        asked, sender_id = self.chat.state.forget_request, job.message.sender_id
        confirmed = (
            argument.strip(" .!").lower() in _CONFIRMATIONS
            and asked is not None
            and asked.sender_id == sender_id
            and asked.job_id != job.id
            and job.sent_at - asked.at <= _TIME_TO_CONFIRM
        )
        if confirmed or self.forgetting.has_begun:
            return (
                translate(texts.FORGOTTEN)
                if self.forgetting.forget()
                else translate(texts.STILL_ERASING)
            )
        request = ForgetRequest(job_id=job.id, sender_id=sender_id, at=job.sent_at)
        self.chat.change(forget_request=request)
        return translate(texts.CONFIRM_FORGET)
