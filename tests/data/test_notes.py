from datetime import timedelta, timezone

import pytest
from botocore.exceptions import ClientError

from agentcore_assistant.data import Refused
from agentcore_assistant.data.forgetting import sweep
from agentcore_assistant.data.notes import Note, NoteRow, note_id
from agentcore_assistant.memory import Filter, InvalidMetadata
from tests.support.actors import NAMESPACES, Stores, texts

PLANTS = (*(f"plant {number}" for number in range(11)), "깻잎")
DAY = 24 * 3600


def test_saving_a_name_again_updates_it_and_keeps_the_past_with_dates(cloud, clock, stores, data):
    cloud.memory.listing_lag = 10 * DAY
    first = data.notes.save("north bed", "Sown", {"type": "bed", "plants": ["basil"]}, turn_id="t1")
    clock.advance(DAY)

    data.notes.save(" North  Bed", "Replanted", {"plants": ["mint"]}, turn_id="t2")

    (note,) = data.notes.all()
    (record,) = stores.records()
    assert note.metadata == {"type": "bed", "plants": ("mint",)}
    assert record["content"]["text"] == (
        "North  Bed: Replanted (type: bed; plants: mint)\n"
        f"Earlier, {first.at:%Y-%m-%d}: Sown (type: bed; plants: basil)"
    )
    assert record["metadata"]["plants"] == {"stringListValue": ["mint"]}


def test_spacing_and_hyphens_make_no_new_name_except_between_numbers(data):
    names = ["북쪽 화단", "북쪽화단", "Carré d'herbes", "carré-d\u2019herbes", "bed 1-2", "bed 12"]
    for name in names:
        data.notes.save(name, "x", {"section": name}, turn_id=name)

    assert len(data.notes.all()) == 4
    assert len(data.search("", [Filter.equals("section", names[0])])) == 1


@pytest.mark.parametrize(
    "names",
    [
        ("frost -5", "frost 5"),
        ("bed 1 - 2", "bed 12"),
        ("bed 1 2", "bed 1-2"),
        ("type A-", "type A"),
        ("bed A'", "bed A"),
        ("plot 2\u00b2", "plot 22"),
        ("green house", "greenhouse"),
        ("Maße", "Masse"),
        ("C++", "C"),
    ],
)
def test_names_that_differ_in_meaning_are_two_notes(names):
    assert len({note_id(name) for name in names}) == 2


@pytest.mark.parametrize(
    "names",
    [("Bed-5", "bed 5", "bed5", "bed - 5", "\uff22ed_\uff15"), ("Ben's  bed", "bens-bed")],
)
def test_ways_of_typing_a_name_are_one_note(names):
    assert len({note_id(name) for name in names}) == 1


def test_a_note_under_a_key_of_format_1_is_updated_in_place(data):
    note = Note(name="frost -5", text="Cover the figs", at=data.clock.now())
    data.rows.put("note#0123456789abcdef", NoteRow(note=note))
    data.notes.save("Frost -5", "Cover the olives", turn_id="t1")
    assert [len(note.revisions) for note in data.notes.all()] == [2]


def test_two_saves_in_one_turn_are_both_kept_under_the_users_date(data):
    zone = timezone(timedelta(hours=12 if data.clock.now().hour >= 12 else -12))
    for text in ("Sowed basil", "Pulled up the mint"):
        data.notes.save("bed", text, turn_id="t1", zone=zone)

    day = data.clock.now().astimezone(zone).date()
    assert data.notes.get("bed").describe().endswith(f"Earlier, {day}: Sowed basil")


def test_an_empty_value_clears_its_key(data):
    data.notes.save("bed", "x", {"type": "bed", "plants": ["basil"]}, turn_id="t1")

    assert data.notes.save("bed", "x", {"plants": []}, turn_id="t2").metadata == {"type": "bed"}


def test_a_repeated_turn_adds_nothing_even_in_other_words(stores, data):
    data.notes.save("bed", "Sown", turn_id="t1")
    for text in ("Watered", "Watered", "Watered well"):
        stores.of("u1").notes.save("bed", text, turn_id="t2")

    note = data.notes.get("bed")
    assert [revision.text for revision in note.revisions] == ["Sown", "Watered well"]
    assert len(stores.records()) == 1


def test_every_item_of_a_long_list_is_found_by_the_service_and_the_note_shows_once(stores, data):
    data.notes.save("bed", "Full", {"plants": PLANTS}, turn_id="t1")

    for plant in PLANTS:
        assert data.memory.recall("bed", [Filter.contains("plants", plant)])
    far_apart = [Filter.contains("plants", PLANTS[0]), Filter.contains("plants", PLANTS[-1])]
    assert [record.metadata["plants"] for record in data.search("bed", far_apart)] == [PLANTS]

    data.notes.save("bed", "Thinned", {"plants": PLANTS[:2]}, turn_id="t2")
    assert len(stores.records()) == 1
    assert data.search("bed", [Filter.contains("plants", PLANTS[-1])]) == []


def test_a_save_that_died_after_writing_its_copy_is_finished_by_the_repeat(cloud, stores, data):
    cloud.faults.fail("BatchCreateMemoryRecords", "ValidationException", after=True)
    with pytest.raises(ClientError):
        data.notes.save("bed", "First wording", turn_id="t1")

    data.notes.save("bed", "Second wording", turn_id="t1")

    assert [record["content"]["text"] for record in stores.records()] == ["bed: Second wording"]


def test_deleting_finds_the_copy_of_an_unfinished_save(cloud, stores, data):
    cloud.faults.fail("BatchCreateMemoryRecords", "ValidationException", after=True)
    with pytest.raises(ClientError):
        data.notes.save("bed", "Sown", turn_id="t1")

    assert data.notes.delete("bed")
    assert stores.records() == []


def test_a_copy_that_has_gone_is_written_again(stores, data):
    data.notes.save("bed", "Sown", turn_id="t1")
    data.memory.delete_records(data.notes.copies())

    data.notes.save("bed", "Watered", turn_id="t2")

    assert len(stores.records()) == 1


def test_a_deleted_note_stays_out_of_a_recall_that_lags_and_can_be_saved_again(stores, data):
    data.notes.save("bed", "Sown", turn_id="t1")
    stale = data.memory.recall("bed")

    assert data.notes.delete("BED")
    assert not data.notes.delete("bed")
    assert data.pinned().deletions.filter(stale) == []

    data.notes.save("bed", "Sown", turn_id="t1")
    assert texts(data.pinned().deletions.filter(data.memory.recall("bed"))) == ["bed: Sown"]


def test_search_joins_fresh_notes_with_extracted_records(cloud, stores, data):
    basil = {"plants": {"stringListValue": ["basil"]}}
    stores.extracted("/app/u1/facts/", "Basil is by the door", metadata=basil)
    stores.extracted("/app/u1/facts/", "Mint is in a pot")
    cloud.memory.listing_lag = 120
    data.notes.save("북쪽 화단", "Sunny", {"plants": ["Basil"]}, turn_id="t1")
    data.notes.save("south bed", "Shady", {"plants": ["mint"]}, turn_id="t1")

    found = data.search("which beds have basil?", [Filter.contains("plants", "basil")])

    assert texts(found) == ["북쪽 화단: Sunny (plants: Basil)", "Basil is by the door"]
    assert data.search("the south bed")[0].text.startswith("south bed")
    assert len(data.search("")) == len(data.known()) == 2


def test_a_question_about_a_month_finds_what_a_note_said_then(clock, data):
    start = clock.now()
    data.notes.save("bed", "Planted beans", turn_id="t1")
    clock.advance(60 * DAY)
    data.notes.save("bed", "Planted kale", turn_id="t2")
    data.notes.save("pot", "Planted thyme", turn_id="t2")

    that_month = [
        Filter.after(start - timedelta(days=1)),
        Filter.before(start + timedelta(days=30)),
    ]
    (found,) = data.search("what did I plant?", that_month)

    assert "Planted beans" in found.text


@pytest.mark.parametrize(
    ("name", "text", "metadata", "error"),
    [
        (" ", "x", {}, ValueError),
        ("bed", "x" * 4001, {}, ValueError),
        ("bed", "x", {"colour": "red"}, InvalidMetadata),
        ("bed", "x", {"plants": [str(number) for number in range(101)]}, Refused),
        ("bed", "x", {"section": "x" * 4001}, Refused),
    ],
)
def test_a_bad_note_is_refused_and_nothing_is_written(stores, data, name, text, metadata, error):
    with pytest.raises(error):
        data.notes.save(name, text, metadata, turn_id="t1")
    assert stores.rows() == stores.records() == []


def test_a_long_history_outgrows_its_copy_and_is_refused_before_any_of_it_is_lost(data):
    def save(turn):
        data.notes.save("bed", f"{turn:02} " + "🌱" * 3990, {"section": "é" * 3900}, turn_id=turn)

    for turn in range(14):
        save(turn)
    with pytest.raises(Refused, match=r"history .* is full"):
        save(14)
    assert len(data.notes.get("bed").revisions) == 14


def test_notes_work_from_the_table_where_the_memory_has_no_place_for_them(cloud, clock):
    data = Stores(cloud, clock, namespaces=NAMESPACES[:2]).of("u1")
    data.notes.save("bed", "Sown", turn_id="t1")

    assert texts(data.search("bed")) == ["bed: Sown"]
    assert data.notes.delete("bed")


def test_a_note_saved_twice_in_a_row_is_recalled_with_its_new_text(cloud, data):
    cloud.memory.new_record_delay = 10
    data.notes.save("Bed", "basil", turn_id="t1")
    data.notes.save("Bed", "kale", turn_id="t2")

    [recalled] = data.pinned().deletions.filter(data.memory.recall("Bed"))
    assert recalled.text.startswith("Bed: kale")


def test_a_copy_that_was_too_new_to_delete_goes_with_the_sweep(cloud, clock, stores, data):
    cloud.memory.new_record_delay = 10
    data.notes.save("Bed", "basil", turn_id="t1")
    data.notes.delete("Bed")
    assert stores.records()

    clock.advance(300)

    assert sweep(stores.of("u1"))
    assert stores.records() == []


def test_a_whole_number_is_shown_without_a_fraction(data):
    note = data.notes.save("lawn", "Mown", {"area": 450.0}, turn_id="t1")
    assert note.summary() == "Mown (area: 450)"
    assert repr(data.memory.recall("lawn")[0].metadata["area"]) == "450"
