"""Every line of the manual's shell snippets is run, or is read by its command's own parser."""

import json
import shlex
import shutil
import subprocess
from importlib import import_module
from itertools import groupby, takewhile
from pathlib import Path

import botocore.session
import click
import pytest
from botocore import xform_name
from markdown_it import MarkdownIt

from agentcore_cli.group import assistant
from agentcore_review import cli as review
from tests.support import ROOT

PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/**/*.md"),
    ROOT / "examples/README.md",
    ROOT / "devtools/agentcore_cli/init/starter/README.md.template",
]
# These need the network or a person, or belong to the shell. `make test-install` runs the installs.
NOT_CHECKED = (". ", "cd ", "grep ", "python3 -m venv", "pip install", "npm install", "aws login")


def commands_in(line):
    """The commands that `&&` joins, without comments and redirections."""
    parts = groupby(shlex.split(line, comments=True), lambda word: word == "&&")
    commands = (words for is_separator, words in parts if not is_separator)
    return [shlex.join(takewhile(lambda word: word not in ("<", ">"), words)) for words in commands]


def shown_commands():
    tokens = (token for page in PAGES for token in MarkdownIt().parse(page.read_text()))
    lines = (line for token in tokens if token.info == "sh" for line in token.content.splitlines())
    commands = {command for line in lines for command in commands_in(line)}
    return sorted(command for command in commands if not command.startswith(NOT_CHECKED))


def parse_with_click(command, arguments):
    while isinstance(command, click.Group):
        name, *arguments = arguments
        command = command.resolve_command(click.Context(command), [name])[1]
    command.make_context("shown", arguments).close()


def check_make(arguments):
    """Check the last command of the target, as make would run it."""
    # Without the ARGS of the `make test` that runs this.
    dry_run = [
        "env",
        "-u",
        "MAKEFLAGS",
        "-u",
        "ARGS",
        "make",
        "--dry-run",
        "--no-print-directory",
        *arguments,
    ]
    printed = subprocess.run(dry_run, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    words = shlex.split(printed.splitlines()[-1])
    programs = (at for at, word in enumerate(words) if Path(word).name in CHECKS)
    check(words[max(programs) :])


def check_python(arguments):
    flag, name, *rest = arguments
    assert flag == "-m"
    module = import_module(name)
    if hasattr(module, "__path__"):
        parse_with_click(import_module(f"{name}.__main__").main, rest)


def check_review(arguments):
    assert review.main(arguments) == 0


def check_cdk(arguments):
    name, *rest = arguments
    registry = ROOT / "node_modules/aws-cdk/lib/cli/cli-type-registry.json"
    cli = json.loads(registry.read_text())
    options = cli["globalOptions"] | cli["commands"][name]["options"]
    known = {
        *(f"--{option}" for option in options),
        *(f"-{o.get('alias')}" for o in options.values()),
    }
    assert {word for word in rest if word.startswith("-")} <= known


def check_aws(arguments):
    service, command, *rest = arguments
    model = botocore.session.get_session().get_service_model(service)
    operations = {xform_name(name, "-"): name for name in model.operation_names}
    members = model.operation_model(operations[command]).input_shape.members
    assert set(rest[::2]) <= {f"--{xform_name(name, '-')}" for name in members}


CHECKS = {
    "make": check_make,
    "python": check_python,
    "agentcore-assistant": lambda arguments: parse_with_click(assistant, arguments),
    "agentcore-review": check_review,
    "aws-cdk": check_cdk,
    "aws": check_aws,
    "pytest": lambda _: None,  # It is this very run.
}


def check(words):
    program, *arguments = words[1:] if words[0] == "npx" else words
    CHECKS[Path(program).name](arguments)


@pytest.fixture(autouse=True)
def _with_the_files_that_the_snippets_name(sprout_out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    template = sprout_out / "Sprout.template.json"
    for name in ("old.yaml", "new.yaml", "deployed.json"):
        shutil.copy(template, name)
    for name, target in {
        "cdk.out": sprout_out,
        "stateful.json": ROOT / "stacks/sprout/stateful.json",
        "examples": ROOT / "examples",
        "recall": ROOT / "examples/recall",
        "all.jsonl": ROOT / "examples/recall/archive.jsonl",
    }.items():
        Path(name).symlink_to(target)


@pytest.mark.parametrize("command", shown_commands())
def test_a_shown_command_is_accepted(command):
    check(shlex.split(command))


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("make wipe", subprocess.CalledProcessError),
        ("make deploy ARGS='--chat me'", click.UsageError),
        ("make bench PARTS=wipe", click.UsageError),
        ("agentcore-assistant memory import missing.jsonl", click.UsageError),
        ("agentcore-review check missing.yaml", AssertionError),
        ("npx aws-cdk synth --wipe", AssertionError),
        ("aws cloudformation get-template --stack Sprout", AssertionError),
    ],
)
def test_a_wrong_command_is_noticed(command, error):
    with pytest.raises(error):
        check(shlex.split(command))
