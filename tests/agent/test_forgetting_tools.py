"""The two tools that forget a fact, called as a model would call them."""

import io
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError

from agentcore_assistant.agent.recall import Recall
from agentcore_assistant.agent.state import ActorState
from agentcore_assistant.agent.tools.context import ToolContext
from agentcore_assistant.agent.tools.conversations import search_conversations
from agentcore_assistant.agent.tools.forgetting import find_to_forget, forget_fact
from agentcore_assistant.data import Profile
from agentcore_assistant.data.archive import Importer, export_lines, read_entries
from agentcore_assistant.data.forgetting.version1 import Mark
from agentcore_assistant.data.index import LastRecall
from agentcore_assistant.data.rows import VERSION1_MARK
from agentcore_assistant.protocol import TurnRequest
from agentcore_assistant.settings.agent import Budgets
from tests.support.actors import Stores
from tests.support.forgetting import ids_with


@pytest.fixture
def stores(cloud, clock):
    return Stores(cloud, clock)


@pytest.fixture
def data(stores):
    return stores.of("u1")


def turn_of(data, prompt=""):
    now = data.clock.now()
    request = TurnRequest(
        prompt=prompt, actor_id=data.actor_id, conversation_id="now", turn_id="t", sent_at=now
    )
    return ToolContext(request, data, Profile())


def say(data, *texts, answer="Noted."):
    for text in texts:
        data.clock.advance(1)
        data.memory.record_turn("c1", text, text, answer, at=data.clock.now(), extract=False)


def test_copies_that_the_listing_had_no_room_for_are_shown_after_the_deletion(data):
    advice = " ".join(f"Row {row} needs water twice a week in summer." for row in range(40))
    say(data, *(f"Question {n}" for n in range(8)), answer=f"Ask Mortimer. {advice}")
    turn, fact = turn_of(data), "Mortimer helps with the water"

    first = ids_with(find_to_forget(turn, fact), "Mortimer")
    result = forget_fact(turn, fact, first, "")
    assert (len(first) < 8, ids_with(result, "water")) == (True, [])
    last = forget_fact(turn, fact, ids_with(result, "Mortimer"), "")

    assert ids_with(last, "") == []
    assert {said.assistant for said in data.memory.restore("c1")} == {advice}


def test_two_facts_are_searched_for_and_then_deleted(data):
    say(data, "유산했어요.", "Bought insulin.", *(f"Bed {n} is dug." for n in range(5)))
    turn = turn_of(data)
    one = ids_with(find_to_forget(turn, "Had a miscarriage", ["유산"]), "유산")
    other = ids_with(find_to_forget(turn, "Is diabetic", ["insulin"]), "insulin")

    forget_fact(turn, "Had a miscarriage", one, "")
    forget_fact(turn, "The user is diabetic", other, "")

    assert [said.user for said in data.memory.restore("c1")][:2] == ["[deleted]"] * 2


def test_a_correction_is_kept_when_the_deletion_fails(cloud, data):
    say(data, "I am allergic to peanuts.")
    turn = turn_of(data)
    ids = ids_with(find_to_forget(turn, "Allergic to peanuts"), "peanuts")
    cloud.faults.fail("DeleteEvent", "ValidationException")

    with pytest.raises(ClientError):
        forget_fact(turn, "Allergic to peanuts", ids, "I am allergic to cashews.")

    assert [said.user for said in data.memory.restore("now")] == ["I am allergic to cashews."]


@pytest.mark.parametrize("moved", [False, True])
def test_a_paraphrase_from_before_a_version_1_mark_is_not_recalled(stores, clock, data, moved):
    say(data, "Call me Ada.")
    data.rows.put(VERSION1_MARK + "1", Mark(at=clock.now(), wordings=((1, 2),)))
    clock.advance(3600)
    say(data, "Call me tomorrow.")
    if moved:
        archive, data = io.BytesIO(b"".join(export_lines([data]))), stores.of("u2")
        Importer(data).run(line.entry for line in read_entries(archive))
    turn, deletions = turn_of(data, "What do you call me?"), data.migrated().deletions
    data.messages.sync(clock.now())

    recall = Recall(turn.request, ActorState("now", Budgets()), deletions, LastRecall())
    with data.messages.database() as database:
        recall.add_messages(database, [], clock.now() - timedelta(days=1))
    recalled = " ".join(item.text for item in recall.choose(turn.profile.zone)[0])

    for shown in (recalled, search_conversations(turn, "call")):
        assert ("Ada" in shown, "tomorrow" in shown) == (False, True)
    assert ids_with(find_to_forget(turn, "Is called Ada"), "Ada")
