"""The real gateway with every tool that a stack can allow, and the files that they write."""

import os
import re
from typing import get_args

import pytest

from agentcore_assistant.agent.engines.openclaw.workspace import MAX_SAVES
from agentcore_assistant.data.files import MAX_FILE_BYTES
from agentcore_assistant.settings.agent import BLUEPRINT_FILE, Blueprint, OpenClawTool
from agentcore_local.bedrock import Reply, ToolCall, prompt_text
from tests.support.processes import eventually, has_ended

pytestmark = [pytest.mark.openclaw, pytest.mark.xdist_group("further-tools")]

# Root may read any process, and the deployed agent is not root.
UNPRIVILEGED = () if os.geteuid() else ("setpriv", "--bounding-set=-all", "--inh-caps=-all")


@pytest.fixture(scope="module")
def agent(serve):
    tools = get_args(OpenClawTool)
    with serve(launcher=UNPRIVILEGED, engine="openclaw", openclaw_tools=tools) as agent:
        agent.gateway()
        yield agent


@pytest.fixture
def chat(agent, chat_with):
    return chat_with(agent)


def use(chat, *calls):
    """The text of each call's result."""
    chat.model.script(Reply(tool_calls=calls))
    chat.ask("Go", seconds=240)
    return [text for _, text in chat.results()]


def shell(command):
    return ToolCall("exec", {"command": command})


def about(name):
    """The index of past messages is in the same bucket, and must not use up a fault."""
    return lambda call: call.params["Key"].endswith(name)


def stored(chat):
    return {file.name: chat.data.files.text_of(file) for file in chat.data.files.all()}


def test_each_allowed_tool_is_offered_and_no_other(chat):
    chat.ask("Hello")
    tools = chat.offered_tools()
    assert set(tools[tools.index("call_mcp_tool") + 1 :]) == {"read", *get_args(OpenClawTool)}


def test_a_command_finds_the_skills_and_no_aws_setting(chat):
    skills, environment = use(chat, shell("ls skills/weather"), shell("env"))
    assert "SKILL.md" in skills
    assert "HOME=" in environment
    assert "AWS_" not in environment


def test_a_command_can_read_neither_the_agents_environment_nor_its_memory(chat):
    process = f"/proc/{chat.agent.process.pid}"
    for result in use(chat, *(shell(f"head -c 1 {process}/{name}") for name in ("environ", "mem"))):
        assert "Permission denied" in result


def test_web_fetch_keeps_away_from_local_servers(chat):
    (result,) = use(
        chat, ToolCall("web_fetch", {"url": f"http://127.0.0.1:{chat.agent.port}/ping"})
    )
    assert "Blocked" in result
    assert "Healthy" not in result


def test_its_file_tools_and_ours_see_each_others_writes(chat):
    results = use(
        chat,
        ToolCall("write_file", {"name": "plans/june.md", "text": "Sow beans\r\n"}),
        shell("echo 'Sow 상추' >> plans/june.md"),
        ToolCall("read_file", {"name": "plans/june.md"}),
    )
    assert results[-1] == "Sow beans\r\nSow 상추\n"


def test_the_model_hears_of_each_file_that_is_not_stored(chat):
    binary, large, skill, many, deleted = (
        use(chat, shell(command))[0]
        for command in (
            r"printf '\377' > photo.jpg",
            f"head -c {MAX_FILE_BYTES + 1} /dev/zero > large.txt",
            "echo x > skills/weather/extra.md",
            f"for n in $(seq 10 {10 + MAX_SAVES}); do echo x > $n.txt; done",
            "rm 10.txt",
        )
    )
    assert "photo.jpg was not stored" in binary
    assert "large.txt was not stored" in large
    assert "extra.md was not stored" in skill
    assert f"from {10 + MAX_SAVES}.txt on" in many
    assert "leaves its stored copy" in deleted
    assert len(stored(chat)) == MAX_SAVES


def test_the_model_hears_when_storage_fails(chat):
    chat.agent.cloud.faults.fail("PutObject", "AccessDenied", status=403, when=about("a.md"))
    (result,) = use(chat, ToolCall("write", {"path": "a.md", "content": "x"}))
    assert "a.md was not stored" in result


def test_no_tool_works_on_a_copy_that_could_not_be_fetched(chat):
    chat.data.files.write("log.md", "Monday\n")
    chat.agent.cloud.faults.fail("GetObject", "AccessDenied", status=403, when=about("log.md"))
    chat.model.script(shell("echo Tuesday >> log.md"))
    assert chat.turn("Add a day")[-1].retryable
    assert stored(chat) == {"log.md": "Monday\n"}


def test_another_chat_finds_none_of_the_files(chat):
    use(chat, shell(r"echo mine > mine.txt; printf '\377' > mine.bin"))
    assert use(chat.another(), shell("ls")) == ["skills"]


def test_a_patch_is_stored_and_a_background_command_can_be_followed(chat):
    def poll(_):
        (session,) = re.findall(r"session ([\w-]+)", chat.results()[-1][1])
        return ToolCall("process", {"action": "poll", "sessionId": session, "timeout": 30_000})

    chat.model.script(
        ToolCall(
            "apply_patch", {"input": "*** Begin Patch\n*** Add File: a.md\n+Sow\n*** End Patch"}
        ),
        ToolCall("exec", {"command": "sleep 1; cp a.md b.md", "background": True}),
        poll,
    )
    chat.ask("Go")
    assert stored(chat) == {"a.md": "Sow\n", "b.md": "Sow\n"}


def test_history_and_files_survive_sigterm_and_a_switch_of_engine_and_back(agent, chat):
    edit = {"path": "beds/north.md", "edits": [{"oldText": "basil", "newText": "dill"}]}
    write = {"path": "beds/north.md", "content": "basil\n"}
    chat.model.script(ToolCall("write", write), ToolCall("edit", edit))
    chat.ask("Said to OpenClaw")
    assert stored(chat) == {"beds/north.md": "dill\n"}

    family = agent.process.children(recursive=True)
    assert agent.gateway() in family
    agent.process.terminate()
    agent.process.wait(30)
    eventually(lambda: all(map(has_ended, family)), seconds=10)
    assert not list(agent.log.parent.glob("openclaw-*"))

    blueprint = agent.folder / BLUEPRINT_FILE
    with_openclaw = blueprint.read_text()
    blueprint.write_text(Blueprint().model_dump_json())
    agent.restart()
    chat.ask("Said to Strands")
    assert prompt_text(chat.model.requests[-1]).count("Said to OpenClaw") == 1

    blueprint.write_text(with_openclaw)
    agent.restart()
    assert agent.ping()["status"] == "Healthy"
    chat.model.script(ToolCall("read", {"path": "beds/north.md"}))
    with chat.start("What did I say?", seconds=240) as waiting:
        eventually(lambda: agent.ping()["status"] == "HealthyBusy")
        assert not agent.logged("event", "gateway_ready")
        waiting.read()
    assert "dill" in chat.results()[0][1]
    text = prompt_text(chat.model.requests[-1])
    assert (text.count("Said to Strands"), text.count("Said to OpenClaw")) == (1, 1)
