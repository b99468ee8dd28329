"""Consolidation merges records while facts are being forgotten, and writes fail meanwhile."""

import re
from unittest.mock import patch

import pytest
from botocore.exceptions import ClientError

from agentcore_assistant.data.forgetting import delete_listed
from agentcore_assistant.data.rows import Refused
from agentcore_local.memory.extractors import Extracted, Statement
from tests.support.actors import forget
from tests.support.worker import Killed

DAY = 24 * 3600
CREATE = "BatchCreateMemoryRecords"


def plants_in(text):
    return set(re.findall(r"basil|kale|leek|poppy", text))


def fact(*plants):
    return f"Grows {', '.join(sorted(plants))}."


def merge_plants(batch):
    said, known = batch.said_by("USER"), list(filter(plants_in, batch.known["fact"]))
    merged = Statement("fact", fact(*plants_in(" ".join([said, *known]))), known)
    return Extracted([merged] if plants_in(said) else [], {"Said": said})


@pytest.fixture(autouse=True)
def _merging(cloud):
    cloud.memory.use_real_delays()
    cloud.memory.extractor = merge_plants


@pytest.fixture
def extract(clock, stores):
    """Let the last turn be extracted, and the listings catch up."""

    def extract():
        clock.advance(130)
        stores.records()
        clock.advance(130)

    return extract


@pytest.fixture
def long_ago(clock, data, say, extract):
    """Say something whose record is all that is left of it."""

    def long_ago(text):
        say(text, "c0")
        extract()
        clock.advance(2 * DAY)
        data.memory.delete_event(*data.memory.events("c0"))

    return long_ago


@pytest.fixture
def settle(clock, stores, data, wait):
    """Sweep until all is done, and give the plants that the facts then have."""

    def settle():
        assert wait(*[300] * 6)
        clock.advance(300)
        return plants_in(str([r.text for r in data.known() if r.kind == "fact"]))

    return settle


def test_a_fact_is_forgotten_while_a_much_older_turn_is_extracted_again(
    clock, stores, data, say, wait, settle
):
    say("I take insulin.")
    forget(data, "Takes insulin", "insulin")
    say("I grow kale.")
    wait(300, 100)
    say("I grow poppy.", "c1")
    assert wait(300)
    clock.advance(5)

    forget(data, "Grows poppy", "poppy")

    assert settle() == {"kale"}
    assert "poppy" not in str(stores.records())


def test_a_fact_is_forgotten_while_its_turn_is_extracted_twice(
    cloud, data, say, wait, extract, long_ago, settle
):
    long_ago("I take insulin. I have a dog.")
    cloud.faults.fail(CREATE, "AccessDeniedException")
    with pytest.raises(ClientError):
        forget(data, "Takes insulin", "insulin")
    say("I grow poppy.")
    wait(0)
    cloud.faults.fail("DeleteEvent", "AccessDeniedException")
    assert not wait(300)
    extract()
    assert wait(0)

    forget(data, "Grows poppy", "poppy")
    say("I grow kale.")

    assert settle() == {"kale"}


def test_a_held_turn_keeps_what_it_is_merged_with_if_its_release_fails(
    cloud, stores, data, say, wait, long_ago, settle
):
    long_ago("I grow basil.")
    for number in range(20):
        stores.extracted("/app/u1/facts/", f"I take insulin on day {number}.")
    wait(300)
    say("I take insulin daily.")
    forget(data, "I take insulin daily", "daily")
    say("I grow kale.")
    wait(300)
    cloud.faults.fail("DeleteEvent", "AccessDeniedException", skip=1)

    assert not wait(300)

    assert settle() == {"basil", "kale"}


def test_a_rest_is_kept_if_its_record_is_merged_first(cloud, data, say, extract, long_ago, settle):
    long_ago("I grow basil and poppy.")
    say("I grow kale.")
    cloud.faults.fail(CREATE, "AccessDeniedException")

    with pytest.raises(ClientError):
        forget(data, "Grows poppy", "poppy", keep={fact("basil", "poppy"): fact("basil")})
    extract()

    assert settle() == {"basil", "kale"}


def test_a_rest_can_be_rewritten_at_once_and_is_stored_once(
    clock, stores, data, say, long_ago, settle
):
    long_ago("I grow basil, leek and poppy.")
    say("Hello")
    forget(data, "poppy", "poppy", keep={fact("basil", "leek", "poppy"): fact("basil", "leek")})
    clock.advance(60)

    forget(data, "leek", "leek", keep={fact("basil", "leek"): fact("basil")})

    assert settle() == {"basil"}
    assert len(stores.records("/app/u1/facts/")) == 1


@pytest.mark.parametrize("failing", [CREATE, "CreateEvent"])
def test_a_restored_fact_outlasts_a_failure_of_that_sweep(
    cloud, data, say, wait, extract, long_ago, settle, failing
):
    long_ago("I grow basil.")
    say("I grow leek.", "c1")
    extract()
    say("I grow poppy. I have a dog.")
    forget(data, "Grows poppy", "poppy")
    wait(300)
    cloud.faults.fail(failing, "AccessDeniedException", after=failing == CREATE)

    assert not wait(300)

    assert settle() == {"basil", "leek"}


@pytest.mark.parametrize("hours", [0, 2])
def test_no_new_turn_is_merged_into_a_record_that_is_still_to_be_rewritten(
    cloud, data, say, wait, long_ago, settle, hours
):
    long_ago("I grow basil and poppy.")
    with patch.object(data.memory, "create_records", side_effect=Killed), pytest.raises(Killed):
        forget(data, "Grows poppy", "poppy", keep={fact("basil", "poppy"): fact("basil")})
    cloud.faults.fail(CREATE, "AccessDeniedException", times=None)
    for _ in range(hours):
        wait(3600)

    say("I grow kale.")
    wait(300)
    cloud.faults.clear()

    assert settle() == {"basil", "kale"}


def test_a_turn_that_was_held_is_extracted_if_the_deletion_is_repeated(
    cloud, data, say, long_ago, settle
):
    long_ago("I grow poppy. I have a dog.")
    cloud.faults.fail(CREATE, "AccessDeniedException")
    with pytest.raises(ClientError):
        forget(data, "Grows poppy", "poppy")
    say("I grow kale.")

    forget(data, "Grows poppy", "poppy")

    assert settle() == {"kale"}


def test_an_unwritten_rest_goes_with_its_record(cloud, data, say, long_ago, settle):
    long_ago("I grow leek and poppy.")
    say("I have a dog.")
    cloud.faults.fail(CREATE, "AccessDeniedException")
    with pytest.raises(ClientError):
        forget(data, "Grows poppy", "poppy", keep={fact("leek", "poppy"): fact("leek")})

    delete_listed(data, [record for record in data.known() if record.kind == "fact"])

    assert settle() == set()


def test_a_record_that_is_still_to_be_rewritten_refuses_another_text(cloud, data, long_ago, settle):
    long_ago("I grow kale and poppy.")
    cloud.faults.fail(CREATE, "AccessDeniedException")
    with pytest.raises(ClientError):
        forget(data, "Grows poppy", "poppy", keep={fact("kale", "poppy"): fact("kale")})

    with pytest.raises(Refused, match="an earlier deletion"):
        forget(data, "Grows kale", "kale", keep={fact("kale", "poppy"): fact("poppy")})

    assert settle() == {"kale"}


def test_a_rest_that_is_too_long_leaves_nothing_to_sweep(data, say, long_ago):
    long_ago("I grow kale and poppy.")
    say("Hello")

    with pytest.raises(ValueError, match="16,000 characters"):
        forget(data, "Grows poppy", "poppy", keep={fact("kale", "poppy"): "kale " * 4000})

    assert not data.pinned().deletions.need_sweep


def test_two_interrupted_deletions_both_change_a_summary(cloud, stores, data, long_ago, settle):
    long_ago("I take insulin. I have a dog. My soil is clay.")
    cloud.faults.fail(CREATE, "AccessDeniedException", times=2)
    for word in ("insulin", "dog"):
        with pytest.raises(ClientError):
            forget(data, word, word)

    settle()

    assert set(re.findall("insulin|dog|clay", str(stores.records()))) == {"clay"}


def test_a_deletion_that_succeeds_late_takes_no_newer_fact_with_it(
    cloud, stores, data, say, wait, long_ago, settle
):
    long_ago("I grow basil.")
    stores.extracted("/app/u1/facts/", "Takes insulin.")
    cloud.faults.fail("BatchDeleteMemoryRecords", "AccessDeniedException", times=None)
    wait(DAY)
    with pytest.raises(ClientError):
        forget(data, "Takes insulin", "insulin")
    wait(300, 300)
    say("I grow kale.")
    cloud.faults.clear()

    assert settle() == {"basil", "kale"}
