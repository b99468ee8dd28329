"""`agentcore-assistant chat`, with every model server on loopback."""

import json
import os
import pty
import sqlite3
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from agentcore_assistant.settings.agent import ModelSettings
from agentcore_cli.account import Host
from agentcore_cli.group import assistant
from agentcore_cli.terminal import Terminal
from agentcore_local.bedrock import Reply, ToolCall
from agentcore_local.calls import ServiceError
from agentcore_local.chat.models import NO_ANSWER
from agentcore_local.chat.openai import OpenAiModel
from agentcore_local.chat.state import SavedState
from agentcore_local.runtimes import Processes
from tests.support import ROOT
from tests.support.commands import Operator
from tests.support.openai_server import text, tool_call
from tests.support.photos import picture
from tests.support.sprout import HOUR
from tests.support.synth import synthesize_for_local

ERASE_LINE = "\x1b[2K"
BOTLESS_ZIP_APP = """
import aws_cdk as cdk
from agentcore_constructs import Assistant

app = cdk.App()
stack = cdk.Stack(app, "Desk")
Assistant(stack, "Help", persona=app.node.get_context("persona"), artifact="zip")
Assistant(stack, "Sales", persona="You sell things.")
app.synth()
"""


@pytest.fixture
def run(cloud, tmp_path, monkeypatch):
    """Runs the command in an empty folder. `cloud` plays the user's real account."""
    monkeypatch.chdir(tmp_path)
    host = Host(cloud.clock, lambda **_: cloud.session("owner"))

    def run(*arguments, typed="", env=None):
        arguments = ["chat", *map(str, arguments)]
        return CliRunner().invoke(
            assistant, arguments, typed, env, catch_exceptions=False, obj=host
        )

    return run


@pytest.fixture
def chat(run, sprout_out):
    return lambda *arguments, **options: run("--app", sprout_out, *arguments, **options)


@pytest.fixture
def with_server(chat, server):
    return lambda **options: chat("--openai-url", server.url, "--model", "llama", **options)


def test_without_a_model_it_says_so_and_shows_recall_and_prompt_from_an_earlier_run(chat, cloud):
    first = chat(typed="\ufeffI only use organic fertilizer\r\n\r\n/new\r\n".encode())
    assert "No model is chosen" in first.stderr
    assert first.stdout.count("=== Recalled ===\nprofile, time_zone: Asia/Seoul\n\n") == 1

    second = chat(typed="What should I feed the roses?\n")
    recalled, _, prompt = second.stdout.partition("=== Prompt for global.anthropic.")
    assert "I only use organic fertilizer" in recalled
    persona = (ROOT / "stacks/sprout/persona.md").read_text().splitlines()[0]
    marks = ["--- tools ---", "get_weather", persona, "[cache point", "feed the roses?"]
    assert sorted(marks, key=prompt.index) == marks
    assert "inputSchema" not in prompt
    assert prompt.rstrip().endswith(NO_ANSWER)
    assert ('"level"' in second.output, cloud.calls, second.exit_code) == (False, [], 0)


def test_profile_notes_files_and_reminders_survive_between_runs(with_server, server, clock):
    server.script += [
        tool_call("update_profile", name="Minji"),
        tool_call("save_note", name="north bed", text="Basil"),
        tool_call("write_file", name="plan.md", text="Sow beans"),
        tool_call("set_reminder", text="Close the greenhouse", in_minutes=30),
        text("All ", "[set](https://example.com/a?b&c)."),
    ]
    first = with_server(typed="Set it all up\n", env={"OPENAI_API_KEY": "key"})
    assert (first.stdout, server.keys[0]) == (
        "All set (https://example.com/a?b&c).\n\n",
        "Bearer key",
    )

    clock.advance(HOUR)
    server.script += [
        text("Greenhouse time!"),
        tool_call("read_file", name="plan.md"),
        text("Beans."),
    ]
    second = with_server(typed="What is the plan?\n/memory\n")
    reminder, lateness, answer, *_ = second.stdout.split("\n\n")
    assert (reminder, answer) == ("Greenhouse time!", "Beans.")
    assert lateness.startswith("This reminder is late")
    assert ("Minji" in second.stdout, "Basil" in second.stdout) == (True, True)
    assert "Sow beans" in server.requests[-1]["messages"][-1]["content"]
    assert "no reminders" in with_server(typed="/reminders\n").stdout


def test_the_model_extracts_in_any_language(with_server, server):
    server.extracted = {"statements": [{"kind": "fact", "text": "사용자는 깻잎을 키운다"}]}
    server.script.append(text("좋아요"))
    assert "사용자는 깻잎을 키운다" in with_server(typed="깻잎 키워요\n/memory\n").stdout


def test_the_rules_extract_when_the_model_gives_no_usable_json(with_server, server):
    server.extracted = {"statements": "none"}
    server.script.append(text("Nice."))
    result = with_server(typed="I love quince.\n/memory\n")
    assert ("quince" in result.stdout, "could not extract" in result.stderr) == (True, True)


def test_a_paste_is_one_message(monkeypatch):
    keyboard, device = pty.openpty()
    with os.fdopen(keyboard, "wb", 0) as keys, os.fdopen(device) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        keys.write(b"Beans\n\nPeas\n/new\n/quit\n")
        assert [message.text for message in Terminal().messages()] == ["Beans\n\nPeas", "/new"]


def test_closed_input_ends_the_chat(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert list(Terminal().messages()) == []


def test_a_reminder_fires_while_the_chat_is_open(with_server, server, clock):
    def a_while_later():
        clock.advance(90)
        yield from text("Set.")

    tea = tool_call("set_reminder", text="Tea", in_minutes=1)
    server.script += [tea, text("Set."), a_while_later(), text("Tea time!")]
    assert with_server(typed="Remind me\nThanks\n").stdout.split() == [
        "Set.",
        "Set.",
        "Tea",
        "time!",
    ]


def test_on_a_terminal_a_reply_shows_while_it_is_written(with_server, server, monkeypatch):
    drafted, draft = threading.Event(), Terminal.draft
    monkeypatch.setattr(Terminal, "draft", lambda *args: (draft(*args), drafted.set()))

    def slowly():
        yield from text("First \x1b]0;title\x07")
        drafted.wait(20)
        yield from text(" and last.")

    server.script.append(slowly())
    shown = with_server(typed="Hello\n", env={"TTY_COMPATIBLE": "1", "TERM": "xterm"}).stdout
    assert shown.count("First") > shown.count("and last.") > 0
    assert "\x1b]" not in shown


@pytest.fixture
def _screen(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")


@pytest.mark.usefixtures("_screen")
def test_a_draft_does_not_wipe_the_reply_before_it(capsys):
    terminal = Terminal()
    terminal.draft("Sow\nthe\nbeans")
    terminal.reply("Sow\nthe\nbeans now.")
    terminal.draft("Water")
    terminal.end_draft()
    assert ERASE_LINE not in capsys.readouterr().out.partition("now.")[2].partition("Water")[0]


@pytest.mark.usefixtures("_screen")
def test_an_error_is_not_wiped_with_the_draft(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stderr", sys.stdout)
    terminal = Terminal()
    terminal.draft("Sow the")
    terminal.error(ValueError("The server died"))
    terminal.reply("Sorry.")
    _, _, afterwards = capsys.readouterr().out.partition("The server died")
    assert ("Sorry." in afterwards, ERASE_LINE in afterwards) == (True, False)


def test_a_turn_that_fails_without_a_word_from_the_server_says_why(with_server, monkeypatch):
    def refuse(*_):
        raise ServiceError("ValidationException")

    monkeypatch.setattr(OpenAiModel, "__call__", refuse)
    result = with_server(typed="Hello\n")
    assert ("The turn failed (model_rejected)" in result.stderr, result.exit_code) == (True, 1)


def test_joiners_in_words_and_emoji_are_printed(capsys):
    joined = "می\u200cخواهم 👩\u200d🌾"
    Terminal().reply(joined)
    assert capsys.readouterr().out.strip() == joined


def test_ctrl_c_ends_a_turn_without_waiting_for_the_model(with_server, server, monkeypatch):
    begun, over = threading.Event(), threading.Event()

    def endless():
        begun.set()
        over.wait(20)
        yield from text("At last.")

    def ctrl_c(_):
        begun.wait(20)
        raise KeyboardInterrupt

    monkeypatch.setattr("agentcore_local.chat.session.time", SimpleNamespace(sleep=ctrl_c))
    server.script.append(endless())
    result = with_server(typed="Hello\n")
    over.set()
    assert (result.stdout, "Aborted" in result.stderr) == ("", True)


def test_photos_are_attached_by_path_and_mistakes_lose_nothing(with_server, server, tmp_path):
    (tmp_path / "my leaf.jpg").write_bytes(picture())
    server.script += [text("Two leaves."), text("One leaf.")]
    lines = [
        "/photo my leaf.jpg",
        "/photo ~gone.jpg",
        r"/PHOTO my\ leaf.jpg",
        "x" * 40_000,
        "What?",
    ]
    result = with_server(typed="\n".join([*lines, "/photo 'my leaf.jpg'"]))
    assert [json.dumps(request).count("data:image/") for request in server.requests] == [2, 3]
    assert result.stdout == "Two leaves.\n\nOne leaf.\n\n"
    assert ("no file ~gone.jpg" in result.stderr, "32,768" in result.stderr) == (True, True)
    assert result.exit_code == 1


def test_export_is_saved_and_forget_empties_what_is_kept(chat, tmp_path):
    chat(typed="I love quince.\n/export\n/forget\n/forget confirm\n")
    [export] = tmp_path.glob(".assistant/chat/*/export-*.jsonl")
    others = [path for path in export.parent.iterdir() if path != export]
    assert b"quince" in export.read_bytes()
    assert [path.name for path in others if b"quince" in path.read_bytes()] == []


def test_an_export_never_replaces_an_earlier_one(chat, tmp_path):
    chat(typed="I love quince.\n/export\n/forget\n/forget confirm\n/export\n")
    exports = tmp_path.glob(".assistant/chat/*/export-*.jsonl")
    assert sorted(b"quince" in path.read_bytes() for path in exports) == [False, True]


def test_bedrock_gets_the_agents_request_with_the_users_credentials(chat, cloud):
    thought = Reply(tool_calls=[ToolCall("list_files")], reasoning="Let me look.")
    cloud.bedrock.script(thought, "No files yet.")
    assert chat("--bedrock", typed="Any files?\n").stdout == "No files yet.\n\n"
    assert {call.principal.name for call in cloud.calls} == {"owner"}
    assert [call.operation for call in cloud.calls] == [*["ConverseStream"] * 2, "Converse"]
    assert cloud.bedrock.usage[1]["cacheReadInputTokens"] > 0


def test_a_refusal_by_bedrock_is_shown_with_its_cause(chat, cloud):
    cloud.faults.fail("ConverseStream", "AccessDeniedException", times=None)
    result = chat("--bedrock", "--model", "us.amazon.nova-lite-v1:0", typed="Hello\n")
    assert ("AccessDeniedException" in result.stderr, result.exit_code) == (True, 1)
    assert cloud.calls[0].params["modelId"] == "us.amazon.nova-lite-v1:0"


def test_any_app_works_even_as_a_zip_without_a_bot(run, tmp_path):
    (tmp_path / "app.py").write_text(BOTLESS_ZIP_APP)
    (tmp_path / "cdk.json").write_text(json.dumps({"app": f'"{sys.executable}" app.py'}))
    result = run("-c", "persona=You fix printers.", "--assistant", "help", typed="Hello\n")
    assert ("You fix printers." in result.stdout, "You sell" in result.stdout) == (True, False)


def test_a_second_chat_on_the_same_data_is_refused(chat, tmp_path):
    folder = tmp_path / "kept" / "Sprout-Assistant"
    folder.mkdir(parents=True)
    with closing(SavedState(folder / "state.db")):
        assert "End the other chat" in chat("--data", "kept").stderr


def test_data_that_this_release_cannot_read_is_named_and_left_alone(chat, tmp_path):
    path = tmp_path / "kept" / "Sprout-Assistant" / "state.db"
    path.parent.mkdir(parents=True)
    SavedState(path).close()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO snapshot VALUES (1, ?)", ['{"version": 2}'])
    before = path.read_bytes()
    assert "from a later release). Move it away" in chat("--data", "kept").stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "No cdk.json"),
        (["--app", "echo no luck >&2; exit 1"], "no luck"),
        (["--openai-url", "localhost:11434"], "is not a URL"),
        (["--openai-url", "http://localhost:11434"], "needs --model"),
        (["--model", "llama"], "Say where the model is"),
        (["--stack", "Sprout", "--bedrock"], "does not apply"),
        (["-c", "engine"], "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(run, arguments, cause):
    result = run(*arguments)
    assert result.exit_code != 0
    assert cause in result.stderr


def test_a_deployed_stack_saves_an_export_without_overwriting(sprout, cloud, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed = "/export\nI love quince.\n/export\n"
    Operator(cloud, sprout).run("chat", "--stack", "Sprout", "--user", "ada", typed=typed)
    saved = sorted("quince" in path.read_text() for path in tmp_path.glob("export-*.jsonl"))
    assert saved == [False, True]


def test_a_deployed_stack_answers_and_remembers_each_user_apart(sprout, cloud, telegram):
    def talk(user, typed):
        return Operator(cloud, sprout).run("chat", "--stack", "Sprout", "--user", user, typed=typed)

    sprout.model.script("Noted.")
    assert talk("ada", "I love quince.\n").stdout.endswith("Noted.\n\n")
    assert "New conversation started." in talk("Ada", "/new\nWhat do I love?\n").stdout
    assert "quince" in sprout.prompt
    assert "I love quince." in talk("ada", "/memory\n").stdout
    talk("ben", "What do I love?\n")
    assert "quince" not in sprout.prompt
    assert telegram.calls_to("sendMessage") == []


SKILL_APP = """
import aws_cdk as cdk
from aws_cdk.aws_secretsmanager import Secret
from agentcore_constructs import Assistant

app = cdk.App()
stack = cdk.Stack(app, "Desk")
key = Secret.from_secret_name_v2(stack, "Key", "tides")
Assistant(stack, "Help", persona="You look.", skills=["look"], secrets={"TIDES_KEY": key})
app.synth()
"""
LOOKING_TOOL = """
import os
from agentcore_assistant.agent import SkillContext

def look(context: SkillContext) -> list:
    'Looks.'
    return [context.secret("TIDES_KEY")[::-1], *map(os.getenv, ["TIDES_KEY", "OTHER", "ASKED"])]
"""


def test_a_skill_gets_what_is_supplied_and_nothing_else_of_the_shell(run, server, tmp_path):
    (tmp_path / "app.py").write_text(SKILL_APP)
    (tmp_path / "look").mkdir()
    (tmp_path / "look/SKILL.md").write_text("---\nname: look\ndescription: Looks\n---\n")
    (tmp_path / "look/tools.py").write_text(LOOKING_TOOL)
    server.script = [tool_call("look"), text("Seen.")]
    out = synthesize_for_local(tmp_path / "app.py")
    result = run(
        *("--app", out, "--openai-url", server.url, "--model", "llama"),
        *("--secret", "TIDES_KEY", "--env", "ASKED", "--show-prompt"),
        typed="Look\n",
        env={"TIDES_KEY": "abcdefgh", "OTHER": "private", "ASKED": "given"},
    )
    assert '["hgfedcba",null,null,"given"]' in result.stdout


def test_a_secret_that_the_stack_does_not_grant_is_refused(chat):
    assert "grants no secret KEY" in chat("--secret", "KEY=value").stderr


def test_a_local_model_gets_more_time_than_a_deployed_one(with_server, server, monkeypatch):
    given = []
    spawn = Processes._spawn
    monkeypatch.setattr(Processes, "_spawn", lambda *call: given.append(call[1]) or spawn(*call))
    server.script.append(text("Hello."))

    assert with_server(typed="Hi\n").stdout == "Hello.\n\n"
    assert ModelSettings.from_environment(given[0]).model_timeout_seconds == 600
