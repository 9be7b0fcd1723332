"""The worker processes of `pitviper serve`."""

from pitviper.cli.children import Child
from pitviper.errors import Unavailable
from pitviper.index.address import StoreAddress
from pitviper.proto.transport import LOOPBACK


class WorkerProcess:
    def __init__(self, store: StoreAddress) -> None:
        """Starts it without waiting, so that several can start at once."""
        self._arguments = ["worker", *store.arguments]
        self._child = Child([*self._arguments, "--port=0"], is_read=True)
        self.close = self._child.close

    def address(self) -> str:
        """Waits until the worker is ready. From then on it is restarted at this address if it dies."""
        process = self._child.process
        assert process.stdout
        if not (line := process.stdout.readline()):
            raise Unavailable(f"a worker failed to start, with exit status {process.wait()}")
        self._child.keep_running(f"the worker on port {int(line)}", [*self._arguments, f"--port={int(line)}"])
        return f"{LOOPBACK}:{int(line)}"
