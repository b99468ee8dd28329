"""Searching, forgetting and exporting with a long past, from webhook to reply."""

import re
from collections.abc import Iterator

from agentcore_local.bedrock import ToolCall, prompt_text
from agentcore_local.calls import Document
from benchmarks import workload
from benchmarks.figures import Figure, at_both_sizes
from benchmarks.sprout import Sprout, User, deployed
from benchmarks.timing import Span, median_ms, serving_ms
from benchmarks.workbench import Workbench

RUNS = 3
LATENCY_SECONDS = 0.1

_OLDEST, _ = workload.past_exchange(0)
_START, _END = _OLDEST[:30], _OLDEST[80:]


def measure(bench: Workbench) -> list[Figure]:
    return [*at_both_sizes([*_at(bench, 1)], [*_at(bench, 10)]), _export(bench)]


def _at(bench: Workbench, scale: int) -> Iterator[Figure]:
    # A cold turn does not wait long for the index, but the search does.
    with deployed(bench, allow_degraded=scale > 1) as sprout:
        user = User(sprout, past=workload.PAST_TURNS * scale)
        cold, *warm = (_search(sprout, user) for _ in range(RUNS + 1))
        yield Figure(label="Search, cold", value=cold.ms, unit="ms")
        yield Figure(label="Search", value=median_ms(warm), unit="ms")
        forgetting = _forget(sprout, user)
        yield Figure(label="Forgetting", value=forgetting.ms, unit="ms")
        share = serving_ms(forgetting, sprout.calls)
        yield Figure(label="… the stand-ins' share", value=share, unit="ms")


def _search(sprout: Sprout, user: User) -> Span:
    user.send(user.chat.text("/new"), events=0)
    sprout.cloud.bedrock.script(ToolCall("search_conversations", {"words": _OLDEST[:80]}))
    turn = user.send(user.chat.text("What did I say about that?"))
    if _END not in prompt_text(sprout.cloud.bedrock.requests[-1]):
        raise RuntimeError("The search did not find the oldest message")
    return turn


def _forget(sprout: Sprout, user: User) -> Span:
    def choose(request: Document) -> ToolCall:
        ids = re.findall(rf"\[(\w+)\] {_START}", prompt_text(request))
        return ToolCall("forget_fact", {"fact": _START, "ids": ids, "rest_of_message": ""})

    sprout.cloud.bedrock.script(ToolCall("find_to_forget", {"fact": _START}), choose)
    # One event replaces the oldest, and one records this turn.
    turn = user.send(user.chat.text("Forget that."), events=2)
    if _START in str(user.data.memory.restore("past-0")):
        raise RuntimeError("The oldest message was not forgotten")
    return turn


def _export(bench: Workbench) -> Figure:
    """At the usual size only, since ten times it is more than Telegram can send."""
    with deployed(bench) as sprout:
        user = User(sprout)
        sprout.add_latency(LATENCY_SECONDS)
        turn = user.send(user.chat.text("/export"), events=0)
        if not sprout.telegram.calls_to("sendDocument"):
            raise RuntimeError("/export sent no archive")
        return Figure(label="/export, with slow calls", value=turn.ms, unit="ms")
