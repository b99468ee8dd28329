"""Narrows the candidates to what a member of a group may delete: their own words."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

from agentcore_assistant.data.forgetting.items import Item, PastTurn, record_item
from agentcore_assistant.data.words import search_terms
from agentcore_assistant.marks import speaker_id_of
from agentcore_assistant.memory import Record
from agentcore_assistant.settings.memory import SPEAKER_KEY

if TYPE_CHECKING:
    from agentcore_assistant.data.actor import ActorData

_READERS = 8


def own_turn_items(data: "ActorData", found: Iterable[Item]) -> list[Item]:
    return [
        item
        for item in found
        if data.editor.is_administrator
        or (isinstance(item.source, PastTurn) and _is_editor(data, item.source.speaker_id))
    ]


def own_record_items(
    data: "ActorData", records: Sequence[Record], from_own_turns: Iterable[Record]
) -> list[Item]:
    """A summary names no speaker, so a sentence belongs to the turn with most of its words."""
    ids = {record.id for record in from_own_turns if SPEAKER_KEY not in record.metadata}
    own = [r for r in records if r.id in ids or _is_editor(data, r.metadata.get(SPEAKER_KEY))]

    def words_said(conversation_id: str | None) -> list[tuple[set[str], bool]]:
        return [
            (set(search_terms(f"{t.user} {t.assistant}")), _is_editor(data, speaker_id_of(t.user)))
            for t in (data.memory.restore(conversation_id) if conversation_id else ())
        ]

    conversations = {record.conversation_id for record in own}
    with ThreadPoolExecutor(_READERS) as pool:
        said = dict(zip(conversations, pool.map(words_said, conversations), strict=True))

    def is_own(text: str, record: Record) -> bool:
        terms = set(search_terms(text))
        shared = [
            (len(terms & words), by_editor) for words, by_editor in said[record.conversation_id]
        ]
        # A tie goes to the member, or a sentence in other words could not be retracted.
        return max([(0, True), *shared])[1]

    return [
        replace(item, passages=tuple(p for p in item.passages if is_own(p.text, record)))
        for record, item in zip(own, map(record_item, own), strict=True)
    ]


def _is_editor(data: "ActorData", speaker_id: object) -> bool:
    return data.editor.speaker is not None and data.editor.speaker.id == speaker_id
