"""The client's entry point."""

import os
import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from operator import index
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from pitviper import documents
from pitviper.client.browsing import Display
from pitviper.client.connection import Connection
from pitviper.client.examples import Examples, Picture, content_of
from pitviper.client.images import Image, as_list, ids_of, image_in
from pitviper.client.results import Results
from pitviper.client.steps import Step
from pitviper.errors import InvalidRequest

_POLL_SECONDS = 0.25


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
        objects: int | Iterable[int] = (),
        cursor: str | None = None,
        **options: object,
    ) -> Results:
        """With no examples and no text, the results are a random sample.

        `options` are those of the API, such as `top=50`, `algorithm="objects"` or `explain=True`.
        """
        fields = {
            "collections": as_list(collection),
            "text": text,
            **_filters(folders, keywords),
            "objects": as_list(objects),
            "cursor": cursor,
            "options": options,
            "search_id": secrets.token_hex(8),
        }
        if not fields["collections"]:
            raise InvalidRequest("a search needs a collection")
        step = Step(self._connection, fields, {})
        if only is not None:
            if not (images := as_list(only)):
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
        listed: documents.Algorithms = self._call("GET", "algorithms", {"collection": as_list(collection)})
        return listed["algorithms"]

    def image(self, collection: str, path: str) -> Image:
        """With its annotations."""
        named = {"id": documents.id_of(collection, os.fsencode(os.path.normpath(path)))}
        return image_in(self._call("GET", "image", named), self._connection)

    def upload(self, collection: str, path: str, picture: Picture, *, rename: bool = False) -> Image:
        """For admins. Pixels that came from no file are stored as a PNG or a TIFF.

        If another picture has the path, it raises Conflict, or with `rename` finds a path of its own.
        """
        named = {"collection": collection, "name": path, "if_taken": "rename" if rename else "refuse"}
        return image_in(self._call("POST", "uploads", named, content=content_of(picture)), self._connection)

    def remove_upload(self, image: Image) -> None:
        self._call("DELETE", "uploads", {"id": image.id})

    def annotate(self, image: Image, fields: Mapping[str, str | Iterable[str] | None]) -> Image:
        """For admins and editors. Each field stands in for its namesake, and None takes an edit back."""
        edits = {name: None if values is None else as_list(values) for name, values in fields.items()}
        for name, values in edits.items():
            # A blank cell of pandas is NaN, which JSON cannot carry.
            if others := [value for value in values or () if not isinstance(value, str)]:
                raise InvalidRequest(f"the field {name!r} must be text, and not {others[0]!r:.100}")
        edited: documents.Edited = self._call(
            "PATCH", "annotations", {"id": image.id}, json={"fields": edits}
        )
        return replace(image, annotations=edited["annotations"])

    def revert(self, image: Image) -> Image:
        """Takes back all edits of its annotations."""
        reverted: documents.Edited = self._call("DELETE", "annotations", {"id": image.id})
        return replace(image, annotations=reverted["annotations"])

    def export(self, images: Image | Iterable[Image], file: str | os.PathLike[str]) -> None:
        """Their annotations to a `.csv` file, or their originals to a `.zip`. It appears once it is whole."""
        target = Path(file).expanduser()
        if (kind := target.suffix.lower()) not in (".csv", ".zip"):
            raise InvalidRequest(f"an export's name must end in .csv or .zip, and {target.name!r} does not")
        asked = {"format": kind[1:], "images": ids_of(images)}
        partial = target.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            with (
                self._connection.stream("POST", f"{documents.PREFIX}/export", json=asked) as reply,
                partial.open("xb") as written,
            ):
                written.writelines(reply.iter_bytes())
            partial.replace(target)
        except OSError as error:
            raise InvalidRequest(f"cannot write {target}: {error.strerror}") from error
        finally:
            with suppress(OSError):
                partial.unlink()

    def duplicates(self, collection: str, strictness: str = "normal") -> list[list[Image]]:
        """Groups of copies, each with its best first. It waits for the server to find them."""

        def page_at(offset: int) -> documents.Duplicates:
            asked = {"collection": collection, "strictness": strictness, "offset": offset, "limit": 200}
            page: documents.Duplicates = self._call("GET", "duplicates", asked)
            return page

        page = page_at(0)
        earlier = page["version"]
        # A collection that keeps changing is never done, so any result that is newer than this call will do.
        while page["state"] != "done" and page["version"] in (None, earlier):
            time.sleep(_POLL_SECONDS)
            page = page_at(0)
        groups = page["groups"]
        while len(groups) < page["group_count"]:
            if (following := page_at(len(groups)))["version"] == page["version"]:
                groups += following["groups"]
            else:
                return self.duplicates(collection, strictness)
        return [[image_in(copy, self._connection) for copy in group["images"]] for group in groups]

    def indexing(self) -> list[documents.Run]:
        """For admins. Each collection's latest run, with the files that failed."""
        noted: documents.Indexing = self._call("GET", "indexing", {})
        return noted["runs"]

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
        "folders": [quote(os.fsencode(folder)) for folder in as_list(folders)],
        "keywords": as_list(keywords),
    }
