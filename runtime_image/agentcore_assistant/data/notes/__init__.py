"""Named notes, each with its history."""

from agentcore_assistant.data.notes.note import Note, Revision, first_revisions, note_id
from agentcore_assistant.data.notes.store import NoteRow, Notes

__all__ = ["Note", "NoteRow", "Notes", "Revision", "first_revisions", "note_id"]
