"""`agentcore-assistant chat`: talk to an assistant, on this machine or deployed."""

import getpass
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
from click.core import ParameterSource

from agentcore_assistant.ids import chat_key, digest
from agentcore_assistant.inbox.terminal import TerminalChannel
from agentcore_assistant.telegram import render
from agentcore_assistant.telegram.chunks import to_plain
from agentcore_cli.account import Account, pass_account
from agentcore_cli.app_options import app_options
from agentcore_cli.deployed import Deployed, assistant_option
from agentcore_cli.errors import EXPECTED
from agentcore_cli.export import unused_path
from agentcore_cli.remote_inbox import RemoteInbox
from agentcore_cli.terminal import HINT, Terminal


def _base_url(_: click.Context, __: click.Parameter, typed: str | None) -> str | None:
    if typed is None:
        return None
    url = typed.strip().rstrip("/").removesuffix("/chat/completions")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise click.BadParameter(f"{typed!r} is not a URL like http://localhost:11434/v1")
    return url if parts.path else f"{url}/v1"


def _variables(_: click.Context, __: click.Parameter, typed: tuple[str, ...]) -> dict[str, str]:
    """From NAME=VALUE, or from NAME alone, whose value is the shell's."""
    values = {}
    for text in typed:
        name, equals, value = text.partition("=")
        name = name.strip()
        values[name] = value if equals else os.environ.get(name, "")
        if not (name and values[name]):
            raise click.BadParameter("Give NAME=VALUE, or the NAME of a variable that is set.")
    return values


@click.command()
@click.option("--bedrock", is_flag=True, help="Answer with the stack's models on Bedrock.")
@click.option(
    "--openai-url",
    metavar="URL",
    callback=_base_url,
    help="Answer with an OpenAI-compatible server, such as Ollama. Sends OPENAI_API_KEY if set.",
)
@click.option("--model", metavar="NAME", help="Needed with --openai-url.")
@click.option("--vision-model", metavar="NAME", help="For photos, if --model cannot see.")
@click.option("--show-prompt", is_flag=True, help="Show recall and the whole prompt.")
@app_options
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=".assistant/chat",
    show_default=True,
    help="Where memory is kept between runs.",
)
@click.option(
    "--secret",
    metavar="NAME[=VALUE]",
    multiple=True,
    callback=_variables,
    help="A secret that the stack grants to tools. Default: the shell's variable NAME.",
)
@click.option(
    "--env",
    metavar="NAME[=VALUE]",
    multiple=True,
    callback=_variables,
    help="A variable for the agent and its skills, such as HTTPS_PROXY.",
)
@click.option("--stack", metavar="NAME", help="Talk to this deployed stack instead.")
@click.option("--user", metavar="NAME", help="With --stack, whose memory. Default: your login.")
@assistant_option
@pass_account
def chat(
    account: Account, stack: str | None, user: str | None, assistant: str | None, **local: Any
) -> None:
    """Talk to an assistant, on this machine or deployed. Each line or paste is one message."""
    _check_options(stack, user, local)
    terminal = Terminal()
    if stack:
        _chat_with(Deployed.find(account, stack, assistant), user or getpass.getuser(), terminal)
    else:
        from agentcore_cli.local_chat import LocalOptions, chat_locally

        chat_locally(account, assistant, LocalOptions(**local), terminal)
    if terminal.failed and not terminal.interactive:
        raise click.exceptions.Exit(1)


def _check_options(stack: str | None, user: str | None, local: dict[str, Any]) -> None:
    source_of = click.get_current_context().get_parameter_source
    given = {name for name in local if source_of(name) is not ParameterSource.DEFAULT}
    if stack and given:
        raise click.UsageError(f"--{min(given).replace('_', '-')} does not apply to --stack.")
    if user and not stack:
        raise click.UsageError("--user needs --stack. For a second local memory, give --data.")
    if {"bedrock", "openai_url"} <= given:
        raise click.UsageError("Choose either --bedrock or --openai-url.")
    if "openai_url" in given and not local["model"]:
        raise click.UsageError("--openai-url needs --model, such as --model llama3.2.")
    if given & {"model", "vision_model"} and not given & {"bedrock", "openai_url"}:
        raise click.UsageError("Say where the model is: --bedrock or --openai-url URL.")


def _chat_with(deployed: Deployed, user: str, terminal: Terminal) -> None:
    inbox, chat_id = deployed.inbox, digest(user.strip().casefold(), length=12)
    actor = inbox.actor(chat_key(TerminalChannel.name, chat_id))
    terminal.note(f"Talking to {deployed.stack_name} as the actor {actor}.")
    terminal.note(f"/help lists the bot's commands. {HINT}")
    _show_replies(inbox, chat_id, terminal)  # Reminders that came since the last chat.
    for message in terminal.messages():
        try:
            try:
                inbox.say(chat_id, message.text, message.photos)
            finally:
                shown = _show_replies(inbox, chat_id, terminal)
            if not shown:
                terminal.note("No reply. /usage shows whether today's allowance is used up.")
        except BrokenPipeError:
            raise
        except EXPECTED as error:
            terminal.error(error)


def _show_replies(inbox: RemoteInbox, chat_id: str, terminal: Terminal) -> bool:
    shown = False
    for mail in inbox.collect(chat_id):
        shown = True
        if mail.file_name:
            terminal.note(f"Saved {_save(Path(mail.file_name), mail.content)}")
        else:
            # As in a local chat, Markdown is shown as the plain text that Telegram would get.
            for chunk in render(mail.content.decode()):
                terminal.reply(to_plain(chunk))
    return shown


def _save(name: Path, content: bytes) -> Path:
    """Save a file in the current folder, readable only by its owner, and overwrite nothing."""
    path = unused_path(Path(name.name))
    path.touch(mode=0o600, exist_ok=False)
    path.write_bytes(content)
    return path
