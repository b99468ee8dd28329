"""Failures and latency, injected before or after an operation."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict, Unpack

from agentcore_local.calls import Call, ServiceError
from agentcore_local.server import Disconnect

Hook = Callable[[Call], object]


class Trigger(TypedDict, total=False):
    """Which calls are hit: of those that `when` accepts, `times` many after the first `skip`."""

    times: int | None
    skip: int
    when: Hook
    after: bool


@dataclass
class _Rule:
    operation: str
    action: Hook
    times: int | None = None
    skip: int = 0
    when: Hook = bool
    after: bool = False

    def matches(self, call: Call, after: bool) -> bool:
        applies = self.operation in ("*", call.operation) and self.after == after
        if not applies or self.times == 0 or not self.when(call):
            return False
        if self.skip:
            self.skip -= 1
            return False
        if self.times:
            self.times -= 1
        return True


class Faults:
    """Rules for one operation, or for "*". With `after`, the operation has taken effect."""

    def __init__(self) -> None:
        self._rules: list[_Rule] = []
        self._lock = threading.RLock()
        self._holds: list[threading.Event] = []

    def on(self, operation: str, action: Hook, **trigger: Unpack[Trigger]) -> None:
        self._rules.append(_Rule(operation, action, **trigger))

    def throw(self, operation: str, error: Exception, **trigger: Unpack[Trigger]) -> None:
        """Raise `error`, by default once."""

        def action(_: Call) -> None:
            raise error

        trigger.setdefault("times", 1)
        self.on(operation, action, **trigger)

    def fail(
        self, operation: str, code: str, status: int | None = None, **trigger: Unpack[Trigger]
    ) -> None:
        self.throw(operation, ServiceError(code, status=status), **trigger)

    def disconnect(self, operation: str, **trigger: Unpack[Trigger]) -> None:
        self.throw(operation, Disconnect(), **trigger)

    def delay(self, operation: str, seconds: float, **trigger: Unpack[Trigger]) -> None:
        self.hold(operation, seconds, **trigger)

    def hold(
        self, operation: str, seconds: float | None = None, **trigger: Unpack[Trigger]
    ) -> threading.Event:
        """Keep calls waiting until the returned event is set."""
        release = threading.Event()
        self._holds.append(release)
        self.on(operation, lambda _: release.wait(seconds), **trigger)
        return release

    @property
    def operations(self) -> set[str]:
        """The operations that a rule may still hit."""
        return {rule.operation for rule in list(self._rules) if rule.times != 0}

    def clear(self) -> None:
        self._rules.clear()
        while self._holds:
            self._holds.pop().set()

    def apply(self, call: Call, *, after: bool) -> None:
        for rule in list(self._rules):
            with self._lock:
                matched = rule.matches(call, after)
            if matched:
                rule.action(call)
