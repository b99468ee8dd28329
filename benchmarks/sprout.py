"""Sprout on fresh stand-ins, with an instant model and chats that have a past."""

import gc
import itertools
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from agentcore_assistant import ids
from agentcore_assistant.aws import Aws
from agentcore_assistant.credentials import ActorCredentials
from agentcore_assistant.data import ActorData
from agentcore_assistant.memory import Turn
from agentcore_assistant.memory.events import turn_metadata, turn_payload
from agentcore_assistant.protocol import TurnRequest
from agentcore_assistant.settings.data import DataSettings
from agentcore_assistant.settings.memory import MemorySettings
from agentcore_assistant.settings.metrics import Metric
from agentcore_assistant.telegram.ids import telegram_chat_key
from agentcore_local.calls import Call, Document, Principal
from agentcore_local.cloud import Cloud
from agentcore_local.deployment import LocalDeployment
from agentcore_local.telegram import Telegram
from benchmarks import workload
from benchmarks.timing import Span, timed
from benchmarks.workbench import CHATS, Workbench

_DEGRADED = (Metric.MEMORY_DENIED, Metric.MEMORY_TIMED_OUT, Metric.MEMORY_FAILED)


class Sprout(LocalDeployment):
    def __init__(self, bench: Workbench, cloud: Cloud, telegram: Telegram) -> None:
        super().__init__(bench.assembly, cloud, telegram)
        [self.server] = self.agents
        self.server.cwd = bench.agent_code
        self.server.command = (str(bench.python), "-B", "-m", "agentcore_assistant.agent")
        self.aws = Aws(cloud.session())
        self.settings = self.function("worker").environment
        self.bucket_name = DataSettings.from_environment(self.settings).bucket_name
        self.role = ActorCredentials.from_environment(self.settings, self.aws)
        assert telegram.webhook
        self.webhook_secret: str = telegram.webhook["secret_token"]
        self.unused_chats = iter(CHATS)
        self.reply_scale = 1
        replies = itertools.count()
        cloud.bedrock.model = lambda _: workload.reply(next(replies), self.reply_scale)

    @property
    def calls(self) -> list[Call]:
        return self.cloud.calls + self.telegram.calls

    def add_latency(self, seconds: float) -> None:
        self.cloud.faults.delay("*", seconds)
        self.telegram.faults.delay("*", seconds)


class User:
    """A chat with a profile, `records`, `past` turns in the last year, and `turns` of late."""

    def __init__(
        self,
        sprout: Sprout,
        *,
        records: int = workload.RECORDS,
        turns: int = 0,
        past: int = workload.PAST_TURNS,
    ) -> None:
        self._sprout = sprout
        self._clock = clock = sprout.cloud.clock
        self._numbers = itertools.count()
        self.chat = sprout.telegram.chat(next(sprout.unused_chats))
        self.key = telegram_chat_key(self.chat.id)
        self.actor = ids.actor_id(self.key, ids.FIRST_GENERATION)
        self.conversation = ids.conversation_id(clock.now(), self.actor)
        self.data = ActorData(
            sprout.aws,
            self.actor,
            MemorySettings.from_environment(sprout.settings),
            DataSettings.from_environment(sprout.settings),
            clock,
        )
        self.data.profile.update(name="Ada", place="Leeds", time_zone="Europe/London")
        for number, (kind, text) in enumerate(workload.records(records)):
            namespace = self.data.memory.namespace_for(kind, f"earlier-{number}")
            self.add_record(namespace, text, age=timedelta(hours=number + 1))
        if past:
            conversations = past * workload.PAST_CONVERSATIONS // workload.PAST_TURNS
            self._index(self.add_past(past, conversations))
        self.add_turns(self.conversation, turns)
        if past:
            self.data.messages.sync(clock.now())
            self.data.messages.maintain(clock.now())
        # Or the collector would walk all that the stand-ins hold, in the middle of a timed step.
        gc.freeze()

    def add_past(self, turns: int, conversations: int) -> dict[str, list[Turn]]:
        """Spread turns over the last year, straight into the stand-in."""
        period, past = timedelta(days=workload.PAST_DAYS), defaultdict(list)
        start = self._clock.now() - period
        for number in range(turns):
            conversation, turn_id = f"past-{number * conversations // turns}", f"past-{number}"
            said, at = workload.past_exchange(number), start + period * number / turns
            metadata = turn_metadata(turn_id, extract=False)
            event = {
                "memoryId": self.data.memory.settings.id,
                "actorId": self.actor,
                "sessionId": conversation,
                "eventTimestamp": at,
                "payload": turn_payload(*said),
                "metadata": {key: {"stringValue": value} for key, value in metadata.items()},
                "extractionMode": "SKIP",
            }
            call = Call(Principal("benchmark"), "bedrock-agentcore", "CreateEvent", event)
            self._sprout.cloud.memory.data_plane.create_event(call)
            past[conversation].append(Turn.of(turn_id, *said, at))
        return past

    def _index(self, past: dict[str, list[Turn]]) -> None:
        """Fill the index as the agent would have over the year, without reading the events."""
        with self.data.messages.database() as database:
            for conversation, turns in past.items():
                database.replace(conversation, turns, ended=True)

    def start_conversation(self) -> None:
        self.conversation = ids.conversation_id(self._clock.now(), self.conversation)

    def add_record(self, namespace: str, text: str, age: timedelta) -> None:
        memory_id = self.data.memory.settings.id
        self._sprout.cloud.memory.add_record(
            memory_id, namespace, text, created=self._clock.now() - age
        )

    def add_turns(self, conversation: str, count: int) -> None:
        for number in range(count):
            said = workload.message(-1 - number), workload.reply(-1 - number)
            self.data.memory.record_turn(conversation, f"earlier-{number}", *said, extract=False)

    def ask(self, message: str | None = None) -> Span:
        """One turn, sent straight to the agent's server and timed until it is recorded."""
        number, now = next(self._numbers), self._clock.now()
        request = TurnRequest(
            prompt=message or workload.message(number),
            actor_id=self.actor,
            conversation_id=self.conversation,
            turn_id=f"turn-{number}",
            sent_at=now,
            credentials=self._sprout.role.get(self.actor, now + timedelta(minutes=5)),
        )
        params = {"payload": request.model_dump_json().encode()}
        stream: list[bytes] = []

        def read() -> None:
            _, body = self._sprout.server.invoke(self.actor, params)
            assert not isinstance(body, bytes)
            stream.extend(body)

        span = timed(read)
        last = json.loads(b"".join(stream).rpartition(b"data: ")[2])
        if last != {"event": "recorded", "stored": True}:
            raise RuntimeError(f"The turn ended with {last}")
        return span

    def send(self, *updates: Document, events: int = 1) -> Span:
        """Updates through webhook, queue and worker, timed until the reply has been sent."""
        sprout, recorded = self._sprout, len(self._sprout.cloud.calls_to("CreateEvent"))
        updates = updates or (self.chat.text(workload.message(next(self._numbers))),)
        start = time.monotonic()
        for update in updates:
            sprout.post(update)
        for _ in updates:
            sprout.pump()
        if len(sprout.cloud.calls_to("CreateEvent")) != recorded + events:
            raise RuntimeError(f"The updates did not lead to exactly {events} events")
        sent = sprout.telegram.calls_to("sendMessage")[-1]
        assert sent.ended
        return Span(start, sent.ended)

    def cool_down(self) -> None:
        """End the agent's process, as an idle quarter of an hour does."""
        self._sprout.server.kill()


@contextmanager
def deployed(bench: Workbench, *, allow_degraded: bool = False) -> Iterator[Sprout]:
    with Cloud() as cloud, Telegram(cloud.clock) as telegram:
        cloud.checks_responses = False
        # The service extracts in the background, where the stand-in would do it inside a call.
        cloud.memory.extraction_delay = timedelta(days=365).total_seconds()
        sprout = Sprout(bench, cloud, telegram)
        yield sprout
        gc.unfreeze()
        # A turn without its memory is answered all the same, and sooner.
        degraded = any(metric.value in sprout.server.output() for metric in _DEGRADED)
        if degraded and not allow_degraded:
            raise RuntimeError(f"A turn went without memory:\n{sprout.server.output()[-2000:]}")
