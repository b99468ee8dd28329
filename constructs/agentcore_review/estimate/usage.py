"""What an estimate assumes about a month's use."""

from typing import NamedTuple

DAYS = 30


class Usage(NamedTuple):
    """Of each agent and each memory in the template. `MEANINGS` explains the fields.

    The sizes of the prompt's parts are Sprout's, as tests/features/test_cost.py measures.
    """

    messages: float = 30
    photos: float = 5
    conversations: float = 5
    prefix_tokens: float = 4700
    recall_tokens: float = 3250
    message_tokens: float = 40
    reply_tokens: float = 250
    photo_tokens: float = 1600
    model_calls: float = 1.2
    records: float = 500
    turn_seconds: float = 6
    memory_gb: float = 0.25
    thinking_tokens: float = 300
    description_tokens: float = 200
    voice_minutes: float = 0
    searches: float = 1

    @property
    def turns(self) -> float:
        """In a month."""
        return DAYS * (self.messages + self.photos)

    @property
    def sessions(self) -> float:
        """In a month."""
        return min(DAYS * max(self.conversations, 1), self.turns)


MEANINGS = {
    "messages": "text messages a day",
    "photos": "photos a day",
    "conversations": "conversations a day, each with its turns a minute apart",
    "prefix_tokens": "tokens of tools, persona and preferences, the same in every turn",
    "recall_tokens": "tokens recalled in a turn",
    "message_tokens": "tokens in a message",
    "reply_tokens": "tokens in a reply",
    "photo_tokens": "tokens in a photo",
    "model_calls": "model calls in a turn; above 1 for tool rounds",
    "records": "long-term records stored",
    "turn_seconds": "seconds a turn takes",
    "memory_gb": "GB that a runtime session holds",
    "thinking_tokens": "tokens of thinking in a model call, if the model thinks",
    "description_tokens": "tokens in which a separate vision model describes a photo",
    "voice_minutes": "minutes of recordings a day, if the stack transcribes them",
    "searches": "search of Memory in each turn after a conversation's first",
}
