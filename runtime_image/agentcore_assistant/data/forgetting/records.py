"""Changes extracted records. What is left of one is written anew, and the old one is deleted."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from agentcore_assistant.data.deletions import LateRecords
from agentcore_assistant.data.forgetting import items
from agentcore_assistant.data.forgetting.items import STATEMENTS, Edits, edited
from agentcore_assistant.data.forgetting.undeleted import delete_extracted
from agentcore_assistant.data.rows import Refused
from agentcore_assistant.ids import digest
from agentcore_assistant.memory import NewRecord, Record
from agentcore_assistant.memory.metadata import fitting

if TYPE_CHECKING:
    from agentcore_assistant.data.actor import ActorData


def check_rewritings(records: Sequence[Record], edits: Edits, earlier: Edits) -> None:
    """Refuse a new text that cannot be stored, or that conflicts with an unfinished deletion's."""
    ids = (items.record_item(r).passages[0].id for r in records if r.kind in STATEMENTS)
    for id in filter(edits.get, ids):
        NewRecord(edits[id]).to_request(keys=())
        # Each of two texts could keep what the other leaves out.
        if earlier.get(id, edits[id]) != edits[id]:
            raise Refused(
                "Nothing was deleted, as an earlier deletion is still changing the same record."
                " Ask again in ten minutes"
            )


def edit_records(
    data: "ActorData",
    records: Sequence[Record],
    edits: Edits,
    late: LateRecords | None,
    now: datetime,
) -> None:
    """Write what is left of the records, and delete them."""
    rests = rests_of(records, edits)
    token = digest(*(record.id for record in records), *(rest.text for rest in rests))
    written = write_records(data, rests, token, now)
    if late and written:
        data.deletions.save_late(late.having_written(written, now))
    delete_extracted(data, records, now, kept_ids=[record.id for record in written])


def rests_of(records: Sequence[Record], edits: Edits) -> list[Record]:
    """What is left of each record, without the metadata that was inferred from the whole."""
    return [
        replace(record, text=text, content=text, metadata=record.speaker_only)
        for record in records
        if (text := _rest_of(record, edits))
    ]


def write_records(
    data: "ActorData", records: Sequence[Record], token: str, now: datetime
) -> list[Record]:
    """Write a copy of each record, and return the copies."""
    memory, keys = data.memory, data.memory.settings.keys
    new = [
        NewRecord(r.content, r.kind, fitting(keys, r.metadata), r.at, r.conversation_id)
        for r in records
    ]
    return [
        replace(r, id=id, namespace=memory.namespace_for(r.kind, r.conversation_id), created_at=now)
        for r, id in zip(records, memory.create_records(new, token=token), strict=True)
    ]


def _rest_of(record: Record, edits: Edits) -> str:
    if record.kind in STATEMENTS:
        return edits[items.record_item(record).passages[0].id]
    return edited(items.record_place(record), record.text, edits).strip()
