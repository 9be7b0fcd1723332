"""Indexed images, as the client gives them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pitviper import documents
from pitviper.client.connection import Connection
from pitviper.errors import InvalidRequest


@dataclass(frozen=True, eq=False)
class Image:
    """Two are equal if they are the same image, whichever searches found them."""

    id: str = field(repr=False)
    collection: str
    path: str
    """As `os.fsdecode` gives it, so that joined to the collection's folder it opens the file."""
    url: str = field(repr=False)
    """A browser needs no credentials for it. If the collection is private, it lasts for 4 to 8 hours."""
    thumbnail_url: str = field(repr=False)
    annotations: dict[str, list[str]] | None = field(repr=False)
    _connection: Connection = field(repr=False)

    def read(self) -> bytes:
        """The original file, or a smaller copy if the server cannot read that."""
        return self._connection.request("GET", f"/images/{self.id}").content

    def read_thumbnail(self) -> bytes:
        """A JPEG."""
        return self._connection.request("GET", f"/thumbnails/{self.id}").content

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Image) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def _repr_jpeg_(self) -> bytes:
        return self.read_thumbnail()


@dataclass(frozen=True, eq=False)
class Result(Image):
    score: float
    explanation: list[documents.GroupShare] | None = field(repr=False)


def as_list(given: object) -> list[Any]:
    """Wherever several things are taken, so is one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def ids_of(images: Image | Iterable[Image]) -> list[str]:
    listed = as_list(images)
    for image in listed:
        if not isinstance(image, Image):
            raise InvalidRequest(f"give a result, or an image from `client.image`, and not {image!r:.100}")
    return [image.id for image in listed]


def image_in(document: documents.Image, connection: Connection) -> Image:
    connection.resolve(document)
    named = documents.path_of(document["id"])
    # The id keeps bytes that are not UTF-8, but for another server's image it also holds a long seal.
    path = os.fsdecode(named) if named.decode(errors="replace") == document["path"] else document["path"]
    names = document["id"], document["collection"], path
    return Image(*names, document["url"], document["thumbnail"], document.get("annotations"), connection)


def result_in(document: documents.Result, connection: Connection) -> Result:
    image = vars(image_in(document, connection))
    return Result(**image, score=document["score"], explanation=document.get("explanation"))
