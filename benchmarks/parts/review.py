"""`agentcore-review`: its check of Sprout against cdk-preflight, and each command at two sizes."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.cdk_app import SPROUT, synthesis
from benchmarks.figures import Figure
from benchmarks.templates import Resources, grown
from benchmarks.timing import median_ms, run
from benchmarks.workbench import PROGRAMS, ROOT, Workbench

RUNS = 3
RESOURCES = 500

_LEAST = 10  # Gives one copy of Sprout.
_REVIEW = Path(sys.executable).with_name("agentcore-review")
_WITH_PREFLIGHT = PROGRAMS / "preflight_app.py"


def measure(bench: Workbench) -> Iterator[Figure]:
    check = _review_ms("check", bench.cdk_out, runs=3 * RUNS)
    yield Figure(label="Check of Sprout", value=check, unit="ms", at_most=200)

    added = median(
        synthesis(bench, _WITH_PREFLIGHT, bundled=False).ms
        - synthesis(bench, SPROUT, bundled=False).ms
        for _ in range(RUNS)
    )
    yield Figure(label="What cdk-preflight adds to a synthesis", value=added, unit="ms")
    yield Figure(label="cdk-preflight over the check", value=added / check, at_least=10)

    sprout = bench.assembly.template["Resources"]
    least, usual, tenfold = (
        _upgrade(bench.folder, sprout, size) for size in (_LEAST, RESOURCES, 10 * RESOURCES)
    )
    for command in ("check", "report", "diff", "cost"):
        base, small, large = (upgrade.ms(command) for upgrade in (least, usual, tenfold))
        label = f"{command.capitalize()} of {RESOURCES} resources"
        yield Figure(label=label, value=small, tenfold=large, unit="ms")
        # Starting up costs the same at any size, and would flatter the larger one.
        yield Figure(
            label=f"{command.capitalize()}, for each further resource",
            value=(small - base) / (usual.size - least.size),
            tenfold=(large - base) / (tenfold.size - least.size),
            unit="ms",
        )


class _Upgrade(NamedTuple):
    """Two versions of a template, and how many resources each has."""

    old: Path
    new: Path
    size: int

    def ms(self, command: str) -> float:
        return _review_ms(command, *([self.old] if command == "diff" else []), self.new)


def _upgrade(folder: Path, sprout: Resources, at_least: int) -> _Upgrade:
    old, new = folder / f"{at_least}.old.json", folder / f"{at_least}.new.json"
    for file, reads in ((old, ["ListEvents"]), (new, ["ListEvents", "GetEvent"])):
        resources = grown(sprout, at_least, reads)
        file.write_text(json.dumps({"Resources": resources}))
    return _Upgrade(old, new, len(resources))


def _review_ms(*arguments: str | Path, runs: int = RUNS) -> float:
    return median_ms(run([_REVIEW, *arguments], ROOT) for _ in range(runs))
