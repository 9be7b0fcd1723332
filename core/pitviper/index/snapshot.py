"""One generation of a collection, open for reading. Later commits never change what it shows."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitviper.annotations.fields import Fields, Source, decode_annotations
from pitviper.errors import StoreError
from pitviper.index.arrays import Arrays
from pitviper.index.catalog import Catalog, image_ids
from pitviper.index.counts import TermCounts, counts_from_arrays
from pitviper.index.finding import Finder, Keys
from pitviper.index.finding import Place as Place
from pitviper.index.group_file import read_row, read_rows
from pitviper.index.manifest import Manifest, read_manifest
from pitviper.index.rows import MAX_ROWS, unpack_mask
from pitviper.index.segment import IndexedImage
from pitviper.index.store import Store, StoredFile

ABSENT = -1
_ROWS_AT_ONCE = 1024


class Snapshot:
    """Live images are numbered from 0 to `manifest.images`, in the order of their ids."""

    def __init__(self, store: Store, collection: str, manifest: Manifest | None = None) -> None:
        self.store = store
        self.collection = collection
        self.manifest = manifest or read_manifest(store, collection)
        self._group_files: dict[int, dict[str, Arrays]] = {}

    @cached_property
    def catalogs(self) -> list[Catalog]:
        return [Catalog(self.store.read_arrays(self.collection, s.catalog)) for s in self.manifest.segments]

    @cached_property
    def by_id(self) -> Finder:
        """Unlike the images' numbers, it costs a new generation little."""
        return self._finder(_ids)

    @cached_property
    def by_content(self) -> Finder:
        """By the first half of the content's hash."""
        return self._finder(_contents)

    def open(self) -> None:
        """Reads now what finding and describing an image would read later, and again if it has changed."""
        for segment in self.manifest.segments:
            self.store.read_arrays(self.collection, segment.catalog)
            self.store.read_arrays(self.collection, segment.annotations)
        _ = self.by_id, self._annotations

    def deleted(self, segment: int) -> NDArray[np.bool_]:
        stored = self.manifest.segments[segment]
        if stored.deleted is None:
            return np.zeros(stored.rows, np.bool_)
        return unpack_mask(self.store.read_arrays(self.collection, stored.deleted)["bits"], stored.rows)

    def counts(self, group: str) -> TermCounts:
        return counts_from_arrays(self.store.read_arrays(self.collection, self.manifest.counts), group)

    def document(self, label: str) -> dict[str, Any]:
        file = self.manifest.documents.get(label)
        return json.loads(self.store.read_arrays(self.collection, file)["json"].tobytes()) if file else {}

    def numbers(self, paths: Sequence[bytes]) -> NDArray[np.int64]:
        """Each image's number, or ABSENT."""
        live, wanted = self._live[0], image_ids(paths)
        if not len(live):
            return np.full(len(wanted), ABSENT)
        nearest = np.minimum(live.searchsorted(wanted), len(live) - 1)
        return np.where(live[nearest] == wanted, nearest, ABSENT)

    def locate(self, paths: Sequence[bytes]) -> list[Place | None]:
        """Where each of these images lives, or None for one that is not in the collection."""
        found = dict(self.by_id.find(image_ids(paths)))
        return list(map(found.get, range(len(paths))))

    def place(self, number: int) -> Place:
        return Place(*divmod(self._live[1].item(number), MAX_ROWS))

    def live_places(self, numbers: NDArray[np.integer]) -> list[Place]:
        return [Place(*divmod(packed, MAX_ROWS)) for packed in self._live[1][numbers].tolist()]

    def in_stored_order(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        return numbers[self._live[1][numbers].argsort()]

    def lacking(self, groups: Iterable[str]) -> NDArray[np.bool_]:
        """For each image, whether it lacks one of these groups."""
        by_segment = [not set(groups) <= segment.groups.keys() for segment in self.manifest.segments]
        return np.array(by_segment, np.bool_)[self._live[1] // MAX_ROWS]

    def are_uploads(self) -> NDArray[np.bool_]:
        """For each image, whether its file lies in the store."""
        chosen = np.zeros((len(self.catalogs), MAX_ROWS), np.bool_)
        for rows, catalog in zip(chosen, self.catalogs, strict=True):
            rows[: len(catalog.ids)] = catalog.are_uploads()
        return chosen.ravel()[self._live[1]]

    def uploads(self) -> Iterator[StoredFile]:
        """The files of the live images that were uploaded."""
        for segment, catalog in enumerate(self.catalogs):
            rows = np.flatnonzero(catalog.are_uploads() & ~self.deleted(segment))
            yield from filter(None, map(catalog.upload, rows.tolist()))

    def upload(self, place: Place) -> StoredFile | None:
        return self.catalogs[place.segment].upload(place.row)

    def numbers_with_content(self, hashes: Sequence[bytes]) -> NDArray[np.int64]:
        # Half of a hash is enough to choose what to look at.
        wanted = np.frombuffer(b"".join(hashes), np.int64)[::2]
        places = [
            segment * MAX_ROWS + np.flatnonzero(np.isin(_contents(c), wanted))
            for segment, c in enumerate(self.catalogs if hashes else ())
        ]
        return np.flatnonzero(np.isin(self._live[1], np.concatenate(places or [np.empty(0, np.int64)])))

    def column(self, name: str, numbers: NDArray[np.integer]) -> NDArray[np.int64]:
        """One of the catalogs' `Details`, for each of these images, or 0 for one that is ABSENT."""
        values, present = np.zeros(len(numbers), np.int64), np.flatnonzero(numbers != ABSENT)
        segments, rows = np.divmod(self._live[1][numbers[present]], MAX_ROWS)
        for segment in np.flatnonzero(np.bincount(segments)):
            here = segments == segment
            values[present[here]] = self.catalogs[segment].arrays[name][rows[here]]
        return values

    def path(self, place: Place) -> bytes:
        return self.catalogs[place.segment].path(place.row)

    def row(self, group: str, place: Place) -> bytes:
        file = self.store.read_arrays(self.collection, self.manifest.segments[place.segment].groups[group])
        return read_row(file, place.row)

    def rows(self, group: str, segment: int, rows: NDArray[np.integer]) -> Iterator[bytes]:
        """Any number of rows, in bounded memory."""
        file = self.store.read_arrays(self.collection, self.manifest.segments[segment].groups[group])
        kind = self.manifest.feature_set.groups[group].kind
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            yield from read_rows(kind, file, rows[start : start + _ROWS_AT_ONCE])
            if len(rows) > _ROWS_AT_ONCE:
                self.store.mapped.shed_pages()

    def encoded_annotations(self, place: Place) -> bytes:
        starts, text = self._annotations[place.segment]
        return text[starts[place.row] : starts[place.row + 1]].tobytes()

    def annotations(self, place: Place) -> dict[Source, Fields]:
        return decode_annotations(self.encoded_annotations(place))

    def thumbnail(self, place: Place) -> bytes:
        # Each has a checksum of its own, so that showing one does not read a whole segment's.
        details = self.catalogs[place.segment].details(place.row)
        file = self.manifest.segments[place.segment].thumbnails
        jpeg = self.store.read_range(self.collection, file, details.thumbnail_start, details.thumbnail_size)
        if zlib.crc32(jpeg) != details.thumbnail_checksum:
            raise StoreError(f"{self.store.locate(self.collection, file)} is damaged")
        return jpeg

    def image(self, place: Place) -> IndexedImage:
        """For a writer, which asks for many: the files are looked up once, as they are for a merge."""
        if place.segment not in self._group_files:
            groups, read = self.manifest.segments[place.segment].groups, self.store.read_arrays
            self._group_files[place.segment] = {name: read(self.collection, f) for name, f in groups.items()}
        files = self._group_files[place.segment]
        return self._image(place, {group: read_row(file, place.row) for group, file in files.items()})

    def images(self, segment: int, rows: NDArray[np.integer]) -> Iterator[IndexedImage]:
        """All that is stored of each, as a builder takes it."""
        groups = self.manifest.segments[segment].groups
        contents = [self.rows(group, segment, rows) for group in groups]
        for row, *content in zip(rows.tolist(), *contents, strict=True):
            yield self._image(Place(segment, row), dict(zip(groups, content, strict=True)))

    def _image(self, place: Place, rows: dict[str, bytes]) -> IndexedImage:
        catalog = self.catalogs[place.segment]
        stored = catalog.content_hash(place.row), rows, self.thumbnail(place), self.encoded_annotations(place)
        upload = self.upload(place)
        return IndexedImage(catalog.source(place.row), *stored, upload.name if upload else "")

    def _finder(self, keys_of: Callable[[Catalog], Keys]) -> Finder:
        segments, read = self.manifest.segments, partial(self.store.read_arrays, self.collection)
        deleted = [read(s.deleted)["bits"].tobytes() if s.deleted else b"" for s in segments]
        return Finder(self.collection, segments, self.catalogs, deleted, keys_of)

    @cached_property
    def _annotations(self) -> list[tuple[memoryview, memoryview]]:
        files = (self.store.read_arrays(self.collection, s.annotations) for s in self.manifest.segments)
        return [(file["starts"].data, file["text"].data) for file in files]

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


def _ids(catalog: Catalog) -> Keys:
    return catalog.ids


def _contents(catalog: Catalog) -> Keys:
    return catalog.arrays["content_hashes"].view("<i8")[:, 0]
