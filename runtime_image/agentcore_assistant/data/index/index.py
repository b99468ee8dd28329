"""Loads the message index, adds turns to it, and keeps it in step with Memory's events."""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from agentcore_assistant.data.index.database import MessageDatabase
from agentcore_assistant.data.index.journal import Journal, LastRecall, SavedPreferences
from agentcore_assistant.data.index.objects import IndexChanged, IndexObjects
from agentcore_assistant.data.pace import EVENT_READS, Pace
from agentcore_assistant.memory import Listing, MemoryClient, Turn

# A conversation that has been quiet for this long is not read from Memory again.
SYNC_INTERVAL = timedelta(days=1)
MAX_JOURNAL_TURNS = 50
_READERS = 16


@dataclass
class _LocalCopy:
    database: MessageDatabase
    journal: Journal
    snapshot_etag: str | None
    journal_etag: str | None
    # Counts changes that the journal does not hold, and how many of them the snapshot does.
    changes: int = 0
    saved_changes: int = 0
    # Every turn that this process has added.
    added: list[tuple[str, Turn]] = field(default_factory=list)
    # Held while `added` and the database are changed together.
    changing: threading.Lock = field(default_factory=threading.Lock)


class IndexCache:
    """Holds a loaded index between turns, each of which brings credentials of its own."""

    def __init__(self) -> None:
        self.copy: _LocalCopy | None = None
        self.transferring = threading.RLock()
        self.syncing = threading.Lock()


class MessageIndex:
    """A snapshot of the database and a journal of later turns, both in the bucket."""

    def __init__(
        self,
        objects: IndexObjects,
        memory: MemoryClient,
        pace: Pace,
        retention: timedelta,
        cache: IndexCache,
    ) -> None:
        self.retention = retention
        self._objects = objects
        self._memory = memory
        self._pace = pace
        self._cache = cache

    @property
    def is_loaded(self) -> bool:
        return self._cache.copy is not None

    @property
    def journal(self) -> Journal:
        """An empty one, unless the index is loaded."""
        copy = self._cache.copy
        return copy.journal if copy else Journal()

    @contextmanager
    def database(self) -> Iterator[MessageDatabase]:
        """The database, for reading. If it proves damaged it is emptied, for `sync` to fill."""
        copy = self._copy()
        with self._checking(copy):
            yield copy.database

    def load(self) -> None:
        """Download the index, unless the loaded one is current. A damaged one loads as empty."""
        cache = self._cache
        # A write under way finds out by itself whether the loaded copy is current.
        if not cache.transferring.acquire(blocking=cache.copy is None):
            return
        try:
            if copy := cache.copy:
                etag = self._objects.download("journal", BytesIO(), unless=copy.journal_etag)
                if etag == copy.journal_etag:
                    return
                cache.copy = None
            cache.copy = self._download()
        finally:
            cache.transferring.release()

    def add(self, conversation_id: str, turn: Turn, recall: LastRecall) -> None:
        """Make a turn searchable, and save it."""
        with self._cache.transferring:
            try:
                self._add(conversation_id, turn, recall)
            except IndexChanged:
                # The records in `recall` may be what the other process has just removed.
                self._add(conversation_id, turn, LastRecall())

    def save_preferences(self, preferences: SavedPreferences) -> None:
        with self._cache.transferring:
            self._save_journal(self._copy(), preferences=preferences)

    def is_behind(self, conversations: Listing[str]) -> bool:
        """Whether it was never filled, or lacks a conversation that has been listed so far."""
        with self.database() as database:
            known = database.conversations().keys()
            return database.synced_at is None or not known >= set(conversations.items)

    def drop_unlisted(self, conversations: Listing[str]) -> None:
        """Drop what has expired or was deleted, if the listing is complete. Makes no request."""
        copy = self._copy()
        with self._checking(copy):
            gone = copy.database.conversations().keys() - conversations.items
            for conversation_id in gone if conversations.complete else ():
                copy.database.remove(conversation_id)
                copy.changes += 1

    def sync(self, now: datetime, conversations: Listing[str] | None = None) -> None:
        """Read what Memory has and the index may lack, and drop what is deleted or expired.

        Each conversation is searchable as soon as it is read. Nothing is saved.
        """
        listing = conversations or self._memory.list_conversations()
        copy = self._copy()
        with self._checking(copy), self._cache.syncing:
            database, added = copy.database, len(copy.added)
            known = database.conversations()
            self._read_all(copy, (id for id in listing if not known.get(id)), now)
            active = {conversation_id for conversation_id, _ in copy.added[added:]}
            for conversation_id in known.keys() - listing.items - active:
                database.remove(conversation_id)
            database.remove_before(now - self.retention)
            database.synced_at = now
            copy.changes += 1

    def maintain(self, now: datetime) -> None:
        """Sync once a day, and write a new snapshot if one is due. Usually makes no request."""
        with self.database() as database, self._cache.syncing:
            synced_at = database.synced_at
        if synced_at is None or now - synced_at > SYNC_INTERVAL:
            self.sync(now)
        with self._cache.transferring:
            copy = self._copy()
            if copy.changes != copy.saved_changes or len(copy.journal.turns) > MAX_JOURNAL_TURNS:
                self._save_snapshot(copy)

    def reindex(self, conversation_ids: Collection[str], now: datetime) -> None:
        """Read these conversations from Memory again, after their events were changed.

        Afterwards no stored version of the index holds their old text, or any record.
        """
        with self._cache.transferring:
            self.load()
            copy = self._copy()
            for conversation_id in conversation_ids:
                copy.database.remove(conversation_id)
            synced_at = copy.database.synced_at
            # If a read fails, the next turn must fill the gap.
            copy.journal, copy.database.synced_at = Journal(), None
            try:
                if synced_at is None:
                    self.sync(now)
                else:
                    with self._checking(copy), self._cache.syncing:
                        self._read_all(copy, conversation_ids, now)
                        copy.database.synced_at = synced_at
            finally:
                self._save_snapshot(copy)

    def erase(self) -> Iterator[int]:
        """Delete every version, yielding counts on the way."""
        self._cache.copy = None
        return self._objects.erase()

    def _copy(self) -> _LocalCopy:
        while (copy := self._cache.copy) is None:
            self.load()
        return copy

    def _download(self) -> _LocalCopy:
        text = BytesIO()
        with TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
            journal_etag = pool.submit(self._objects.download, "journal", text)
            path = Path(folder, "snapshot")
            with path.open("wb") as file:
                snapshot_etag = self._objects.download("snapshot", file)
            copy = _LocalCopy(MessageDatabase(), Journal(), snapshot_etag, journal_etag.result())
            with suppress(sqlite3.DatabaseError):
                copy.database = MessageDatabase(path)
        try:
            copy.journal = Journal.model_validate_json(text.getvalue())
        except ValidationError:
            copy.database.synced_at = None
        for conversation_id, turn in copy.journal.turns:
            copy.database.add(conversation_id, turn)
        return copy

    def _read_all(self, copy: _LocalCopy, conversation_ids: Iterable[str], now: datetime) -> None:
        with ThreadPoolExecutor(_READERS) as pool:
            reads = []
            for conversation_id in conversation_ids:
                self._pace.wait(EVENT_READS)
                reads.append(pool.submit(self._read, copy, conversation_id, now))
            for read in reads:
                read.result()

    def _read(self, copy: _LocalCopy, conversation_id: str, now: datetime) -> None:
        added = len(copy.added)
        turns = self._memory.restore(conversation_id)
        ended = bool(turns) and turns[-1].at < now - SYNC_INTERVAL
        with copy.changing:
            copy.database.replace(conversation_id, turns, ended=ended)
            # A turn that was recorded during the read may be missing from it.
            for later in copy.added[added:]:
                copy.database.add(*later)

    def _add(self, conversation_id: str, turn: Turn, recall: LastRecall) -> None:
        copy, entry = self._copy(), (conversation_id, turn)
        with self._checking(copy), copy.changing:
            copy.database.add(*entry)
            copy.added.append(entry)
        self._save_journal(copy, turns=(*copy.journal.turns, entry), last_recall=recall)

    def _save_snapshot(self, copy: _LocalCopy) -> None:
        with self._checking(copy), TemporaryDirectory() as folder:
            path = Path(folder, "snapshot")
            changes = copy.changes
            copy.database.write_snapshot(path)
            with path.open("rb") as file:
                copy.snapshot_etag = self._objects.upload("snapshot", file, copy.snapshot_etag)
            copy.saved_changes = changes
        self._save_journal(copy, snapshot=copy.snapshot_etag, turns=())
        for _ in self._objects.erase(keep_current=True):
            pass

    def _save_journal(self, copy: _LocalCopy, **changes: object) -> None:
        copy.journal = copy.journal.model_copy(update=changes)
        content = BytesIO(copy.journal.model_dump_json().encode())
        with self._checking(copy):
            copy.journal_etag = self._objects.upload("journal", content, copy.journal_etag)

    @contextmanager
    def _checking(self, copy: _LocalCopy) -> Iterator[None]:
        """Drop the loaded copy if it proves outdated or damaged."""
        try:
            yield
        except IndexChanged:
            self._cache.copy = None
            raise
        except sqlite3.DatabaseError:
            etags = copy.snapshot_etag, copy.journal_etag
            self._cache.copy = _LocalCopy(MessageDatabase(), Journal(), *etags)
            raise
