"""What the worker sends to the agent, and the server-sent events that it gets back."""

import base64
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field, field_serializer

from agentcore_assistant.ids import ACTOR_ID_PATTERN, CONVERSATION_ID_PATTERN
from agentcore_assistant.settings.base import Schema

MAX_PROMPT_CHARACTERS = 50_000
MAX_PHOTOS = 10
MAX_SENT_FILES = 200
# Our agent sends an event at least this often, so that a hung one can be told from a slow one.
HEARTBEAT_SECONDS = 10.0
# A conversation ends after this long without a message.
IDLE_CONVERSATION = timedelta(hours=6)

# The reasons of a failure when no model can be called, and trying again cannot help.
OWNER_MUST_ACT = frozenset({"model_denied", "model_not_found", "model_quota"})

# How a turn is recorded: in full, without extraction, without its words, or not at all.
# "history" is for a turn that forgot something, whose message and answer would say it again.
Keep = Literal["all", "unextracted", "history", "nothing"]


# JSON allows half of a surrogate pair, which nothing could store or send, so it is replaced.
_Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class Credentials(Schema):
    """One actor's temporary AWS credentials."""

    access_key_id: str
    secret_access_key: str = Field(repr=False)
    session_token: str = Field(repr=False)


class Photo(Schema):
    model_config = ConfigDict(val_json_bytes="base64")

    data: bytes = Field(repr=False)

    @field_serializer("data", when_used="json")
    def _standard_base64(self, data: bytes) -> str:
        """Pydantic's own is URL-safe, which other agents' decoders would silently garble."""
        return base64.b64encode(data).decode()


class Speaker(Schema):
    """The member of a group who wrote a message. Names can be the same, but ids are not."""

    id: str = Field(pattern=r"^[0-9a-f]{1,32}$")
    name: str = Field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.name} #{self.id}"


class TurnRequest(Schema):
    """Any AgentCore agent can answer this from `prompt` alone."""

    prompt: str = Field(max_length=MAX_PROMPT_CHARACTERS, repr=False)
    actor_id: str = Field(pattern=ACTOR_ID_PATTERN)
    conversation_id: str = Field(pattern=CONVERSATION_ID_PATTERN)
    turn_id: str = Field(min_length=1, max_length=200)
    sent_at: AwareDatetime
    origin: Literal["message", "schedule", "reminder"] = "message"
    # Set for a conditional reminder, which the agent skips when this does not hold.
    condition: str | None = Field(default=None, repr=False)
    photos: tuple[Photo, ...] = Field(default=(), max_length=MAX_PHOTOS)
    # In a group: who wrote the message, or who set the reminder.
    speaker: Speaker | None = None
    # False for a member of a group who is not an administrator, and for a reminder.
    may_erase: bool = True
    # False for a trial: the turn stays in its conversation while the process lives, and is never
    # stored or recalled.
    remember: bool = True
    seconds: float = Field(default=120, gt=0)
    credentials: Credentials | None = None
    # Set when an earlier attempt at this turn may have run.
    repeated: bool = False
    # The answer of an attempt that died before recording it, and that answer's `keep`.
    # The agent then only records.
    answered: str | None = Field(default=None, repr=False)
    keep: Keep | None = None


class PrepareRequest(Schema):
    """Tells our own agent that a turn is coming. It starts to search Memory, and returns."""

    # The turn's probable prompt. If it is empty, only the session is started.
    prepare: str = Field(max_length=MAX_PROMPT_CHARACTERS, repr=False)
    actor_id: str = Field(pattern=ACTOR_ID_PATTERN)
    turn_id: str = Field(min_length=1, max_length=200)
    credentials: Credentials | None = None


class Usage(Schema):
    """Tokens of one model. Cached tokens are not counted in `input`."""

    model_id: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Action(Schema):
    """A change that a tool made in a turn whose answer does not tell of it."""

    tool: str = Field(max_length=64)
    # One line of plain text for the user, such as: Saved the note "North bed".
    summary: str = Field(max_length=300, repr=False)
    # The arguments that the summary quotes, for saying it in the user's language.
    # Without them, the summary is shown as it is.
    values: dict[str, Annotated[str, Field(max_length=150)]] | None = Field(
        default=None, max_length=4, repr=False
    )
    # False if the tool was interrupted, so that the change may or may not have been made.
    certain: bool = True


class Delta(Schema):
    """More of the answer, for a preview only. An empty one is a heartbeat."""

    event: Literal["delta"] = "delta"
    text: _Text


class Answer(Schema):
    event: Literal["answer"] = "answer"
    text: _Text
    skipped: bool = False
    usage: tuple[Usage, ...] = ()
    reminders_changed: bool = False
    keep: Keep = "all"
    # Whether the worker must schedule a sweep, to finish deleting something.
    deletions_pending: bool = False
    # What the tools did, if a guardrail or a filter replaced the model's own account of it.
    actions: tuple[Action, ...] = ()
    # Names of the actor's files, to send after the text.
    files: tuple[str, ...] = Field(default=(), max_length=MAX_SENT_FILES)
    # The user's IANA zone, in which the day of their allowance is counted.
    time_zone: str | None = Field(default=None, max_length=64)
    # The profile's language, for the bot's own words. Empty if it has none.
    language: str | None = Field(default=None, max_length=200)


class Recorded(Schema):
    """The last event of a turn: it is in Memory, waits for Memory, or is not to be kept."""

    event: Literal["recorded"] = "recorded"
    stored: bool


class Failed(Schema):
    """Ends a turn that has no answer. The reason is a short code, never a user's text."""

    event: Literal["failed"] = "failed"
    reason: str
    retryable: bool
    usage: tuple[Usage, ...] = ()
    # What the tools did in all attempts so far.
    actions: tuple[Action, ...] = ()


TurnEvent = Annotated[Delta | Answer | Recorded | Failed, Field(discriminator="event")]
