"""A note that a table would change nothing, so that a later run need not read its rows.

A receipt names all that this depends on: the table's text and place, the folder's paths, every stored
image, and the release. So one that is stale, damaged or lost only costs the time that it would have saved.
"""

import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import xxhash

from pitviper.annotations.matching import Unmatched
from pitviper.index.snapshot import Snapshot
from pitviper.index.store import Store


class Receipt:
    def __init__(self, store: Store, collection: str, table: Path, text: str) -> None:
        self._store, self._collection = store, collection
        self._table = _digest(version("pitviper"), os.path.realpath(table), text)

    def is_of_this_table(self) -> bool:
        """If so, it is well formed."""
        return self._store.read_receipt(self._collection).startswith(self._table)

    def unmatched(self, folder: str, snapshot: Snapshot) -> list[Unmatched] | None:
        """The rows that match no image, or None unless the receipt holds. `folder` stands for its paths."""
        seal, _, rows = self._store.read_receipt(self._collection).partition(b"\n")
        if seal != self._seal(folder, snapshot, rows):
            return None
        return list(map(Unmatched._make, json.loads(rows)))

    def write(self, folder: str, snapshot: Snapshot, unmatched: Sequence[Unmatched]) -> None:
        rows = json.dumps(unmatched).encode()
        self._store.write_receipt(self._collection, self._seal(folder, snapshot, rows) + b"\n" + rows)

    def _seal(self, folder: str, snapshot: Snapshot, rows: bytes) -> bytes:
        # A sum, because merges reorder the images.
        revisions = sum(
            int(catalog.arrays["revision"][~snapshot.deleted(segment)].sum())
            for segment, catalog in enumerate(snapshot.catalogs)
        )
        return self._table + _digest(folder, str(revisions % 2**64), rows.hex())


def _digest(*parts: str) -> bytes:
    return xxhash.xxh3_128_hexdigest("\0".join(parts).encode(errors="surrogatepass")).encode()
