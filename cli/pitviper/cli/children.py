"""Other `pitviper` commands as child processes, started again if they die.

A child runs until its standard input closes. The system closes that however this process ends,
so not even `kill -9` leaves one behind.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.2, 30
_log = logging.getLogger(__name__)


class Child:
    def __init__(
        self, arguments: Sequence[str], variables: Mapping[str, str] = {}, *, is_read: bool = False
    ) -> None:
        """Starts it without waiting. With `is_read`, what it prints comes to `process.stdout`."""
        # The parent's own options, such as its ports, are not the child's.
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("PITVIPER_")} | {
            **variables
        }
        self._output = subprocess.PIPE if is_read else None
        self._stopping, self._lock = threading.Event(), threading.Lock()
        self.process = self._start(arguments)

    def keep_running(self, label: str, arguments: Sequence[str], *, even_if_done: bool = False) -> None:
        """One that ends with status 0 is done."""
        threading.Thread(
            target=self._restart_on_death, args=(label, arguments, even_if_done), daemon=True
        ).start()

    def close(self, seconds_to_save: float = 0) -> None:
        with self._lock, self.process:
            self._stopping.set()
            assert self.process.stdin
            self.process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(seconds_to_save)
            self.process.kill()

    def _start(self, arguments: Sequence[str]) -> subprocess.Popen[bytes]:
        # -P keeps the current folder, which may hold anything, out of the import path.
        command = [sys.executable, "-P", "-m", "pitviper.cli", *arguments]
        # In a group of its own, so that Ctrl-C reaches only the parent.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=self._output, process_group=0, env=self._environment
        )

    def _restart_on_death(self, label: str, arguments: Sequence[str], even_if_done: bool) -> None:
        pause, started = _FIRST_PAUSE_SECONDS, time.monotonic()
        while (status := self.process.wait()) or even_if_done:
            # One that dies as it starts would otherwise keep a core busy.
            has_lived = time.monotonic() - started > 3
            pause = _FIRST_PAUSE_SECONDS if has_lived else min(2 * pause, _LONGEST_PAUSE_SECONDS)
            self._stopping.wait(pause)
            with self._lock, self.process:
                if self._stopping.is_set():
                    return
                _log.warning("%s ended with status %d, and is starting again", label, status)
                self.process, started = self._start(arguments), time.monotonic()


def end_with_parent() -> None:
    """For use in a child. It is told to stop, as by `kill`."""

    def wait() -> None:
        # Unbuffered, because a thread that holds the buffer's lock would abort Python's exit.
        while os.read(0, 1):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
