"""One step of a search: all that is sent, as the server remembers nothing of the steps before."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pitviper import documents
from pitviper.client.connection import Connection
from pitviper.client.examples import Examples, Marks, marks_of
from pitviper.errors import NotFound
from pitviper.printable import printable

_SIDES = "left", "top", "width", "height"


class Step(NamedTuple):
    connection: Connection
    fields: Mapping[str, Any]
    """The body, but for its examples."""
    marks: Marks
    typed: tuple[str, ...] = ()
    """The names of examples that were taken for images' paths, as no file had them."""

    def changed(self, **fields: object) -> Step:
        return self._replace(fields={**self.fields, **fields})

    def marked(self, like: Examples, unlike: Examples) -> Step:
        typed = list(self.typed)

        def id_of(path: str) -> str:
            typed.append(os.path.normpath(path))
            return self.id_of(path)

        marks = self.marks | marks_of(like, unlike, id_of)
        return self._replace(marks=marks, typed=tuple(typed))

    def id_of(self, path: str) -> str:
        """In the first of the collections that has it."""
        collections = self.fields["collections"]
        ids = [documents.id_of(collection, os.fsencode(os.path.normpath(path))) for collection in collections]
        for image in ids if len(ids) > 1 else ():
            with suppress(NotFound):
                self.connection.request("GET", f"/thumbnails/{image}")
                return image
        return ids[0]

    def send(self) -> documents.Answer:
        examples, parts = [], dict[bytes, tuple[str, str]]()
        for ((field, value, content), region), relevance in self.marks.items():
            if field == "upload":
                value, _ = parts.setdefault(content, (str(len(parts)), printable(value)))
            sides = dict(zip(_SIDES, region, strict=True)) if region else None
            examples.append({field: value, "relevance": relevance, "region": sides})
        body = json.dumps({**self.fields, "examples": examples}, default=_plain)
        files = {part: (label, content) for content, (part, label) in parts.items()}
        sent: dict[str, Any] = (
            {"data": {"search": body}, "files": files}
            if files
            else {"content": body, "headers": {"Content-Type": "application/json"}}
        )
        try:
            answer: documents.Answer = self.connection.json("POST", f"{documents.PREFIX}/search", **sent)
        except NotFound as error:
            if str(error).startswith(tuple(map(repr, self.typed))):
                raise NotFound(f"{error}, and no file on this machine has that name") from None
            raise
        return answer


def _plain(value: Any) -> object:
    """Numbers often come from NumPy."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a search cannot hold a {type(value).__name__}")
    return value.tolist()
