"""One generation of a collection, open for reading. Later commits never change what it shows."""

import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitviper.errors import StoreError
from pitviper.index.catalog import Catalog, Entry, image_ids
from pitviper.index.counts import TermCounts, counts_from_arrays
from pitviper.index.group_file import read_row
from pitviper.index.manifest import Manifest, read_manifest
from pitviper.index.rows import MAX_ROWS, unpack_mask
from pitviper.index.store import Store


class Place(NamedTuple):
    segment: int
    row: int


class Snapshot:
    def __init__(self, store: Store, collection: str, manifest: Manifest | None = None) -> None:
        self.store = store
        self.collection = collection
        self.manifest = manifest or read_manifest(store, collection)

    @cached_property
    def catalogs(self) -> list[Catalog]:
        return [Catalog(self.store.read_arrays(self.collection, s.catalog)) for s in self.manifest.segments]

    def deleted(self, segment: int) -> NDArray[np.bool_]:
        stored = self.manifest.segments[segment]
        if stored.deleted is None:
            return np.zeros(stored.rows, np.bool_)
        return unpack_mask(self.store.read_arrays(self.collection, stored.deleted)["bits"], stored.rows)

    def counts(self, group: str) -> TermCounts:
        return counts_from_arrays(self.store.read_arrays(self.collection, self.manifest.counts), group)

    def locate(self, paths: Sequence[bytes]) -> list[Place | None]:
        """Where each of these images lives, or None for one that is not in the collection."""
        ids, _ = self._live
        if not len(ids):
            return [None] * len(paths)
        nearest = self.live_places(np.minimum(ids.searchsorted(image_ids(paths)), len(ids) - 1))
        return [
            place if self.path(place) == path else None for path, place in zip(paths, nearest, strict=True)
        ]

    def live_places(self, numbers: NDArray[np.integer]) -> list[Place]:
        """Live images by their numbers from 0 to `manifest.images`, which follow their ids."""
        return [Place(*divmod(packed, MAX_ROWS)) for packed in self._live[1][numbers].tolist()]

    def path(self, place: Place) -> bytes:
        return self.catalogs[place.segment].path(place.row)

    def entry(self, place: Place) -> Entry:
        return self.catalogs[place.segment].entry(place.row)

    def paths(self, segments: Sequence[int], rows: Sequence[int]) -> list[bytes]:
        catalogs = self.catalogs
        return [catalogs[segment].path(row) for segment, row in zip(segments, rows, strict=True)]

    def row(self, group: str, place: Place) -> bytes:
        file = self.store.read_arrays(self.collection, self.manifest.segments[place.segment].groups[group])
        return read_row(self.manifest.feature_set.groups[group].kind, file, place.row)

    def thumbnail(self, place: Place) -> bytes:
        # Each has a checksum of its own, so that showing one does not read a whole segment's.
        entry = self.entry(place)
        file = self.manifest.segments[place.segment].thumbnails
        jpeg = self.store.read_range(self.collection, file, entry.thumbnail_start, entry.thumbnail_size)
        if zlib.crc32(jpeg) != entry.thumbnail_checksum:
            raise StoreError(f"{file.name} of collection {self.collection!r} is damaged")
        return jpeg

    @cached_property
    def _live(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The live images' ids in rising order, and their places as `segment * MAX_ROWS + row`."""
        ids, places = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for segment, catalog in enumerate(self.catalogs):
            rows = np.flatnonzero(~self.deleted(segment))
            ids.append(catalog.ids[rows])
            places.append(segment * MAX_ROWS + rows)
        all_ids = np.concatenate(ids)
        order = all_ids.argsort()
        return all_ids[order], np.concatenate(places)[order]
