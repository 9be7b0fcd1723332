"""How long calls take, by the clock on the wall."""

import time
from collections.abc import Callable


def timed[Result](call: Callable[[], Result]) -> tuple[float, Result]:
    """Its seconds, and what it returned."""
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def seconds_of(call: Callable[[], object]) -> float:
    return timed(call)[0]
