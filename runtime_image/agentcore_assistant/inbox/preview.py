"""Shows that an answer is coming: typing, and the text so far."""

import threading
import time
from contextlib import suppress
from typing import Self

from agentcore_assistant.inbox.channel import Address, Channel, ChannelError

_TYPING_INTERVAL_SECONDS = 4.0
_DRAFT_INTERVAL_SECONDS = 1.0


class Preview:
    """Runs in a thread of its own, so that it cannot slow the turn or make it fail."""

    def __init__(self, channel: Channel, to: Address, job_id: str) -> None:
        self._channel = channel
        self._to = to
        self._job_id = job_id
        self._pieces: list[str] = []
        self._has_new_text = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Waits for a call under way, since a draft must not arrive after the answer."""
        self._stopped.set()
        self._has_new_text.set()
        self._thread.join()

    def add(self, text: str) -> None:
        self._pieces.append(text)
        self._has_new_text.set()

    def _show(self) -> None:
        typing_due, has_renderer = 0.0, False
        while not self._stopped.is_set():
            pause = _DRAFT_INTERVAL_SECONDS
            with suppress(Exception):
                try:
                    if time.monotonic() >= typing_due:
                        typing_due = time.monotonic() + _TYPING_INTERVAL_SECONDS
                        self._channel.show_typing(self._to)
                    if not has_renderer:
                        # A cold worker loads it now, while it only waits for the agent.
                        has_renderer = True
                        self._channel.render("")
                    if self._has_new_text.wait(max(typing_due - time.monotonic(), 0)):
                        self._draft()
                    else:
                        pause = 0
                except ChannelError as error:
                    pause = error.retry_after or pause
            self._stopped.wait(pause)

    def _draft(self) -> None:
        self._has_new_text.clear()
        if not self._stopped.is_set():
            self._channel.show_draft(self._to, self._job_id, "".join(self._pieces))
