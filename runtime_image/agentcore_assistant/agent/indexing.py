"""Keeps the message index up to date after a turn, when the user no longer waits."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from agentcore_assistant import marks
from agentcore_assistant.agent import recall
from agentcore_assistant.agent.reads import FAILURE_METRICS
from agentcore_assistant.agent.state import ActorState
from agentcore_assistant.aws import failure_kind
from agentcore_assistant.data import ActorData, Pinned
from agentcore_assistant.data.deletions import PendingDeletions
from agentcore_assistant.data.index import LastRecall, SavedPreferences
from agentcore_assistant.memory import Listing, Record, Turn
from agentcore_assistant.protocol import Speaker
from agentcore_assistant.telemetry import Telemetry

# The chat's next message waits this long at most. Longer work goes on in the background.
INDEX_TIMEOUT_SECONDS = 1.5
PREFERENCES_INTERVAL = timedelta(hours=1)


async def index_turn(turn: Turn, state: ActorState, data: ActorData, telemetry: Telemetry) -> None:
    """Add a turn to the index, and do any upkeep that is due. Never raises."""
    last_recall, preferences = state.last_recall or LastRecall(), state.preferences
    deletions = state.pinned and state.pinned.deletions

    def run(step: Callable[..., None], *arguments: object) -> bool:
        try:
            step(*arguments)
        except Exception as error:
            telemetry.failure("index_not_saved", error)
            telemetry.count(FAILURE_METRICS[failure_kind(error)])
            return False
        return True

    def update() -> None:
        if speaker_id := marks.speaker_id_of(turn.user):
            run(_save_member, speaker_id, turn, state.pinned or Pinned(), data)
        if run(data.messages.add, state.conversation_id, turn, last_recall):
            # The copy must not hold a record that is being deleted.
            if preferences and deletions and not deletions.under_way:
                budget = state.budgets.preference_characters
                run(_save_preferences, preferences, deletions, budget, data, turn.at)
            run(data.messages.maintain, turn.at)

    work = asyncio.get_running_loop().run_in_executor(None, update)
    await asyncio.wait([work], timeout=INDEX_TIMEOUT_SECONDS)


def _save_member(id: str, turn: Turn, pinned: Pinned, data: ActorData) -> None:
    pinned.members.save(Speaker(id=id, name=marks.speaker_name_of(turn.user)), data.rows)


def _save_preferences(
    listing: Listing[Record],
    deletions: PendingDeletions,
    budget: int,
    data: ActorData,
    now: datetime,
) -> None:
    """Keep a copy of preferences that take several pages, so that a cold turn reads only one."""
    saved = data.messages.journal.preferences
    fresh = saved.listed_at is not None and now - saved.listed_at < PREFERENCES_INTERVAL
    if fresh and not listing.complete:
        return
    known = recall.newest_first(deletions.filter(listing))
    # One more than fits tells a cold turn that it must search for the rest.
    count = len(recall.standing(known, budget)) + 1 if listing.pages_read > 1 else 0
    records = tuple(
        replace(record, content="", metadata=record.speaker_only) for record in known[:count]
    )
    if records != saved.records or (records and not fresh):
        data.messages.save_preferences(
            SavedPreferences(records=records, listed_at=now if records else None)
        )
