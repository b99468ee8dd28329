"""The manual of the running assistant matches the code: its protocol, commands and snippets."""

import io
import json
import re
import shlex
from itertools import pairwise
from pathlib import Path
from typing import get_args

import click
import pytest
from pydantic import TypeAdapter

from agentcore_assistant import protocol
from agentcore_assistant.catalogue import Catalogue, translate
from agentcore_assistant.inbox.answers import read_events
from agentcore_cli.group import assistant
from agentcore_constructs import AssistantSettings
from agentcore_constructs.ingress.translations import read_translations
from agentcore_local.evaluation.questions import Question
from tests.support import ROOT

PROTOCOL = (ROOT / "docs" / "protocol.md").read_text()
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/README.md")]
EVENTS = get_args(get_args(protocol.TurnEvent)[0])
MESSAGES = (protocol.TurnRequest, protocol.PrepareRequest, *EVENTS)


def block_of(page, language):
    (block,) = re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())
    return block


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


def test_the_example_request_is_valid():
    example = block_of("protocol.md", "json")
    request = protocol.TurnRequest.model_validate_json(example)
    assert request.model_fields_set == json.loads(example).keys()


def test_the_example_stream_is_valid():
    lines = re.findall(r"(?m)^data: (.*)", PROTOCOL)
    events = map(TypeAdapter(protocol.TurnEvent).validate_json, lines)
    assert [event.model_dump(mode="json", exclude_unset=True) for event in events] == [
        json.loads(line) for line in lines
    ]
    assert lines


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


def test_the_example_question_is_valid():
    question = Question.model_validate_json(block_of("measuring-recall.md", "json"))
    assert question.missing_from("He is allergic to walnuts.") == []


def test_the_example_translation_replaces_the_greeting(tmp_path):
    (tmp_path / "en.po").write_text(block_of("languages.md", "po"))
    [greeting] = re.findall(r'msgid "(.*)"', read_translations(tmp_path)["en.po"].split("\n\n")[1])
    with Catalogue(tmp_path).speaking("en"):
        assert "Sprout" in translate(greeting)


def test_the_table_of_settings_has_every_key():
    keys = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/sprout.md").read_text())
    assert quoted(" ".join(keys)) == AssistantSettings.model_fields.keys()


def test_the_rendering_snippet_passes_its_own_assertion():
    exec(block_of("telegram.md", "python"), {})


def test_the_example_test_passes(sprout, cloud, telegram):
    names = {}
    exec(block_of("testing.md", "python"), names)
    (example,) = (value for name, value in names.items() if name.startswith("test_"))
    example(sprout, cloud, telegram)


def code_in(page):
    """Each line of a shell block, and each code span."""
    parts = page.read_text().replace("\\\n", " ").split("```")
    blocks = (block for block in parts[1::2] if block.startswith("sh\n"))
    spans = (span for prose in parts[::2] for span in re.findall(r"`([^`]+)`", prose))
    return [*(line for block in blocks for line in block.splitlines()), *spans]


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


def test_every_option_passed_through_make_exists():
    uses = [
        [target, *shlex.split(variable.removeprefix("ARGS="))]
        for arguments in arguments_of("make")
        for target, variable in pairwise(arguments)
        if target in ("chat", "deploy", "doctor", "destroy") and variable.startswith("ARGS=")
    ]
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
