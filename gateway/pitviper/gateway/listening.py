"""Open the gateway's ports."""

import errno
import os
import socket

from pitviper.errors import Unavailable
from pitviper.proto.transport import LOOPBACK


def listen(port: int, option: str) -> socket.socket:
    """On loopback. Port 0 takes any that is free."""
    try:
        listener = socket.create_server((LOOPBACK, port), backlog=1024)
    except OSError as error:
        cause = (
            "is already in use"
            if error.errno == errno.EADDRINUSE
            else f"cannot be opened ({os.strerror(error.errno or 0)})"
        )
        raise Unavailable(f"port {port} {cause}: choose another with {option}") from error
    # Connections inherit it. Without it, the end of a reply can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
