"""Chooses the records, notes and past messages for a prompt, within budgets of characters."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import cached_property
from itertools import accumulate

from agentcore_assistant.agent.state import ActorState
from agentcore_assistant.agent.tools import quoting
from agentcore_assistant.data.deletions import PendingDeletions
from agentcore_assistant.data.index import (
    END_OF_TIME,
    LastRecall,
    MessageDatabase,
    PastMessage,
    rank_messages,
)
from agentcore_assistant.data.words import best_matches, count_found, search_terms
from agentcore_assistant.ids import topic_of
from agentcore_assistant.memory import Record
from agentcore_assistant.protocol import TurnRequest

# How the groups divide the budget. What one does not need goes to the others.
SHARES = {
    "matching note": 100,
    "message": 60,
    "fact": 40,
    "other note": 25,
    "preference": 20,
    "revision": 10,
    "summary": 10,
}
# An item's weight halves at this rank in its group.
HALF_WEIGHT_RANK = 10
# What remains of an item's weight on the next turn. The best items outlast several follow-ups.
CARRY_OVER = 0.8
# The weights of the messages just before a conversation, newest first. "Done" may answer them.
LATEST_WEIGHTS = (1.0, 1.0, 0.25, 0.25, 0.2, 0.2)
# The words of this many facts widen the search of messages.
RELATED_FACTS = 3
MESSAGE_CANDIDATES = 150
MAX_SUMMARY_CHARACTERS = 700

Item = Record | PastMessage


def newest_first(records: Iterable[Record]) -> list[Record]:
    """The newest record with each text, in an order that is the same on every turn."""
    newest: dict[str, Record] = {}
    for record in sorted(records, key=lambda record: (record.at, record.id), reverse=True):
        newest.setdefault(record.text, record)
    return list(newest.values())


def standing(preferences: Sequence[Record], budget: int) -> list[Record]:
    """The first preferences that fit the budget."""
    sizes = accumulate(quoting.size(record) + quoting.DATE_CHARACTERS for record in preferences)
    return list(preferences[: sum(size <= budget for size in sizes)])


@dataclass(frozen=True)
class _Candidate:
    item: Item
    weight: float

    @cached_property
    def size(self) -> int:
        return quoting.size(self.item, _max_characters(self.item))


class Recall:
    """Collects one turn's candidates in groups, and chooses among them."""

    def __init__(
        self, request: TurnRequest, state: ActorState, deletions: PendingDeletions, last: LastRecall
    ) -> None:
        self._state = state
        self._deletions = deletions
        self._last = last if last.conversation_id == state.conversation_id else LastRecall()
        self._terms = search_terms(request.prompt)
        # With the words of the last messages, to which a follow-up may refer.
        recent = (turn.user for turn in state.turns[:-4:-1])
        self._recent_terms = search_terms(" ".join((request.prompt, *recent)))
        self._groups: dict[str, list[_Candidate]] = {}
        # Chosen only if room is left.
        self._spare: list[_Candidate] = []

    def add_messages(
        self, database: MessageDatabase, found: Sequence[Record], since: datetime
    ) -> None:
        since = max(since, self._deletions.messages_since)
        state, period = self._state, (since, END_OF_TIME)
        facts = [record.text for record in _by_score(found) if record.kind == "fact"]
        related = search_terms(" ".join(facts[:RELATED_FACTS]))
        related = [term for term in related if term not in self._terms]
        near = [record.conversation_id for record in _by_score(found) if record.kind == "summary"]
        shown = (
            database.ids_from(state.conversation_id, state.turns[0]) if state.turns else range(0)
        )
        candidates = _ranked(
            rank_messages(database, self._terms, period, MESSAGE_CANDIDATES, related, near, shown)
        )
        for id, message in database.get(self._last.messages).items():
            candidates.append(_Candidate(message, CARRY_OVER * self._last.messages[id]))
        if not state.turns:
            # A "yes" in one topic does not answer a question in another.
            topic = topic_of(state.conversation_id)
            recent = database.during(period, MESSAGE_CANDIDATES, newest_first=True)
            latest = [message for message in recent if topic_of(message.conversation_id) == topic]
            candidates += map(_Candidate, latest, LATEST_WEIGHTS)

        self._groups["message"] = _merged(c for c in candidates if c.item.at >= since)

    def add_notes(self, found: Sequence[Record]) -> None:
        """Notes that match in words; the others by meaning, then newest first; and revisions."""
        rows = sorted(self._state.notes, key=lambda row: row.note.at)
        notes = [row.note.current_record() for row in rows]
        by_copy = {id: note for row, note in zip(rows, notes, strict=True) for id in row.copies}
        texts = [note.text for note in notes]
        matching = [
            notes[position]
            for terms in (self._terms, self._recent_terms)
            for position in best_matches(texts, terms)
        ]
        near = [by_copy.get(r.id, r) for r in _by_score(found) if r.kind == "note"]
        matched = {note.id for note in matching}
        others = (note for note in (*near, *reversed(notes)) if note.id not in matched)
        self._groups["matching note"] = _merged(_ranked(matching))
        self._groups["other note"] = _merged(_ranked(others))

        earlier = [record for row in rows for record in row.note.earlier_records()]
        matches = best_matches([record.text for record in earlier], self._recent_terms)
        self._groups["revision"] = _ranked(earlier[position] for position in matches)

    def add_records(
        self, found: Sequence[Record], cached: Sequence[Record], indexed: Collection[str]
    ) -> None:
        """`cached` are in the prompt already. Summaries of `indexed` conversations come last."""
        state, cached_texts = self._state, {record.text for record in cached}
        weights = {record.id: CARRY_OVER * weight for record, weight in self._last.records}
        carried = self._deletions.filter(record for record, _ in self._last.records)
        best = _by_score(newest_first(found))
        in_history = state.conversation_id if state.restored and not state.trimmed else ""

        def group_of(record: Record) -> str | None:
            if record.text in cached_texts or record.conversation_id == in_history:
                return None
            is_withheld = record.at < self._deletions.messages_since
            if record.kind == "summary" and record.conversation_id in indexed and not is_withheld:
                return "spare"
            return "summary" if record.kind in ("episode", "reflection") else record.kind

        def candidates(group: str) -> list[_Candidate]:
            kept = [_Candidate(r, weights[r.id]) for r in carried if group_of(r) == group]
            return _merged(_ranked(r for r in best if group_of(r) == group) + kept)

        for group in ("fact", "preference", "summary"):
            self._groups[group] = candidates(group)
        self._spare = candidates("spare")

    def choose(self, zone: tzinfo) -> tuple[list[Item], LastRecall]:
        """The items to show, and what the next turn should know of them."""
        budget = self._state.budgets.recall_characters
        chosen: list[_Candidate] = []
        used = 0
        for candidate in self._in_order_of_claim() + self._spare:
            if used + candidate.size <= budget:
                chosen.append(self._shortened(candidate))
                used += candidate.size
        # Which lines need a date depends on the whole selection, so dates are only counted now.
        while (excess := _length(chosen, zone) - budget) > 0:
            while excess > 0 and chosen:
                excess -= chosen.pop().size + quoting.DATE_CHARACTERS

        last = LastRecall(
            conversation_id=self._state.conversation_id,
            # Notes are always at hand, and a carried one could be out of date.
            records=tuple(
                (replace(c.item, content="", metadata={}), c.weight)
                for c in chosen
                if isinstance(c.item, Record) and c.item.kind != "note"
            ),
            messages={c.item.id: c.weight for c in chosen if isinstance(c.item, PastMessage)},
        )
        return [candidate.item for candidate in chosen], last

    def coverage(self, recalled: Sequence[Item]) -> float | None:
        """The percentage of the message's words that the recalled items hold."""
        text = "\n".join(item.text for item in recalled)
        return 100 * count_found(text, self._terms) / len(self._terms) if self._terms else None

    def _in_order_of_claim(self) -> list[_Candidate]:
        """Each group's best item, then the rest, so that the groups grow by their shares."""
        claims = []
        for group, candidates in self._groups.items():
            used = 0
            for candidate in candidates:
                claims.append((used / SHARES[group], -SHARES[group], candidate))
                used += candidate.size
        return [candidate for *_, candidate in sorted(claims, key=lambda claim: claim[:2])]

    def _shortened(self, candidate: _Candidate) -> _Candidate:
        item = candidate.item
        text = quoting.excerpt(item.text, self._recent_terms, _max_characters(item))
        return candidate if text == item.text else replace(candidate, item=replace(item, text=text))


def _max_characters(item: Item) -> int:
    """A note is never cut, since an update that was based on it would lose its end."""
    if isinstance(item, PastMessage):
        return quoting.MAX_MESSAGE_CHARACTERS
    if item.kind == "note":
        return len(item.text)
    return MAX_SUMMARY_CHARACTERS if item.kind == "summary" else quoting.MAX_RECORD_CHARACTERS


def _length(candidates: Iterable[_Candidate], zone: tzinfo) -> int:
    return len("\n".join(quoting.timeline([candidate.item for candidate in candidates], zone)))


def _by_score(records: Iterable[Record]) -> list[Record]:
    unique = {record.id: record for record in records}
    return sorted(unique.values(), key=lambda record: -(record.score or 0))


def _ranked(items: Iterable[Item]) -> list[_Candidate]:
    """Weights by rank, since Memory's scores lie too close together to mean more."""
    return [
        _Candidate(item, HALF_WEIGHT_RANK / (HALF_WEIGHT_RANK + rank))
        for rank, item in enumerate(items)
    ]


def _merged(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    """Heaviest first, and each record's text or each message once."""
    unique: dict[str | int, _Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.weight):
        item = candidate.item
        unique.setdefault(item.text if isinstance(item, Record) else item.id, candidate)
    return list(unique.values())
