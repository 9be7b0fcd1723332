"""Keep Ctrl-C from landing in the middle of a step that saves work."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupts:
    """While open, raises KeyboardInterrupt only once, and never inside `held`."""

    def __init__(self) -> None:
        self._holds, self._raised = 0, False
        self._arrived: float | None = None
        self._signals: list[signal.Signals] = []

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self._signals = [s for s in signal.Signals if signal.getsignal(s) is signal.default_int_handler]
        for number in self._signals:
            signal.signal(number, self._arrive)

    def __exit__(self, *_: object) -> None:
        for number in self._signals:
            signal.signal(number, signal.default_int_handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
        self._raise_if_due()

    def stop_waiting_after(self, seconds: float) -> None:
        """For a step that waits on others, who may never answer. It is not held for longer than this."""
        if self._arrived and time.monotonic() - self._arrived > seconds:
            raise KeyboardInterrupt

    def _arrive(self, *_: object) -> None:
        self._arrived = self._arrived or time.monotonic()
        self._raise_if_due()

    def _raise_if_due(self) -> None:
        if self._arrived and not self._holds and not self._raised:
            self._raised = True
            raise KeyboardInterrupt
