"""What the worker does for a message beside taking its lease: join it, and start the agent."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from agentcore_assistant.inbox.allowance import Allowance
from agentcore_assistant.inbox.attachments import files_to_read
from agentcore_assistant.inbox.bursts import Burst, Bursts
from agentcore_assistant.inbox.jobs import Incoming
from agentcore_assistant.inbox.messages import Message
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.retries import Attempt
from agentcore_assistant.inbox.services import Services

# With less of the wait left, an early start would only be one more call before the turn's own.
_WORTH_STARTING_SECONDS = 0.1


class Arrival:
    def __init__(self, job: Incoming, services: Services, attempt: Attempt) -> None:
        self._job = job
        self._channel = services.channel_of(job.chat_key)
        self._bursts = self._channel.bursts if self._channel else None
        self._early_start = services.early_start
        self._access = DataAccess(services.own_agent, attempt.deadline)
        self._may_start = bool(self._bursts and self._access.exists and attempt.receive == 1)
        self._pool = ThreadPoolExecutor(2)
        self._started: Future[None] | None = None
        # The seconds of the first wait for more parts of a burst, or 0 if there is none.
        self._burst_wait: Future[float] = Future()

    def __enter__(self) -> Self:
        self._burst = self._pool.submit(self._find)
        self._burst.add_done_callback(lambda _: self._note_wait(0))
        actor = self._early_start.pop_expected(self._job.chat_key)
        if actor and self._access.has_credentials(actor):
            self._start(actor)
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def messages(self, actor: str, allowance: Allowance) -> list[Message]:
        """Wait for the messages of the job's turn, and take them. Needs the job's lease."""
        bursts, job = self._bursts, self._job
        if bursts is None:
            return list(self._burst.result().messages)
        if not allowance.is_used_up and self._has_time_to_start(bursts):
            self._start(actor)
        bursts.take(job, self._burst.result())
        return list(self._burst.result().messages)

    def wait_for_session(self, actor: str) -> None:
        """Call this before asking the agent. A session that is being created refuses a call."""
        if self._started:
            self._started.result()
        # After a burst come its other jobs, which have nothing to ask.
        if not self._burst.result().keys:
            self._early_start.expect(self._job.chat_key, actor)

    def release(self) -> None:
        if self._bursts:
            self._bursts.release(self._job, self._burst.result())

    def _find(self) -> Burst:
        if self._bursts:
            return self._bursts.find(self._job, self._is_addressed, self._note_wait)
        return Burst([self._job.message] if self._is_addressed(self._job.message) else [])

    def _has_time_to_start(self, bursts: Bursts) -> bool:
        """Whether the turn still waits: for more messages, or for its files to be read."""
        return (
            bursts.seconds_to_wait(self._job) > _WORTH_STARTING_SECONDS
            # A cold worker has used up the message's own wait, but a burst's lasts longer.
            or self._burst_wait.result() > _WORTH_STARTING_SECONDS
            or bool(files_to_read(self._burst.result().messages))
        )

    def _note_wait(self, seconds: float) -> None:
        if not self._burst_wait.done():
            self._burst_wait.set_result(seconds)

    def _is_addressed(self, message: Message) -> bool:
        return self._channel is not None and self._channel.is_addressed(message)

    def _start(self, actor: str) -> None:
        def start() -> None:
            is_burst = self._burst_wait.done() and self._burst_wait.result() > 0
            if self._is_addressed(self._job.message):
                self._early_start.start(self._job, actor, self._access, is_burst=is_burst)

        if self._may_start and self._started is None and not self._job.message.command:
            self._started = self._pool.submit(start)
