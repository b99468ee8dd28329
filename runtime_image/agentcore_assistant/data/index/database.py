"""An actor's messages in a temporary SQLite database, with a full-text index."""

import json
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from agentcore_assistant.data.words import TOKENIZER, any_of, searchable
from agentcore_assistant.memory import Turn

# A file of another version is rebuilt from the events.
VERSION = 1
# A message's id is its conversation's number times this, plus its position. So the ids of
# neighbours differ by one. The user's messages are even, and each answer is the next id.
IDS_PER_CONVERSATION = 2**20
# Scoring takes time for each match, so a search leaves out its most common words past this.
MAX_MATCHES = 20_000
# A search may ask for a lower limit. That one never leaves it fewer words than this.
MIN_TERMS = 3

_SCHEMA = f"""
    -- A cold start copies the snapshot page by page, which takes twice as long at the default size.
    PRAGMA page_size = 16384;
    CREATE TABLE conversations (number INTEGER PRIMARY KEY, id TEXT UNIQUE, ended INTEGER);
    CREATE TABLE messages (id INTEGER PRIMARY KEY, turn TEXT, at REAL, text TEXT);
    CREATE INDEX messages_by_time ON messages (at);
    -- Spares a search from reading each match's text.
    CREATE INDEX times_by_id ON messages (id, at);
    CREATE VIRTUAL TABLE words USING fts5(text, content = '', {TOKENIZER});
    CREATE TABLE sync (at REAL);
    INSERT INTO sync VALUES (NULL);
    PRAGMA user_version = {VERSION};
"""
_SELECT = f"""
    SELECT messages.id, conversations.id, turn, at, text
    FROM messages JOIN conversations ON number = messages.id / {IDS_PER_CONVERSATION}
"""

Period = tuple[datetime, datetime]
END_OF_TIME = datetime(2200, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class PastMessage:
    """One side of an earlier turn. `id` holds only until its conversation is indexed again."""

    id: int
    conversation_id: str
    # `Turn.key`, which is None if another program wrote the events.
    turn_key: str | None
    at: datetime
    text: str = field(repr=False)

    @property
    def role(self) -> Literal["user", "assistant"]:
        return "assistant" if self.id % 2 else "user"


class MessageDatabase:
    """Safe to use from several threads. It lives on disk, so its size costs no memory."""

    def __init__(self, snapshot: Path | None = None) -> None:
        """Raises sqlite3.DatabaseError if the snapshot is damaged or of another version."""
        self._lock = threading.RLock()
        # SQLite deletes a database with no name even if the process is killed.
        self._connection = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._connection.close)
        if snapshot is None:
            self._connection.executescript(_SCHEMA)
            return
        with closing(sqlite3.connect(snapshot)) as source:
            source.backup(self._connection)
        if self._rows("PRAGMA user_version") != [(VERSION,)]:
            raise sqlite3.DatabaseError("The snapshot is of another version")
        self._rows("SELECT * FROM sync, conversations, messages, words('any') LIMIT 1")

    def write_snapshot(self, path: Path) -> None:
        """Write a file that holds nothing of what was deleted, not even its words."""
        with self._lock:
            self._rows("INSERT INTO words (words) VALUES ('optimize')")
            self._connection.execute("VACUUM INTO ?", [str(path)])

    @property
    def synced_at(self) -> datetime | None:
        """When it last matched Memory's events in full."""
        seconds = self._rows("SELECT max(at) FROM sync")[0][0]
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC)

    @synced_at.setter
    def synced_at(self, at: datetime | None) -> None:
        self._rows("UPDATE sync SET at = ?", at and at.timestamp())

    def conversations(self) -> dict[str, bool]:
        """Each conversation's id, and whether it was read from Memory after it had ended."""
        return {id: bool(ended) for id, ended in self._rows("SELECT id, ended FROM conversations")}

    def known(self, conversation_ids: Iterable[str | None]) -> set[str]:
        """Those of the conversations that it holds."""
        query = "SELECT id FROM conversations WHERE id IN (SELECT value FROM json_each(?))"
        return {id for (id,) in self._rows(query, json.dumps(list(conversation_ids)))}

    def add(self, conversation_id: str, turn: Turn) -> None:
        """Append a turn to its conversation, unless it is there already."""
        with self._transaction():
            first, last = self._register(conversation_id, ended=False)
            [(newest, copies)] = self._connection.execute(
                "SELECT max(id), sum(turn = ?) FROM messages WHERE id BETWEEN ? AND ?",
                [turn.key, first, last],
            )
            if not copies:
                self._insert(first if newest is None else (newest | 1) + 1, [turn])

    def replace(self, conversation_id: str, turns: Sequence[Turn], *, ended: bool) -> None:
        with self._transaction():
            first, last = self._register(conversation_id, ended=ended)
            self._delete("id BETWEEN ? AND ?", first, last)
            self._insert(first, turns[-IDS_PER_CONVERSATION // 2 :])

    def remove(self, conversation_id: str) -> None:
        with self._transaction():
            self._delete("id BETWEEN ? AND ?", *self._register(conversation_id, ended=False))
            self._connection.execute("DELETE FROM conversations WHERE id = ?", [conversation_id])

    def remove_before(self, moment: datetime) -> None:
        with self._transaction():
            self._delete("at < ?", moment.timestamp())

    def search(
        self,
        terms: Sequence[str],
        period: Period,
        limit: int,
        *,
        skip: range = range(0),
        max_matches: int = MAX_MATCHES,
    ) -> dict[int, float]:
        """The ids of the messages that match best, in order, each with its BM25 score."""
        if not (rare := self._rarest(terms, max_matches)):
            return {}
        return dict(
            self._rows(
                "SELECT words.rowid, -bm25(words) AS score FROM words(?)"
                " CROSS JOIN messages INDEXED BY times_by_id ON id = words.rowid"
                " WHERE at BETWEEN ? AND ? AND NOT (id >= ? AND id < ?)"
                " ORDER BY score DESC, at DESC LIMIT ?",
                any_of(rare),
                *map(datetime.timestamp, period),
                skip.start,
                skip.stop,
                limit,
            )
        )

    def ids_from(self, conversation_id: str, turn: Turn) -> range:
        """The ids of a turn's messages and of all later ones in its conversation."""
        [(first,)] = self._rows(
            "SELECT min(messages.id) FROM conversations JOIN messages"
            " ON messages.id >= number * ?1 AND messages.id < (number + 1) * ?1"
            " WHERE conversations.id = ?2"
            " AND (at > ?3 OR turn IS ?4 AND (turn NOTNULL OR at = ?3))",
            IDS_PER_CONVERSATION,
            conversation_id,
            turn.at.timestamp(),
            turn.key,
        )
        if first is None:
            return range(0)
        return range(first, (first // IDS_PER_CONVERSATION + 1) * IDS_PER_CONVERSATION)

    def get(self, ids: Iterable[int]) -> dict[int, PastMessage]:
        found = self._select(
            "WHERE messages.id IN (SELECT value FROM json_each(?))", json.dumps(list(ids))
        )
        return {message.id: message for message in found}

    def during(
        self, period: Period, limit: int, *, skip: int = 0, newest_first: bool = False
    ) -> list[PastMessage]:
        order = "DESC" if newest_first else "ASC"
        return self._select(
            f"WHERE at BETWEEN ? AND ? ORDER BY at {order}, messages.id {order} LIMIT ? OFFSET ?",
            *map(datetime.timestamp, period),
            limit,
            skip,
        )

    def _rarest(self, terms: Sequence[str], max_matches: int) -> list[str]:
        count = f"SELECT count(*) FROM (SELECT 1 FROM words(?) LIMIT {MAX_MATCHES})"
        counts = {term: self._rows(count, any_of([term]))[0][0] for term in terms}
        chosen: list[str] = []
        matches = 0
        for term in sorted(filter(counts.get, counts), key=counts.__getitem__):
            matches += counts[term]
            if matches <= (MAX_MATCHES if len(chosen) < MIN_TERMS else max_matches):
                chosen.append(term)
        return chosen

    def _register(self, conversation_id: str, *, ended: bool) -> tuple[int, int]:
        """Note the conversation, and return the lowest and highest id for its messages."""
        execute = self._connection.execute
        execute("INSERT OR IGNORE INTO conversations (id) VALUES (?)", [conversation_id])
        execute("UPDATE conversations SET ended = ? WHERE id = ?", [ended, conversation_id])
        [(number,)] = execute("SELECT number FROM conversations WHERE id = ?", [conversation_id])
        return number * IDS_PER_CONVERSATION, (number + 1) * IDS_PER_CONVERSATION - 1

    def _insert(self, first_id: int, turns: Iterable[Turn]) -> None:
        sides = [(turn, text) for turn in turns for text in (turn.user, turn.assistant)]
        # SQLite refuses half of a surrogate pair, which JSON can carry.
        rows = [
            (id, turn.key, turn.at.timestamp(), text.encode(errors="replace").decode())
            for id, (turn, text) in enumerate(sides, first_id)
            if text.strip()
        ]
        self._connection.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        self._connection.executemany(
            "INSERT INTO words (rowid, text) VALUES (?, ?)",
            ((id, searchable(text)) for id, _, _, text in rows),
        )

    def _delete(self, condition: str, *values: float) -> None:
        # The index keeps no text of its own, so it must be told which words to remove.
        found = self._connection.execute(f"SELECT id, text FROM messages WHERE {condition}", values)
        self._connection.executemany(
            "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)",
            ((id, searchable(text)) for id, text in found),
        )
        self._connection.execute(f"DELETE FROM messages WHERE {condition}", values)

    def _select(self, clauses: str, *values: object) -> list[PastMessage]:
        return [
            PastMessage(id, conversation_id, key, datetime.fromtimestamp(at, UTC), text)
            for id, conversation_id, key, at, text in self._rows(_SELECT + clauses, *values)
        ]

    def _rows(self, statement: str, *values: object) -> list[Any]:
        with self._transaction():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._connection:
            yield
