"""Let a few threads work at once, and the rest wait in the order that they came.

Hundreds of running threads finish no sooner than a few, and each must win the interpreter's lock back
after every call that releases it. One that holds the database would then keep it for seconds.
"""

import threading
from collections import deque


class Turns:
    """Unlike a semaphore, it lets no newcomer pass those that wait."""

    def __init__(self, at_once: int) -> None:
        self._free, self._lock = at_once, threading.Lock()
        self._waiting: deque[threading.Event] = deque()

    def __enter__(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._waiting.append(called := threading.Event())
        called.wait()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1
