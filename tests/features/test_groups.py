"""Members of a group are told apart, and manage what they made."""

import re

import pytest

from agentcore_assistant.ids import speaker_id
from agentcore_local.bedrock import ToolCall
from tests.support.sprout import GROUP, HOUR, MINUTE

ALEX, OTHER_ALEX, BOSS = 71, 72, 73


@pytest.fixture
def use(sprout, telegram):
    telegram.admins[GROUP] = {BOSS}

    def use(member, tool, /, **arguments):
        sprout.model.script(ToolCall(tool, arguments), "Done.")
        sprout.say(GROUP, f"@{telegram.username} go ahead", sender=member, name="Alex")
        return sprout.tool_result

    return use


def test_only_its_maker_or_an_administrator_changes_a_reminder(use):
    made = use(ALEX, "set_reminder", text="Water", in_minutes=60)
    id = re.search(r"id (\w+)", made)[1]
    refusal = f"Only Alex #{speaker_id(str(ALEX))}, who made it"

    assert refusal in use(OTHER_ALEX, "cancel_reminder", id=id)
    assert use(BOSS, "set_reminder", id=id, in_minutes=90).startswith("Set.")
    assert refusal in use(OTHER_ALEX, "set_reminder", id=id, in_minutes=5)
    assert use(ALEX, "cancel_reminder", id=id) == "Cancelled."


def test_only_its_maker_or_an_administrator_changes_a_file(use):
    use(ALEX, "write_file", name="plan.md", text="Beans")
    assert "who made it" in use(OTHER_ALEX, "write_file", name="./plan.md", text="")
    assert "who made it" in use(OTHER_ALEX, "delete_file", name="plan.md")
    assert use(BOSS, "write_file", name="plan.md", text="Peas") == "Saved plan.md."
    assert use(ALEX, "write_file", name="plan.md", text="Kale") == "Saved plan.md."
    assert f"made by Alex #{speaker_id(str(ALEX))}" in use(OTHER_ALEX, "list_files")


def test_only_its_maker_changes_a_note(use):
    use(ALEX, "save_note", name="Pond", text="Has newts")
    assert "who made it" in use(OTHER_ALEX, "save_note", name="pond", text="Empty")
    assert "who made it" in use(OTHER_ALEX, "delete_note", name="pond")
    assert use(ALEX, "delete_note", name="pond") == "Deleted."


def test_a_reminder_has_the_rights_of_its_maker(sprout, use):
    use(ALEX, "write_file", name="plan.md", text="Beans")
    use(OTHER_ALEX, "set_reminder", text="Blank plan.md", in_minutes=5)
    sprout.model.script(ToolCall("write_file", {"name": "plan.md", "text": ""}), "Done.")
    sprout.advance(7 * MINUTE)
    assert "who made it" in sprout.tool_result


def test_each_preference_carries_its_speaker(sprout, telegram):
    said = {ALEX: "I prefer short answers.", OTHER_ALEX: "I prefer short answers, in French."}
    for member, text in said.items():
        sprout.say(GROUP, f"@{telegram.username}! {text}", sender=member, name="Alex")
    sprout.advance(HOUR)
    sprout.agent.kill()
    prompt = sprout.ask_afresh(GROUP, "Hello")
    for member, text in said.items():
        assert f"preference: [From Alex #{speaker_id(str(member))}] {text}" in prompt


def test_a_question_in_one_topic_is_not_shown_in_another(sprout):
    sprout.model.script("Shall I delete the pond note?")
    sprout.say(GROUP, "Sprout, tidy up", topic=5)
    sprout.say(GROUP, "Sprout, yes please", topic=6)
    assert "pond note" not in sprout.prompt
    sprout.say(GROUP, "Sprout, yes please", topic=5)
    assert "pond note" in sprout.prompt
