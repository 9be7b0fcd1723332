"""What the gateway's ports allow their clients."""

from typing import NamedTuple

from pitviper.gateway.admission.memory import MAX_SHARED_BYTES


class Limits(NamedTuple):
    connections: int = 1024
    """More than can wait for turns, so that a flood leaves room for others to connect."""
    idle_seconds: float = 20
    """Of silence within a request, for MRML's TLS handshake, and for the head of an HTTP request."""
    transfer_seconds: float = 60
    """For a whole request, and again for its reply."""
    memory: int = MAX_SHARED_BYTES
    stop_seconds: int = 25
    """For the requests in hand. Kubernetes kills after 30."""
