"""An event loop on which a test decides when a time limit passes, however busy the machine is."""

import asyncio
import time

# For a limit that must not pass by itself. It is far below the limit of a whole turn.
LONG_SECONDS = 30


class SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__()
        self._skipped = 0
        self._in_threads = set()

    def time(self):
        return time.monotonic() + self._skipped

    def run_in_executor(self, executor, function, *arguments):
        work = super().run_in_executor(executor, function, *arguments)
        self._in_threads.add(work)
        work.add_done_callback(self._in_threads.discard)
        return work

    def skip(self, *, threads, when):
        """Let `LONG_SECONDS` pass, once `when()` holds and only so many threads are waited for."""

        async def skip():
            while self._ready or len(self._in_threads) != threads or not when():
                await asyncio.sleep(0.002)
            self._skipped += LONG_SECONDS

        asyncio.run_coroutine_threadsafe(skip(), self).result(LONG_SECONDS)
