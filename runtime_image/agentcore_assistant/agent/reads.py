"""Reads that share a time limit, and whose failures are counted instead of raised."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from agentcore_assistant.aws import FailureKind, failure_kind
from agentcore_assistant.settings.metrics import Metric
from agentcore_assistant.telemetry import Telemetry

T = TypeVar("T")

FAILURE_METRICS: dict[FailureKind, Metric] = {
    "denied": Metric.MEMORY_DENIED,
    "throttled": Metric.MEMORY_THROTTLED,
    "timed_out": Metric.MEMORY_TIMED_OUT,
    "other": Metric.MEMORY_FAILED,
}


@dataclass
class Reads:
    telemetry: Telemetry
    time_is_up: asyncio.Task[None]
    failures: Counter[Metric] = field(default_factory=Counter)
    measures: dict[Metric, float] = field(default_factory=dict)

    async def run(self, source: str, read: Callable[[], T]) -> T | None:
        """The result, or None if it fails. A read that times out goes on in its thread."""
        work = asyncio.create_task(asyncio.to_thread(read))
        with self.counting(source):
            await asyncio.wait([work, self.time_is_up], return_when=asyncio.FIRST_COMPLETED)
            if work.cancel():
                raise TimeoutError
            return work.result()
        return None

    @contextmanager
    def counting(self, source: str) -> Iterator[None]:
        """Count and log an error in the block, and go on after it."""
        try:
            yield
        except Exception as error:
            self.failures[FAILURE_METRICS[failure_kind(error)]] += 1
            self.telemetry.failure("context_missing", error, source=source)
