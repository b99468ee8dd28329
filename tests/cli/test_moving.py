"""An export from one deployment, imported into another, and then talked to."""

import json
from dataclasses import replace

import pytest

from agentcore_assistant.settings.memory import MemorySettings
from agentcore_local.cloud import Cloud
from agentcore_local.deployment import Assembly
from agentcore_local.telegram import Telegram
from tests.support.commands import Operator
from tests.support.sprout import ADA, DAY, Sprout


@pytest.fixture(scope="module")
def archive(sprout_out, tmp_path_factory):
    """Of a chat that has used /forget, so that a new stack will look under another actor id."""
    path = tmp_path_factory.mktemp("archive") / "all.jsonl"
    with Cloud() as cloud, Telegram(cloud.clock) as telegram:
        old = Sprout(sprout_out, cloud, telegram)
        old.say(ADA, "/forget")
        old.say(ADA, "/forget confirm")
        old.say(ADA, "I only use organic fertilizer")
        old.use(ADA, "update_profile", name="Minji")
        old.use(ADA, "save_note", name="north bed", text="Basil by the fence")
        old.use(ADA, "write_file", name="plan.md", text="Sow leeks")
        old.use(ADA, "set_reminder", text="Close the greenhouse", in_minutes=600)
        assert Operator(cloud, old).run("memory", "export", path, "--all").exit_code == 0
    return path


@pytest.fixture
def new(sprout_out, cloud, telegram, monkeypatch):
    """Sprout with other namespaces."""
    assembly = Assembly.read(sprout_out)
    moved = json.dumps(assembly.template).replace("/sprout/", "/v2/").replace("/long_term/", "/")
    monkeypatch.setattr(Assembly, "read", lambda _: replace(assembly, template=json.loads(moved)))
    new = Sprout(sprout_out, cloud, telegram)
    new.schedules.cancel_all()
    return new


def load(sprout, *arguments):
    result = Operator(sprout.cloud, sprout).run("memory", "import", *arguments)
    assert result.exit_code == 0, result.output


def assert_it_all_works(sprout):
    prompt = sprout.ask_afresh(ADA, "What grows in the north bed, and which fertilizer is best?")
    for known in ("Minji", "Basil by the fence", "organic fertilizer"):
        assert known in prompt
    assert "Sow leeks" in sprout.use(ADA, "read_file", name="plan.md")
    calls = len(sprout.model.requests)
    sprout.advance(DAY)
    assert len(sprout.model.requests) == calls + 1
    assert "Close the greenhouse" in sprout.prompt


def test_a_replay_into_a_new_stack_with_other_namespaces_loses_nothing(archive, new, cloud):
    load(new, archive, "--replay")

    assert len(cloud.memory.records(new.memory_id, "/v2/tg_42_1/preferences/")) == 1
    assert_it_all_works(new)


def test_a_restore_fills_a_memory_that_an_upgrade_replaced_beside_its_table(archive, new, cloud):
    load(new, archive)
    before = len(cloud.memory.records(new.memory_id))
    empty = cloud.memory.create(MemorySettings.from_environment(new.worker.environment))
    new.worker.configure(empty.to_environment())
    new.agent.environment |= empty.to_environment()

    load(new, archive)

    assert len(cloud.memory.records(empty.id)) == before
    assert_it_all_works(new)
