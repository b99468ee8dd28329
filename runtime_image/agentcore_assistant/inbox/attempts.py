"""Starts an attempt with a lease, and ends it as the retry policy decides."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NoReturn

from agentcore_assistant.catalogue import translate
from agentcore_assistant.inbox import texts
from agentcore_assistant.inbox.allowance import Allowance
from agentcore_assistant.inbox.channel import ChatClosed
from agentcore_assistant.inbox.chats import Chat, ChatState
from agentcore_assistant.inbox.job_handlers import AnyJobHandler
from agentcore_assistant.inbox.languages import speaking
from agentcore_assistant.inbox.ledger import Busy, Duplicate, Entry, Progress, progress_of
from agentcore_assistant.inbox.outbox import Outbox
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.parts import Parts
from agentcore_assistant.inbox.retries import (
    OUT_OF_ATTEMPTS,
    Attempt,
    DeadLetter,
    Decision,
    JobFailure,
    RetryLater,
    failure_reason,
)
from agentcore_assistant.inbox.services import Services
from agentcore_assistant.protocol import OWNER_MUST_ACT
from agentcore_assistant.settings.metrics import Metric


@contextmanager
def leased(services: Services, handler: AnyJobHandler, attempt: Attempt) -> Iterator[Parts]:
    """Hold the job's lease. An error in the block becomes `RetryLater` or `DeadLetter`."""
    try:
        parts = _lease(services, handler, attempt)
    except Duplicate:
        raise
    except Busy:
        raise RetryLater(attempt.seconds_left) from None
    except Exception as error:
        with speaking(services.catalogue, handler.job, ChatState()):
            _handle_failed_lease(services, handler, attempt, error)
    with speaking(services.catalogue, handler.job, parts.chat.state):
        _check_start(handler, parts)
        started = attempt.clock.now()
        try:
            yield parts
        except Exception as error:
            _handle_failure(handler, parts, error, (attempt.clock.now() - started).total_seconds())
    parts.telemetry.info("done", kind=handler.job.kind, receive=attempt.receive)


def _lease(services: Services, handler: AnyJobHandler, attempt: Attempt) -> Parts:
    """Lease the job, read its chat and allowance, and get credentials, in one round trip."""
    table, now, job = services.table, services.clock.now(), handler.job
    channel = services.channel_of(job.chat_key)
    key = handler.chat_key(channel)
    access = DataAccess(services.own_agent, attempt.deadline)
    with ThreadPoolExecutor() as pool:
        # Only once, so that an STS outage delays no retry. The step that needs them reports errors.
        if attempt.receive == 1:
            pool.submit(access.prefetch_credentials, key)
        chat_read = pool.submit(Chat, table, key)
        allowance_read = pool.submit(Allowance, table, services.caps, now, key)
        entry = Entry.lease(table, job, attempt.receive, attempt.deadline, now)
    # A lease whose response was lost is counted twice, and a redrive starts with the old count.
    attempt = replace(attempt, number=min(entry.progress.attempts, attempt.receive))
    try:
        chat, allowance = chat_read.result(), allowance_read.result()
        allowance.use_time_zone(chat.state.time_zone)
    except Exception:
        with suppress(Exception):
            entry.advance(attempts=attempt.number - 1)
        raise
    address = handler.address(chat.state)
    outbox = Outbox(channel, address, attempt, chat) if channel and address else None
    return Parts(services, job, attempt, entry, chat, allowance, access, outbox)


def _handle_failed_lease(
    services: Services, handler: AnyJobHandler, attempt: Attempt, error: Exception
) -> NoReturn:
    """Wait for the table. In the end send the failure notice, even if it may be a duplicate."""
    telemetry = services.telemetry.for_turn(handler.job.id)
    telemetry.failure("no lease", error, receive=attempt.receive, reason=failure_reason(error))
    if attempt.may_wait_after(error):
        raise RetryLater(attempt.delay_after(error)) from None
    telemetry.count(Metric.TURN_FAILED)
    progress = Progress()
    with suppress(Exception):
        progress = progress_of(services.table, handler.job)
    channel, address = services.channel_of(handler.job.chat_key), handler.address(ChatState())
    if channel and address and not progress.has_told_user:
        with suppress(Exception):
            Outbox(channel, address, attempt).send(translate(handler.failure_notice))
    raise DeadLetter from None


def _check_start(handler: AnyJobHandler, parts: Parts) -> None:
    attempt, progress = parts.attempt, parts.entry.progress
    if progress.state == "done":
        raise Duplicate
    if progress.abandoned_by == attempt.message_id:
        _send_notice(handler, parts)
    if attempt.is_hopeless(progress, has_fallback=handler.has_fallback):
        _give_up(handler, parts, JobFailure(OUT_OF_ATTEMPTS, retryable=False))


def _handle_failure(
    handler: AnyJobHandler, parts: Parts, error: Exception, seconds: float
) -> NoReturn:
    attempt, progress = parts.attempt, parts.entry.progress
    decision = attempt.decide(error, progress, seconds, has_fallback=handler.has_fallback)
    event = "turn failed" if decision is Decision.GIVE_UP else "attempt failed"
    parts.telemetry.failure(event, error, receive=attempt.receive, reason=failure_reason(error))
    if decision is Decision.GIVE_UP:
        _give_up(handler, parts, error)
    if decision is Decision.WAIT:
        # The progress is written again, since that may be the write that failed.
        with suppress(Exception):
            parts.entry.advance(
                attempts=0,
                state=progress.state,
                reply=progress.reply,
                chunks_sent=progress.chunks_sent,
            )
    raise RetryLater(attempt.delay_after(error)) from None


def _give_up(handler: AnyJobHandler, parts: Parts, error: Exception) -> NoReturn:
    """Note the failure and what the tools did, then tell the user. No failed step stops that."""
    parts.telemetry.count(Metric.TURN_FAILED)
    reply = parts.entry.progress.reply
    actions = () if reply else parts.agent.actions_before(error)
    forgot = reply.forgot if reply else any(a.tool == "forget_fact" for a in actions)
    is_scheduled = parts.reminders.sync_after_failure()
    with suppress(Exception):
        parts.entry.advance(
            abandoned_by=parts.attempt.message_id,
            failure=failure_reason(error),
            actions=actions,
            not_scheduled=bool(actions) and not is_scheduled,
            # A spoken request states the fact, so it goes too. A redrive transcribes it again.
            recordings=() if forgot else parts.entry.progress.recordings,
        )
    if actions:
        with suppress(Exception):
            parts.deletion_sweep.schedule_if_needed()
    if forgot:
        with suppress(Exception):
            parts.fact_forgetting.close_earlier_jobs()
    with suppress(Exception):
        parts.agent.keep_failed_message(error)
    _send_notice(handler, parts)


def _send_notice(handler: AnyJobHandler, parts: Parts) -> NoReturn:
    """Tell the user once, and then dead-letter the message. The notice waits out an outage too."""
    attempt, progress = parts.attempt, parts.entry.progress
    if not progress.has_told_user:
        try:
            if parts.outbox and parts.is_allowed:
                with suppress(ChatClosed):
                    parts.outbox.send(_notice(handler, progress))
        except Exception as error:
            parts.telemetry.failure("notice not sent", error)
            if attempt.may_wait_after(error):
                raise RetryLater(attempt.delay_after(error)) from None
        with suppress(Exception):
            parts.entry.advance(
                notified=True, abandoned_by=attempt.message_id, failure=progress.failure, actions=()
            )
    raise DeadLetter from None


def _notice(handler: AnyJobHandler, progress: Progress) -> str:
    notice = handler.failure_notice
    if progress.failure in OWNER_MUST_ACT:
        notice = texts.OWNER_MUST_ACT
    elif progress.reply and progress.reply.from_agent:
        notice = texts.NOT_DELIVERED
    notice = texts.with_actions(translate(notice), progress.actions)
    return notice + "\n\n" + translate(texts.NOT_SCHEDULED) if progress.not_scheduled else notice
