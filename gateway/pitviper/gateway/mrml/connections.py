"""The open connections, up to a limit. At the limit, one that keeps the server waiting gives way."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

PATIENCE_SECONDS = 1.0


class Connections:
    def __init__(self, limit: int) -> None:
        self.limit, self._lock = limit, threading.Lock()
        self._open: set[socket.socket] = set()
        # Oldest first, each with when the wait began and the direction to shut to end it.
        self._awaited: dict[socket.socket, tuple[float, int]] = {}

    def admit(self, connection: socket.socket) -> bool:
        with self._lock:
            if len(self._open) >= self.limit and not self._displace_oldest():
                return False
            self._open.add(connection)
            return True

    def release(self, connection: socket.socket) -> None:
        with self._lock:
            self._open.discard(connection)

    def was_displaced(self, connection: socket.socket) -> bool:
        return connection not in self._open

    @contextmanager
    def awaiting(self, connection: socket.socket, direction: int) -> Iterator[None]:
        """While the client has its turn."""
        with self._lock:
            self._awaited[connection] = time.monotonic(), direction
        try:
            yield
        finally:
            with self._lock:
                self._awaited.pop(connection, None)

    def _displace_oldest(self) -> bool:
        for connection, (since, direction) in self._awaited.items():
            if time.monotonic() - since < PATIENCE_SECONDS:
                break
            del self._awaited[connection]
            self._open.discard(connection)
            with suppress(OSError):
                # That of a TLS socket would leave its thread to go on in plain text.
                socket.socket.shutdown(connection, direction)
            return True
        return False
