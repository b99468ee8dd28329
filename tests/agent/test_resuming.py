"""A turn that fails after its tools have acted, and what comes next."""

import pytest

from agentcore_assistant.agent.journal import INTERRUPTED
from agentcore_assistant.data.progress import RETENTION, progress_key
from agentcore_assistant.data.rows import PROGRESS
from agentcore_assistant.protocol import OWNER_MUST_ACT, Action
from agentcore_assistant.settings.agent import GuardrailSettings
from agentcore_local.bedrock import BLOCKED, Reply, ToolCall
from agentcore_local.calls import ServiceError
from tests.support.agent import RunningAgent

REMINDER = {"text": "Water", "in_minutes": 30}


def outage(_):
    raise ServiceError("ModelErrorException")


def fail_after(agent, *calls, message="Do it"):
    agent.cloud.bedrock.script(*calls, outage)
    return agent.turn(message, turn_id="t")[-1]


def retry(agent, message="Do it"):
    return agent.ask(message, turn_id="t", repeated=True)


def rows(agent):
    return [item for _, item in agent.data().rows.items(PROGRESS)]


def interrupt(agent, position=0):
    """Leave a step as a process does that dies while the tool runs."""
    store = agent.data().progress
    step = store.all()[progress_key("t")].steps[position]
    store.save(progress_key("t", position), step.model_copy(update={"state": "started"}))
    agent.restart()


def test_a_new_process_does_not_add_to_a_note_twice(agent, cloud):
    notes = agent.data().notes
    notes.save("Harvest", "10", turn_id="earlier")

    def add_two(request):
        if "toolResult" in request["messages"][-1]["content"][0]:
            return "Added."
        total = int(notes.get("Harvest").text) + 2
        return ToolCall("save_note", {"name": "Harvest", "text": str(total)})

    fail_after(agent, add_two)
    agent.restart()
    cloud.bedrock.model = add_two
    answer = retry(agent)
    assert (answer.text, len(answer.usage), notes.get("Harvest").text) == ("Added.", 1, "12")


def test_a_retry_still_reports_that_reminders_changed(agent):
    fail_after(agent, ToolCall("set_reminder", REMINDER))
    agent.restart()
    assert retry(agent).reminders_changed


def test_an_interrupted_call_to_our_own_tool_runs_again_to_the_same_effect(agent):
    calls = [ToolCall("set_reminder", REMINDER | {"text": text}) for text in ("Water", "Feed")]
    fail_after(agent, Reply(tool_calls=calls))
    interrupt(agent, position=1)
    retry(agent)
    assert sorted(reminder.text for reminder in agent.data().reminders.all()) == ["Feed", "Water"]


def test_an_interrupted_call_to_a_skills_tool_is_not_run_again(agent, open_meteo, sent):
    fail_after(agent, ToolCall("get_weather", {"place": "Seoul"}))
    interrupt(agent)
    retry(agent)
    assert INTERRUPTED in sent()


def test_a_change_that_cannot_be_put_on_record_waits_for_the_retry(agent, cloud):
    cloud.faults.fail("PutItem", "InternalServerError", status=500, times=None)
    cloud.bedrock.script(ToolCall("write_file", {"name": "a.md", "text": "x"}), "Saved.")
    failed = agent.turn("Do it", turn_id="t")[-1]
    assert (failed.reason, failed.actions, agent.data().files.all()) == ("storage_failed", (), [])
    cloud.faults.clear()
    assert (retry(agent).text, agent.data().files.read("a.md")) == ("Saved.", "x")


def test_a_retry_that_cannot_read_its_progress_does_not_start_over(agent, cloud):
    fail_after(agent, ToolCall("set_reminder", REMINDER))
    agent.restart()
    cloud.faults.fail("Query", "InternalServerError", status=500, times=None)
    assert agent.turn("Do it", turn_id="t", repeated=True)[-1].reason == "storage_failed"
    assert len(cloud.bedrock.requests) == 2


def test_a_failure_lists_the_changes_and_so_does_the_table(agent):
    calls = [ToolCall("list_files"), ToolCall("set_reminder", REMINDER), ToolCall("save_note")]
    failed = fail_after(agent, *calls)
    values = {"text": '"Water"'}
    done = (Action(tool="set_reminder", summary='Set the reminder "Water"', values=values),)
    assert failed.actions == agent.data().progress.actions("t") == done


@pytest.mark.parametrize("restarted", [False, True])
def test_the_next_turn_sees_the_failed_message_and_what_was_done(agent, sent, restarted):
    agent.ask("Hello")
    fail_after(agent, ToolCall("set_reminder", REMINDER), message="Remind me to water")
    if restarted:
        agent.restart()
    agent.ask("Try again")
    said = ["Hello", "Remind me to water", 'Set the reminder "Water"', "Try again"]
    history = sent().partition("--- user ---")[2]
    assert sorted(said, key=history.index) == said


def test_a_turn_that_was_answered_in_the_end_leaves_no_rows(agent):
    fail_after(agent, ToolCall("list_files"))
    retry(agent)
    assert rows(agent) == []


def test_a_warm_turn_without_tools_leaves_the_table_alone(agent, cloud):
    agent.ask("One")
    before = len(cloud.calls)
    agent.ask("Two")
    assert [call for call in cloud.calls[before:] if call.service == "dynamodb"] == []


def test_the_rows_expire(agent, cloud):
    fail_after(agent, ToolCall("list_files"))
    left = [row["expires_at"] - agent.data().clock.now().timestamp() for row in rows(agent)]
    assert left == pytest.approx([RETENTION.total_seconds()] * 2, abs=60)


def test_erasing_an_actor_deletes_the_rows(agent):
    fail_after(agent, ToolCall("list_files"))
    agent.data().erase()
    assert rows(agent) == []


def test_a_purge_erases_the_words_but_not_that_a_change_was_made(agent, sent):
    call = ToolCall("set_reminder", REMINDER | {"text": "Insulin"})
    fail_after(agent, Reply("Insulin it is.", [call]), message="Insulin")
    agent.data().progress.purge()
    assert "Insulin" not in str(rows(agent))
    retry(agent)
    assert "Insulin" not in sent()
    assert len(agent.data().reminders.all()) == 1


def test_a_turn_that_forgot_a_fact_and_failed_keeps_no_copy_of_it(agent):
    forget = ToolCall("forget_fact", {"fact": "Takes insulin", "ids": [], "rest_of_message": ""})
    fail_after(agent, forget, message="Forget that I take insulin")
    assert "insulin" not in str(rows(agent))
    agent.restart()
    assert retry(agent).keep == "history"


def test_a_failed_message_does_not_get_past_the_guardrail_as_history(cloud, tmp_path):
    environ = GuardrailSettings(id="abc123", version="2").to_environment()
    with RunningAgent(cloud, tmp_path, environ=environ) as agent:
        fail_after(agent, message="How do I cook nightshade?")
        cloud.bedrock.blocked_words = {"nightshade"}
        assert agent.ask("Try again").text == BLOCKED
        assert agent.ask("And kale?").text == "Scripted reply."


@pytest.mark.parametrize(
    ("code", "message", "owner_must_act"),
    [
        ("AccessDeniedException", "This model is not available for this account", True),
        ("ResourceNotFoundException", "Model use case details have not been submitted", True),
        ("ValidationException", "Operation not allowed", True),
        ("ThrottlingException", "Too many tokens per day, please wait", True),
        ("ThrottlingException", "Too many requests, please wait", False),
        ("ValidationException", "Input is too long", False),
    ],
)
def test_a_failure_says_whether_the_owner_must_act(agent, cloud, code, message, owner_must_act):
    cloud.faults.throw("ConverseStream", ServiceError(code, message), times=None)
    assert (agent.turn("Hello")[-1].reason in OWNER_MUST_ACT) == owner_must_act
