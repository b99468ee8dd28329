"""Stored things as lists of passages, each of which can be deleted by itself.

A passage's id is a digest of its place and its text, so it is the same in every search, and it
names nothing once the text has changed.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from agentcore_assistant.data.files import FileVersion
from agentcore_assistant.data.notes import Note, Revision
from agentcore_assistant.data.reminders import Reminder
from agentcore_assistant.ids import digest
from agentcore_assistant.marks import MARK_LINE, speaker_id_of
from agentcore_assistant.memory import Record
from agentcore_assistant.memory.content import background

# The kinds of record that say one thing, where a summary says many.
STATEMENTS = ("fact", "preference")
ID_LENGTH = 8

_SENTENCE_END = re.compile(r"(?<=[.!?।]\s)|(?<=[。！？\n])")
# A text without punctuation is cut at spaces, so that every passage can be shown whole.
_PIECE = re.compile(r".{1,600}\Z|.{1,600}\s|.{600}", re.DOTALL)

# What takes the place of each chosen passage, by id. An empty string deletes it.
Edits = Mapping[str, str]


@dataclass(frozen=True)
class Passage:
    id: str
    text: str = field(repr=False)
    # Which part of its item it is in, such as "user" or the date of a note's entry.
    part: str = ""


@dataclass(frozen=True)
class PastTurn:
    conversation_id: str
    # `Turn.key`, or the `progress_key` of a turn that failed.
    key: str | None
    at: datetime
    speaker_id: str | None


@dataclass(frozen=True)
class File:
    name: str
    # Each with its text.
    versions: Sequence[tuple[FileVersion, str]] = field(repr=False)


@dataclass(frozen=True)
class ProfileField:
    name: str


@dataclass(frozen=True)
class Item:
    kind: str
    source: Record | PastTurn | Note | File | Reminder | ProfileField
    passages: tuple[Passage, ...]
    at: datetime | None = None

    @property
    def text(self) -> str:
        return "\n".join(passage.text for passage in self.passages)


@dataclass(frozen=True)
class Candidates:
    """What one search has read."""

    # In groups of one kind, the likeliest first.
    groups: Sequence[Sequence[Item]]
    # The words that it looked for.
    terms: Sequence[str]
    # Records that were created after this may have been out of its sight.
    complete_until: datetime
    # The turn that asks to forget.
    turn_id: str = ""

    @property
    def items(self) -> list[Item]:
        return [item for group in self.groups for item in group]


def with_sentences(text: str, change: Callable[[str], str]) -> str:
    """The text with each sentence changed. Its lines stay lines, and a blank result is empty."""
    pieces: list[str] = []
    for piece, sentence in _pieces(text):
        if not sentence:
            pieces.append(piece)
        elif new := change(sentence):
            pieces.append(piece.replace(sentence, new))
        elif piece.endswith("\n") and pieces and not pieces[-1].endswith("\n"):
            pieces[-1] = pieces[-1].rstrip() + piece[len(piece.rstrip()) :]
    result = "".join(pieces)
    return result if result.strip() or result == text else ""


def edited(place: str, text: str, edits: Edits) -> str:
    return with_sentences(text, lambda old: edits.get(passage_id(place, old), old))


def passage_id(place: str, text: str) -> str:
    return digest(place, text.encode(errors="replace").decode(), length=ID_LENGTH)


def record_place(record: Record) -> str:
    """A conversation's summaries repeat one another, and the same sentence goes from them all."""
    return record.namespace if record.kind == "summary" and record.conversation_id else record.id


def message_place(conversation_id: str, turn_key: str | None, role: str) -> str:
    return f"{conversation_id} {turn_key} {role}"


def file_place(file: File) -> str:
    return f"file {file.name}"


def revision_place(note: Note, revision: Revision) -> str:
    return f"{note.id} {revision.at.isoformat()}"


def value_passage(note: Note, revision: Revision, key: str, value: object) -> Passage:
    """One of a revision's values, or one item of a list."""
    text = f"{key}: {value}"
    return Passage(passage_id(revision_place(note, revision), text), text, _entry(note, revision))


def record_item(record: Record) -> Item:
    if record.kind not in STATEMENTS:
        return Item(record.kind, record, _passages(record_place(record), record.text), record.at)
    more = background(record.content)
    text = f"{record.text} ({more})" if more else record.text
    return Item(record.kind, record, (Passage(passage_id(record.id, text), text),), record.at)


def turn_item(
    conversation_id: str, key: str | None, at: datetime, texts: Mapping[str, str]
) -> Item:
    """`texts` holds what each role said."""
    passages = (
        passage
        for role, text in texts.items()
        for passage in _passages(message_place(conversation_id, key, role), text, role)
    )
    turn = PastTurn(conversation_id, key, at, speaker_id_of(texts.get("user", "")))
    return Item("messages", turn, tuple(passages), at)


def note_item(note: Note) -> Item:
    passages = [Passage(passage_id(note.id, note.name), note.name, "name of the whole note")]
    for revision in reversed(note.revisions):
        place = revision_place(note, revision)
        passages += _passages(place, revision.text, _entry(note, revision))
        for key, value in revision.metadata.items():
            values = value if isinstance(value, tuple) else [value]
            passages += (value_passage(note, revision, key, one) for one in values)
    return Item("note", note, tuple(passages))


def file_item(file: File) -> Item:
    whole = Passage(passage_id("file", file.name), file.name, "name of the whole file")
    passages = {whole.id: whole}
    for version, text in file.versions:
        part = "text" if version.is_current else "earlier or deleted text"
        for passage in _passages(file_place(file), text, part):
            passages.setdefault(passage.id, passage)
    return Item("file", file, tuple(passages.values()))


def reminder_item(reminder: Reminder) -> Item:
    parts = {"text": reminder.text, "condition": reminder.condition}
    passages = (
        Passage(passage_id(f"{reminder.id} {part}", text), text, part)
        for part, text in parts.items()
        if text
    )
    return Item("reminder", reminder, tuple(passages))


def profile_item(name: str, value: str) -> Item:
    return Item("profile", ProfileField(name), (Passage(passage_id(name, value), value, name),))


def _entry(note: Note, revision: Revision) -> str:
    return "now" if revision.at == note.at else f"earlier, {revision.at:%Y-%m-%d}"


def _passages(place: str, text: str, part: str = "") -> tuple[Passage, ...]:
    sentences = dict.fromkeys(sentence for _, sentence in _pieces(text) if sentence)
    return tuple(Passage(passage_id(place, sentence), sentence, part) for sentence in sentences)


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Pieces that join to the same text again, each with its sentence. A mark has none."""
    for position, part in enumerate(MARK_LINE.split(text)):
        if position % 2:
            yield part, ""
            continue
        for sentence in _SENTENCE_END.split(part):
            yield from ((piece, piece.strip()) for piece in _PIECE.findall(sentence))
