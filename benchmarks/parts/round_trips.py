"""Calls in series, counted from when each began and ended while all of them were slowed."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks import workload
from benchmarks.figures import Figure, at_both_sizes
from benchmarks.sprout import Sprout, User, deployed
from benchmarks.timing import Span, in_series, spans_within
from benchmarks.workbench import Workbench

# Longer than any work between two calls that do not wait for each other.
LATENCY_SECONDS = 0.4
STATES = ("all cold", "warm")


class Counts(NamedTuple):
    in_agent: int
    to_model: int
    to_reply: int


def measure(bench: Workbench) -> Iterator[Figure]:
    usual, tenfold = _cold_and_warm(bench, 1), _cold_and_warm(bench, 10)
    yield Figure(
        key="serial_calls",
        label="Calls in series in the agent before the model, cold or warm",
        value=max(counts.in_agent for counts in usual.values()),
        tenfold=max(counts.in_agent for counts in tenfold.values()),
        at_most=1,
    )
    yield from at_both_sizes(_figures(usual), _figures(tenfold))


def _figures(states: dict[str, Counts]) -> Iterator[Figure]:
    for state, counts in states.items():
        yield Figure(label=f"In the agent before the model, {state}", value=counts.in_agent)
        yield Figure(label=f"From webhook to model, {state}", value=counts.to_model)
        yield Figure(label=f"From model to the reply sent, {state}", value=counts.to_reply)


def _cold_and_warm(bench: Workbench, scale: int) -> dict[str, Counts]:
    with deployed(bench) as sprout:
        user = User(sprout, records=workload.RECORDS * scale)
        user.send()
        user.conversation = sprout.cloud.calls_to("CreateEvent")[-1].params["sessionId"]
        user.add_turns(user.conversation, workload.HISTORY_TURNS * scale - 1)
        user.cool_down()
        for function in sprout.functions.values():
            function.configure({})
        sprout.add_latency(LATENCY_SECONDS)
        whole = [_from_telegram(sprout, user.send()) for _ in STATES]
        user.cool_down()
        return {
            state: Counts(_in_agent(sprout, user.ask()), *counts)
            for state, counts in zip(STATES, whole, strict=True)
        }


def _in_agent(sprout: Sprout, turn: Span) -> int:
    """Of a turn that was not prepared, so that all its reads are the agent's own to order."""
    model = sprout.cloud.calls_to("ConverseStream")[-1]
    return in_series(spans_within(Span(turn.start, model.started), sprout.cloud.calls))


def _from_telegram(sprout: Sprout, turn: Span) -> tuple[int, int]:
    """The calls in series up to the model, and from there to the reply."""
    model = sprout.cloud.calls_to("ConverseStream")[-1]
    assert model.ended
    # Each call to the agent counts as its way there, since the agent's own calls are counted too.
    invokes = [
        Span(call.started, call.started + LATENCY_SECONDS)
        for call in sprout.cloud.calls_to("InvokeAgentRuntime")
        if call.started >= turn.start
    ]
    # Telegram is left out here: the typing sign runs beside the turn, and nothing waits for it.
    calls = spans_within(Span(turn.start, model.started), sprout.cloud.calls)
    after = spans_within(Span(model.ended, turn.end), sprout.calls)
    return in_series([*calls, *invokes]), in_series(after)
