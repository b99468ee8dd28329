import io
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError
from hypothesis import given
from hypothesis import strategies as st

from agentcore_assistant import marks
from agentcore_assistant.data import Refused
from agentcore_assistant.data.archive import Importer, export_lines, read_entries
from agentcore_assistant.data.forgetting import delete_passages, find_candidates, sweep
from agentcore_assistant.data.forgetting.items import with_sentences
from agentcore_local.memory.extractors import Extracted, Statement
from tests.support import ROOT
from tests.support.actors import forget, texts

FACTS = "/app/u1/facts/"


@pytest.fixture
def say(data, clock):
    def say(text, answer="Noted.", conversation="c1"):
        clock.advance(1)
        data.memory.record_turn(conversation, text, text, answer, at=clock.now())

    return say


def said(data):
    return [(turn.user, turn.assistant) for turn in data.memory.restore("c1")]


def stored_facts(stores):
    return sorted(record["content"]["text"] for record in stores.records(FACTS))


def exported(data):
    return b"".join(export_lines([data])).decode()


def sweep_until_done(stores, clock):
    for passes in range(1, 30):
        clock.advance(300)
        if sweep(stores.of("u1")):
            return passes
    raise AssertionError("The sweep never ends")


@given(st.text(alphabet="ab .!\n。[]<>/quoted", max_size=60))
def test_a_text_with_no_chosen_sentence_stays_as_it_is(text):
    assert with_sentences(text, lambda sentence: sentence) == text


def test_a_copy_in_another_language_is_found_through_its_record(cloud, clock, say, data):
    cloud.memory.extractor = lambda _: Extracted(
        [Statement("fact", "The user had a miscarriage.")], {"Health": "She lost a pregnancy."}
    )
    say("작년에 유산했어요.")
    cloud.memory.records(data.memory.settings.id)
    cloud.memory.extractor = lambda _: Extracted([], {})
    clock.advance(3600)
    for number in range(12):
        say(f"Bed {number} is dug.", conversation="c2")

    forget(data, "The user had a miscarriage", "miscarriage", "pregnancy", "유산")

    assert not any(word in exported(data) for word in ("miscarriage", "pregnancy", "유산"))


def test_only_the_chosen_sentence_goes_from_a_message(say, data):
    say("I have a dog. My daughter is allergic to dogs.", "Good to know.")
    forget(data, "Has a dog", "have a dog")
    assert said(data) == [("My daughter is allergic to dogs.", "Good to know.")]


def test_a_message_keeps_its_marks(say, data):
    start = marks.from_speaker("Dr. No", "1a2b")
    say(f"{start}\nMy pin is 4821.\n{marks.quoted('Forwarded', 'Use 4821. Then spray.')}")
    forget(data, "The pin is 4821", "4821")
    assert said(data)[0][0] == f"{start}\n{marks.quoted('Forwarded', 'Then spray.')}"


def test_a_record_that_says_more_keeps_the_rest(stores, data):
    stores.extracted(FACTS, "Uses Go and Rust.")
    forget(data, "Uses Rust", "Rust", keep={"Uses Go and Rust.": "Uses Go."})
    assert stored_facts(stores) == ["Uses Go."]


def test_the_context_of_a_preference_is_a_candidate(stores, data):
    stores.extracted("/app/u1/preferences/", '{"context": "Has gout", "preference": "No beer"}')
    assert forget(data, "Has gout", "gout") == ["No beer (Has gout)"]


def test_one_revision_goes_without_the_rest_of_its_note(stores, clock, data):
    for text in ("My daughter helped.", "Planted tomatoes.", "Slugs like the mulch."):
        clock.advance(60)
        data.notes.save("bed", text, turn_id=text)
    forget(data, "My daughter helped", "daughter")
    assert texts(data.notes.get("bed").revisions) == ["Planted tomatoes.", "Slugs like the mulch."]
    assert "daughter" not in str(stores.records())


def test_one_item_goes_from_a_notes_list(data):
    data.notes.save("bed", "Full", {"plants": ["hemp", "kale"]}, turn_id="t1")
    forget(data, "Grows hemp", "hemp")
    assert data.notes.get("bed").metadata == {"plants": ("kale",)}


def test_a_notes_last_value_also_goes_from_its_copy(stores, data):
    data.notes.save("bed", "Full", {"plants": ["hemp"]}, turn_id="t1")
    forget(data, "Grows hemp", "hemp")
    assert ("hemp" in str(stores.records()), len(stores.records())) == (False, 1)


def test_only_the_versions_of_a_file_that_say_it_go(data):
    for text in ("Seeds\n", "Seeds\nPin 4821\n", "Seeds\nSoil\n"):
        data.files.write("list.md", text)
    forget(data, "The pin is 4821", "4821")
    assert {text for _, text in data.files.read_versions()} == {"Seeds\n", "Seeds\nSoil\n"}


def test_an_unknown_id_deletes_nothing(stores, clock, data):
    stores.extracted(FACTS, "Has a dog.")
    candidates = find_candidates(data, ["dog"], clock.now())
    edits = {candidates.items[0].passages[0].id: "", "0123abcd": ""}
    with pytest.raises(Refused, match="0123abcd"):
        delete_passages(data, candidates, edits, clock.now())
    assert stored_facts(stores) == ["Has a dog."]


@pytest.mark.parametrize("asks_again", [False, True])
@pytest.mark.parametrize(
    "operation",
    [
        "BatchCreateMemoryRecords",
        "BatchDeleteMemoryRecords",
        "BatchUpdateMemoryRecords",
        "DeleteEvent",
        "PutObject",
    ],
)
def test_an_interrupted_deletion_is_finished(
    cloud, stores, clock, say, data, operation, asks_again
):
    say("I take insulin. I grow kale.")
    data.notes.save("fridge", "Has insulin. Has milk.", turn_id="t1")
    cloud.faults.fail(operation, "ValidationException")
    with pytest.raises(ClientError):
        forget(data, "Takes insulin", "insulin")

    if asks_again:
        forget(stores.of("u1"), "Takes insulin", "insulin")
    sweep_until_done(stores, clock)

    assert "insulin" not in str([stores.records(), stores.events(), stores.rows()])
    assert (len(stores.events()), stored_facts(stores)) == (1, ["I grow kale."])
    assert len(stores.records("/app/u1/summaries/")) == 2


def test_a_deletion_that_is_refused_is_not_resumed(stores, data):
    data.profile.update(time_zone="Asia/Seoul")
    with pytest.raises(ValueError, match="time_zone"):
        forget(data, "Lives in Seoul", "Seoul", keep={"Asia/Seoul": "Asia"})
    assert sweep(data)


def test_a_late_record_is_hidden_until_it_is_deleted(cloud, clock, stores, say, data):
    cloud.memory.extraction_delay = 120
    say("I take insulin.")
    forget(data, "Takes insulin", "insulin")
    clock.advance(130)

    assert "insulin" in str(stores.records())
    assert "insulin" not in str([texts(data.known()), texts(data.search("a")), exported(data)])


def test_what_consolidation_merged_with_a_late_record_is_kept(cloud, clock, stores, say, data):
    def extract(batch):
        if "insulin" in batch.said_by("USER"):
            merged = Statement("fact", "Is asthmatic and diabetic.", ["Is asthmatic."])
            return Extracted([merged, Statement("fact", "Grows kale.")], {"Health": "Diabetes."})
        return Extracted([Statement("fact", "Grows kale.")], {"Garden": "Kale."})

    cloud.memory.use_real_delays()
    cloud.memory.extractor = lambda _: Extracted([Statement("fact", "Is asthmatic.")], {"a": "b"})
    say("I have asthma.", conversation="c0")
    clock.advance(3600)
    assert stored_facts(stores) == ["Is asthmatic."]
    cloud.memory.extractor = extract
    say("I take insulin. I grow kale.")

    forget(data, "Takes insulin", "insulin")

    assert sweep_until_done(stores, clock) == 2
    clock.advance(300)
    assert stored_facts(stores) == ["Grows kale.", "Is asthmatic."]
    assert "iabet" not in str(stores.records())


@pytest.mark.parametrize("minutes", [30, 90])
def test_slow_extraction_is_waited_for(cloud, clock, stores, say, data, minutes):
    cloud.memory.extraction_delay = 60 * minutes
    say("I take insulin. I grow kale.")
    forget(data, "Takes insulin", "insulin")
    sweep_until_done(stores, clock)
    clock.advance(60 * minutes)
    assert "insulin" not in str(stores.records())
    assert stored_facts(stores) == ["I grow kale."]


def test_extraction_that_never_comes_holds_new_turns_for_an_hour(cloud, clock, say, data):
    cloud.memory.extractor = lambda _: Extracted([], {})
    say("I take insulin.")
    forget(data, "Takes insulin", "insulin")
    clock.advance(2 * 3600)
    assert (sweep(data), data.pinned().deletions.hold_extraction) == (False, False)
    clock.advance(24 * 3600)
    assert sweep(data)


def test_a_record_that_is_too_new_goes_with_the_sweep(cloud, clock, stores, data):
    cloud.memory.new_record_delay = 10
    stores.extracted(FACTS, "Takes insulin.")
    forget(data, "Takes insulin", "insulin")
    assert (stored_facts(stores), data.known()) == (["Takes insulin."], [])
    sweep_until_done(stores, clock)
    assert stored_facts(stores) == []


def test_what_is_said_again_afterwards_is_remembered(clock, stores, say, data):
    say("I live in Busan.")
    forget(data, "Lives in Busan", "Busan")
    say("I live in Busan.", conversation="c2")
    assert "I live in Busan." in texts(data.known())
    sweep_until_done(stores, clock)
    assert stored_facts(stores) == ["I live in Busan."]


def test_the_calls_do_not_grow_with_the_records(cloud, clock, stores, data):
    cloud.memory.page_size = 10
    stores.extracted(FACTS, "Takes insulin.", created=clock.now() - timedelta(2))
    for number in range(300):
        stores.extracted(FACTS, f"Fact {number}.", created=clock.now() - timedelta(1))
    assert forget(data, "Takes insulin", "insulin") == ["Takes insulin."]
    assert len(cloud.calls_to("ListMemoryRecords")) < 10


@pytest.mark.parametrize("replay", [False, True])
def test_an_import_of_version_1_leaves_out_what_was_hidden(stores, data, replay):
    archive = (ROOT / "tests/release/v1/archive.jsonl").read_bytes()
    assert b"Mortimer" in archive

    Importer(data, replay=replay).run(line.entry for line in read_entries(io.BytesIO(archive)))

    assert "Mortimer" not in str([stores.records(), stores.events(), stores.rows()])
    assert "My soil is clay." in stored_facts(stores)


def test_a_photo_is_found_past_the_first_page_of_a_listing(data, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    for number in range(3):
        data.media.put(f"photos/{number}-turn{number}-0.jpg", b"photo")
    data.media.delete_photos(["turn2"])
    assert data.media.names("photos/") == ["photos/0-turn0-0.jpg", "photos/1-turn1-0.jpg"]
