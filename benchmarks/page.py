"""Writes some of the saved figures into the docs, each table between the two comments that name it.

The docs show measurements with their units. Targets and the other figures are in the run's output.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.figures import RESULTS, Figure, Results, Row

ROOT = Path(__file__).parent.parent
PAGES = (ROOT / "docs" / "performance.md", ROOT / "README.md")

# Each table maps the title of a row to the figure that it shows, as "part/label".
HEADLINE = {
    "From a new process to the first reply": "gateway/Process start to first reply",
    "A later turn": "gateway/Warm turn",
    "Memory in use": "gateway/Resident memory after 15 turns",
}
ONE_SIZE = {
    "First reply, if every call takes 150 ms": (
        "gateway/Process start to first reply: with slow calls"
    ),
    "First reply of an agent deployed as a zip": (
        "gateway/Process start to first reply: Sprout as a zip"
    ),
    "`/export` of the usual user, if every call takes 100 ms": "past//export, with slow calls",
    "Two years: a cold turn's reads": "scale/Cold: to the model",
    "Two years: a warm turn's reads": "scale/Warm: to the model",
    "Two years: peak memory": "scale/Peak memory",
    "Two years: rebuilding the index": "scale/No index: until rebuilt",
    "Cold start of the webhook": "handlers/webhook",
    "Cold start of the worker, with one turn": "handlers/worker",
    "The warm webhook's response, 99th percentile": "webhook/99th percentile",
    "The same, its own CPU time": "webhook/… of its own CPU time",
    "`cdk synth` of Sprout": "synthesis/Sprout, through `cdk synth`",
    "`cdk synth` of an empty app": "synthesis/Empty app, through `cdk synth`",
    "`agentcore-review check` of Sprout": "review/Check of Sprout",
}
TWO_SIZES = {
    "A warm turn in the agent (500 records)": "turns/Agent by records, warm",
    "Webhook to reply (1,000 characters)": "turns/Whole turn by length of reply",
    "Webhook to reply (1 photo)": "turns/Whole turn by photos",
    "Webhook to reply (a voice message of 30 s)": "features/Voice",
    "Webhook to reply (a PDF of 10 pages)": "features/PDF",
    "Webhook to reply (the same as DOCX)": "features/DOCX",
    "Webhook to reply (a burst of 3 messages)": "features/Burst",
    "Webhook to reply, with a search (12,600 past turns)": "past/Search",
    "The same, from a cold agent": "past/Search, cold",
    "Webhook to reply, forgetting the oldest of them": "past/Forgetting",
    "`/memory` in a warm worker (500 records)": "features//memory",
    "Calls in series from webhook to model, warm": "round_trips/From webhook to model, warm",
    "The same, all cold": "round_trips/From webhook to model, all cold",
    "Export (100 turns, 500 records)": "archive/Export: work",
    "Import": "archive/Import: work",
    "Import's wait for Memory's quotas": "archive/Import: waiting for quotas",
    "`/forget`": "archive/Forget: work",
    "Its wait for Memory's quotas": "archive/Forget: waiting for quotas",
    "`eval` (that archive, 10 questions)": "archive/eval",
    "`agentcore-assistant init` (1,000 files in the folder)": "cli/init",
    "`agentcore-review check` (500 resources)": "review/Check of 500 resources",
}
CACHE = {"1 minute": "cache/Turns 1 min apart", "10 minutes": "cache/Turns 10 min apart"}

_SLOT = re.compile(r"(<!-- bench: (\w+) -->\n).*?(<!-- /bench -->)", re.DOTALL)


def filled(page: str, results: Results) -> str:
    return _SLOT.sub(lambda slot: slot[1] + TABLES[slot[2]](results) + slot[3], page)


def _headline(results: Results) -> str:
    rows = [
        [title, *(_sizes(results, f"{name}: {side}")[0] for side in ("Sprout", "OpenClaw"))]
        for title, name in HEADLINE.items()
    ]
    return _markdown(["The agent", "Sprout", "Stock OpenClaw gateway"], rows)


def _one_size(results: Results) -> str:
    rows = [[title, _sizes(results, name)[0]] for title, name in ONE_SIZE.items()]
    return _markdown(["Measure", "Result"], rows)


def _two_sizes(results: Results) -> str:
    rows = [[title, *_sizes(results, name)] for title, name in TWO_SIZES.items()]
    return _markdown(["Measure", "Usual size", "Ten times"], rows)


def _cache(results: Results) -> str:
    def share(name: str, lifetime: str) -> str:
        return f"{_find(results, f'{name}, cached for {lifetime}').value:.0%}"

    rows = [[title, share(name, "1h"), share(name, "5m")] for title, name in CACHE.items()]
    return _markdown(["Time between turns", "Cached for an hour", "For five minutes"], rows)


def _machine(results: Results) -> str:
    return "; ".join(f"{name}: {value}" for name, value in results.machine.items()) + ".\n"


TABLES = {
    "headline": _headline,
    "one_size": _one_size,
    "two_sizes": _two_sizes,
    "cache": _cache,
    "machine": _machine,
}


def _find(results: Results, name: str) -> Figure:
    part, label = name.split("/", 1)
    for figure in results.parts.get(part, ()):
        if figure.label == label:
            return figure
    raise SystemExit(f"The saved run has no figure {name!r}. Fix its name in benchmarks/page.py.")


def _sizes(results: Results, name: str) -> list[str]:
    """The figure at each size that was measured."""
    figure = _find(results, name)
    values = (figure.value, figure.tenfold)
    return [_with_unit(value, figure.unit) for value in values if value is not None]


def _with_unit(value: float, unit: str) -> str:
    """Times are in seconds. Two digits are shown, or all those before the decimal point."""
    if unit == "ms":
        value, unit = value / 1000, "s"
    digits = f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
    return f"{digits} {unit}".strip()


def _markdown(heading: Row, rows: Sequence[Row]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (heading, *rows)]
    return "".join([lines[0], "|---" * len(heading) + "|\n", *lines[1:]])


if __name__ == "__main__":
    if not RESULTS.exists():
        raise SystemExit(f"There is no {RESULTS}. Run `make bench` first.")
    for path in PAGES:
        path.write_text(filled(path.read_text(), Results.load(RESULTS)))
