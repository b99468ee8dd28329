import base64
import hashlib
import json

from agentcore_assistant.handlers import webhook
from agentcore_assistant.settings.inbox import AllowList
from tests.support.worker import LAMBDA, caps


def test_an_update_is_queued_in_one_round_of_calls_and_answered_with_typing(rig, telegram, cloud):
    rig.post(telegram.chat(42).text("warm up"))
    before = len(cloud.calls)

    response = rig.post(telegram.chat(42).text("hi"))

    operations = sorted(call.operation for call in cloud.calls[before:])
    assert operations == ["GetItem", "SendMessage", "UpdateItem"]
    typing = {"method": "sendChatAction", "chat_id": 42, "action": "typing"}
    assert (response["statusCode"], json.loads(response["body"])) == (200, typing)
    assert not rig.requests
    assert not telegram.calls
    assert not cloud.calls_to("GetSecretValue")


def test_a_chat_past_its_allowance_sees_no_typing_until_the_next_day(rig, telegram, clock):
    rig.configure(caps(chat_turns=1))
    rig.say("answered")
    rig.say("refused")
    assert rig.post(telegram.chat(42).text("today"))["body"] == ""

    clock.advance(24 * 3600)
    assert "typing" in rig.post(telegram.chat(42).text("tomorrow"))["body"]


def test_a_request_without_the_secret_is_refused(rig, telegram):
    for secret in (None, "", "wrong", rig.secret + " ", "sécret"):
        assert rig.post(telegram.chat(42).text("hi"), secret)["statusCode"] == 403
    assert not rig.queued()


def test_what_the_table_holds_does_not_pass_for_the_secret(rig, telegram, cloud):
    stored = str(cloud.client("dynamodb").scan(TableName="table")["Items"])
    hashed = hashlib.sha256(rig.secret.encode()).hexdigest()

    assert hashed in stored
    assert rig.secret not in stored
    assert rig.post(telegram.chat(42).text("hi"), hashed)["statusCode"] == 403


def test_a_warm_webhook_refuses_no_update_while_the_secret_is_replaced(rig, telegram):
    def status(secret):
        return rig.post(telegram.chat(42).text("hi"), secret)["statusCode"]

    assert status(rig.secret) == 200
    with rig.webhook_secret.replacing() as new:
        assert (status(new), status(rig.secret)) == (200, 200)


def test_a_replaced_secret_stops_working(rig, telegram, clock):
    rig.post(telegram.chat(42).text("warm up"))
    with rig.webhook_secret.replacing():
        pass
    clock.advance(16 * 60)

    assert rig.post(telegram.chat(42).text("hi"))["statusCode"] == 403


def test_an_unlisted_chat_learns_its_id_and_costs_nothing(rig, telegram):
    told = json.loads(rig.post(telegram.chat(99).text("hi"))["body"])
    assert (told["method"], told["chat_id"]) == ("sendMessage", 99)
    assert told["text"].endswith(" 99")

    assert rig.post(telegram.chat(-5).text("@local_bot hi"))["body"] == ""
    assert "-5" in json.loads(rig.post(telegram.chat(-5).text("/start"))["body"])["text"]
    for update in [*telegram.chat(-5).migration(-6), *telegram.chat(99).album([b"1", b"2"])]:
        rig.post(update)
    assert not rig.queued()
    assert not rig.rows()


def test_every_chat_is_served_only_when_that_is_asked_for(rig):
    rig.configure(AllowList(allow_every_chat=True))
    assert rig.say("hi", chat=99) == ["Hello"]


def test_a_failed_enqueue_makes_telegram_try_again(rig, telegram, cloud):
    update = telegram.chat(42).text("hi")
    cloud.faults.fail("SendMessage", "AccessDenied")
    assert rig.post(update)["statusCode"] == 503

    rig.deliver(update)
    assert telegram.texts(42) == ["Hello"]


def test_what_needs_no_answer_is_accepted_and_not_queued(rig, telegram):
    chat = telegram.chat(42)
    for update in (
        chat.edit(chat.text("/neq"), "/new"),
        chat.update({"pinned_message": chat.text("x")["message"]}),
        {"update_id": 1, "poll": {}},
        "not json",
        "[" * 100_000,
        "",
    ):
        assert rig.post(update) == {"statusCode": 200, "body": ""}
    assert not rig.queued()


def test_header_case_and_base64_make_no_difference(rig, telegram):
    body = base64.b64encode(json.dumps(telegram.chat(42).text("안녕")).encode()).decode()
    event = {
        "headers": {"X-Telegram-Bot-Api-Secret-Token": rig.secret},
        "body": body,
        "isBase64Encoded": True,
    }
    rig.handler(webhook)(event, LAMBDA)
    rig.drain()
    assert rig.requests[0]["prompt"] == "안녕"
