"""The retry policy: what is tried again, when, and for how long an outage is waited out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import TypeVar

from botocore.exceptions import BotoCoreError, ClientError

from agentcore_assistant.aws import error_code
from agentcore_assistant.clock import Clock
from agentcore_assistant.inbox.channel import ChannelError
from agentcore_assistant.inbox.ledger import Progress
from agentcore_assistant.protocol import Action

T = TypeVar("T")

# The delay after each receive. The last one repeats.
_RECEIVE_DELAYS = (2, 6, 10, 10, 20, 30, 60, 60, 120, 120, 300)
# From when the message was queued, so that those behind it do not each wait as long again.
OUTAGE_TIMEOUT = timedelta(hours=6, minutes=30)
# Receives that only wait for an outage to end count as neither of these.
_AGENT_ATTEMPTS = 3
_ATTEMPTS = 5
# A job that keeps failing may hold up its chat for this long, not counting the delays.
_FAILING_JOB_TIMEOUT_SECONDS = 40

_CALL_DELAYS = (0.2, 1.0, 2.0)
# A call that fails by timing out gets two tries, where a quick failure gets four.
_FAILING_CALL_TIMEOUT_SECONDS = 18
# A longer rate limit is waited out on the queue, where waiting costs nothing.
_RATE_LIMIT_TIMEOUT_SECONDS = 5.0

OUT_OF_ATTEMPTS = "out_of_attempts"
# The agent could not reach the table.
STORAGE_FAILED = "storage_failed"
STILL_TRANSCRIBING = "still_transcribing"


class JobFailure(Exception):
    """A job failed for a known reason, which is a short code that is safe to log.

    `actions` is what the agent's tools did, or None if the agent did not say.
    """

    def __init__(
        self, reason: str, *, retryable: bool, actions: tuple[Action, ...] | None = None
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.retryable = retryable
        self.actions = actions


class RetryLater(Exception):
    """Leave the message on the queue, and receive it again after this many seconds."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds


class DeadLetter(Exception):
    """Move the message to the dead-letter queue, which frees its chat and alarms the owner."""


class Decision(Enum):
    RETRY = auto()
    # Retry for as long as the outage lasts, without using up the attempts.
    WAIT = auto()
    # Send the failure notice, unless the user has the reply, and dead-letter the message.
    GIVE_UP = auto()


@dataclass(frozen=True)
class Attempt:
    """One receive of a job."""

    message_id: str
    receive: int
    max_receives: int
    queued_at: datetime
    deadline: datetime
    clock: Clock
    # Counts the receives that got the lease, since the job last waited for an outage to end.
    number: int = 1

    @property
    def seconds_left(self) -> float:
        return (self.deadline - self.clock.now()).total_seconds()

    @property
    def is_last(self) -> bool:
        is_late = self.clock.now() - self.queued_at > OUTAGE_TIMEOUT
        return self.receive >= (min(_ATTEMPTS, self.max_receives) if is_late else self.max_receives)

    @property
    def may_call_agent(self) -> bool:
        return self.number <= _AGENT_ATTEMPTS

    @property
    def may_retry(self) -> bool:
        """Whether a failed step gets another attempt. A job that has its reply gets more."""
        return self.number < _AGENT_ATTEMPTS and not self.is_last

    def may_wait_after(self, error: Exception) -> bool:
        """Whether a failed lease or failure notice is tried again."""
        return not self.is_last and (is_outage(error) or self.receive < _ATTEMPTS)

    def is_hopeless(self, progress: Progress, *, has_fallback: bool) -> bool:
        """Whether earlier attempts died, and left this one nothing that it may do."""
        return self.number > (_ATTEMPTS if progress.reply or has_fallback else _AGENT_ATTEMPTS)

    def decide(
        self, error: Exception, progress: Progress, seconds: float, *, has_fallback: bool
    ) -> Decision:
        """What follows an attempt that failed after `seconds`."""
        if self.is_last:
            return Decision.GIVE_UP
        # The runtime refuses calls while it creates a session, which is reported to take 13 s.
        if error_code(error) == "RetryableConflictException" and self.receive < _ATTEMPTS:
            return Decision.WAIT
        if progress.reply or has_fallback:
            if is_outage(error) and not progress.is_delivered:
                return Decision.WAIT
            retry = self.number < _ATTEMPTS
        else:
            is_final = isinstance(error, JobFailure) and not error.retryable
            is_slow = seconds * (self.number + 1) > _FAILING_JOB_TIMEOUT_SECONDS
            # If the table is down, the next receive gets no lease and waits for it.
            is_waiting = failure_reason(error) in (STORAGE_FAILED, STILL_TRANSCRIBING)
            retry = self.may_retry and not is_final and (is_waiting or not is_slow)
        return Decision.RETRY if retry else Decision.GIVE_UP

    def delay_after(self, error: Exception) -> float:
        """Seconds until the next receive."""
        position = self.receive if is_outage(error) else self.number
        asked = error.retry_after if isinstance(error, ChannelError) else None
        return max(_RECEIVE_DELAYS[min(position, len(_RECEIVE_DELAYS)) - 1], asked or 0)


def with_retries(call: Callable[[], T], clock: Clock) -> T:
    """Call a channel, and repeat the call after transient errors and short rate limits."""
    give_up_at = clock.now() + timedelta(seconds=_FAILING_CALL_TIMEOUT_SECONDS)
    for delay in _CALL_DELAYS:
        try:
            return call()
        except ChannelError as error:
            wait = error.retry_after
            too_long = wait > _RATE_LIMIT_TIMEOUT_SECONDS if wait else clock.now() > give_up_at
            if too_long or not error.transient:
                raise
            clock.sleep(wait or delay)
    return call()


def is_outage(error: Exception) -> bool:
    """Whether a channel or AWS is down, so that the same call may work later."""
    if isinstance(error, ChannelError):
        return error.transient or bool(error.retry_after)
    is_invalid = error_code(error) == "ValidationException"
    return isinstance(error, ClientError | BotoCoreError) and not is_invalid


def failure_reason(error: Exception) -> str:
    """A short code that is safe to log."""
    if isinstance(error, JobFailure):
        return error.reason
    return error_code(error) or type(error).__name__
