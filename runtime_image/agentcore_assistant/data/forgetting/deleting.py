"""Deletes chosen passages from where they are stored, and from every copy made of them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from agentcore_assistant.data.deletions import LISTING_LAG, ChosenPassages, PendingDeletions
from agentcore_assistant.data.forgetting import items
from agentcore_assistant.data.forgetting.candidates import complete_until, other_items
from agentcore_assistant.data.forgetting.events import by_turn, replace_event, with_texts
from agentcore_assistant.data.forgetting.items import (
    Candidates,
    Edits,
    File,
    Item,
    Passage,
    PastTurn,
    ProfileField,
    edited,
)
from agentcore_assistant.data.forgetting.late_records import (
    expect_late_records,
    sweep_late_records,
    with_held_turns,
)
from agentcore_assistant.data.forgetting.records import check_rewritings, edit_records, rests_of
from agentcore_assistant.data.forgetting.undeleted import retry_deletion
from agentcore_assistant.data.notes import Note, Revision
from agentcore_assistant.data.progress import progress_key
from agentcore_assistant.data.reminders import Reminder
from agentcore_assistant.data.rows import Refused
from agentcore_assistant.memory import Event, Filter, Record
from agentcore_assistant.memory.events import TURN

if TYPE_CHECKING:
    from agentcore_assistant.data.actor import ActorData

# The stored copies of a turn that must go, and what takes their place.
_EventChange = tuple[list[Event], Event | None]


def delete_passages(
    data: "ActorData", candidates: Candidates, edits: Edits, now: datetime
) -> list[tuple[Item, Passage]]:
    """Delete or rewrite exactly these passages, and return them.

    Once anything has changed, an interruption leaves the rest to `sweep`.
    """
    found = {p.id: (item, p) for item in candidates.items for p in item.passages if p.id in edits}
    if unknown := sorted(edits.keys() - found.keys()):
        raise Refused(f"Nothing was deleted, as these ids name nothing: {', '.join(unknown)}")
    having = _having(candidates.items, edits)
    turns = [item.source for item in having if isinstance(item.source, PastTurn)]
    turns += _source_photo_turn(data, having, edits)
    records, pending = _records_of(having), data.pinned().deletions
    check_rewritings(records, edits, pending.edits)
    chosen = ChosenPassages(
        edits=dict(edits),
        turns=tuple((turn.conversation_id, turn.key) for turn in turns),
        newest_record_at=max(filter(None, (r.created_at for r in records)), default=None),
        holds_turns=bool(records),
    )
    changes = _event_changes(data, chosen)

    # Saved before the messages go, since afterwards nothing would show that it is needed.
    events = [copies[0] for copies, _ in changes]
    rests = rests_of(records, edits)
    if late := expect_late_records(data, pending, candidates, events, records, rests, now):
        data.deletions.save_late(late)
    data.progress.purge({progress_key(candidates.turn_id), *(turn.key for turn in turns)})
    data.deletions.begin(chosen, now)
    _carry_out(data, chosen, having, changes, replace(pending, late=late), now)
    return list(found.values())


def sweep(data: "ActorData") -> bool:
    """Go on with the pending deletions. True when none is left."""
    now, pending = data.clock.now(), data.migrated().deletions
    undone = ((key, row) for key, row in pending.deleted.items() if not row.done)
    steps = [
        *(partial(retry_deletion, data, key, row) for key, row in undone),
        *(partial(_resume, data, chosen) for chosen in pending.unfinished),
        partial(sweep_late_records, data),
    ]
    # Every step runs even if one raises, since Memory may refuse that one for good.
    with ExitStack() as stack:
        for step in reversed(steps):
            stack.callback(step, now)
    return not data.pinned().deletions.need_sweep


def delete_listed(data: "ActorData", records: Sequence[Record]) -> None:
    """Delete whole records or notes, as `ActorData.known` gives them. No model is needed."""
    now, ids = data.clock.now(), {record.id for record in records}
    data.unrecorded.flush()
    data.messages.sync(now)
    extracted = [record for record in records if record.kind != "note"]
    if said := [record.at for record in extracted if record.at != record.created_at]:
        data.deletions.keep_sources(max(said), now)
    chosen = list(map(items.record_item, extracted))
    chosen += (items.note_item(note) for note in data.notes.all() if note.id in ids)
    recent = data.memory.records(filters=[Filter.after(now - LISTING_LAG)])
    edits = {passage.id: "" for item in chosen for passage in item.passages}
    delete_passages(data, Candidates([chosen], (), complete_until(recent, now)), edits, now)


def _resume(data: "ActorData", chosen: ChosenPassages, now: datetime) -> None:
    if chosen.newest_record_at and now - chosen.newest_record_at < LISTING_LAG:
        return  # A search found that record, and the listing below would miss it.
    data.deletions.begin(chosen, now)  # Its row must not expire.
    data.notes.finish_copies()
    pinned = data.pinned()
    records = pinned.deletions.filter(r for r in data.memory.own_records() if r.kind != "note")
    stored = [*map(items.record_item, records), *other_items(data, pinned.profile)]
    having, changes = _having(stored, chosen.edits), _event_changes(data, chosen)
    _carry_out(data, chosen, having, changes, pinned.deletions, now)


def _having(stored: Sequence[Item], edits: Edits) -> list[Item]:
    return [item for item in stored if any(passage.id in edits for passage in item.passages)]


def _source_photo_turn(data: "ActorData", having: Sequence[Item], edits: Edits) -> list[PastTurn]:
    """If an answer stated the fact first, the model may have read it in the last photo."""
    said = (
        (item.source, passage.part)
        for item in having
        for passage in item.passages
        if isinstance(item.source, PastTurn) and passage.id in edits
    )
    first, role = min(said, key=lambda pair: pair[0].at, default=(None, ""))
    if first and role == "assistant" and (key := data.media.last_turn_with_photos(first.at)):
        return [replace(first, key=key)]
    return []


def _records_of(found: Sequence[Item]) -> list[Record]:
    records = (item.source for item in found if isinstance(item.source, Record))
    return sorted(records, key=lambda record: record.id)


def _event_changes(data: "ActorData", chosen: ChosenPassages) -> list[_EventChange]:
    changes = []
    for conversation_id in dict(chosen.turns):
        for copies in by_turn(data.memory.events(conversation_id)):
            if old := [event for event in copies if _edited_event(event, chosen.edits) != event]:
                # An earlier attempt may have written the edited copy already.
                new = _edited_event(old[0], chosen.edits) if old == copies else None
                changes.append((old, new))
    return changes


def _carry_out(
    data: "ActorData",
    chosen: ChosenPassages,
    having: Sequence[Item],
    changes: Sequence[_EventChange],
    pending: PendingDeletions,
    now: datetime,
) -> None:
    """Every step can be repeated, since an id names nothing once its passage has gone."""
    late, was_holding = pending.late, any(earlier.holds_turns for earlier in pending.unfinished)
    if was_holding:
        late = with_held_turns(late, now)
        data.deletions.save_late(late)
    try:
        _edit_waiting_turns(data, chosen.edits)
        # With every pending edit, since a listing will not show the new records for minutes.
        edit_records(data, _records_of(having), pending.edits | chosen.edits, late, now)
        if was_holding:  # Memory may refuse a later step for good.
            data.deletions.begin(chosen.model_copy(update={"holds_turns": False}), now)
        for copies, new in changes:
            replace_event(data, copies, new, extract=False)
        data.media.delete_photos([key for _, key in chosen.turns])
        for item in having:
            _edit_other(data, item, chosen.edits)
    except ValueError:  # A replacement breaks a rule, and would do so every time.
        data.deletions.end(chosen)
        raise
    finally:
        data.messages.reindex(dict(chosen.turns), now)
    data.deletions.end(chosen)


def _edit_waiting_turns(data: "ActorData", edits: Edits) -> None:
    for row in data.unrecorded.all():
        if (event := _edited_event(row.event, edits)) is None:
            data.unrecorded.delete(row.turn_id)
        elif event != row.event:
            data.unrecorded.add(row.turn_id, event)


def _edited_event(event: Event, edits: Edits) -> Event | None:
    turn = event.conversation_id, event.metadata.get(TURN)
    return with_texts(event, lambda m: edited(items.message_place(*turn, m.role), m.text, edits))


def _edit_other(data: "ActorData", item: Item, edits: Edits) -> None:
    first = item.passages[0]
    # The name of a note or a file, the text of a reminder, or the value of a field.
    head = edits.get(first.id, first.text)
    match item.source:
        case Note() as note:
            revisions = [rest for old in note.revisions if (rest := _revision(note, old, edits))]
            data.notes.rewrite(note, head, revisions if head else [])
        case File() as file:
            _edit_file(data, file, head, edits)
        case Reminder() as reminder if head:
            texts = {p.part: edits.get(p.id, p.text) or None for p in item.passages}
            data.reminders.put(Reminder.model_validate(dict(reminder) | texts))
        case Reminder() as reminder:
            data.reminders.cancel(reminder.id)
        case ProfileField(name):
            data.profile.update(**{name: head})


def _edit_file(data: "ActorData", file: File, name: str, edits: Edits) -> None:
    """The present text is written anew, and every version that holds a chosen passage goes."""
    for version, text in file.versions:
        rest = edited(items.file_place(file), text, edits)
        if name and version.is_current and (name, rest) != (file.name, text):
            name = data.files.write(name, rest)
        if rest != text:
            data.files.erase_version(version)
    if name != file.name:
        data.files.erase_file(file.name)


def _revision(note: Note, revision: Revision, edits: Edits) -> Revision | None:
    def stays(key: str, value: object) -> bool:
        return items.value_passage(note, revision, key, value).id not in edits

    metadata: dict[str, Any] = {}
    for key, value in revision.metadata.items():
        if not isinstance(value, tuple):
            metadata |= {key: value} if stays(key, value) else {}
        elif rest := tuple(one for one in value if stays(key, one)):
            metadata[key] = rest
    text = edited(items.revision_place(note, revision), revision.text, edits).strip()
    if (text, metadata) == (revision.text, revision.metadata):
        return revision
    return Revision(text=text, metadata=metadata, at=revision.at) if text or metadata else None
