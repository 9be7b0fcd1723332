"""MRML on TCP: each connection has a thread, so none can hold up another.

The thread that accepts a connection also answers it, because handing over to another thread
would cost as much as a small query does.
"""

import logging
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pitviper.errors import Unavailable
from pitviper.gateway.admission.limits import Limits
from pitviper.gateway.admission.turns import party_at
from pitviper.gateway.backend import Backend
from pitviper.gateway.mrml.connections import Connections
from pitviper.gateway.mrml.conversations import Conversations, refuse

_BACKLOG_SECONDS = 1.0
_SPARE_THREADS = 8
_THREAD_LIFETIME_BYTES = 4 << 20
_log = logging.getLogger(__name__)


@contextmanager
def serving_mrml(
    listener: socket.socket, backend: Backend, limits: Limits, tls: ssl.SSLContext | None
) -> Iterator[None]:
    """The end of the block waits for the requests in hand."""
    server = _Server(listener, backend, limits, tls)
    server.add_thread()
    try:
        yield
    finally:
        server.stop()


class _Server:
    def __init__(
        self, listener: socket.socket, backend: Backend, limits: Limits, tls: ssl.SSLContext | None
    ) -> None:
        self._listener, self._limits, self._tls = listener, limits, tls
        self.connections = Connections(limits.connections)
        self._conversations = Conversations(backend, limits, self.connections)
        self._lock = threading.Condition()
        self._threads, self._waiting = 0, 1
        self._stopping = False

    def add_thread(self) -> None:
        with self._lock:
            threading.Thread(target=self._run_thread, name="mrml", daemon=True).start()
            self._threads += 1

    def stop(self) -> None:
        started = time.monotonic()
        # The system has accepted these, and their clients may have sent all.
        with selectors.DefaultSelector() as backlog:
            backlog.register(self._listener, selectors.EVENT_READ)
            while backlog.select(0) and time.monotonic() - started < _BACKLOG_SECONDS:
                time.sleep(0.001)
        self._stopping, are_woken = True, False
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # On Linux, it wakes the threads that wait in `accept`.
            are_woken = True

        def in_hand() -> int:
            return self._threads if are_woken else self._threads - self._waiting

        with self._lock:
            if not self._lock.wait_for(lambda: in_hand() <= 0, 1):
                _log.warning("waiting up to %d s for the MRML connections in hand", self._limits.stop_seconds)
                self._lock.wait_for(
                    lambda: in_hand() <= 0, started + self._limits.stop_seconds - time.monotonic()
                )

    def _run_thread(self) -> None:
        try:
            self._accept_connections()
        finally:
            with self._lock:
                self._threads -= 1
                self._lock.notify()

    def _accept_connections(self) -> None:
        received = 0
        while not self._stopping:
            try:
                connection, (address, *_) = self._listener.accept()
                if self._tls:
                    connection = self._tls.wrap_socket(
                        connection, server_side=True, do_handshake_on_connect=False
                    )
            except OSError:
                time.sleep(0.05)  # Stopping, or out of file descriptors for now.
                continue
            with connection:
                try:
                    self._admit(connection)
                except Unavailable as error:
                    refuse(connection, str(error))
                    continue
                try:
                    received += self._conversations.hold(connection, party_at(address))
                finally:
                    self.connections.release(connection)
            with self._lock:
                # lxml keeps every name that a thread has ever parsed, until the thread ends.
                if self._waiting >= _SPARE_THREADS or received > _THREAD_LIFETIME_BYTES or self._stopping:
                    return
                self._waiting += 1

    def _admit(self, connection: socket.socket) -> None:
        if not self.connections.admit(connection):
            raise Unavailable(f"the server is at its limit of {self._limits.connections} connections")
        with self._lock:
            if self._waiting > 1:
                self._waiting -= 1
                return
            try:
                self.add_thread()  # It takes this one's place.
            except RuntimeError:
                self.connections.release(connection)
                raise Unavailable("the server is at the system's limit on threads") from None
