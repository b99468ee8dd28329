"""Starts the agent's session and its search of Memory while a message waits for its other parts."""

from agentcore_assistant.inbox.jobs import Incoming
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.prompts import prompt_for
from agentcore_assistant.inbox.runtime import AgentRuntime
from agentcore_assistant.protocol import PrepareRequest
from agentcore_assistant.telemetry import Telemetry

_MAX_CHATS = 1_000


class EarlyStart:
    def __init__(self, runtime: AgentRuntime, telemetry: Telemetry) -> None:
        self._runtime = runtime
        self._telemetry = telemetry
        self._actors: dict[str, str] = {}

    def expect(self, chat_key: str, actor: str) -> None:
        """Note that the chat was served and within its allowance, as it probably still will be."""
        self._actors[chat_key] = actor
        if len(self._actors) > _MAX_CHATS:
            del self._actors[next(iter(self._actors))]

    def pop_expected(self, chat_key: str) -> str | None:
        """The actor to start for before the chat's row is read. A wrong one costs one search."""
        return self._actors.pop(chat_key, None)

    def start(self, job: Incoming, actor: str, access: DataAccess, *, is_burst: bool) -> None:
        """Search only if the message is the whole prompt. Never raises: a turn works without it."""
        message = job.message
        is_whole = not (is_burst or message.attachments or message.may_continue)
        try:
            request = PrepareRequest(
                prepare=prompt_for([message]) if is_whole else "",
                actor_id=actor,
                turn_id=job.id,
                credentials=access.credentials(actor),
            )
            self._runtime.prepare(self._runtime.session_of(actor), request)
        except Exception as error:
            self._telemetry.for_turn(job.id).info("no early start", error=type(error).__name__)
