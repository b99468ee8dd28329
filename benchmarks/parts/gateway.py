"""Sprout's server and the stock OpenClaw gateway, answering the same messages."""

import json
import time
from collections.abc import Iterable, Iterator
from functools import partial
from statistics import median
from typing import NamedTuple

import psutil

from agentcore_assistant.settings.agent import ModelSettings
from agentcore_local.calls import Document
from benchmarks import workload
from benchmarks.figures import Figure
from benchmarks.sprout import Sprout, User, deployed
from benchmarks.stock_openclaw import StockOpenClaw
from benchmarks.timing import Span, median_ms, serving_ms, timed
from benchmarks.workbench import Workbench

LIVES = 3
TURNS = 15
ZIP_STARTS = 7
LATENCY_SECONDS = 0.15


class Life(NamedTuple):
    """Of one process, from its start to the end of its last turn."""

    cold_ms: float
    warm_ms: float
    stand_ins_ms: float
    rss_mb: float
    request_characters: float


_DETAILS = (
    ("Process start to first reply", "ms"),
    ("Warm turn", "ms"),
    ("Warm turn, the stand-ins' share", "ms"),
    (f"Resident memory after {TURNS} turns", "MB"),
    ("First request", "characters"),
)


def measure(bench: Workbench) -> Iterator[Figure]:
    with deployed(bench) as sprout:
        user = User(sprout)
        lives = [(_stock(sprout), _ours(sprout, user)) for _ in range(LIVES)]
        User(sprout, records=0, past=False).ask()
        unstocked = _size(sprout.cloud.bedrock.requests[-1])
        pairs = [_image_and_zip(bench, sprout, user) for _ in range(ZIP_STARTS)]
        image, zipped = map(median, zip(*pairs, strict=True))
        sprout.add_latency(LATENCY_SECONDS)
        slowed = median(_first_reply_ms(user) for _ in range(LIVES))
    stock, ours = (Life(*map(median, zip(*side, strict=True))) for side in zip(*lives, strict=True))
    ratio = Life(*(theirs / mine for theirs, mine in zip(stock, ours, strict=True)))
    for key, label, value, target in (
        ("cold_speedup", "Process start to first reply", ratio.cold_ms, 30),
        ("warm_speedup", "Warm turn", ratio.warm_ms, 12),
        ("rss_ratio", f"Resident memory after {TURNS} turns", ratio.rss_mb, 15),
    ):
        yield Figure(key=key, label=f"{label}, OpenClaw over Sprout", value=value, at_least=target)
    for (label, unit), theirs, mine in zip(_DETAILS, stock, ours, strict=True):
        yield Figure(label=f"{label}: OpenClaw", value=theirs, unit=unit)
        yield Figure(label=f"{label}: Sprout", value=mine, unit=unit)
    yield Figure(label="Process start to first reply: Sprout as a zip", value=zipped, unit="ms")
    yield Figure(label="… the zip over the image", value=zipped / image, at_most=1.8)
    yield Figure(label="Process start to first reply: with slow calls", value=slowed, unit="ms")
    yield Figure(label="First request: Sprout with no past", value=unstocked, unit="characters")


def _stock(sprout: Sprout) -> Life:
    model_id = ModelSettings.from_environment(sprout.server.environment).model_id
    gateway = StockOpenClaw(sprout.cloud.client("bedrock-runtime"), model_id)
    start = time.monotonic()
    with gateway:
        turns = [timed(partial(gateway.send, workload.message(n))) for n in range(TURNS)]
        return _life(sprout, [Span(start, turns[0].end), *turns[1:]], gateway.processes())


def _ours(sprout: Sprout, user: User) -> Life:
    user.start_conversation()
    turns = [user.ask() for _ in range(TURNS)]
    life = _life(sprout, turns, map(psutil.Process, sprout.server.pids))
    user.cool_down()
    return life


def _image_and_zip(bench: Workbench, sprout: Sprout, user: User) -> tuple[float, float]:
    """One after the other, since a machine's speed can drift."""
    image = sprout.server.cwd, sprout.server.command
    sprout.server.cwd, sprout.server.command = bench.agent_zip, (str(bench.python), "-B", "main.py")
    zipped = _first_reply_ms(user)
    sprout.server.cwd, sprout.server.command = image
    return _first_reply_ms(user), zipped


def _first_reply_ms(user: User) -> float:
    user.start_conversation()
    turn = user.ask()
    user.cool_down()
    return turn.ms


def _life(sprout: Sprout, turns: list[Span], processes: Iterable[psutil.Process]) -> Life:
    cold, *warm = turns
    asked = sprout.cloud.calls_to("Converse", "ConverseStream")
    first = next(call for call in asked if call.started > cold.start)
    return Life(
        cold_ms=cold.ms,
        warm_ms=median_ms(warm),
        stand_ins_ms=median(serving_ms(turn, sprout.calls) for turn in warm),
        rss_mb=sum(process.memory_info().rss for process in processes) / 1e6,
        request_characters=_size(first.params),
    )


def _size(request: Document) -> int:
    return len(json.dumps(request, ensure_ascii=False, separators=(",", ":")))
