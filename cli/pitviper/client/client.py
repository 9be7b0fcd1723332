"""The client's entry point."""

import os
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from operator import index
from typing import Any, Self
from urllib.parse import quote

from pitviper import documents
from pitviper.client.browsing import Display
from pitviper.client.connection import Connection
from pitviper.client.examples import Examples, Picture, content_of
from pitviper.client.images import Image, image_in
from pitviper.client.results import Results
from pitviper.client.steps import Step
from pitviper.errors import InvalidRequest


class Client:
    """Threads may share one. `url` and `token` default to PITVIPER_SERVER and PITVIPER_TOKEN."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        tls_ca: str | os.PathLike[str] | None = None,
        timeout: float = 120,
    ) -> None:
        url = url or os.environ.get("PITVIPER_SERVER") or "http://127.0.0.1:8080"
        self._connection = Connection(url, token or os.environ.get("PITVIPER_TOKEN"), tls_ca, timeout)

    def search(
        self,
        collection: str | Iterable[str],
        like: Examples = (),
        unlike: Examples = (),
        *,
        text: str = "",
        folders: str | Iterable[str] = (),
        keywords: str | Iterable[str] = (),
        only: str | Image | Iterable[str | Image] | None = None,
        objects: Iterable[int] = (),
        cursor: str | None = None,
        **options: object,
    ) -> Results:
        """With no examples and no text, the results are a random sample.

        `options` are those of the API, such as `top=50`, `algorithm="objects"` or `explain=True`.
        """
        fields = {
            "collections": _listed(collection),
            "text": text,
            **_filters(folders, keywords),
            "objects": list(objects),
            "cursor": cursor,
            "options": options,
            "search_id": secrets.token_hex(8),
        }
        if not fields["collections"]:
            raise InvalidRequest("a search needs a collection")
        step = Step(self._connection, fields, {})
        if only is not None:
            if not (images := _listed(only)):
                raise InvalidRequest("`only` lists no image, so nothing could be found")
            step = step.changed(only=[i.id if isinstance(i, Image) else step.id_of(i) for i in images])
        return Results(step.marked(like, unlike))

    def browse(
        self,
        collection: str,
        *,
        size: int = 9,
        seed: int | None = None,
        folders: str | Iterable[str] = (),
        keywords: str | Iterable[str] = (),
        annotations: bool = False,
    ) -> Display:
        """The first display for someone who remembers a picture and has no example."""
        body = {"collection": collection, "steps": [], "size": index(size), "annotations": annotations}
        body["seed"] = secrets.randbits(32) if seed is None else index(seed)
        return Display(self._connection, body | _filters(folders, keywords))

    def collections(self) -> list[documents.Collection]:
        listed: documents.Collections = self._call("GET", "collections", {})
        return listed["collections"]

    def algorithms(self, collection: str | Iterable[str] = ()) -> list[documents.Algorithm]:
        listed: documents.Algorithms = self._call("GET", "algorithms", {"collection": _listed(collection)})
        return listed["algorithms"]

    def image(self, collection: str, path: str) -> Image:
        """With its annotations."""
        named = {"id": documents.id_of(collection, os.fsencode(path))}
        return image_in(self._call("GET", "image", named), self._connection)

    def upload(self, collection: str, path: str, picture: Picture) -> Image:
        """For admins. Pixels that came from no file are stored as a PNG or a TIFF."""
        named, content = {"collection": collection, "name": path}, content_of(picture)
        return image_in(self._call("POST", "uploads", named, content=content), self._connection)

    def annotate(self, image: Image, fields: Mapping[str, str | Iterable[str] | None]) -> Image:
        """For admins and editors. Each field stands in for its namesake, and None takes an edit back."""
        edits = {name: None if values is None else _listed(values) for name, values in fields.items()}
        edited: documents.Edited = self._call(
            "PATCH", "annotations", {"id": image.id}, json={"fields": edits}
        )
        return replace(image, annotations=edited["annotations"])

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def _call(self, method: str, route: str, parameters: Mapping[str, object], **body: object) -> Any:
        return self._connection.json(method, f"{documents.PREFIX}/{route}", params=parameters, **body)


def _filters(folders: str | Iterable[str], keywords: str | Iterable[str]) -> dict[str, list[str]]:
    return {
        "folders": [quote(os.fsencode(folder)) for folder in _listed(folders)],
        "keywords": _listed(keywords),
    }


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
