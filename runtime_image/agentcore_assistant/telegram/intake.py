"""What the webhook does with an update."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentcore_assistant.aws import Aws
from agentcore_assistant.catalogue import Catalogue
from agentcore_assistant.clock import Clock
from agentcore_assistant.inbox import jobs, texts
from agentcore_assistant.inbox.bursts import Bursts
from agentcore_assistant.inbox.messages import Message
from agentcore_assistant.settings.inbox import AllowList
from agentcore_assistant.telegram import updates
from agentcore_assistant.telegram.access import Aliases, is_allowed
from agentcore_assistant.telegram.ids import telegram_chat_key
from agentcore_assistant.telegram.typing_pauses import TypingPauses
from agentcore_assistant.telemetry import Telemetry

Method = dict[str, Any]
"""A Bot API call that Telegram makes itself when it is the webhook's answer. It needs no token."""


@dataclass(frozen=True)
class Intake:
    aws: Aws
    queue_url: str
    allow_list: AllowList
    aliases: Aliases
    bursts: Bursts
    pauses: TypingPauses
    clock: Clock
    telemetry: Telemetry
    catalogue: Catalogue

    def accept(self, update: updates.Update) -> Method | None:
        """Returns only once the update is safely queued, or known to need no work."""
        event = update.event
        if isinstance(event, updates.Migration):
            first_id, chat_id = event
        else:
            first_id, chat_id = self.aliases.first_id(update.chat_id), update.chat_id
        if not is_allowed(self.allow_list, first_id, chat_id):
            self.telemetry.info("chat not allowed", chat_id=chat_id)
            if isinstance(event, Message):
                with self.catalogue.speaking(event.language):
                    return _refusal(event)
            return self._acknowledgement(event)

        job = _job(update, telegram_chat_key(first_id))
        if isinstance(job, jobs.Migrated):
            self.aliases.add(first_id, chat_id)
        with ThreadPoolExecutor(2) as pool:
            acknowledgement = pool.submit(self._acknowledgement, event)
            if isinstance(job, jobs.Incoming):
                job = job.model_copy(update={"stored_at": self.clock.now()})
                pool.submit(self._store, job)
            jobs.enqueue(self.aws, self.queue_url, job)
        self.telemetry.for_turn(job.id).info("queued", kind=job.kind)
        return acknowledgement.result()

    def _acknowledgement(self, event: object) -> Method | None:
        if isinstance(event, updates.Press):  # Until this, the button shows that it is busy.
            return {"method": "answerCallbackQuery", "callback_query_id": event.query_id}
        if isinstance(event, Message) and not event.in_group:
            with suppress(Exception):  # The worker shows it too, a little later.
                if not self.pauses.is_paused(event.chat_id, self.clock.now()):
                    return _method("sendChatAction", event, action="typing")
        return None

    def _store(self, job: jobs.Incoming) -> None:
        """A message that is queued but not stored is still answered, in a turn of its own."""
        try:
            self.bursts.store(job)
        except Exception as error:
            self.telemetry.for_turn(job.id).failure("message not stored", error)


def _job(update: updates.Update, chat_key: str) -> jobs.Job:
    common: dict[str, Any] = {
        "id": f"tg-{update.id}",
        "chat_key": chat_key,
        "sent_at": update.sent_at,
    }
    match update.event:
        case updates.Migration(new_id=new_id):
            return jobs.Migrated(**common, chat_id=str(new_id))
        case updates.Membership(present=present):
            return jobs.Membership(**common, present=present)
        case updates.Press(message=message, data=data):
            return jobs.Press(**common, message=message, data=data)
        case message:
            return jobs.Incoming(**common, message=message)


def _refusal(message: Message) -> Method | None:
    """A group is told its id only when it asks with /start."""
    if message.in_group and not (message.command and message.command.name == "start"):
        return None
    return _method("sendMessage", message, text=texts.not_allowed(int(message.chat_id)))


def _method(name: str, message: Message, **parameters: str) -> Method:
    topic = {"message_thread_id": int(message.thread_id)} if message.thread_id else {}
    return {"method": name, "chat_id": int(message.chat_id), **topic, **parameters}
