"""The annotations that only a collection holds, of pictures that have left it, kept for their return."""

import os
from typing import Any

from pitviper.annotations.fields import Fields, Source
from pitviper.index.snapshot import Place, Snapshot

UNCLAIMED = "unclaimed"
_EDITS = ""
"""They wait among the table's fields, under a name that no column has."""

Given = dict[Source, Fields]
"""What tables and editors have said of a picture. Its folder cannot say that again."""


def given_in(annotations: Given) -> Given:
    return {source: fields for source, fields in annotations.items() if source in ("table", "edited")}


class Unclaimed:
    def __init__(self, base: Snapshot | None) -> None:
        self._base = base
        self.document: dict[str, Any] = base.document(UNCLAIMED) if base else {}
        """By content hash, and then by the last path: identical files may have had different fields."""

    def keep(self, place: Place, *, even_if_none: bool = False) -> bytes | None:
        """Returns the content hash, if it has kept anything."""
        assert self._base
        if not (given := given_in(self._base.annotations(place))) and not even_if_none:
            return None
        fields = given.get("table", {}) | ({_EDITS: given["edited"]} if "edited" in given else {})
        content_hash = self._base.catalogs[place.segment].content_hash(place.row)
        self.document.setdefault(content_hash.hex(), {})[os.fsdecode(self._base.path(place))] = fields
        return content_hash

    def claim(self, content_hash: bytes, path: bytes, *, or_another: bool = True) -> Given | None:
        if not (waiting := self.document.get(content_hash.hex())):
            return None
        name = os.fsdecode(path)
        if name not in waiting and or_another:
            name = max(waiting, key=lambda other: os.path.basename(other) == os.path.basename(name))
        fields = waiting.pop(name, None)
        if not waiting:
            del self.document[content_hash.hex()]
        return None if fields is None else {"edited": fields.pop(_EDITS, {}), "table": fields}
