"""One request and one reply on a connection. Every wait for the client has a limit."""

import logging
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from pitviper.errors import InvalidRequest, PitviperError, Unavailable
from pitviper.gateway.admission.limits import Limits
from pitviper.gateway.admission.memory import Reserve, SharedMemory
from pitviper.gateway.backend import Backend
from pitviper.gateway.mrml import replies
from pitviper.gateway.mrml.connections import Connections
from pitviper.gateway.mrml.framing import RequestReader
from pitviper.gateway.mrml.requests import answer
from pitviper.gateway.mrml.tls import shake_hands, take_leave
from pitviper.mrml.reader import Element
from pitviper.telemetry.metrics import REFUSALS

_DRAIN_SECONDS = 2.0
_WHOLE_SECONDS = 1.0
_CHUNK = 1 << 16
_log = logging.getLogger(__name__)


class Conversations:
    def __init__(self, backend: Backend, limits: Limits, connections: Connections) -> None:
        self._backend, self._limits, self._connections = backend, limits, connections
        self._memory = SharedMemory(limits.memory)

    def hold(self, connection: socket.socket, address: str) -> int:
        """Returns the size of the request."""
        # An OSError means that the client has gone, so there is nobody to tell.
        with self._memory.account() as reserve, closing(RequestReader(reserve)) as reader, suppress(OSError):
            if isinstance(connection, ssl.SSLSocket):
                with self._connections.awaiting(connection, socket.SHUT_RDWR):
                    shake_hands(connection, self._limits.idle_seconds)
            reply = self._reply(connection, address, reader, reserve)
            with self._connections.awaiting(connection, socket.SHUT_RDWR):
                connection.settimeout(self._limits.transfer_seconds)
                # In one write, because one client reads only once.
                connection.sendall(reply)
        with suppress(OSError), self._connections.awaiting(connection, socket.SHUT_RDWR):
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
        except ConnectionError, ssl.SSLError:
            raise
        except Exception:
            _log.exception("an MRML request failed")
            cause = "internal error: the server's log has the cause"
        # GIFT's Perl client takes its session from every reply.
        return replies.message(reader.session_id, [replies.error(cause)])

    def _read_request(self, connection: socket.socket, reader: RequestReader) -> Element:
        idle, transfer = self._limits.idle_seconds, self._limits.transfer_seconds
        try:
            with self._connections.awaiting(connection, socket.SHUT_RD):
                for chunk in _chunks(
                    connection, transfer, lambda: min(idle, _WHOLE_SECONDS) if reader.seems_whole else idle
                ):
                    if (request := reader.feed(chunk)) is not None:
                        return request
                    if self._connections.was_displaced(connection):
                        break
        except TimeoutError:
            reader.give_up()
            raise InvalidRequest(
                f"no closing </mrml> came within the limit of {transfer:g} s, or {idle:g} s of silence"
            ) from None
        if self._connections.was_displaced(connection):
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


def refuse(connection: socket.socket, cause: str) -> None:
    REFUSALS.labels("connections").inc()
    with suppress(OSError):
        connection.setblocking(False)
        connection.send(replies.message(None, [replies.error(cause)]))
        connection.shutdown(socket.SHUT_WR)
        connection.recv(_CHUNK)
