"""A repeat synthesis of Sprout against that of an empty app."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.cdk_app import SPROUT, cli_synthesis, synthesis
from benchmarks.figures import Figure
from benchmarks.timing import Span, median_ms
from benchmarks.workbench import PROGRAMS, Workbench

RUNS = 3
# One synthesis can take half as long again as the next.
RATIO_RUNS = 9

_APPS = (SPROUT, PROGRAMS / "empty_app.py")


def measure(bench: Workbench) -> Iterator[Figure]:
    for app in _APPS:
        synthesis(bench, app, validated=False)
    sprout, empty = _in_turns(partial(synthesis, bench), RATIO_RUNS)
    yield Figure(
        key="synth_ratio",
        label="Repeat synthesis, Sprout over an empty app",
        value=sprout / empty,
        at_most=1.8,
    )
    yield Figure(label="Sprout", value=sprout, unit="ms")
    yield Figure(label="Empty app", value=empty, unit="ms")
    sprout, empty = _in_turns(partial(synthesis, bench, validated=False))
    yield Figure(label="Sprout, without CDK's validator", value=sprout, unit="ms")
    yield Figure(label="Empty app, without CDK's validator", value=empty, unit="ms")
    sprout, empty = _in_turns(partial(cli_synthesis, bench))
    yield Figure(label="Sprout, through `cdk synth`", value=sprout, unit="ms")
    yield Figure(label="Empty app, through `cdk synth`", value=empty, unit="ms")


def _in_turns(synthesize: Callable[[Path], Span], runs: int = RUNS) -> list[float]:
    pairs = [[synthesize(app) for app in _APPS] for _ in range(runs)]
    return [median_ms(spans) for spans in zip(*pairs, strict=True)]
