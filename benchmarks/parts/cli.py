"""How long the operator's commands take to start, and `init` to write a project."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.timing import median_ms, run
from benchmarks.workbench import CLI, Workbench

RUNS = 5


def measure(bench: Workbench) -> Iterator[Figure]:
    for command in ("--help", "memory --help"):
        runs = (run([CLI, *command.split()], bench.folder) for _ in range(RUNS))
        yield Figure(label=command, value=median_ms(runs), unit="ms")
    runs = (run([CLI, "init", f"project-{n}"], bench.folder) for n in range(RUNS))
    yield Figure(label="init", value=median_ms(runs), unit="ms")
