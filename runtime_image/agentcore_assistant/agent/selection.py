"""Turns what was read into the context of a turn. It makes no request."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from agentcore_assistant.agent import recall
from agentcore_assistant.agent.reads import Reads
from agentcore_assistant.agent.searches import one_search_is_enough
from agentcore_assistant.agent.state import ActorState
from agentcore_assistant.data import ActorData, Pinned, Profile
from agentcore_assistant.data.index import PastMessage
from agentcore_assistant.ids import topic_of
from agentcore_assistant.memory import Record, Turn
from agentcore_assistant.protocol import TurnRequest
from agentcore_assistant.settings.metrics import Metric

OPEN_ELSEWHERE = timedelta(hours=6)


@dataclass(frozen=True)
class Context:
    profile: Profile
    preferences: list[Record]
    history: list[Turn]
    recalled: list[Record | PastMessage]
    # False if a read failed, or the index is still being filled.
    complete: bool
    history_trimmed: bool = False


class Selection:
    """Does at once the work that need not wait for Memory's searches."""

    def __init__(
        self, request: TurnRequest, state: ActorState, pinned: Pinned, data: ActorData, reads: Reads
    ) -> None:
        self._request, self._state, self._pinned = request, state, pinned
        self._data, self._reads = data, reads
        journal = data.messages.journal

        listed = list(state.preferences.items) if state.preferences else []
        if not (state.preferences and state.preferences.complete):
            listed += journal.preferences.records
        known = recall.newest_first(self._usable(listed))
        self._preferences = recall.standing(known, state.budgets.preference_characters)
        self._other_records = len(known) + len(state.notes)
        state.more_preferences = len(self._preferences) < len(known)

        self._last = state.last_recall or journal.last_recall
        self._recall = recall.Recall(request, state, pinned.deletions, self._last)
        self._messages: recall.MessageSearch | None = None
        if data.messages.is_loaded:
            with reads.counting("index"), data.messages.database() as database:
                since = request.sent_at - data.messages.retention
                self._messages = self._recall.search_messages(database, since)

    def context(self, found: Sequence[Record]) -> Context:
        state, reads, choice = self._state, self._reads, self._recall
        records = self._usable(found)
        indexed: set[str] = set()
        filled = False
        if self._messages and self._data.messages.is_loaded:
            with reads.counting("index"), self._data.messages.database() as database:
                choice.add_messages(self._messages, records)
                at_hand = (*found, *(record for record, _ in self._last.records))
                indexed = database.known(record.conversation_id for record in at_hand)
                filled = database.synced_at is not None
        choice.add_notes(records)
        choice.add_records(records, self._preferences, indexed)
        profile = self._pinned.profile
        recalled, state.last_recall = choice.choose(profile.zone)
        recalled = [item for item in recalled if not _is_open_elsewhere(item, self._request)]
        if (coverage := choice.coverage(recalled)) is not None:
            reads.measures[Metric.RECALL_COVERAGE] = coverage
        complete = filled and not reads.failures
        state.one_search = (
            complete
            and not state.more_preferences
            and one_search_is_enough(found, indexed, self._other_records, self._data)
        )
        return Context(profile, self._preferences, state.turns, recalled, complete, state.trimmed)

    def _usable(self, records: Sequence[Record]) -> list[Record]:
        return self._pinned.members.attributed(self._pinned.deletions.filter(records))


def _is_open_elsewhere(item: Record | PastMessage, request: TurnRequest) -> bool:
    """Whether it is from another topic's conversation, whose last question may still be open."""
    if item.conversation_id is None or request.sent_at - item.at > OPEN_ELSEWHERE:
        return False
    return topic_of(item.conversation_id) != topic_of(request.conversation_id)
