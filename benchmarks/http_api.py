"""A logged search over HTTP against the same over MRML, and a search by a 12-megapixel upload."""

import io
import json
import socket
from collections.abc import Iterator
from functools import partial
from statistics import median
from urllib.parse import urlsplit

import numpy as np
from lxml import etree
from PIL import Image

from benchmarks.figure import Figure
from benchmarks.queries import Asker, random_marks
from benchmarks.timing import seconds_of, timed
from benchmarks.workspace import LARGE, Workspace
from pitviper.client import Client
from tests.support.processes import Server, exchange

UPLOADS = 15


def measure(workspace: Workspace) -> Iterator[Figure]:
    for folder, count in ((workspace.data / "corel1k", 600), (workspace.derived(LARGE), 100)):
        with Server(workspace.with_objects(folder).root) as server:
            for algorithm, examples, top in (
                ("viper", 1, 30),
                ("adefault", 1, 30),
                ("adefault", 5, 30),
                ("adefault", 1, 1000),
            ):
                asker = Asker(server, folder.name, algorithm)
                queries = [asker.request(marks, top) for marks in random_marks(folder, count, examples)]
                http, mrml = _compared(server, queries, algorithm, top)
                label = f"{folder.name}, {algorithm}, {examples} examples, top {top}: HTTP over MRML"
                yield Figure(label, http / mrml, f"{http * 1e3:.2f} against {mrml * 1e3:.2f} ms", at_most=1.2)
            yield from _uploads(server, folder.name, Image.open(next(folder.glob("*/*"))))


def _compared(server: Server, queries: list[bytes], algorithm: str, top: int) -> tuple[float, float]:
    """Both on bare sockets, in turns. HTTP keeps its connection as browsers do, which MRML does not allow."""
    http, mrml = [], []
    with socket.create_connection(("127.0.0.1", urlsplit(server.origin).port)) as connection:
        for number, query in enumerate(queries):
            calls = [
                (http, partial(_post, connection, _as_http(query, algorithm, top)), b'"score"'),
                (mrml, partial(exchange, server.mrml_port, query), b"<query-result-element "),
            ]
            # Whichever comes second finds the examples in the caches.
            for times, call, result in calls[:: 1 if number % 2 else -1]:
                seconds, reply = timed(call)
                assert reply.count(result) == top, reply[:500]
                times.append(seconds)
    return median(http), median(mrml)


def _as_http(query: bytes, algorithm: str, top: int) -> bytes:
    examples = [
        {
            "image": mark.get("image-location").partition("/images/")[2],
            "relevance": float(mark.get("user-relevance")),
        }
        for mark in etree.fromstring(query).iter("user-relevance-element")
    ]
    collections, options = [examples[0]["image"].partition("/")[0]], {"algorithm": algorithm, "top": top}
    body = json.dumps(
        {"collections": collections, "examples": examples, "options": options, "search_id": "a"}
    )
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST /api/v1/search HTTP/1.1\r\n{head}\r\n\r\n{body}".encode()


def _post(connection: socket.socket, request: bytes) -> bytes:
    connection.sendall(request)
    head, _, body = connection.recv(1 << 16).partition(b"\r\n\r\n")
    size = int(head.partition(b"content-length: ")[2].split()[0])
    while len(body) < size:
        body += connection.recv(1 << 20)
    return body


def _uploads(server: Server, collection: str, picture: Image.Image) -> Iterator[Figure]:
    # With a sensor's noise, so that the file is as large as a camera's.
    noise = np.random.default_rng(0).integers(-8, 9, (3000, 4000, 3), np.int16)
    pixels = (np.asarray(picture.convert("RGB").resize((4000, 3000))) + noise).clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=92)
    # Bytes after its end make it a new file to the server.
    files = [file.getvalue() + bytes(number) for number in range(UPLOADS)]
    with Client(server.origin) as client:
        for label in ("a new 12-megapixel upload", "the same upload at the next step"):
            times = [seconds_of(partial(client.search, collection, content, top=30)) for content in files]
            yield Figure(f"{collection}: {label}, ms", 1e3 * median(times), f"{len(files[0]) / 1e6:.1f} MB")
