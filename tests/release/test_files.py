"""An archive, a local chat folder and the logical ids of each released format still fit."""

import json
import sqlite3
from contextlib import closing

from click.testing import CliRunner

from agentcore_cli.account import Host
from agentcore_cli.group import assistant
from agentcore_review import diff
from tests.support.commands import Operator
from tests.support.release import V1
from tests.support.sprout import ADA

# They hold data or messages in flight, or stored schedules name them.
KEPT_TYPES = ("::Key", "::Memory", "::Bucket", "::Table", "::Queue", "::ScheduleGroup")
NAMED_BY_SCHEDULES = ("AssistantCronHandlerFunctionEA97DEAF", "AssistantCronRole48FDD2AD")


def test_an_archive_is_imported_whole(sprout, cloud, samples):
    result = Operator(cloud, sprout).run("memory", "import", samples / "archive.jsonl")
    assert result.exit_code == 0, result.output
    for kept in ("Busan", "Basil", "Leeks", "Sow beans", "it is cold", "in March", "rainwater"):
        assert kept in sprout.stored()
    prompt = sprout.ask_afresh(ADA, "What is my neighbour called, and what is my soil?")
    assert ("Mortimer" in prompt, "clay" in prompt) == (False, True)


def test_a_local_chat_goes_on(sprout_out, cloud, samples, tmp_path):
    folder = tmp_path / "Sprout-Assistant"
    folder.mkdir()
    for dump in (samples / "local-chat").iterdir():
        with closing(sqlite3.connect(folder / f"{dump.stem}.db")) as database:
            database.executescript(dump.read_text())

    result = CliRunner().invoke(
        assistant,
        ["chat", "--app", str(sprout_out), "--data", str(tmp_path)],
        "/reminders\nWhich fertilizer for the north bed?\n",
        obj=Host(cloud.clock, lambda **_: cloud.session("owner")),
    )

    for kept in ("Close the greenhouse", "Minji", "Basil", "I only use organic fertilizer"):
        assert kept in result.stdout


def test_the_logical_ids_that_hold_data_are_the_same(sprout_out, samples):
    released = json.loads((samples / "logical-ids.json").read_text())
    kept = {id for id, type in released.items() if type.endswith(KEPT_TYPES)}
    template = json.loads((sprout_out / "Sprout.template.json").read_text())
    assert len(kept) == 8
    assert {*kept, *NAMED_BY_SCHEDULES} <= set(template["Resources"])


def test_version_1s_webhook_is_left_untouched_until_the_upgrade_cleans_up(sprout_out):
    """CloudFormation deletes last, so it serves until Telegram has the new address and secret."""
    released = json.loads((V1 / "logical-ids.json").read_text())
    parts = tuple(f"AssistantTelegram{name}" for name in ("Api", "Webhook", "Secret"))
    old = {id for id in released if id.startswith(parts)}
    resources = json.loads((sprout_out / "Sprout.template.json").read_text())["Resources"]
    [registration] = (id for id, type in released.items() if type == "Custom::TelegramWebhook")

    assert len(old) == 10
    assert old.isdisjoint(resources)
    # Under a new id, the old registration's delete would run as well.
    assert registration in resources


def test_the_upgrade_guard_finds_no_loss(sprout_out, samples):
    assert list(map(str, diff(samples / "stateful.json", sprout_out).findings)) == []
