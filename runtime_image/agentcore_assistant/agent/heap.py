"""Keeps glibc from holding memory that is not in use. With another C library, does nothing."""

import ctypes
import sys
from functools import cache

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """A heap for each thread would add a tenth to the resident memory."""
    _call("mallopt", _M_ARENA_MAX, 1)


@cache
def release_free_memory() -> None:
    """Give back the gaps that a cold start leaves. Only once, since later turns reuse theirs."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
