import io
import json
from datetime import timedelta
from pathlib import Path

import pytest
from botocore.exceptions import ClientError
from hypothesis import given
from hypothesis import strategies as st

from agentcore_assistant.data.archive import (
    DamagedArchive,
    Importer,
    check,
    export_lines,
    read_entries,
)
from agentcore_assistant.data.archive.entries import EventEntry, NoteEntry, RecordEntry
from agentcore_assistant.data.notes import Note
from agentcore_assistant.memory import PartialFailure
from agentcore_assistant.settings.memory import MemorySettings, Namespace
from tests.support.actors import KEYS, NAMESPACES, Stores, fill, texts

# Written by the first release. Every later one must read it as it is.
FIRST = (Path(__file__).parent / "archive-v1.jsonl").read_bytes()
LINES = FIRST.splitlines(keepends=True)
MEMORY = MemorySettings(id="any", namespaces=NAMESPACES, keys=KEYS)


def load(data, archive, **options):
    importer = Importer(data, **options)
    importer.run(line.entry for line in read_entries(io.BytesIO(archive)))
    return importer.outcomes


def contents(data):
    """An actor's entries, without what an import is expected to change."""
    entries = [json.loads(line) for line in export_lines([data])][2:]
    for entry in entries:
        if entry["type"] == "record":
            del entry["at"]
    return sorted(json.dumps(entry, sort_keys=True) for entry in entries)


@pytest.fixture
def archive(data):
    fill(data)
    return b"".join(export_lines([data]))


@pytest.fixture
def target(cloud, clock):
    moved = [Namespace(kind=old.kind, template="/new" + old.template) for old in NAMESPACES]
    return Stores(cloud, clock, "second", namespaces=tuple(moved))


def test_a_restore_gives_another_actor_in_another_memory_the_same_data(data, archive, target):
    load(target.of("u2"), archive)

    assert contents(target.of("u2")) == contents(data)
    assert {line.entry.type for line in read_entries(io.BytesIO(archive))} == {
        *("event", "record", "note", "profile", "file", "reminder")
    }


def test_a_turn_that_waits_for_memory_is_exported_once(data, target):
    for turn_id in ("seemed to fail", "refused"):
        data.unrecorded.add(turn_id, data.memory.turn_event("c", turn_id, turn_id, "Noted"))
    data.memory.record_turn("c", "seemed to fail", "seemed to fail", "Noted")

    load(target.of("u2"), b"".join(export_lines([data])))

    restored = target.of("u2").memory.events("c")
    assert sorted(event.messages[0].text for event in restored) == ["refused", "seemed to fail"]


def test_the_first_releases_format_is_read(data):
    load(data, FIRST)

    assert texts(data.known()) == [
        "북쪽 화단: Full (plants: 깻잎; area: 2.5)\nEarlier, 2026-12-01: Sown",
        "Has clay soil",
        "Sowed kale.",
    ]
    assert data.known()[1].metadata == {"section": "북쪽"}
    assert data.reminders.get("0123abcd").describe() == "every Sat at 08:00 (Asia/Seoul)"


def test_words_said_again_later_keep_their_later_date(data, clock):
    diet = {300: "Is vegetarian", 100: "Eats meat", 10: "Is vegetarian"}
    entries = [
        RecordEntry(kind="fact", content=text, at=clock.now() - timedelta(days))
        for days, text in diet.items()
    ]
    Importer(data).run(entries)
    Importer(data).run(entries)
    assert texts(data.known()) == list(diet.values())


def conversations(clock):
    said = [{"conversational": {"role": "USER", "content": {"text": "Hello"}}}]
    return [
        EventEntry(conversation_id=f"c{n // 8}", at=clock.now() - timedelta(1, -n), payload=said)
        for n in range(40)
    ]


def test_a_restore_does_not_wait_out_each_conversations_quota_in_turn(data, clock, monkeypatch):
    now = [clock.time()]
    monkeypatch.setattr(clock, "time", lambda: sum(now))
    monkeypatch.setattr(clock, "sleep", now.append)
    Importer(data).run(conversations(clock))
    assert sum(now[1:]) == pytest.approx(1)


def test_a_replay_sends_the_events_in_the_archives_order(cloud, data, clock):
    Importer(data, replay=True).run(conversations(clock))
    times = [call.params["eventTimestamp"] for call in cloud.calls_to("CreateEvent")]
    assert (len(times), times) == (40, sorted(times))


def test_an_import_does_not_read_all_notes_for_each_new_one(cloud, data, clock):
    Importer(data).run(
        NoteEntry(note=Note(name=str(n), text="x", at=clock.now())) for n in range(9)
    )
    queries = [call.params["ExpressionAttributeValues"] for call in cloud.calls_to("Query")]
    assert sum(values[":prefix"] == {"S": "note#"} for values in queries) == 1


def test_imported_messages_are_indexed(archive, target):
    load(target.of("u2"), archive)
    with target.of("u2").messages.database() as database:
        assert set(database.conversations()) == {"c1", "c2"}


def test_a_second_import_adds_nothing_although_listings_lag(cloud, archive, target):
    def stored():
        records = {
            record["memoryRecordId"]: record["content"] for record in target.records("/new/")
        }
        return target.events(), records, target.versions()

    cloud.memory.listing_lag = 3600
    load(target.of("u2"), archive)
    before = stored()

    outcomes = load(target.of("u2"), archive)

    assert {outcome for _, outcome in outcomes} == {"already there"}
    assert stored() == before


def test_importing_into_the_source_adds_nothing_and_keeps_newer_work(stores, data, archive):
    data.notes.save("북쪽 화단", "Harvested", turn_id="t9")
    data.files.write("plan.md", "newer")
    data.profile.update(name="Minji")
    before = contents(data)

    load(stores.of("u1"), archive)

    assert contents(data) == before


@pytest.mark.parametrize(
    ("operation", "skip"),
    [("CreateEvent", 1), ("BatchCreateMemoryRecords", 1), ("BatchCreateMemoryRecords", 2)],
)
def test_an_import_that_died_is_finished_by_the_next(cloud, data, archive, target, operation, skip):
    cloud.memory.listing_lag = 120
    cloud.faults.fail(operation, "ValidationException", skip=skip, after=True)
    with pytest.raises(ClientError):
        load(target.of("u2"), archive)

    load(target.of("u2"), archive)

    cloud.memory.listing_lag = 0
    assert contents(target.of("u2")) == contents(data)


@pytest.mark.parametrize("refused", ["fact 1", "fact"])
def test_records_that_were_refused_are_sent_again_alone(cloud, clock, stores, refused):
    entries = [RecordEntry(kind="fact", content=f"fact {n}", at=clock.now()) for n in range(130)]
    cloud.memory.listing_lag = 3600
    cloud.memory.reject_record = lambda record: record["content"]["text"].startswith(refused)
    with pytest.raises(PartialFailure):
        Importer(stores.of("u1")).run(entries)

    cloud.memory.reject_record = lambda record: False
    Importer(stores.of("u1")).run(entries)

    assert len(stores.records()) == 130


def test_a_replay_extracts_anew_and_keeps_what_expired_events_cannot_give(
    clock, stores, data, target
):
    fill(data)
    stores.extracted("/app/u1/facts/", "Has clay soil", created=clock.now() - timedelta(days=400))
    stores.extracted("/app/u1/facts/", "The old strategy's wording")

    load(target.of("u2"), b"".join(export_lines([data])), replay=True)

    stored = str(texts(target.of("u2").memory.records()))
    assert "organic fertilizer" in stored
    assert "Has clay soil" in stored
    assert "old strategy" not in stored
    assert "Busan" not in stored


def test_a_replay_keeps_to_the_extraction_quota_and_to_repeated_messages(clock, data):
    said = {"conversational": {"role": "ASSISTANT", "content": {"text": "word " * 20_000}}}
    event = EventEntry(conversation_id="c1", at=clock.now(), payload=[said] * 2)
    start = clock.time()

    Importer(data, replay=True).run([event] * 3)

    assert clock.time() - start >= 120
    assert len(data.memory.events("c1")) == 3


def test_a_memory_with_other_keys_and_strategies_takes_what_fits(cloud, clock):
    narrow = Stores(cloud, clock, namespaces=NAMESPACES[1:3], keys=KEYS[:1])
    with pytest.raises(DamagedArchive, match="Line 10: the memory has no namespace for summary"):
        check(io.BytesIO(FIRST), narrow.memory)

    check(io.BytesIO(FIRST), narrow.memory, replay=True)
    outcomes = load(narrow.of("u1"), FIRST, replay=True)

    assert narrow.of("u1").notes.get("북쪽 화단").metadata["plants"] == ("깻잎",)
    assert "Has clay soil" in texts(narrow.of("u1").known())
    assert outcomes["value of 'section'", "no place for it"] == 1


@pytest.mark.parametrize(
    "saved",
    [b"\xef\xbb\xbf" + FIRST, FIRST.replace(b"\n", b"\r\n"), FIRST.rstrip(), FIRST + b"\n \n"],
)
def test_an_archive_that_an_editor_saved_reads_the_same(saved):
    assert list(read_entries(io.BytesIO(saved))) == list(read_entries(io.BytesIO(FIRST)))


@pytest.mark.parametrize(
    ("damaged", "reason"),
    [
        (b"", "Line 1: the file stops here"),
        (FIRST[:-40], "Line 10: not one JSON object"),
        (b"".join(LINES[:-1]), "Line 10: the file stops here"),
        (b"".join(LINES[:4] + LINES[5:]), "Line 10: 10 lines were written .* 9 remain"),
        (b"".join(LINES[1:]), "Line 1: an archive has one header"),
        (b"".join(LINES[:1] + LINES[2:]), "Line 2: data comes before"),
        (FIRST + FIRST, "Line 12: there is more after the end"),
        (FIRST.replace(b'"version":1', b'"version":2'), "Line 1: .* Upgrade"),
        (FIRST.replace(b"tg_42_3", b"tg_42/*"), "Line 2: actor.id"),
        (FIRST.replace(b"plan.md", b"../u2/x"), "Line 7: file.name"),
        (FIRST.replace(b'"USER"', b'"KING"'), "Line 8: event.payload.0"),
        (FIRST.replace(b"2.5", b"NaN"), "Line 5: note.note.metadata.area"),
        (FIRST.replace(b'"08:00:00"', b'"08:00","08:01"'), "Line 6: .*5 minutes"),
        (FIRST.replace(b'"section":"', b'"plants":["a","b","c","d","e","f"],"x":"'), "Line 9"),
        (FIRST.decode().encode("utf-16"), "Line 1: not one JSON object in UTF-8"),
        (LINES[0] + b"[" * 100_000, "Line 2"),
        (LINES[0] + b" " * 2**24 + b"{}", "Line 2: the line is over 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_by_its_line(damaged, reason):
    with pytest.raises(DamagedArchive, match=reason):
        check(io.BytesIO(damaged), MEMORY)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "sparse").open("wb+") as file:
        file.truncate(2**32 + 1)
        with pytest.raises(DamagedArchive, match="over 4 GiB"):
            check(file, MEMORY)


def refuses_or_accepts(archive):
    try:
        return check(io.BytesIO(archive), MEMORY).total() == 8
    except DamagedArchive as damage:
        return 1 <= damage.line <= archive.count(b"\n") + 1


@given(st.integers(0, len(FIRST)), st.integers(0, 30), st.binary(max_size=8))
def test_no_damage_to_the_bytes_escapes_as_another_error(at, cut, inserted):
    assert refuses_or_accepts(FIRST[:at] + inserted + FIRST[at + cut :])


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


@given(st.data())
def test_no_value_in_any_place_escapes_as_another_error(data):
    entries = parent = [json.loads(line) for line in LINES]
    key = data.draw(st.integers(0, len(entries) - 1))
    while isinstance(child := parent[key], dict | list) and child and data.draw(st.integers(0, 5)):
        keys = list(child) if isinstance(child, dict) else range(len(child))
        parent, key = child, data.draw(st.sampled_from(keys))
    parent[key] = data.draw(json_values)

    assert refuses_or_accepts("\n".join(map(json.dumps, entries)).encode())
