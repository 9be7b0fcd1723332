"""The same features through each interface. A method prepares a call, and only that call is timed.

An interface lacks the methods of the features that it does not offer. Every call checks its answer.
"""

import base64
import json
from collections.abc import Callable
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import httpx
from lxml import etree

from benchmarks.features.asks import Ask
from pitviper.client import Client, Example
from pitviper.documents import PREFIX, id_of
from tests.support.mrml import errors, url
from tests.support.processes import Server, exchange, run

Call = Callable[[], Any]
"""That of a search returns its cursor."""

PICKS_BEFORE = 4
_SIDES = "left", "top", "width", "height"


class Command:
    """With no server, and with its start-up."""

    def __init__(self, store: Path, collection: str) -> None:
        self._store, self._collection = store, collection

    def search(self, ask: Ask) -> Call:
        like = ["--like-region", ask.like[0], ",".join(map(str, ask.region))] if ask.region else []
        valued = [
            *(("--like", path) for path in (() if ask.region else ask.like)),
            *(("--unlike", path) for path in ask.unlike),
            *(("--like", ask.upload), ("--text", ask.text), ("--cursor", ask.cursor or "start")),
            *(("--folder", ask.folder), ("--keyword", ask.keyword), ("--algorithm", ask.algorithm)),
            *(("--top", ask.top), ("--learning", ask.learning)),
        ]
        flags = {"--exact": ask.exact, "--explain": ask.explain, "--show-annotations": ask.annotations}
        arguments = [*like, *(part for pair in valued if pair[1] for part in pair), *filter(flags.get, flags)]
        call = self.command("search", self._collection, "--json", *arguments)
        return lambda: _cursor_of(json.loads(call().stdout))

    def command(self, *arguments: object) -> Call:
        return partial(run, *arguments, "--store", self._store, check=True)


class Mrml:
    def __init__(self, server: Server, collection: str, user: str = "") -> None:
        self._port, self._collection = server.mrml_port, collection
        self._session = server.open_session(f'user-name="{user}"')

    def search(self, ask: Ask) -> Call:
        marks = [(url(path, self._collection), relevance) for path, relevance in ask.marks]
        if ask.upload:
            marks.append((f"data:image/png;base64,{base64.b64encode(ask.upload.read_bytes()).decode()}", 1))
        attributes = {
            "algorithm-id": ask.algorithm,
            "result-size": str(ask.top),
            "pv-text": ask.text,
            "pv-keywords": ask.keyword,
            "pv-cursor": ask.cursor,
            "pv-learning": ask.learning,
            **{f"pv-{name}": "yes" for name in ("exact", "explain", "annotations") if ask.options[name]},
        }
        call = self._step(attributes, marks, ",".join(map(str, ask.region)), ask.folder)
        return lambda: call().get("pv-cursor")

    def browse(self, seed: int) -> Call:
        call = self._step({"algorithm-id": "browse", "pv-seed": str(seed)}, [])
        for _ in range(PICKS_BEFORE + 1):
            picked = next(call().iter("query-result-element")).get("image-location")
            call = self._step({"algorithm-id": "browse"}, [(picked, 1)])
        return call

    def _step(
        self, attributes: dict[str, str], marks: list[tuple[str, int]], region: str = "", folder: str = ""
    ) -> Call:
        message = etree.Element("mrml", {"session-id": self._session})
        step = etree.SubElement(message, "query-step", {"collection-id": self._collection, **attributes})
        listed = etree.SubElement(step, "user-relevance-element-list")
        for image, relevance in marks:
            mark = {"image-location": image, "user-relevance": str(relevance), "pv-region": region}
            etree.SubElement(listed, "user-relevance-element", mark)
        if folder:
            etree.SubElement(step, "pv-folder", path=folder)
        return partial(self._result_of, etree.tostring(message))

    def _result_of(self, request: bytes) -> Any:
        reply = etree.fromstring(exchange(self._port, request))
        assert reply.find(".//query-result-element") is not None, errors(reply)
        return reply.find("query-result")


class Http:
    """By the standard library's client, which adds little of its own."""

    def __init__(self, server: Server, collection: str) -> None:
        self._collection = collection
        self._connection = HTTPConnection("127.0.0.1", urlsplit(server.origin).port)

    def search(self, ask: Ask) -> Call:
        region = dict(zip(_SIDES, ask.region, strict=True)) if ask.region else None
        examples = [{"image": self._id(path), "relevance": r, "region": region} for path, r in ask.marks]
        body = {
            "collections": [self._collection],
            "examples": [{"upload": "picture"}] if ask.upload else examples,
            "text": ask.text,
            "folders": ask.folder.split(),
            "keywords": ask.keyword.split(),
            "cursor": ask.cursor or None,
            "options": ask.options,
        }
        call = (
            self._api(
                "POST",
                "search",
                data={"search": json.dumps(body)},
                files={"picture": ask.upload.read_bytes()},
            )
            if ask.upload
            else self._api("POST", "search", json=body)
        )
        return lambda: _cursor_of(call())

    def browse(self, seed: int) -> Call:
        body: dict[str, Any] = {"collection": self._collection, "seed": seed, "steps": []}
        for _ in range(PICKS_BEFORE + 1):
            shown = [result["id"] for result in self._api("POST", "browse", json=body)()["results"]]
            body["steps"].append({"shown": shown, "picked": shown[:1]})
        return self._api("POST", "browse", json=body)

    def thumbnails(self, paths: tuple[str, ...]) -> Call:
        self._connect()
        return lambda: [self._send("GET", f"/thumbnails/{self._id(path)}", b"", {}) for path in paths]

    def upload(self, path: str, picture: Path) -> Call:
        named = urlencode({"collection": self._collection, "name": path})
        return self._api("POST", f"uploads?{named}", content=picture.read_bytes())

    def edit(self, path: str, title: str) -> Call:
        named = urlencode({"id": self._id(path)})
        return self._api("PATCH", f"annotations?{named}", json={"fields": {"title": [title]}})

    def _id(self, path: str) -> str:
        return id_of(self._collection, path.encode())

    def _api(self, method: str, route: str, **content: Any) -> Call:
        self._connect()
        request = httpx.Request(method, "http://127.0.0.1", **content)
        headers = {"Content-Type": request.headers.get("Content-Type", "application/octet-stream")}
        send = partial(self._send, method, f"{PREFIX}/{route}", request.read(), headers)
        return lambda: json.loads(send())

    def _connect(self) -> None:
        """Afresh and ahead of the call, since the server closes a connection that has been idle."""
        self._connection.close()
        self._connection.connect()

    def _send(self, method: str, target: str, body: bytes, headers: dict[str, str]) -> bytes:
        self._connection.request(method, target, body or None, headers)
        reply = self._connection.getresponse()
        content = reply.read()
        assert reply.status < 300, content
        return content


class Python:
    def __init__(self, client: Client, collection: str) -> None:
        self._client, self._collection = client, collection

    def search(self, ask: Ask) -> Call:
        like = ask.upload or (Example(ask.like[0], region=ask.region) if ask.region else ask.like)
        filters = {"text": ask.text, "folders": ask.folder.split(), "keywords": ask.keyword.split()}
        call = partial(self._client.search, self._collection, like, ask.unlike, **filters, **ask.options)
        return lambda: _cursor_of(call(cursor=ask.cursor or None).json)

    def browse(self, seed: int) -> Call:
        display = self._client.browse(self._collection, seed=seed)
        for _ in range(PICKS_BEFORE):
            display = display.pick(display[0])
        return partial(display.pick, display[0])

    def thumbnails(self, paths: tuple[str, ...]) -> Call:
        images = self._client.search(self._collection, only=paths, top=len(paths))
        return lambda: [image.read_thumbnail() for image in images]

    def upload(self, path: str, picture: Path) -> Call:
        return partial(self._client.upload, self._collection, path, picture)

    def edit(self, path: str, title: str) -> Call:
        return partial(self._client.annotate, self._client.image(self._collection, path), {"title": title})


def _cursor_of(answer: dict[str, Any]) -> str:
    assert answer["results"], answer
    return answer["cursor"]
