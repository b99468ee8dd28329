"""Forgets everything: gives a chat a new actor, and erases all its earlier ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from agentcore_assistant.ids import FIRST_GENERATION, actor_id, digest
from agentcore_assistant.inbox.channel import Channel
from agentcore_assistant.inbox.chats import Chat, LastForget
from agentcore_assistant.inbox.jobs import Job
from agentcore_assistant.inbox.ledger import Entry
from agentcore_assistant.inbox.occurrences import SweepPointer
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.reminders import Reminders
from agentcore_assistant.inbox.retries import Attempt
from agentcore_assistant.inbox.runtime import AgentRuntime
from agentcore_assistant.telemetry import Telemetry

if TYPE_CHECKING:
    from agentcore_assistant.data import ActorData

# Extraction that was under way can write records after the events have gone.
SWEEPS = (timedelta(minutes=15), timedelta(days=1))
# The chat waits while a pass runs, so a long history is erased in several.
_PASS_TIMEOUT_SECONDS = 20
_NEXT_PASS = timedelta(minutes=1)
# Memory may not list an actor that has no events, so a chat's first generations are always tried.
_FIRST_GENERATIONS = range(FIRST_GENERATION, FIRST_GENERATION + 10)


@dataclass(frozen=True)
class Forgetting:
    job: Job
    chat: Chat
    access: DataAccess
    entry: Entry
    reminders: Reminders
    runtime: AgentRuntime
    channel: Channel | None
    attempt: Attempt
    telemetry: Telemetry

    @property
    def has_begun(self) -> bool:
        last = self.chat.state.forgotten
        return last is not None and last.job_id == self.job.id

    def forget(self) -> bool:
        """Forget the chat's actor. False if some data is left, which a schedule will erase."""
        chat = self.chat
        forgotten = chat.state.forgotten if self.has_begun else None
        if forgotten is None:
            forgotten = LastForget(job_id=self.job.id, actor=chat.actor)
            generation = self._unused_generation()
            # Scheduled first, so that the erasing finishes even if this job does not.
            for delay in SWEEPS:
                self._sweep_later(forgotten.actor, generation, delay)
            chat.become(
                generation,
                forgotten=forgotten,
                forget_request=None,
                forgot_at=chat.forgot_at_after(self.job.sent_at),
            )
        finished = True
        sweep = partial(self.sweep, below=chat.state.generation)
        for step in (self._erase_inbox_rows, self._stop_sessions, sweep):
            try:
                finished &= step(forgotten.actor)
            except Exception as error:
                if self.attempt.may_retry:
                    raise
                self.telemetry.failure("erasing left to the sweep", error)
                finished = False
        return finished

    def sweep(self, actor: str, below: int) -> bool:
        """Erase a forgotten actor, and the chat's generations under `below`, for one pass.

        False if another pass is needed.
        """
        if actor == self.chat.actor:  # The forgetting never began, or an import undid it.
            return True
        clock = self.attempt.clock
        end = clock.now() + timedelta(seconds=_PASS_TIMEOUT_SECONDS)
        for data in self._to_erase(actor, below):
            if not data.erase(should_stop=lambda: clock.now() > end):
                self._sweep_later(actor, below, _NEXT_PASS)
                return False
        return True

    def _to_erase(self, actor: str, below: int) -> Iterator["ActorData"]:
        """After an adoption, or on a kept memory, the chat's row does not know all its actors."""
        yield self.access.data(actor)
        generations = {*self.access.generations(self.chat.key), *_FIRST_GENERATIONS, below - 1}
        for generation in sorted(generations):
            other = actor_id(self.chat.key, generation)
            if 0 <= generation < below and other not in (actor, self.chat.actor):
                data = self.access.data(other)
                if not data.is_empty():
                    yield data

    def _unused_generation(self) -> int:
        """One above all that hold data. If Memory cannot say, the time is above them all."""
        key, highest = self.chat.key, self.chat.state.highest_generation
        try:
            generation = max([highest, *self.access.generations(key)]) + 1
            while not self.access.data(actor_id(key, generation)).is_empty():
                generation += 1
        except Exception as error:
            if self.attempt.may_retry:
                raise
            self.telemetry.failure("generations not listed", error)
            return max(highest + 1, int(self.attempt.clock.now().timestamp()))
        return generation

    def _erase_inbox_rows(self, _: str) -> bool:
        self.entry.erase_other_replies()
        if self.channel:
            self.channel.erase(self.chat.first_id)
        self.reminders.suspend()
        return True

    def _stop_sessions(self, actor: str) -> bool:
        self.runtime.stop_sessions(actor, self.chat.state.runtime_session)
        return True

    def _sweep_later(self, actor: str, below: int, delay: timedelta) -> None:
        name = f"sweep-{digest(actor, self.job.id, str(delay))}"
        at = self.attempt.clock.now() + delay
        self.access.schedules.create_once(name, at, SweepPointer(actor=actor, below=below))
