"""Turns what was read into the context of a turn. It makes no request."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentcore_assistant.agent import recall
from agentcore_assistant.agent.reads import Reads
from agentcore_assistant.agent.searches import one_search_is_enough
from agentcore_assistant.agent.state import ActorState
from agentcore_assistant.data import ActorData, Pinned, Profile
from agentcore_assistant.data.index import LastRecall, PastMessage
from agentcore_assistant.ids import topic_of
from agentcore_assistant.memory import Record, Turn
from agentcore_assistant.protocol import IDLE_CONVERSATION, TurnRequest
from agentcore_assistant.settings.metrics import Metric


@dataclass(frozen=True)
class Context:
    profile: Profile
    preferences: list[Record]
    history: list[Turn]
    recalled: list[Record | PastMessage]
    # False if a read failed, or the index is still being filled.
    complete: bool
    history_trimmed: bool = False


def select(
    request: TurnRequest,
    state: ActorState,
    pinned: Pinned,
    data: ActorData,
    reads: Reads,
    last: LastRecall,
    found: Sequence[Record],
) -> Context:
    """Choose what the prompt shows, and note in `state` what the next turn needs to know."""

    def usable(records: Sequence[Record]) -> list[Record]:
        return pinned.members.attributed(pinned.deletions.filter(records))

    listed = list(state.preferences.items) if state.preferences else []
    if not (state.preferences and state.preferences.complete):
        listed += data.messages.journal.preferences.records
    known = recall.newest_first(usable(listed))
    preferences = recall.standing(known, state.budgets.preference_characters)
    state.more_preferences = len(preferences) < len(known)

    choice, records = recall.Recall(request, state, pinned.deletions, last), usable(found)
    indexed: set[str] = set()
    filled = False
    if data.messages.is_loaded:
        with reads.counting("index"), data.messages.database() as database:
            choice.add_messages(database, records, request.sent_at - data.messages.retention)
            at_hand = (*found, *(record for record, _ in last.records))
            indexed = database.known(record.conversation_id for record in at_hand)
            filled = database.synced_at is not None
    choice.add_notes(records)
    choice.add_records(records, preferences, indexed)
    recalled, state.last_recall = choice.choose(pinned.profile.zone)
    recalled = [item for item in recalled if not _is_open_elsewhere(item, request)]
    if (coverage := choice.coverage(recalled)) is not None:
        reads.measures[Metric.RECALL_COVERAGE] = coverage

    complete = filled and not reads.failures
    state.one_search = (
        complete
        and not state.more_preferences
        and one_search_is_enough(found, indexed, len(known) + len(state.notes), data)
    )
    return Context(pinned.profile, preferences, state.turns, recalled, complete, state.trimmed)


def _is_open_elsewhere(item: Record | PastMessage, request: TurnRequest) -> bool:
    """Whether it is from another topic's conversation, whose last question may still be open."""
    if item.conversation_id is None or request.sent_at - item.at > IDLE_CONVERSATION:
        return False
    return topic_of(item.conversation_id) != topic_of(request.conversation_id)
