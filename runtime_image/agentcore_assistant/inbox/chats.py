"""The row that maps a chat to its actor. Only the worker writes it, one job at a time."""

from datetime import datetime
from typing import Any

from pydantic import AwareDatetime

from agentcore_assistant.ids import FIRST_GENERATION, actor_id, conversation_id, split_chat_key
from agentcore_assistant.inbox.channel import Channel
from agentcore_assistant.inbox.messages import Id
from agentcore_assistant.protocol import IDLE_CONVERSATION
from agentcore_assistant.settings.base import Schema
from agentcore_assistant.settings.data import CHAT_PARTITION
from agentcore_assistant.table import Table

_SORT_KEY = "chat"


class Scheduled(Schema):
    """A reminder's schedule, and the topic in which the reminder was asked for."""

    name: str
    thread_id: Id | None = None
    # A late message was sent at this time, and stands for all firings until then.
    sent_until: AwareDatetime | None = None
    # The job that has begun to send a one-off, which may since have been scheduled again.
    taken_by: str | None = None


class ForgetRequest(Schema):
    """A /forget that awaits its confirmation."""

    job_id: str
    sender_id: Id | None
    at: AwareDatetime


class LastForget(Schema):
    """The last forgetting, so that a retry of its job does not forget a second generation."""

    job_id: str
    actor: str


class OpenConversation(Schema):
    id: str
    active_at: AwareDatetime


class ChatState(Schema):
    generation: int = FIRST_GENERATION
    highest_generation: int = FIRST_GENERATION
    # The conversation outside any topic, and then those in topics by thread id.
    conversation: str | None = None
    active_at: AwareDatetime | None = None
    topics: dict[str, OpenConversation] = {}
    runtime_session: str | None = None
    moved_to: Id | None = None
    blocked: bool = False
    # The user's, for the day of the allowance.
    time_zone: str | None = None
    # The profile's language. None until it is known, and empty if the profile has none.
    language: str | None = None
    channel_language: str | None = None
    # A digest of the chat's own command menu, if it has one.
    menu: str | None = None
    schedules: dict[str, Scheduled] = {}
    # The scheduler that has these schedules. Empty while they may be out of date.
    synced_with: str | None = None
    forget_request: ForgetRequest | None = None
    forgotten: LastForget | None = None
    # When the chat last asked to forget a fact, or everything.
    forgot_at: AwareDatetime | None = None


class Chat:
    def __init__(self, table: Table, key: str) -> None:
        self._table = table
        self.key = key
        self.state = ChatState.model_validate(table.get(CHAT_PARTITION + key, _SORT_KEY) or {})

    @property
    def actor(self) -> str:
        return actor_id(self.key, self.state.generation)

    @property
    def first_id(self) -> str:
        """The chat's id on its channel, from before any move."""
        return split_chat_key(self.key)[1]

    def conversation_in(self, thread_id: str | None) -> OpenConversation | None:
        state = self.state
        if thread_id:
            return state.topics.get(thread_id)
        if state.conversation and state.active_at:
            return OpenConversation(id=state.conversation, active_at=state.active_at)
        return None

    def conversation_at(self, thread_id: str | None, sent_at: datetime, turn_id: str) -> str:
        """The turn's conversation. It ignores the clock, so that every attempt gets the same."""
        current = self.conversation_in(thread_id)
        if current and sent_at - current.active_at < IDLE_CONVERSATION:
            return current.id
        return conversation_id(sent_at, turn_id, thread_id)

    def keep_conversation(
        self, thread_id: str | None, id: str, at: datetime, **fields: Any
    ) -> None:
        """Note activity in a conversation, and drop those of topics that have gone idle."""
        if current := self.conversation_in(thread_id):
            at = max(at, current.active_at)
        topics = {
            topic: conversation
            for topic, conversation in self.state.topics.items()
            if at - conversation.active_at < IDLE_CONVERSATION
        }
        if thread_id:
            topics[thread_id] = OpenConversation(id=id, active_at=at)
        else:
            fields |= {"conversation": id, "active_at": at}
        self.change(topics=topics, **fields)

    def end_conversation(self, thread_id: str | None) -> None:
        if thread_id:
            self.change(topics={k: v for k, v in self.state.topics.items() if k != thread_id})
        else:
            self.change(conversation=None)

    def change(self, **fields: Any) -> None:
        state = self.state.model_copy(update=fields)
        if state != self.state:
            self._table.update(
                CHAT_PARTITION + self.key,
                _SORT_KEY,
                "SET " + ", ".join(f"#{name} = :{name}" for name in fields),
                values=state.model_dump(mode="json"),
            )
            self.state = state

    def forgot_at_after(self, asked_at: datetime) -> datetime:
        """The new `forgot_at`. A redriven request must not move it back."""
        return max(asked_at, self.state.forgot_at or asked_at)

    def move_to(self, chat_id: str, channel: Channel) -> None:
        if chat_id != self.first_id:
            channel.record_move(self.first_id, chat_id)
            self.change(moved_to=chat_id)

    def become(self, generation: int, **fields: Any) -> None:
        self.change(
            generation=generation,
            highest_generation=max(generation, self.state.highest_generation),
            conversation=None,
            topics={},
            time_zone=None,
            language=None,
            **fields,
        )
