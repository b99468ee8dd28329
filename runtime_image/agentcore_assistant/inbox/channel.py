"""The interface between the inbox and a place where people write, and the errors it raises."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from agentcore_assistant.inbox.bursts import Bursts
from agentcore_assistant.inbox.messages import Button, Message


@dataclass(frozen=True)
class Address:
    """Where a reply goes: a chat, optionally a topic in it, and a message to quote."""

    chat_id: str
    thread_id: str | None = None
    reply_to: str | None = None


class ChannelError(Exception):
    """A call to a channel failed. If it is `transient`, it is repeated within the attempt."""

    def __init__(
        self, message: str = "", *, transient: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after = retry_after


class ChatClosed(ChannelError):
    """The bot was blocked or removed. The job ends, and the chat's reminders are suspended."""


class ChatMoved(ChannelError):
    """The chat has a new id. It keeps its actor, and the call is repeated with the new id."""

    def __init__(self, new_id: str) -> None:
        super().__init__("The chat has a new id")
        self.new_id = new_id


class FileTooLarge(ChannelError):
    """The channel refuses to download an attachment because of its size."""


class Channel(Protocol):
    """What the worker needs from a channel. A subclass must define `name`, `serves` and `send`.

    One instance serves all chats, from several threads. It need not retry: the inbox does.
    """

    # Starts every chat key and actor id of this channel, so it can never change.
    name: str
    # The largest file that `send_file` takes, or 0 if the channel sends no files.
    max_file_bytes: int = 0
    # Added to /help in a group, to say how to address the bot there. It goes through `translate`.
    group_help: str = ""
    # Set this to join messages into one turn, if the way in calls `Bursts.store` for each.
    bursts: Bursts | None = None

    @abstractmethod
    def serves(self, chat_id: str) -> bool:
        """Whether the chat is allowed. Asked for each job, so a removed chat stops at once."""

    @abstractmethod
    def send(self, to: Address, chunk: str) -> None:
        """Send one of the chunks that `render` returned."""

    def render(self, markdown: str) -> list[str]:
        """Split a reply into chunks to send. The same text must always give the same chunks."""
        return [markdown] if markdown.strip() else []

    def send_with_buttons(self, to: Address, chunk: str, buttons: Sequence[Button]) -> None:
        """Send a reply's last chunk. Every reply makes sense without its buttons."""
        self.send(to, chunk)

    def remove_buttons(self, message: Message) -> None:
        """Take the buttons off a message of the bot's. Errors are ignored."""
        return

    def set_menu(self, to: Address, commands: Mapping[str, str]) -> None:
        """Give a chat its own descriptions of the commands or, with none, the usual ones."""
        return

    def send_file(self, to: Address, name: str, content: bytes) -> None:
        raise ChannelError(f"The channel {self.name} sends no files")

    def download(self, file_id: str) -> bytes:
        raise ChannelError(f"The channel {self.name} has no files to download")

    def show_typing(self, to: Address) -> None:
        """Show that an answer is coming. Called every few seconds; errors are ignored."""
        return

    def pause_typing(self, to: Address, until: datetime) -> None:
        """The chat's allowance is used up, so its way in should not show an answer coming."""
        return

    def show_draft(self, to: Address, job_id: str, markdown: str) -> None:
        """Show the answer so far. Called about once a second; errors are ignored."""
        return

    def is_addressed(self, message: Message) -> bool:
        """Whether the message is meant for the bot. In a group, most are not."""
        return True

    def may_be_addressed(self, message: Message) -> bool:
        """The same, judged without any call. Only such a message gets a notice of an outage."""
        return True

    def is_from_administrator(self, message: Message) -> bool:
        """Whether the sender may export and erase the chat's data."""
        return not message.in_group

    def erase(self, chat_id: str) -> None:
        """Delete what the channel itself has stored about a chat. Called by /forget."""
        return

    def first_id(self, chat_id: str) -> str:
        """The id that a chat had before it moved, under which its data is kept."""
        return chat_id

    def record_move(self, first_id: str, new_id: str) -> None:
        """Remember a chat's new id, for `first_id`."""
        return

    def archive_id(self, chat_id: str) -> int | None:
        """The number by which an archive names the chat, if it can be imported by number."""
        return None
