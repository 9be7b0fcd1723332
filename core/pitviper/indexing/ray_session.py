"""A connection to a Ray cluster. Each failure is one line, and no wait outlasts Ctrl-C for long."""

import logging
import signal
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

import ray

from pitviper.errors import InvalidRequest, PitviperError, Unavailable
from pitviper.indexing.interrupts import Interrupts

_CONNECT_SECONDS = 5
_RETRIES = 10
_PATIENCE_SECONDS = 30
_log = logging.getLogger(__name__)


class Session:
    def __init__(self, address: str, interrupts: Interrupts) -> None:
        self._address, self._interrupts = address, interrupts
        self._functions: dict[Callable[..., Any], Any] = {}
        self._cores, self._counted = 0, float("-inf")
        if address != "auto":
            _knock(address)
        with _keeping_signal_handlers():
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                ray.shutdown()
                raise Unavailable(f"cannot join Ray at {address}: {_first_line(error)}") from error

    @property
    def cores(self) -> int:
        """Nodes come and go."""
        if time.monotonic() - self._counted > 1:
            self._cores, self._counted = int(ray.cluster_resources().get("CPU", 0)), time.monotonic()
        return self._cores

    def submit(self, function: Callable[..., Any], *arguments: Any, results: int = 1) -> Any:
        """Ray runs it again if its worker or node is lost, and if a result that is still needed is."""
        if function not in self._functions:
            self._functions[function] = ray.remote(num_returns=results, max_retries=_RETRIES)(function)
        return self._functions[function].remote(*arguments)

    def cancel(self, reference: Any) -> None:
        """By force, since saving the work in hand needs the core, and a task may not notice a request."""
        ray.cancel(reference, force=True)

    def result[Result](self, future: Future[Result]) -> Result:
        has_warned, started = False, time.monotonic()
        while not wait([future], 1).done:
            self._interrupts.stop_waiting_after(_PATIENCE_SECONDS)
            if not has_warned and time.monotonic() - started > _PATIENCE_SECONDS and not self.cores:
                has_warned = True
                _log.warning("waiting for Ray at %s to have a node with a CPU", self._address)
        try:
            return future.result()
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error
            if isinstance(cause, PitviperError):
                raise cause from None
            raise Unavailable(
                f"a task failed on Ray at {self._address}: {type(cause).__name__}: {_first_line(cause)}"
            ) from error

    def close(self) -> None:
        with _keeping_signal_handlers():
            ray.shutdown()


def _knock(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise InvalidRequest(
            f"--ray takes the head's HOST:PORT, or auto, and runs on a node of that cluster: not {address!r}"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise Unavailable(f"cannot reach Ray at {address}: {error.strerror or error}") from error


@contextmanager
def _keeping_signal_handlers() -> Iterator[None]:
    """Ray's own handler for SIGTERM would exit without saving the work in hand."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is not handler:
            signal.signal(signal.SIGTERM, handler)


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
