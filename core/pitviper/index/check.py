"""Verify all of a collection: its checksums, its counts, and that postings in equal postings out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from pitviper.errors import StoreError
from pitviper.index.catalog import image_ids
from pitviper.index.counts import TermCounts
from pitviper.index.group_file import count_terms
from pitviper.index.manifest import read_manifest
from pitviper.index.postings_check import lists_match_rows
from pitviper.index.snapshot import Place, Snapshot
from pitviper.index.store import Store, StoredFile


class Verdict(NamedTuple):
    collection: str
    images: int
    faults: list[str]
    """Each names a file."""


def check_collection(store: Store, collection: str) -> Verdict:
    while True:
        try:
            manifest = read_manifest(store, collection)
        except StoreError as error:
            return Verdict(collection, 0, [str(error)])
        faults = _Check(Snapshot(store, collection, manifest)).run()
        # Files go missing from a generation that expires while it is being checked.
        if not faults or store.read_manifest(collection, manifest.generation):
            return Verdict(collection, manifest.images, faults)


class _Check:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._manifest = snapshot, snapshot.manifest
        self._store, self._collection = snapshot.store, snapshot.collection
        self._faults: list[str] = []

    def run(self) -> list[str]:
        for file in self._manifest.files:
            with self._examining(file):
                self._store.verify(self._collection, file)
        # What follows compares files, and would blame the sound ones for the damaged.
        if not self._faults:
            for segment in range(len(self._manifest.segments)):
                self._check_segment(segment)
                self._store.mapped.shed_pages()
        if not self._faults:
            self._check_whole()
            self._check_uploads()
        return self._faults

    def _check_uploads(self) -> None:
        faults = {}
        for file in self._snapshot.uploads():
            try:
                self._store.verify(self._collection, file)
                self._store.mapped.release([file])
            except StoreError as error:
                faults[file] = str(error)
        # The file of one that is removed meanwhile gets no grace.
        latest = Snapshot(self._store, self._collection).uploads() if faults else ()
        self._faults += [faults[file] for file in latest if file in faults]

    def _check_segment(self, number: int) -> None:
        snapshot, segment = self._snapshot, self._manifest.segments[number]
        places = [Place(number, row) for row in range(segment.rows)]
        with self._examining(segment.catalog):
            ids = image_ids(list(map(snapshot.path, places)))
            _require(np.array_equal(ids, snapshot.catalogs[number].ids), "its ids are not those of its paths")
        with self._examining(segment.deleted or segment.catalog):
            live = segment.rows - snapshot.deleted(number).sum()
            _require(
                live == segment.live, f"it leaves {live:,} images, and the manifest has {segment.live:,}"
            )
        with self._examining(segment.thumbnails):
            _require(all(map(snapshot.thumbnail, places)), "a thumbnail is empty")
        with self._examining(segment.annotations):
            _require(all(isinstance(snapshot.annotations(p), dict) for p in places), "it holds no fields")
        for name, file in segment.groups.items():
            with self._examining(file):
                kind = self._manifest.feature_set.groups[name].kind
                arrays = self._store.read_arrays(self._collection, file)
                _require(
                    lists_match_rows(kind, arrays, segment.rows), "its postings are not those of its rows"
                )

    def _check_whole(self) -> None:
        snapshot, segments = self._snapshot, self._manifest.segments
        live = [np.flatnonzero(~snapshot.deleted(number)) for number in range(len(segments))]
        ids = [catalog.ids[rows] for catalog, rows in zip(snapshot.catalogs, live, strict=True)]
        if ids and len(np.unique(np.concatenate(ids))) != self._manifest.images:
            path = self._store.locate_manifest(self._collection, self._manifest.generation)
            self._faults.append(f"{path} is damaged: it holds an image twice")
        with self._examining(self._manifest.counts):
            for name, group in self._manifest.feature_set.groups.items():
                counted = TermCounts()
                for number, segment in enumerate(segments):
                    if name in segment.groups:
                        counted += count_terms(group.kind, snapshot.rows(name, number, live[number]))
                _require(
                    not len((counted - snapshot.counts(name)).terms), f"it miscounts the terms of {name}"
                )

    @contextmanager
    def _examining(self, file: StoredFile) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            self._faults.append(str(error))
        except (ValueError, LookupError) as error:
            self._faults.append(f"{self._store.locate(self._collection, file)} is damaged: {error}")


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
