"""The searchable copy of messages."""

import gzip
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError
from hypothesis import given
from hypothesis import strategies as st

from agentcore_assistant.data.index import END_OF_TIME, LastRecall, rank_messages
from agentcore_assistant.data.index.index import MAX_JOURNAL_TURNS
from agentcore_assistant.data.words import best_matches, search_terms
from agentcore_assistant.memory import Turn

EVER = END_OF_TIME.replace(year=1971), END_OF_TIME


def say(data, conversation, text):
    """Record a turn as the agent does."""
    now = data.clock.now()
    data.memory.record_turn(conversation, text, text, "Noted", at=now, extract=False)
    data.messages.add(conversation, Turn.of(text, text, "Noted", now), LastRecall())
    data.messages.maintain(now)


def found(data, words):
    with data.messages.database() as database:
        ids = database.search(search_terms(words), EVER, 100)
        return sorted(message.text for message in database.get(ids).values())


def stored_bytes(stores):
    s3, bucket = stores.cloud.client("s3"), stores.data.bucket_name
    versions = s3.list_object_versions(Bucket=bucket).get("Versions", [])
    objects = (
        s3.get_object(Bucket=bucket, Key=v["Key"], VersionId=v["VersionId"]) for v in versions
    )
    return b"".join(gzip.decompress(found["Body"].read()) for found in objects)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Who planted tomatoes?", "Planting a tomato"),
        ("CAFE", "Met at the café"),
        ("현관 비밀번호가 뭐였지?", "현관비밀번호는 4821이야"),
        ("개는 어디 있어?", "우리 개가 아파"),
        ("猫の名前は？", "うちの猫はタマです"),
        ("ﾄﾏﾄ", "昨日トマトを植えた"),
        ("我对什么过敏？", "我对花生过敏"),
        ("แมวชื่ออะไร", "ฉันเลี้ยงแมวสองตัว"),
        ("बेटी", "मेरी बेटी छह साल की है"),
    ],
)
def test_words_are_found_in_any_script(question, answer):
    others = ["Nice weather", "날씨가 좋다", "今日は晴れです", "今天天气很好", "मेरा बेटा"]
    assert best_matches([answer, *others], search_terms(question))[0] == 0


@given(st.lists(st.sampled_from([*"\"'*^:()-+ \0a猫\u0301", "NEAR", " OR ", " NOT "])).map("".join))
def test_no_text_is_taken_for_query_syntax(text):
    assert 0 in best_matches([f"{text} leek"], search_terms(f"{text} leek"))


def test_the_answer_to_a_matching_question_is_ranked_too(data):
    turn = Turn.of("t", "How deep do leeks go?", "About 15 cm", data.clock.now())
    with data.messages.database() as database:
        database.add("c1", turn)
        ranked = rank_messages(database, ["leek"], EVER, 10)
    assert [message.text for message in ranked] == [turn.user, turn.assistant]


def test_another_process_loads_it_without_reading_events(stores, data, cloud):
    for number in range(MAX_JOURNAL_TURNS + 3):
        turn = Turn.of(str(number), f"Bean {number}", "Noted", data.clock.now())
        data.messages.add("c1", turn, LastRecall()) if number else say(data, "c1", "Bean 0")
        data.messages.maintain(data.clock.now())
    start = len(cloud.calls)
    assert len(found(stores.of("u1"), "bean")) == MAX_JOURNAL_TURNS + 3
    assert [call.operation for call in cloud.calls[start:]] == ["GetObject"] * 2
    assert len(data.messages.journal.turns) == 1


@pytest.mark.parametrize("name", ["snapshot", "journal"])
@pytest.mark.parametrize(
    "body", [b"", b"junk", gzip.compress(b"junk" * 999, mtime=0), gzip.compress(b"a", mtime=0)[:-5]]
)
def test_a_damaged_object_is_rebuilt(stores, data, cloud, name, body):
    say(data, "c1", "Leeks first")
    say(data, "c1", "Leeks again")
    cloud.client("s3").put_object(
        Bucket=stores.data.bucket_name, Key=f"_index/u1/{name}", Body=body
    )
    later = stores.of("u1")
    assert later.messages.is_behind(later.memory.list_conversations().read_page())
    later.messages.maintain(later.clock.now())
    assert found(stores.of("u1"), "leek") == ["Leeks again", "Leeks first"]


def test_a_missing_object_that_s3_calls_denied_is_rebuilt(data, cloud):
    data.memory.record_turn("c1", "t", "Leeks", "Noted")
    cloud.faults.fail("GetObject", "AccessDenied", status=403, times=None)
    data.messages.maintain(data.clock.now())
    assert found(data, "leek") == ["Leeks"]


def test_a_turn_that_missed_the_index_is_added_within_a_day(data, clock):
    say(data, "c1", "Leeks first")
    data.memory.record_turn("c1", "missed", "Leeks again", "Noted")
    clock.advance(timedelta(hours=25).total_seconds())
    say(data, "c2", "Hello")
    assert found(data, "leek") == ["Leeks again", "Leeks first"]


def test_expired_messages_leave_the_stored_bytes(stores, data, clock):
    say(data, "c1", "Zucchini")
    clock.advance(timedelta(days=200).total_seconds())
    say(data, "c1", "Leeks")
    assert b"Zucchini" in stored_bytes(stores)
    clock.advance(timedelta(days=166).total_seconds())
    say(data, "c2", "Hello")
    assert b"zucchini" not in stored_bytes(stores).lower()
    assert found(data, "leek") == ["Leeks"]


def test_a_deleted_message_leaves_no_trace_even_with_a_warm_agent(stores, data):
    say(data, "c1", "Zucchini")
    say(data, "c1", "Leeks")
    other = stores.of("u1")
    other.memory.delete_event(other.memory.events("c1")[0])
    other.messages.reindex(["c1"], other.clock.now())
    say(data, "c1", "Beans")

    assert b"ucchini" not in stored_bytes(stores)
    assert found(data, "zucchini leeks beans") == ["Beans", "Leeks"]


def test_a_changed_conversation_is_read_again_without_listing_all_others(cloud, data):
    say(data, "c1", "Leeks")
    listings = len(cloud.calls_to("ListSessions"))
    data.messages.reindex(["c1"], data.clock.now())

    assert len(cloud.calls_to("ListSessions")) == listings
    assert found(data, "leeks") == ["Leeks"]


def test_a_changed_conversation_that_cannot_be_read_is_indexed_after_the_next_turn(cloud, data):
    say(data, "c1", "Leeks")
    cloud.faults.fail("ListEvents", "AccessDeniedException")
    with pytest.raises(ClientError):
        data.messages.reindex(["c1"], data.clock.now())
    say(data, "c2", "Hello")

    assert found(data, "leeks") == ["Leeks"]


def test_erasing_removes_every_version_and_only_the_actors_own(stores, data):
    for actor in (data, stores.of("u12")):
        say(actor, "c1", "Leeks")
        say(actor, "c1", "Beans")
    data.erase()
    assert {key.split("/")[1] for key in stores.versions()} == {"u12"}
