"""How long calls take, by the clock on the wall."""

import time
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def timed(call: Callable[[], _Result]) -> tuple[float, _Result]:
    """Its seconds, and what it returned."""
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def seconds_of(call: Callable[[], object]) -> float:
    return timed(call)[0]
