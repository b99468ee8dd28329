"""The user goes on talking, and forgets more, while Memory has its real delays."""

import pytest
from botocore.exceptions import ClientError

from agentcore_assistant.data.forgetting import delete_listed
from agentcore_assistant.data.forgetting.events import replace_event
from agentcore_local.memory.extractors import Extracted, Statement
from tests.support.actors import forget

DAY = 24 * 3600


@pytest.fixture(autouse=True)
def real_delays(cloud):
    cloud.memory.use_real_delays()


def facts(data):
    return sorted(record.text for record in data.known() if record.kind == "fact")


def say_and_go_on(say, wait, text):
    """The next turn replaces the summary, which is then still listed but cannot be deleted."""
    say(text)
    wait(300)
    say("Hello")
    wait(130)


def test_a_second_forgetting_does_not_wait_for_records_that_have_come(data, say, wait):
    say("I take insulin. I have a dog. My soil is clay.")
    forget(data, "Takes insulin", "insulin")
    wait(300)
    forget(data, "Has a dog", "dog")
    say("I grow kale.")
    assert wait(300, 300)
    assert facts(data) == ["I grow kale.", "My soil is clay."]


def test_what_one_forgetting_rewrote_is_shown_to_the_next(clock, stores, data, say, wait):
    say_and_go_on(say, wait, "I take insulin. I have a dog. My soil is clay.")
    for fact in ("insulin", "dog", "clay"):
        forget(data, fact, fact)
        clock.advance(20)
    assert wait(300, 300, 300)
    assert "clay" not in str(stores.records())


def test_an_old_fact_that_the_next_turn_adds_to_is_kept(cloud, clock, stores, data, say, wait):
    def extract(batch):
        old = [text for text in batch.known["fact"] if "clay" in text]
        return Extracted([Statement("fact", " ".join([*old, "Has loam."]), old)], {"a": "b"})

    say("My soil is clay.", "c1")
    data.memory.delete_event(*data.memory.events("c1"))  # As if it had expired.
    wait(DAY)
    for number in range(20):
        stores.extracted("/app/u1/facts/", f"Takes pill {number}.")
    say_and_go_on(say, wait, "I take insulin.")
    forget(data, "Takes insulin", "insulin")
    cloud.memory.extractor = extract
    say("I also have loam.")
    assert wait(300, 300)
    clock.advance(300)
    assert "My soil is clay. Has loam." in facts(data)


def test_an_interrupted_deletion_waits_until_its_records_are_listed(
    cloud, clock, stores, data, say, wait
):
    say("I take insulin. I have a dog.")
    clock.advance(DAY)
    forget(data, "Takes insulin", "insulin")
    clock.advance(60)
    cloud.faults.fail("BatchCreateMemoryRecords", "AccessDeniedException")
    with pytest.raises(ClientError):
        forget(data, "Has a dog", "dog")
    assert wait(0, 300, 300)
    assert "dog" not in str(stores.records())


def test_a_fact_of_an_interrupted_deletion_is_not_restored(cloud, clock, stores, data, say, wait):
    say("I take insulin.")
    clock.advance(DAY)
    say("I have a dog.")
    cloud.faults.fail("BatchCreateMemoryRecords", "AccessDeniedException")
    with pytest.raises(ClientError):
        forget(data, "Takes insulin", "insulin")
    forget(data, "Has a dog", "dog")
    assert wait(300, 300, 300)
    assert "insulin" not in str(stores.records())


def test_turns_that_were_held_outlast_a_second_round(cloud, clock, data, say, wait):
    say("I take insulin.", "c1")
    forget(data, "Takes insulin", "insulin")
    cloud.faults.fail("BatchDeleteMemoryRecords", "AccessDeniedException", times=2)
    say("I have a dog.")
    wait(300)
    say("I grow kale.")
    assert wait(*[300] * 6)
    assert facts(data) == ["I grow kale.", "I have a dog."]


def test_a_turn_that_is_being_extracted_again_can_be_forgotten(stores, data, say, wait):
    say("I take insulin.")
    wait(900)
    [event] = data.memory.events("c2")
    replace_event(data, [event], event, extract=True)  # As the sweep does.
    forget(data, "Takes insulin", "insulin")
    assert wait(300, 300)
    assert "insulin" not in str(stores.records())


def test_a_record_that_is_deleted_from_the_list_is_not_made_again(clock, data, say, wait):
    say("I have a dog. My soil is clay.")
    clock.advance(250)
    # As if the summary were slower than the facts.
    data.memory.delete_records({r.id: r.namespace for r in data.memory.records(["summary"])})
    clock.advance(130)
    say("I grow kale.")
    [dog] = (record for record in data.known() if record.text == "I have a dog.")

    delete_listed(data, [dog])

    assert wait(300, 300, 300)
    clock.advance(300)
    assert facts(data) == ["I grow kale.", "My soil is clay."]
