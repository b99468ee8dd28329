"""Imports events and records once each, within Memory's quotas, however often it is run."""

import json
import math
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import cached_property
from itertools import zip_longest

from agentcore_assistant.data.actor import ActorData
from agentcore_assistant.data.archive.entries import RecordEntry
from agentcore_assistant.data.pace import (
    CONVERSATION_WRITES,
    EVENT_WRITES,
    EXTRACTED_TOKENS,
    OTHER_CALLS,
)
from agentcore_assistant.data.rows import IMPORT
from agentcore_assistant.ids import digest
from agentcore_assistant.memory import Event, NewRecord, PartialFailure, Record
from agentcore_assistant.memory.batches import BATCH_SIZE
from agentcore_assistant.memory.events import UNEXTRACTED
from agentcore_assistant.memory.metadata import fitting
from agentcore_assistant.settings.base import Schema
from agentcore_assistant.settings.memory import MemorySettings

_BYTES_IN_A_TOKEN = 3
# One conversation takes only a few writes a second, so the events of several are written in turn.
_WAITING_EVENTS = 200
_WRITERS = 10


class EventImport:
    """A conversation's own listing says which of its events are there already."""

    def __init__(self, data: ActorData, *, extract: bool) -> None:
        self._data = data
        self._extract = extract
        self._oldest: datetime | None = None
        self._stored: dict[str, Counter[str]] = {}
        # Counted, because a user can say the same thing twice in one second.
        self._read: Counter[str] = Counter()
        # Each event with its client token, by conversation.
        self._waiting: dict[str, list[tuple[Event, str]]] = {}

    def add(self, event: Event) -> bool:
        """False if the event is there already. It may not be written until `flush`."""
        conversation, key = event.conversation_id, _event_key(event)
        self._oldest = min(self._oldest or event.at, event.at)
        if conversation not in self._stored:
            self._stored[conversation] = Counter(
                map(_event_key, self._data.memory.events(conversation))
            )
        self._read[key] += 1
        if self._read[key] <= self._stored[conversation][key]:
            return False
        self._waiting.setdefault(conversation, []).append((event, f"{key}-{self._read[key]}"))
        # Extraction must see the events in their order, since a later one can undo an earlier one.
        if self._extract or sum(map(len, self._waiting.values())) == _WAITING_EVENTS:
            self.flush()
        return True

    def flush(self) -> None:
        """Write the waiting events: those of one conversation in order, and others beside them."""
        waiting, self._waiting = self._waiting, {}
        with ThreadPoolExecutor(_WRITERS) as pool:
            for side_by_side in zip_longest(*waiting.values()):
                for write in [self._write(pool, *item) for item in side_by_side if item]:
                    write.result()

    @property
    def conversations(self) -> set[str]:
        return set(self._stored)

    def reach_back_to(self, moment: datetime) -> bool:
        """Events expire and records do not, so older records cannot be extracted again."""
        return self._oldest is not None and self._oldest <= moment

    def _write(self, pool: ThreadPoolExecutor, event: Event, token: str) -> Future[None]:
        data, extract = self._data, self._extract and UNEXTRACTED not in event.metadata
        if extract:
            size = sum(len(message.text.encode()) for message in event.messages)
            data.pace.wait(EXTRACTED_TOKENS, amount=size // _BYTES_IN_A_TOKEN)
        data.pace.wait(CONVERSATION_WRITES, event.conversation_id)
        data.pace.wait(EVENT_WRITES)
        return pool.submit(data.memory.create_event, event, token=token, extract=extract)


def _event_key(event: Event) -> str:
    # To the second, since the service may round what it is given.
    content = json.dumps([event.payload, event.metadata], sort_keys=True)
    return digest(event.conversation_id, int(event.at.timestamp()), content)


class _Receipt(Schema):
    """What one batch has written. It stands in for the listing until that has caught up."""

    # Each record's digest and time, as "digest@seconds". Format version 1 had no time.
    keys: tuple[str, ...] = ()
    refusals: int = 0


class RecordImport:
    def __init__(self, data: ActorData) -> None:
        self._data = data
        self._waiting: dict[str, NewRecord] = {}
        # The table can outlive the memory or the namespaces that a receipt is about.
        memory = data.memory.settings
        self._receipts = IMPORT + digest(
            memory.id, *(namespace.template for namespace in memory.namespaces)
        )

    def add(self, entry: RecordEntry) -> bool:
        record = new_record(entry, self._data.memory.settings)
        key, seconds = _record_key(entry), int(entry.at.timestamp())
        # The same words at a later time are a new record, since they may undo one in between.
        if self._stored.get(key, -1) >= seconds:
            return False
        self._stored[key] = seconds
        self._waiting[f"{key}@{seconds}"] = record
        if len(self._waiting) == BATCH_SIZE:
            self.flush()
        return True

    def flush(self) -> None:
        keys, records = list(self._waiting), list(self._waiting.values())
        self._waiting = {}
        if not keys:
            return
        row = self._receipts + digest(*keys)
        refusals = (self._data.rows.get(row, _Receipt) or _Receipt()).refusals
        self._data.pace.wait(OTHER_CALLS)
        try:
            # The same token after a crash, but a new one after a refusal, which it would repeat.
            self._data.memory.create_records(records, token=f"{row}-{refusals}")
        except PartialFailure as failure:
            done = tuple(keys[int(position)] for position in failure.done)
            self._keep(row, _Receipt(keys=done, refusals=refusals + 1))
            raise
        self._keep(row, _Receipt(keys=tuple(keys), refusals=refusals))

    @cached_property
    def _stored(self) -> dict[str, float]:
        """The time of the newest stored record with each digest."""
        records = self._data.memory.own_records()
        stored = [(record.at.timestamp(), _record_key(record)) for record in records]
        for _, receipt in self._data.rows.all(self._receipts, _Receipt):
            parts = (key.partition("@") for key in receipt.keys)
            stored += [(float(seconds or math.inf), key) for key, _, seconds in parts]
        return {key: seconds for seconds, key in sorted(stored)}

    def _keep(self, row: str, receipt: _Receipt) -> None:
        self._data.rows.put(row, receipt, expires=self._data.clock.now() + timedelta(days=1))


def new_record(entry: RecordEntry, memory: MemorySettings) -> NewRecord:
    """Without the values that this memory has no key for."""
    metadata = fitting(memory.keys, entry.metadata)
    return NewRecord(entry.content, entry.kind, metadata, entry.at, entry.conversation_id)


def _record_key(record: Record | RecordEntry) -> str:
    return digest(record.kind, record.content, length=20)
