"""One message to an MRML server and its reply, within one deadline and a bounded size."""

import ipaddress
import re
import socket
import ssl
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import cache

from pitviper.errors import InvalidRequest, Late, Unavailable, Unreachable
from pitviper.mrml.address import ServerAddress
from pitviper.mrml.reader import Element, MessageReader

_CHUNK = 1 << 16
_END = b"</mrml>"
# GIFT dies of SIGPIPE if its client hangs up before it has written its last byte.
_LINGER_SECONDS = 0.25
_BYTES_PER_MARKUP = 32
# GIFT does not escape its attributes, so a URL's & comes as it is.
_LOOSE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});)")


class BadReply(Unavailable):
    """What a server sent is not an answer in MRML, or is past a limit."""


def exchange(address: ServerAddress, message: bytes, seconds: float, max_bytes: int) -> Element:
    """The reply's root. Raises `Late`, `Unreachable` or `BadReply`."""
    deadline = time.monotonic() + seconds
    try:
        with _connected(address, deadline) as connection:
            unsent = memoryview(message)
            while unsent:
                connection.settimeout(_left(deadline))
                unsent = unsent[connection.send(unsent) :]
            return _parsed(_received(connection, deadline, max_bytes), max_bytes)
    except TimeoutError:
        raise Late(f"{address} did not answer within {seconds:.3g} s") from None
    except OSError as error:
        raise Unreachable(f"{address} cannot be reached: {error.strerror or error}") from None
    except InvalidRequest as error:
        raise BadReply(f"{address} did not answer in MRML: {error}") from None


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _connected(address: ServerAddress, deadline: float) -> socket.socket:
    *others, last = _resolved(address.host, deadline)
    for place, host in enumerate(others):
        with suppress(OSError):
            # A silent address must leave time for the rest.
            connection = socket.create_connection(
                (host, address.port), _left(deadline) / (len(others) + 1 - place)
            )
            break
    else:
        connection = socket.create_connection((last, address.port), _left(deadline))
    if not address.tls:
        return connection
    with connection:
        connection.settimeout(_left(deadline))
        return _trusting().wrap_socket(connection, server_hostname=address.host)


def _resolved(host: str, deadline: float) -> list[str]:
    with suppress(ValueError):
        return [str(ipaddress.ip_address(host))]
    found: Future[list[str]] = Future()

    def resolve() -> None:
        try:
            found.set_result([str(e[4][0]) for e in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)])
        except OSError as error:
            found.set_exception(error)

    # The system's resolver takes no time limit.
    threading.Thread(target=resolve, name="resolver", daemon=True).start()
    return found.result(_left(deadline))


@cache
def _trusting() -> ssl.SSLContext:
    return ssl.create_default_context()


def _received(connection: socket.socket, deadline: float, max_bytes: int) -> bytes:
    reply, is_whole = bytearray(), False
    while len(reply) <= max_bytes:
        try:
            connection.settimeout(_left(deadline))
            chunk = connection.recv(_CHUNK)
        except OSError:
            if not is_whole:
                raise
            break
        if not chunk:
            break
        reply += chunk
        if not is_whole and _END in reply[-len(chunk) - len(_END) :]:
            is_whole, deadline = True, min(deadline, time.monotonic() + _LINGER_SECONDS)
    return bytes(reply)


def _parsed(reply: bytes, max_bytes: int) -> Element:
    if reply.startswith(b"HTTP/"):
        raise InvalidRequest("that is an HTTP port, so give the MRML one, which is usually 12789")
    reader = MessageReader("the reply", max_bytes, max_bytes // _BYTES_PER_MARKUP)
    # Past the limit on markup, the reader refuses it anyway.
    mended = _LOOSE_AMPERSAND.sub(b"&amp;", reply, count=max_bytes // _BYTES_PER_MARKUP)
    try:
        for start in range(0, len(mended), _CHUNK):
            if (root := reader.feed(mended[start : start + _CHUNK])) is not None:
                return root
        reader.give_up()
        raise InvalidRequest("the reply ended before its closing </mrml>" if reply else "the reply is empty")
    except InvalidRequest:
        reader.close()
        raise
