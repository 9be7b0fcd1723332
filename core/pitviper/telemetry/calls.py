"""One way to count and log a call that a role answers."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from prometheus_client import Counter

from pitviper.telemetry.logs import fields, serving_query
from pitviper.telemetry.metrics import CALLS

_log = logging.getLogger(__name__)


@contextmanager
def answering(call: str, query_id: str = "", *, user: str = "") -> Iterator[None]:
    started, outcome = time.perf_counter(), "ok"
    with serving_query(query_id):
        try:
            yield
        except Exception as error:
            outcome = type(error).__name__
            raise
        finally:
            _counter(call, outcome).inc()
            if _log.isEnabledFor(logging.INFO):
                milliseconds = round(1e3 * (time.perf_counter() - started), 2)
                who = {"user": user} if user else {}
                _log.info("answered", extra=fields(call=call, **who, outcome=outcome, ms=milliseconds))


@cache
def _counter(call: str, outcome: str) -> Counter:
    return CALLS.labels(call, outcome)
