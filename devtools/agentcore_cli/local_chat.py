"""`chat` without a deployment: the stack's own worker and agent, on the stand-ins."""

import io
import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import click
from botocore.exceptions import NoCredentialsError

from agentcore_assistant.settings.agent import ModelSettings
from agentcore_assistant.telegram.chunks import to_plain
from agentcore_cli.account import Account
from agentcore_cli.deployed import assistant_name
from agentcore_cli.export import unused_path
from agentcore_cli.local_app import find_assistant
from agentcore_cli.terminal import HINT, Terminal
from agentcore_local.bedrock import prompt_text
from agentcore_local.bedrock.prompt import blocks
from agentcore_local.calls import Call, Document
from agentcore_local.chat.extraction import ModelExtractor
from agentcore_local.chat.models import NO_ANSWER, RealBedrock, recalled_in
from agentcore_local.chat.openai import READ_TIMEOUT_SECONDS, OpenAiModel
from agentcore_local.chat.session import Session, open_session
from agentcore_local.clock import FollowingClock

NO_MODEL = (
    "No model is chosen, so nothing will be answered. Each message shows what was recalled and "
    "the prompt that a model would get.\n"
    "For answers, add --bedrock, or --openai-url URL --model NAME."
)


@dataclass(frozen=True)
class LocalOptions:
    bedrock: bool
    openai_url: str | None
    model: str | None
    vision_model: str | None
    show_prompt: bool
    app: str | None
    context: Mapping[str, str]
    data: Path
    secret: Mapping[str, str]
    env: Mapping[str, str]


def chat_locally(
    account: Account, assistant: str | None, options: LocalOptions, terminal: Terminal
) -> None:
    if options.bedrock and account.region and account.session.get_credentials() is None:
        raise NoCredentialsError
    with ExitStack() as stack:
        out = Path(stack.enter_context(TemporaryDirectory()))
        assembly, key = find_assistant(options.app, options.context, assistant, out, terminal.note)
        folder = _private_folder(options.data, f"{assembly.stack_name}-{assistant_name(key)}")
        log = stack.enter_context(_log_instead_of_stdout(folder / "chat.log", terminal))
        session = stack.enter_context(
            open_session(assembly, key, folder, FollowingClock(account.clock), options.env)
        )
        stack.callback(lambda: log.write(session.agent.output()))
        stack.callback(terminal.end_draft)
        _supply_secrets(session, options.secret, terminal)
        _connect_model(session, account, options, terminal)
        _connect_replies(session, folder, terminal)
        terminal.note(f"Memory and logs are kept in {folder}.\n{HINT} /help lists more.")
        stack.enter_context(session.running())
        for message in terminal.messages():
            session.send(message.text, message.photos)


def _private_folder(data: Path, name: str) -> Path:
    folder = data.expanduser() / name
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder


@contextmanager
def _log_instead_of_stdout(path: Path, terminal: Terminal) -> Iterator[TextIO]:
    """Send stdout to a file, since the handlers run in this process and print their logs."""

    class Log(io.TextIOWrapper):
        # input() edits lines on the terminal only while it takes sys.stdout to be the terminal.
        fileno = sys.stdout.fileno

        def write(self, text: str) -> int:
            # The bot only apologizes. Its log has the reason, such as a model that was too slow.
            if '"event": "turn failed"' in text:
                reason = json.loads(text)["reason"]
                terminal.error(ValueError(f"The turn failed ({reason}). See {path}."))
            return super().write(text)

    with Log(path.open("ab"), encoding="utf-8") as log, redirect_stdout(log):
        yield log


def _supply_secrets(session: Session, values: Mapping[str, str], terminal: Terminal) -> None:
    try:
        notes = session.supply_secrets(values)
    except LookupError as error:
        raise click.UsageError(str(error)) from None
    for note in notes:
        terminal.note(note)


def _connect_model(
    session: Session, account: Account, options: LocalOptions, terminal: Terminal
) -> None:
    cloud, model = session.cloud, options.model
    if options.bedrock:
        text = model or session.models.model_id
        vision = options.vision_model or model or session.models.vision_model_id
        session.use_models(ModelSettings(model_id=text, vision_model_id=vision))
        cloud.checks_responses = False
        cloud.serve("bedrock-runtime", RealBedrock(account.aws, terminal.error))
        terminal.note(
            f"The model is {text} on Bedrock in {account.region}, billed to your account."
        )
    elif options.openai_url and model:
        session.lift_allowance()
        url, key = options.openai_url, os.environ.get("OPENAI_API_KEY", "").strip()
        vision = options.vision_model or model
        # One call a turn: the server's model is chosen by whether a photo is in view.
        text = session.models.model_id
        session.use_models(ModelSettings(model_id=text, vision_model_id=text))
        session.allow_turns_of(READ_TIMEOUT_SECONDS)
        cloud.bedrock.model = OpenAiModel(url, model, vision, terminal.error, key)
        terminal.note(f"The model is {model} at {url}.")
    else:
        session.lift_allowance()
        cloud.bedrock.model = lambda _: NO_ANSWER
        terminal.note(NO_MODEL)
    if has_model := options.bedrock or options.openai_url:
        bedrock = cloud.client("bedrock-runtime")
        cloud.memory.extractor = ModelExtractor(bedrock, session.models.model_id, terminal.note)
    if options.show_prompt or not has_model:
        cloud.faults.on(
            "ConverseStream", lambda call: terminal.reply(_inspection(call, options.show_prompt))
        )


def _inspection(call: Call, with_schemas: bool) -> str:
    recalled = "\n".join(recalled_in(call.params)) or "Nothing."
    prompt = prompt_text(call.params if with_schemas else _with_tool_names(call.params))
    return f"=== Recalled ===\n{recalled}\n\n=== Prompt for {call.params['modelId']} ===\n{prompt}"


def _with_tool_names(request: Document) -> Document:
    """The request without its tools' schemas, which fill several screens."""
    names = (tool["toolSpec"]["name"] for _, tool in blocks(request) if "toolSpec" in tool)
    text = f"{', '.join(names)}\n(--show-prompt adds their schemas.)"
    return request | {"toolConfig": {"tools": [{"text": text}]}}


def _connect_replies(session: Session, folder: Path, terminal: Terminal) -> None:
    def keep_file(call: Call) -> None:
        path = unused_path(folder / Path(call.params["filename"]).name)
        path.write_bytes(call.params["document"])
        terminal.reply(f"[Saved as {path}]")

    after = session.telegram.faults.on
    after("sendMessageDraft", lambda call: terminal.draft(_readable(call)), after=True)
    after("sendMessage", lambda call: terminal.reply(_readable(call)), after=True)
    after("sendDocument", keep_file, after=True)


def _readable(call: Call) -> str:
    text: str = call.params["text"]
    return to_plain(text) if call.params.get("parse_mode") else text
