"""Forgetting one fact, from the user's message to what is left in every store."""

import re

import pytest

from agentcore_local.memory.extractors import Extracted
from agentcore_local.telegram.chats import GROUP_MEMBER
from tests.support.forgetting import forget, forgetting_calls, ids_with
from tests.support.photos import images_in, picture
from tests.support.sprout import ADA, GROUP, HOUR, MINUTE, actor_of


def records(sprout):
    return [r["content"]["text"] for r in sprout.cloud.memory.records(sprout.memory_id)]


def test_a_fact_goes_from_every_store_and_the_conversation_goes_on(sprout):
    sprout.model.script("Say hello to Mortimer. Clay needs compost.")
    sprout.say(ADA, "My neighbour is called Mortimer. My soil is clay.")
    sprout.use(ADA, "update_profile", place="Next to Mortimer", time_zone="Europe/Paris")
    sprout.use(ADA, "save_note", name="fence", text="Mortimer painted it.")
    sprout.use(ADA, "save_note", name="fence", text="It is green.")
    sprout.use(ADA, "write_file", name="list.md", text="Seeds\nCall Mortimer\n")
    sprout.use(ADA, "set_reminder", text="Visit Mortimer", repeat={"times": ["08:00"]})

    forget(sprout, ADA, "Forget Mortimer", "The neighbour is Mortimer", "Mortimer")

    assert "Deleted, fact: My neighbour is called Mortimer." in sprout.tool_result
    assert "Mortimer" not in sprout.stored()
    sprout.say(ADA, "What is my neighbour called?")
    assert "Mortimer" not in sprout.prompt
    assert "Clay needs compost." in str(sprout.model.requests[-1]["messages"][1])
    assert sprout.use(ADA, "read_file", name="list.md").count("Seeds") == 1


@pytest.mark.parametrize("slow", [False, True])
def test_a_correction_in_the_same_message_is_remembered(sprout, cloud, slow):
    if slow:
        cloud.memory.use_real_delays()
    sprout.say(ADA, "I am allergic to peanuts. My soil is clay.")
    correction = "I am allergic to cashews."
    message = f"Forget the peanuts, that was wrong. {correction}"

    forget(sprout, ADA, message, "Allergic to peanuts", "peanuts", rest=correction)

    sprout.advance(150)
    prompt = sprout.ask_afresh(ADA, "What am I allergic to?")
    assert ("peanuts" in prompt, "cashews" in prompt) == (False, True)
    assert "peanuts" not in sprout.say(ADA, "/memory")[0]
    sprout.advance(HOUR)
    assert {correction, "My soil is clay."} <= set(records(sprout))
    assert "peanuts" not in sprout.stored()
    assert "pinned#late" not in sprout.stored()
    assert "deletions" not in str(sprout.schedules.all())


def test_no_sentence_of_a_request_is_kept_unless_the_model_passes_it_on(sprout):
    message = "Forget the insulin. Nobody should know that I am diabetic."

    forget(sprout, ADA, message, "Takes insulin", "insulin")

    assert "diabetic" not in sprout.stored()


def test_the_watch_for_overdue_records_adds_no_call_to_a_turn(sprout, cloud):
    cloud.memory.extractor = lambda _: Extracted([], {})
    sprout.say(ADA, "I take insulin.")
    forget(sprout, ADA, "Forget my medicine", "Takes insulin", "insulin")
    sprout.advance(HOUR + 10 * MINUTE)
    sprout.say(ADA, "Hello")
    before = len(cloud.calls)

    sprout.say(ADA, "Hello again")

    operations = {call.operation for call in cloud.calls[before:]}
    assert not operations & {"ListMemoryRecords", "CreateSchedule"}
    assert "pinned#late" in sprout.stored()


def test_a_record_that_comes_hours_late_is_deleted_within_minutes(sprout, cloud):
    cloud.memory.extractor = lambda _: Extracted([], {})
    sprout.say(ADA, "I take insulin.")
    [said] = cloud.memory.events(sprout.memory_id)
    forget(sprout, ADA, "Forget my medicine", "Takes insulin", "insulin")
    sprout.advance(HOUR + 10 * MINUTE)

    record = {
        "requestIdentifier": "late",
        "namespaces": [f"/sprout/{actor_of(ADA)}/facts/"],
        "content": {"text": "Takes insulin"},
        "timestamp": said["eventTimestamp"],
    }
    memory = cloud.client("bedrock-agentcore")
    memory.batch_create_memory_records(memoryId=sprout.memory_id, records=[record])
    assert "insulin" not in sprout.ask_afresh(ADA, "What do I take?")
    assert "Takes insulin" in records(sprout)
    sprout.advance(6 * MINUTE)

    assert "insulin" not in sprout.stored()
    sprout.advance(6 * MINUTE)
    assert sprout.schedules.all() == []


def test_a_photo_goes_with_the_answer_that_read_the_fact_in_it(sprout, telegram):
    for colour in ((0, 255, 0), (255, 0, 0)):
        sprout.model.script("A garden.", "Nice.")
        sprout.send(telegram.chat(ADA).photo(picture(colour)))
        sprout.advance(MINUTE)
    sprout.model.script("It says 4821.")
    sprout.say(ADA, "What number is on the gate?")
    earlier, _ = images_in(sprout.model.requests[-1])

    forget(sprout, ADA, "Forget my PIN", "The PIN is 4821", "4821")

    sprout.say(ADA, "What number is on the gate?")
    assert images_in(sprout.model.requests[-1]) == [earlier]


def test_only_the_photos_of_a_message_that_states_the_fact_go(sprout, telegram):
    for description, colour in (("A PIN: 4821.", (255, 0, 0)), ("A rose.", (0, 255, 0))):
        sprout.model.script(description, "Nice.")
        sprout.send(telegram.chat(ADA).photo(picture(colour)))
    _, rose = images_in(sprout.model.requests[-1])
    sprout.model.script("Yes, 4821.")
    sprout.say(ADA, "My PIN is 4821.")

    forget(sprout, ADA, "Forget my PIN", "The PIN is 4821", "4821")

    sprout.say(ADA, "Is it healthy?")
    assert images_in(sprout.model.requests[-1]) == [rose]


def test_a_turn_that_fails_after_forgetting_leaves_the_sweep_scheduled(sprout, cloud):
    cloud.memory.use_real_delays()
    sprout.say(ADA, "I take insulin.")
    sprout.model.script(*forgetting_calls("Takes insulin", "insulin"))
    cloud.faults.fail("ConverseStream", "ValidationException", skip=2, times=None)

    sprout.say(ADA, "Forget that I take insulin")

    sprout.advance(HOUR)
    assert "insulin" not in sprout.stored()


def test_a_member_of_a_group_is_offered_only_their_own_words(sprout, telegram):
    bot = f"@{telegram.username}"
    sprout.say(GROUP, f"{bot} My key is under the pot.", sender=GROUP_MEMBER + 1)
    sprout.advance(7 * HOUR)
    sprout.say(GROUP, f"{bot} My key is in the shed.")

    listing = sprout.use(GROUP, "find_to_forget", fact="Where the key is")
    assert (bool(ids_with(listing, "shed")), ids_with(listing, "pot")) == (True, [])
    forget(sprout, GROUP, f"{bot} Forget where my key is", "Where the key is", "key is")
    assert ("shed" in str(records(sprout)), "pot" in str(records(sprout))) == (False, True)

    telegram.admins[GROUP] = {GROUP_MEMBER}
    assert ids_with(sprout.use(GROUP, "find_to_forget", fact="Where the key is"), "pot")


def test_a_member_cannot_delete_anothers_sentence_from_a_shared_summary(sprout, telegram):
    bot = f"@{telegram.username}"
    sprout.say(GROUP, f"{bot} My key is under the pot.", sender=GROUP_MEMBER + 1)
    sprout.say(GROUP, f"{bot} My key is in the shed.")

    forget(sprout, GROUP, f"{bot} Forget where my key is", "Where the key is", "key is")

    summaries = str([text for text in records(sprout) if "What the user said" in text])
    assert ("shed" in summaries, "pot" in summaries) == (False, True)


def test_memory_deletes_one_item_without_a_model(sprout):
    sprout.say(ADA, "I love quince. My soil is clay.")
    sprout.say(ADA, "Hello")
    [id] = re.findall(
        r"- I love quince\. \(.*\) (\w{7})", sprout.say(ADA, "/memory")[0].replace("•", "-")
    )
    requests = len(sprout.model.requests)

    [reply] = sprout.say(ADA, f"/memory Delete {id.upper()}")

    assert (reply.startswith("Deleted: I love quince."), len(sprout.model.requests)) == (
        True,
        requests,
    )
    assert "No memory has that id" in sprout.say(ADA, f"/memory delete {id}")[0]
    sprout.say(ADA, "Hello")
    assert "quince" not in str(sprout.model.requests[-1]["system"])
    sprout.advance(HOUR)
    assert ("preference" in str(records(sprout)), "My soil is clay." in records(sprout)) == (
        False,
        True,
    )


def test_only_an_administrator_deletes_from_a_groups_memory(sprout, telegram):
    [reply] = sprout.say(GROUP, f"/memory@{telegram.username} delete 0123abc")
    assert "administrator" in reply
