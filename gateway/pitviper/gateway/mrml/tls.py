"""The beginning and the end of a connection with TLS."""

import socket
import ssl
from contextlib import suppress

from pitviper.gateway.mrml import replies
from pitviper.telemetry.metrics import REFUSALS


def shake_hands(connection: ssl.SSLSocket, seconds: float) -> None:
    """`seconds` is for all of it. Raises OSError."""
    connection.settimeout(seconds)
    try:
        connection.do_handshake()
    except ssl.SSLError as error:
        # What came was not TLS at all, so the client can read only plain text.
        if error.reason == "WRONG_VERSION_NUMBER":
            REFUSALS.labels("plain-text").inc()
            socket.socket.sendall(
                connection, replies.message(None, [replies.error("this port takes only TLS")])
            )
        raise


def take_leave(connection: ssl.SSLSocket, seconds: float) -> None:
    """Without this, a strict client would take the end of the reply for a cut."""
    with suppress(OSError):
        connection.settimeout(seconds)
        connection.unwrap()
