"""Rows, events, records, files and schedules of each released format open with today's code."""

import pytest

from tests.support.release import SUPERGROUP, V1, V2
from tests.support.sprout import ADA, BEN, DAY, HOUR, actor_of


def test_a_conversation_goes_on_with_all_that_was_known(release, sprout):
    sprout.say(ADA, "What is in the north bed, and what is my soil?")
    for known in ("Busan", "I only use rainwater", "clay", "Leeks", "Prune them in March."):
        assert known in sprout.prompt


def test_a_forgotten_fact_stays_forgotten(release, sprout):
    prompt = sprout.ask_afresh(ADA, "What is my neighbour called, and what is my soil?")
    assert ("Mortimer" in prompt, "clay" in prompt) == (False, True)


def test_an_export_holds_everything(release, sprout, telegram):
    sprout.say(ADA, "/export")
    [export] = (message.document.decode() for message in telegram.sent(ADA) if message.document)
    for kept in ("Busan", "Basil", "Leeks", "Sow beans", "ferns", "it is cold", "in March", "clay"):
        assert kept in export


def test_a_file_can_be_read(release, sprout):
    assert "Sow beans" in sprout.use(ADA, "read_file", name="plan.md")


def test_a_note_is_updated_in_place(release, sprout):
    sprout.use(ADA, "save_note", name="north bed", text="Garlic")
    sprout.advance(300)
    [copy] = (r for r in sprout.cloud.memory.records(sprout.memory_id) if "north bed" in str(r))
    assert "Garlic" in copy["content"]["text"]


def test_a_chat_keeps_its_generation(release, sprout):
    assert "medlar" in sprout.ask_afresh(BEN, "What do I love?")


def test_a_request_to_forget_can_be_confirmed(release, sprout):
    sprout.say(BEN, "/forget confirm")
    assert "medlar" not in sprout.stored()


def test_a_group_that_migrated_keeps_its_memory(release, sprout):
    assert "shed is green" in sprout.ask_afresh(SUPERGROUP, "What colour is our shed?")


def test_every_schedule_fires(release, sprout, telegram):
    sprout.advance(DAY)
    asked = str(sprout.model.requests)
    for text in ("Water the ferns", "Close the greenhouse", "Lock the shed"):
        assert text in asked
    assert len(telegram.sent(ADA)) == 2
    assert [sent.params["message_thread_id"] for sent in telegram.sent(SUPERGROUP)] == [5]
    assert (sprout.dead_letters(), sprout.dead_letters("Cron")) == (0, 0)


@pytest.mark.parametrize("samples", [V1], ids=["v1"])
@pytest.mark.parametrize("message", ["Hello", "/export"])
def test_a_fact_that_was_only_hidden_is_deleted(release, sprout, message):
    assert "Mortimer" in sprout.stored()
    sprout.say(ADA, message)
    assert "Mortimer" not in sprout.stored()
    assert "pinned#forgotten" not in str(list(rows_of(sprout, ADA)))
    assert "I only use rainwater. My soil is clay." in str(
        sprout.cloud.memory.events(sprout.memory_id)
    )


@pytest.mark.parametrize("samples", [V2], ids=["v2"])
def test_the_first_turn_finds_messages_of_the_index(release, sprout):
    """The first answer is in the index's snapshot, and the second in its journal."""
    found = sprout.use(ADA, "search_conversations", words="twine roses")
    assert ("Jute, since it rots" in found, "Prune them in March" in found) == (True, True)


@pytest.mark.parametrize("samples", [V2], ids=["v2"])
def test_work_that_waited_for_memory_is_finished(release, sprout):
    """Memory had refused Ben's last turn, and the group's was held back by a deletion."""
    sprout.advance(2 * HOUR)
    records = str(sprout.cloud.memory.records(sprout.memory_id))
    assert ("I grow quince" in records, "gate is blue" in records) == (True, True)
    assert "tulip" not in sprout.stored()


def rows_of(sprout, chat):
    rows = sprout.cloud.client("dynamodb").scan(TableName=sprout.places.table_name)["Items"]
    return (row for row in rows if row["pk"]["S"] == actor_of(chat))
