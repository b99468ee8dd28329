"""The agent sends, deletes and restores its files."""

from agentcore_local.bedrock import ToolCall
from tests.support.sprout import ADA


def test_a_file_follows_the_answer_once_even_if_the_turn_is_resumed(sprout, telegram):
    def fail_once(_):
        sprout.cloud.faults.fail("ConverseStream", "ModelErrorException")
        return ToolCall("send_file", {"name": "plans/beds.csv"})

    write = ToolCall("write_file", {"name": "plans/beds.csv", "text": "바질,3"})
    sprout.model.script(write, fail_once, "Here it is.")
    sprout.say(ADA, "Send me the plan as a table")
    sprout.advance(60)
    answer, file = telegram.sent(ADA)
    assert answer.text == "Here it is."
    assert file.document == "바질,3".encode("utf-8-sig")


def test_an_earlier_version_of_a_deleted_file_is_restored(sprout):
    for text in ("Sow in March", "Sow in May"):
        sprout.use(ADA, "write_file", name="plan.md", text=text)
    assert sprout.use(ADA, "delete_file", name="plan.md") == "Deleted plan.md."
    assert sprout.use(ADA, "list_files") == "plan.md (deleted)"
    assert "ERROR" in sprout.use(ADA, "send_file", name="plan.md")
    _, oldest = sprout.use(ADA, "list_files", versions_of="plan.md").splitlines()
    sprout.use(ADA, "restore_file", name="plan.md", version=oldest.split()[0])
    assert sprout.use(ADA, "read_file", name="plan.md") == "Sow in March"
