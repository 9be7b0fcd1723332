"""A proxy on loopback in front of the test S3 server, which counts requests and can misbehave."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from tests.support.services import LOOPBACK


class S3Proxy(ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 64

    def __init__(self, port):
        super().__init__((LOOPBACK, 0), _Relay)
        self.s3_port, self.url = port, f"http://{LOOPBACK}:{self.server_address[1]}"
        self.requests = []
        self.status_for = lambda method, path, status: status
        """Called once S3 has acted. It gives the status that the client gets, or None to hang up."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def count(self, method, part=""):
        return sum(verb == method and part in path for verb, path in self.requests)

    def close(self):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        self.server.requests.append((self.command, self.path))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        s3 = HTTPConnection(LOOPBACK, self.server.s3_port)
        s3.request(self.command, self.path, body or None, dict(self.headers))
        reply = s3.getresponse()
        content = reply.read()
        s3.close()
        if status := self.server.status_for(self.command, self.path, reply.status):
            self.send_response_only(status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            if not reply.getheader("ETag"):
                self.send_header("ETag", '"0"')
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay
