"""Voice, documents, a burst and /memory, from webhook to reply."""

import textwrap
from collections.abc import Callable, Iterator
from statistics import median

from agentcore_local.bedrock import prompt_text
from agentcore_local.calls import Document
from benchmarks import workload
from benchmarks.figures import Figure, at_both_sizes
from benchmarks.lambdas import queue_event, run_instance
from benchmarks.sprout import Sprout, User, deployed
from benchmarks.timing import median_ms, serving_ms
from benchmarks.workbench import Workbench
from tests.support.documents import docx, pdf

RUNS = 3
VOICE_SECONDS = 30
SPOKEN_CHARACTERS_A_SECOND = 15
PAGES = 10
PAGE_CHARACTERS = 2_500
BURST = 3


def measure(bench: Workbench) -> list[Figure]:
    with deployed(bench) as sprout:
        user = User(sprout)
        user.send()
        turns = at_both_sizes([*_at(sprout, user, 1)], [*_at(sprout, user, 10)])
        return turns + at_both_sizes([_listing(bench, sprout, 1)], [_listing(bench, sprout, 10)])


def _at(sprout: Sprout, user: User, scale: int) -> Iterator[Figure]:
    chat, seconds = user.chat, VOICE_SECONDS * scale
    words = workload.prose("voice", seconds * SPOKEN_CHARACTERS_A_SECOND)
    yield from _figures(sprout, user, "Voice", lambda: [chat.voice(words, seconds)], words)

    pages = [workload.prose(f"page {n}", PAGE_CHARACTERS) for n in range(PAGES * scale)]
    lines = [textwrap.wrap(page, 70) for page in pages]
    as_pdf = pdf(*map("\n".join, lines))
    yield from _figures(sprout, user, "PDF", lambda: [chat.document(as_pdf, "")], lines[9][0])
    as_docx = docx("".join(f"<p><r><t>{line}</t></r></p>" for page in lines for line in page))
    yield from _figures(sprout, user, "DOCX", lambda: [chat.document(as_docx, "")], lines[9][0])

    burst = [workload.message(number) for number in range(BURST * scale)]
    yield from _figures(sprout, user, "Burst", lambda: [*map(chat.text, burst)], burst[-1])


def _listing(bench: Workbench, sprout: Sprout, scale: int) -> Figure:
    """In the worker's own process, whose session parses records faster than the stand-ins' does."""
    chat = User(sprout, records=workload.RECORDS * scale, past=0).chat
    jobs = []
    for _ in range(RUNS + 1):
        sprout.post(chat.text("/memory"))
        jobs.append(queue_event(sprout.cloud.calls_to("SendMessage")[-1]))
    _cold, *warm = run_instance(bench, sprout.function("worker"), jobs).invocations
    if sum("Page 1 of" in sent.text for sent in chat.sent) != len(jobs):
        raise RuntimeError("/memory did not list the records")
    return Figure(label="/memory", value=median_ms(warm), unit="ms")


def _figures(
    sprout: Sprout,
    user: User,
    label: str,
    updates: Callable[[], list[Document]],
    expected: str,
) -> Iterator[Figure]:
    """Each run starts a conversation, whose prompt must hold `expected`."""
    runs = []
    for _ in range(RUNS):
        user.send(user.chat.text("/new"), events=0)
        runs.append(user.send(*updates()))
        if expected not in prompt_text(sprout.cloud.bedrock.requests[-1]):
            raise RuntimeError(f"{label}: the text did not reach the model")
    yield Figure(label=label, value=median_ms(runs), unit="ms")
    share = median(serving_ms(run, sprout.calls) for run in runs)
    yield Figure(label="… the stand-ins' share", value=share, unit="ms")
