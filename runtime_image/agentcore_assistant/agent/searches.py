"""A turn's searches of Memory, which can start before the turn does."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from agentcore_assistant.agent.state import ActorState
from agentcore_assistant.data import ActorData
from agentcore_assistant.data.index import PastMessage
from agentcore_assistant.memory import Record
from agentcore_assistant.memory.base import PAGE_SIZE
from agentcore_assistant.protocol import PrepareRequest, TurnRequest
from agentcore_assistant.settings.memory import RecordKind

# What Memory is asked when the message has no text, as with a photo.
GENERAL_QUERY = "The user's health, allergies, family, pets and home"

# The kinds that one search can cover, since they share a path without the summaries.
LONG_TERM: list[RecordKind] = ["fact", "preference", "note"]
# With no more preferences and notes than this, a quarter of that search is always left for facts.
MAX_OTHER_RECORDS = PAGE_SIZE * 3 // 4

Search = Callable[[], list[Record]]


def start_searches(request: PrepareRequest, state: ActorState, data: ActorData) -> None:
    if request.prepare.strip():
        pool = ThreadPoolExecutor()
        searches = _searches(request.prepare, state, data)
        started = [pool.submit(search).result for search in searches]
        state.started_load = {request.turn_id: pool.submit(data.messages.load).result}
        pool.shutdown(wait=False)
        state.started_searches = {(request.turn_id, request.prepare): started}


def searches_for(request: TurnRequest, state: ActorState, data: ActorData) -> list[Search]:
    """Those that were started for this very turn and text, or else new ones."""
    started, state.started_searches = state.started_searches, {}
    early = None if request.repeated else started.get((request.turn_id, request.prompt))
    return list(early or _searches(request.prompt, state, data))


def index_load_for(request: TurnRequest, state: ActorState, data: ActorData) -> Callable[[], None]:
    """The load of the index that was started for this turn, or else a new one."""
    started, state.started_load = state.started_load, {}
    return (None if request.repeated else started.get(request.turn_id)) or data.messages.load


def one_search_is_enough(
    found: Sequence[Record], indexed: Collection[str], other_records: int, data: ActorData
) -> bool:
    """Whether the conversation's next turn can do without a search for summaries.

    Each search is billed, and the summary of an `indexed` conversation only repeats messages that
    the turn searches itself. `other_records` counts the actor's preferences and notes.
    """
    return (
        other_records <= MAX_OTHER_RECORDS
        and len(data.memory.settings.kind_scopes(LONG_TERM, data.actor_id)) == 1
        and all(
            record.kind in LONG_TERM
            or (record.kind == "summary" and record.conversation_id in indexed)
            for record in found
        )
    )


def facts_ran_out(found: Sequence[Record], shown: Iterable[Record | PastMessage]) -> bool:
    """Whether the one search was full, and so short of facts that the prompt took them all."""
    facts = [record for record in found if record.kind == "fact"]
    ids = {item.id for item in shown}
    # Of facts with the same text, only one is shown.
    taken = {fact.text for fact in facts if fact.id in ids}
    return len(facts) < PAGE_SIZE <= len(found) and all(fact.text in taken for fact in facts)


def search_of(text: str, kinds: list[RecordKind] | None, data: ActorData) -> Search:
    return partial(data.memory.recall, text.strip() or GENERAL_QUERY, kinds=kinds, limit=PAGE_SIZE)


def _searches(text: str, state: ActorState, data: ActorData) -> list[Search]:
    """Search facts by themselves, since summaries score higher and would crowd them out.

    A second search covers every kind (None), or else preferences if some are not in the cached
    part. A cold turn cannot know which it needs, so it makes both.
    """
    if state.one_search:
        return [search_of(text, LONG_TERM, data)]
    searches: list[list[RecordKind] | None] = [["fact"]]
    if state.cold or state.more_preferences:
        searches.append(["preference"])
    if state.cold or not state.more_preferences:
        searches.append(None)
    return [search_of(text, kinds, data) for kinds in searches]
