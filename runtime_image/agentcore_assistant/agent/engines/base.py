"""What a turn asks of an engine, in terms that belong to none of them."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from agentcore_assistant.protocol import Usage
from agentcore_assistant.settings.agent import Blueprint, GuardrailSettings
from agentcore_assistant.settings.skills import Skill
from agentcore_assistant.telemetry import Telemetry

if TYPE_CHECKING:
    from mypy_boto3_bedrock_runtime import BedrockRuntimeClient

MAX_OUTPUT_TOKENS = 8_192
OUT_OF_ROUNDS = "No more tool calls in this turn. Answer now, and say what is left undone."


@dataclass(frozen=True)
class PreparedPhoto:
    """A photo that is within the model's limits."""

    format: Literal["jpeg", "png"]
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Exchange:
    """An earlier turn. Neither side is blank."""

    user: str
    assistant: str
    photos: tuple[PreparedPhoto, ...] = ()


@dataclass(frozen=True)
class Prompt:
    """The parts of a request, from the one that changes least to the one that changes most."""

    instructions: str  # Persona, rules and skill index: the same for every turn and every actor.
    standing: str  # The actor's profile and preferences, with a user's authority. May be empty.
    history: tuple[Exchange, ...]  # The last cache point goes after this.
    context: str  # This turn's recall and time. Never blank, never in later history.
    message: str  # What was said, and all that a guardrail checks of the input. Never blank.
    photos: tuple[PreparedPhoto, ...] = ()
    # The messages in `history` whose turns failed, which a guardrail may not have checked yet.
    unchecked: tuple[str, ...] = ()


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False
    # It failed in a way that leaves open whether it changed anything.
    uncertain: bool = False
    # Converse content other than text. A later attempt does not get it again.
    attachments: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any]
    # Set if the call is not to be run: it already was, or it is refused.
    result: ToolResult | None = None


@dataclass(frozen=True)
class Round:
    """A model response that calls tools."""

    text: str
    calls: tuple[ToolCall, ...]


class Journal(Protocol):
    """Keeps a turn's rounds, so that another attempt can resume from them."""

    def rounds(self) -> list[Round]:
        """The rounds so far, including those of earlier attempts."""

    def add(self, round: Round) -> None: ...

    async def run_next(self, execute: Callable[[], Awaitable[ToolResult]]) -> ToolResult:
        """Run the first call that has no result, unless that could make a change twice."""


@dataclass(frozen=True)
class Tool:
    """`call` is bound to one turn. It blocks, checks its own arguments and never raises."""

    name: str
    description: str
    schema: Mapping[str, Any]
    call: Callable[[Mapping[str, Any]], ToolResult]


class Workspace(Protocol):
    """The actor's text files, for an engine that has file tools of its own. Every call blocks."""

    def read_all(self) -> Mapping[str, str]: ...

    def write(self, name: str, text: str) -> object:
        """Raises ValueError for a name or a size that is not allowed."""


@dataclass(frozen=True)
class EngineRequest:
    """One turn's work. Call `on_text` and `on_usage` on the event loop."""

    actor_id: str
    conversation_id: str
    model_id: str
    prompt: Prompt
    tools: tuple[Tool, ...]
    journal: Journal
    # After this many rounds a tool call gets OUT_OF_ROUNDS; one more round ends the turn.
    max_tool_rounds: int
    # The turn cancels the engine when they are up.
    seconds: float
    on_text: Callable[[str], None]
    # After every model call, so that a turn that fails later is still charged.
    on_usage: Callable[[Usage], None]
    telemetry: Telemetry
    workspace: Workspace | None = None
    # False once a tool has decided that nothing will be sent.
    needs_answer: Callable[[], bool] = lambda: True


@dataclass(frozen=True)
class EngineResult:
    text: str
    # A guardrail wrote the text. The turn is then kept out of history and memory.
    blocked: bool = False


class EngineError(Exception):
    """A turn without an answer. The reason is a short code, never a user's text."""

    def __init__(self, reason: str, *, retryable: bool) -> None:
        super().__init__(reason)
        self.reason = reason
        self.retryable = retryable


@dataclass(frozen=True)
class EngineSetup:
    """What an engine knows before the first turn."""

    blueprint: Blueprint
    skills: tuple[Skill, ...]
    guardrail: GuardrailSettings | None
    # Signs with the runtime's own role.
    bedrock: "BedrockRuntimeClient"
    telemetry: Telemetry


class Engine(Protocol):
    """Every method runs on the server's event loop, which also answers /ping: never block it."""

    async def start(self) -> None:
        """Return at once. Slow preparation goes on in the background, and `answer` waits."""

    async def loaded(self) -> None:
        """Wait for the part of that preparation which slows down the rest of this process."""

    async def answer(self, request: EngineRequest) -> EngineResult:
        """Run the model and its tools to a final text. Raises EngineError or botocore's errors."""

    async def stop(self) -> None: ...


def storable(value: Any) -> Any:
    """Without lone surrogates, which a model or a tool can produce and UTF-8 cannot hold."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
