import logging
import threading
import time
from types import SimpleNamespace

import pytest

from agentcore_assistant.data.progress import OpenTurn, Step, progress_key
from agentcore_assistant.handlers import worker
from agentcore_assistant.inbox import jobs, ledger, runtime, texts
from agentcore_assistant.protocol import OWNER_MUST_ACT, Action, Answer, Delta, Failed, Recorded
from agentcore_assistant.settings.inbox import WorkerSettings
from agentcore_local.server import Disconnect
from tests.support.processes import eventually
from tests.support.worker import LAMBDA, USAGE, VISIBILITY, Killed, says

PARTS = [letter * 3000 for letter in "abc"]
SET = Action(tool="set_reminder", summary='Set the reminder "*Water*"')
LONG = "\n\n".join(PARTS)


def received(telegram):
    return [text.strip() for text in telegram.texts(42)]


def fails(reason="model_failed", retryable=True):
    return lambda _: [Failed(reason=reason, retryable=retryable)]


def turns_charged(rig):
    return [int(row["turns"]["N"]) for row in rig.rows() if "turns" in row]


def kill_at_write(monkeypatch, number, *, after):
    """Kill the worker just before, or just after, one of its writes to the ledger."""
    advance, writes = ledger.Entry.advance, iter(range(1, 100))

    def dying(entry, **fields):
        dies = next(writes) == number
        if after or not dies:
            advance(entry, **fields)
        if dies:
            raise Killed

    monkeypatch.setattr(ledger.Entry, "advance", dying)


def test_an_update_that_comes_again_now_or_later_is_one_turn(rig, telegram, clock):
    update = telegram.chat(42).text("hi")
    rig.deliver(update, update)
    for wait in (600, 23 * 3600):
        clock.advance(wait)
        rig.deliver(update)
    assert (telegram.texts(42), len(rig.requests)) == (["Hello"], 1)
    (row,) = [row for row in rig.rows() if row["sk"]["S"].startswith("turn#")]
    assert int(row["expires_at"]["N"]) > clock.time() + 14 * 86400


def test_one_receive_handed_to_two_workers_at_once_is_one_turn(rig, telegram):
    job = jobs.Prompt(chat_key="tg_42", text="hi", chat_id=42)
    attributes = {"ApproximateReceiveCount": "1", "SentTimestamp": "0"}
    record = {"messageId": "m", "receiptHandle": "h", "body": job.model_dump_json()}
    event = {"Records": [record | {"attributes": attributes}]}
    second = []

    def agent(_):
        second.append(rig.handler(worker)(event, LAMBDA))
        return "Hello"

    rig.agent = agent
    assert rig.handler(worker)(event, LAMBDA) == {"batchItemFailures": []}
    assert second == [{"batchItemFailures": [{"itemIdentifier": "m"}]}]
    assert telegram.texts(42) == ["Hello"]


@pytest.mark.parametrize(
    ("write", "after"), [(1, False), (1, True), (2, False), (2, True), (4, False), (4, True)]
)
def test_a_killed_worker_resumes_and_repeats_one_chunk_at_most(
    rig, telegram, clock, monkeypatch, write, after
):
    rig.agent = says(LONG)
    kill_at_write(monkeypatch, write, after=after)
    started = clock.time()

    rig.say("hi")

    repeated = {2: [PARTS[0]], 4: [PARTS[2]]}.get(write, []) if not after else []
    assert received(telegram) == sorted(PARTS + repeated)
    # Only the answer that never reached the ledger is asked for again, under the same id.
    asked = [request for request in rig.requests if "answered" not in request]
    assert len(asked) == (2 if (write, after) == (1, False) else 1)
    assert len({(request["turn_id"], request["conversation_id"]) for request in rig.requests}) == 1
    assert turns_charged(rig) == [1, 1]
    assert clock.time() - started < VISIBILITY + 60


def test_a_job_that_kills_every_worker_still_gets_its_notice(rig, monkeypatch):
    def die(*_):
        raise Killed

    monkeypatch.setattr(runtime.AgentRuntime, "invoke", die)
    assert rig.say("hi") == [texts.FAILED]
    assert rig.dead_letters() == 1


def test_a_message_that_always_fails_holds_only_its_own_chat_and_briefly(
    rig, telegram, clock, logs
):
    rig.agent = lambda request: (fails() if request["prompt"] == "bad" else says("ok"))(request)
    started = clock.time()
    rig.post(telegram.chat(42).text("bad"))
    rig.step()
    for chat in (42, 43):
        rig.post(telegram.chat(chat).text("good"))
    rig.step()
    assert (telegram.texts(42), telegram.texts(43)) == ([], ["ok"])

    rig.drain()

    assert telegram.texts(42) == [texts.FAILED, "ok"]
    assert [request["prompt"] for request in rig.requests].count("bad") == 3
    assert clock.time() - started < 60
    assert rig.dead_letters() == 1
    assert sum(line.get("TurnFailed", 0) for line in logs()) == 1


def test_a_slow_failure_is_not_tried_again(rig, clock):
    rig.agent = lambda request: clock.advance(40) or fails()(request)
    assert (rig.say("hi"), len(rig.requests)) == ([texts.FAILED], 1)


def test_a_slow_answer_that_the_ledger_missed_is_fetched_again(rig, cloud, clock):
    rig.agent = lambda request: clock.advance(40) or says("Hello")(request)
    cloud.faults.fail("UpdateItem", "AccessDenied", when=lambda c: "answered" in str(c.params))
    assert (rig.say("hi"), len(rig.requests)) == (["Hello"], 2)


def test_no_failure_notice_follows_a_delivered_answer(rig, cloud):
    cloud.faults.fail(
        "UpdateItem", "AccessDenied", times=None, when=lambda c: "#turns" in str(c.params)
    )
    assert (rig.say("hi"), rig.dead_letters()) == (["Hello"], 1)


def test_a_notice_is_not_repeated_while_the_dead_letter_queue_refuses(rig, cloud):
    rig.agent = fails(retryable=False)
    cloud.faults.fail(
        "SendMessage", "AccessDenied", times=2, when=lambda c: "dead" in c.params["QueueUrl"]
    )
    assert (rig.say("hi"), rig.dead_letters(), len(rig.requests)) == ([texts.FAILED], 1, 1)


def test_a_charge_whose_response_was_lost_counts_once_everywhere(rig, cloud):
    cloud.faults.disconnect("UpdateItem", after=True, when=lambda c: "#turns" in str(c.params))
    rig.say("hi")
    assert turns_charged(rig) == [1, 1]


def test_a_final_failure_is_told_at_once_charged_and_can_be_redriven(rig, telegram, clock):
    rig.agent = lambda _: [Failed(reason="model_rejected", retryable=False, usage=USAGE)]
    update = telegram.chat(42).text("hi")
    rig.post(update)
    rig.step()
    assert telegram.texts(42) == [texts.FAILED]
    rig.drain()
    clock.advance(600)
    rig.deliver(update)
    assert (len(rig.requests), rig.dead_letters(), turns_charged(rig)) == (1, 1, [1, 1])

    rig.agent = says("At last")
    rig.redrive()
    rig.drain()
    assert telegram.texts(42) == [texts.FAILED, "At last"]


def test_a_stream_that_breaks_before_the_answer_is_tried_again(rig):
    def agent(_):
        yield Delta(text="Hal")
        if len(rig.requests) == 1:
            raise Disconnect
        if len(rig.requests) == 3:
            yield from (Answer(text="Whole"), Recorded(stored=True))

    rig.agent = agent
    assert rig.say("hi") == ["Whole"]


def test_an_agent_that_dies_before_recording_is_handed_its_answer(rig):
    rig.agent = lambda request: [
        Answer(text="Hello"),
        *([Recorded(stored=True)] if "answered" in request else []),
    ]
    assert rig.say("hi") == ["Hello"]
    assert [(r["prompt"], r.get("answered")) for r in rig.requests] == [
        ("hi", None),
        ("hi", "Hello"),
    ]


def test_a_turn_that_the_agent_never_records_is_dead_lettered_until_it_can(rig):
    rig.agent = lambda _: [Answer(text="Hello")]
    assert (rig.say("hi"), rig.dead_letters()) == (["Hello"], 1)

    rig.agent = says("Later")
    rig.say("/new")
    rig.clock.advance(10)
    rig.say("another conversation")
    rig.redrive()
    rig.drain()
    first, last = rig.requests[0], rig.requests[-1]
    assert (last["answered"], last["conversation_id"]) == ("Hello", first["conversation_id"])
    assert (rig.telegram.texts(42).count("Hello"), turns_charged(rig)) == (1, [2, 2])


@pytest.mark.parametrize("stage", ["before the response", "within the stream"])
def test_an_invocation_that_times_out_is_not_sent_again(rig, cloud, monkeypatch, stage):
    monkeypatch.setattr(runtime, "GRACE_SECONDS", -0.6)
    rig.change(WorkerSettings, turn_seconds=1)
    release = threading.Event()

    def trickle(_):
        while not release.wait(0.05):
            yield Delta(text=".")

    rig.agent = trickle if stage == "within the stream" else lambda _: str(release.wait(20))
    replies = rig.say("hi")
    release.set()
    assert (replies, len(eventually(lambda: rig.requests))) == ([texts.FAILED], 1)


@pytest.mark.parametrize("stage", ["before the response", "within the stream"])
def test_our_own_agent_is_given_up_when_it_falls_silent(own, monkeypatch, stage):
    monkeypatch.setattr(runtime, "SILENCE_TIMEOUT_SECONDS", 0.4)
    release = threading.Event()

    def stall(_):
        yield Delta(text="It looks")
        release.wait(20)
        yield from (Answer(text="Late"), Recorded(stored=True))

    own.agent = stall if stage == "within the stream" else lambda _: str(release.wait(20))
    replies = own.say("hi")
    release.set()
    assert (replies, len(eventually(lambda: own.requests))) == ([texts.FAILED], 1)


def test_heartbeats_keep_a_slow_turn_alive(own, monkeypatch):
    monkeypatch.setattr(runtime, "SILENCE_TIMEOUT_SECONDS", 1.5)

    def slow(_):
        for _ in range(20):
            time.sleep(0.1)
            yield Delta(text="")
        yield from (Answer(text="At last"), Recorded(stored=True))

    own.agent = slow
    assert own.say("hi") == ["At last"]


def test_another_agent_may_be_silent_for_its_whole_turn(rig, monkeypatch):
    monkeypatch.setattr(runtime, "SILENCE_TIMEOUT_SECONDS", 0.05)
    rig.agent = lambda _: time.sleep(0.3) or "At last"
    assert rig.say("hi") == ["At last"]


def test_a_response_past_the_limit_is_refused(rig, monkeypatch):
    monkeypatch.setattr(runtime, "MAX_RESPONSE_BYTES", 1000)
    rig.agent = lambda _: ["word " * 20] * 100
    assert (rig.say("hi"), len(rig.requests)) == ([texts.FAILED], 1)


def test_a_rate_limit_resumes_at_its_chunk_with_no_new_model_call(rig, telegram, clock):
    rig.agent = says(LONG)
    telegram.rate_limit("sendMessage", 30, skip=1)
    telegram.rate_limit("sendChatAction", 30, times=None)
    times = []
    telegram.faults.on("sendMessage", lambda _: times.append(clock.time()), after=True)

    rig.say("hi")

    assert received(telegram) == PARTS
    assert times[1] - times[0] >= 30
    assert sum("answered" not in request for request in rig.requests) == 1


def test_long_rate_limits_never_use_up_the_receives(rig, telegram):
    telegram.rate_limit("sendMessage", 30, times=7)
    assert (rig.say("hi"), rig.dead_letters()) == (["Hello"], 0)


def test_passing_faults_of_telegram_are_ridden_out_in_one_attempt(rig, telegram):
    telegram.faults.fail("sendMessage", "Bad Gateway", status=502)
    telegram.faults.disconnect("sendMessage")
    telegram.rate_limit("sendMessage", 2)
    assert (rig.say("hi"), len(rig.requests)) == (["Hello"], 1)


def test_a_rejected_chunk_is_resent_once_as_plain_text(rig, telegram):
    rig.agent = says("**a < b** [docs](https://example.com/?a&b)")
    telegram.faults.fail("sendMessage", "Bad Request: can't parse entities", status=400)
    assert rig.say("hi") == ["a < b docs (https://example.com/?a&b)"]
    assert "parse_mode" not in telegram.sent(42)[0].params


def test_a_blocked_bot_does_not_retry(rig, telegram):
    telegram.block(42)
    rig.say("hi")
    assert (len(telegram.calls_to("sendMessage")), rig.dead_letters()) == (1, 0)


def test_with_the_table_down_for_good_the_user_is_told_once_after_six_hours(rig, cloud, clock):
    rig.post(rig.telegram.chat(42).text("hi"))
    cloud.faults.fail("*", "AccessDenied", times=None, when=lambda c: c.service == "dynamodb")
    for _ in range(5):
        assert rig.telegram.texts(42) == []
        rig.step()
        clock.advance(6 * 3600 / 3)
    assert (rig.telegram.texts(42), rig.requests, rig.dead_letters()) == ([texts.FAILED], [], 1)


def test_failed_reads_of_the_table_use_up_no_attempt(rig, cloud):
    cloud.faults.fail("GetItem", "AccessDenied", times=6, when=lambda c: "chat#" in str(c.params))
    assert rig.say("hi") == ["Hello"]


def test_an_answer_that_waits_past_midnight_is_charged_once(rig, telegram, clock):
    clock.advance(2 * 86400 - clock.time() % 86400 - 60)
    telegram.rate_limit("sendMessage", 120)
    assert (rig.say("hi"), turns_charged(rig), len(rig.requests)) == (["Hello"], [1, 1], 1)


@pytest.mark.parametrize("reason", sorted(OWNER_MUST_ACT))
def test_the_chat_is_told_when_only_the_owner_can_help(rig, reason):
    rig.agent = fails(reason, retryable=False)
    (notice,) = rig.say("hi")
    assert "owner of this bot has to fix it" in notice
    assert "try again" not in notice


def test_a_notice_that_waits_for_telegram_still_says_what_was_done(rig, telegram):
    rig.agent = lambda _: [Failed(reason="model_failed", retryable=False, actions=(SET,))]
    telegram.rate_limit("sendMessage", 30, times=6)
    (notice,) = rig.say("remind me")
    assert notice.startswith(texts.FAILED)
    assert notice.endswith(SET.summary)
    assert "Water" not in str(rig.rows())


def test_what_a_dead_agent_did_is_read_from_its_rows(own, clock):
    def die(request):
        progress, turn_id = own.data().progress, request["turn_id"]
        progress.save(progress_key(turn_id), OpenTurn(conversation_id="c", at=clock.now()))
        progress.save(progress_key(turn_id, 0), Step(round=0, tool="t", arguments={}, action=SET))
        return [Delta(text="")]

    own.agent = die
    assert own.say("remind me")[0].endswith(SET.summary)


def test_an_answer_that_a_guardrail_replaced_says_what_was_done(rig):
    rig.agent = says("I can't help with that.", actions=(SET,))
    assert rig.say("remind me")[0].endswith(SET.summary)


def test_a_message_that_no_agent_saved_is_kept_for_the_next_turn(own):
    own.agent = lambda _: [Delta(text="")]
    own.say("Plan my week")
    own.agent = says("Hello")
    own.say("try again")
    (failed,) = own.data().progress.all().values()
    assert failed.turn.message == "Plan my week"
    assert failed.turn.conversation_id == own.requests[-1]["conversation_id"]


@pytest.mark.parametrize("then_fails", [False, True])
def test_no_dead_letter_from_before_a_fact_was_forgotten_runs_again(own, then_fails):
    own.agent = fails(retryable=False)
    own.say("My PIN is 4821")
    forgot = Action(tool="forget_fact", summary="Deleted it")
    failed = Failed(reason="model_failed", retryable=False, actions=(forgot,))
    own.agent = (lambda _: [failed]) if then_fails else says("Forgotten", keep="history")
    own.say("Forget my PIN")
    own.redrive()
    own.drain()
    assert sum("4821" in request["prompt"] for request in own.requests) == 1


def test_a_replaced_token_is_picked_up_at_once(rig, telegram, cloud):
    rig.say("hi")
    telegram.token = "7000000001:another-token-altogether"
    cloud.client("secretsmanager").put_secret_value(SecretId="token", SecretString=telegram.token)
    assert rig.say("hi") == ["Hello"]


def test_the_token_is_in_no_log_message_or_payload(rig, telegram, cloud, logs, caplog):
    caplog.set_level(logging.DEBUG, "urllib3")
    telegram.faults.disconnect("download", times=5)
    telegram.faults.fail("sendMessage", f"no /bot{telegram.token}/x", status=500, times=5)

    rig.deliver(telegram.chat(42).photo(b"jpeg"))

    assert telegram.texts(42) == ["Hello"]
    assert sum(line["level"] == "ERROR" for line in logs()) == 2
    assert "sendMessage" in caplog.text
    sent = [call.params for call in cloud.calls if call.principal.name != "admin"]
    assert telegram.token.partition(":")[2] not in f"{logs()}{caplog.text}{sent}"


def test_a_batch_stops_at_its_first_failure(rig, telegram):
    rig.agent = fails()
    attributes = {"ApproximateReceiveCount": "1", "SentTimestamp": "0"}
    bodies = [jobs.Prompt(chat_key="tg_42", text=text).model_dump_json() for text in "ab"]
    records = [
        {"messageId": str(n), "receiptHandle": "h", "body": body, "attributes": attributes}
        for n, body in enumerate(bodies)
    ]
    context = SimpleNamespace(get_remaining_time_in_millis=lambda: 60_000)

    failed = rig.handler(worker)({"Records": records}, context)["batchItemFailures"]

    assert failed == [{"itemIdentifier": "0"}, {"itemIdentifier": "1"}]
    (request,) = rig.requests
    assert request["seconds"] <= 30


def test_an_unreadable_queue_message_is_dead_lettered_and_blocks_nothing(rig):
    rig.enqueue_text('{"kind": "from a later release"}')
    assert (rig.say("hi"), rig.dead_letters()) == (["Hello"], 1)


def test_a_session_that_is_being_created_is_waited_for(rig, cloud, telegram, clock):
    ready = clock.time() + 13
    cloud.faults.fail(
        "InvokeAgentRuntime",
        "RetryableConflictException",
        times=None,
        when=lambda _: clock.time() < ready,
    )
    rig.say("hi")
    assert telegram.texts(42) == ["Hello"]
