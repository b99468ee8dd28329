"""One actor's memory, messages, notes, profile, files and reminders."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from agentcore_assistant.aws import Aws
from agentcore_assistant.clock import SYSTEM_CLOCK, Clock
from agentcore_assistant.data.deletions import Deletions, PendingDeletions
from agentcore_assistant.data.erase import erase_in_steps
from agentcore_assistant.data.files import Files
from agentcore_assistant.data.forgetting.version1 import migrate
from agentcore_assistant.data.index import IndexCache, IndexObjects, MessageIndex
from agentcore_assistant.data.media import Media
from agentcore_assistant.data.members import Members
from agentcore_assistant.data.notes import Notes
from agentcore_assistant.data.ownership import OWNER, Editor
from agentcore_assistant.data.pace import Pace
from agentcore_assistant.data.profile import Profile, ProfileStore
from agentcore_assistant.data.progress import ProgressStore
from agentcore_assistant.data.reminders import Reminders
from agentcore_assistant.data.rows import PINNED, PROFILE, Rows, parsed
from agentcore_assistant.data.search import search
from agentcore_assistant.data.unrecorded import UnrecordedTurns
from agentcore_assistant.memory import Filter, MemoryClient, Record
from agentcore_assistant.settings.actor_role import ANY_ACTOR_ID
from agentcore_assistant.settings.data import DataSettings
from agentcore_assistant.settings.memory import MemorySettings, Variables
from agentcore_assistant.table import Table


@dataclass(frozen=True)
class Pinned:
    """What every turn needs from the table. The profile has its defaults filled in."""

    profile: Profile = field(default_factory=Profile)
    deletions: PendingDeletions = field(default_factory=PendingDeletions)
    members: Members = field(default_factory=Members)


class ActorData:
    """Makes no request until it is asked something, so build one for each turn."""

    def __init__(
        self,
        aws: Aws,
        actor_id: str,
        memory: MemorySettings,
        data: DataSettings,
        clock: Clock = SYSTEM_CLOCK,
        *,
        index_cache: IndexCache | None = None,
        variables: Variables | None = None,
        editor: Editor = OWNER,
    ) -> None:
        if not re.fullmatch(ANY_ACTOR_ID, actor_id):
            raise ValueError(f"{actor_id!r} is not an actor id: it must match {ANY_ACTOR_ID}")
        self.actor_id = actor_id
        self.clock = clock
        self.editor = editor
        self.pace = Pace(clock)
        self.rows = Rows(Table(aws, data.table_name), actor_id)
        client = aws.client("bedrock-agentcore", read_seconds=5)
        self.memory = MemoryClient(memory, client, actor_id, variables=variables, sleep=clock.sleep)
        self.messages = MessageIndex(
            IndexObjects(aws, data.bucket_name, actor_id),
            self.memory,
            self.pace,
            timedelta(days=data.message_days),
            index_cache or IndexCache(),
        )
        self.profile = ProfileStore(self.rows, data.time_zone)
        self.deletions = Deletions(self.rows, self.memory)
        self.notes = Notes(self.rows, self.memory, self.deletions, clock, editor)
        self.files = Files(aws, data.bucket_name, actor_id, self.rows, editor)
        self.media = Media(aws, data.bucket_name, actor_id)
        self.reminders = Reminders(self.rows, clock, editor)
        self.progress = ProgressStore(self.rows, clock)
        self.unrecorded = UnrecordedTurns(self.rows, self.memory, self.messages, self.pace, clock)

    def pinned(self) -> Pinned:
        items = dict(self.rows.items(PINNED))
        profile = parsed(items.pop(PROFILE, {}), Profile) or Profile()
        profile = self.profile.with_defaults(profile)
        return Pinned(profile, PendingDeletions.from_rows(items), Members(items))

    def migrated(self) -> Pinned:
        """The same, after deleting what format version 1 had only hidden."""
        pinned = self.pinned()
        if not pinned.deletions.need_migration:
            return pinned
        migrate(self)
        return self.pinned()

    def search(self, query: str, filters: Sequence[Filter] = (), limit: int = 20) -> list[Record]:
        """Matching notes, then other records. Without a query, the newest that pass the filters."""
        pinned = self.migrated()
        found = search(self.memory, self.notes, pinned.deletions, query, filters)
        return pinned.members.attributed(found[:limit])

    def known(self) -> list[Record]:
        """Every note, then every other record of the actor's own, oldest first."""
        pinned = self.migrated()
        others = (record for record in self.memory.own_records() if record.kind != "note")
        extracted = sorted(pinned.deletions.filter(others), key=lambda record: record.at)
        return [note.as_record() for note in self.notes.all()] + pinned.members.attributed(
            extracted
        )

    def is_empty(self) -> bool:
        memory = self.memory
        kept = any(self.rows.items()) or memory.conversations() or self.files.all()
        return not (kept or any(memory.own_records()))

    def erase(
        self,
        should_stop: Callable[[], bool] = lambda: False,
        progress: Callable[[int], object] | None = None,
    ) -> bool:
        """Delete everything. Returns False if it was stopped first. Another call resumes."""
        for count in erase_in_steps(self):
            if progress:
                progress(count)
            if should_stop():
                return False
        return True
