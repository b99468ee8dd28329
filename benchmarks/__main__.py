"""Runs the parts, prints their figures, and saves those of a whole run."""

import os
import platform
import subprocess
import time
from contextlib import redirect_stdout
from datetime import UTC, datetime
from importlib import import_module
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.figures import RESULTS, Figure, Results, table
from benchmarks.workbench import Workbench

PARTS = (
    *("gateway", "cache", "round_trips", "scale", "synthesis"),
    *("handlers", "webhook", "turns", "features", "past", "archive", "cli", "review"),
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(parts: tuple[str, ...]) -> None:
    """Measure the named parts, or all of them. A missed target is reported, and is no failure."""
    results = Results(machine=_machine())
    with TemporaryDirectory(prefix="bench-") as folder:
        bench = Workbench(Path(folder))
        for name in parts or PARTS:
            start = time.monotonic()
            with redirect_stdout(StringIO()):  # The logs of the handlers that run in this process.
                figures = list(import_module(f"benchmarks.parts.{name}").measure(bench))
            results.parts[name] = figures
            _show(f"{name}, in {time.monotonic() - start:.0f} s", results.details[name])
    if results.headline:
        _show("Headline figures", results.headline)
    if not parts:
        results.save(RESULTS)
        click.echo(f"Saved to {RESULTS}. `make bench-docs` writes them into the docs.")


def _show(title: str, figures: list[Figure]) -> None:
    heading, *rows = table(figures)
    shown = Table(*heading, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        shown.add_row(*row)
    Console(width=120).print(shown)


def _machine() -> dict[str, str]:
    return {
        "Date": f"{datetime.now(UTC):%Y-%m-%d}",
        "System": f"{platform.system()} {platform.machine()}",
        "Cores": str(os.cpu_count()),
        "Memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "Load before the run": f"{os.getloadavg()[0]:.1f}",
        "Python": platform.python_version(),
        "Node": subprocess.check_output(["node", "--version"], text=True).strip(),
        "Baseline": subprocess.check_output(["openclaw", "--version"], text=True).strip(),
    }


if __name__ == "__main__":
    main()
