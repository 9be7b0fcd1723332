"""What every role's process does: log, answer probes, and run until it is told to stop."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pitviper.proto.listening import listen
from pitviper.proto.security import Security
from pitviper.telemetry.logs import configure_logs
from pitviper.telemetry.monitor import monitoring


@dataclass(frozen=True)
class ProcessOptions:
    host: str
    monitor_port: int | None
    cluster_token: str | None
    tls_cert: Path | None
    tls_key: Path | None
    tls_ca: Path | None
    log_level: str
    log_format: str


class Process:
    def __init__(self, options: ProcessOptions, stack: ExitStack) -> None:
        self.host, self.stack = options.host, stack
        self.security = Security(
            options.cluster_token or "", options.tls_cert, options.tls_key, options.tls_ca
        )
        self._why_not_ready: Callable[[], str] = lambda: "it is starting"
        if options.monitor_port is not None:
            listener = stack.enter_context(listen(self.host, options.monitor_port, "--monitor-port"))
            self.monitor_port = listener.getsockname()[1]
            stack.enter_context(
                monitoring(listener, lambda: self._why_not_ready(), self.security.server_context())
            )

    def run(self, announce: Callable[[], None], why_not_ready: Callable[[], str] = str) -> None:
        """Until a signal comes. What is on the stack then drains, last first."""
        gc.freeze()  # All that is loaded by now stays, and walking it would stall queries.
        with suppress(KeyboardInterrupt):
            self._why_not_ready = why_not_ready
            announce()
            while True:
                # Any thread may be the one to get a signal, and only this one can act on it.
                time.sleep(0.1)
        self._why_not_ready = lambda: "it is stopping"


@contextmanager
def process_for(role: str, options: ProcessOptions) -> Iterator[Process]:
    configure_logs(role, options.log_level, as_json=options.log_format == "json")
    with ExitStack() as stack:
        yield Process(options, stack)
