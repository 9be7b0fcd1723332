"""The client's entry point."""

import os
import secrets
from collections.abc import Iterable
from typing import Any, Self
from urllib.parse import quote

from pitviper import documents
from pitviper.client.connection import Connection
from pitviper.client.examples import Examples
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
            "folders": [quote(os.fsencode(folder)) for folder in _listed(folders)],
            "keywords": _listed(keywords),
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

    def collections(self) -> list[documents.Collection]:
        listed: documents.Collections = self._get("collections")
        return listed["collections"]

    def algorithms(self, collection: str | Iterable[str] = ()) -> list[documents.Algorithm]:
        listed: documents.Algorithms = self._get("algorithms", collection=_listed(collection))
        return listed["algorithms"]

    def image(self, collection: str, path: str) -> Image:
        """With its annotations."""
        return image_in(
            self._get("image", id=documents.id_of(collection, os.fsencode(path))), self._connection
        )

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def _get(self, route: str, **parameters: object) -> Any:
        return self._connection.json("GET", f"{documents.PREFIX}/{route}", params=parameters)


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
