"""The generations of a collection that are still on record, and the images that have left them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from pitviper.errors import StoreError
from pitviper.index.catalog import image_ids
from pitviper.index.manifest import Manifest, parse_manifest
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.store import Store


def manifests_on_record(store: Store, collection: str, latest: Manifest) -> Iterator[Manifest]:
    """Newest first. A damaged one ends the record: no answer depends on it."""
    yield latest
    with suppress(StoreError):
        for generation in range(latest.generation - 1, latest.first_generation - 1, -1):
            if not (content := store.read_manifest(collection, generation)):
                return
            yield parse_manifest(content, generation, store.locate_manifest(collection, generation))


class History:
    """Lets a mark outlive a move or a deletion of its image, for as long as the old rows exist."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def find(self, path: bytes) -> tuple[Snapshot, Place] | None:
        (wanted,) = image_ids([path])
        for snapshot in self._segments:
            with suppress(StoreError):  # It has been collected since.
                for row in np.flatnonzero(snapshot.catalogs[0].ids == wanted).tolist():
                    return snapshot, Place(0, row)
        return None

    @cached_property
    def _segments(self) -> list[Snapshot]:
        """Each on its own, newest first."""
        store, collection = self._snapshot.store, self._snapshot.collection
        distinct: dict[str, Snapshot] = {}
        for manifest in manifests_on_record(store, collection, self._snapshot.manifest):
            for segment in reversed(manifest.segments):
                if segment.catalog.name not in distinct:
                    alone = manifest.changed(segments=(segment,))
                    distinct[segment.catalog.name] = Snapshot(store, collection, alone)
        return list(distinct.values())
