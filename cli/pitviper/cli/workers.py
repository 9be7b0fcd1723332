"""The worker processes of `pitviper serve`.

A worker runs until its standard input closes. The system closes that however this process ends,
so not even `kill -9` leaves a worker behind.
"""

import logging
import subprocess
import sys
import threading
from pathlib import Path

from pitviper.errors import Unavailable
from pitviper.proto.transport import LOOPBACK

_RESTART_PAUSE_SECONDS = 0.2
_log = logging.getLogger(__name__)


class WorkerProcess:
    def __init__(self, store: Path) -> None:
        """Starts it without waiting, so that several can start at once."""
        self._store = store
        self._stopping, self._lock = threading.Event(), threading.Lock()
        self._process = self._start(port=0)

    def address(self) -> str:
        """Waits until the worker is ready. From then on it is restarted at this address if it dies."""
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise Unavailable(f"a worker failed to start, with exit status {self._process.wait()}")
        threading.Thread(target=self._keep_running, args=(int(line),), daemon=True).start()
        return f"{LOOPBACK}:{int(line)}"

    def close(self) -> None:
        with self._lock, self._process:
            self._stopping.set()
            self._process.kill()  # It holds nothing that needs saving.

    def _start(self, port: int) -> subprocess.Popen[bytes]:
        # -P keeps the current folder, which may hold anything, out of the import path.
        command = [
            sys.executable,
            "-P",
            "-m",
            "pitviper.cli",
            "worker",
            f"--store={self._store}",
            f"--port={port}",
        ]
        # In a group of its own, so that Ctrl-C reaches only the parent.
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)

    def _keep_running(self, port: int) -> None:
        while True:
            status = self._process.wait()
            self._stopping.wait(_RESTART_PAUSE_SECONDS)
            with self._lock, self._process:
                if self._stopping.is_set():
                    return
                _log.warning(
                    "the worker on port %d ended with status %d, and is starting again", port, status
                )
                self._process = self._start(port)
