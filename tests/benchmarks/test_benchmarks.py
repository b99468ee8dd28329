"""The arithmetic behind the figures. Nothing here is timed."""

import json
import re

import pytest

from agentcore_local.calls import Call, Principal
from benchmarks import page, workload
from benchmarks.figures import Figure, Results
from benchmarks.parts.cache import cost_ratio
from benchmarks.timing import Span, in_series, percentile, serving_ms

RESULTS = Results(
    machine={"Cores": "2"},
    parts={
        "cache": [
            Figure(key="cost_ratio", label="Cost", value=0.61, at_most=0.5),
            Figure(label="Export", value=1234.5, tenfold=0, unit="ms"),
        ]
    },
)


@pytest.mark.parametrize(
    ("spans", "count"),
    [
        ([], 0),
        ([(0, 2), (1, 3), (1, 2)], 1),
        ([(0, 1), (1, 2), (2, 3)], 3),
        ([(0, 9), (1, 2), (3, 4)], 2),
    ],
)
def test_calls_are_in_series_only_if_one_starts_after_another_ends(spans, count):
    assert in_series(Span(*span) for span in spans) == count


def test_parallel_calls_count_once_and_the_agents_own_time_not_at_all():
    calls = [
        Call(Principal("any"), "any", operation, {}, started, ended)
        for operation, started, ended in [
            ("GetItem", 0, 0.5),
            ("GetItem", 1, 3),
            ("Query", 2, 4),
            ("InvokeAgentRuntime", 4, 9),
            ("CreateEvent", 9, 20),
        ]
    ]
    assert serving_ms(Span(1, 10), calls) == 4000


def test_the_99th_percentile_leaves_out_one_in_a_hundred():
    assert percentile(range(500, 0, -1), 99) == 495


@pytest.mark.parametrize(
    ("lifetime", "minutes", "ratio"),
    [("5m", 1, (1.25 + 0.1) / 2), ("5m", 10, 1.25), ("1h", 10, (2 + 0.1) / 2)],
)
def test_cost_follows_the_prices_of_cache_writes_and_reads(lifetime, minutes, ratio):
    point = {"cachePoint": {"type": "default", "ttl": lifetime}}
    model = "global.anthropic.claude-haiku-5-5"
    request = {"modelId": model, "system": [{"text": "x" * 4000}, point]}
    assert cost_ratio([request, request], minutes) == pytest.approx(ratio)


def test_the_workload_has_the_sizes_that_the_docs_state():
    assert len(workload.message(1)) == 160
    assert len(workload.reply(1)) == pytest.approx(1000, abs=5)
    kinds = [kind for kind, _ in workload.records(workload.RECORDS)]
    counts = [kinds.count(kind) for kind in ("preference", "fact", "note", "summary")]
    assert counts == [25, 325, 50, 100]


def test_headline_figures_are_saved_as_plain_numbers(tmp_path):
    RESULTS.save(tmp_path / "results.json")
    saved = json.loads((tmp_path / "results.json").read_text())
    assert (saved["cost_ratio"], list(saved)) == (0.61, ["cost_ratio", "details"])
    assert Results.load(tmp_path / "results.json") == RESULTS


def slot(name):
    return f"<!-- bench: {name} -->\nstale\n<!-- /bench -->\nKept\n"


def run_with(names, **figure):
    parts = {}
    for name in names:
        part, label = name.split("/", 1)
        parts.setdefault(part, []).append(Figure(label=label, **figure))
    return Results(machine={"Cores": "2"}, parts=parts)


def test_a_page_gets_times_in_seconds_without_their_targets():
    results = run_with(page.TWO_SIZES.values(), value=31.4, tenfold=21961, unit="ms", at_most=1)
    filled = page.filled(slot("two_sizes"), results)
    assert "\n| Import | 0.031 s | 22 s |\n" in filled
    assert "MISSED" not in filled


def test_a_page_gets_the_cached_cost_as_a_percentage():
    names = [f"{name}, cached for {time}" for name in page.CACHE.values() for time in ("1h", "5m")]
    assert "| 1 minute | 47% | 47% |" in page.filled(slot("cache"), run_with(names, value=0.471))


def test_only_the_text_between_the_comments_is_replaced():
    assert page.filled(slot("machine"), RESULTS) == slot("machine").replace("stale", "Cores: 2.")


def test_a_figure_that_the_run_lacks_is_named():
    with pytest.raises(SystemExit, match="gateway/Process start to first reply: Sprout"):
        page.filled(slot("headline"), RESULTS)


def test_a_target_is_missed_if_either_size_misses_it():
    start = Figure(label="Start", value=400, tenfold=600, at_most=500)
    assert start.verdict == "500 or less: MISSED"


def test_every_table_stands_once_in_the_docs():
    text = "".join(path.read_text() for path in page.PAGES)
    assert sorted(re.findall(r"<!-- bench: (\w+) -->", text)) == sorted(page.TABLES)
