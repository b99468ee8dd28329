"""The commands of the pages for look-up. Run by `make test-manual`."""

import json
import re
import socket
from contextlib import closing

import pytest

from agentcore_local.bedrock import ToolCall
from agentcore_local.server import LOOPBACK
from benchmarks import page as figures
from tests.benchmarks.test_benchmarks import run_with
from tests.manual.account import ANSWER, OWNER
from tests.manual.pages import follows
from tests.support.openai_server import OpenAiServer, text
from tests.support.processes import stand_in_program

pytestmark = [pytest.mark.manual, pytest.mark.timeout(900)]


@pytest.fixture
def operator(clone):
    """Signed in, in a clone whose environment is active."""
    clone.run(". .venv/bin/activate && aws login")
    return clone


@pytest.fixture
def synthesized(operator, sprout_out):
    (operator.folder / "cdk.out").symlink_to(sprout_out)
    return operator


@pytest.fixture
def deployed(synthesized, account, sprout_out):
    account.deploy(sprout_out)
    return synthesized


@follows("README.md", "sh")
def test_the_readme_leads_to_a_chat_a_bot_and_the_tests(clone, account, telegram):
    assert "You are Sprout" in clone.next("make chat", typed="Hello\n")

    clone.run("aws login")
    clone.write("cdk.context.json", json.dumps({"allowed_chats": [OWNER], "alert_email": "a@b.co"}))
    clone.next("make deploy", typed=f"y\n{telegram.token}\nn\n")
    assert account.say(OWNER, "Hello") == ANSWER

    # .ci/run runs all of them.
    clone.variables["ARGS"] = "--numprocesses 0 tests/benchmarks"
    assert " passed" in clone.next("make test")


@follows("docs/deploy.md", "sh")
def test_an_unattended_deploy_can_be_upgraded_with_its_data(operator, account, telegram):
    operator.write(f"{operator.variables['HOME']}/token.txt", telegram.token)
    operator.next("--yes")
    assert account.say(OWNER, "I keep bees") == ANSWER

    settings = json.loads(operator.read("cdk.context.json")) | {"message_days": 30}
    operator.write("cdk.context.json", json.dumps(settings))
    operator.next("memory export")
    assert "expiry-shortened" in operator.next("--accept-data-loss", typed="n\n")
    # The stand-in for `cdk deploy` replaces nothing, so the data is lost in this way.
    for message in ("/forget", "/forget confirm"):
        account.say(OWNER, message)
    assert "I keep bees" not in account.say(OWNER, "/memory")
    operator.next("memory import")
    assert "I keep bees" in account.say(OWNER, "/memory")


@follows("docs/deploy.md")
def test_the_coach_takes_the_answers_of_the_guided_setup(operator, telegram):
    operator.run("cd examples/coach && ln -s ../../node_modules")
    setup = "agentcore-assistant setup --yes --token-file - --chat 42 --email me@example.com"

    assert "Coach is ready" in operator.run(setup, typed=telegram.token)


@follows("docs/sprout.md", "sh")
def test_sprout_takes_settings_and_deploys_with_the_cdk_cli(operator, account, telegram):
    operator.next("make synth")
    template = json.loads(operator.read("cdk.out/Sprout.template.json"))
    settings = json.loads(template["Metadata"]["AssistantSettings"])
    assert (set(settings["allowed_chats"]), settings["monthly_budget"]) == (
        {42, -1001234567890},
        10,
    )

    operator.write("token.txt", telegram.token)
    operator.next("bootstrap")
    operator.next("create-secret")
    secrets = account.cloud.client("secretsmanager")
    stored = secrets.get_secret_value(SecretId="sprout/telegram-bot-token")
    assert stored["SecretString"] == telegram.token
    operator.next("deploy")
    assert "777" in account.say(777, "Hello")
    assert account.monitoring.subscriptions == [("me@example.com", True)]


class Ollama(OpenAiServer):
    """On Ollama's port. If a real one has it, the test stops before it sends anything."""

    def server_bind(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.server_address = LOOPBACK, 11434
        super().server_bind()


@follows("docs/local-chat.md", "sh")
def test_a_chat_is_answered_by_each_kind_of_model(deployed, cloud):
    cloud.bedrock.script("From Bedrock.")
    assert "From Bedrock." in deployed.next("--bedrock", typed="Hello\n")

    with closing(Ollama()) as ollama:
        ollama.script.append(text("From Ollama."))
        assert "From Ollama." in deployed.next("--openai-url", typed="Hello\n")

    assert ANSWER in deployed.next("--stack", typed="Hello\n")


@follows("docs/your-data.md", "sh")
def test_the_memory_commands_show_move_and_erase_data(deployed, account, cloud):
    note = {"name": "North bed", "text": "Basil, sown in May", "tags": {"plants": ["basil"]}}
    cloud.bedrock.script(ToolCall("save_note", note), "Saved.")
    account.say(OWNER, "I keep bees")

    [deployed.variables["ID"]] = re.findall(r"fact +I keep bees +(\w+)", deployed.next("list"))
    found = deployed.next("search")
    assert ("sown in May" in found, "bees" in found) == (True, False)
    deployed.next("export")
    assert "I keep bees" in deployed.read("all.jsonl")
    assert "tg_42_1 -> tg_42_1" in deployed.next("import")
    deployed.next("delete")
    assert "I keep bees" not in account.records
    assert account.records
    deployed.next("forget", typed="y\n")
    assert account.records == []


@follows("docs/upgrade-guard.md", "sh")
def test_the_guard_reads_a_deployed_template_and_a_baseline(deployed):
    deployed.next("get-template")
    deployed.next("diff deployed.json")
    deployed.next("baseline")
    deployed.next("diff stateful.json")

    for name in ("deployed.json", "stateful.json"):
        deployed.write(name, deployed.read(name).replace("AssistantMemory", "FormerMemory"))
        assert "memory-removed" in deployed.run(f"agentcore-review diff {name} cdk.out", status=1)


@follows("docs/cost.md", "sh")
def test_the_estimate_takes_a_usage(synthesized):
    estimate = synthesized.next("cost")

    assert "$" in estimate
    assert estimate != synthesized.run("agentcore-review cost cdk.out")


@follows("examples/README.md", "sh")
def test_an_example_synthesizes(clone):
    assert "Type: AWS::BedrockAgentCore::Memory" in clone.next("synth")


@follows("docs/measuring-recall.md", "sh")
def test_recall_is_measured_on_an_archive_and_on_data_sets(operator):
    assert re.search(r"Found +[1-6] of 6", operator.next("eval"))  # Its messages expire in time.

    # The public data may not be copied here, so these are invented, in its format.
    conversation = {
        "session_1": [{"dia_id": "D1:1", "speaker": "Ann", "text": "My dog is called Rex."}],
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1_observation": {"Ann": [["Ann's dog is called Rex.", "D1:1"]]},
        "session_1_summary": "Ann spoke of her dog.",
        "qa": [{"question": "What is Ann's dog called?", "evidence": ["D1:1"], "category": 1}],
    }
    preferences = [{"preference": "I avoid flying.", "question": "How do I get to Rome?"}]
    operator.write("folder/locomo/1.json", json.dumps(conversation))
    operator.write("folder/prefeval/travel.json", json.dumps(preferences))
    assert operator.next("make bench-memory").count("| This project | 1 | 1.000 |") == 4


@follows("docs/performance.md", "sh")
def test_the_benchmark_runs_one_part_and_fills_the_tables(clone, tmp_path):
    """The whole benchmark takes too long. This part needs neither the bundles nor OpenClaw."""
    stand_in_program(tmp_path / "programs/openclaw", "echo None")
    stand_in_program(
        tmp_path / "programs/make",
        f'exec {clone.run("command -v make").strip()} -o synth -o host-zip -o openclaw "$@"',
    )
    clone.variables |= {"PARTS": "cli", "LOOPBACK_ONLY": ""}
    assert "memory --help" in clone.next("make bench ")
    del clone.variables["PARTS"]
    assert "memory --help" in clone.next("make bench PARTS=")

    names = [
        *(
            f"{name}: {side}"
            for name in figures.HEADLINE.values()
            for side in ("Sprout", "OpenClaw")
        ),
        *(f"{name}, cached for {time}" for name in figures.CACHE.values() for time in ("1h", "5m")),
        *figures.ONE_SIZE.values(),
        *figures.TWO_SIZES.values(),
    ]
    results = run_with(names, value=7777, unit="MB")
    results.save(clone.folder / "benchmarks/out/results.json")
    clone.next("make bench-docs")
    assert all("7,777 MB" in clone.read(name) for name in ("README.md", "docs/performance.md"))
