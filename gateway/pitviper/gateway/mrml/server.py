"""MRML on TCP: one request and one reply to a connection, and no connection can hold up another.

The thread that accepts a connection also answers it, because handing over to another thread
would cost as much as a small query does.
"""

import logging
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from pitviper.errors import InvalidRequest, PitviperError, Unavailable
from pitviper.gateway.admission.limits import Limits
from pitviper.gateway.admission.memory import Reserve, SharedMemory
from pitviper.gateway.admission.turns import party_at
from pitviper.gateway.backend import Backend
from pitviper.gateway.mrml import replies
from pitviper.gateway.mrml.connections import Connections
from pitviper.gateway.mrml.framing import RequestReader
from pitviper.gateway.mrml.requests import answer
from pitviper.gateway.mrml.tls import shake_hands, take_leave
from pitviper.mrml.reader import Element
from pitviper.telemetry.metrics import REFUSALS

_DRAIN_SECONDS = 2.0
_WHOLE_SECONDS = _BACKLOG_SECONDS = 1.0
_SPARE_THREADS = 8
_THREAD_LIFETIME_BYTES = 4 << 20
_CHUNK = 1 << 16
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
        self._listener, self._backend, self._limits, self._tls = listener, backend, limits, tls
        self.connections, self._memory = Connections(limits.connections), SharedMemory(limits.memory)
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
                    _refuse(connection, str(error))
                    continue
                try:
                    received += self._converse(connection, party_at(address))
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

    def _converse(self, connection: socket.socket, address: str) -> int:
        """Returns the size of the request."""
        # An OSError means that the client has gone, so there is nobody to tell.
        with self._memory.account() as reserve, closing(RequestReader(reserve)) as reader, suppress(OSError):
            if isinstance(connection, ssl.SSLSocket):
                with self.connections.awaiting(connection, socket.SHUT_RDWR):
                    shake_hands(connection, self._limits.idle_seconds)
            reply = self._reply(connection, address, reader, reserve)
            with self.connections.awaiting(connection, socket.SHUT_RDWR):
                connection.settimeout(self._limits.transfer_seconds)
                # In one write, because one client reads only once.
                connection.sendall(reply)
        with suppress(OSError), self.connections.awaiting(connection, socket.SHUT_RDWR):
            if isinstance(connection, ssl.SSLSocket):
                take_leave(connection, _DRAIN_SECONDS)
            connection.shutdown(socket.SHUT_WR)
            # Closing over unread bytes would reset the connection, and could lose the reply.
            for _ in _chunks(connection, _DRAIN_SECONDS, lambda: _DRAIN_SECONDS):
                pass
        return reader.size

    def _reply(
        self, connection: socket.socket, address: str, reader: RequestReader, reserve: Reserve
    ) -> bytes:
        try:
            return answer(self._backend, self._read_request(connection, reader), address, reserve)
        except PitviperError as error:
            cause = str(error)
        except (ConnectionError, ssl.SSLError):
            raise
        except Exception:
            _log.exception("an MRML request failed")
            cause = "internal error: the server's log has the cause"
        # GIFT's Perl client takes its session from every reply.
        return replies.message(reader.session_id, [replies.error(cause)])

    def _read_request(self, connection: socket.socket, reader: RequestReader) -> Element:
        idle, transfer = self._limits.idle_seconds, self._limits.transfer_seconds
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
    REFUSALS.labels("connections").inc()
    with suppress(OSError):
        connection.setblocking(False)
        connection.send(replies.message(None, [replies.error(cause)]))
        connection.shutdown(socket.SHUT_WR)
        connection.recv(_CHUNK)
