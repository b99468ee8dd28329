"""Puts an archive's entries into one actor's data. It adds, and never replaces what is there."""

from collections import Counter
from collections.abc import Iterable
from typing import IO, Literal

from agentcore_assistant.data.actor import ActorData
from agentcore_assistant.data.archive.entries import (
    ActorEntry,
    DataEntry,
    EventEntry,
    FileEntry,
    ForgottenEntry,
    NoteEntry,
    ProfileEntry,
    RecordEntry,
    ReminderEntry,
)
from agentcore_assistant.data.archive.memories import EventImport, RecordImport, new_record
from agentcore_assistant.data.archive.reader import DamagedArchive, read_entries
from agentcore_assistant.data.forgetting import version1
from agentcore_assistant.data.pace import OTHER_CALLS
from agentcore_assistant.data.reminders import Reminder
from agentcore_assistant.data.rows import Refused
from agentcore_assistant.memory.content import readable
from agentcore_assistant.settings.memory import MemorySettings

Outcome = Literal[
    "imported",
    "already there",
    "left to extraction",
    "no place for it",
    "past",
    "forgotten",
    "applied",
]


def check(file: IO[bytes], memory: MemorySettings, *, replay: bool = False) -> Counter[ActorEntry]:
    """Read the whole archive and write nothing. Returns the number of each actor's entries."""
    counts: Counter[ActorEntry] = Counter()
    for number, actor, entry in read_entries(file):
        counts[actor] += 1
        if not isinstance(entry, RecordEntry):
            continue
        if not replay and not _has_place(memory, entry):
            reason = f"the memory has no namespace for {entry.kind} records. Replay it instead"
            raise DamagedArchive(number, reason)
        try:
            new_record(entry, memory).to_request(memory.keys)
        except ValueError as error:
            raise DamagedArchive(number, str(error)) from None
    return counts


def _has_place(memory: MemorySettings, entry: RecordEntry) -> bool:
    return any(not namespace.shared for namespace in memory.of_kind(entry.kind))


class Importer:
    """Safe to run again after an interruption: it finds what it wrote before, and goes on.

    A restore copies the records and keeps the events from extraction. A replay sends the events
    through the memory's strategies, and copies only the records that no event can bring back.
    """

    def __init__(self, data: ActorData, *, replay: bool = False) -> None:
        self.outcomes: Counter[tuple[str, Outcome]] = Counter()
        self._data = data
        self._replay = replay
        self._events = EventImport(data, extract=replay)
        self._records = RecordImport(data)
        self._marks: list[version1.Mark] = []

    def run(self, entries: Iterable[DataEntry]) -> None:
        self._data.migrated()
        for entry in entries:
            if not isinstance(entry, EventEntry):
                self._events.flush()
            try:
                outcome = self._add(entry)
            except Refused:
                outcome = "no place for it"
            self.outcomes[entry.type, outcome] += 1
        self._events.flush()
        self._records.flush()
        if conversations := self._events.conversations:
            self._data.messages.reindex(conversations, self._data.clock.now())

    def _add(self, entry: DataEntry) -> Outcome:
        data = self._data
        match entry:
            case RecordEntry():
                return self._add_record(entry)
            case ReminderEntry():
                return self._add_reminder(entry.reminder)
            case EventEntry():
                event = version1.event_without(self._marks, entry.as_event())
                if event is None:
                    return "forgotten"
                added = self._events.add(event)
            case NoteEntry():
                data.pace.wait(OTHER_CALLS)
                added = data.notes.merge(entry.note)
            case ProfileEntry():
                added = self._add_profile(entry)
            case FileEntry():
                added = self._add_file(entry)
            case ForgottenEntry():
                self._marks.append(entry.mark)
                version1.withhold_messages(data, entry.mark)
                return "applied"
        return "imported" if added else "already there"

    def _add_record(self, entry: RecordEntry) -> Outcome:
        text = readable(entry.kind, entry.content)
        rest = version1.record_without(self._marks, text, entry.at, dated=False)
        if entry.kind != "note" and rest != text:
            if not rest:
                return "forgotten"
            entry = entry.model_copy(update={"content": rest, "metadata": {}})
        if self._replay and self._comes_back(entry):
            return "left to extraction"
        if not _has_place(self._data.memory.settings, entry):
            return "no place for it"
        if not self._records.add(entry):
            return "already there"
        for key in (
            entry.metadata.keys() - new_record(entry, self._data.memory.settings).metadata.keys()
        ):
            self.outcomes[f"value of {key!r}", "no place for it"] += 1
        return "imported"

    def _comes_back(self, entry: RecordEntry) -> bool:
        return entry.kind != "note" and self._events.reach_back_to(entry.at)

    def _add_profile(self, entry: ProfileEntry) -> bool:
        current = dict(self._data.profile.get())
        missing = {field: text for field, text in entry.profile if text and not current[field]}
        if missing:
            self._data.profile.update(**missing)
        return bool(missing)

    def _add_file(self, entry: FileEntry) -> bool:
        missing = all(file.name != entry.name for file in self._data.files.all())
        if missing:
            if entry.made_by:
                self._data.files.set_maker(entry.name, entry.made_by)
            self._data.files.write(entry.name, entry.text)
        return missing

    def _add_reminder(self, reminder: Reminder) -> Outcome:
        if reminder.next_after(self._data.clock.now()) is None:
            return "past"
        if self._data.reminders.get(reminder.id):
            return "already there"
        self._data.reminders.put(reminder)
        return "imported"
