"""A named note with its earlier revisions, and how it is shown."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Annotated

from pydantic import Field, StringConstraints

from agentcore_assistant.data.rows import NOTE, Moment, Refused
from agentcore_assistant.ids import digest
from agentcore_assistant.memory import Filter, Metadata, Record
from agentcore_assistant.memory.metadata import (
    as_written,
)
from agentcore_assistant.memory.names import name_key
from agentcore_assistant.protocol import Speaker
from agentcore_assistant.settings.base import Schema

MAX_TEXT_CHARACTERS = 4000
MAX_METADATA_CHARACTERS = 4000
MAX_ITEMS = 100
# Below DynamoDB's 400 KB.
MAX_NOTE_BYTES = 350_000
# Leaves room in a record for the values that metadata cannot spell.
_COPY_CHARACTERS = 11_000

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Revision(Schema):
    text: str = Field(max_length=MAX_TEXT_CHARACTERS)
    metadata: Metadata = {}
    at: Moment

    def summary(self) -> str:
        values = "; ".join(f"{key}: {_shown(value)}" for key, value in self.metadata.items())
        return f"{self.text} ({values})".strip() if values else self.text

    def as_earlier(self) -> str:
        return f"Earlier, {self.at:%Y-%m-%d}: {self.summary()}"


def _shown(value: str | float | tuple[str, ...]) -> str:
    if isinstance(value, tuple):
        return ", ".join(value)
    return value if isinstance(value, str) else str(as_written(value))


def first_revisions(revisions: Sequence[Revision], room: int) -> Sequence[Revision]:
    """As many of the revisions as can be shown in `room` characters."""
    sizes = accumulate(len(revision.as_earlier()) + 1 for revision in revisions)
    return revisions[: sum(size <= room for size in sizes)]


class Note(Revision):
    name: Name
    # What it said before, oldest first.
    history: tuple[Revision, ...] = ()
    made_by: Speaker | None = None

    @property
    def id(self) -> str:
        return note_id(self.name)

    @property
    def revisions(self) -> tuple[Revision, ...]:
        return (*self.history, Revision(text=self.text, metadata=self.metadata, at=self.at))

    def describe(self, earlier: Iterable[Revision] | None = None) -> str:
        """The whole present text, then the given earlier revisions or all, newest first."""
        chosen = self.history[::-1] if earlier is None else earlier
        shown = sorted(chosen, key=lambda revision: revision.at, reverse=True)
        maker = f" [by {self.made_by}]" if self.made_by else ""
        lines = [f"{self.name}: {self.summary()}{maker}", *map(Revision.as_earlier, shown)]
        if left_out := len(self.history) - len(shown):
            lines.append(f"[earlier entries not shown: {left_out}]")
        return "\n".join(lines)

    def meets(self, filters: Sequence[Filter]) -> bool:
        """With a date filter, any revision can match. Without one, only the current text can."""
        dated = any(isinstance(condition.value, datetime) for condition in filters)
        return any(
            all(condition.accepts(revision.metadata, revision.at) for condition in filters)
            for revision in (self.revisions if dated else [self])
        )

    def as_record(self) -> Record:
        """The note with as much of its history as a record holds."""
        room = _COPY_CHARACTERS - len(self.describe(()))
        text = self.describe(first_revisions(self.history[::-1], room))
        return Record(self.id, "note", text, self.at, metadata=self.metadata, content=text)

    def current_record(self) -> Record:
        return Record(self.id, "note", self.describe(()), self.at)

    def earlier_records(self) -> list[Record]:
        return [
            Record(f"{self.id}#{number}", "note", f"{self.name}, earlier: {old.summary()}", old.at)
            for number, old in enumerate(self.history)
        ]

    def check_size(self) -> None:
        lists = [value for value in self.metadata.values() if isinstance(value, tuple)]
        if max(map(len, lists), default=0) > MAX_ITEMS:
            raise Refused(f"A list in a note holds {MAX_ITEMS} items at most")
        if len(json.dumps(self.metadata, ensure_ascii=False)) > MAX_METADATA_CHARACTERS:
            raise Refused(f"A note's values hold {MAX_METADATA_CHARACTERS:,} characters in all")
        if len(self.model_dump_json().encode()) > MAX_NOTE_BYTES:
            raise Refused(f"The history of {self.name!r} is full. Save this under a new name")


def note_id(name: str) -> str:
    """Never the key of a row of format 1, which took more names for the same."""
    return NOTE + digest("name", name_key(name), length=16)
