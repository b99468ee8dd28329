"""How long the operator's commands take to start, and `init` to write a project."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.timing import median_ms, run
from benchmarks.workbench import CLI, Workbench

RUNS = 5
# `init` always writes the same files. All that a user can enlarge is the folder that gets them.
FILES = 1000


def measure(bench: Workbench) -> Iterator[Figure]:
    for command in ("--help", "memory --help"):
        runs = (run([CLI, *command.split()], bench.folder) for _ in range(RUNS))
        yield Figure(label=command, value=median_ms(runs), unit="ms")
    usual, tenfold = (_init_ms(bench.folder / f"init-{n}", n) for n in (FILES, 10 * FILES))
    yield Figure(label="init", value=usual, tenfold=tenfold, unit="ms")


def _init_ms(folder: Path, files: int) -> float:
    folder.mkdir()
    existing = {folder / f"{number}.txt" for number in range(files)}
    for path in existing:
        path.touch()
    spans = []
    for _ in range(RUNS):
        spans.append(run([CLI, "init", "."], folder))
        for path in filter(Path.is_file, set(folder.rglob("*")) - existing):
            path.unlink()
    return median_ms(spans)
