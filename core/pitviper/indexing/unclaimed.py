"""The table fields of pictures that have left a collection, kept for the day that their content returns."""

import os
from typing import Any

from pitviper.annotations.fields import Fields
from pitviper.index.snapshot import Place, Snapshot

UNCLAIMED = "unclaimed"


class Unclaimed:
    def __init__(self, base: Snapshot | None) -> None:
        self._base = base
        self.document: dict[str, Any] = base.document(UNCLAIMED) if base else {}
        """By content hash, and then by the last path: identical files may have had different fields."""

    def keep(self, place: Place, *, even_if_none: bool = False) -> bytes | None:
        """Returns the content hash, if it has kept anything."""
        assert self._base
        if not (fields := self._base.annotations(place).get("table", {})) and not even_if_none:
            return None
        content_hash = self._base.catalogs[place.segment].content_hash(place.row)
        self.document.setdefault(content_hash.hex(), {})[os.fsdecode(self._base.path(place))] = fields
        return content_hash

    def claim(self, content_hash: bytes, path: bytes, *, or_another: bool = True) -> Fields | None:
        if not (waiting := self.document.get(content_hash.hex())):
            return None
        name = os.fsdecode(path)
        if name not in waiting and or_another:
            name = max(waiting, key=lambda other: os.path.basename(other) == os.path.basename(name))
        fields: Fields | None = waiting.pop(name, None)
        if not waiting:
            del self.document[content_hash.hex()]
        return fields
