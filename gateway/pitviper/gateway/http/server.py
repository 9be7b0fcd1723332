"""HTTP on a socket, in a thread of its own."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from anyio.to_thread import current_default_thread_limiter

from pitviper.gateway.admission.limits import Limits
from pitviper.gateway.backend import Backend
from pitviper.gateway.http.app import create_app
from pitviper.gateway.http.protocol import protocol_with


@contextmanager
def serving_http(
    listener: socket.socket, backend: Backend, limits: Limits, tls: ssl.SSLContext | None
) -> Iterator[Callable[[], None]]:
    """The end of the block waits for the requests in hand. What it gives begins that end sooner."""
    config = uvicorn.Config(
        create_app(backend, limits),
        log_config=None,
        access_log=False,
        lifespan="off",
        http=protocol_with(limits.idle_seconds),
        ws="none",
        timeout_graceful_shutdown=limits.stop_seconds,
        ssl_context_factory=(lambda *_: tls) if tls else None,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        # Requests wait for their turns in threads. With few, the rest would wait unfairly and without bound.
        current_default_thread_limiter().total_tokens = limits.connections
        await server.serve([listener])

    def stop() -> None:
        server.should_exit = True

    thread = threading.Thread(target=asyncio.run, args=(serve(),), name="http", daemon=True)
    thread.start()
    try:
        yield stop
    finally:
        stop()
        thread.join()
