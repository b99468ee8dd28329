"""What the stand-ins for AWS and for Telegram share: a port, a list of calls, and faults."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Self

from agentcore_local.calls import Call, ServiceError
from agentcore_local.clock import Clock
from agentcore_local.faults import Faults
from agentcore_local.server import Disconnect, LoopbackServer, Request, Response


class Endpoint(ABC):
    def __init__(self, clock: Clock | None = None) -> None:
        self.clock = clock or Clock()
        self.calls: list[Call] = []
        self.keeps_calls = True
        self.faults = Faults()
        self._server = LoopbackServer(self.respond)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()
        self.faults.clear()

    def calls_to(self, *operations: str) -> list[Call]:
        return [call for call in self.calls if call.operation in operations]

    @abstractmethod
    def respond(self, request: Request) -> Response: ...

    def _perform(
        self, call: Call, act: Callable[[], Response], refuse: Callable[[ServiceError], Response]
    ) -> Response:
        """Record a call and run it between its faults."""
        if self.keeps_calls:
            self.calls.append(call)
        response = Response()
        try:
            self.faults.apply(call, after=False)
            response = act()
            self.faults.apply(call, after=True)
        except (ServiceError, Disconnect) as error:
            _run_to_end(response)
            if isinstance(error, Disconnect):
                call.error = Disconnect.__name__
                raise
            call.error = error.code
            response = refuse(error)
        finally:
            call.ended = time.monotonic()
        if not isinstance(response.body, bytes):
            response.body = _timed(response.body, call)
        return response


def _run_to_end(response: Response) -> None:
    """Consume a stream that the caller will never see, so that its work is still done."""
    if not isinstance(response.body, bytes):
        with suppress(Disconnect):
            list(response.body)


def _timed(stream: Iterable[bytes], call: Call) -> Iterator[bytes]:
    try:
        yield from stream
    finally:
        call.ended = time.monotonic()
