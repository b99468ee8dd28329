"""Seeded runs of many chats, with every kind of fault at random."""

import itertools
import os
from contextlib import contextmanager
from pprint import pformat

import pytest

from tests.support.faults import plans
from tests.support.faults.guarantees import Seen, broken, is_notice, kills
from tests.support.faults.traffic import COMMANDS, MIX
from tests.support.faults.world import some_chats, world_of
from tests.support.sprout import MINUTE

SEED = int(os.environ.get("SEED") or 1)
UPDATES, CHATS = 400, 20
# Store, chat and hours. Chat 2 ends with /forget, and 3 forgets a fact. The last is too long.
OUTAGES = (
    *((plans.MEMORY, 2, 2), (plans.MEMORY, 3, 6), (plans.TABLE, 4, 6)),
    *((plans.TELEGRAM, 6, 6), (plans.TELEGRAM, 7, 7)),
)
SERVICES = (
    *("bedrock-agentcore", "bedrock-runtime", "dynamodb", "s3", "scheduler"),
    *("secretsmanager", "sqs", "sts", "telegram"),
)
# Of a turn that saves a note and a reminder. test_sweep.py reaches each call, rare ones included.
STEPS = {
    "webhook": ("SendMessage",),
    "worker": (
        *("UpdateItem turn ticket", "GetItem chat", "AssumeRole", "getFile", "download"),
        *("InvokeAgentRuntime", "UpdateItem turn answered", "UpdateItem usage", "UpdateItem total"),
        *("CreateSchedule", "sendMessage", "UpdateItem turn chunks_sent"),
        *("UpdateItem turn delivered", "UpdateItem chat", "UpdateItem turn done"),
    ),
    "agent": (
        *("ListEvents", "RetrieveMemoryRecords", "ConverseStream", "PutItem note"),
        *("BatchCreateMemoryRecords", "PutItem reminder", "CreateEvent"),
    ),
}


@contextmanager
def run(out, *, updates, chats, outages, severity=1, seed=SEED):
    with world_of(out, some_chats(chats)) as world:
        world.plan = plans.at_random(seed, severity=severity)
        world.traffic.fill(seed, updates, world.chats)
        for store, chat, hours in outages:
            # A reminder that is set before the outage comes due in it.
            world.traffic.add(chat, "remind", at=0)
            world.traffic.add(chat, "chat", at=3 * MINUTE)
            world.outage(store, chat, hours, at=2 * MINUTE)
        world.run()
        world.plan = plans.calm
        world.redrive(Seen(world).needing_the_owner())
        ask_again_to_forget(world)
        world.sweep()
        yield world


def ask_again_to_forget(world):
    """Forgetting makes so many calls that faults often interrupt it. Asking again must end it."""
    seen = Seen(world)
    for label, posted in seen.posted.items():
        if posted.kind == "forget" and not seen.said_saved(posted):
            world.traffic.add(posted.chat, "forget")
            world.traffic.add(posted.chat, "chat", at=MINUTE)
        elif posted.kind == "/forget confirm" and not seen.said_forgotten(label):
            world.traffic.add(posted.chat, "/forget", at=2 * MINUTE)
            world.traffic.add(posted.chat, "/forget confirm", at=3 * MINUTE)
    world.run()


def faults_met(world):
    return {
        (c.step.service, c.fault.kind)
        for invocation in world.invocations
        for c in invocation.faults
    }


def test_the_guarantees_hold_in_a_short_run(sprout_out):
    outages = [(plans.TELEGRAM, 1, 0.1), (plans.MEMORY, 3, 0.1), (plans.TABLE, 4, 0.1)]
    with run(sprout_out, updates=16, chats=5, outages=outages, severity=1.5, seed=1) as world:
        assert broken(world) == {}
        assert {kind for _, kind in faults_met(world)} > {"throttle", "5xx", "time-out", "kill"}
        assert {process for process, *_ in kills(world)} >= {"worker", "agent"}


@pytest.mark.timeout(1800)
def test_the_guarantees_hold_in_a_long_run(sprout_out):
    with run(sprout_out, updates=UPDATES, chats=CHATS, outages=OUTAGES) as world:
        assert not (found := broken(world)), f"With SEED={SEED}:\n{pformat(found)}"

        posted, seen = world.traffic.posted, Seen(world)
        assert {post.kind for post in posted} >= {*MIX, *COMMANDS} - {"command"}
        assert {chat for chat, heard in seen.heard.items() if heard} == set(world.chats)
        notices = sum(map(is_notice, seen.replies.values()))
        assert 0 < notices < 0.1 * len(posted)

        asked = [post for post in posted if post.kind == "forget"]
        assert {post.chat for post in asked if seen.said_saved(post)} == {a.chat for a in asked}
        assert any(map(seen.said_forgotten, seen.posted))
        assert world.redriven, "No outage outlasted the wait"
        last_receives = [receives[-1] for receives in world.receives.values()]
        assert any(
            invocation.faults
            for invocation in last_receives
            if invocation.label in world.dead_lettered
        )

        enqueued = [label for label, _ in world.enqueued if label in seen.posted]
        assert len(enqueued) > len(set(enqueued)), "No update came twice"
        written_first = (
            a.chat == b.chat and 0 < a.date - b.date < 5
            for a, b in itertools.pairwise(map(seen.posted.get, dict.fromkeys(enqueued)))
        )
        assert any(written_first), "No update overtook another"
        kinds = (plans.THROTTLE, plans.ERROR, plans.TIME_OUT)
        assert set(itertools.product(SERVICES, kinds)) - faults_met(world) == set()
        wanted = {(process, step) for process, steps in STEPS.items() for step in steps}
        assert wanted - {(process, step) for process, step, _ in kills(world)} == set()
