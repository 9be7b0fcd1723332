"""Every Prometheus metric of every role."""

import time
from functools import cache

from prometheus_client import Counter, Gauge, Histogram

_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

_STAGE_SECONDS = Histogram(
    "pitviper_stage_seconds", "Time in each stage of a query.", ["stage"], buckets=_BUCKETS
)
CALLS = Counter("pitviper_calls", "Calls that this role has answered, by outcome.", ["call", "outcome"])
EXTRA_ATTEMPTS = Counter("pitviper_extra_attempts", "Calls repeated on another peer.", ["reason"])
REFUSALS = Counter("pitviper_refusals", "Requests that this gateway has turned away.", ["reason"])
WAITING = Gauge("pitviper_waiting", "Requests that wait for a turn at this gateway.")
PEERS = Gauge("pitviper_peers", "Workers or coordinators that this role knows.", ["role", "state"])
ENGINES = Gauge("pitviper_engine_up", "Whether another engine gave its last listing.", ["engine"])
HELD_SHARDS = Gauge("pitviper_held_shards", "Shards that this worker has ready.")


class Stage:
    """Times a `with` block. The library's own timer costs several times as much."""

    __slots__ = ("_histogram", "_started")

    def __init__(self, name: str) -> None:
        self._histogram = _histogram_of(name)

    def __enter__(self) -> None:
        self._started = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self._histogram.observe(time.perf_counter() - self._started)


@cache
def _histogram_of(stage: str) -> Histogram:
    return _STAGE_SECONDS.labels(stage)
