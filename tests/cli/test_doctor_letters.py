import json

import pytest

from agentcore_assistant.settings.inbox import ScheduledPrompt
from tests.support.sprout import ADA, BEN


def send_letter(doctor, body, **attributes):
    doctor.cloud.client("sqs").send_message(
        QueueUrl=doctor.deployment.template.at("Cron/DeadLetters").ref,
        MessageBody=body,
        MessageAttributes={
            k: {"DataType": "String", "StringValue": v} for k, v in attributes.items()
        },
    )


def test_dead_turns_are_reported_and_answered_once_after_a_redrive(doctor, cloud, telegram):
    sprout = doctor.deployment
    doctor.passes("letters")
    cloud.faults.fail("InvokeAgentRuntime", "AccessDeniedException", times=None)
    for chat in (ADA, ADA, BEN):
        sprout.say(chat, "Hello")
    cloud.faults.clear()

    report = doctor.fails("letters")
    assert "Dead-lettered turns: about 3" in report
    assert "--redrive" in report

    assert "turns put back in the inbox: 3" in doctor.passes("letters", "--redrive")
    sprout.drain()
    assert [telegram.texts(chat).count("Answer.") for chat in (ADA, BEN)] == [2, 1]
    doctor.passes("letters")


def test_a_trial_leaves_the_dead_letters_of_others(doctor, cloud):
    cloud.faults.fail("InvokeAgentRuntime", "AccessDeniedException", times=None)
    doctor.deployment.say(ADA, "Hello")

    assert "Dead-lettered turns: about 1" in doctor.fails("turn", "--only", "letters")


def test_dead_schedules_are_reported_and_run_after_a_redrive(doctor, cloud, telegram):
    sprout, cron = doctor.deployment, doctor.deployment.function("cron")
    cloud.faults.fail(
        "SendMessage", "AccessDenied", 403, times=None, when=lambda c: c.principal.name == cron.role
    )
    sprout.advance((sprout.schedules.all()[0].due - doctor.now()).total_seconds() + 1)

    assert "Dead-lettered schedules: about 3" in doctor.fails("letters")
    doctor.passes("letters", "--redrive")
    sprout.drain()
    assert telegram.texts(ADA) == ["Answer."]
    assert sprout.dead_letters("Cron") == 0


def test_a_letter_from_scheduler_itself_is_unwrapped_and_filled_in(doctor, telegram):
    event = ScheduledPrompt(name="Weekly", prompt="Well?", chat_id=ADA).model_dump_json()
    call = json.dumps({"FunctionName": "cron", "InvocationType": "Event", "Payload": event})
    send_letter(doctor, call, SCHEDULE_ARN="arn:x", SCHEDULED_TIME=doctor.now().isoformat())

    doctor.passes("letters", "--redrive")

    doctor.deployment.drain()
    assert telegram.texts(ADA) == ["Answer."]


@pytest.mark.parametrize("body", ["cut sho", "[1]", '{"kind": "prompt"}'])
def test_a_letter_that_cannot_be_read_stays(doctor, body):
    send_letter(doctor, body)

    assert "cannot be read: 1" in doctor.fails("letters", "--redrive")
    assert doctor.deployment.dead_letters("Cron") == 1


def test_a_letter_stays_if_it_cannot_be_sent(doctor, cloud):
    cloud.faults.fail("InvokeAgentRuntime", "AccessDeniedException", times=None)
    doctor.deployment.say(ADA, "Hello")
    cloud.faults.fail("SendMessage", "AccessDenied", 403)

    assert "AWS refused SendMessage" in doctor.fails("letters", "--redrive")
    assert "about 1" in doctor.fails("letters")
