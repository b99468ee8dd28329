"""examples/langgraph_agent with the real LangGraph libraries. `make test-examples`."""

import pytest

from agentcore_assistant.credentials import ActorCredentials
from agentcore_assistant.settings.memory import MemorySettings


@pytest.fixture
def example(deploy):
    example = deploy("langgraph_agent")
    example.say = lambda user, message, thread="t1": example.answer(
        {"user": user, "thread": thread, "message": message}
    )
    return example


@pytest.fixture
def adapters():
    # Imported here, because only this suite installs LangGraph.
    from agentcore_assistant.adapters import langgraph

    return langgraph


def as_user(actor):
    return MemorySettings.from_environment(), ActorCredentials.from_environment().session(actor)


def test_the_saver_resumes_a_thread(example):
    assert example.say("ann", "I keep bees.") == {"answer": "Scripted reply."}
    example.say("ann", "How many hives?")

    assert "I keep bees." in repr(example.cloud.bedrock.requests[-1]["messages"])
    assert example.denied() == []


def test_the_store_recalls_in_a_new_thread_and_nothing_of_a_longer_id(example):
    example.say("ann", "I keep bees in Lyon.")
    example.say("anna", "I keep bees in Oslo.")
    example.wait_for_extraction()

    example.say("ann", "Where do I keep bees?", "t2")

    assert "Lyon" in example.prompt
    assert "Oslo" not in example.prompt
    assert example.denied() == []


def test_a_found_record_can_be_fetched_by_its_key(example, adapters):
    example.say("ann", "I keep bees.")
    example.wait_for_extraction()
    store = adapters.ActorStore(*as_user("ann"))

    found = store.search(("actors", "ann"), query="bees")[0]

    assert store.get(found.namespace, found.key).value == found.value
    assert example.cloud.calls_to("GetMemoryRecord")
    assert example.denied() == []


def test_the_snapshot_format_is_allowed_its_calls(example, adapters):
    from langgraph.checkpoint.base import empty_checkpoint

    saver = adapters.ActorSaver(*as_user("ann"), checkpoint_format="snapshot")
    config = {"configurable": {"actor_id": "ann", "thread_id": "t1", "checkpoint_ns": ""}}
    versions = {f"channel{number}": 1 for number in range(150)}  # More than one event holds.
    checkpoint = empty_checkpoint() | {
        "channel_values": dict.fromkeys(versions, "value"),
        "channel_versions": versions,
    }

    saved = saver.put(config, checkpoint, {}, versions)

    assert saver.get_tuple(saved).checkpoint["id"] == checkpoint["id"]
    assert example.cloud.calls_to("GetEvent")
    assert example.denied() == []


def test_a_second_user_is_denied_every_call(example, adapters):
    example.say("anna", "I keep bees.")
    example.wait_for_extraction()
    example.cloud.calls.clear()
    store, saver = adapters.ActorStore(*as_user("ann")), adapters.ActorSaver(*as_user("ann"))

    found = store.search(("actors", "anna"), query="bees")[0]
    store.get(found.namespace, found.key)
    saver.get_tuple({"configurable": {"actor_id": "anna", "thread_id": "t1"}})

    assert example.allowed_on_memory() == []


def test_the_plain_store_is_denied_its_path_without_a_slash(example):
    from langgraph_checkpoint_aws import AgentCoreMemoryStore

    settings, session = as_user("ann")
    store = AgentCoreMemoryStore(memory_id=settings.id)
    store.client = session.client("bedrock-agentcore")

    store.search(("actors", "ann"), query="bees")

    assert example.allowed_on_memory() == []
