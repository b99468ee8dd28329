"""Ranks past messages for a question."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from agentcore_assistant.data.index.database import (
    IDS_PER_CONVERSATION,
    MessageDatabase,
    PastMessage,
    Period,
)

MATCHES = 200
# Scoring this many matches takes a few milliseconds. Commoner words hardly change the order.
SCORED_MATCHES = 4_000
# Words from related facts find a message that answers in other words than the question's.
RELATED_WEIGHT = 0.5
# What a match passes to the messages around it, by their distance. Answers follow questions,
# and a speaker, whose messages are two apart, stays on a subject for several turns.
NEIGHBOUR_WEIGHTS = {
    -6: 0.1,
    -4: 0.2,
    -3: 0.1,
    -2: 0.45,
    -1: 0.25,
    0: 1.0,
    1: 0.35,
    2: 0.45,
    3: 0.1,
    4: 0.2,
    6: 0.1,
}
# A conversation with a strong match is likely to be about the subject.
CONVERSATION_WEIGHT = 0.5
# So is one whose summary is near in meaning. This weight halves at the given rank.
SUMMARY_WEIGHT, SUMMARY_HALF_RANK = 0.3, 5


def rank_messages(
    database: MessageDatabase,
    terms: Sequence[str],
    period: Period,
    limit: int,
    related_terms: Sequence[str] = (),
    near_conversations: Sequence[str | None] = (),
    skip: range = range(0),
) -> list[PastMessage]:
    """The messages most likely to bear on the terms, best first.

    `near_conversations` are those whose summaries are nearest in meaning, best first.
    """
    search = partial(database.search, skip=skip, max_matches=SCORED_MATCHES)
    direct = _scaled(search(terms, period, max(MATCHES, limit)))
    related = _scaled(search(related_terms, period, MATCHES))

    spread: dict[int, float] = {}
    for id in direct.keys() | related.keys():
        score = direct.get(id, 0) + RELATED_WEIGHT * related.get(id, 0)
        for distance, weight in NEIGHBOUR_WEIGHTS.items():
            spread[id + distance] = spread.get(id + distance, 0) + weight * score

    # `direct` is in order, so each conversation ends up with its best score.
    best = {id // IDS_PER_CONVERSATION: score for id, score in reversed(direct.items())}
    scores = {
        id: score + CONVERSATION_WEIGHT * best.get(id // IDS_PER_CONVERSATION, 0)
        for id, score in _scaled(spread).items()
        if id not in skip
    }
    messages = database.get(id for id, _ in Counter(scores).most_common(limit))
    bonuses = {
        conversation_id: SUMMARY_WEIGHT * SUMMARY_HALF_RANK / (SUMMARY_HALF_RANK + rank)
        for rank, conversation_id in enumerate(dict.fromkeys(near_conversations))
    }
    return sorted(
        messages.values(),
        key=lambda found: (scores[found.id] + bonuses.get(found.conversation_id, 0), found.at),
        reverse=True,
    )


def _scaled(scores: dict[int, float]) -> dict[int, float]:
    top = max(scores.values(), default=1)
    return {id: score / top for id, score in scores.items()}
