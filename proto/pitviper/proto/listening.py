"""Open the ports that do not speak gRPC."""

import errno
import socket

from pitviper.errors import Unavailable


def listen(host: str, port: int, option: str) -> socket.socket:
    """Port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = (
            "is already in use"
            if error.errno == errno.EADDRINUSE
            else f"cannot be opened on {host} ({str(error.strerror).partition(' (')[0]})"
        )
        raise Unavailable(f"port {port} {cause}: choose another with {option}") from error
    # Connections inherit it. Without it, the end of a reply can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
