"""Stores notes. The table holds each one whole, and Memory holds a copy for recall to find.

The table is what makes a note readable at once and unique by name: listings of Memory lag. A record
takes five items of a list, so a note with more is copied as several records.
"""

import threading
import uuid
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, tzinfo
from functools import cached_property
from typing import Annotated

from pydantic import Field

from agentcore_assistant.clock import Clock
from agentcore_assistant.data.deletions import Deletions
from agentcore_assistant.data.notes.note import Note, Revision, note_id
from agentcore_assistant.data.ownership import Editor
from agentcore_assistant.data.rows import NOTE, Refused, Rows
from agentcore_assistant.ids import digest
from agentcore_assistant.memory import MemoryClient, NewRecord
from agentcore_assistant.memory.filters import folded
from agentcore_assistant.memory.metadata import (
    MAX_LIST_ITEMS,
    GivenMetadata,
    checked,
    fitting,
)
from agentcore_assistant.settings.base import Schema

MAX_NOTES = 1000
# Less than one page of a query.
_FIRST_ROWS_BYTES = 600_000

RecordId = Annotated[str, Field(pattern=r"^mem-[a-zA-Z0-9_-]{36,46}$")]


class NoteRow(Schema):
    note: Note
    turn: str = ""
    # The ids of the records that are copies of the note.
    copies: tuple[RecordId, ...] = ()
    # Set while the copies are being written: the client token with which to take that up again.
    copying: str | None = None


class Notes:
    def __init__(
        self, rows: Rows, memory: MemoryClient, deletions: Deletions, clock: Clock, editor: Editor
    ) -> None:
        self._editor = editor
        self._deletions = deletions
        self._rows = rows
        self._memory = memory
        self._clock = clock
        self._lock = threading.Lock()  # A turn's tools run side by side.
        self._saved: set[str] = set()

    def get(self, name: str) -> Note | None:
        _, row = self._find(name)
        return row.note if row else None

    def all(self) -> list[Note]:
        return [row.note for row in self.rows()]

    def rows(self) -> list[NoteRow]:
        rows = (row for _, row in self._rows.all(NOTE, NoteRow))
        return sorted(rows, key=lambda row: folded(row.note.name))

    def first_rows(self) -> list[NoteRow]:
        """The notes that one request reads, which for most actors is all of them."""
        rows, size = [], 0
        for _, row in self._rows.all(NOTE, NoteRow):
            rows.append(row)
            size += len(row.model_dump_json().encode())
            if size > _FIRST_ROWS_BYTES:
                break
        return rows

    def copies(self) -> dict[str, str]:
        """The namespace of every record that is a copy of a note, by id."""
        return self._located([id for row in self.rows() for id in row.copies])

    def save(
        self,
        name: str,
        text: str,
        metadata: GivenMetadata | None = None,
        *,
        turn_id: str,
        zone: tzinfo = UTC,
        said_at: datetime | None = None,
        day: date | None = None,
    ) -> Note:
        """Create or update a note. A key left out keeps its value, and an empty one loses it.

        The entry is dated `day`, or else `said_at`. With a day before the note's last entry,
        it goes into the history.
        """
        given = checked(self._memory.settings.keys, metadata or {})
        with self._lock:
            row_key, row = self._find(name)
            made_by = row.note.made_by if row else self._editor.speaker
            # Anyone can add to a note that has no maker, since its history is kept.
            if made_by:
                self._editor.check(made_by, "note")
            kept = row.note.metadata if row else {}
            values = {key: value for key, value in kept.items() if key not in (metadata or {})}
            # In the user's zone, so that the history shows their day.
            at = (said_at or self._clock.now()).astimezone(zone)
            if day and day > at.date():
                raise Refused("An entry cannot be dated in the future. Put that day in its text")
            if day and day < at.date():
                at = datetime.combine(day, time(12), zone)
                if row and day == row.note.at.astimezone(zone).date():
                    at = max(at, row.note.at)
            note = Note(
                name=name, text=text.strip(), metadata=values | given, at=at, made_by=made_by
            )
            turn = digest(turn_id)
            if row and day and at < row.note.at:
                entry = Revision(text=note.text, metadata=given, at=at)
                entries = [old for old in row.note.history if old != entry] + [entry]
                history = tuple(sorted(entries, key=lambda revision: revision.at))
                note, turn = row.note.model_copy(update={"history": history}), row.turn
            elif row and (row.note.text, row.note.metadata) == (note.text, note.metadata):
                note, turn = row.note, row.turn
            elif row:
                # A turn that runs twice corrects itself, and adds nothing to the history.
                repeated = row.turn == turn and note.id not in self._saved
                history = row.note.history if repeated else row.note.revisions
                note = note.model_copy(update={"history": history})
            elif sum(1 for _ in self._rows.items(NOTE)) >= MAX_NOTES:
                raise Refused(f"There are {MAX_NOTES:,} notes already. Delete one first")
            if row is None or row.note != note or row.copying:
                self._store(row_key, note, row, turn)
            self._saved.add(note.id)
        return note

    def merge(self, note: Note) -> bool:
        """Add the revisions of a note from an archive. False if all were there already.

        It is copied either way, since the memory may have been replaced and the table kept.
        """
        with self._lock:
            row_key, row = self._find(note.name)
            revisions = list(row.note.revisions) if row else []
            new = [revision for revision in note.revisions if revision not in revisions]
            *history, last = sorted(revisions + new, key=lambda revision: revision.at)
            made_by = (row.note if row else note).made_by
            merged = Note(name=note.name, history=tuple(history), made_by=made_by, **dict(last))
            self._store(row_key, merged, row, "")
        return bool(new)

    def rewrite(self, old: Note, name: str, revisions: Sequence[Revision]) -> None:
        """Replace a note's name and all its revisions. Without any, it is deleted."""
        if revisions:
            *history, last = revisions
            note = Note(name=name, history=tuple(history), made_by=old.made_by, **dict(last))
            if note.id == old.id:
                with self._lock:
                    row_key, row = self._find(name)
                    self._store(row_key, note, row, "")
                return
            self.merge(note)
        self.delete(old.name)

    def finish_copies(self) -> None:
        """Write the copies that an interrupted change left with their old text."""
        for key, row in self._rows.all(NOTE, NoteRow):
            if row.copying:
                self._store(key, row.note, row, row.turn)

    def delete(self, name: str) -> bool:
        with self._lock:
            row_key, row = self._find(name)
            if row is None:
                return False
            self._editor.check(row.note.made_by, "note")
            if row.copying:
                row = self._copy(row, resumed=True)
            self._discard(row.copies)
            return self._rows.delete(row_key)

    def _find(self, name: str) -> tuple[str, NoteRow | None]:
        """The key and the row of a note. A row of format 1 keeps the key that it has."""
        id = note_id(name)
        if row := self._rows.get(id, NoteRow):
            return id, row
        old_key = self._format_1_keys.get(id)
        if old_key and (row := self._rows.get(old_key, NoteRow)):
            return old_key, row
        return id, None

    @cached_property
    def _format_1_keys(self) -> dict[str, str]:
        """By note id. Read once, since no such row is added, and an import looks for every note."""
        rows = self._rows.all(NOTE, NoteRow)
        return {row.note.id: key for key, row in rows if key != row.note.id}

    def _store(self, row_key: str, note: Note, old: NoteRow | None, turn: str) -> None:
        note.check_size()
        unfinished = old.copying if old else None
        token = unfinished or uuid.uuid4().hex
        copies = old.copies if old else ()
        # An update cannot take values from a record, so such copies are replaced.
        if old and not old.note.metadata.keys() <= note.metadata.keys():
            self._discard(copies)
            copies = ()
        row = NoteRow(note=note, turn=turn, copies=copies, copying=token)
        self._rows.put(row_key, row)
        self._rows.put(row_key, self._copy(row, resumed=bool(unfinished)))

    def _copy(self, row: NoteRow, *, resumed: bool) -> NoteRow:
        parts, ids = self._parts(row.note), row.copies
        # A turn cannot wait for a copy that is too new to update, so that one is replaced.
        missed = self._memory.update_records(dict(zip(ids, parts, strict=False)), wait=False)
        self._discard([*ids[len(parts) :], *missed])
        copies = []
        for index, part in enumerate(parts):
            id = ids[index] if index < len(ids) else None
            if id is None or id in missed:
                (id,) = self._memory.create_records([part], token=f"{row.copying}-{index}")
                # The token may have brought back what the last attempt wrote.
                if resumed and self._memory.update_records({id: part}, wait=False):
                    self._discard([id])
                    (id,) = self._memory.create_records([part], token=uuid.uuid4().hex)
            copies.append(id)
        return NoteRow(note=row.note, turn=row.turn, copies=tuple(copies))

    def _parts(self, note: Note) -> list[NewRecord]:
        if not self._memory.settings.of_kind("note"):
            return []
        metadata = fitting(self._memory.settings.keys, note.metadata)
        lists = {key: value for key, value in metadata.items() if isinstance(value, tuple)}
        parts = []
        for start in range(0, max(map(len, lists.values()), default=1), MAX_LIST_ITEMS):
            # A shorter list repeats its end, so that no part seems to lack the key.
            slices = {
                key: items[start : start + MAX_LIST_ITEMS] or items[-MAX_LIST_ITEMS:]
                for key, items in lists.items()
            }
            parts.append(NewRecord(note.as_record().text, "note", metadata | slices, note.at))
        return parts

    def _discard(self, copies: Sequence[str]) -> None:
        self._deletions.delete_records(self._located(copies), self._clock.now())

    def _located(self, copies: Sequence[str]) -> dict[str, str]:
        if not self._memory.settings.of_kind("note"):
            return {}
        return dict.fromkeys(copies, self._memory.namespace_for("note"))
