import json
import stat

import pytest

from agentcore_assistant.aws import Aws
from agentcore_assistant.data import ActorData, ReminderPlan, Repeating
from agentcore_assistant.memory import NewRecord
from agentcore_assistant.settings.deployment import LOCAL_CHAT_ID
from agentcore_assistant.settings.memory import MemorySettings
from tests.support.commands import Operator
from tests.support.sprout import ADA, BEN, GROUP, actor_of


@pytest.fixture
def run(cloud, sprout):
    operator = Operator(cloud, sprout)
    return lambda *arguments, **options: operator.run("memory", *arguments, **options)


@pytest.fixture
def data_of(cloud, clock, sprout):
    aws, memory = Aws(cloud.session()), MemorySettings.from_environment(sprout.worker.environment)
    return lambda actor: ActorData(aws, actor, memory, sprout.places, clock)


@pytest.fixture
def ada(data_of):
    data = data_of(actor_of(ADA))
    data.memory.record_turn("c1", "t1", "I only use organic fertilizer", "Noted")
    data.notes.save("north bed", "Sunny \x1b[2J[red]", {"plants": ["basil"]}, turn_id="t1")
    data.files.write("plan.md", "Sow leeks")
    daily = ReminderPlan(text="Water", when=Repeating(times=["08:00"]), time_zone="Asia/Seoul")
    data.reminders.create(daily, write_id="t1#0")
    return data


@pytest.fixture
def archive(run, ada, tmp_path):
    path = tmp_path / "ada.jsonl"
    assert run("export", path, "--chat", ADA).stdout == f"Exported 1 actor to {path}.\n"
    return path


def reminder_schedules(sprout):
    return [schedule for schedule in sprout.schedules.all() if "cron(0 8" in repr(schedule)]


def test_list_finds_actors_in_every_store_and_prints_only_text(run, ada, data_of, cloud, sprout):
    data_of(actor_of(BEN)).files.write("only.md", "a file")
    data_of(actor_of(GROUP)).profile.update(name="Only a profile")
    cloud.client("s3").put_object(Bucket=sprout.places.bucket_name, Key="9 lives/x", Body=b"")

    result = run("list", "--all")

    assert "tg_421_1: 0 found" in result.stdout
    assert "tg_-42_1: 0 found" in result.stdout
    assert "north bed: Sunny  [2J[red]" in result.stdout
    assert "organic fertilizer" in result.stdout
    assert "'9 lives'" in result.stderr


def test_search_filters_by_key_and_date(run, ada):
    found = run("search", "beds", "--chat", ADA, "--where", "plants = basil", "--json").stdout

    assert [json.loads(line)["kind"] for line in found.splitlines()] == ["note"]
    assert "0 found" in run("search", "--chat", ADA, "--before", "2020-01-01").stdout
    assert "Keys that can" in run("search", "--chat", ADA, "--where", "colour=red").stderr


def test_a_command_must_be_told_whom_it_is_about(run):
    assert "Choose whom" in run("forget", "--yes").stderr
    assert "only one of" in run("forget", "--yes", "--all", "--chat", ADA).stderr
    assert "Is it a --chat?" in run("list", "--actor", "42").stderr


def test_an_export_is_private_and_never_spoils_an_earlier_one(run, archive, cloud):
    before = archive.read_bytes()
    cloud.faults.fail("ListEvents", "AccessDeniedException")

    assert "--force" in run("export", archive, "--all").stderr
    assert "AWS refused ListEvents" in run("export", archive, "--all", "--force").stderr

    assert archive.read_bytes() == before
    assert list(archive.parent.iterdir()) == [archive]
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600


def test_a_mistyped_chat_is_not_said_to_be_exported_or_erased(run, archive):
    before = archive.read_bytes()

    exported = run("export", archive, "--chat", 43, "--force")

    assert (exported.exit_code, archive.read_bytes()) == (1, before)
    assert "Found no data" in exported.stderr
    assert "Found no data" in run("forget", "--chat", "\N{MINUS SIGN}43", "--yes").stdout


def test_a_replay_into_the_memory_that_has_the_events_brings_back_lost_records(run, ada, archive):
    [lost] = ada.memory.records(["preference"])
    ada.memory.delete_records({lost.id: lost.namespace})

    assert "not replayed" in run("import", archive, "--replay").stdout

    assert [record.text for record in ada.memory.records(["preference"])] == [lost.text]


def test_forget_asks_first_and_then_does_what_the_chats_command_does(run, ada, data_of, sprout):
    data_of(actor_of(BEN)).files.write("bens.md", "Ben's plan")
    assert run("forget", "--chat", ADA, typed="n\n").exit_code == 1
    assert "organic" in sprout.stored()

    assert run("forget", "--chat", ADA, typed="y\n").exit_code == 0

    stored = sprout.stored()
    assert not [word for word in ("organic", "north bed", "leeks", "Water") if word in stored]
    assert "Ben's plan" in stored
    assert "sweep-" in stored
    assert run("list", "--chat", ADA).stdout == "tg_42_2: 0 found\n"


def test_leftovers_of_a_forgotten_actor_are_erased_by_all_but_never_exported(
    run, ada, sprout, tmp_path
):
    run("forget", "--actor", ada.actor_id, "--yes")
    ada.memory.create_records([NewRecord("Extracted late", "fact")], token="late")

    assert "holds no data" in run("export", tmp_path / "all.jsonl", "--all").stderr

    run("forget", "--all", "--yes")
    assert "Extracted late" not in sprout.stored()


def test_after_an_import_the_chat_finds_its_data_and_reminders_are_scheduled(run, archive, sprout):
    run("forget", "--chat", ADA, "--yes")
    assert reminder_schedules(sprout) == []

    first, second = run("import", archive), run("import", archive)

    assert "tg_42_1 -> tg_42_2" in first.stdout
    assert "1 event: imported" in first.stdout
    assert "imported" not in second.stdout
    assert len(reminder_schedules(sprout)) == 1
    assert "organic fertilizer" in sprout.ask_afresh(ADA, "What should I feed them?")


def test_an_import_follows_a_group_that_migrated_or_goes_into_the_chosen_chat(run, archive):
    archive.write_text(archive.read_text().replace('"chat_id":42', '"chat_id":-1009'))

    assert "tg_42_1 -> tg_-1009_1" in run("import", archive, "--dry-run").stdout
    assert "holds no data" in run("import", archive, "--chat", BEN).stderr
    run("import", archive, "--into", BEN, "--replay")

    assert "organic fertilizer" in run("list", "--chat", BEN).stdout
    assert "0 found" in run("list", "--chat", -1009).stdout


def test_a_damaged_archive_is_refused_before_anything_is_written(run, archive, sprout):
    lines = archive.read_text().splitlines()
    archive.write_text("\n".join([*lines[:-2], lines[-2][:-5], lines[-1]]))
    before = sprout.stored()

    result = run("import", archive, "--into", BEN)

    assert result.exit_code == 1
    assert f"Line {len(lines) - 1}: not one JSON object" in result.stderr
    assert sprout.stored() == before


def test_a_chat_can_be_pointed_at_the_actor_that_a_kept_memory_holds(run, data_of):
    data_of(actor_of(ADA, 3)).memory.record_turn("c1", "t1", "I grow kale", "Good")

    run("adopt", actor_of(ADA, 3))

    assert "kale" in run("list", "--chat", ADA).stdout


def test_a_terminal_shows_progress_bars_apart_from_the_results(run, ada, tmp_path):
    terminal = {"TTY_COMPATIBLE": "1", "TERM": "xterm"}

    exported = run("export", tmp_path / "a.jsonl", "--all", env=terminal)
    imported = run("import", tmp_path / "a.jsonl", env=terminal)

    assert "Lines" in exported.stderr
    assert "Entries" in imported.stderr
    assert "\x1b" not in exported.stdout + imported.stdout


@pytest.fixture
def local_archive(run, data_of, tmp_path):
    data_of(actor_of(LOCAL_CHAT_ID)).files.write("plan.md", "Sow leeks")
    run("export", tmp_path / "local.jsonl", "--chat", LOCAL_CHAT_ID)
    data_of(actor_of(LOCAL_CHAT_ID)).erase()
    return tmp_path / "local.jsonl"


def test_local_chats_export_goes_to_the_allowed_chat_that_the_user_names(
    run, local_archive, data_of
):
    result = run("import", local_archive, typed=f"7\n{BEN}\n")

    assert "7 is not on the allow-list" in result.output
    assert data_of(actor_of(BEN)).files.read("plan.md") == "Sow leeks"
    assert data_of(actor_of(LOCAL_CHAT_ID)).is_empty()


def test_local_chats_export_is_not_imported_without_an_answer(run, local_archive, data_of):
    result = run("import", local_archive)

    assert (result.exit_code, "--into" in result.output) == (1, True)
    assert data_of(actor_of(LOCAL_CHAT_ID)).is_empty()


def test_delete_removes_the_one_item_that_list_names(run, ada):
    [line] = (line for line in run("list", "--chat", ADA).stdout.splitlines() if "Sunny" in line)
    before = len(ada.known())

    assert "north bed" in run("delete", line.split()[-1], "--chat", ADA).stdout

    assert (ada.notes.all(), len(ada.known())) == ([], before - 1)
