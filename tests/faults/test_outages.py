"""Faults that last: a service that is down, and a message that can never be answered."""

import pytest

from agentcore_assistant.agent.assistant import MODEL_READ_TIMEOUT_SECONDS
from agentcore_assistant.inbox import texts
from agentcore_local.bedrock import Reply, ToolCall
from tests.support.faults import plans
from tests.support.faults.guarantees import Seen, broken
from tests.support.faults.plans import KILL, TIME_OUT, Fault, Step
from tests.support.faults.world import world_of


@pytest.fixture
def world(sprout_out):
    with world_of(sprout_out, (1, 2)) as world:
        yield world


def test_with_memory_down_every_turn_is_answered_at_once_and_recorded_later(world):
    world.outage(plans.MEMORY, 1, hours=0.2)
    for minute, kind in enumerate(("chat", "note", "remind", "photo")):
        world.traffic.add(1, kind, at=30 * minute)
    world.run()

    seen = Seen(world)
    # The note needs Memory and is not claimed to be saved. The reminder is set, and comes.
    said = [reply[0].split()[0] for reply in seen.replies.values()]
    assert said == ["About", "About", "Saved", "About", "About"]
    assert broken(world) == {}
    assert all(len(receives) == 1 for receives in world.receives.values())
    assert (len(seen.events), world.sprout.schedules.all()) == (5, [])


@pytest.mark.parametrize("hours", [6, 7])
def test_a_paid_answer_and_its_record_outlast_an_outage_of_every_store(world, hours):
    def begin_outage(request):
        for store in (plans.TELEGRAM, plans.MEMORY, plans.TABLE):
            world.outage(store, 1, hours, at=-1)
        world.cloud.bedrock.model = world.model
        return world.model(request)

    world.cloud.bedrock.model = begin_outage
    [posted] = world.traffic.add(1, "chat")
    world.traffic.add(2, "chat", at=60)
    world.run()
    assert world.dead_lettered == ({posted.label} if hours > 6 else set())
    world.plan = plans.calm
    world.redrive(world.dead_lettered)

    assert broken(world) == {}
    assert (len(world.telegram.texts(1)), len(world.model.calls[posted.label])) == (1, 1)
    assert len(Seen(world).events) == 2


def seconds_until_the_next_message(world, kind):
    world.traffic.add(1, kind)
    [following] = world.traffic.add(1, "/help")
    world.run()
    seen = Seen(world)
    assert [heard.text[:6] for heard in seen.heard[1]] == [texts.FAILED[:6], texts.WELCOME[:6]]
    failing = seen.invocations[seen.heard[1][0].label]
    waiting = seen.invocations[following.label][0].started - failing[0].started
    return waiting + sum(invocation.seconds for invocation in failing)


@pytest.mark.parametrize(
    "seconds", [(20, 13, 13), (20, 20), (MODEL_READ_TIMEOUT_SECONDS + 3,)], ids=str
)
def test_a_message_that_fails_slowly_holds_its_chat_for_under_a_minute(world, seconds):
    attempts = iter(seconds)

    def slowly(request):
        world.worker_clock.sleep(next(attempts))
        return world.model(request)

    world.cloud.bedrock.model = slowly
    assert sum(seconds) < seconds_until_the_next_message(world, "poison") < 60


def test_a_photo_that_never_downloads_holds_its_chat_for_under_a_minute(world):
    world.plan = lambda _, step: Fault(TIME_OUT) if step.name == "download" else None
    assert 10 < seconds_until_the_next_message(world, "photo") < 60


@pytest.mark.parametrize(
    ("script", "extraction"),
    [
        ([Reply("No.", stop_reason="guardrail_intervened")], []),
        (
            [
                ToolCall("forget_fact", {"fact": "Leeks", "ids": [], "rest_of_message": ""}),
                "Forgotten.",
            ],
            ["SKIP"],
        ),
    ],
    ids=["blocked", "forgetting"],
)
def test_an_answer_is_recorded_after_a_crash_as_it_would_have_been(world, script, extraction):
    world.plan = plans.at(
        {
            Step("agent", "bedrock-agentcore", "CreateEvent", 0): Fault(KILL),
            Step("worker", "telegram", "sendMessage", 0): Fault(plans.KILL_BOTH),
        }
    )
    world.cloud.bedrock.script(*script)
    world.traffic.add(1, "chat")
    world.run()

    assert len(world.cloud.calls_to("InvokeAgentRuntime")) == 2
    assert (len(world.telegram.texts(1)), len(world.cloud.bedrock.requests)) == (1, len(script))
    written = world.cloud.calls_to("CreateEvent")
    assert [call.params.get("extractionMode") for call in written] == extraction
