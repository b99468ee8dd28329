"""Breaks the product on purpose, to show that the check of each guarantee can fail."""

import itertools

import pytest

from agentcore_assistant.data.forgetting import candidates
from agentcore_assistant.data.progress import ProgressStore
from agentcore_assistant.data.unrecorded import UnrecordedTurns
from agentcore_assistant.inbox import agent_call, jobs, ledger, retries, texts
from agentcore_assistant.inbox.upkeep import LateRecording
from agentcore_assistant.memory import MemoryClient
from agentcore_assistant.table import Table
from tests.support.faults import plans
from tests.support.faults.guarantees import GUARANTEES, broken
from tests.support.faults.plans import ERROR, KILL, Fault, Step
from tests.support.faults.world import world_of
from tests.support.sprout import MINUTE


def crashes(world):
    steps = {
        "1/1": Step("worker", "dynamodb", "UpdateItem turn answered", 0),
        "2/1": Step("worker", "telegram", "sendMessage", 2),
    }
    world.plan = lambda invocation, step: plans.at({steps.get(invocation.label): Fault(KILL)})(
        invocation, step
    )
    for chat in world.chats:
        world.traffic.add(chat, "everything")
    world.traffic.add(1, "/help", at=MINUTE)


def changes(world):
    world.plan = plans.at({Step("agent", "bedrock-runtime", "ConverseStream", 2): Fault(KILL)})
    world.traffic.add(1, "add")
    world.traffic.add(2, "halfway")


def outages(world):
    """In chat 1 the record is written but seems to fail. Chat 2 has a reminder due."""
    lost = Fault(ERROR, after=True, lasting=True)
    world.plan = lambda invocation, step: (
        lost if (invocation.label, step.name) == ("1/1", "CreateEvent") else None
    )
    world.traffic.add(1, "chat")
    world.traffic.add(2, "remind")
    world.outage(plans.TELEGRAM, 2, hours=0.1, at=1)


def memory_down(world):
    world.outage(plans.MEMORY, 1, hours=1 / 60)
    world.traffic.add(1, "chat")


def forgetting(world):
    """The secret waits for Memory, which is back just before the request to forget it."""
    world.outage(plans.MEMORY, 1, hours=1 / 60)
    world.traffic.add(1, "secret")
    world.traffic.add(1, "forget", at=2 * MINUTE)
    world.traffic.add(1, "chat", at=10 * MINUTE)


def chunks_not_noted(patch):
    advance = ledger.Entry.advance
    patch(ledger.Entry, "advance", lambda entry, **f: "chunks_sent" in f or advance(entry, **f))


def new_turn_id_each_time(patch):
    request, numbers = agent_call.TurnRequest, itertools.count()
    patch(agent_call, "TurnRequest", lambda **f: request(**f | {"turn_id": str(next(numbers))}))


def _in_groups(patch, group_of):
    def enqueue(aws, queue_url, job):
        aws.client("sqs").send_message(
            QueueUrl=queue_url,
            MessageBody=job.model_dump_json(),
            MessageGroupId=group_of(job),
            MessageDeduplicationId=job.id,
        )

    patch(jobs, "enqueue", enqueue)


def one_group_for_all(patch):
    _in_groups(patch, lambda job: "all")


def one_group_for_each_job(patch):
    _in_groups(patch, lambda job: job.id)


def one_actor_for_all(patch):
    patch("agentcore_assistant.inbox.chats.actor_id", lambda *_: "tg_1_1")


def lease_outlasts_a_crash(patch):
    lease = ledger.Entry.lease
    patch(
        ledger.Entry,
        "lease",
        lambda t, job, _, until, now: lease(t, job, 1, until + (until - now), now),
    )


def total_not_charged(patch):
    update = Table.update
    patch(Table, "update", lambda t, pk, sk, *a, **k: sk == "total" or update(t, pk, sk, *a, **k))


def retries_start_over(patch):
    patch(ProgressStore, "all", lambda _: {})


def actions_not_told(patch):
    patch(texts, "with_actions", lambda text, _: text)


def slow_retries(patch):
    patch(retries, "_RECEIVE_DELAYS", (100,))


def replies_not_sent(patch):
    patch("agentcore_assistant.inbox.outbox.Outbox._send_chunk", lambda *_: None)


def outages_not_waited_out(patch):
    patch(retries, "is_outage", lambda _: False)


def refused_turns_dropped(patch):
    patch(UnrecordedTurns, "add", lambda *_: None)


def recorded_again_without_looking(patch):
    create, numbers = MemoryClient.create_event, itertools.count()
    patch(MemoryClient, "restore", lambda *_: [])
    patch(
        MemoryClient,
        "create_event",
        lambda client, event, **k: create(client, event, **k | {"token": str(next(numbers))}),
    )


def chat_waits_for_memory(patch):
    def fail(_):
        raise retries.JobFailure("not_recorded", retryable=True)

    patch(LateRecording, "schedule_if_needed", fail)


def forgetting_misses_waiting_turns(patch):
    flush = UnrecordedTurns.flush
    patch(UnrecordedTurns, "flush", lambda turns, **k: flush(turns, **k) if k else {})
    patch(candidates, "_unstored_turns", lambda *_: [])


BREAKS = [
    (crashes, chunks_not_noted, "only_an_unrecorded_chunk_repeats"),
    (
        crashes,
        new_turn_id_each_time,
        "no_finished_answer_is_paid_for_twice no_note_or_reminder_is_created_twice",
    ),
    (crashes, one_group_for_all, "no_other_chat_is_held_up"),
    (crashes, one_group_for_each_job, "replies_come_in_the_order_enqueued"),
    (crashes, one_actor_for_all, "nothing_crosses_chats"),
    (crashes, lease_outlasts_a_crash, "a_crash_holds_its_chat_for_one_visibility_time_out"),
    (changes, total_not_charged, "the_total_misses_no_charge"),
    (
        changes,
        retries_start_over,
        "no_change_is_made_twice_or_lost no_model_round_is_paid_for_twice",
    ),
    (changes, actions_not_told, "a_notice_says_what_was_done"),
    (changes, slow_retries, "a_failing_message_holds_its_chat_under_a_minute"),
    (changes, replies_not_sent, "every_message_ends_in_an_answer_or_a_notice"),
    (outages, outages_not_waited_out, "every_due_reminder_arrives"),
    (outages, recorded_again_without_looking, "every_answered_turn_is_in_memory_once"),
    (outages, chat_waits_for_memory, "a_memory_outage_blocks_no_answer"),
    (memory_down, refused_turns_dropped, "every_answered_turn_is_in_memory_once"),
    (forgetting, forgetting_misses_waiting_turns, "nothing_forgotten_comes_back"),
]


def broken_in(out, scenario):
    with world_of(out, (1, 2)) as world:
        scenario(world)
        world.run()
        return broken(world)


def test_every_guarantee_has_a_break():
    covered = {name for *_, names in BREAKS for name in names.split()}
    assert covered == {guarantee.__name__ for guarantee in GUARANTEES}


@pytest.mark.parametrize("scenario", dict.fromkeys(scenario for scenario, *_ in BREAKS))
def test_the_unbroken_product_passes_each_scenario(sprout_out, scenario):
    assert broken_in(sprout_out, scenario) == {}


@pytest.mark.parametrize(
    ("scenario", "sabotage", "guarantees"), BREAKS, ids=[case[1].__name__ for case in BREAKS]
)
def test_a_break_is_caught(sprout_out, monkeypatch, scenario, sabotage, guarantees):
    sabotage(monkeypatch.setattr)
    assert broken_in(sprout_out, scenario).keys() >= set(guarantees.split())
