"""Deletes extracted records, and watches those that Memory does not let go of at once.

Consolidation can merge such a record into a new one, which has another id. So a new record in its
namespace is hidden until a later listing shows that the old one is still there. If that has gone,
the hidden records are dealt with as late ones.
"""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from agentcore_assistant.data.deletions import LISTING_LAG, DeletedRecords, LateRecords
from agentcore_assistant.memory import Record

if TYPE_CHECKING:
    from agentcore_assistant.data.actor import ActorData

# No turn that is older than this is sent to extraction again.
OLDEST_EXTRACTED = timedelta(days=1)
_DELETION_TIMEOUT = timedelta(hours=1)


def delete_extracted(
    data: "ActorData",
    records: Iterable[Record],
    now: datetime,
    *,
    kept_ids: Collection[str] = (),
    late: LateRecords | None = None,
) -> None:
    """`kept_ids` were just written in place of the records. `late` is what found them."""
    namespaces = {record.id: record.namespace for record in records}
    merges = LateRecords(
        created_after=now,
        said_from=late.said_from if late else now - OLDEST_EXTRACTED,
        said_until=None,
        namespaces=frozenset(namespaces.values()),
        kept_ids=frozenset(kept_ids),
        # Consolidation skips what a hidden record says, so its turns are extracted once it is gone.
        extracted_until=late.extracted_until if late else {},
        deleted=late.deleted if late else frozenset(),
        ends_at=now,
    )
    done = False
    try:
        done = data.deletions.delete_records(namespaces, now, merges)
    finally:
        if not (done or late):
            # Hold new turns back, or their records would be deleted with all merged into them.
            data.deletions.save_late(merges.added_to(data.pinned().deletions.late, now))


def retry_deletion(data: "ActorData", key: str, row: DeletedRecords, now: datetime) -> None:
    """Raises if Memory refuses. The records then stay hidden, for however long that lasts."""
    left = set(row.namespaces)
    try:
        left = data.memory.delete_records(row.namespaces, wait=False)
    finally:
        # Only a listing tells a record that is gone from one that Memory has refused.
        can_tell = not left or now - row.at >= LISTING_LAG
        just_deleted = row.namespaces.keys() - left
        if left and can_tell:
            left &= {record.id for record in data.memory.own_records()}
        if row.merges and can_tell:
            gone = frozenset(row.namespaces.keys() - left)
            if newly_gone := gone - row.gone:
                # A record that was still there to delete has not been merged so far.
                vanished = newly_gone - just_deleted
                namespaces = frozenset(row.namespaces[id] for id in vanished or newly_gone)
                since = row.merges.created_after if vanished else now
                late = row.merges.model_copy(
                    update={"namespaces": namespaces, "created_after": since}
                )
                data.deletions.save_late(late.added_to(data.pinned().deletions.late, now))
            merges = row.merges.model_copy(update={"created_after": now - LISTING_LAG})
            row = row.model_copy(update={"merges": merges, "gone": gone})
        data.deletions.save(key, row, now, done=not left)
    if left and now - row.at > _DELETION_TIMEOUT:
        raise OSError(f"Memory still has {len(left)} records that it was told to delete")
