"""Deals with extraction that was under way when something was forgotten.

No model is there to judge the records that it makes. So all of them are deleted, and what else
they said is extracted again from the messages, which no longer hold the fact.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from agentcore_assistant.data.deletions import (
    EXTRACTION_TIME,
    LateRecords,
    PendingDeletions,
    TurnsSentAgain,
    copy_key,
)
from agentcore_assistant.data.forgetting.events import by_turn, replace_event
from agentcore_assistant.data.forgetting.items import STATEMENTS, Candidates, record_item
from agentcore_assistant.data.forgetting.records import write_records
from agentcore_assistant.data.forgetting.undeleted import OLDEST_EXTRACTED, delete_extracted
from agentcore_assistant.data.index import END_OF_TIME
from agentcore_assistant.data.rows import START_OF_TIME
from agentcore_assistant.ids import digest
from agentcore_assistant.memory import Event, Filter, Record
from agentcore_assistant.memory.events import HELD, is_extracted

if TYPE_CHECKING:
    from agentcore_assistant.data.actor import ActorData

# If a turn's records do not appear: how long new turns are held back, and how long the sweep looks.
HOLD_TIMEOUT_SECONDS = 3600
LATE_RECORDS_TIMEOUT_SECONDS = 24 * 3600
MAX_NEIGHBOUR_BYTES = 100_000

_SEARCHED_TURNS = 5
_NEIGHBOURS_OF_A_TURN = 20
_MAX_RECENT_MESSAGES = 2000


def expect_late_records(
    data: "ActorData",
    pending: PendingDeletions,
    candidates: Candidates,
    changed_events: Sequence[Event],
    chosen: Collection[Record],
    rests: Sequence[Record],
    now: datetime,
) -> LateRecords | None:
    """What extraction may still make of the latest turns, with what is expected already.

    `rests` are what is to stay of the chosen records.
    """
    seen = [item.source for item in candidates.items if isinstance(item.source, Record)]
    recent = [event for event in changed_events if event.at > now - OLDEST_EXTRACTED]
    # The kept sources cannot be extracted again, so their other records must stay.
    after_sources = pending.sources.until + timedelta(milliseconds=1)
    since = max(_in_extraction_from(pending, now), after_sources)
    for conversation_id in _conversations_since(data, since):
        recent += (event for event in data.memory.events(conversation_id) if event.at >= since)
    recent = sorted(filter(is_extracted, recent), key=lambda event: event.at)

    extracted = {id: _extracted_until(data, id, seen) for id in {e.conversation_id for e in recent}}
    waiting = [event for event in recent if event.at > extracted[event.conversation_id]]
    late = pending.late
    # The model was not shown the records that these hide.
    for merges in pending.merges:
        late = merges.added_to(late, now)
    # Also if none waits: facts can come after the summary, and a sweep may have sent a turn again.
    if recent:
        ends_at = max(now, pending.sent_again.sent_at + EXTRACTION_TIME)
        late = LateRecords(
            created_after=candidates.complete_until,
            said_from=max(recent[0].at - EXTRACTION_TIME, min(recent[0].at, after_sources)),
            said_until=None if waiting or ends_at > now else max(extracted.values()),
            extracted_until=extracted,
            awaited=waiting[-1].at if waiting else None,
            ends_at=ends_at,
        ).added_to(late, now)
    if late is None:
        return None

    # The neighbours found now were not shown to the model, so a new one still counts as late.
    found = [r for r in _neighbours(data, waiting) if (r.created_at or r.at) <= late.created_after]
    statements = [record for record in seen if record.kind in STATEMENTS][:_NEIGHBOURS_OF_A_TURN]
    gone = pending.record_ids
    # An interrupted deletion may not have come to its records yet.
    unfinished = pending.edits
    left_out, copy_keys = gone | {record.id for record in chosen}, set(map(copy_key, chosen))
    unchosen = (
        record
        for record in (*late.neighbours, *found, *statements)
        if record.id not in left_out
        and copy_key(record) not in copy_keys
        and record_item(record).passages[0].id not in unfinished
    )
    neighbours = {record.id: record for record in (*rests, *unchosen) if record.kind in STATEMENTS}
    new_ids = {r.id for r in seen if (r.created_at or r.at) > late.created_after}
    kept = {"kept_ids": (late.kept_ids | new_ids) - gone, "neighbours": _fitting(neighbours)}
    return late.model_copy(update=kept)


def with_held_turns(late: LateRecords | None, now: datetime) -> LateRecords:
    """The same, or one that covers no turn, so that the sweep sends held turns to extraction."""
    oldest = now - OLDEST_EXTRACTED
    late = late or LateRecords(created_after=now, said_from=oldest, said_until=oldest, ends_at=now)
    return late.model_copy(update={"has_held": True})


def sweep_late_records(data: "ActorData", now: datetime) -> None:
    pending = data.pinned().deletions
    if (late := pending.late) is None:
        return
    listed = data.memory.records(filters=[Filter.after(late.created_after)])
    known = pending.record_ids
    new = [
        r for r in listed if late.covers(r) and r.id not in known and not data.memory.is_shared(r)
    ]
    timeout = HOLD_TIMEOUT_SECONDS if late.awaited or pending.unfinished else 0
    if new:
        late = late.having_deleted({record.at for record in new}, now)
        data.deletions.save_late(late)
        delete_extracted(data, new, now, late=late)
    elif (now - late.ends_at).total_seconds() < timeout:
        return
    elif pending.unfinished:
        # A message may still state the fact, so none is extracted again yet. New ones can be.
        waiting = {"said_until": late.said_until or now, "has_held": True, "ends_at": now}
        data.deletions.save_late(late.model_copy(update=waiting))
    else:
        _restore_neighbours(data, late, now)
        _extract_again(data, late, pending, now)
        if late.awaited and (now - late.awaited).total_seconds() < LATE_RECORDS_TIMEOUT_SECONDS:
            data.deletions.save_late(_overdue(late))
        else:
            data.deletions.end_late()


def _overdue(late: LateRecords) -> LateRecords:
    """Covers only the turns that still have no records, and holds no new turn back."""
    return late.model_copy(
        update={
            "said_from": max([late.said_from, *(at + timedelta(seconds=1) for at in late.deleted)]),
            "said_until": late.awaited,
            "neighbours": () if late.deleted else late.neighbours,
            "deleted": frozenset(),
            "has_held": False,
        }
    )


def _in_extraction_from(pending: PendingDeletions, now: datetime) -> datetime:
    """The time of the oldest turn that Memory may still be extracting."""
    recent, sent_again = now - 2 * EXTRACTION_TIME, pending.sent_again
    return min(recent, sent_again.said_from) if sent_again.sent_at > recent else recent


def _conversations_since(data: "ActorData", since: datetime) -> set[str]:
    with data.messages.database() as database:
        messages = database.during((since, END_OF_TIME), _MAX_RECENT_MESSAGES, newest_first=True)
    return {message.conversation_id for message in messages}


def _extracted_until(data: "ActorData", conversation_id: str, seen: Sequence[Record]) -> datetime:
    summaries = [*seen, *data.memory.list_records(["summary"], conversation_id)]
    return _last_summarized(data.pinned().deletions.filter(summaries), conversation_id)


def _extracted_before(data: "ActorData", conversation_id: str, late: LateRecords) -> datetime:
    """The time of the last turn that was extracted before any late record was made."""
    if conversation_id in late.extracted_until:
        return late.extracted_until[conversation_id]
    summaries = data.memory.list_records(["summary"], conversation_id)
    earlier = (r for r in summaries if not late.is_new(r))
    return _last_summarized(earlier, conversation_id)


def _last_summarized(records: Iterable[Record], conversation_id: str) -> datetime:
    """Every batch of turns gets a summary, which has the time of the last of them."""
    times = [
        record.at
        for record in records
        if record.conversation_id == conversation_id and record.at != record.created_at
    ]
    return max(times, default=START_OF_TIME)


def _neighbours(data: "ActorData", waiting: Sequence[Event]) -> list[Record]:
    """The records that consolidation will compare the new ones with."""
    said = [m.text for event in waiting for m in event.messages if m.role == "user"]
    search = partial(data.memory.recall, kinds=["fact", "preference"], limit=_NEIGHBOURS_OF_A_TURN)
    with ThreadPoolExecutor(_SEARCHED_TURNS) as pool:
        results = pool.map(search, said[-_SEARCHED_TURNS:])
    return [r for records in results for r in records if not data.memory.is_shared(r)]


def _fitting(records: Mapping[str, Record]) -> tuple[Record, ...]:
    kept, size = [], 0
    for record in records.values():
        size += len(f"{record.text}{record.content}".encode())
        if size <= MAX_NEIGHBOUR_BYTES:
            kept.append(record)
    return tuple(kept)


def _restore_neighbours(data: "ActorData", late: LateRecords, now: datetime) -> None:
    if not (late.deleted and late.neighbours):
        return
    stored = data.memory.records(["fact", "preference"])
    ids, copy_keys = {record.id for record in stored}, set(map(copy_key, stored))
    if lost := [r for r in late.neighbours if r.id not in ids and copy_key(r) not in copy_keys]:
        # With the time, since what one round has restored can be merged and deleted again.
        token = digest(late.ends_at.isoformat(), *(record.id for record in lost))
        write_records(data, lost, token, now)


def _extract_again(
    data: "ActorData", late: LateRecords, pending: PendingDeletions, now: datetime
) -> None:
    """Send the held turns to extraction, and those whose late records were deleted."""
    deleted = late.deleted - pending.refused_times

    def lost_its_records(event: Event, until: datetime) -> bool:
        may_be_extracted = is_extracted(event) and event.at > pending.sources.until
        return may_be_extracted and any(
            event.at <= at and (event.at > until or at <= min(until, event.at + EXTRACTION_TIME))
            for at in deleted
        )

    if not (deleted or late.has_held or late.said_until is None):
        return
    data.unrecorded.flush()
    data.messages.sync(now)
    turns: list[list[Event]] = []
    for conversation_id in sorted(_conversations_since(data, late.said_from)):
        until = _extracted_before(data, conversation_id, late) if deleted else END_OF_TIME
        turns += (
            copies
            for copies in by_turn(data.memory.events(conversation_id))
            if any(HELD in event.metadata or lost_its_records(event, until) for event in copies)
        )
    if turns:
        said_from = min(_in_extraction_from(pending, now), *(copies[-1].at for copies in turns))
        data.deletions.save_sent_again(TurnsSentAgain(said_from=said_from, sent_at=now))
        # If a write fails, the next sweep must not take these turns' records for late ones.
        closed = {"said_until": late.said_from, "neighbours": (), "has_held": True}
        data.deletions.save_late(late.model_copy(update=closed))
    for copies in turns:
        metadata = {key: value for key, value in copies[-1].metadata.items() if key != HELD}
        replace_event(data, copies, replace(copies[-1], metadata=metadata), extract=True)
