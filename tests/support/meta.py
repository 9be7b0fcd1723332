"""Gateways that list other engines. Every engine and web server is the test's own, on loopback."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.gateway import API, bearer, gateway
from tests.support.processes import wait_for


@contextmanager
def picture_site(files):
    """`files` maps a path to its content, to the URL that it redirects to, or to a function that writes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            content = files.get(self.path)
            with suppress(OSError):
                if callable(content):
                    content(self.wfile)
                elif isinstance(content, str):
                    self.wfile.write(f"HTTP/1.0 302 Found\r\nLocation: {content}\r\n\r\n".encode())
                elif content:
                    self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + content)
                else:
                    self.wfile.write(b"HTTP/1.0 404 Not Found\r\n\r\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.origin, site.asked, site.files = f"http://127.0.0.1:{site.server_port}", [], files
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


def engine(name, port, pictures, more="", credentials=""):
    return f"{name}={credentials}127.0.0.1:{port}?pictures={pictures}&seconds=30{more}"


@contextmanager
def meta_gateway(store, database, *engines, down=(), **options):
    """Once each engine that is not `down` has listed its collections."""
    with gateway(store, database, engines=engines, http=True, origins=None, **options) as client:
        service = client.backend.service
        names = {stated.partition("=")[0] for stated in engines}.difference(down)
        wait_for(lambda: names <= {service.engine_of(c.name) for c in service.collections()})
        yield client


def search(client, collections, *examples, token=None, cursor=None, **body):
    """Each example is an image's id, or that and its relevance. What is not a field is an option."""
    graded = [(example, 1) if isinstance(example, str) else example for example in examples]
    fields = {name: body.pop(name) for name in ("text", "folders", "keywords", "only") if name in body}
    asked = {
        "collections": collections,
        "examples": [
            {"url" if image.startswith("data:") else "image": image, "relevance": relevance}
            for image, relevance in graded
        ],
        "cursor": cursor,
        "options": body,
    }
    return client.http.post(f"{API}/search", json=asked | fields, headers=bearer(token)).json()


def shown(answer):
    assert "error" not in answer, answer
    return [(result["collection"], result["path"]) for result in answer["results"]]


def id_of(answer, path):
    return next(result["id"] for result in answer["results"] if result["path"] == path)
