"""Runs one job from start to end. Every step can be repeated, or is skipped once it is done."""

from codecs import BOM_UTF8
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

from agentcore_assistant.catalogue import translate
from agentcore_assistant.inbox import jobs, texts
from agentcore_assistant.inbox.agent_call import Question
from agentcore_assistant.inbox.attempts import leased
from agentcore_assistant.inbox.channel import ChannelError, ChatClosed
from agentcore_assistant.inbox.job_handlers import AnyJobHandler, handler_for
from agentcore_assistant.inbox.ledger import Reply
from agentcore_assistant.inbox.outbox import Outbox
from agentcore_assistant.inbox.parts import Parts
from agentcore_assistant.inbox.retries import Attempt
from agentcore_assistant.inbox.services import Services
from agentcore_assistant.settings.metrics import Metric

# Stands in the history where the answer would be. Only the model reads it.
NOT_ANSWERED = "[I did not answer this or act on it, because the daily allowance was used up.]"


def run_job(services: Services, job: jobs.Job, attempt: Attempt) -> None:
    """Lease, answer, deliver, record. Raises `RetryLater`, `DeadLetter` or `Duplicate` if not."""
    handler = handler_for(job)
    with (
        handler.running(services, attempt),
        leased(services, handler, attempt) as parts,
        closing(parts.agent),
        ThreadPoolExecutor(1) as meanwhile,
    ):
        entry = parts.entry

        reply = entry.progress.reply
        # Only a chat's last charge is known, so a redriven reply would be charged again.
        charge = (
            parts.agent.charge if not (reply and entry.progress.abandoned_by) else lambda _: None
        )
        if reply is None:
            plan = handler.plan(parts)
            if isinstance(plan, Reply):
                reply = plan
            elif parts.allowance.is_used_up:
                reply = _over_allowance(parts, plan)
            else:
                reply = handler.ask(parts, plan)
            entry.advance(state="answered", reply=reply)

        charged = None if entry.progress.settled else meanwhile.submit(charge, reply)
        if entry.progress.state == "answered":
            try:
                _deliver(handler, parts, reply)
            except ChannelError:
                # The reply may wait for hours, and the turn's record must not wait with it.
                if charged:
                    with suppress(Exception):
                        _settle(handler, parts, reply, charged)
                        entry.advance(settled=True)
                raise
            entry.advance(state="delivered", attempts=1, delivered_at=attempt.clock.now())

        # The queue holds the chat's next job until this returns, so none overtakes the write.
        if charged:
            _settle(handler, parts, reply, charged)
        handler.finish(parts)
        entry.advance(state="done", reply=None if parts.has_outbox else reply)


def _over_allowance(parts: Parts, question: Question) -> Reply:
    """A chat is told once a day, and a caller that reads the ledger every time.

    Our own agent records the message, which needs no model.
    """
    if question.fallback is not None:
        return Reply(text=question.fallback)
    refusal = parts.allowance.refuse(parts.job.id)
    wait, zone = parts.allowance.next_reset
    if refusal.is_first:
        parts.telemetry.count(Metric.ALLOWANCE_REACHED)
        if outbox := parts.outbox:
            outbox.channel.pause_typing(outbox.address, parts.attempt.clock.now() + wait)
    keeps_messages = parts.access.exists and parts.has_outbox and refusal.may_keep_message
    notice = texts.cap_reached(wait, zone, keeps_messages=keeps_messages)
    # An earlier attempt may have used up the allowance, after a tool had acted.
    actions = parts.agent.actions_before(None)
    must_tell = refusal.is_first or actions or not parts.has_outbox
    text = texts.with_actions(notice, actions) if must_tell else ""
    if keeps_messages and question.origin == "message" and question.prompt.strip():
        record_as = texts.with_actions(NOT_ANSWERED, actions)
        return Reply(text=text, awaits_recording=True, record_as=record_as)
    return Reply(text=text)


def _deliver(handler: AnyJobHandler, parts: Parts, reply: Reply) -> None:
    postscripts = [] if parts.reminders.sync_before(reply) else [translate(texts.NOT_SCHEDULED)]
    if parts.outbox is None or not (reply.text or postscripts):
        return
    if not parts.entry.progress.chunks_sent:
        reply = handler.before_sending(parts, reply)
        if reply != parts.entry.progress.reply:  # Every attempt must get the same chunks.
            parts.entry.advance(reply=reply)
    try:
        files = [partial(_send_file, parts, parts.outbox, name) for name in reply.files]
        parts.outbox.deliver([reply.text, *postscripts], parts.entry, files)
    except ChatClosed:
        parts.telemetry.info("chat closed")
        parts.chat.change(blocked=True)
        handler.suspend(parts)
    else:
        handler.delivered(parts, reply)


def _send_file(parts: Parts, outbox: Outbox, name: str) -> None:
    """The agent chose the name, so the file is read with the actor's own credentials."""
    from agentcore_assistant.data import Refused  # Most jobs do without it.

    content = b""
    if parts.access.exists:
        with suppress(Refused):
            content = parts.access.data(parts.chat.actor).files.read(name).encode()
    if name.lower().endswith(".csv") and not content.isascii():
        # Without a byte order mark, Excel garbles all but ASCII.
        content = BOM_UTF8 + content.removeprefix(BOM_UTF8)
    if 0 < len(content) <= outbox.channel.max_file_bytes:
        outbox.send_file(name.rpartition("/")[2], content)
    else:
        outbox.send(texts.file_not_sent(name))


def _settle(handler: AnyJobHandler, parts: Parts, reply: Reply, charged: Future[None]) -> None:
    """Wait until the turn is charged, and is either in Memory or scheduled to go there."""
    charged.result()
    parts.agent.note_activity(reply)
    if reply.forgot and parts.access.exists:
        parts.fact_forgetting.close_earlier_jobs()
    if reply.deletions_pending or (reply.from_agent and parts.is_repeated):
        parts.deletion_sweep.schedule_if_needed()
    if reply.awaits_recording:
        is_stored = parts.agent.wait_until_recorded(reply, lambda: handler.plan(parts))
        # The agent takes an earlier attempt's turn as stored, even if it waits for Memory.
        if reply.keep != "nothing" and (parts.is_repeated or not is_stored):
            parts.late_recording.schedule_if_needed()
