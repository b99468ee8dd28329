"""Writes an archive as a stream, holding a few conversations at a time."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import chain

from agentcore_assistant.data.actor import ActorData
from agentcore_assistant.data.archive.entries import (
    VERSION,
    ActorEntry,
    DataEntry,
    End,
    EventEntry,
    FileEntry,
    ForgottenEntry,
    Header,
    NoteEntry,
    ProfileEntry,
    RecordEntry,
    ReminderEntry,
)
from agentcore_assistant.data.forgetting.version1 import Mark
from agentcore_assistant.data.pace import EVENT_READS
from agentcore_assistant.data.profile import Profile
from agentcore_assistant.memory.batches import in_batches
from agentcore_assistant.memory.events import TURN, Event
from agentcore_assistant.settings.base import Schema

# One at a time, a year of conversations would take longer than `/export` may.
_CONVERSATIONS_AT_ONCE = 10


def export_lines(
    actors: Iterable[ActorData], chats: Mapping[str, int | None] | None = None
) -> Iterator[bytes]:
    """The lines of an archive. `chats` gives the Telegram chat that each actor now lives in."""
    yield _line(Header(version=VERSION, exported_at=datetime.now(UTC)))
    written = 1
    for data in actors:
        chat_id, memory_id = (chats or {}).get(data.actor_id), data.memory.settings.id
        actor = ActorEntry(id=data.actor_id, chat_id=chat_id, memory_id=memory_id)
        for entry in chain([actor], _entries(data)):
            written += 1
            yield _line(entry)
    yield _line(End(entries=written))


def _line(entry: Schema) -> bytes:
    return entry.model_dump_json(exclude_none=True).encode() + b"\n"


def _entries(data: ActorData) -> Iterator[DataEntry]:
    # An import goes in this order too: events before records.
    pinned = data.migrated()
    if (profile := data.profile.get()) != Profile():
        yield ProfileEntry(profile=profile)
    if withheld := pinned.deletions.withheld:
        yield ForgottenEntry(mark=Mark(at=withheld.until))
    yield from (NoteEntry(note=note) for note in data.notes.all())
    yield from (ReminderEntry(reminder=reminder) for reminder in data.reminders.all())
    files = data.files.all()
    makers = data.files.makers(files)
    for file in files:
        yield FileEntry(
            name=file.name, text=data.files.text_of(file), made_by=makers.get(file.name)
        )
    yield from (EventEntry.model_validate(event, from_attributes=True) for event in _events(data))
    left_out = data.notes.copies()
    for record in data.memory.own_records():
        if (
            record.id not in left_out
            and record.content.strip()
            and pinned.deletions.filter([record])
        ):
            yield RecordEntry.model_validate(record, from_attributes=True)


def _events(data: ActorData) -> Iterator[Event]:
    """Those in Memory, and then the turns that still wait for it."""
    # Read first, so that a turn which moves to Memory meanwhile is not missed.
    waiting = {row.turn.key: row.event for row in data.unrecorded.all()}
    with ThreadPoolExecutor(_CONVERSATIONS_AT_ONCE) as pool:
        for some in in_batches(data.memory.conversations(), _CONVERSATIONS_AT_ONCE):
            data.pace.wait(EVENT_READS, amount=len(some))
            for event in chain.from_iterable(pool.map(data.memory.events, some)):
                waiting.pop(event.metadata.get(TURN), None)
                yield event
    yield from waiting.values()
