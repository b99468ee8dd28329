"""The allowance, the limits of a turn, and what a user sees when something fails."""

import pytest

from agentcore_assistant.settings.agent import Blueprint
from agentcore_assistant.settings.inbox import AllowanceSettings
from agentcore_assistant.settings.metrics import Metric
from agentcore_local.bedrock import Reply, ToolCall
from agentcore_local.calls import ServiceError
from tests.support.sprout import ADA, BEN, DAY, HOUR, MINUTE, actor_of


@pytest.fixture
def cap(sprout, clock):
    """Lowers the stack's caps, an hour into a day."""
    clock.advance(DAY - clock.time() % DAY + HOUR)
    caps = AllowanceSettings.from_environment(sprout.worker.environment)
    return lambda **lower: sprout.worker.configure(caps.model_copy(update=lower).to_environment())


def test_a_chat_at_its_cap_is_told_once_and_keeps_reminders_and_commands(sprout, telegram, cap):
    cap(chat_usd=0.0001)
    sprout.use(ADA, "set_reminder", text="Close the greenhouse", in_minutes=5)
    calls = len(sprout.model.requests)
    assert "resets" in sprout.say(ADA, "One more")[0]
    assert sprout.say(ADA, "And another") == []
    sprout.advance(10 * MINUTE)
    assert telegram.texts(ADA)[-1] == "Reminder: Close the greenhouse"
    sprout.say(ADA, "/export")
    assert any(message.document for message in telegram.sent(ADA))
    sprout.say(ADA, "/forget")
    assert "erased" in sprout.say(ADA, "/forget confirm")[0]
    assert sprout.say(ADA, "Does forgetting reset it?") == []
    assert len(sprout.model.requests) == calls

    sprout.advance(DAY)
    assert sprout.say(ADA, "Good morning") == ["Scripted reply."]


def test_the_cap_of_the_whole_assistant_stops_every_chat(sprout, cap):
    cap(total_turns=1)
    sprout.say(ADA, "Hello")
    assert "used up" in sprout.say(BEN, "Hello")[0]
    assert len(sprout.model.requests) == 1


def test_a_model_that_only_calls_tools_is_stopped(sprout):
    sprout.model.model = lambda _: ToolCall("list_files")
    assert len(sprout.say(ADA, "Hello")) == 1
    assert len(sprout.model.requests) <= Blueprint().max_tool_rounds + 2


def test_a_turn_that_fails_for_good_gets_a_notice_and_does_not_hold_up_the_chat(sprout, clock):
    def refuse(request):
        raise ServiceError("ValidationException")

    sprout.model.model, started = refuse, clock.time()
    [notice] = sprout.say(ADA, "Hello")
    assert notice.startswith("Sorry")
    assert clock.time() - started < MINUTE
    assert sprout.dead_letters() == 1
    sprout.model.script("Back again.")
    assert sprout.say(ADA, "Hello?") == ["Back again."]


def test_an_agent_killed_in_mid_answer_is_replaced_and_the_note_is_saved_once(sprout, cloud):
    def dies(request):
        yield "Half an"
        sprout.agent.kill()

    save = {"name": "north bed", "text": "Basil"}
    sprout.model.script(ToolCall("save_note", save), dies, ToolCall("save_note", save), "Saved.")
    assert sprout.say(ADA, "Note the basil") == ["Saved."]
    notes = cloud.memory.records(sprout.memory_id, f"/sprout/{actor_of(ADA)}/long_term/notes/")
    assert [note["content"]["text"].count("Basil") for note in notes] == [1]
    assert len(cloud.memory.events(sprout.memory_id)) == 1


def test_each_denied_memory_action_is_counted_and_the_user_is_still_answered(sprout, cloud):
    for operation in ("ListEvents", "ListMemoryRecords", "RetrieveMemoryRecords", "CreateEvent"):
        sprout.say(ADA, "/new")
        before = sprout.agent.output().count(Metric.MEMORY_DENIED)
        cloud.faults.fail(operation, "AccessDeniedException", times=None)
        assert sprout.say(ADA, "Hello") == ["Scripted reply."]
        assert sprout.agent.output().count(Metric.MEMORY_DENIED) > before, operation
        cloud.faults.clear()


def test_a_throttled_write_is_repeated_and_each_turn_has_one_event(sprout, cloud):
    cloud.faults.fail("CreateEvent", "ThrottledException", skip=1, after=True)
    assert [len(sprout.say(ADA, f"Message {n}")) for n in range(3)] == [1, 1, 1]
    assert len(cloud.calls_to("CreateEvent")) == 4
    assert len(cloud.memory.events(sprout.memory_id)) == 3


def test_an_occurrence_that_cannot_be_enqueued_is_dead_lettered(sprout, cloud):
    sprout.use(ADA, "set_reminder", text="Close the greenhouse", in_minutes=5)
    cron = sprout.function("cron").role
    cloud.faults.fail(
        "SendMessage", "AccessDenied", times=None, when=lambda c: c.principal.name == cron
    )
    sprout.advance(HOUR)
    assert (len(sprout.function("cron").crashes), sprout.dead_letters("Cron")) == (3, 1)


def test_a_message_past_the_cap_is_known_the_next_day(sprout, cap):
    cap(chat_turns=0)
    sprout.say(ADA, "My daughter has a peanut allergy")
    assert not sprout.model.requests
    cap()
    sprout.advance(DAY)
    assert "peanut allergy" in sprout.ask_afresh(ADA, "What can my daughter eat?")


@pytest.mark.parametrize("odd", ["\ufffe\uffff\x01\x1b\x7f\u2028\U0010ffff", "\ud83d"], ids=ascii)
def test_any_character_passes_every_hop(sprout, cloud, odd):
    text = f"Odd {odd} text"
    calls = [
        ToolCall("save_note", {"name": text, "text": text}),
        ToolCall("set_reminder", {"text": text, "in_minutes": 3}),
    ]
    sprout.model.script(Reply(tool_calls=calls), text, text)
    update = sprout.telegram.chat(ADA).text("Odd")
    update["message"]["text"] = text
    sprout.send(update)
    sprout.advance(5 * MINUTE)
    assert [sent[:3] + sent[-4:] for sent in sprout.telegram.texts(ADA)] == ["Oddtext"] * 2
    assert len(cloud.memory.events(sprout.memory_id)) == 2
