"""Records that are being deleted. They are hidden until Memory has let go of them.

Memory refuses to delete a record in its first seconds, lists a deleted one for some minutes, and
may still be extracting others. Each case is a row here, which the worker's sweep takes up.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pydantic import Field

from agentcore_assistant.data.rows import (
    CHOSEN,
    DELETED,
    LATE_RECORDS,
    SENT_AGAIN,
    SOURCES,
    START_OF_TIME,
    VERSION1_MARK,
    WITHHELD,
    Moment,
    Rows,
    parsed,
)
from agentcore_assistant.ids import digest
from agentcore_assistant.memory import MemoryClient, Record
from agentcore_assistant.settings.base import Schema
from agentcore_assistant.table import Item

# Extraction is reported to take up to three minutes, and a listing two more to show its records.
EXTRACTION_TIME = timedelta(minutes=5)
LISTING_LAG = timedelta(minutes=3)

# How long a row waits for the next sweep, and how long ids are kept for listings that lag.
_PENDING_RETENTION = timedelta(days=14)
_DONE_RETENTION = timedelta(days=1)


def copy_key(record: Record) -> tuple[object, ...]:
    """What a record and a copy of it have in common."""
    return record.kind, record.content, *record.speaker_only.values()


class ChosenPassages(Schema):
    """A deletion that has begun. If it is interrupted, the sweep finishes it."""

    # What takes the place of each passage, by id.
    edits: dict[str, str] = Field(repr=False)
    # The conversation and the key of each turn that has one of them.
    turns: tuple[tuple[str, str | None], ...]
    # When the newest record that has one of them was created.
    newest_record_at: Moment | None = None
    # Until its records are changed, new turns are held back. If one were merged into such a record,
    # the passage would get another id.
    holds_turns: bool = False

    @property
    def key(self) -> str:
        return CHOSEN + digest(*sorted(self.edits))


class LateRecords(Schema):
    """Describes the records that extraction may still make from forgotten text.

    They are known by their times alone, so their wording and their ids do not matter.
    """

    created_after: Moment
    said_from: Moment
    # None while messages still await extraction. New turns are then held back from it, since
    # consolidation would merge their records with the late ones.
    said_until: Moment | None
    # If there are any, only records in these count, and reflections, which may be further up.
    namespaces: frozenset[str] = frozenset()
    # Records from that time which the model has seen, or were written in place of chosen ones.
    kept_ids: frozenset[str] = frozenset()
    # Facts and preferences that must stay, and that consolidation may merge into a late record.
    neighbours: tuple[Record, ...] = ()
    # The time of each active conversation's last extracted turn.
    extracted_until: dict[str, Moment] = {}
    # The time of the last turn whose records have not appeared yet.
    awaited: Moment | None = None
    # The times of the late records that were deleted.
    deleted: frozenset[Moment] = frozenset()
    # Whether held turns still wait for extraction, although new ones no longer do.
    has_held: bool = False
    ends_at: Moment

    @property
    def is_overdue(self) -> bool:
        """Whether it only watches for records that should have come long ago."""
        return bool(self.awaited and self.said_until and not (self.deleted or self.has_held))

    def keeps(self, record: Record) -> bool:
        """A neighbour is known by what it says, since a write that seemed to fail gave no id."""
        return record.id in self.kept_ids or copy_key(record) in map(copy_key, self.neighbours)

    def is_new(self, record: Record) -> bool:
        return (record.created_at or record.at) > self.created_after and not self.keeps(record)

    def covers(self, record: Record) -> bool:
        def is_inside(namespace: str) -> bool:
            return namespace.startswith(record.namespace)

        return (
            record.kind != "note"
            and self.is_new(record)
            and self.said_from <= record.at <= (self.said_until or record.at)
            and (not self.namespaces or any(map(is_inside, self.namespaces)))
        )

    def added_to(self, earlier: "LateRecords | None", now: datetime) -> "LateRecords":
        """Covers the records of both, until the listings after `now` have caught up."""
        # Joining an overdue one would cover the records of all the hours between the two.
        old = self if earlier is None or earlier.is_overdue else earlier
        until = old.said_until and self.said_until and max(old.said_until, self.said_until)
        namespaces = old.namespaces and self.namespaces and old.namespaces | self.namespaces
        awaited = max(filter(None, (old.awaited, self.awaited)), default=None)
        joined = old.model_copy(
            update={
                "created_after": min(old.created_after, self.created_after),
                "said_from": min(old.said_from, self.said_from),
                "said_until": until,
                "namespaces": namespaces,
                "kept_ids": old.kept_ids | self.kept_ids,
                "extracted_until": self.extracted_until | old.extracted_until,
                "awaited": awaited,
                "ends_at": max(old.ends_at, self.ends_at),
            }
        )
        return joined.having_deleted(self.deleted, now)

    def having_written(self, records: Sequence[Record], now: datetime) -> "LateRecords":
        """Keeps records that were just written. Each replaces a neighbour that it copies."""
        copies = {copy_key(record): record for record in records}
        changes = {
            "kept_ids": self.kept_ids | {record.id for record in records},
            "neighbours": tuple(copies.get(copy_key(old), old) for old in self.neighbours),
            "ends_at": max(self.ends_at, now + LISTING_LAG),
        }
        return self.model_copy(update=changes)

    def having_deleted(self, times: Set[datetime], now: datetime) -> "LateRecords":
        """Notes that late records of these times have come, so their turns are not awaited."""
        deleted, awaited = self.deleted | times, self.awaited
        if awaited and deleted and awaited <= max(deleted):
            awaited = None
        ends_at = max(self.ends_at, now + LISTING_LAG)
        return self.model_copy(update={"deleted": deleted, "awaited": awaited, "ends_at": ends_at})


class DeletedRecords(Schema):
    at: Moment
    # By id.
    namespaces: dict[str, str]
    done: bool = False
    # Until it is done: the records into which consolidation may have merged these.
    merges: LateRecords | None = None
    # The ids that the last listing did not have.
    gone: frozenset[str] = frozenset()


class KeptSources(Schema):
    """Messages that stay although a record made from them was deleted.

    They are not extracted again, which would bring that record back.
    """

    until: Moment = START_OF_TIME


class TurnsSentAgain(Schema):
    """The turns that a sweep last sent to extraction, which may have been said hours before."""

    said_from: Moment = START_OF_TIME
    sent_at: Moment = START_OF_TIME


class WithheldMessages(Schema):
    """Messages that may state a fact which was forgotten under format version 1.

    That version never recalled old messages, and its marks cannot tell which ones say the fact in
    other words. So they stay stored, and only a search for something to forget is shown them.
    """

    until: Moment


@dataclass(frozen=True)
class PendingDeletions:
    deleted: Mapping[str, DeletedRecords] = field(default_factory=dict)
    late: LateRecords | None = None
    # Format version 1 left forgotten text stored. Until it is deleted, nothing may be recalled.
    need_migration: bool = False
    withheld: WithheldMessages | None = None
    unfinished: tuple[ChosenPassages, ...] = ()
    sources: KeptSources = field(default_factory=KeptSources)
    sent_again: TurnsSentAgain = field(default_factory=TurnsSentAgain)

    @classmethod
    def from_rows(cls, items: Mapping[str, Item]) -> "PendingDeletions":
        deleted = {
            key: row
            for key, item in items.items()
            if key.startswith(DELETED) and (row := parsed(item, DeletedRecords))
        }
        late = parsed(items.get(LATE_RECORDS, {}), LateRecords)
        has_marks = any(key.startswith(VERSION1_MARK) for key in items)
        withheld = parsed(items.get(WITHHELD, {}), WithheldMessages)
        chosen = (
            parsed(row, ChosenPassages) for key, row in items.items() if key.startswith(CHOSEN)
        )
        sources = parsed(items.get(SOURCES, {}), KeptSources) or KeptSources()
        sent_again = parsed(items.get(SENT_AGAIN, {}), TurnsSentAgain) or TurnsSentAgain()
        return cls(
            deleted, late, has_marks, withheld, tuple(filter(None, chosen)), sources, sent_again
        )

    @property
    def messages_since(self) -> datetime:
        """The time from which past messages may be recalled."""
        return self.withheld.until if self.withheld else START_OF_TIME

    @property
    def record_ids(self) -> set[str]:
        return {id for row in self.deleted.values() for id in row.namespaces}

    @property
    def edits(self) -> dict[str, str]:
        """What the unfinished deletions put in place of each passage."""
        return {id: text for chosen in self.unfinished for id, text in chosen.edits.items()}

    @property
    def merges(self) -> list[LateRecords]:
        return [row.merges for row in self.deleted.values() if row.merges]

    @property
    def refused_times(self) -> set[datetime]:
        """The times of the late records in batches of which Memory has deleted nothing."""
        rows = (row for row in self.deleted.values() if not row.gone)
        return {at for row in rows if row.merges for at in row.merges.deleted}

    @property
    def need_sweep(self) -> bool:
        return self.under_way or self.late is not None

    @property
    def under_way(self) -> bool:
        """Whether turns must expect a change. A watch for overdue records costs them nothing."""
        done = all(row.done for row in self.deleted.values())
        is_waiting = self.late and not self.late.is_overdue
        return bool(self.need_migration or is_waiting or self.unfinished or not done)

    @property
    def hold_extraction(self) -> bool:
        is_open = self.late is not None and self.late.said_until is None
        return is_open or any(chosen.holds_turns for chosen in self.unfinished)

    def filter(self, records: Iterable[Record]) -> list[Record]:
        """The records that are not being deleted."""
        ids, watches = self.record_ids, list(filter(None, [self.late, *self.merges]))

        def is_late(record: Record) -> bool:
            # No sweep deletes a kept one, so a search for something to forget must show it.
            is_covered = any(watch.covers(record) for watch in watches)
            return is_covered and not any(watch.keeps(record) for watch in watches)

        return [record for record in records if not (record.id in ids or is_late(record))]


class Deletions:
    def __init__(self, rows: Rows, memory: MemoryClient) -> None:
        self._rows = rows
        self._memory = memory
        # Whether this object has left something for the sweep.
        self.need_sweep = False

    def delete_records(
        self, namespaces: Mapping[str, str], now: datetime, merges: LateRecords | None = None
    ) -> bool:
        """Delete records, given their namespaces by id. False if some are left for the sweep."""
        if not namespaces:
            return True
        key = DELETED + digest(*sorted(namespaces))
        row = DeletedRecords(at=now, namespaces=dict(namespaces), merges=merges)
        earlier, self.need_sweep = self.need_sweep, True
        self.save(key, row, now, done=False)
        # Memory gives the same answer for a record that is too new and for one that is gone.
        if self._memory.delete_records(namespaces, wait=False):
            return False
        self.save(key, row, now, done=True)
        self.need_sweep = earlier
        return True

    def save(self, key: str, row: DeletedRecords, now: datetime, *, done: bool) -> None:
        if done:
            row = DeletedRecords(at=row.at, namespaces=row.namespaces, done=True)
        self._rows.put(key, row, expires=now + (_DONE_RETENTION if done else _PENDING_RETENTION))

    def begin(self, chosen: ChosenPassages, now: datetime) -> None:
        self.need_sweep = True
        self._rows.put(chosen.key, chosen, expires=now + _PENDING_RETENTION)

    def end(self, chosen: ChosenPassages) -> None:
        self._rows.delete(chosen.key)

    def save_late(self, late: LateRecords) -> None:
        self.need_sweep = True
        self._rows.put(LATE_RECORDS, late, expires=late.ends_at + _PENDING_RETENTION)

    def end_late(self) -> None:
        self._rows.delete(LATE_RECORDS)

    def save_sent_again(self, sent_again: TurnsSentAgain) -> None:
        self._rows.put(SENT_AGAIN, sent_again, expires=sent_again.sent_at + _DONE_RETENTION)

    def keep_sources(self, until: datetime, now: datetime) -> None:
        until = max(until, (self._rows.get(SOURCES, KeptSources) or KeptSources()).until)
        self._rows.put(SOURCES, KeptSources(until=until), expires=now + _PENDING_RETENTION)

    def withhold_messages(self, until: datetime) -> None:
        earlier = self._rows.get(WITHHELD, WithheldMessages)
        if earlier is None or earlier.until < until:
            self._rows.put(WITHHELD, WithheldMessages(until=until))
