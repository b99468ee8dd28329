"""A search that knows every note as it is now, although Memory's copies lag and come in parts."""

import re
from collections.abc import Sequence

from agentcore_assistant.data.deletions import PendingDeletions
from agentcore_assistant.data.notes import Note, Notes
from agentcore_assistant.data.words import searchable
from agentcore_assistant.memory import Filter, MemoryClient, Record
from agentcore_assistant.memory.base import PAGE_SIZE


def search(
    memory: MemoryClient,
    notes: Notes,
    deletions: PendingDeletions,
    query: str,
    filters: Sequence[Filter],
) -> list[Record]:
    if query.strip():
        found = memory.recall(query, filters, limit=PAGE_SIZE)
    else:
        found = memory.records(filters=filters)[::-1]
    rows = [row for row in notes.rows() if row.note.meets(filters)]
    by_copy = {id: row.note for row in rows for id in row.copies}

    # Filters are exact, so they alone qualify a note. Without any, it must be named or ranked.
    certain = [row.note for row in rows if filters or not query.strip() or _named(row.note, query)]
    certain.sort(key=lambda note: (_named(note, query), note.at), reverse=True)
    results = {note.id: note.as_record() for note in certain}
    for record in deletions.filter(found):
        if record.kind != "note":
            results[record.id] = record
        elif note := by_copy.get(record.id):
            results.setdefault(note.id, note.as_record())
    return list(results.values())


def _named(note: Note, query: str) -> bool:
    """Whether the query holds the note's name, or the note holds all of the query."""
    name, asked, text = (
        set(re.findall(r"\w+", searchable(text))) for text in (note.name, query, note.describe())
    )
    return bool(name and name <= asked) or bool(asked and asked <= text)
