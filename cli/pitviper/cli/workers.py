"""The worker processes of `pitviper serve`. This imports nothing slow, so that they can start first."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from pitviper.cli.children import Child
from pitviper.errors import Unavailable
from pitviper.index.address import StoreAddress
from pitviper.proto.ports import LOOPBACK


class WorkerProcess:
    def __init__(self, store: StoreAddress, name: str, token: str, arguments: Sequence[str] = ()) -> None:
        """Starts it without waiting, so that several can start at once."""
        self._name = name
        self._arguments = ["worker", "--for-server", f"--worker-name={name}", *store.arguments, *arguments]
        # Other users can read a command line, but not an environment.
        self._child = Child([*self._arguments, "--port=0"], {"PITVIPER_CLUSTER_TOKEN": token}, is_read=True)
        self.close = self._child.close

    def address(self) -> str:
        """Waits until the worker is ready. From then on it is restarted at this address if it dies."""
        process = self._child.process
        assert process.stdout
        if not (line := process.stdout.readline()):
            raise Unavailable(f"a worker failed to start, with exit status {process.wait()}")
        self._child.keep_running(self._name, [*self._arguments, f"--port={int(line)}"], even_if_done=True)
        return f"{LOOPBACK}:{int(line)}"


class Workers(NamedTuple):
    processes: Sequence[WorkerProcess]
    token: str
    """Without it, any user of this machine could read the index through them."""


@contextmanager
def started_workers(store: StoreAddress, count: int, arguments: Sequence[str]) -> Iterator[Workers]:
    token = secrets.token_urlsafe(32)
    with ExitStack() as stack:
        starting = (WorkerProcess(store, f"worker-{n}", token, arguments) for n in range(count))
        yield Workers([stack.enter_context(closing(process)) for process in starting], token)
