"""MRML on TCP: one request and one reply to a connection, and no connection can hold up another.

The thread that accepts a connection also answers it, because handing over to another thread
would cost as much as a small query does.
"""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pitviper.errors import InvalidRequest
from pitviper.gateway.mrml import replies
from pitviper.gateway.mrml.framing import Element, RequestReader
from pitviper.gateway.mrml.requests import Responder

MAX_CONNECTIONS = 512
TRANSFER_SECONDS = 60.0

_DRAIN_SECONDS = 2.0
_SPARE_THREADS = 8
_CHUNK = 1 << 16
_log = logging.getLogger(__name__)


@contextmanager
def serving_mrml(
    listener: socket.socket,
    responder: Responder,
    max_connections: int = MAX_CONNECTIONS,
    transfer_seconds: float = TRANSFER_SECONDS,
) -> Iterator[None]:
    server = _Server(listener, responder, max_connections, transfer_seconds)
    server.add_thread()
    try:
        yield
    finally:
        server.stopping = True
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)  # Wakes the threads that wait in `accept`.


class _Server:
    def __init__(
        self, listener: socket.socket, responder: Responder, max_connections: int, seconds: float
    ) -> None:
        self._listener, self._responder = listener, responder
        self._max_connections, self._seconds = max_connections, seconds
        self._lock = threading.Lock()
        self._waiting = self._busy = 0
        self.stopping = False

    def add_thread(self) -> None:
        self._waiting += 1
        threading.Thread(target=self._accept_connections, name="mrml", daemon=True).start()

    def _accept_connections(self) -> None:
        while not self.stopping:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                time.sleep(0.05)  # Stopping, or out of file descriptors for now.
                continue
            with connection:
                if not self._admit():
                    _refuse(connection, f"the server is at its limit of {self._max_connections} connections")
                    continue
                with suppress(OSError):  # The client has gone, so there is nobody to tell.
                    self._converse(connection)
            with self._lock:
                self._busy -= 1
                if self._waiting >= _SPARE_THREADS:
                    return
                self._waiting += 1

    def _admit(self) -> bool:
        with self._lock:
            if self._busy >= self._max_connections:
                return False
            self._busy += 1
            self._waiting -= 1
            if not self._waiting:
                self.add_thread()
            return True

    def _converse(self, connection: socket.socket) -> None:
        try:
            reply = self._responder.answer(self._read_request(connection))
        except InvalidRequest as error:
            reply = _failure(str(error))
        except ConnectionError:
            return
        except Exception:
            _log.exception("an MRML request failed")
            reply = _failure("internal error: the server's log has the cause")
        connection.settimeout(self._seconds)
        # In one write, because one client reads only once.
        connection.sendall(reply)
        connection.shutdown(socket.SHUT_WR)
        # Closing over unread bytes would reset the connection, and could lose the reply.
        for _ in _chunks(connection, _DRAIN_SECONDS):
            pass

    def _read_request(self, connection: socket.socket) -> Element:
        reader = RequestReader()
        try:
            for chunk in _chunks(connection, self._seconds):
                if (request := reader.feed(chunk)) is not None:
                    return request
        except TimeoutError:
            raise InvalidRequest(f"no closing </mrml> came within the limit of {self._seconds:g} s") from None
        raise InvalidRequest("the request ended before its closing </mrml>")


def _chunks(connection: socket.socket, seconds: float) -> Iterator[bytes]:
    """Until the client closes. The time limit is for all of them, so a trickle cannot outlast it."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        connection.settimeout(left)
        if not (chunk := connection.recv(_CHUNK)):
            return
        yield chunk
    raise TimeoutError


def _refuse(connection: socket.socket, cause: str) -> None:
    with suppress(OSError):
        connection.setblocking(False)
        connection.send(_failure(cause))
        connection.shutdown(socket.SHUT_WR)
        connection.recv(_CHUNK)


def _failure(cause: str) -> bytes:
    return replies.message(None, [replies.error(cause)])
