"""A role's port for probes and Prometheus. It needs no credentials, so it tells of no image or user."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import MetricsHandler


@contextmanager
def monitoring(
    listener: socket.socket, why_not_ready: Callable[[], str], tls: ssl.SSLContext | None
) -> Iterator[None]:
    """`/metrics`, `/live`, and `/ready`, which fails for as long as there is a reason."""

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path.partition("?")[0] == "/metrics":
                super().do_GET()
                return
            reason = why_not_ready() if self.path == "/ready" else ""
            status, text = (503, reason) if reason else (200, "ok")
            if self.path not in ("/ready", "/live"):
                status, text = 404, "this port has /ready, /live and /metrics"
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{text}\n".encode())

    class Server(ThreadingHTTPServer):
        def handle_error(self, *_: Any) -> None:
            """A prober that hangs up is no news."""

    server = Server(listener.getsockname(), Handler, bind_and_activate=False)
    server.socket.close()
    # The handshake then takes place in the connection's own thread.
    server.socket = (
        tls.wrap_socket(listener, server_side=True, do_handshake_on_connect=False) if tls else listener
    )
    threading.Thread(target=server.serve_forever, args=(0.1,), name="monitor", daemon=True).start()
    with server:
        try:
            yield
        finally:
            server.shutdown()
