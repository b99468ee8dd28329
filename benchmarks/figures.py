"""What a run measured, as it is saved and as it is shown."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

RESULTS = Path(__file__).with_name("out") / "results.json"

Row = Sequence[str]


class Figure(BaseModel):
    """One with a `key` is a headline figure. A target applies to both sizes."""

    label: str
    value: float
    unit: str = ""
    tenfold: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    key: str | None = None

    @property
    def verdict(self) -> str:
        values = [value for value in (self.value, self.tenfold) if value is not None]
        if self.at_least is not None:
            target, met = f"{self.at_least:g} or more", min(values) >= self.at_least
        elif self.at_most is not None:
            target, met = f"{self.at_most:g} or less", max(values) <= self.at_most
        else:
            return ""
        return f"{target}: {'met' if met else 'MISSED'}"

    def shown(self, value: float | None) -> str:
        if value is None:
            return ""
        digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return f"{digits} {self.unit}".strip()


def table(figures: Sequence[Figure]) -> list[Row]:
    """The heading and the rows, without the columns that no figure fills."""
    sized = any(figure.tenfold is not None for figure in figures)
    columns = {
        "Measure": [figure.label for figure in figures],
        "Usual" if sized else "Result": [figure.shown(figure.value) for figure in figures],
        "Ten times": [figure.shown(figure.tenfold) for figure in figures],
        "Target": [figure.verdict for figure in figures],
        "Key": [figure.key or "" for figure in figures],
    }
    return list(
        zip(*([name, *cells] for name, cells in columns.items() if any(cells)), strict=True)
    )


def at_both_sizes(usual: Iterable[Figure], tenfold: Iterable[Figure]) -> list[Figure]:
    return [
        small.model_copy(update={"tenfold": large.value})
        for small, large in zip(usual, tenfold, strict=True)
    ]


class Results(BaseModel):
    machine: dict[str, str]
    parts: dict[str, list[Figure]] = {}

    @property
    def headline(self) -> list[Figure]:
        return [figure for figures in self.parts.values() for figure in figures if figure.key]

    @property
    def details(self) -> dict[str, list[Figure]]:
        return {
            name: [figure for figure in figures if not figure.key]
            for name, figures in self.parts.items()
        }

    def save(self, path: Path) -> None:
        saved: dict[Any, object] = {figure.key: figure.value for figure in self.headline}
        saved["details"] = self.model_dump(exclude_none=True)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(saved, indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate(json.loads(path.read_bytes())["details"])
