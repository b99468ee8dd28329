import re
import threading
from datetime import UTC, datetime

import pytest

from agentcore_assistant.inbox import texts
from agentcore_assistant.inbox.chats import Chat
from agentcore_assistant.protocol import Answer, Credentials, Delta, Recorded, TurnRequest
from agentcore_assistant.settings import inbox
from tests.support.worker import GROUP, says


def scheduled(name="Weekly", **prompt):
    text = inbox.ScheduledPrompt(name=name, prompt="Plan the week", **prompt).model_dump_json()
    return {"Arn": f"arn:aws:scheduler:::schedule/g/{name}", "Target": {"Input": text}}


def test_a_message_gets_its_answer_as_html_and_nothing_said_is_kept_or_logged(rig, telegram, logs):
    rig.agent = says("**Water** it & wait")

    assert rig.say("my basil droops") == ["Water it & wait"]

    sent = telegram.sent(42)[0].params
    assert (sent["text"], sent["parse_mode"]) == ("<b>Water</b> it &amp; wait", "HTML")
    assert sent["link_preview_options"] == {"is_disabled": True}
    request = TurnRequest.model_validate(rig.requests[0])
    assert (request.prompt, request.actor_id) == ("my basil droops", "tg_42_1")
    assert request.credentials is None
    assert not re.search("basil|Water", str(rig.rows()) + str(logs()))
    assert {line["turn_id"] for line in logs()} == {request.turn_id}
    measured = {name: value for line in logs() for name, value in line.items()}
    assert (measured["InputTokens"], measured["OutputTokens"]) == (1000, 100)
    assert {"TurnLatency", "CacheHitRate"} <= set(measured)


def test_ids_are_valid_stable_and_distinct_for_every_kind_of_chat(rig):
    chats = (42, -GROUP, GROUP)
    rig.configure(inbox.AllowList(allowed_chats=chats))
    for chat in (*chats, 42):
        rig.say("@local_bot hi", chat=chat)
    rig.fire(scheduled())

    actors = [request["actor_id"] for request in rig.requests]
    assert len(set(actors)) == len(set(rig.sessions)) == 4
    assert (actors[0], rig.sessions[0]) == (actors[3], rig.sessions[3])


def test_a_deploy_gets_a_new_session_and_keeps_the_conversation(rig):
    rig.say("one")
    rig.change(inbox.WorkerSettings, runtime_version="2")
    rig.say("two")
    assert rig.sessions[0] != rig.sessions[1]
    assert rig.requests[0]["conversation_id"] == rig.requests[1]["conversation_id"]


def test_a_conversation_ends_on_new_or_after_six_idle_hours(rig, clock):
    for hours in (0, 5.9, 5.9, 6.1):
        clock.advance(hours * 3600)
        rig.say("hi")
    assert rig.say("/new") == [texts.NEW_CONVERSATION]
    rig.say("hi")

    ids = [request["conversation_id"] for request in rig.requests]
    assert [ids.index(value) for value in ids] == [0, 0, 0, 3, 4]


def test_credentials_are_the_actors_own_cached_and_valid_past_the_deadline(own, cloud, clock):
    for chat, wait in ((42, 0), (43, 0), (42, 0), (42, 3300)):
        clock.advance(wait)
        own.say("hi", chat=chat)

    tags = [call.params["Tags"] for call in cloud.calls_to("AssumeRole")]
    assert tags == [[{"Key": "actor", "Value": f"tg_{chat}_1"}] for chat in (42, 43, 42)]
    keys = [request["credentials"]["access_key_id"] for request in own.requests]
    assert [keys.index(key) for key in keys] == [0, 1, 0, 3]


def test_a_new_worker_sends_the_credentials_of_the_actor_that_followed_a_forget(own, cloud):
    Chat(own.table, "tg_42").become(2)
    for _ in range(2):
        own.say("hi")

    assumed = [call.params["RoleSessionName"] for call in cloud.calls_to("AssumeRole")]
    assert assumed == ["tg_42_1", "tg_42_2"]
    for request in own.requests:
        own.aws.acting_as(Credentials(**request["credentials"])).client("sts").get_caller_identity()
    tags = [call.principal.tags for call in cloud.calls_to("GetCallerIdentity")]
    assert tags == [{"actor": "tg_42_2"}] * 2


@pytest.mark.parametrize(("chat", "count"), [(42, 7), (43, 7)], ids=["known chat", "new chat"])
def test_the_worker_reaches_the_agent_after_one_round_of_calls(own, cloud, telegram, chat, count):
    own.say("warm up")
    own.post(telegram.chat(chat).text("hi"))
    together = threading.Barrier(count, timeout=20)
    cloud.faults.on("*", lambda _: together.wait(), times=count, when=lambda c: c.service != "sqs")
    before = len(cloud.calls)

    own.drain()

    calls = [call.operation for call in cloud.calls[before:] if call.principal.name == "handler"]
    # The round has the early start for a known chat, and credentials for a new one.
    assert calls[count] == "InvokeAgentRuntime"
    assert not together.broken


def test_drafts_show_the_answer_growing_and_the_reply_does_not_wait_for_recording(rig, telegram):
    drafted, sent = threading.Event(), threading.Event()
    telegram.faults.on("sendMessageDraft", lambda _: drafted.set(), after=True)
    telegram.faults.on("sendMessage", lambda _: sent.set(), after=True)
    seen = []

    def agent(_):
        yield Delta(text="**Half")
        seen.append(drafted.wait(20))
        yield Answer(text="**Half** and whole")
        seen.append(sent.wait(20))
        seen.append(rig.queued())
        yield Recorded(stored=True)

    rig.agent = agent
    assert rig.say("hi") == ["Half and whole"]
    assert seen == [True, True, 1]
    methods = [call.operation for call in telegram.calls]
    assert methods == ["sendChatAction", "sendMessageDraft", "sendMessage"]


def test_any_ordinary_agent_is_understood_and_asked_only_once(rig):
    for answer in ("plain", {"result": "plain"}, ["pl", "ain"]):
        rig.agent = lambda _, answer=answer: answer
        assert rig.say("hi") == ["plain"]
    assert len(rig.requests) == 3


def test_an_empty_or_endless_answer_is_never_silence(rig, monkeypatch):
    rig.agent = says(" \n")
    assert rig.say("hi") == [texts.EMPTY_ANSWER]
    rig.agent = says("#")
    assert rig.say("hi") == ["#"]
    monkeypatch.setattr("agentcore_assistant.inbox.agent_call.MAX_ANSWER_BYTES", 4)
    rig.agent = says("가나다")
    assert rig.say("hi") == [f"가\n\n{texts.CUT_SHORT}"]


def test_an_occurrence_delivered_twice_runs_once(rig, telegram, clock):
    at = datetime(2027, 1, 2, 8, tzinfo=UTC)
    for _ in range(2):
        rig.fire(scheduled(chat_id=42), at)
        clock.advance(600)
    assert telegram.texts(42) == ["Hello"]
    (request,) = rig.requests
    assert (request["origin"], request["actor_id"]) == ("schedule", "tg_42_1")

    rig.fire(scheduled(chat_id=42), at.replace(day=9))
    rig.fire(scheduled("Other", chat_id=42), at)
    assert len(rig.requests) == 3


def test_without_a_bot_scheduled_prompts_simply_run(rig, telegram):
    rig.configure(without=inbox.BotSettings)
    rig.fire(scheduled())
    assert [request["prompt"] for request in rig.requests] == ["Plan the week"]
    assert not telegram.calls
    assert not rig.dead_letters()


def test_no_model_is_paid_for_a_chat_that_is_unlisted_or_has_blocked_the_bot(rig, telegram):
    rig.fire(scheduled(chat_id=99))
    rig.deliver(telegram.chat(42).blocked())
    rig.fire(scheduled(chat_id=42))
    rig.post(telegram.chat(43).text("queued just before the deploy"))
    rig.configure(inbox.AllowList(allowed_chats=(42,)))
    rig.drain()
    assert not rig.requests

    rig.deliver(telegram.chat(42).blocked(False))
    rig.fire(scheduled("Again", chat_id=42))
    assert telegram.texts(42) == ["Hello"]


def test_a_prompt_declared_for_a_groups_new_id_finds_its_memory(rig, telegram):
    rig.deliver(*telegram.chat(GROUP).migration(-200))
    rig.fire(scheduled(chat_id=-200))
    assert rig.requests[0]["actor_id"] == f"tg_{GROUP}_1"
    assert telegram.texts(-200) == ["Hello"]
