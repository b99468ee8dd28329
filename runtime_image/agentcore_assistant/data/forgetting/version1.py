"""Deletes what format version 1 only hid.

That version kept a mark for each forgotten fact, with checksums of its words, and left matching
sentences out of recall. The rules for words here are that version's, and must not change.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from agentcore_assistant.data.forgetting.events import by_turn, replace_event, with_texts
from agentcore_assistant.data.forgetting.items import with_sentences
from agentcore_assistant.data.forgetting.undeleted import delete_extracted
from agentcore_assistant.data.rows import VERSION1_MARK, Moment
from agentcore_assistant.ids import digest
from agentcore_assistant.memory import Event, NewRecord
from agentcore_assistant.memory.events import UNEXTRACTED
from agentcore_assistant.memory.filters import folded
from agentcore_assistant.settings.base import Schema

if TYPE_CHECKING:
    from agentcore_assistant.data.actor import ActorData

# A mark also covered the next day's records, if Memory did not date them by their source.
_EXTRACTION_MARGIN = timedelta(days=1)
# A turn that was not extracted, this close to a mark, is the request to forget.
_REQUEST_MARGIN = timedelta(minutes=5)
_SHARE_IN_A_RECORD = 0.8
# People word a fact more freely than records do.
_SHARE_IN_A_MESSAGE = 0.6
_READERS = 8

_SENTENCE_END = re.compile(r"(?<=[.!?;।]\s)|(?<=[。！？\n])")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|({_LETTER}+[+#]*|\b[{_UNSPACED}]\b)")
_ENDING = re.compile(r"(?<=\w{3})(ing|ies|ic|ed|es|s|e|y)$")


class Mark(Schema):
    at: Moment
    record_ids: tuple[str, ...] = ()
    # One set of word checksums for each wording of the fact.
    wordings: tuple[tuple[int, ...], ...] = ()
    # Digests of sentences that have the fact's words, and say something else or were said since.
    spared: tuple[str, ...] = ()

    def share_in(self, sentence: str) -> float:
        """The largest share of a wording's words that the sentence has."""
        if digest(sentence.strip()) in self.spared:
            return 0
        words = (pair or word for pair, word in _WORD.findall(folded(sentence)))
        checksums = {zlib.crc32(_ENDING.sub("", word).encode()) for word in words}
        shares = (len(checksums.intersection(w)) / len(w) for w in self.wordings if w)
        return max(shares, default=0)


def record_without(marks: Iterable[Mark], text: str, at: datetime, *, dated: bool) -> str:
    """A record's text as version 1 showed it. `dated` says that `at` is its source's time."""
    margin = timedelta() if dated else _EXTRACTION_MARGIN
    covering = [mark for mark in marks if at <= mark.at + margin]
    sentences = _SENTENCE_END.split(text)
    kept = [s for s in sentences if all(m.share_in(s) < _SHARE_IN_A_RECORD for m in covering)]
    return text if kept == sentences else "".join(kept).strip()


def event_without(marks: Sequence[Mark], event: Event) -> Event | None:
    """The event without the sentences that state a forgotten fact, or that ask to forget it."""

    def states(mark: Mark, sentence: str) -> bool:
        if UNEXTRACTED in event.metadata and abs(event.at - mark.at) <= _REQUEST_MARGIN:
            return mark.share_in(sentence) > 0
        return event.at <= mark.at and mark.share_in(sentence) >= _SHARE_IN_A_MESSAGE

    def change(sentence: str) -> str:
        return "" if any(states(mark, sentence) for mark in marks) else sentence

    return with_texts(event, lambda m: with_sentences(m.text, change)) if marks else event


def withhold_messages(data: "ActorData", mark: Mark) -> None:
    """Keep the messages up to the request to forget out of recall, as version 1 did."""
    until = min(mark.at + _REQUEST_MARGIN, data.clock.now())
    data.deletions.withhold_messages(max(until, mark.at))


def migrate(data: "ActorData") -> None:
    """Delete what the actor's marks hid, and then the marks. It can be run again if it fails."""
    now, memory = data.clock.now(), data.memory
    rows = list(data.rows.all(VERSION1_MARK, Mark))
    marks = [mark for _, mark in rows if mark.wordings]
    ids = {id for _, mark in rows for id in mark.record_ids}

    hidden, rests = [], []
    for record in data.pinned().deletions.filter(memory.own_records()):
        dated = record.at != record.created_at
        rest = (
            "" if record.id in ids else record_without(marks, record.text, record.at, dated=dated)
        )
        if record.id in ids or (record.kind != "note" and rest != record.text):
            hidden.append(record)
            if rest:
                new = NewRecord(rest, record.kind, {}, record.at, record.conversation_id)
                rests += memory.create_records([new], token=record.id)
    delete_extracted(data, hidden, now, kept_ids=rests)

    if marks:
        withhold_messages(data, max(marks, key=lambda mark: mark.at))
        conversations = memory.conversations()
        with ThreadPoolExecutor(_READERS) as pool:
            for events in pool.map(memory.events, conversations):
                for copies in by_turn(events):
                    if any(event_without(marks, event) != event for event in copies):
                        replace_event(data, copies, event_without(marks, copies[0]), extract=False)
        data.messages.reindex(conversations, now)
    for key, _ in list(data.rows.items(VERSION1_MARK)):
        data.rows.delete(key)
