"""One tour of every feature, whose calls show which permissions are needed."""

from types import SimpleNamespace

import pytest

from agentcore_local.cloud import Cloud
from agentcore_local.telegram import Telegram
from tests.support.forgetting import forgetting_calls
from tests.support.iam.platform import platform_accesses
from tests.support.iam.policies import Policies
from tests.support.iam.requests import accesses_of
from tests.support.photos import picture
from tests.support.sprout import ADA, DAY, GROUP, deployed


def use_every_feature(sprout):
    chat = sprout.telegram.chat(ADA)
    [weekly] = (
        schedule for schedule in sprout.schedules.all() if f"Weekly{GROUP}" in str(schedule)
    )
    sprout.schedules.deliver(weekly)
    sprout.schedules.cancel_all()
    sprout.function("canary").invoke({})
    sprout.say(ADA, "I only use organic fertilizer. My plot faces south.")
    sprout.send(*chat.album([picture(), picture()], "What are these?"))
    sprout.send(chat.voice("The beans are up."))
    for tool, arguments in [
        ("update_profile", {"time_zone": "Asia/Seoul"}),
        ("save_note", {"name": "north bed", "text": "Basil"}),
        ("save_note", {"name": "north bed", "text": "Basil and kale"}),
        ("search_memory", {"query": "basil"}),
        ("write_file", {"name": "plan.md", "text": "Sow"}),
        ("read_file", {"name": "plan.md"}),
        ("set_reminder", {"text": "Water", "repeat": {"times": ["08:00"]}}),
    ]:
        assert "ERROR" not in sprout.use(ADA, tool, **arguments)
    sprout.use(ADA, "delete_file", name="plan.md")
    version = sprout.use(ADA, "list_files", versions_of="plan.md").split()[0]
    sprout.use(ADA, "restore_file", name="plan.md", version=version)
    sprout.model.script(*forgetting_calls("My plot faces south.", "south", "Sow"), "Done.")
    sprout.say(ADA, "Forget which way my plot faces.")
    sprout.advance(DAY)
    sprout.cloud.faults.fail(
        "InvokeAgentRuntime", "InternalServerException", times=2
    )  # The first is the early start.
    sprout.say(ADA, "Hello again")
    sprout.cloud.faults.fail("ConverseStream", "ValidationException")
    sprout.say(ADA, "This one is dead-lettered")
    sprout.send(*sprout.telegram.chat(GROUP).migration(-1001))
    sprout.telegram.migrate(-1001, -1002)
    sprout.say(-1001, f"/help@{sprout.telegram.username}")
    for command in ("/export", "/forget", "/forget confirm"):
        sprout.say(ADA, command)
    sprout.delete()


@pytest.fixture(scope="session")
def tour(sprout_out, simulator):
    with (
        Cloud() as cloud,
        Telegram(cloud.clock) as telegram,
        deployed(sprout_out, cloud, telegram, simulator) as sprout,
    ):
        use_every_feature(sprout)
        return SimpleNamespace(
            template=sprout.template,
            policies=Policies.of(sprout.template),
            by_code=list(dict.fromkeys(accesses_of(sprout))),
            by_platform=platform_accesses(sprout),
        )
