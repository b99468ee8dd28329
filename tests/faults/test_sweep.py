"""One turn that does everything, killed before each outside call and after each change."""

import pytest

from agentcore_assistant.inbox import texts
from tests.support.faults import plans
from tests.support.faults.guarantees import Seen, broken
from tests.support.faults.plans import KILL, KILL_BOTH, Fault, Step
from tests.support.faults.traffic import SAVED
from tests.support.faults.world import some_chats, world_of

RECORDING = Step("agent", "bedrock-agentcore", "CreateEvent", 0)
# A process that dies after one of these leaves the same behind as one that dies before it.
READS = ("Get", "Query", "List", "Retrieve", "AssumeRole", "getFile", "download")
# Enough chats for one kill each.
CHATS = tuple(chat for chat in some_chats(150) if chat > 0)


def one_turn(world, faults):
    """The calls of a turn's first attempt, in a new chat and on a cold worker."""
    world.handlers.pop("worker", None)
    world.plan = plans.at(faults)
    [posted] = world.traffic.add(CHATS[len(world.traffic.posted)], "everything")
    world.run()
    world.agents.kill()
    first = next(
        invocation
        for invocation in world.invocations
        if invocation.receive and invocation.label == posted.label
    )
    assert {call.step: call.fault for call in first.faults} == faults
    steps = [call.step for call in first.calls if not call.step.is_preview]
    # The preview races the download for the token, so a second read is a matter of chance.
    return [step for step in steps if not (step.name == "GetSecretValue" and step.nth)]


def assert_each_turn_is_whole(world):
    killed_at = {
        invocation.label: [c.step for c in invocation.faults]
        for invocation in world.invocations
        if invocation.faults
    }
    assert not (found := broken(world)), f"{found}\nKilled at: {killed_at}"
    seen, once = Seen(world), {posted.mark: 1 for posted in world.traffic.posted}
    unfinished = [
        (killed_at.get(label), reply[0][:50])
        for label, reply in seen.replies.items()
        if len(reply) != 3 or not reply[0].startswith(SAVED) or texts.FAILED in reply
    ]
    assert not unfinished, str(unfinished)
    assert seen.marks_of_rows("note") == seen.marks_of_rows("reminder") == once
    assert len(seen.events) == len(world.sprout.schedules.all()) == len(once)
    charged = seen.turns_charged()
    assert (charged.pop("total"), [*charged.values()]) == (len(once), [1] * len(once))


def of(process, steps):
    return [step for step in steps if step.process == process]


def once_answered(steps):
    """The worker's call to the agent, and all that it does with the answer."""
    [invoking] = (step for step in steps if step.name == "InvokeAgentRuntime")
    return [invoking, *of("worker", steps[steps.index(RECORDING) :])]


SWEEPS = {
    "the worker": lambda steps, kill: [{s: kill(KILL)} for s in of("worker", steps)],
    "the agent": lambda steps, kill: [{s: kill(KILL)} for s in of("agent", steps)],
    "both": lambda steps, kill: [
        {s: kill(KILL_BOTH)} for s in of("agent", steps) + once_answered(steps)
    ],
    "both, with the turn not yet recorded": lambda steps, kill: [
        {RECORDING: Fault(KILL), s: kill(KILL)}
        for s in once_answered(steps)[1:]
        if not s.name.endswith("done")  # The worker waits for the record before that.
    ],
}


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("victims", SWEEPS)
def test_a_turn_survives_a_kill_at_each_of_its_calls(sprout_out, victims, after):
    with world_of(sprout_out, CHATS) as world:
        steps = one_turn(world, {})
        assert {"download", "BatchCreateMemoryRecords", "CreateSchedule"} < {s.name for s in steps}
        for faults in SWEEPS[victims](steps, lambda kind: Fault(kind, after)):
            if not (after and any(step.name.startswith(READS) for step in faults)):
                one_turn(world, faults)
        assert len(world.traffic.posted) > 10
        assert_each_turn_is_whole(world)
