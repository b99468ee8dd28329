"""Forgetting one fact beside failed messages, and when Memory or the table fails."""

import re

import pytest

from tests.support.forgetting import forget, forgetting_calls
from tests.support.photos import picture
from tests.support.sprout import ADA, HOUR, MINUTE


def redrive(sprout):
    sqs, template = sprout.cloud.client("sqs"), sprout.template
    dead, inbox = (template.at(f"Inbox/{name}").ref for name in ("DeadLetters", "Queue"))
    while letters := sqs.receive_message(QueueUrl=dead, AttributeNames=["All"]).get("Messages"):
        [letter] = letters
        sqs.send_message(
            QueueUrl=inbox,
            MessageBody=letter["Body"],
            MessageGroupId=letter["Attributes"]["MessageGroupId"],
            MessageDeduplicationId=letter["MessageId"],
        )
        sqs.delete_message(QueueUrl=dead, ReceiptHandle=letter["ReceiptHandle"])
    sprout.drain()


def test_only_the_failed_messages_that_state_the_fact_are_dropped(sprout, cloud, telegram):
    cloud.faults.fail("ConverseStream", "AccessDeniedException", times=None)
    for said in ("My password is marigold.", "My soil is clay."):
        sprout.send(telegram.chat(ADA).voice(said))
    cloud.faults.clear()

    forget(sprout, ADA, "Forget my password", "The password is marigold", "marigold")
    assert "marigold" not in sprout.stored()
    redrive(sprout)

    events = str(cloud.memory.events(sprout.memory_id))
    assert ("marigold" in sprout.stored(), "My soil is clay." in events) == (False, True)


@pytest.mark.parametrize("kind", ["photo", "document"])
def test_a_failed_file_is_not_read_again_after_a_forgetting(sprout, cloud, telegram, kind):
    chat, text = telegram.chat(ADA), b"Water the beds.\n" * 3000 + b"The password is marigold."
    for operation in ("Converse", "ConverseStream"):
        cloud.faults.fail(operation, "AccessDeniedException", times=None)
    sprout.send(
        chat.photo(picture((255, 0, 0))) if kind == "photo" else chat.document(text, "text/plain")
    )
    cloud.faults.clear()

    forget(sprout, ADA, "Forget my password", "The password is marigold", "marigold")
    sprout.model.script("It says marigold.", "Noted.")
    redrive(sprout)

    assert "marigold" not in sprout.stored()


def test_a_failed_message_does_not_bring_back_a_deleted_memory(sprout, cloud):
    sprout.say(ADA, "I love quince.")
    [id] = re.findall(r"• I love quince\. \(.*\) (\w{7})", sprout.say(ADA, "/memory")[0])
    cloud.faults.fail("ConverseStream", "AccessDeniedException", times=None)
    sprout.say(ADA, "I love quince so much.")
    cloud.faults.clear()

    sprout.say(ADA, f"/memory delete {id}")
    redrive(sprout)

    assert "so much" not in sprout.stored()


def test_a_spoken_request_that_fails_for_good_leaves_no_transcript(sprout, cloud, telegram):
    sprout.model.script(*forgetting_calls("Takes insulin", "insulin"))
    cloud.faults.fail("ConverseStream", "AccessDeniedException", skip=2, times=None)

    sprout.send(telegram.chat(ADA).voice("Forget that I take insulin."))
    assert (sprout.dead_letters(), "insulin" in sprout.stored()) == (1, False)

    cloud.faults.clear()
    sprout.model.script("Forgotten.")
    redrive(sprout)
    assert (telegram.texts(ADA)[-1], "insulin" in sprout.stored()) == ("Forgotten.", False)


def test_a_message_that_failed_with_the_table_down_is_not_run_after_a_forgetting(sprout, cloud):
    assert sprout.post(sprout.telegram.chat(ADA).text("My password is marigold.")) == 200
    cloud.faults.fail("UpdateItem", "AccessDeniedException", times=None)
    cloud.clock.advance(7 * HOUR)
    sprout.drain()
    cloud.faults.clear()
    assert sprout.dead_letters() == 1

    forget(sprout, ADA, "Forget my password", "The password is marigold", "marigold")
    redrive(sprout)

    assert "marigold" not in sprout.stored()


def test_a_spoken_request_to_forget_can_be_retried(sprout, cloud, telegram):
    sprout.say(ADA, "I take insulin.")
    sprout.model.script(*forgetting_calls("Takes insulin", "insulin"), "Forgotten.")
    cloud.faults.fail("ConverseStream", "ModelErrorException", skip=2)

    sprout.send(telegram.chat(ADA).voice("Forget that I take insulin."))
    sprout.advance(MINUTE)

    assert (telegram.texts(ADA)[1:], "insulin" in sprout.stored()) == (["Forgotten."], False)


def test_an_interrupted_deletion_is_finished_without_asking_again(sprout, cloud):
    sprout.say(ADA, "I take insulin. I grow kale.")
    sprout.use(ADA, "write_file", name="list.md", text="Seeds\nBuy insulin\n")
    cloud.faults.fail("DeleteEvent", "AccessDeniedException", times=None)
    forget(sprout, ADA, "Forget my medicine", "Takes insulin", "insulin")
    sprout.say(ADA, "Hello")
    cloud.faults.clear()

    sprout.advance(6 * MINUTE)

    sprout.say(ADA, "What do I take?")
    assert ("insulin" in sprout.prompt, "I grow kale." in sprout.prompt) == (False, True)
    assert "insulin" not in sprout.stored()


def test_a_turn_that_memory_rejects_can_be_forgotten(sprout, cloud):
    def says_it(call):
        return "insulin" in str(call.params)

    cloud.faults.fail("CreateEvent", "ValidationException", times=None, when=says_it)
    sprout.say(ADA, "I take insulin. I grow kale.")
    sprout.say(ADA, "My soil is clay.")
    assert sprout.stored().count("unrecorded#") == 1

    forget(sprout, ADA, "Forget my medicine", "Takes insulin", "insulin")
    sprout.advance(6 * MINUTE)

    assert "insulin" not in sprout.stored()
    assert "I grow kale." in str(cloud.memory.events(sprout.memory_id))
