"""A display for someone who remembers a picture, and the displays that follow from it. None ever changes."""

from collections.abc import Iterable, Mapping
from typing import Any

from pitviper import documents
from pitviper.client.connection import Connection
from pitviper.client.images import Image, ids_of
from pitviper.client.results import Listing


class Display(Listing):
    """Likeliest first. A `score` is the probability that this is the picture."""

    def __init__(self, connection: Connection, body: Mapping[str, Any]) -> None:
        self.json: documents.Display = connection.json("POST", f"{documents.PREFIX}/browse", json=body)
        super().__init__(self.json, connection)
        self._connection, self._body = connection, body
        self.unseen, self.plausible = self.json["unseen"], self.json["plausible"]

    def pick(self, *closest: Image | Iterable[Image]) -> Display:
        """The next display, given the images that are closest to the picture, or none if all are far."""
        step = {"shown": ids_of(self), "picked": [each for images in closest for each in ids_of(images)]}
        return Display(self._connection, {**self._body, "steps": [*self._body["steps"], step]})

    def undo(self) -> Display:
        return Display(self._connection, {**self._body, "steps": self._body["steps"][:-1]})
