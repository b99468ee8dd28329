"""What the prompt cache saves: one real conversation, metered at each pace and lifetime."""

import copy
from collections.abc import Iterator, Sequence
from statistics import mean

from agentcore_assistant.settings.models import model_profile
from agentcore_local.bedrock.cache import PromptCache
from agentcore_local.bedrock.prompt import blocks, text_tokens
from agentcore_local.calls import Document
from agentcore_local.clock import Clock
from benchmarks.figures import Figure
from benchmarks.sprout import User, deployed
from benchmarks.workbench import Workbench

TURNS = 20


def measure(bench: Workbench) -> Iterator[Figure]:
    requests = _conversation(bench)
    recalls = [request["messages"][-1]["content"][-2]["text"] for request in requests]
    if len({recall.partition("</memory>")[0] for recall in recalls}) != TURNS:
        raise RuntimeError("The turns did not each recall different records")
    yield Figure(
        key="cost_ratio",
        label=f"Input cost of {TURNS} turns a minute apart, cached over uncached",
        value=cost_ratio(requests, minutes=1),
        at_most=0.5,
    )
    for minutes in (1, 10):
        for lifetime in ("5m", "1h"):
            yield Figure(
                label=f"Turns {minutes} min apart, cached for {lifetime}",
                value=cost_ratio([_cached_for(lifetime, sent) for sent in requests], minutes),
            )
    yield Figure(label="Recall in a turn", value=mean(map(text_tokens, recalls)), unit="tokens")


def cost_ratio(requests: Sequence[Document], minutes: float) -> float:
    profile, clock = model_profile(requests[0]["modelId"]), Clock()
    prices, short_prices = profile.prices_with("1h"), profile.prices_with("5m")
    assert prices
    assert short_prices
    by_lifetime = {"5m": short_prices, "1h": prices}
    cache, cached, uncached = PromptCache(clock), 0.0, 0.0
    for request in requests:
        usage = cache.meter(request)
        plain, read = usage["inputTokens"], usage["cacheReadInputTokens"]
        cached += prices.usd(input=plain, cache_read=read)
        for write in usage["cacheDetails"]:
            cached += by_lifetime[write["ttl"]].usd(cache_write=write["inputTokens"])
        uncached += prices.usd(input=plain + read + usage["cacheWriteInputTokens"])
        clock.advance(60 * minutes)
    return cached / uncached


def _conversation(bench: Workbench) -> list[Document]:
    with deployed(bench) as sprout:
        user = User(sprout)
        for turn in range(TURNS):
            if turn == TURNS // 2:  # A history that is read back must hit the cache too.
                user.cool_down()
            user.ask()
        return sprout.cloud.bedrock.requests


def _cached_for(lifetime: str, request: Document) -> Document:
    request = copy.deepcopy(request)
    for _, block in blocks(request):
        if "cachePoint" in block:
            block["cachePoint"]["ttl"] = lifetime
    return request
