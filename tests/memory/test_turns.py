import json
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError

from agentcore_assistant.aws import Aws, failure_kind
from agentcore_assistant.memory import Event, MemoryClient, Turn
from agentcore_assistant.memory.events import in_order, turns_of
from agentcore_assistant.settings.memory import MetadataKeySettings, Namespace, NamespaceError
from tests.support.actors import create_memory


def said(role, text):
    return {"conversational": {"role": role, "content": {"text": text}}}


def test_the_last_turns_come_back_in_order_across_pages_and_ties(cloud, clock, memory):
    start = clock.now().replace(microsecond=0) - timedelta(hours=1)
    for number in range(1, 26):
        at = start + timedelta(seconds=min(number, 24))
        memory.record_turn("c1", f"t{number}", f"q{number}", f"a{number}", at=at)
    cloud.memory.page_size = 20

    turns = memory.restore("c1", last=3)

    assert [(turn.user, turn.assistant) for turn in turns] == [
        ("q23", "a23"),
        ("q24", "a24"),
        ("q25", "a25"),
    ]
    assert [turn.is_turn("t25") for turn in turns] == [False, False, True]
    assert len(memory.restore("c1", last=99)) == 25
    assert memory.restore("c1", last=0) == []
    # The service promises no order at all.
    events = memory.events("c1")
    assert in_order([*events[:10][::-1], *events[10:23], events[24], events[23]]) == events


@pytest.mark.parametrize("served", [list, reversed])
def test_messages_that_another_writer_stored_singly_are_paired(clock, served):
    script = [(0, "USER"), (1, "ASSISTANT"), (1, "USER"), (1, "ASSISTANT")]
    start = clock.now()
    events = [
        Event("c1", start + timedelta(seconds=second), [said(role, str(index))])
        for index, (second, role) in enumerate(script)
    ]

    turns = turns_of(in_order(list(served(events))))

    assert [(turn.user, turn.assistant) for turn in turns] == [("0", "1"), ("2", "3")]


def test_a_repeated_turn_is_one_event_with_nothing_said_in_its_metadata(cloud, memory):
    for _ in range(2):
        memory.record_turn("c1", "turn about basil", "I grow basil", "Lovely basil")

    (event,) = cloud.memory.events(memory.settings.id)
    assert "basil" not in json.dumps(event["metadata"])


def test_a_repeat_that_outlived_the_client_token_is_restored_once(memory):
    memory.record_turn("c1", "t1", "question", "answer")
    memory.create_event(memory.events("c1")[0], token="another")

    assert len(memory.events("c1")) == 2
    assert len(memory.restore("c1")) == 1


def test_a_throttled_write_is_retried_with_the_same_token(cloud, memory):
    retrying = MemoryClient(memory.settings, Aws(cloud.session()).client("bedrock-agentcore"), "u1")
    cloud.faults.fail("CreateEvent", "ThrottledException", after=True)

    retrying.record_turn("c1", "t1", "question", "answer")

    first, second = cloud.calls_to("CreateEvent")
    assert first.params["clientToken"] == second.params["clientToken"]
    assert len(memory.events("c1")) == 1


def test_text_beyond_the_limit_of_a_message_is_kept_whole(cloud, memory):
    question, answer = "🌱" * 50_000, "a " * 70_000
    memory.record_turn("c1", "t1", question, answer, extract=False)

    (turn,) = memory.restore("c1")
    pieces = cloud.calls_to("CreateEvent")[0].params["payload"]
    assert (turn.user, turn.assistant) == (question, answer)
    assert (
        max(len(piece["conversational"]["content"]["text"].encode()) for piece in pieces) < 100_000
    )


def test_a_turn_too_long_for_one_event_is_refused(memory):
    with pytest.raises(ValueError, match="2,376,000 characters"):
        memory.record_turn("c1", "t1", "x" * 2_500_000, "answer")


def test_an_empty_side_of_a_turn_is_left_out(memory):
    memory.record_turn("c1", "t1", "", "That is a tomato")

    (turn,) = memory.restore("c1")
    assert [message.role for message in turn.messages] == ["assistant"]
    assert turn == Turn.of("t1", "", "That is a tomato", turn.at)


def test_a_turn_can_be_kept_from_extraction(memory):
    memory.record_turn("c1", "t1", "I only use organic fertilizer", "Noted", extract=False)

    assert memory.records() == []


def test_no_events_yet_is_empty_but_a_denial_is_an_error(cloud, memory):
    assert memory.restore("c1") == []
    assert memory.conversations() == []

    cloud.faults.fail("ListEvents", "AccessDeniedException")
    with pytest.raises(ClientError) as denied:
        memory.restore("c1")
    assert failure_kind(denied.value) == "denied"


def test_a_wrong_memory_id_is_no_empty_history(cloud, memory):
    settings = memory.settings.model_copy(update={"id": "mistyped-0123456789"})
    with pytest.raises(ClientError, match="Memory not found"):
        MemoryClient(settings, cloud.client("bedrock-agentcore"), "u1").restore("c1")


def test_there_is_no_default_actor(cloud, memory):
    with pytest.raises(ValueError, match="actor id is required"):
        MemoryClient(memory.settings, cloud.client("bedrock-agentcore"), "")


def test_custom_variables_and_consistent_keys_travel_with_the_event(cloud):
    settings = create_memory(
        cloud,
        namespaces=(Namespace(kind="fact", template="/{tenant}/{actorId}/facts/"),),
        keys=(MetadataKeySettings(key="team", type="STRING", consistent=True),),
    )
    client = cloud.client("bedrock-agentcore")
    with pytest.raises(NamespaceError, match="tenant"):
        MemoryClient(settings, client, "u1").record_turn("c1", "t1", "I grow basil", "Good")

    memory = MemoryClient(settings, client, "u1", variables={"tenant": "acme"})
    memory.record_turn("c1", "t1", "I grow basil", "Good", metadata={"team": "red"})

    assert [record.namespace for record in memory.records()] == ["/acme/u1/facts/"]
    assert memory.events("c1")[0].metadata["team"] == "red"
