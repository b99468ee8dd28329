"""Saves each tool call of a turn, so that a retry repeats no change and no model round."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import groupby

from agentcore_assistant.agent.engines.base import (
    EngineError,
    Round,
    ToolCall,
    ToolResult,
    storable,
)
from agentcore_assistant.agent.tools.actions import action_of
from agentcore_assistant.agent.tools.context import ToolContext
from agentcore_assistant.data.progress import OpenTurn, Progress, Step, progress_key
from agentcore_assistant.settings.skills import BUILT_IN_TOOLS
from agentcore_assistant.telemetry import Telemetry

INTERRUPTED = (
    "This call was interrupted, so it may or may not have worked. Call it again only if doing it "
    "twice is harmless. Otherwise tell the user."
)
NOT_RUN = "Not run. Call it again if it is still needed."


class StoredJournal:
    """The engines' `Journal`, kept in `progress` and in the actor's rows."""

    def __init__(self, progress: Progress, turn: ToolContext, telemetry: Telemetry) -> None:
        self._progress = progress
        self._steps = progress.steps
        self._turn = turn
        self._telemetry = telemetry
        for step in self._steps:
            turn.set_flags(step.flags)
            turn.forgot |= step.arguments is None and not progress.turn.message

    def rounds(self) -> list[Round]:
        rounds = (list(steps) for _, steps in groupby(self._steps, lambda step: step.round))
        return [Round(steps[0].text, tuple(map(_call_of, steps))) for steps in rounds]

    def add(self, round: Round) -> None:
        number = self._steps[-1].round + 1 if self._steps else 0
        for index, call in enumerate(round.calls):
            step = Step(
                round=number,
                ends_round=index == len(round.calls) - 1,
                tool=call.name,
                arguments=storable(call.arguments),
                text="" if index else storable(round.text),
            )
            self._steps.append(self._ended(step, call.result) if call.result else step)

    async def run_next(self, execute: Callable[[], Awaitable[ToolResult]]) -> ToolResult:
        position = next(n for n, step in enumerate(self._steps) if not _call_of(step).result)
        step = self._steps[position]
        # Our own tools make their change once, however often they get the same call.
        can_repeat = step.tool in BUILT_IN_TOOLS or step.action is None
        if step.state == "started" and (step.arguments is None or not can_repeat):
            result = ToolResult(INTERRUPTED, failed=True, uncertain=True)
        elif step.arguments is None:
            result = ToolResult(NOT_RUN, failed=True)
        else:
            await self._start(position, step)
            result = await execute()
        self._steps[position] = self._ended(step, result)
        await self.save()
        return result

    async def save(self) -> bool:
        """Write the rows that have changed. False if that failed."""
        try:
            await asyncio.to_thread(self._write)
        except Exception as error:
            self._telemetry.failure("progress_not_saved", error)
            return False
        return True

    async def _start(self, position: int, step: Step) -> None:
        action = action_of(step.tool, step.arguments or {})
        uncertain = action and action.model_copy(update={"certain": False})
        self._steps[position] = step.model_copy(update={"state": "started", "action": uncertain})
        if not await self.save() and action:
            # A change that is not on record could be made again by the next attempt.
            self._steps[position] = step
            raise EngineError("storage_failed", retryable=True)
        self._turn.step = position

    def _ended(self, step: Step, result: ToolResult) -> Step:
        action = action_of(step.tool, step.arguments or {})
        if action and result.failed:
            action = action.model_copy(update={"certain": False}) if result.uncertain else None
        ended = {
            "state": "failed" if result.failed else "done",
            "result": storable(result.text),
            "action": action,
            "flags": self._turn.flags,
        }
        return step.model_copy(update=ended)

    def _write(self) -> None:
        turn_id, saved = self._turn.request.turn_id, self._progress.saved
        rows: dict[str, OpenTurn | Step] = {progress_key(turn_id): self._progress.turn}
        rows |= {progress_key(turn_id, n): step for n, step in enumerate(self._steps)}
        for key, whole in rows.items():
            row = whole.erased() if self._turn.forgot else whole
            if saved.get(key) != row:
                self._turn.data.progress.save(key, row)
                saved[key] = row


def _call_of(step: Step) -> ToolCall:
    ended = step.state in ("done", "failed")
    result = ToolResult(step.result, failed=step.state == "failed") if ended else None
    return ToolCall(step.tool, step.arguments or {}, result)
