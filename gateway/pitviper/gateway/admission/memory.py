"""A bound on the memory of all requests at once. A small request is never refused for the sake of others."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pitviper.errors import Unavailable

MAX_SHARED_BYTES = 1 << 30
_OWN_BYTES = 1 << 20

Reserve = Callable[[int], None]
"""Claims this many more bytes until the request ends, or raises `Unavailable`."""


class SharedMemory:
    def __init__(self, limit: int = MAX_SHARED_BYTES) -> None:
        self._limit = self._free = limit
        self._lock = threading.Lock()

    @contextmanager
    def account(self) -> Iterator[Reserve]:
        claimed = borrowed = 0

        def reserve(size: int) -> None:
            nonlocal claimed, borrowed
            if (needed := claimed + size - _OWN_BYTES - borrowed) > 0:
                with self._lock:
                    if needed > self._free:
                        raise Unavailable(
                            f"large requests are at their limit of {self._limit >> 20:,} MiB of memory in "
                            "all: try again shortly"
                        )
                    self._free -= needed
                borrowed += needed
            claimed += size

        try:
            yield reserve
        finally:
            with self._lock:
                self._free += borrowed
