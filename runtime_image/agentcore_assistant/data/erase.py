"""Erasing all of an actor's data, in small steps that can stop and start again anywhere."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from agentcore_assistant.data.pace import CONVERSATION_WRITES, EVENT_DELETES, OTHER_CALLS, Pace
from agentcore_assistant.data.rows import NOTE, REMINDER, UNRECORDED, Rows
from agentcore_assistant.memory import MemoryClient
from agentcore_assistant.memory.batches import in_batches

if TYPE_CHECKING:
    from agentcore_assistant.data.actor import ActorData

# One conversation allows a quarter of the deletions that the account does.
_CONVERSATIONS_AT_ONCE = 4


def erase_in_steps(data: "ActorData") -> Iterator[int]:
    """Yield the number of things deleted in each step. It keeps no state, so it can resume."""
    memory, messages, rows, pace = data.memory, data.messages, data.rows, data.pace
    # Events go before the records that are made from them.
    yield from _rows(rows, REMINDER)
    yield from _rows(rows, UNRECORDED)
    yield from messages.erase()
    yield from _events(memory, pace)
    # Notes know the copies that are too new to be listed.
    memory.delete_records(data.notes.copies())
    yield from _rows(rows, NOTE)
    yield from _records(memory, pace)
    yield from data.files.erase()
    if deleted := data.media.delete_all():
        yield deleted
    # Again, in case an agent rebuilt the index while its events were being deleted.
    yield from messages.erase()
    yield from _rows(rows, "")


def _events(memory: MemoryClient, pace: Pace) -> Iterator[int]:
    for some in in_batches(memory.conversations(), _CONVERSATIONS_AT_ONCE):
        listings = [memory.events(conversation, payloads=False) for conversation in some]
        for event in filter(None, chain.from_iterable(zip_longest(*listings))):
            pace.wait(CONVERSATION_WRITES, event.conversation_id)
            pace.wait(EVENT_DELETES)
            memory.delete_event(event)
            yield 1


def _records(memory: MemoryClient, pace: Pace) -> Iterator[int]:
    # Listed in full first, because deleting shifts the pages.
    records = [(record.id, record.namespace) for record in memory.own_records()]
    for batch in map(dict, in_batches(records)):
        pace.wait(OTHER_CALLS)
        memory.delete_records(batch)
        yield len(batch)


def _rows(rows: Rows, prefix: str) -> Iterator[int]:
    for key, _ in rows.items(prefix):
        rows.delete(key)
        yield 1
