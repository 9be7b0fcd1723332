"""MRML on TCP: one request and one reply to a connection, and no connection can hold up another.

The thread that accepts a connection also answers it, because handing over to another thread
would cost as much as a small query does.
"""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from pitviper.errors import InvalidRequest, PitviperError, Unavailable
from pitviper.gateway.memory import MAX_SHARED_BYTES, Reserve, SharedMemory
from pitviper.gateway.mrml import replies
from pitviper.gateway.mrml.connections import Connections
from pitviper.gateway.mrml.framing import Element, RequestReader
from pitviper.gateway.mrml.requests import Responder

_DRAIN_SECONDS = _STOP_SECONDS = 2.0
_WHOLE_SECONDS = 1.0
_SPARE_THREADS = 8
_THREAD_LIFETIME_BYTES = 4 << 20
_CHUNK = 1 << 16
_log = logging.getLogger(__name__)


class Limits(NamedTuple):
    connections: int = 512
    idle_seconds: float = 20
    """Of silence within a request."""
    transfer_seconds: float = 60
    """For a whole request, and again for its reply."""
    memory: int = MAX_SHARED_BYTES


@contextmanager
def serving_mrml(listener: socket.socket, responder: Responder, limits: Limits) -> Iterator[None]:
    server = _Server(listener, responder, limits)
    server.add_thread()
    try:
        yield
    finally:
        server.stopping = True
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)  # Wakes the threads that wait in `accept`.
        server.connections.wait_for_answers(_STOP_SECONDS)


class _Server:
    def __init__(self, listener: socket.socket, responder: Responder, limits: Limits) -> None:
        self._listener, self._responder, self._limits = listener, responder, limits
        self.connections, self._memory = Connections(limits.connections), SharedMemory(limits.memory)
        self._lock = threading.Lock()
        self._waiting = 1
        self.stopping = False

    def add_thread(self) -> None:
        threading.Thread(target=self._accept_connections, name="mrml", daemon=True).start()

    def _accept_connections(self) -> None:
        received = 0
        while not self.stopping:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                time.sleep(0.05)  # Stopping, or out of file descriptors for now.
                continue
            with connection:
                try:
                    self._admit(connection)
                except Unavailable as error:
                    _refuse(connection, str(error))
                    continue
                try:
                    received += self._converse(connection)
                finally:
                    self.connections.release(connection)
            with self._lock:
                # lxml keeps every name that a thread has ever parsed, until the thread ends.
                if self._waiting >= _SPARE_THREADS or received > _THREAD_LIFETIME_BYTES:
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

    def _converse(self, connection: socket.socket) -> int:
        """Returns the size of the request."""
        # An OSError means that the client has gone, so there is nobody to tell.
        with self._memory.account() as reserve, closing(RequestReader(reserve)) as reader, suppress(OSError):
            reply = self._reply(connection, reader, reserve)
            with self.connections.awaiting(connection, socket.SHUT_RDWR):
                connection.settimeout(self._limits.transfer_seconds)
                # In one write, because one client reads only once.
                connection.sendall(reply)
        with suppress(OSError), self.connections.awaiting(connection, socket.SHUT_RDWR):
            connection.shutdown(socket.SHUT_WR)
            # Closing over unread bytes would reset the connection, and could lose the reply.
            for _ in _chunks(connection, _DRAIN_SECONDS, lambda: _DRAIN_SECONDS):
                pass
        return reader.size

    def _reply(self, connection: socket.socket, reader: RequestReader, reserve: Reserve) -> bytes:
        try:
            return self._responder.answer(self._read_request(connection, reader), reserve)
        except PitviperError as error:
            cause = str(error)
        except ConnectionError:
            raise
        except Exception:
            _log.exception("an MRML request failed")
            cause = "internal error: the server's log has the cause"
        # GIFT's Perl client takes its session from every reply.
        return replies.message(reader.session_id, [replies.error(cause)])

    def _read_request(self, connection: socket.socket, reader: RequestReader) -> Element:
        _, idle, transfer, _ = self._limits
        try:
            with self.connections.awaiting(connection, socket.SHUT_RD):
                for chunk in _chunks(
                    connection, transfer, lambda: min(idle, _WHOLE_SECONDS) if reader.seems_whole else idle
                ):
                    if (request := reader.feed(chunk)) is not None:
                        return request
                    if self.connections.was_displaced(connection):
                        break
        except TimeoutError:
            reader.give_up()
            raise InvalidRequest(
                f"no closing </mrml> came within the limit of {transfer:g} s, or {idle:g} s of silence"
            ) from None
        if self.connections.was_displaced(connection):
            raise Unavailable(
                f"this request was the slowest at the limit of {self._limits.connections} connections"
            )
        reader.give_up()
        raise InvalidRequest("the request ended before its closing </mrml>")


def _chunks(connection: socket.socket, seconds: float, silence: Callable[[], float]) -> Iterator[bytes]:
    """Until the client closes. `seconds` is for all of them, so a trickle cannot outlast it."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        connection.settimeout(min(left, silence()))
        if not (chunk := connection.recv(_CHUNK)):
            return
        yield chunk
    raise TimeoutError


def _refuse(connection: socket.socket, cause: str) -> None:
    with suppress(OSError):
        connection.setblocking(False)
        connection.send(replies.message(None, [replies.error(cause)]))
        connection.shutdown(socket.SHUT_WR)
        connection.recv(_CHUNK)
