"""`agentcore-assistant eval`: how often the prompt holds what a question needs."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import click

from agentcore_assistant.data import ActorData
from agentcore_assistant.data.archive import check, read_entries
from agentcore_assistant.data.archive.entries import EventEntry
from agentcore_assistant.settings.memory import MemorySettings
from agentcore_cli.account import Account, pass_account
from agentcore_cli.app_options import app_options
from agentcore_cli.deployed import Deployed, assistant_option
from agentcore_cli.errors import choice_needed, printable
from agentcore_cli.local_app import find_assistant
from agentcore_cli.progress import progress_bar
from agentcore_local.evaluation.questions import Question, read_questions
from agentcore_local.evaluation.runner import Evaluation, Result, open_evaluation
from agentcore_local.evaluation.summary import summary

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# In place of a model's name: search by shared words, which needs no download.
NO_EMBEDDINGS = "none"

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_note = partial(click.echo, err=True)


@click.command()
@click.argument("questions_path", metavar="QUESTIONS", type=_FILE)
@click.option("--archive", type=_FILE, required=True, help="From /export or `memory export`.")
@click.option("--actor", metavar="ID", help="Whose data to use, if the archive holds several.")
@click.option("--json", "as_json", is_flag=True, help="One JSON line for each question.")
@click.option(
    "--embeddings",
    metavar="MODEL",
    help=f"An ONNX model's name on Hugging Face, its folder, or '{NO_EMBEDDINGS}' to search by "
    f"shared words. Default: {DEFAULT_MODEL}.",
)
@click.option("--stack", metavar="NAME", help="Use this stack's memory, as a throwaway actor.")
@click.option("--replay", is_flag=True, help="Extract the records from the events again.")
@app_options
@assistant_option
@pass_account
def eval(
    account: Account,
    questions_path: Path,
    archive: Path,
    actor: str | None,
    as_json: bool,
    embeddings: str | None,
    stack: str | None,
    replay: bool,
    app: str | None,
    context: Mapping[str, str],
    assistant: str | None,
) -> None:
    """Run questions through the agent, and see whether its prompt holds what each one needs.

    QUESTIONS is JSON Lines, such as {"messages": ["What can my son eat?"], "expect": [["allergic
    to walnuts", "no walnuts"]]}. No language model is called.
    """
    if stack and embeddings:
        raise click.UsageError("--embeddings does not apply to --stack, where AWS searches.")
    questions = read_questions(questions_path)
    with ExitStack() as exits:
        file = exits.enter_context(archive.open("rb"))
        source = _source_actor(file, actor)
        deployed = Deployed.find(account, stack, assistant) if stack else None
        out = Path(exits.enter_context(TemporaryDirectory()))
        chosen = find_assistant(app, context, assistant, out, _note)
        evaluation = exits.enter_context(open_evaluation(*chosen))
        if deployed:
            memory = MemorySettings.from_environment(deployed.environ)
            evaluation.use_deployed_memory(memory, account.aws, account.clock)
        elif embeddings != NO_EMBEDDINGS:
            from agentcore_local.memory.embeddings import Embeddings

            evaluation.cloud.memory.embeddings = Embeddings(embeddings or DEFAULT_MODEL)
        sizes = check(file, evaluation.memory, replay=replay)
        data = exits.enter_context(evaluation.actor())
        if deployed:
            _note(f"Using the actor {data.actor_id} in {stack}, and erasing it afterwards.")
        _note_expired(file, source, data)
        with progress_bar() as progress:
            entries = (line.entry for line in read_entries(file) if line.actor.id == source)
            total = sum(size for entry, size in sizes.items() if entry.id == source)
            loading = progress.track(entries, total=total, description="Archive")
            evaluation.load(data, loading, replay=replay)
        results = ask_all(evaluation, data.actor_id, questions)
        _print(questions, results, as_json)


def ask_all(
    evaluation: Evaluation, actor_id: str, questions: Mapping[int, Question]
) -> dict[int, Result]:
    """Ask each question, with a progress bar."""
    memory = evaluation.cloud.memory
    with progress_bar() as progress:
        if memory.embeddings:
            # Now, since the agent would give up on a search that had to embed every record.
            texts = memory.texts().union(*(question.messages for question in questions.values()))
            task = progress.add_task("Embeddings", total=len(texts))
            memory.embeddings.prepare(texts, partial(progress.advance, task))
        asked = progress.track(questions.items(), description="Questions")
        return {line: evaluation.ask(actor_id, question) for line, question in asked}


def _source_actor(file: IO[bytes], wanted: str | None) -> str | None:
    """The chosen actor of an archive, or None if the archive holds no data."""
    try:
        actors = sorted({line.actor.id for line in read_entries(file)})
    except ValueError as error:
        raise click.ClickException(f"{file.name} cannot be read as an archive. {error}") from None
    if wanted in actors:
        return wanted
    if wanted or len(actors) > 1:
        raise choice_needed("the archive's actors", (f"--actor {actor}" for actor in actors))
    return next(iter(actors), None)


def _note_expired(file: IO[bytes], source: str | None, data: ActorData) -> None:
    retention = data.messages.retention
    oldest = data.clock.now() - retention
    entries = (line.entry for line in read_entries(file) if line.actor.id == source)
    if count := sum(isinstance(entry, EventEntry) and entry.at < oldest for entry in entries):
        _note(f"Events older than {retention.days} days are not recalled. The archive has {count}.")


def _print(questions: Mapping[int, Question], results: Mapping[int, Result], as_json: bool) -> None:
    for line, result in results.items():
        if as_json:
            click.echo(json.dumps({"line": line, "found": result.found, **asdict(result)}))
        elif not result.found:
            click.echo(f"Missed, line {line}: {printable(' / '.join(questions[line].messages))}")
            for wordings in result.missing:
                click.echo(f"  needs: {printable(' | '.join(wordings))}")
    for text in summary(list(results.values())):
        click.echo(text, err=as_json)
