"""One turn, from the request to its record."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from functools import partial

from agentcore_assistant.agent import prompt
from agentcore_assistant.agent.assistant import Assistant
from agentcore_assistant.agent.context import gather
from agentcore_assistant.agent.engines.base import Engine, EngineRequest, EngineResult
from agentcore_assistant.agent.engines.converse import failure_of
from agentcore_assistant.agent.indexing import index_turn
from agentcore_assistant.agent.journal import StoredJournal
from agentcore_assistant.agent.open_turns import TABLE_TIMEOUT_SECONDS, Unanswered, close
from agentcore_assistant.agent.photo_turns import prompt_with_photos
from agentcore_assistant.agent.reads import FAILURE_METRICS
from agentcore_assistant.agent.selection import Context
from agentcore_assistant.agent.state import ActorState
from agentcore_assistant.agent.tools import bind
from agentcore_assistant.agent.tools.context import ToolContext
from agentcore_assistant.agent.tools.files import files_to_send
from agentcore_assistant.agent.turns import Emit
from agentcore_assistant.aws import failure_kind
from agentcore_assistant.data import ActorData, Pinned
from agentcore_assistant.data.deletions import PendingDeletions
from agentcore_assistant.data.progress import OpenTurn, Progress, progress_key
from agentcore_assistant.memory import Turn
from agentcore_assistant.memory.events import held
from agentcore_assistant.protocol import (
    Answer,
    Delta,
    Failed,
    Keep,
    Recorded,
    TurnRequest,
    Usage,
)
from agentcore_assistant.settings.metrics import Metric
from agentcore_assistant.telemetry import Telemetry

# The chat's next message waits for the record. A write that takes longer goes on unwatched, and
# cannot overtake /forget, which stops this process first.
RECORD_TIMEOUT_SECONDS = 4.0
# A migration that takes longer is finished by the worker's sweep.
MIGRATION_TIMEOUT_SECONDS = 20.0

# Stored in place of a turn that forgot something.
FORGETTING_MESSAGE = "[A request to forget something]"
FORGETTING_ANSWER = "That was a request to forget something, so I kept neither it nor my answer."


async def run_turn(assistant: Assistant, request: TurnRequest, emit: Emit, deadline: float) -> None:
    """Emits previews, then Answer and Recorded, or Failed. `deadline` is on the loop's clock."""
    telemetry = assistant.telemetry.for_turn(request.turn_id)
    data, state = assistant.data_of(request), assistant.states.of(request)

    # 1. Gather what is known.
    context, unanswered = await asyncio.gather(
        _gather_migrated(request, state, data, assistant.engine, telemetry),
        assistant.open_turns.read(request, data, telemetry),
    )
    progress = unanswered.progress or _new_progress(request)

    # 2. Answer: with an earlier attempt's answer, or else with the model and its tools.
    earlier = next((turn for turn in state.turns if turn.is_turn(request.turn_id)), None)
    outcome: Answer | Failed
    profile, deletions = context.profile, (state.pinned or Pinned()).deletions
    if request.turn_id in state.unsaved:
        outcome, earlier = state.unsaved.pop(request.turn_id), None
    elif earlier:
        keep: Keep = "history" if earlier.user == FORGETTING_MESSAGE else "all"
        outcome = Answer(text=earlier.assistant, reminders_changed=True, keep=keep)
    elif request.answered is not None:
        outcome = await _given_answer(assistant, request, request.answered)
    elif not unanswered.known:
        outcome = Failed(reason="storage_failed", retryable=True)
    else:
        turn = ToolContext(request, data, context.profile)
        outcome = await _ask_model(assistant, turn, context, unanswered, progress, emit, deadline)
        request, profile = turn.request, turn.profile
        if turn.forgot:
            state.drop_stored()
        elif turn.standing_changed:
            state.drop_standing()
    if isinstance(outcome, Answer) and (deletions.under_way or data.deletions.need_sweep):
        outcome = outcome.model_copy(update={"deletions_pending": True})
    emit(outcome)
    if isinstance(outcome, Failed):
        return

    # 3. Record the turn. Its progress is then no longer needed.
    recorded = (
        Recorded(stored=True)
        if earlier
        else await _record(request, outcome, profile.zone, deletions, state, data, telemetry)
    )
    if progress.saved and isinstance(recorded, Recorded):
        await close(data, [progress_key(request.turn_id)], telemetry)
    emit(recorded)


async def _gather_migrated(
    request: TurnRequest, state: ActorState, data: ActorData, engine: Engine, telemetry: Telemetry
) -> Context:
    """Gather the context. If format version 1 left forgotten text stored, delete that first."""
    if state.pinned and state.pinned.deletions.unfinished:
        state.drop_stored()  # The worker's sweep may have finished that deletion since.
    context = await gather(request, state, data, engine, telemetry)
    if not (state.pinned and state.pinned.deletions.need_migration):
        return context
    try:
        await asyncio.wait_for(asyncio.to_thread(data.migrated), MIGRATION_TIMEOUT_SECONDS)
    except Exception as error:
        telemetry.failure("not_migrated", error)
    state.drop_stored()
    return await gather(request, state, data, engine, telemetry)


async def _given_answer(assistant: Assistant, request: TurnRequest, text: str) -> Answer | Failed:
    """The worker's answer. Past the allowance, no guardrail has seen the message yet."""
    keep = request.keep or "all"
    try:
        if keep == "all" and not await assistant.guardrail.allows(prompt.message_of(request)):
            keep = "nothing"
    except Exception as error:
        assistant.telemetry.for_turn(request.turn_id).failure("message_not_checked", error)
        return Failed(reason=failure_of(error).reason, retryable=True)
    return Answer(text=text, reminders_changed=True, keep=keep)


def _new_progress(request: TurnRequest) -> Progress:
    for_history = request.origin == "message" and request.remember
    message = prompt.message_of(request) if for_history else ""
    turn = OpenTurn(conversation_id=request.conversation_id, at=request.sent_at, message=message)
    return Progress(turn)


async def _ask_model(
    assistant: Assistant,
    turn: ToolContext,
    context: Context,
    unanswered: Unanswered,
    progress: Progress,
    emit: Emit,
    deadline: float,
) -> Answer | Failed:
    """Run the engine from where `progress` ends."""
    request = turn.request
    telemetry = assistant.telemetry.for_turn(request.turn_id)
    journal = StoredJournal(progress, turn, telemetry)
    failed = unanswered.failed_turns(context.history)
    if failed:
        history = sorted([*context.history, *failed], key=lambda exchange: exchange.at)
        context = replace(context, history=history)
    usage: list[Usage] = []
    engine_request = partial(
        EngineRequest,
        actor_id=request.actor_id,
        conversation_id=request.conversation_id,
        model_id=assistant.models.model_id,
        tools=bind(assistant.tools, turn, assistant.secrets, telemetry),
        journal=journal,
        max_tool_rounds=assistant.blueprint.max_tool_rounds,
        seconds=deadline - asyncio.get_running_loop().time(),
        # A reminder that may yet be skipped must not be seen while it is written.
        on_text=lambda text: None if request.condition else emit(Delta(text=text)),
        on_usage=usage.append,
        telemetry=telemetry,
        workspace=turn.data.files,
        needs_answer=lambda: not turn.skipped,
    )
    try:
        async with asyncio.timeout_at(deadline):
            built = await prompt_with_photos(assistant, turn, context, progress, usage.append)
            built = replace(built, unchecked=tuple(exchange.user for exchange in failed))
            result = await assistant.engine.answer(engine_request(prompt=built))
    except Exception as error:
        if not turn.skipped:
            failure = failure_of(error)
            telemetry.failure("turn_failed", error, reason=failure.reason)
            if failure.reason == "model_rejected" and not progress.steps:
                # In the history, this message could get every later request rejected too.
                progress.turn = progress.turn.erased()
            with suppress(TimeoutError):
                await asyncio.wait_for(journal.save(), TABLE_TIMEOUT_SECONDS)
            assistant.open_turns.note_failure(request, progress)
            return Failed(
                reason=failure.reason,
                retryable=failure.retryable,
                usage=tuple(usage),
                actions=progress.actions,
            )
        result = EngineResult("")

    telemetry.info("turn_answered", model_calls=len(usage), blocked=result.blocked)
    if result.blocked:
        # The guardrail may have stopped at a failed message, and would do so on every turn.
        await close(turn.data, list(unanswered.failed), telemetry)
    return Answer(
        text="" if turn.skipped else result.text,
        skipped=turn.skipped,
        usage=tuple(usage),
        reminders_changed=turn.reminders_changed,
        keep=_what_to_keep(turn, result),
        actions=progress.actions if result.blocked else (),
        files=() if result.blocked or turn.skipped else files_to_send(progress.steps),
        # Empty says that the user has none, which is not known if the profile could not be read.
        time_zone=turn.profile.time_zone or ("" if context.complete else None),
        language=turn.profile.language or ("" if context.complete else None),
    )


def _what_to_keep(turn: ToolContext, result: EngineResult) -> Keep:
    if turn.forgot:
        return "history"
    if result.blocked or turn.skipped:
        return "nothing"
    # The model may have asked what to forget. Extraction must not learn it from the request.
    return "unextracted" if turn.asked_to_forget else "all"


async def _record(
    request: TurnRequest,
    answer: Answer,
    zone: tzinfo,
    deletions: PendingDeletions,
    state: ActorState,
    data: ActorData,
    telemetry: Telemetry,
) -> Recorded | Failed:
    """Store the turn in Memory, or else in a row that waits for Memory. Fails if neither works."""
    if answer.keep == "nothing" or not answer.text.strip():
        return Recorded(stored=False)
    turn = Turn.of(request.turn_id, prompt.message_of(request), answer.text, request.sent_at)
    if answer.keep == "history":
        turn = Turn.of(request.turn_id, FORGETTING_MESSAGE, FORGETTING_ANSWER, request.sent_at)
    state.set_turns([*(other for other in state.turns if other.key != turn.key), turn])
    if not request.remember:
        return Recorded(stored=False)
    await state.photos.store(turn, data.media, telemetry)
    event = data.memory.turn_event(
        request.conversation_id,
        request.turn_id,
        turn.user,
        turn.assistant,
        at=turn.at,
        zone=zone,
        # A scheduled prompt or a reminder is not the user saying something.
        extract=answer.keep == "all" and request.origin == "message",
    )
    if deletions.hold_extraction:
        event = held(event)
    save_row = partial(data.unrecorded.add, request.turn_id, event)
    end = time.monotonic() + RECORD_TIMEOUT_SECONDS

    def write() -> None:
        # Flushing keeps the order, and does not write again what an earlier attempt wrote.
        if state.has_unrecorded or (request.repeated and not state.restored):
            save_row()
            left = data.unrecorded.flush(should_stop=lambda: time.monotonic() > end)
            if request.turn_id in left:
                raise left[request.turn_id]
        else:
            data.memory.record_event(request.turn_id, event)

    try:
        await asyncio.wait_for(asyncio.to_thread(write), RECORD_TIMEOUT_SECONDS)
    except Exception as error:
        telemetry.failure("turn_not_recorded", error)
        telemetry.measure({Metric.TURN_NOT_RECORDED: 1, FAILURE_METRICS[failure_kind(error)]: 1})
    else:
        state.has_unrecorded = False
        await index_turn(turn, state, data, telemetry)
        return Recorded(stored=True)

    state.has_unrecorded = True
    try:
        await asyncio.wait_for(asyncio.to_thread(save_row), TABLE_TIMEOUT_SECONDS)
    except Exception as error:
        telemetry.failure("turn_not_saved", error)
        state.unsaved[request.turn_id] = answer
        return Failed(reason="storage_failed", retryable=True)
    return Recorded(stored=False)
