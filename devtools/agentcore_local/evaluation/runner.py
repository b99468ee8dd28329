"""Loads an archive into a throwaway actor, and asks the real agent each question as that actor."""

import io
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from pydantic import TypeAdapter

from agentcore_assistant import clock
from agentcore_assistant.agent.prompt import MEMORY_INCOMPLETE
from agentcore_assistant.aws import Aws
from agentcore_assistant.data import ActorData
from agentcore_assistant.data.archive import Importer
from agentcore_assistant.data.archive.entries import DataEntry
from agentcore_assistant.protocol import Answer, Failed, TurnEvent, TurnRequest
from agentcore_assistant.settings.memory import MemorySettings
from agentcore_local.assistant import LocalAssistant
from agentcore_local.bedrock import prompt_text
from agentcore_local.bedrock.prompt import block_text, blocks
from agentcore_local.calls import Document, ServiceError
from agentcore_local.clock import Clock
from agentcore_local.cloud import Cloud
from agentcore_local.deployment import Assembly, LocalDeployment
from agentcore_local.evaluation.memories import ScoreLog, deployed_memory
from agentcore_local.evaluation.questions import Question
from agentcore_local.telegram import Telegram

# What stands in for the model's answer to every message.
ANSWER = "OK."
ATTEMPTS = 3
# On AWS, extraction takes up to three minutes and listings lag by two.
SETTLE_TIME = timedelta(minutes=3)

_POLL_SECONDS = 15
_EVENT: TypeAdapter[TurnEvent] = TypeAdapter(TurnEvent)


@dataclass(frozen=True)
class Result:
    """What the model was given for a question's last message."""

    prompt: str
    missing: list[list[str]]
    model_id: str
    # How much longer the prompt is than that of a user with no data.
    memory_characters: int
    uncached_characters: int
    scores: list[float]
    # False if a read failed or was too slow in every attempt.
    complete: bool

    @property
    def found(self) -> bool:
        return not self.missing


class Evaluation:
    def __init__(self, assistant: LocalAssistant) -> None:
        self.cloud = assistant.cloud
        self._assistant = assistant
        # Sleeps take no time on this clock, since the stand-in has no quotas to respect.
        self._clock: clock.Clock = Clock()
        self._is_deployed = False
        self._searches = ScoreLog(self.cloud.memory.data_plane)
        self.cloud.serve("bedrock-agentcore", self._searches)
        self.cloud.bedrock.model = lambda _: ANSWER
        self.cloud.keeps_calls = self.cloud.checks_responses = False

    @property
    def memory(self) -> MemorySettings:
        return self._assistant.memory

    def use_deployed_memory(self, memory: MemorySettings, aws: Aws, time: clock.Clock) -> None:
        """Send Memory's calls to AWS. The agent, the table and the bucket stay local."""
        operations = deployed_memory(aws)
        self._searches = ScoreLog(operations)
        self.cloud.serve("bedrock-agentcore", operations)
        self.cloud.serve("bedrock-agentcore", self._searches)
        self._assistant.use_memory(memory)
        self._clock, self._is_deployed = time, True

    @contextmanager
    def actor(self) -> Iterator[ActorData]:
        """A new actor. On a deployed memory it is erased afterwards."""
        aws, storage = Aws(self.cloud.session()), self._assistant.storage
        data = ActorData(aws, _new_actor_id(), self.memory, storage, self._clock)
        try:
            yield data
        finally:
            self._assistant.agent.kill()
            if self._is_deployed:
                data.erase()

    def load(self, data: ActorData, entries: Iterable[DataEntry], *, replay: bool = False) -> None:
        """Import entries, and return once the memory shows their records."""
        importer = Importer(data, replay=replay)
        with ThreadPoolExecutor(1) as thread:
            # The agent takes over a second to start, so it does that meanwhile.
            first_turn = thread.submit(self._converse, _new_actor_id(), [ANSWER])
            importer.run(entries)
        first_turn.result()
        self.cloud.memory.extract()
        if self._is_deployed:
            self._wait_for_records(
                data, None if replay else importer.outcomes["record", "imported"]
            )

    def ask(self, actor_id: str, question: Question) -> Result:
        empty = self._empty_prompt_characters
        for _ in range(ATTEMPTS):
            request = self._converse(actor_id, question.messages)
            prompt = prompt_text(request)
            if complete := MEMORY_INCOMPLETE not in prompt:
                break
        said = sum(map(len, question.messages)) + len(ANSWER) * (len(question.messages) - 1)
        return Result(
            prompt=prompt,
            missing=question.missing_from(prompt),
            model_id=request["modelId"],
            memory_characters=max(0, sum(_sizes(request)) - said - empty),
            uncached_characters=_sizes(request)[-1],
            scores=self._searches.scores,
            complete=complete,
        )

    @cached_property
    def _empty_prompt_characters(self) -> int:
        return sum(_sizes(self._converse(_new_actor_id(), [ANSWER]))) - len(ANSWER)

    def _converse(self, actor_id: str, messages: list[str]) -> Document:
        """Run a conversation that is not remembered, and give the last request to the model."""
        conversation, bedrock = f"eval-{secrets.token_hex(8)}", self.cloud.bedrock
        for number, message in enumerate(messages):
            bedrock.requests.clear()
            self._searches.scores = []
            self._run_turn(
                TurnRequest(
                    prompt=message,
                    actor_id=actor_id,
                    conversation_id=conversation,
                    turn_id=f"{conversation}-{number}",
                    sent_at=self.cloud.clock.now(),
                    remember=False,
                )
            )
        return bedrock.requests[0]

    def _run_turn(self, request: TurnRequest) -> None:
        agent = self._assistant.agent
        try:
            _, body = agent.invoke("eval", {"payload": request.model_dump_json().encode()})
        except ServiceError as error:
            raise OSError(f"The agent failed. {error.message}") from error
        lines = (body if isinstance(body, bytes) else b"".join(body)).splitlines()
        events = [_EVENT.validate_json(line.removeprefix(b"data: ")) for line in lines if line]
        if not any(isinstance(event, Answer) for event in events):
            reasons = ", ".join(event.reason for event in events if isinstance(event, Failed))
            raise OSError(f"The agent failed ({reasons}). Its log ends:\n{agent.output()[-2000:]}")

    def _wait_for_records(self, data: ActorData, expected: int | None) -> None:
        """Wait until that many are listed, or until their number has stopped changing."""
        count, changed = 0, self._clock.now()
        while self._clock.now() - changed < SETTLE_TIME:
            listed = sum(record.kind != "note" for record in data.memory.own_records())
            if expected is not None and listed >= expected:
                return
            if listed != count:
                count, changed = listed, self._clock.now()
            self._clock.sleep(_POLL_SECONDS)


def _new_actor_id() -> str:
    return f"eval_{secrets.token_hex(6)}_1"


def _sizes(request: Document) -> list[int]:
    """The characters before, between and after a request's cache points."""
    sizes = [0]
    for _, block in blocks(request):
        if "cachePoint" in block:
            sizes.append(0)
        else:
            sizes[-1] += len(block_text(block))
    return sizes


@contextmanager
def open_evaluation(assembly: Assembly, output_key: str) -> Iterator[Evaluation]:
    """Deploy a stack to the stand-ins. `output_key` names the assistant's stack output."""
    with ExitStack() as stack:
        cloud = stack.enter_context(Cloud(private=True))
        telegram = stack.enter_context(Telegram(cloud.clock))
        # Custom resources run in this process and print their logs.
        with redirect_stdout(io.StringIO()):
            deployment = LocalDeployment(assembly, cloud, telegram)
        yield Evaluation(LocalAssistant(deployment, output_key))
