"""The manual of the running assistant matches the code: its protocol, settings and commands."""

import io
import json
import re
import shlex
from pathlib import Path
from typing import get_args

import click
import pytest

from agentcore_assistant import protocol
from agentcore_assistant.inbox.answers import read_events
from agentcore_cli.group import assistant
from agentcore_constructs import AssistantSettings
from tests.manual.pages import PAGES, tokens_of
from tests.support import ROOT

PROTOCOL = (ROOT / "docs" / "protocol.md").read_text()
EVENTS = get_args(get_args(protocol.TurnEvent)[0])
MESSAGES = (protocol.TurnRequest, protocol.PrepareRequest, *EVENTS)


def section_of(model):
    return PROTOCOL.split(f"# `{model.__name__}`\n")[1].split("\n#")[0]


def quoted(text):
    return set(re.findall(r"`(\w+)`", text))


@pytest.mark.parametrize("model", MESSAGES)
def test_a_message_is_described_with_exactly_its_fields(model):
    listed = quoted(" ".join(re.findall(r"(?m)^- (.*?):", section_of(model))))
    assert listed == model.model_fields.keys() - {"event"}


@pytest.mark.parametrize("model", MESSAGES)
def test_nested_fields_and_allowed_values_are_named(model):
    schema = model.model_json_schema()
    nested = {name for part in schema.get("$defs", {}).values() for name in part["properties"]}
    values = {value for field in schema["properties"].values() for value in field.get("enum", ())}
    assert nested | values <= quoted(PROTOCOL)


def test_the_table_of_failures_has_our_agents_reasons():
    rows = re.findall(r"(?m)^\| (`.*`) \| (Yes|No) \|", PROTOCOL)
    listed = {(reason, retryable == "Yes") for cell, retryable in rows for reason in quoted(cell)}
    files = Path(protocol.__file__).with_name("agent").rglob("*.py")
    source = "".join(file.read_text() for file in files)
    raised = re.findall(r'"(\w+)", retryable=(True|False)', source)

    assert {(reason, retryable == "True") for reason, retryable in raised} - listed == set()
    assert [reason for reason, _ in listed if f'"{reason}"' not in source] == []
    assert raised


@pytest.mark.parametrize(
    ("content_type", "frame"), [("application/json", "{}"), ("text/event-stream", "data: {}\n\n")]
)
def test_the_text_under_each_listed_key_is_the_answer(content_type, frame):
    [row] = re.findall(rf"(?m)^\| `{content_type}` \|(.*)", PROTOCOL)
    keys = quoted(row) - {"contentBlockDelta"}
    bodies = (io.StringIO(frame.format(json.dumps({key: "Hello"}))) for key in keys)
    assert {list(read_events(content_type, body))[-1].text for body in bodies} == {"Hello"}


def test_the_table_of_settings_has_every_key():
    keys = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/sprout.md").read_text())
    assert quoted(" ".join(keys)) == AssistantSettings.model_fields.keys()


def code_in(page):
    """Each code span of the prose. The blocks are run by other tests."""
    inline = (child for token in tokens_of(page) for child in token.children or ())
    return [token.content for token in inline if token.type == "code_inline"]


def arguments_of(program):
    """The arguments of each use of a program in the manual."""
    use = re.compile(rf"(?:^|[|&] |/){program}\s([^|&<>]*)")
    uses = (found for page in PAGES for code in code_in(page) for found in use.findall(code))
    return [shlex.split(found, comments=True) for found in uses]


def unknown_in(arguments):
    """The subcommands and options that `agentcore-assistant` does not have."""
    command, words = assistant, list(arguments)
    while isinstance(command, click.Group) and words and words[0][0].isalpha():
        name = words.pop(0)
        if not (command := command.get_command(click.Context(command), name)):
            return [name]
    commands = command.commands.values() if isinstance(command, click.Group) else ()
    params = (param for owner in (command, *commands) for param in owner.params)
    known = {"--help", *(name for param in params for name in param.opts + param.secondary_opts)}
    options = (word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word))
    return [option for option in options if option not in known]


def test_every_make_target_exists():
    rules = re.findall(r"(?m)^([a-z][a-z -]*):", (ROOT / "Makefile").read_text())
    words = (word for arguments in arguments_of("make") for word in arguments)
    shown = {word for word in words if re.fullmatch(r"[a-z][a-z-]*", word)}
    assert shown - set(" ".join(rules).split()) == set()
    assert "deploy" in shown


def test_every_command_and_option_exists():
    uses = arguments_of("agentcore-assistant")
    assert [(use, unknown_in(use)) for use in uses if unknown_in(use)] == []
    assert uses


def test_every_subcommand_shown_alone_exists():
    names = assistant.list_commands(click.Context(assistant))
    spans = (code.split() for page in PAGES for code in code_in(page))
    uses = [words for words in spans if len(words) > 1 and words[0] in names]
    assert [(use, unknown_in(use)) for use in uses if unknown_in(use)] == []
    assert uses


@pytest.mark.parametrize("use", ["memory wipe", "doctor --wipe", "memory list --replay", "wipe"])
def test_an_unknown_command_or_option_is_noticed(use):
    assert unknown_in(use.split()) == [use.split()[-1]]
