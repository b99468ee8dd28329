"""What the agent knows when a turn starts, gathered in one round of parallel calls."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from functools import partial

from agentcore_assistant.agent import history, recall
from agentcore_assistant.agent.engines.base import Engine
from agentcore_assistant.agent.reads import Reads
from agentcore_assistant.agent.searches import (
    Search,
    facts_ran_out,
    index_load_for,
    search_of,
    searches_for,
)
from agentcore_assistant.agent.selection import Context, select
from agentcore_assistant.agent.state import ActorState
from agentcore_assistant.data import ActorData, Profile
from agentcore_assistant.memory import Listing, Record
from agentcore_assistant.protocol import TurnRequest
from agentcore_assistant.settings.agent import Budgets
from agentcore_assistant.settings.metrics import Metric
from agentcore_assistant.telemetry import Telemetry

# Leaves time to search the index, within three seconds in all.
READ_TIMEOUT_SECONDS = 2.7
# For this long the profile, notes and preferences are not read again, unless a tool changes them.
# That spares a billed listing and the prompt cache.
# A preference that is extracted meanwhile still arrives through the search.
STANDING_SECONDS = 900.0


async def gather(
    request: TurnRequest, state: ActorState, data: ActorData, engine: Engine, telemetry: Telemetry
) -> Context:
    """Never raises, and delays the answer by about three seconds at most."""

    async def time_limit() -> None:
        # Until then the reads are slower, and delay nothing.
        await engine.loaded()
        await asyncio.sleep(READ_TIMEOUT_SECONDS)

    reads = Reads(telemetry, asyncio.create_task(time_limit()))
    index_load = asyncio.create_task(reads.run("index", index_load_for(request, state, data)))
    one_search = state.one_search
    found, *_ = await asyncio.gather(
        _search(searches_for(request, state, data), reads),
        _restore_history(state, data, reads),
        _read_standing(state, data, reads, index_load),
        _check_index(request, state, data, reads, index_load),
        index_load,
    )
    state.cold = False
    context = Context(Profile(), [], state.turns, [], False, state.trimmed)
    # Without the list of pending deletions, any record might bring back a forgotten fact.
    if state.pinned and not state.pinned.deletions.need_migration:
        last = state.last_recall or data.messages.journal.last_recall
        select_from = partial(select, request, state, state.pinned, data, reads, last)
        with reads.counting("recall"):
            context = await asyncio.to_thread(select_from, found)
            if one_search and facts_ran_out(found, context.recalled):
                found += await _search([search_of(request.prompt, ["fact"], data)], reads)
                context = await asyncio.to_thread(select_from, found)
    reads.time_is_up.cancel()
    if reads.measures or reads.failures:
        telemetry.measure({**reads.measures, **reads.failures})
    return context


async def _search(searches: Sequence[Search], reads: Reads) -> list[Record]:
    results = await asyncio.gather(*(reads.run("search", search) for search in searches))
    return [record for records in results for record in records or ()]


async def _restore_history(state: ActorState, data: ActorData, reads: Reads) -> None:
    if state.restored:
        return
    # One turn more than fits shows that the history is cut.
    restore = partial(data.memory.restore, state.conversation_id, history.MAX_TURNS + 1)
    turns, unrecorded = await asyncio.gather(
        reads.run("history", restore), reads.run("unrecorded", data.unrecorded.all)
    )
    reads.measures[Metric.CONVERSATION_RESTORED] = 0 if turns is None else 100
    waiting = [
        row.turn for row in unrecorded or () if row.event.conversation_id == state.conversation_id
    ]
    found = list(turns or ())
    for turn in (*waiting, *state.turns):
        if not any(turn == known or (turn.key and turn.key == known.key) for known in found):
            found.append(turn)
    state.set_turns(sorted(found, key=lambda turn: turn.at))
    state.has_unrecorded |= bool(unrecorded)
    state.restored = turns is not None and unrecorded is not None


async def _read_standing(
    state: ActorState, data: ActorData, reads: Reads, index_load: Awaitable[None]
) -> None:
    if time.monotonic() < state.standing_until:
        return

    async def read_preferences() -> bool:
        listing = data.memory.list_records(["preference"])
        if await reads.run("preferences", listing.read_page) is None:
            return False
        state.preferences = listing
        await index_load
        if listing.complete or data.messages.journal.preferences.records:
            return True
        fill = partial(_fill_budget, listing, state.budgets)
        return await reads.run("preferences", fill) is not None

    pinned, notes, listed = await asyncio.gather(
        reads.run("profile", data.pinned),
        reads.run("notes", data.notes.first_rows),
        read_preferences(),
    )
    state.pinned = pinned or state.pinned
    state.notes = state.notes if notes is None else notes
    if pinned is not None and notes is not None and listed:
        # A sweep may end a pending deletion at any time.
        seconds = 0 if pinned.deletions.under_way else STANDING_SECONDS
        state.standing_until = time.monotonic() + seconds


def _fill_budget(preferences: Listing[Record], budgets: Budgets) -> Listing[Record]:
    """Read on until more preferences are listed than fit. The rest can wait for the turn's end."""
    listed, budget = preferences.items, budgets.preference_characters
    while not preferences.complete and len(recall.standing(listed, budget)) == len(listed):
        preferences.read_page()
    return preferences


async def _check_index(
    request: TurnRequest,
    state: ActorState,
    data: ActorData,
    reads: Reads,
    index_load: Awaitable[None],
) -> None:
    """Once in a conversation, fill the index with what it lacks, for as long as time allows."""
    if state.index_checked:
        return
    conversations = await reads.run("conversations", data.memory.list_conversations().read_page)
    await index_load
    if conversations is None or not data.messages.is_loaded:
        return

    def catch_up() -> None:
        if data.messages.is_behind(conversations):
            if conversations.items:
                reads.telemetry.info("index_behind")
            data.messages.sync(request.sent_at, conversations)
        else:
            data.messages.drop_unlisted(conversations)

    state.index_checked = True
    await reads.run("index", catch_up)
